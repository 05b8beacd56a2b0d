from zoneinfo import ZoneInfo

import pytest

from tests.support.logs import records, times


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("2024-02-14T10:00:05.5+05:30", "2024-02-14T04:30:05.500000Z"),
        ("2024-02-14 10:00:05 -0800", "2024-02-14T18:00:05Z"),
        ("2024-02-14 10:00:05 PST", "2024-02-14T18:00:05Z"),
        ("2024-02-14 10:00", "2024-02-14T10:00:00Z"),
        ("Feb 14, 2024 1:00:05 PM", "2024-02-14T13:00:05Z"),
        ("Wed Feb 14 10:00:05 UTC 2024", "2024-02-14T10:00:05Z"),
        ("14.02.2024 10:00:05", "2024-02-14T10:00:05Z"),
        ("01.02.2024 10:00:05", "2024-02-01T10:00:05Z"),
        ("2/14/2024 12:00:05 AM", "2024-02-14T00:00:05Z"),
        ("20240214T100005Z", "2024-02-14T10:00:05Z"),
        ("1707904805.25", "2024-02-14T10:00:05.250000Z"),
        ("1707904805250", "2024-02-14T10:00:05.250000Z"),
    ],
)
def test_spellings(stamp, time):
    assert times([f"{stamp} ready"]) == [time]


def test_the_zone_is_for_times_that_name_none():
    lines = ["2024-02-14 10:00:00 a", "2024-07-14 10:00:00 b", "2024-07-14 10:00:00Z c"]
    hours = [time[11:13] for time in times(lines, ZoneInfo("Europe/Berlin"))]
    assert hours == ["09", "08", "10"]


@pytest.mark.parametrize(
    ("days", "dates"),
    [
        (["May 30"], ["2024-05-30"]),
        (["Jun 30"], ["2023-06-30"]),
        (["May 30", "Jun 30"], ["2023-05-30", "2023-06-30"]),
        (["Dec 31", "Jan  1", "Dec 31", "Jan  2"], ["2023-12-31", "2024-01-01"] * 2),
        (["Feb 29", "Jul  1"], ["2020-02-29", "2020-07-01"]),
        (["Fri Jan  1"], ["2021-01-01"]),
    ],
)
def test_a_missing_year_is_the_latest_that_fits(days, dates):
    read = times([f"{day} 10:00:00 gate cron[1]: ran" for day in days])
    assert [time[:9] for time in read] == [date[:9] for date in dates]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_year_allows_for_an_end_far_beyond_the_sample(encoding):
    days = ["Mar  1", "Aug  1", "Dec  1", "Feb  1"]
    text = "".join(f"{day} 10:00:00 gate cron[1]: ran\n" * 10_000 for day in days)
    read = times(text.encode(encoding))
    assert (read[0][:10], read[-1][:10]) == ("2023-03-01", "2024-02-01")


def test_other_dates_in_the_file_tell_day_from_month():
    assert times(["01/02/2024 10:00:00 a", "02/02/2024 10:00:00 b"])[0][:10] == "2024-02-01"
    assert times(["01/02/2024 10:00:00 a", "01/13/2024 10:00:00 b"])[0][:10] == "2024-01-02"


def test_the_time_of_day_passes_midnight():
    read = times(["23:59:59 a", "00:00:01 b", "23:59:58 late", "00:00:02 c"])
    assert [time[:10] for time in read] == ["2000-01-01", "2000-01-02"] * 2


def test_a_line_without_a_time_takes_its_neighbours():
    lines = ["banner", "2024-02-14 10:00:00 a", "b", "2024-02-31 10:00:00 c", "2024-02-15 10:00 d"]
    assert [time[:10] for time in times(lines)] == ["2024-02-14"] * 4 + ["2024-02-15"]


def test_a_file_without_times_has_none():
    assert [record.time_ns for record in records(["INFO a", "b"])] == [None, None]
