"""What is taken out of text before it leaves, and what must stay."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rootward.analysis.redaction import Mask, redact

# Put together here, so that no scanner takes this file for a leak.
JWT = ".".join(["eyJhbGciOiJIUzI1NiJ9", "eyJzdWIiOiIxMjM0In0", "c2lnbmF0dXJl-_x"])
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        ("dial postgres://app:§@db.internal:5432/shop failed", "s3cr@t!"),
        ("dial postgres://app:§@db:5432/shop failed", "ab/cd+ef"),
        ("redis://:§@cache:6379/0", "hunter2"),
        ("amqp://guest:§@[::1]:5672", "123456"),
        ("cloning https://§@git.example.com/x.git", "0123456789abcdef0123"),
        ("open app:§@tcp(db:3306)/shop", "hunter2"),
        ("jdbc:oracle:thin:scott/§@db:1521/x", "tiger"),
        ("GET /v1/items?access_token=§&page=2 401", "abc.def-1"),
        ("GET /maps?key=§&z=3", "k3yk3y"),
        ("GET /blob?sv=2020&sig=§ 403", "a%2Fb%3D"),
        ("GET /o?X-Amz-Signature=§&x=1", "0af1"),
        ("Authorization: § rejected", "Basic dXNlcjpwYXNz"),
        ("authorization=§ status=401", "Bearer abc123"),
        ("sent Bearer § upstream", "mF_9.B5f-4.1JqM"),
        ("X-Api-Key: § refused", "abcdef"),
        ("Cookie: §\nnext line", "sid=abc; theme=dark"),
        ("map[Authorization:§ Accept:[*/*]]", "[Bearer abc]"),
        ("user=bob password=§ db=shop", "a,b;c&d'e"),
        ("DB_PASSWORD=§ STAGE=prod", "hunter2"),
        ("STRIPE_KEY=§", "hunter2"),
        ("password = § in app.ini", "hunter2"),
        ("  client_secret: §\n  scope: read", "hunter2"),
        ('password="§" user=bob', r"two \" words"),
        ('{"user": "bob", "apiKey": "§", "code": 401}', "two words"),
        ('{"password":§,"code":401}', "123456"),
        (r'{"body":"{\"password\":\"§\",\"n\":1}"}', "two words"),
        ("{'refresh_token': '§'}", "abc"),
        ('{:password=>"§"}', "abc"),
        ('{"name":"DB_PASSWORD","value":"§"}', "abc"),
        ("- name: API_TOKEN\n  value: §\n", "abc"),
        ("Server=db;User Id=sa;Password=§;Encrypt=true", "two words"),
        ("Driver=x;Pwd=§;Database=shop", "{a;b}"),
        ("AccountName=x;AccountKey=§;EndpointSuffix=y", "YWJj+/=="),
        ("<password>§</password>", "two words"),
        ("ran tool --db-password § --verbose", "hunter2"),
        ("ran curl -s -u bob:§ http://x", "hunter2"),
        ("ran mysql -u root -p§ shop", "hunter2"),
        ("ALTER USER app WITH PASSWORD '§';", "it''s"),
        ("POST https://hooks.slack.com/services/§ 404", "T00/B00/XXXX"),
        ("key § loaded", f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{KEY_LINE}\nAB==\n{END}"),
        ('{"pem":"§"}', rf"{BEGIN}\n{KEY_LINE}\n{END}"),
        ("§\nERROR disk full", f"{BEGIN}\n{KEY_LINE}"),
        ("a line of a key: §", KEY_LINE),
        ("rejected § at 10:02", JWT),
        ("using §.", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("using §.", "ghp_" + "a1" * 18),
        ("using §.", "sk-" + "proj-" + "a1" * 20),
        ("using §.", "xoxb-" + "1234-5678-abcdef"),
        ("using §.", "sk_live_" + "a1" * 12),
        ("mail to <§> bounced: 550", "zoë.o+x@mail.example.co.uk"),
        ("no account for §.", "bob@example.com"),
        ("GET /users?email=§&x=1", "bob%40example.com"),
        ("GET http://web:8080/users/§ 404", "bob@example.com"),
    ],
)
def test_the_secret_goes_and_all_around_it_stays(shape, secret):
    expected = shape.replace("§", "[redacted]")
    assert redact(shape.replace("§", secret)) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "trace_id=4bf92f3577b34da6a3ce929d0e0e4736 span_id=00f067aa0ba902b7",
        "request 123e4567-e89b-12d3-a456-426614174000 failed: ORA-01017 SQLSTATE 28P01",
        'FATAL: password authentication failed for user "app"',
        "Failed password for root from 10.1.2.3 port 22 ssh2",
        "Access denied for user 'app'@'10.0.0.7' (using password: YES)",
        "failed to get token: context deadline exceeded",
        "invalid token: expired. auth: 401 authorization: denied",
        "invalid bearer token, Bearer authentication failed",
        "SyntaxError: unexpected token: }",
        'secret "db-credentials" not found; secretName=db max_tokens=300 cache_key=cart:7',
        "sudo: bob : TTY=pts/0 ; PWD=/home/bob ; bypass=1 sig=9",
        f"pull registry.example.com/app:1.2@sha256:{'0a' * 32} failed",
        "Stopped user@1000.service and getty@tty1.service; lodash@4.17.21; Pool@1b6d3586",
        "at org.shop.AbstractSingletonProxyFactoryBean2InterceptorAdapter.run(Cart.java:42)",
        "GET https://shop.example.com:8443/api/v2/Orders/12345/LineItems/67890/details 503",
        "chdir(/opt/apps/ACME/stability/LOADTEST/WORK/1383/run) failed",
        "[Renewer:app@node-41:9000] joined akka.tcp://executorActorSystem@node-07:55904",
        "auth::Token::verify failed at 10:02:15",
    ],
)
def test_diagnostics_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "piece",
    ["a", "a.", "a@", "a:", "://a:", "-", "eyJ", "sk-", " ", "curl ", 'token="\\', "pass=[", BEGIN],
)
def test_a_long_repetitive_line_is_got_through(piece):
    """Its last words have every costly rule tried. A quadratic one would take minutes."""
    text = piece * (100_000 // len(piece)) + "\n. @ </ -- value private eyJ password=hunter2"
    (hidden,) = Mask().hide([redact(text)])
    assert "hunter2" not in hidden


@pytest.mark.parametrize(
    ("shape", "name"),
    [
        ("connect to §:5432 refused", "10.0.3.7"),
        ("from §.", "10.0.3.7"),
        ("src: /§:50010", "10.0.3.7"),
        ("dial [§]:443", "2001:db8::7"),
        ("peer § left", "fe80::1ff:fe23:4567:890a"),
        ("link § down", "00:1a:2b:3c:4d:5e"),
        ("no route to §.", "db-1.shop.svc.cluster.local"),
        ("rhost=§ user=root", "5-36-59-76.dynamic.example.om"),
        ("GET http://§/cart", "web"),
        ("postgres://app:[redacted]@§/shop", "db"),
        ("§:6379 timed out", "cache-0"),
        ('{"host":"§"}', "worker7"),
        ("host=§ failed, and § is down", "worker7"),
    ],
)
def test_the_mask_hides_addresses_and_hosts(shape, name):
    (hidden,) = Mask().hide([shape.replace("§", name)])
    assert hidden in (shape.replace("§", "ADDR_1"), shape.replace("§", "HOST_1"))


def test_the_mask_leaves_times_files_and_classes():
    text = "10:02:15 java.net.SocketException at Cart.java:42, main.go:17, std::bad_alloc in v1.2.3"
    assert Mask().hide([text]) == [text]


def test_an_answer_gets_its_names_back():
    mask = Mask()
    assert mask.hide(["db.internal is 10.0.0.1", "10.0.0.1"]) == ["HOST_1 is ADDR_2", "ADDR_2"]
    assert mask.restore("ADDR_2 (HOST_1), not ADDR_21") == "10.0.0.1 (db.internal), not ADDR_21"


PIECES = ["10.0.0.1", "::1", "db.internal", "HOST_1", "ADDR_2", "host=", "://", *"a7 .:_-"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_the_mask_is_reversible(text):
    mask = Mask()
    assert mask.restore(mask.hide([text])[0]) == text
