"""What a running Rootward writes to standard error: one line for each thing that happened."""

import json
import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rootward.cli.text import one_line, printable
from rootward.settings.model import LogSettings

# Whatever else a record has was given as `extra`.
_USUAL = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_LINES_A_MINUTE = 5


def begin(settings: LogSettings, service: str, default_format: str) -> None:
    handler = logging.StreamHandler()
    is_json = (settings.format or default_format) == "json"
    handler.setFormatter(_Json(service) if is_json else _Text())
    handler.addFilter(Sparing())
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    # Below warnings, the libraries log each request, and some of them its URL or body.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING))
    logging.getLogger("rootward").setLevel(level)
    logging.captureWarnings(True)


@dataclass
class _Minute:
    began: float
    lines: int = 0


class Sparing(logging.Filter):
    """While a server is down, its client libraries complain many times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._minutes: dict[tuple[str, int, int], _Minute] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("rootward."):
            return True
        place = record.name, record.levelno, record.lineno
        minute = self._minutes.setdefault(place, _Minute(record.created))
        if not 0 <= record.created - minute.began < 60:
            if (left_out := minute.lines - _LINES_A_MINUTE) > 0:
                message = f"{record.getMessage()} ({left_out} more like this were left out)"
                record.msg, record.args = message, None
            minute = self._minutes[place] = _Minute(record.created)
        minute.lines += 1
        return minute.lines <= _LINES_A_MINUTE


def _time(record: logging.LogRecord) -> str:
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Json(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": record.getMessage(),
        }
        # Only our own: what a library attaches may be a whole request.
        if record.name.startswith("rootward."):
            line |= {key: one for key, one in vars(record).items() if key not in {*_USUAL, *line}}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """A message may quote telemetry, which must not be able to forge a line."""
        line = f"{_time(record)} {record.levelname:7} {one_line(record.getMessage())}"
        if record.exc_info:
            trace = printable(self.formatException(record.exc_info))
            line += "".join(f"\n    {one}" for one in trace.splitlines())
        return line
