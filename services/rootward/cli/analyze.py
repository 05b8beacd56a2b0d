"""rootward analyze"""

import os
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain

from rootward.cli.itbench import ItBenchFile
from rootward.cli.reading import report_files
from rootward.cli.text import notice, print_json
from rootward.errors import BadInput
from rootward.events.alerts import Focus
from rootward.events.cluster import ClusterUpdate
from rootward.events.telemetry import Watermark
from rootward.formats.incident_json import incident_json, most_severe_first
from rootward.formats.moments import parse_moment
from rootward.formats.timestamps import zone_named
from rootward.replay.recording import Recording
from rootward.runtime.direct import run_directly
from rootward.settings.load import load
from rootward.settings.model import Settings
from rootward.texts import counted

STREAM = "analysis"


def run(options: Namespace) -> None:
    settings = load(os.environ)
    _check_sources(options)
    if options.html:
        from rootward.cli import html_report

        html_report.check(options.html, options.paths)
    itbench = ItBenchFile(options.itbench, settings.kubernetes) if options.itbench else None
    focus = [] if options.at is None else [Focus(STREAM, _time_of(options.at, settings))]
    with ExitStack() as stack:
        recording = None
        if options.paths:
            recording = stack.enter_context(Recording(options.paths, settings))
            report_files(recording)
            if focus and not recording.first_ns <= focus[0].time_ns <= recording.last_ns:
                notice(f"--at {options.at} lies outside that range; check its date and zone")
        events = _events_of(recording)
        if options.cluster:
            events = _with_look(events, settings, options)
        events = itbench.noting(events) if itbench else events
        if options.html:
            from rootward.runtime.dossiers import run_for_dossiers

            outcome, dossiers = run_for_dossiers(chain(focus, events), settings)
            sources = [path.resolve().name for path in options.paths]
            sources += ["a cluster"] * options.cluster
            html_report.write(options.html, dossiers, _events_of(recording), sources)
            notice(f"Wrote {options.html}")
        else:
            outcome = run_directly(chain(focus, events), settings)
    if shed := outcome.counts["shed_rows"]:
        notice(f"{counted(shed, 'record')} did not fit in memory; raise windows.max_buffered_rows")
    if itbench:
        itbench.write(most_severe_first(outcome.incidents))
    incidents = [incident_json(one) for one in most_severe_first(outcome.incidents)]
    if options.json:
        print_json({"incidents": incidents})
    elif not incidents:
        print("No incident found. If you know when trouble began, give that time with --at.")
    else:
        from rootward.cli.incident_view import print_incident

        for incident in incidents:
            print_incident(incident)


def _check_sources(options: Namespace) -> None:
    if not options.cluster and (options.namespace or options.context):
        raise BadInput("--namespace and --context work only with --cluster")
    if not options.cluster and not options.paths:
        raise BadInput("nothing to analyze; give a PATH, or --cluster")


def _events_of(recording: Recording | None) -> Iterator[object]:
    for step in recording.steps(STREAM, time.time_ns) if recording else ():
        yield from step.events


def _with_look(
    events: Iterable[object], settings: Settings, options: Namespace
) -> Iterator[object]:
    """The cluster as it is takes the place of any that the files describe."""
    from rootward.cli.look import look_at

    update = look_at(settings.kubernetes, options).update(STREAM)
    yield update
    yield from (event for event in events if not isinstance(event, ClusterUpdate))
    if not options.paths:
        yield Watermark(STREAM, "look", update.time_ns, update.time_ns, final=True)


def _time_of(text: str, settings: Settings) -> int:
    try:
        return parse_moment(text, zone_named(settings.timezone))
    except ValueError as error:
        raise BadInput(f"--at {text!r} {error}; write it like 2026-01-05T10:02:15Z") from error
