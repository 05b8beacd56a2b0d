import pytest

from rootward.web import sessions
from tests.support import pages
from tests.support.pages import BROWSER, Page, waiting


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    with pages.console(folder, token="open sesame\n", ingest_token="ingest") as console:
        console.store.put_incident(waiting())
        yield console


@pytest.fixture
def http(running):
    running.http.cookies.clear()
    return running.http


def sign_in(http, headers=None, **fields):
    return http.post("/sign-in", data={"token": "open sesame"} | fields, headers=headers)


def test_a_browser_is_sent_to_sign_in_and_back_while_a_program_gets_401(http):
    wanted = "/logs?q=a%26b&service=cart"
    assert http.get(wanted).status_code == http.get("/api/incidents").status_code == 401
    form = Page(http.get(wanted, headers=BROWSER, follow_redirects=True).text)
    assert wanted in form.values("value")
    assert all(http.get(address).is_success for address in form.values("src"))
    assert sign_in(http, next=wanted).headers["Location"] == wanted
    assert http.get(wanted).status_code == http.get("/api/incidents").status_code == 200
    http.post("/sign-out")
    assert http.get(wanted).status_code == 401


@pytest.mark.parametrize("token", ["", "open", "ingest"])
def test_another_token_gets_no_cookie(http, token):
    reply = sign_in(http, token=token)
    assert (reply.status_code, "set-cookie" in reply.headers) == (403, False)


@pytest.mark.parametrize(
    "next",
    ["//x.example", "/\\x.example", "/\t/x.example", "https://x.example", "javascript:x", "/\n"],
)
def test_it_never_leads_to_another_site(http, next):
    assert sign_in(http, next=next).headers["Location"] == "/"


def test_the_cookie_is_guarded_and_does_not_hold_the_token(http):
    cookie = sign_in(http).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert "sesame" not in cookie and "Secure" not in cookie
    proxied = {"Origin": "https://sre.example", "Sec-Fetch-Site": "same-origin"}
    for headers in proxied, {"X-Forwarded-Proto": "https"}:
        assert "Secure" in sign_in(http, headers).headers["Set-Cookie"]


def test_the_cookie_changes_things_only_from_our_own_page_and_names_who_did(running, http):
    sign_in(http, name="Zoë  N")
    path, body = "/api/incidents/inc-1/approve", {"plan": "plan-1"}
    for headers in {}, {"Origin": "http://127.0.0.1:1"}:
        assert http.post(path, json=body, headers=headers).status_code == 403
    own = {"Origin": running.url}
    assert http.post(path, json=body, headers=own).json()["decision"]["by"] == "Zoë N"
    http.cookies.clear()
    assert http.post(path, json=body, headers=own).headers["WWW-Authenticate"] == "Bearer"


def test_a_cookie_expires_and_is_bound_to_its_token_and_every_character():
    cookie = sessions.issue(b"token", "ana", 1000)
    assert sessions.person_in(cookie, b"token", 999 + sessions.LIFETIME_S) == "ana"
    assert sessions.person_in(cookie, b"token", 1000 + sessions.LIFETIME_S) is None
    assert sessions.person_in(cookie, b"other", 1000) is None
    changed = [f"{cookie[:at]}é{cookie[at + 1 :]}" for at in range(len(cookie))]
    for forged in ["", ".", f"9{cookie}", *changed]:
        assert sessions.person_in(forged, b"token", 1000) is None


def test_an_endless_form_is_refused(http):
    assert sign_in(http, name="x" * 20_000).status_code == 413
