"""What the pages do while the incident under them changes. Tests put that straight in the store."""

from contextlib import closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from rootward.adapters.publisher import Publisher, decoder_for
from rootward.cli.main import main
from rootward.events.plumbing import DeadLetter
from rootward.events.repairs import Decision
from rootward.events.topics import Topic
from tests.support import pages, stored
from tests.support.browsing import check_at_both_widths_in_both_themes, tab_to
from tests.support.pages import HOSTILE, fill_with, waiting
from tests.support.stored import NOON
from tests.support.traffic import CHAIN, Fault, traffic, write_csv


@pytest.fixture
def console(tmp_path, page):
    with pages.console(tmp_path) as running:
        yield running
        page.close()  # or it would complain that the server has gone


def expect_only(complaints, part):
    assert complaints and all(part in one for one in complaints), complaints
    complaints.clear()


def test_every_page_is_readable_with_long_and_hostile_text(console, page):
    fill_with(console.store, HOSTILE + "W" * 150)
    for path in "/", "/incidents/inc-1", "/incidents/inc-0", "/map", "/logs", "/status":
        page.goto(console.url + path)
        page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
        check_at_both_widths_in_both_themes(page)


def test_an_update_leaves_the_reader_where_they_were(console, page):
    console.store.put_incident(stored.incident())
    console.store.put_probe_result(stored.probe_result(time_ns=NOON + 10**9))
    page.goto(f"{console.url}/incidents/inc-1")
    page.locator("#timeline summary").click()
    page.locator("#causes summary").click()
    page.get_by_label("For").select_option("8 hours")
    field = page.get_by_label("What fixed it")
    field.fill("rolled ba")
    place = field.bounding_box()["y"]
    assert page.evaluate("scrollY") > 0

    console.store.put_probe_result(stored.probe_result("p0", title="earlier"))
    console.store.put_incident(waiting(revision=2, title="cart has no pods", affected=["web"]))
    expect(page.locator("h1")).to_have_text("cart has no pods")

    page.keyboard.type("ck")
    expect(field).to_have_value("rolled back")
    assert field.bounding_box()["y"] == pytest.approx(place, abs=2)
    expect(page.get_by_label("For")).to_have_value("480")
    assert page.locator("details[open] summary").all_inner_texts() == ["logs: 2 of 9 lines say no"]


def test_a_plan_that_changes_under_the_reader_is_not_approved(console, page, complaints):
    console.store.put_incident(waiting())
    address, approve = f"{console.url}/incidents/inc-1", page.get_by_role("button", name="Approve")
    # Its updates are held up, so the click comes before the page has heard of the change.
    page.route(address, lambda route: route.request.is_navigation_request() and route.continue_())
    page.goto(address)
    other = replace(stored.repair("plan-2"), title="Restart cart")
    console.store.put_incident(waiting(stored.repair(stage="stale"), other, revision=2))
    approve.click()
    expect(page.locator("#decision-reply")).to_contain_text("Not approved: there is nothing")
    expect_only(complaints, "409")
    page.unroute(address)

    expect(page.get_by_text("The plan has changed")).to_be_visible()
    expect(page.locator("#decision h3")).to_have_text("Restart cart")
    expect(approve).to_be_disabled()
    check_at_both_widths_in_both_themes(page)
    tab_to(page, page.get_by_role("button", name="I have read the new plan"))
    page.keyboard.press("Enter")
    approve.click()
    expect(page.locator("#decision-reply")).to_contain_text("Your approval was sent")
    assert [one.plan_digest for one in decisions(console)] == ["digest-of-plan-2"]


def decisions(console):
    decoder = decoder_for([Decision], console.bus)
    with closing(
        console.bus.subscribe("test", Topic.ACTIONS, lambda _: 0, lambda _: None)
    ) as reader:
        return [decoder.decode(one.payload) for one in reader.poll(0)]


def test_it_says_when_the_connection_is_lost_and_catches_up(console, page, complaints):
    console.store.put_incident(stored.incident())
    page.goto(console.url)
    link = page.get_by_role("link", name="cart is slow")
    link.focus()
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("The connection to Rootward is lost")
    console.store.put_incident(waiting(revision=2))
    page.context.set_offline(False)
    expect(page.locator("#waiting a")).to_be_focused()
    expect(page.locator("#connection")).to_be_empty()
    expect_only(complaints, "ERR_INTERNET_DISCONNECTED")


def test_reject_feedback_silence_and_dead_letters(console, page):
    console.store.put_incident(waiting())
    page.goto(f"{console.url}/incidents/inc-1")
    page.get_by_role("button", name="Reject").dblclick()
    expect(page.locator("#decision-reply")).to_contain_text("Your rejection was sent")
    assert [one.choice for one in decisions(console)] == ["reject"]
    for name, verdict in (
        ("Wrong cause", "wrong"),
        ("False alarm", "false"),
        ("Right cause", "right"),
    ):
        page.get_by_role("button", name=name).click()
        expect(page.locator(".headline")).to_contain_text(f"marked {verdict}")
    page.get_by_role("button", name="Silence", exact=True).click()
    expect(page.locator("#quiet")).to_contain_text("cart is silenced until 13:30:00 UTC")

    Publisher(console.bus).publish([DeadLetter("indexer", "probes", 0, 1, "no good", NOON, b"x")])
    page.goto(f"{console.url}/status")
    page.get_by_role("button", name="End the silence").click()
    expect(page.get_by_text("No service is silenced.")).to_be_visible()
    page.get_by_role("button", name="Send them again").click()
    expect(page.get_by_text("None: every event was handled.")).to_be_visible()


def test_the_chosen_theme_is_kept(console, page):
    background = "getComputedStyle(document.body).backgroundColor"
    page.goto(console.url)
    light = page.evaluate(background)
    page.get_by_role("button", name="Switch between light and dark").click()
    page.goto(f"{console.url}/logs")
    assert page.evaluate(background) != light


def test_the_file_of_analyze_is_styled_under_its_own_policy(page, tmp_path):
    made = traffic(160, Fault("errors", "billing", 100), calls=CHAIN, rate=1)
    folder, file = write_csv(made, tmp_path / "export"), tmp_path / "incident.html"
    assert main(["analyze", str(folder), "--html", str(file)]) == 0
    page.goto(file.as_uri())
    expect(page.locator(".answer")).to_have_css("display", "grid")
    check_at_both_widths_in_both_themes(page)


def test_it_says_when_the_session_has_ended_and_leads_back(page, tmp_path):
    with pages.console(tmp_path, token="sesame") as console:
        page.goto(f"{console.url}/map")
        page.get_by_label("Token").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Service map")).to_be_visible()
        page.context.clear_cookies()
        page.get_by_role("link", name="Sign in again").click()
        expect(page.locator("[name=next]")).to_have_value("/map")


@pytest.mark.parametrize(
    ("flaw", "html"),
    [
        ("scrolls sideways", '<p style="width: 400px">wide</p>'),
        ("faint", '<p style="color: #888">grey</p>'),
        ("no label", "<input>"),
        ("planted", "<planted></planted>"),
    ],
)
def test_the_check_of_a_page_notices_a_flaw(page, flaw, html):
    page.set_content(f'<!doctype html><body style="background: #fff">{html}')
    with pytest.raises(AssertionError, match=flaw):
        check_at_both_widths_in_both_themes(page)
