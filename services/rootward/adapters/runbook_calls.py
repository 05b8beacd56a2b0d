"""Makes a runbook's HTTP calls and runs its programs, and says how sure a failure is."""

import os
import shutil
import signal
import ssl
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import httpx

from rootward.analysis.redaction import REDACTED, redact
from rootward.errors import NotDone, OutcomeUnknown
from rootward.events.runbooks import Call, HttpCall, Program
from rootward.formats.runbooks.calls import in_words

MOST_BYTES = 1_000_000  # of an answer; the rest is not read
_QUOTED_CHARACTERS = 300


def perform(call: Call) -> bytes:
    """Returns the answer's body or the program's output. Raises NotDone or OutcomeUnknown."""
    check(call)
    secrets = {name: os.environ[name] for name in _variables(call)}
    return _run(call, secrets) if isinstance(call, Program) else _send(call, secrets)


def check(call: Call) -> None:
    """Raises NotDone if the call could not even begin."""
    for name in _variables(call):
        if name not in os.environ:
            raise NotDone(f"the variable {name} is not set; set it for the executor")
    if isinstance(call, Program):
        program = call.arguments[0]
        if not shutil.which(Path(call.folder, program) if "/" in program else program):
            raise NotDone(f"cannot run {program}: it is not found, or not executable")


def _variables(call: Call) -> list[str]:
    if isinstance(call, Program):
        return call.variables
    return [header.variable for header in call.headers if header.variable]


def _send(call: HttpCall, secrets: dict[str, str]) -> bytes:
    what, deadline, body = in_words(call), time.monotonic() + call.timeout_s, b""
    try:
        with (
            httpx.Client(
                timeout=call.timeout_s,
                trust_env=False,
                follow_redirects=False,
                verify=ssl.create_default_context(),  # the system's authorities, and SSL_CERT_FILE
            ) as client,
            client.stream(
                call.method, call.url, headers=_headers(call, secrets), content=call.body or None
            ) as reply,
        ):
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MOST_BYTES:
                    break
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("timed out")
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, UnicodeError) as error:
        raise NotDone(f"{what} could not connect: {_quoted(str(error), secrets)}") from None
    except httpx.HTTPError as error:
        raise OutcomeUnknown(f"{what} got no answer: {_quoted(str(error), secrets)}") from None
    if reply.is_success:
        return body
    said = "redirects are not followed" if reply.is_redirect else body.decode(errors="replace")
    failure = NotDone if reply.is_client_error else OutcomeUnknown
    raise failure(f"{what} answered {reply.status_code}: {_quoted(said, secrets)}")


def _headers(call: HttpCall, secrets: dict[str, str]) -> httpx.Headers:
    headers = httpx.Headers({"Content-Type": "application/json"} if call.body else {})
    for header in call.headers:
        value = (header.text + secrets.get(header.variable, "").strip()).strip()
        if not (value.isascii() and value.isprintable()):
            raise NotDone(f"the variable {header.variable} is not one line of ASCII")
        headers[header.name] = value
    return headers


def _run(call: Program, secrets: dict[str, str]) -> bytes:
    what = in_words(call)
    # Files, not pipes: a daemon that the program starts would hold a pipe open for ever.
    with TemporaryFile() as output, TemporaryFile() as complaints:
        try:
            process = subprocess.Popen(
                call.arguments,
                cwd=call.folder if Path(call.folder).is_dir() else None,
                env={"PATH": os.environ.get("PATH", os.defpath), **secrets},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=complaints,
                start_new_session=True,
            )
        except OSError as error:
            raise NotDone(f"{what} could not start: {error.strerror}") from None
        try:
            status = process.wait(call.timeout_s)
        except subprocess.TimeoutExpired:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            raise OutcomeUnknown(f"{what} did not end within {call.timeout_s:g} s") from None
        output.seek(0)
        complaints.seek(0)
        printed = output.read(MOST_BYTES)
        if status == 0:
            return printed
        said = (complaints.read(MOST_BYTES) or printed).decode(errors="replace")
        raise OutcomeUnknown(f"{what} ended with status {status}: {_quoted(said, secrets)}")


def _quoted(text: str, secrets: dict[str, str]) -> str:
    """Servers and programs repeat what they were given, and this goes into the audit trail."""
    for secret in sorted(filter(None, map(str.strip, secrets.values())), key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    return " ".join(redact(text).split())[:_QUOTED_CHARACTERS] or "(nothing said)"
