"""Raw log files, in whatever format they turn out to have."""

from rootward.formats.logs.opening import open_log
from rootward.formats.logs.reader import read_records
from rootward.formats.logs.record import Record

__all__ = ["Record", "open_log", "read_records"]
