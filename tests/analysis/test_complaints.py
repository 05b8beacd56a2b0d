import pytest

from rootward.analysis.complaints import complaint_in
from rootward.analysis.masking import log_pattern

SAID = {
    "credentials": [
        "ERROR 1045 (28000): Access denied for user 'shop'@'10.1.2.3' (using password: YES)",
        'FATAL:  password authentication failed for user "shop"',
        "MongoServerError: Authentication failed.",
        "panic: not authorized on stock to execute command { count: 1 }",
        "WRONGPASS invalid username-password pair or user is disabled.",
        "ACCESS_REFUSED - Login was refused using authentication mechanism PLAIN",
        "org.apache.kafka.common.errors.SaslAuthenticationException: Invalid username or password",
    ],
    "connections": [
        "Error 1040: Too many connections",
        "FATAL: sorry, too many clients already",
        "ERR max number of clients reached",
        "1024 worker_connections are not enough",
    ],
    "pool": [
        "HikariPool-1 - Connection is not available, request timed out after 30000ms.",
        "TimeoutError: QueuePool limit of size 5 overflow 10 reached, connection timed out",
        "Knex: Timeout acquiring a connection. The pool is probably full.",
        "The timeout period elapsed prior to obtaining a connection from the pool.",
        "redis: connection pool timeout",
    ],
    "read_only": [
        "The MySQL server is running with the --read-only option so it cannot execute this",
        "ERROR: cannot execute INSERT in a read-only transaction",
        "READONLY You can't write against a read only replica.",
        "MongoServerError: not primary",
    ],
    "dns": [
        "dial tcp: lookup db on 10.96.0.10:53: read udp 10.1.2.3:4000->10.96.0.10:53: i/o timeout",
        "socket.gaierror: [Errno -2] Name or service not known",
    ],
    "refused": ["upstream connect error or disconnect/reset before headers", "no healthy upstream"],
    "timeout": ["rpc error: code = DeadlineExceeded", "java.net.SocketTimeoutException: Read"],
    "permission": [
        "open /data/orders.db: permission denied",
        "chown: changing ownership of '/var/lib/data': Operation not permitted",
        "OSError: [Errno 30] Read-only file system: '/data'",
        "java.io.FileNotFoundException: /data/a.log (Permission denied)",
    ],
    "port_in_use": ["Web server failed to start. Port 8080 was already in use."],
    "out_of_memory": [
        "java.lang.OutOfMemoryError: Java heap space",
        "JavaScript heap out of memory",
    ],
}


@pytest.mark.parametrize(("kind", "line"), [(k, line) for k in SAID for line in SAID[k]])
def test_the_usual_wordings_are_known_also_when_masked(kind, line):
    assert complaint_in(line).kind == kind
    assert complaint_in(log_pattern(line)).kind == kind


@pytest.mark.parametrize(
    ("line", "host", "port"),
    [
        ("10:15:02 db.go:41 dial tcp 10.1.2.3:5432: connect: connection refused", "10.1.2.3", 5432),
        ("dial tcp: lookup stock.shop on 10.96.0.10:53: no such host", "stock.shop", None),
        ("read tcp 10.1.2.3:40100->10.1.2.4:6379: i/o timeout", "10.1.2.4", 6379),
        ("Error: getaddrinfo ENOTFOUND stock", "stock", None),
        ("java.net.UnknownHostException: db: Temporary failure in name resolution", "db", None),
        ("Connection refused: stock/10.1.2.3:8080", "stock", 8080),
        ("HTTPConnectionPool(host='stock', port=81): Read timed out.", "stock", 81),
        (
            'connection to server at "db" (10.1.2.3), port 5433 failed: Connection refused',
            "db",
            5433,
        ),
        ('[emerg] host not found in upstream "stock:8080" in /etc/nginx.conf:12', "stock", 8080),
        ("2026-01-05T10:15:02Z Connection refused (Pool.java:120)", "", None),
        ("listen tcp :8080: bind: address already in use", "", 8080),
        ("10:15:02 Error: listen EADDRINUSE: address already in use :::3000", "", 3000),
    ],
)
def test_whom_it_is_about(line, host, port):
    assert complaint_in(line)[1:] == (host, port)


@pytest.mark.parametrize(
    "line",
    [
        "Failed password for invalid user admin from 203.0.113.9 port 4022 ssh2",
        "pam_unix(sshd:auth): authentication failure; rhost=203.0.113.9",
        '"POST /login HTTP/1.1" 401 12',
        "authentication failed for user ann: wrong password",
        "rpc error: code = PermissionDenied desc = permission denied",
        "starting with connect timeout=5s and read timeout: 30",
        "waiting for a connection on port 8080",
    ],
)
def test_what_is_no_complaint(line):
    assert complaint_in(line) is None
