"""From a log's times to nanoseconds, supplying the year, day or zone that they leave out."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta, tzinfo

from rootward.formats.logs.stamps import (
    ANY_ORDER,
    EPOCH,
    SPELLINGS,
    TIME_OF_DAY,
    Spelling,
)
from rootward.formats.timestamps import MONTHS, WEEKDAYS, full_year, zone_of
from rootward.times import (
    DAY,
    EARLIEST_EPOCH,
    HOUR,
    LATEST,
    MILLISECOND,
    SECOND,
    UNITS,
    from_datetime,
    to_datetime,
)

# For logs that name no day. It is the same on each run, and plainly not the real one.
SOME_DAY = date(2000, 1, 1)
_SECONDS = {"": 0} | {text: n * SECOND for n in range(100) for text in (f"{n}", f"{n:02}")}
_MINUTES = {f"{n:02}": n * 60 * SECOND for n in range(60)}
_DIGIT_NS: list[int] = [10 ** (9 - digits) for digits in range(10)]
# After a colon stands a count of milliseconds, which may lack its leading zeros.
_DIGIT_NS_AFTER_COLON = [MILLISECOND] * 4 + _DIGIT_NS[4:]
_Parts = dict[str, str]
# Of the parts of a Spelling: to_minute, second, fraction and after. None if there is no such time.
Clock = Callable[[str, str, str, str], int | None]


def since_1970(number: float) -> int | None:
    """A count of seconds, or of any smaller unit, told by its size."""
    for unit in UNITS:
        if EARLIEST_EPOCH <= number * unit <= LATEST:
            # A float is good for microseconds, and the rest is noise.
            whole = int(number)
            return whole * unit + round((number - whole) * unit / 1000) * 1000
    return None


def _epoch_clock(count: str, _second: str, fraction: str, _after: str) -> int:
    unit = _DIGIT_NS[len(count) - 10]
    part = int(fraction) * _DIGIT_NS[len(fraction)] * unit // SECOND if fraction else 0
    return int(count) * unit + part


class Calendar:
    """What one file's times have in common. `excerpts` are lines from all over it, in order."""

    def __init__(self, zone: tzinfo, now_ns: int, excerpts: Sequence[str] = ()) -> None:
        self.notes: list[str] = []
        self._zone = zone
        # The writer's zone may be up to a day ahead of the one assumed.
        self._latest_day = to_datetime(now_ns + DAY).date()
        self._excerpts = excerpts
        self._last: datetime | None = None
        self._value_clocks: dict[Spelling, tuple[re.Pattern[str], Clock]] = {}

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def time_of(self, value: object) -> int | None:
        """The time in a field of its own."""
        if not isinstance(value, str):
            return since_1970(value) if isinstance(value, int | float) else None
        for pattern, clock in self._value_clocks.values():
            if match := pattern.fullmatch(value):
                return clock(*match.groups(""))
        for spelling in SPELLINGS:
            if match := re.fullmatch(spelling.pattern, value, re.ASCII):
                clock = self.clock(spelling, [match])
                self._value_clocks[spelling] = match.re, clock
                return clock(*match.groups(""))
        return None

    def clock(self, spelling: Spelling, examples: Sequence[re.Match[str]]) -> Clock:
        if spelling is EPOCH:
            return _epoch_clock
        minute_of = self._minutes(spelling, examples)
        colon = any(m["fraction"] and m.string[m.start("fraction") - 1] == ":" for m in examples)
        digit_ns = _DIGIT_NS_AFTER_COLON if colon else _DIGIT_NS
        last_minute = last_after = ""
        minute_ns: int | None = None

        def read(to_minute: str, second: str, fraction: str, after: str) -> int | None:
            nonlocal last_minute, last_after, minute_ns
            if to_minute != last_minute or after != last_after:
                now, before = _MINUTES.get(to_minute[-2:]), _MINUTES.get(last_minute[-2:])
                same_hour = to_minute[:-2] == last_minute[:-2] and after == last_after
                if same_hour and minute_ns and now is not None and before is not None:
                    minute_ns += now - before
                else:
                    minute_ns = minute_of(to_minute, after)
                last_minute, last_after = to_minute, after
            if minute_ns is None:
                return None
            if fraction:
                return minute_ns + _SECONDS[second] + int(fraction) * digit_ns[len(fraction)]
            return minute_ns + _SECONDS[second]

        return read

    def _minutes(
        self, spelling: Spelling, examples: Sequence[re.Match[str]]
    ) -> Callable[[str, str], int | None]:
        pattern = re.compile(f"{spelling.to_minute}\n{spelling.after}", re.ASCII)

        def parts_of(to_minute: str, after: str) -> _Parts:
            match = pattern.match(f"{to_minute}\n{after}")
            assert match, "the same spelling matched it before"
            return match.groupdict("")

        def throughout() -> list[_Parts]:
            found = filter(None, map(examples[0].re.match, self._excerpts))
            # Excerpts of JSON do not match a pattern that was made for a bare value.
            matches = list(found) or examples
            return [parts_of(match["to_minute"], match["after"]) for match in matches]

        dotted = "." in examples[0]["to_minute"]
        order = self._order(throughout(), dotted) if spelling is ANY_ORDER else ""

        def minute_of(to_minute: str, after: str) -> int | None:
            part = parts_of(to_minute, after)
            try:
                clock = _hour(part), int(part["minute"])
                zone = self._zone_of(part)
                if spelling is TIME_OF_DAY:
                    day = self._day_of(clock[0])
                elif order:
                    day = _in_order(part, order)
                else:
                    day = _date(part, _year(part) or self._year_of(part, throughout))
                moment = datetime(day.year, day.month, day.day, *clock, tzinfo=zone)
            except ValueError:
                return None
            time_ns = from_datetime(moment)
            if not 0 <= time_ns <= LATEST - HOUR:
                return None
            self._last = moment
            return time_ns

        return minute_of

    def _zone_of(self, part: _Parts) -> tzinfo:
        if zone := zone_of(part["offset"].strip() or part["zone"]):
            return zone
        if part["zone"]:
            self.note(f"{part['zone']} names several zones, so the timezone setting was used")
        return self._zone

    def _day_of(self, hour: int) -> date:
        if self._last is None:
            self.note(f"its times have no date, so they were taken to begin on {SOME_DAY}")
            return SOME_DAY
        hours_on = hour - self._last.hour
        # Far back is past midnight. Almost a day on is a straggler from before midnight.
        return self._last.date() + timedelta((hours_on < -6) - (hours_on == 23))

    def _year_of(self, part: _Parts, throughout: Callable[[], list[_Parts]]) -> int:
        if self._last is not None:
            return self._last.year + _years_on(self._last.month, _month(part))
        year = self._first_year([part, *throughout()])
        self.note(f"its times have no year, so they were taken to begin in {year}")
        return year

    def _first_year(self, parts: list[_Parts]) -> int:
        """The latest in which the file has ended by now, and all its days are as it says."""
        days: dict[tuple[int, int, str, str], _Parts] = {}
        years, month = 0, _month(parts[0])
        for part in parts:
            if _is_date(part, SOME_DAY.year):  # a leap year
                years, month = years + _years_on(month, _month(part)), _month(part)
                days[years, month, part["day"], part.get("weekday", "")] = part
        # Days and weekdays repeat after 28 years.
        for year in range(self._latest_day.year, self._latest_day.year - 29, -1):
            if all(self._has_been(part, year + on) for (on, *_), part in days.items()):
                return year
        return self._latest_day.year - 1

    def _has_been(self, part: _Parts, year: int) -> bool:
        if not _is_date(part, year):
            return False
        day, weekday = _date(part, year), part.get("weekday", "").lower()
        return day <= self._latest_day and weekday in ("", WEEKDAYS[day.weekday()])

    def _order(self, parts: list[_Parts], dotted: bool) -> str:
        """Which of 17/06/09 is which: the order whose days exist and lie closest together."""
        dates = list({(part["a"], part["b"], part["c"]): part for part in parts}.values())
        orders = ("mdy", "dmy") if len(dates[0]["c"]) == 4 else ("ymd", "mdy", "dmy")
        if dotted:  # nobody writes the month first with dots
            orders = ("dmy", "ymd")
        misfit = {order: self._misfit(dates, order) for order in orders}
        best = min(orders, key=misfit.__getitem__)
        if list(misfit.values()).count(misfit[best]) > 1:
            names = ", ".join({"y": "year", "m": "month", "d": "day"}[one] for one in best)
            self.note(f"its dates can be read in several ways, and were taken as {names}")
        return best

    def _misfit(self, dates: Iterable[_Parts], order: str) -> tuple[int, bool, int]:
        days, impossible = [], 0
        for part in dates:
            try:
                days.append(_in_order(part, order))
            except ValueError:
                impossible += 1
        first, last = min(days, default=SOME_DAY), max(days, default=SOME_DAY)
        return impossible, last > self._latest_day, (last - first).days


def _years_on(last_month: int, month: int) -> int:
    """Far back is the next year. December after January is a straggler from the last."""
    return (month - last_month < -5) - (month - last_month == 11)


def _hour(part: _Parts) -> int:
    hour = int(part["hour"])
    return hour % 12 + (12 if part["half"] == "PM" else 0) if part["half"] and hour <= 12 else hour


def _month(part: _Parts) -> int:
    month = part["month"]
    return int(month) if month.isdigit() else MONTHS.index(month[:3].lower()) + 1


def _year(part: _Parts) -> int | None:
    text = part.get("year") or part.get("late_year")
    return full_year(text) if text else None


def _date(part: _Parts, year: int) -> date:
    return date(year, _month(part), int(part["day"]))


def _is_date(part: _Parts, year: int) -> bool:
    try:
        _date(part, year)
    except ValueError:
        return False
    return True


def _in_order(part: _Parts, order: str) -> date:
    number = dict(zip(order, (part["a"], part["b"], part["c"]), strict=True))
    return date(full_year(number["y"]), int(number["m"]), int(number["d"]))
