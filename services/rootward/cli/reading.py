"""Tells what was read from the files, and what was not."""

from rootward.cli.text import notice, one_line
from rootward.replay.recording import Recording
from rootward.times import SECOND, iso

_MAX_FILES_NAMED = 30


def report_files(recording: Recording) -> None:
    remarkable = [one for one in recording.files if one.failure or one.bad_rows or one.notes]
    said = set()
    for file in remarkable[:_MAX_FILES_NAMED]:
        name = one_line(file.name)
        for note in file.notes:
            notice(f"{name}: {note}")
        if file.bad_rows:
            notice(f"{name}: skipped {counted(file.bad_rows, 'bad row')}")
        for problem in file.problems:
            notice(f"  {name} {problem.where}: {one_line(problem.reason)}")
        if file.failure:
            # The list of what was expected is long, and once is enough.
            why = file.failure.partition("; ")[0] if file.failure in said else file.failure
            notice(f"{name} {why}")
            said.add(file.failure)
    if len(remarkable) > _MAX_FILES_NAMED:
        notice(f"{len(remarkable) - _MAX_FILES_NAMED} more files were not read in full")
    files = counted(sum(1 for file in recording.files if file.rows), "file")
    first, last = (iso(ns - ns % SECOND) for ns in (recording.first_ns, recording.last_ns))
    notice(f"read {counted(recording.rows, 'record')} from {files}, {first} to {last}")


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"
