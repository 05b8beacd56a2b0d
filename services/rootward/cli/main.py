"""Parses the command line. Each command's module is imported only when it runs."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper
from math import inf
from pathlib import Path

from rootward.demo.faults import FAULTS
from rootward.errors import RootwardError
from rootward.runtime.tuning import tune_for_one_pass

SERVICES = (
    *("gateway", "collector", "summarizer", "detector"),
    *("compressor", "indexer", "observer", "probe", "executor", "console", "notifier"),
)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    module, function = options.command.split(":")
    if isinstance(sys.stdout, TextIOWrapper):  # its locale may lack a character of the telemetry
        sys.stdout.reconfigure(errors="backslashreplace")
    if options.one_pass:
        tune_for_one_pass()
    try:
        status = getattr(import_module(f"rootward.cli.{module}"), function)(options) or 0
        sys.stdout.flush()
        return status
    except RootwardError as error:
        from rootward.cli.text import notice

        notice(f"rootward: {error}")
        return error.exit_status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`; Python would complain once more at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(text.removesuffix("s"))) < inf:
            return seconds
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")


def _speed(text: str) -> float | None:
    try:
        speed = None if text == "max" else float(text.removesuffix("x"))
    except ValueError:
        speed = 0.0
    if speed is not None and not 0 < speed < inf:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number above 0 nor max")
    return speed


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"rootward {version('rootward')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rootward",
        description="Finds faults in telemetry and names their root cause. Try `rootward demo`.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, runs: str, does: str, *, client: bool = False, one_pass: bool = False
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=does, description=does, allow_abbrev=False)
        sub.set_defaults(command=runs, one_pass=one_pass)
        if client:
            sub.add_argument("--url", help="a running Rootward (default: ROOTWARD_URL, or local)")
            sub.add_argument("--json", action="store_true", help="print JSON")
        return sub

    sub = command("demo", "demo:run", "break a small shop and watch its diagnosis and repair")
    sub.add_argument("--keep", action="store_true", help="leave everything running")
    sub.add_argument("--fault", choices=FAULTS, default=next(iter(FAULTS)), help="what to break")
    sub.add_argument("--port", type=int, default=0, help="Rootward's port (default: a free one)")

    does = "diagnose files, folders, archives or a cluster"
    sub = command("analyze", "analyze:run", does, one_pass=True)
    sub.add_argument("paths", metavar="PATH", nargs="*", type=Path)
    sub.add_argument("--cluster", action="store_true", help="take one read-only look at Kubernetes")
    sub.add_argument(
        "--namespace", "-n", metavar="N", action="append", help="only this one; may be repeated"
    )
    sub.add_argument("--context", metavar="C", help="of the kubeconfig (default: the current one)")
    sub.add_argument("--at", metavar="TIME", help="when trouble began; yields exactly one incident")
    sub.add_argument("--json", action="store_true", help="print JSON")
    sub.add_argument("--html", metavar="FILE", type=Path, help="also write one self-contained page")
    sub.add_argument("--itbench", metavar="FILE", type=Path, help="also write ITBench's output")

    sub = command("up", "serve:up", "run every service in one process")
    sub.add_argument("--port", type=int, default=4318, help="default: %(default)s")
    sub.add_argument(
        "--data",
        metavar="DIR",
        type=Path,
        default=Path("rootward-data"),
        help="default: %(default)s",
    )
    sub.add_argument("--cluster", action="store_true", help="also watch a Kubernetes cluster")

    sub = command("run", "serve:run", "run one service against Kafka and the search server")
    sub.add_argument("service", metavar="SERVICE", choices=SERVICES, help=", ".join(SERVICES))
    sub.add_argument(
        "--port", type=int, help="default: gateway 4318, console 8080, else a free one"
    )

    sub = command("replay", "replay:run", "stream files into Kafka, or into a running gateway")
    sub.add_argument("paths", metavar="PATH", nargs="+", type=Path)
    sub.add_argument(
        "--speed", metavar="N|max", type=_speed, help="times faster than real time (default: max)"
    )
    sub.add_argument("--to", metavar="URL", help="a gateway (default: straight into Kafka)")

    does = "group a log file's lines into patterns"
    sub = command("patterns", "patterns:run", does, one_pass=True)
    sub.add_argument("file", metavar="FILE", help="a log file, or - for standard input")
    sub.add_argument("--json", action="store_true", help="print JSON")

    sub = command("compress", "compress:run", "boil a log file down to what matters")
    sub.add_argument("file", metavar="FILE", help="a log file, or - for standard input")
    sub.add_argument(
        "--max-tokens", metavar="N", type=int, help="default: keep every rare or severe finding"
    )

    sub = command("logs", "client:logs", "search the stored logs, newest first", client=True)
    sub.add_argument("query", metavar="QUERY", nargs="+", help="words that must all occur")
    sub.add_argument("--service", help="only this service's")
    sub.add_argument("--stream", help="only this stream's: live, or a replay's")
    sub.add_argument("--since", metavar="TIME", help="a time, or an age such as 15m")
    sub.add_argument("--until", metavar="TIME", help="likewise")
    sub.add_argument("--limit", type=int, default=50, help="default: %(default)s")

    sub = command("feedback", "client:feedback", "say what an incident really was", client=True)
    sub.add_argument("id", metavar="ID")
    sub.add_argument("--verdict", choices=("right", "wrong", "false", "none"))
    sub.add_argument("--cause", help="the real cause, if it was another")
    sub.add_argument("--fix", help="what put it right")

    sub = command("incidents", "client:incidents", "list incidents, newest first", client=True)
    sub.add_argument("--status", help="only those with this status, such as open")
    sub.add_argument("--stream", help="only those of this stream: live, or a replay's")
    sub.add_argument("--limit", type=int, default=50, help="default: %(default)s")

    sub = command("show", "client:show", "print one incident with its evidence", client=True)
    sub.add_argument("id", metavar="ID")
    sub.add_argument("--markdown", action="store_true", help="print the draft of a post-mortem")

    _add_repair_commands(command)
    _add_on_call_commands(command)

    sub = command("dead-letters", "client:dead_letters", "list events that failed", client=True)
    sub.add_argument("--resend", action="store_true", help="send them all again")

    sub = command("mcp", "mcp:run", "offer read-only tools to a coding assistant, by MCP on stdio")
    sub.add_argument("--url", help="a running Rootward (default: ROOTWARD_URL, or local)")

    sub = command("acls", "kafka:acls", "print the Kafka ACLs that the services need, as a script")
    sub.add_argument("roles", metavar="ROLE", nargs="*", help="a service, setup or replay")
    sub.add_argument("--user", metavar="NAME", help="Kafka's user (default: PREFIX-{role})")
    command("topics", "kafka:topics", "create the Kafka topics that are missing, and list them")

    command("notify-test", "notify:send_test", "send each receiver of notifications a test")
    sub = command("doctor", "doctor:run", "check each connection, and say why one fails")
    sub.add_argument(
        "service", metavar="SERVICE", nargs="?", choices=SERVICES, help="check what this one needs"
    )
    sub.add_argument("--url", help="a running Rootward (default: ROOTWARD_URL, or local)")
    sub.add_argument("--json", action="store_true", help="print JSON")
    command("config", "config:run", "print the effective settings")
    return parser


def _add_on_call_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    sub = command("graph", "on_call:graph", "print which service calls which", client=True)
    sub.add_argument("--format", choices=("dot", "cypher", "json"), help="default: a list")
    sub.add_argument("--stream", help="a replay's (default: live)")

    command("status", "on_call:status", "show how Rootward itself is doing", client=True)

    does = "stop notifications and unasked repairs for a service; with none, list silences"
    sub = command("silence", "on_call:silence", does, client=True)
    sub.add_argument("service", metavar="SERVICE", nargs="?")
    sub.add_argument("--for", dest="duration", metavar="TIME", help="such as 30m (default: 1h)")
    sub.add_argument("--reason", help="for whoever wonders")
    sub.add_argument("--by", metavar="NAME", help="default: your login name")
    sub.add_argument("--end", metavar="ID", help="end this silence, or all of a service's")


def _add_repair_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    def wait(sub: argparse.ArgumentParser, seconds: int, what: str) -> None:
        does = f"most seconds to wait for {what} (default: {seconds})"
        sub.add_argument("--wait", metavar="S", type=_seconds, default=seconds, help=does)

    sub = command("ask", "repairs:ask", "have a question investigated", client=True)
    sub.add_argument("text", metavar="TEXT", nargs="+", help='such as "why is checkout slow?"')
    wait(sub, 60, "the answer")

    for name, does in {
        "approve": "let the repair that waits go ahead",
        "reject": "turn down the repair that waits",
        "undo": "revert an incident's last repair",
        "stop": "stop all repairs",
        "resume": "let repairs go on after a stop",
    }.items():
        sub = command(name, f"repairs:{name}", does, client=True)
        sub.add_argument("--by", metavar="NAME", help="for the audit (default: your login name)")
        if name in ("approve", "reject", "undo"):
            sub.add_argument("id", metavar="ID", help="the incident")
            sub.add_argument("--plan", help="only the plan with this id or digest")
            wait(sub, 15, "the executor")
        if name == "approve":
            sub.add_argument("--yes", "-y", action="store_true", help="do not ask")

    sub = command("actions", "repairs:actions", "check and list runbook action files")
    sub.add_argument(
        "folder", metavar="FOLDER", nargs="?", type=Path, help="default: repair.actions"
    )
    sub.add_argument("--json", action="store_true", help="print JSON")
