"""Tells what was read from the files, and what was not."""

from collections import Counter
from unicodedata import normalize

from rootward.cli.text import notice, one_line
from rootward.formats.files import FileReport
from rootward.formats.text import quoted
from rootward.replay.recording import SOME_MOMENT_NS, Recording
from rootward.texts import counted
from rootward.times import SECOND, iso

_MAX_FILES_NAMED = 30
_MAX_ALIKE = 3  # files of which the same is said one by one


def report_files(recording: Recording) -> None:
    remarks = Counter(one for file in recording.files for one in {*file.notes, file.failure} if one)
    common = {remark: number for remark, number in remarks.items() if number > _MAX_ALIKE}
    said: set[str] = set()
    remarkable = [
        file
        for file in recording.files
        if file.bad_rows or any(one and one not in common for one in (*file.notes, file.failure))
    ]
    for file in remarkable[:_MAX_FILES_NAMED]:
        _report_file(file, common, said)
    if len(remarkable) > _MAX_FILES_NAMED:
        notice(f"{len(remarkable) - _MAX_FILES_NAMED} more files were not read in full")
    for remark in sorted(common):
        first = next(file for file in recording.files if remark in (*file.notes, file.failure))
        notice(f"{one_line(first.name)} and {common[remark] - 1} more files, each: {remark}")
    _report_spellings(recording.services)
    notice(_summary(recording))


def _report_spellings(services: set[str]) -> None:
    first_as: dict[str, str] = {}
    for name in sorted(services):
        first = first_as.setdefault(normalize("NFKC", name).strip().casefold(), name)
        if first != name:
            notice(
                f"{quoted(first)} and {quoted(name)} are taken as two services; "
                "if they are one, spell it alike in every file"
            )
            return


def _report_file(file: FileReport, common: dict[str, int], said: set[str]) -> None:
    name = one_line(file.name)
    for note in file.notes:
        if note not in common:
            notice(f"{name}: {note}")
    if file.bad_rows:
        notice(f"{name}: skipped {counted(file.bad_rows, 'bad row')}")
    for problem in file.problems:
        notice(f"  {name} {problem.where}: {one_line(problem.reason)}")
    if file.failure and file.failure not in common:
        # The list of what was expected is long, and once is enough.
        why = file.failure.partition("; ")[0] if file.failure in said else file.failure
        notice(f"{name} {why}")
        said.add(file.failure)


def _summary(recording: Recording) -> str:
    files = counted(sum(1 for file in recording.files if file.rows), "file")
    objects = sum(file.objects for file in recording.files)
    records = counted(recording.rows - objects, "record")
    span = f"{_to_the_second(recording.first_ns)} to {_to_the_second(recording.last_ns)}"
    if not recording.cluster:
        return f"read {records} from {files}, {span}"
    cluster = counted(objects, "Kubernetes object")
    if recording.cluster.time_ns != SOME_MOMENT_NS:
        cluster += f" as of {_to_the_second(recording.cluster.time_ns)}"
    if recording.rows == objects:
        return f"read {cluster} from {files}"
    return f"read {cluster} and {records} from {files}, {span}"


def _to_the_second(time_ns: int) -> str:
    return iso(time_ns - time_ns % SECOND)
