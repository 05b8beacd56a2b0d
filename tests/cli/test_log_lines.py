"""A library that complains without pause does not bury Rootward's own lines."""

import logging

from rootward.cli.log_lines import Sparing


def passed(sparing, name, times, line=1):
    fields = {"name": name, "lineno": line, "msg": "%s is down", "args": ("100%",)}
    records = [logging.makeLogRecord(fields | {"created": time}) for time in times]
    return [one.getMessage() for one in records if sparing.filter(one)]


def test_a_flood_is_cut_short_and_counted():
    sparing = Sparing()

    assert passed(sparing, "aiokafka", range(50)) == ["100% is down"] * 5
    assert passed(sparing, "aiokafka", [55], line=2) == ["100% is down"]
    assert passed(sparing, "aiokafka", [61, 62]) == [
        "100% is down (45 more like this were left out)",
        "100% is down",
    ]


def test_rootwards_own_lines_all_pass():
    assert len(passed(Sparing(), "rootward.executor", range(50))) == 50
