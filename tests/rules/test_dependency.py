from rootward.analysis.cluster.inspection import findings
from rootward.analysis.cluster.tails import Tail
from rootward.times import SECOND
from tests.support.clusters import app, cluster, crashing, log

DENIED = 'FATAL: password authentication failed for user "shop"'
FULL = "FATAL: sorry, too many clients already"
READ_ONLY = "ERROR: cannot execute INSERT in a read-only transaction"
BY_URL = {"env": [{"name": "DB_URL", "value": "postgres://shop:hunter22@db:5432/shop"}]}
BY_SECRET = {"envFrom": [{"secretRef": {"name": "db-login"}}]}


def database(name="db", **container):
    return app(name, kind="StatefulSet", port=5432, container=container)


def client(name, line, container=BY_URL, **options):
    one = app(name, container=container)
    return one, log(one.pods[0], line, **{"count": 5} | options)


def kinds(*parts):
    return [(one.entity.name, one.kind) for one in findings(cluster(*parts)) if one.harmful]


def test_one_rejected_client_is_blamed_and_its_password_is_not_shown():
    db = database()
    [one] = findings(cluster(db, log(db.pods[0], DENIED, count=5), client("cart", DENIED)))
    assert (one.entity.name, one.kind) == ("cart", "dependency.credentials")
    assert one.conflict == "db rejects these credentials"
    assert "hunter22" not in repr(one)


def test_many_rejected_clients_blame_the_server():
    clients = [client(name, DENIED, BY_SECRET) for name in ("a", "b", "c")]
    assert kinds(database(), clients) == [("db", "dependency.credentials")]


def test_a_caller_that_passes_the_error_on_is_a_victim():
    front = client("front", DENIED, {"env": [{"name": "CART", "value": "cart:8080"}]})
    [one] = findings(cluster(database(), client("cart", DENIED), front))
    assert (one.entity.name, one.victims) == ("cart", ["front"])


def test_complaints_of_a_ready_pod_must_be_fresh_and_repeated():
    assert kinds(database(), client("cart", DENIED, age_s=40)) == []
    assert kinds(database(), client("cart", DENIED, count=1)) == []
    cart, words = client("cart", DENIED, age_s=11, count=1)
    crashing(cart.pods[0])
    assert kinds(database(), cart, words) == [("cart", "dependency.credentials")]


def test_one_look_does_not_blame_a_server_for_what_its_former_pods_did():
    def blamed(server_age_s):
        db = app("db", kind="StatefulSet", port=5432, age_s=server_age_s)
        look = cluster(db, client("cart", FULL, age_s=120), only_look=True)
        return [one.entity.name for one in findings(look) if one.harmful]

    assert blamed(server_age_s=200) == ["db"]
    assert blamed(server_age_s=60) == []


def test_a_full_server_is_found_by_its_own_log_when_addresses_are_secret():
    db, other = database("orders", args=["-c", "max_connections=5"]), database("db")
    parts = (db, other, log(db.pods[0], FULL), client("cart", FULL, BY_SECRET))
    [one] = findings(cluster(*parts))
    assert (one.entity.name, one.kind) == ("orders", "dependency.connections")
    assert (one.found, one.victims) == ("max_connections=5", ["cart"])


def test_a_read_only_server_harms_only_those_who_write():
    db = database(args=["-c", "default_transaction_read_only=on"])
    assert kinds(db, app("cart", container=BY_URL)) == []
    [one] = findings(cluster(db, client("cart", READ_ONLY)))
    assert (one.entity.name, one.kind) == ("db", "dependency.read_only")
    assert one.found == "default_transaction_read_only=on"


def test_a_server_of_unknown_make_names_the_client_that_it_rejects():
    db, shop = app("db", kind="StatefulSet"), {"env": [{"name": "DB", "value": "db:8080"}]}
    said, expected = log(db.pods[0], DENIED, count=5), [("shop", "dependency.credentials")]
    assert kinds(db, said, client("shop", DENIED, shop)) == expected
    assert kinds(db, said, app("shop", container=shop)) == expected
    assert kinds(db, said, app("other", container=shop)) == []


def test_a_tail_keeps_a_complaint_through_other_errors_and_in_its_first_words():
    tail = Tail()
    for second in (1, 2):
        tail.add(f"{second} failed\n  at a.b(C.java:1)\nCaused by: {FULL} {second}\n  ...", second)
    for n in range(50):
        tail.add(f"error in {'x' * n}", 3)
    [line] = [one for one in tail.lines() if FULL in one.text]
    assert (line.text, line.time_ns, line.count) == (f"Caused by: {FULL} 1", 2, 2)
    tail.add(FULL, 3600 * SECOND)
    assert tail.lines()[-1].count == 1
