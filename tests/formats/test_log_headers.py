"""All of a header is cut, and none of the message. Every line here is made up."""

import pytest

from rootward.events.telemetry import Level
from rootward.times import iso
from tests.support.logs import bodies, records

MESSAGES = [
    "connection to 10.0.0.7:5432 refused",
    "error: disk is 97% full",
    "Started worker 3 - ready",
    "[client 10.0.0.9] denied by rule",
    "42 jobs waiting",
    "Cache state: warm | 12 entries",
]
T = "2024-02-14T10:00:05"
IDS = f"{'ab' * 16},{'cd' * 8}"

# The headers of a file, and what the first says: time, level, host and component.
LAYOUTS = {
    "packed date and thread number": (
        ["240214 100005 148 WARN store.Node$Sender: ", "240214 100006 9 INFO store.Names: "],
        (T, "WARNING", "", "store.Node$Sender"),
    ),
    "log4j": (
        [
            "2024-02-14 10:00:05,250 ERROR [IPC Server handler 3 on 80] org.shop.Cart: ",
            "2024-02-14 10:00:06,000 INFO [main] org.shop.Pay: ",
        ],
        (T + ".250000", "ERROR", "", "org.shop.Cart"),
    ),
    "short year first": (
        ["24/02/14 10:00:05 INFO storage.Blocks: ", "24/02/15 10:00:05 WARN Executor: "],
        (T, "INFO", "", "storage.Blocks"),
    ),
    "class in the thread's brackets": (
        [
            "2024-02-14 10:00:05,000 - WARN  [Peer[id=1]/0:0:0:0:0:0:0:0:2181:Vote@774] - ",
            "2024-02-14 10:00:05,000 - INFO  [main:Config$Reader@10] - ",
        ],
        (T, "WARNING", "", "Vote"),
    ),
    "label, two times, level last": (
        [
            "- 1707904805 2024.02.14 R1-M0-N2 2024-02-14-02.00.05.675872 R1-M0-N2 RAS APP FATAL ",
            "MEM 1707904806 2024.02.14 NULL 2024-02-14-02.00.06.000001 NULL RAS KERNEL INFO ",
            "- 1707904807 2024.02.14 R2-M1-N0 2024-02-14-02.00.07.000001 R2-M1-N0 RAS APP INFO ",
        ],
        (T, "FATAL", "R1-M0-N2", "APP"),
    ),
    "columns before a count of seconds": (
        [
            "1346 node-24 unix.hw state_change.down 1707904805 1 ",
            "27 gige7 gige temperature 1707904806 -1 ",
            "3501 Link-0N00 switch_module error 1607904806 0 ",
        ],
        (T, "UNKNOWN", "node-24", "unix.hw"),
    ),
    "label before syslog": (
        [
            "- 1707904805 2024.02.14 dn2 Feb 14 02:00:05 dn2/dn2 crond(pam_unix)[29]: ",
            "ECC 1707904806 2024.02.14 an1 Feb 14 02:00:06 local@an1 kernel: ",
        ],
        (T, "UNKNOWN", "dn2", "crond(pam_unix)"),
    ),
    "padded columns": (
        [
            "2024-02-14 10:00:05, Info                  CBS    ",
            "2024-02-14 10:00:06, Error                 CSI    ",
        ],
        (T, "INFO", "", "CBS"),
    ),
    "logcat": (
        ["02-14 10:00:05.811  1702  2395 W WindowManager: ", "02-14 10:00:06.000 27 9 V libc  : "],
        (T + ".811000", "WARNING", "", "WindowManager"),
    ),
    "bars, and no leading zeros": (
        ["20240214-10:0:5:6|Step_Count|30002312|", "2024215-1:2:35:789|HiH_|30002312|"],
        (T + ".006000", "UNKNOWN", "", "Step_Count"),
    ),
    "apache": (
        ["[Wed Feb 14 10:00:05 2024] [error] ", "[Wed Feb 14 10:00:06 2024] [notice] "],
        (T, "ERROR", "", ""),
    ),
    "apache 2.4": (
        ["[Wed Feb 14 10:00:05.000001 2024] [core:warn] [pid 12:tid 34] "],
        (T + ".000001", "WARNING", "", ""),
    ),
    "program and dash": (
        ["[02.14 10:00:05] chrome.exe - ", "[02.14 10:00:06] Mail.exe *64 - "],
        (T, "UNKNOWN", "", "chrome.exe"),
    ),
    "syslog": (
        ["Feb 14 10:00:05 gate sshd[242]: ", "Feb 14 10:00:06 gate kernel: "],
        (T, "UNKNOWN", "gate", "sshd"),
    ),
    "syslog with spaces in programs": (
        [
            "Feb 14 10:00:05 mac-10-1 Web Helper[14]: ",
            "Mar  1 09:00:55 mac-10-1 com.os.launchd[1] (com.os.Viewer.325[7]): ",
            "Mar  1 09:00:56 laptop sandboxd[129] ([311]): ",
            "Mar  1 09:00:57 laptop Bezel 255.10[94]: ",
            "Mar  1 09:00:58 laptop kernel[0]: ",
        ],
        (T, "UNKNOWN", "mac-10-1", "Web Helper"),
    ),
    "syslog with priority": (["<11>Feb 14 10:00:05 gate su: "], (T, "ERROR", "gate", "su")),
    "rsyslog": (
        ["2024-02-14T11:00:05.000001+01:00 gate cron[1]: "],
        (T + ".000001", "UNKNOWN", "gate", "cron"),
    ),
    "RFC 5424": (
        [
            '<164>1 2024-02-14T10:00:05Z gate.example su 7 ID4 [a@1 b="c \\] d"][e@1] ',
            "<14>1 2024-02-14T10:00:06Z - - - - - ",
        ],
        (T, "WARNING", "gate.example", "su"),
    ),
    "file name and request": (
        [
            "api.log.2024-02-14_13:53:08 2024-02-14 10:00:05.0 25 INFO shop.api [req-3a 1f - -] ",
            "run.log.2 2024-02-14 10:00:06.000 29 WARNING shop.run.manager [-] ",
        ],
        (T, "INFO", "", "shop.api"),
    ),
    "klog": (
        ["E0214 10:00:05.000001       1 pods.go:12] ", "I0214 10:00:06.000001 1771 main.go:9] "],
        (T + ".000001", "ERROR", "", "pods.go:12"),
    ),
    "klog in syslog": (
        ["Feb 14 10:00:05 n1 kubelet[19]: W0214 10:00:05.000    17 pods.go:25] "],
        (T, "WARNING", "n1", "kubelet"),
    ),
    "python": (
        ["2024-02-14 10:00:05,000 - shop.cart - ERROR - ", "2024-02-14 10:00:06,000 - a - INFO - "],
        (T, "ERROR", "", "shop.cart"),
    ),
    "python by default": (["WARNING:shop.cart:", "INFO:root:"], (None, "WARNING", "", "shop.cart")),
    "loguru": (
        ["2024-02-14 10:00:05.000 | INFO     | __main__:run:12 - "],
        (T, "INFO", "", "__main__:run:12"),
    ),
    "spring boot": (
        [
            "2024-02-14 10:00:05.000  WARN 1 --- [           main] c.s.Cart          : ",
            "2024-02-14 10:00:06.000 ERROR 1 --- [nio-8080-exec-1] o.a.c.c.C.[.[.[/].[run] : ",
            "2024-02-14 10:00:07.000  INFO 1 --- [nio-8080-exec-2] c.s.Pay          : ",
        ],
        (T, "WARNING", "", "c.s.Cart"),
    ),
    "spring boot 3": (
        [f"2024-02-14T10:00:05.000Z  INFO 7 --- [shop] [   main] [{IDS}] c.s.Cart   : "],
        (T, "INFO", "", "c.s.Cart"),
    ),
    "logback": (
        ["10:00:05.000 [pool-1 thread-2] DEBUG c.s.Cart - "],
        ("2000-01-01T10:00:05", "DEBUG", "", "c.s.Cart"),
    ),
    "level first": (
        ["WARN  [main] 2024-02-14 10:00:05,000 Cart.java:12 - "],
        (T, "WARNING", "", "Cart.java:12"),
    ),
    "tight brackets": (
        ["[2024-02-14T10:00:05,000][WARN ][o.e.n.Node      ] [node-1] "],
        (T, "WARNING", "", "o.e.n.Node"),
    ),
    "tomcat": (
        ["14-Feb-2024 10:00:05.000 SEVERE [main] org.web.Server.start "],
        (T, "ERROR", "", "org.web.Server.start"),
    ),
    "go": (["2024/02/14 10:00:05 "], (T, "UNKNOWN", "", "")),
    "go with source": (["2024/02/14 10:00:05 main.go:23: "], (T, "UNKNOWN", "", "main.go:23")),
    "tabs": (["2024-02-14T10:00:05.000Z\tinfo\tcache\t"], (T, "INFO", "", "cache")),
    "rust": (["[2024-02-14T10:00:05Z WARN  shop::cart] "], (T, "WARNING", "", "shop::cart")),
    "nginx": (
        ["2024/02/14 10:00:05 [error] 29#29: *5 ", "2024/02/14 10:00:06 [notice] 1#1: "],
        (T, "ERROR", "", ""),
    ),
    "postgresql": (
        [
            "2024-02-14 11:00:05.000 CET [71] shop@db FATAL:  ",
            "2024-02-14 11:00:06.000 CET [1] LOG:  ",
            "2024-02-14 11:00:06.000 CET [1] DETAIL:  ",
        ],
        (T, "FATAL", "", ""),
    ),
    "mysql": (
        ["2024-02-14T10:00:05.000000Z 0 [Warning] ", "2024-02-14T10:00:06.000000Z 12 [Note] "],
        (T, "WARNING", "", ""),
    ),
    "redis": (
        ["1:M 14 Feb 2024 10:00:05.000 # ", "7:C 14 Feb 2024 10:00:06.000 * "],
        (T, "WARNING", "", ""),
    ),
    "level alone": (["[error] ", "[info] "], (None, "ERROR", "", "")),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_header_is_cut_whole_and_read(name):
    headers, (time, level, host, component) = LAYOUTS[name]
    parts = [(header, message) for message in MESSAGES for header in headers]
    read = records([header + message for header, message in parts])
    assert [(record.header, record.body) for record in read] == parts
    first = read[0]
    assert (first.time_ns and iso(first.time_ns)) == (time and f"{time}Z")
    assert (first.level.name, first.host, first.component) == (level, host, component)


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("message", ["request 7 handled in 3 ms", "Request failed: no route"])
def test_a_message_that_never_changes_is_not_taken_for_header(name, message):
    lines = [header + message for header in LAYOUTS[name][0]] * 20
    assert set(bodies(lines)) == {message}


@pytest.mark.parametrize("name", ["label, two times, level last", "label before syslog"])
@pytest.mark.parametrize("labels", [["KERNDTLB"], ["-", "FATAL", "-", "node7"], ["Anomaly"]])
def test_a_label_in_the_first_column_changes_only_the_header(name, labels):
    rests = [header.partition(" ")[2] + one for one in MESSAGES * 2 for header in LAYOUTS[name][0]]
    blank = records([f"- {rest}" for rest in rests])
    labelled = records([f"{labels[at % len(labels)]} {rest}" for at, rest in enumerate(rests)])
    assert [one._replace(header="") for one in labelled] == [
        one._replace(header="") for one in blank
    ]
    assert labelled[0].header.startswith(labels[0])


@pytest.mark.parametrize(
    "message",
    [
        "E1234: no route",
        "ECONNREFUSED: no route",
        "TimeoutError: no route",
        "[E1234] no route",
        "[10.0.0.7:5432] no route",
        "failed: no route",
    ],
)
@pytest.mark.parametrize("routine", ["api: ok", "[api] ok"])
def test_a_code_or_an_address_where_a_name_usually_stands_is_message(routine, message):
    lines = [f"{T} INFO {routine}"] * 50 + [f"{T} ERROR {message}"]
    assert bodies(lines) == ["ok"] * 50 + [message]


@pytest.mark.parametrize(
    "line",
    [
        "Backup finished at 2024-02-14 10:00:05 without errors",
        "order 1707904805 was paid",
        "Error connecting to the database",
    ],
)
def test_a_sentence_is_no_header(line):
    assert bodies([line] * 20) == [line] * 20


def test_syslog_lines_may_lack_a_program():
    lines = ["Feb 14 10:00:05 gate su: ok", "Feb 14 10:00:05 gate last message repeated 2 times"]
    assert bodies(lines * 5) == ["ok", "last message repeated 2 times"] * 5


def test_an_access_log_keeps_its_client_and_takes_its_level_from_the_status():
    lines = [
        f'10.0.0.{n} - bob [14/Feb/2024:03:00:05 -0700] "GET /a HTTP/1.1" {status} 12 "-" "curl"'
        for n, status in enumerate([200, 404, 503])
    ]
    read = records(lines)
    assert [record.body for record in read] == lines
    assert [record.level for record in read] == [Level.INFO, Level.WARNING, Level.ERROR]
    assert iso(read[0].time_ns) == f"{T}Z"


def test_a_proxy_log_takes_its_level_from_the_status():
    (record,) = records([f'[{T}.000Z] "POST /pay HTTP/2" 503 UF 0 91'])
    assert (record.level, record.body) == (Level.ERROR, '"POST /pay HTTP/2" 503 UF 0 91')


def test_formats_may_be_mixed_and_may_change_far_into_the_file():
    early = [f"{T} INFO api: ok", '{"level":"info","msg":"ok"}'] * 10_000
    late = ["E0214 10:00:06.000001 1 main.go:9] lost"]
    read = records(early + late + early[:2])
    assert {record.body for record in read} == {"ok", "lost"}
    assert read[-3].level == Level.ERROR
