"""What a running Rootward writes to standard error: one line for each thing that happened."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from rootward.cli.text import one_line, printable
from rootward.settings.model import LogSettings

# Whatever else a record has was given as `extra`.
_USUAL = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def begin(settings: LogSettings, service: str, default_format: str) -> None:
    handler = logging.StreamHandler()
    is_json = (settings.format or default_format) == "json"
    handler.setFormatter(_Json(service) if is_json else _Text())
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    # Below warnings, the libraries log each request, and some of them its URL or body.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING))
    logging.getLogger("rootward").setLevel(level)
    logging.captureWarnings(True)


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
