"""One request to an OpenAI-compatible endpoint. Call it through `llm.Model`, which redacts."""

import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai

from rootward.addresses import is_loopback
from rootward.analysis.chat import Function, Json, Message
from rootward.errors import BadInput
from rootward.events.memory import ToolCall
from rootward.settings.model import LlmSettings

_MAX_REPLY_BYTES = 2**20
_PASSING_STATUSES = {408, 409, 429}
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_NOTE_TO_SELF = "x-stainless-raw-response"  # by which the package knows not to parse the reply
_REMEDIES = {401: "llm.api_key", 403: "llm.api_key", 404: "llm.url and llm.model"}


class Completion(NamedTuple):
    text: str
    tool_calls: list[ToolCall]
    prompt_tokens: int | None  # None if the server does not say
    reply_tokens: int | None


class Failure(Exception):
    """`passing`: another try may work. `free`: the server is known to have generated nothing."""

    def __init__(
        self, reason: str, *, passing: bool = True, free: bool = False, pause_s: float = 0
    ) -> None:
        super().__init__(reason)
        self.passing, self.free, self.pause_s = passing, free, pause_s


class OtherParameters(Failure):
    """The endpoint refused the usual parameters. The next request has those that it wants."""


class Endpoint:
    def __init__(self, settings: LlmSettings, stopping: threading.Event) -> None:
        self._settings, self._stopping = settings, stopping
        self._url, self._host = settings.url or "", _host_of(settings.url or "")
        self._key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise BadInput("llm.api_key has characters that no header can hold; copy it again")
        self._limits: dict[str, Any] = {"max_tokens": settings.max_reply_tokens, "temperature": 0}

    def complete(
        self, messages: Sequence[Message], tools: Sequence[Function], within_s: float
    ) -> Completion:
        """Raises Failure: at the latest after llm.timeout_s or `within_s`, or on stopping.

        The request has a thread of its own, because a socket's time-out starts again with every
        byte, and a blocked read cannot be interrupted.
        """
        outcome, timeout_s = Future[Completion](), self._settings.timeout_s

        def request() -> None:
            try:
                outcome.set_result(self._request(client, _question(messages, tools)))
            except Exception as error:
                outcome.set_exception(self._failure(error))

        with self._client() as client:
            began = time.monotonic()
            threading.Thread(target=request, name="model-request", daemon=True).start()
            while not wait([outcome], 0.05).done:
                if self._stopping.is_set():
                    raise Failure("Rootward stopped before the reply came", passing=False)
                if time.monotonic() > began + within_s:
                    raise Failure("time ran out before the reply came", passing=False)
                if time.monotonic() > began + timeout_s:
                    raise self._too_slow()
            return outcome.result()

    def models(self) -> list[str] | None:
        """Costs no tokens. None if the server has no such list. Raises Failure."""
        try:
            with self._client() as client:
                return [one.id for one in client.models.list().data]
        except openai.NotFoundError:
            return None
        except (AttributeError, TypeError, ValueError):
            raise Failure("the reply is not a list of models; check llm.url") from None
        except openai.OpenAIError as error:
            raise self._failure(error) from None

    def _client(self) -> openai.OpenAI:
        http = openai.DefaultHttpxClient(
            follow_redirects=False,  # the text goes where llm.url says, and nowhere else
            trust_env=not is_loopback(self._host),
            event_hooks={"request": [self._set_headers]},
        )
        return openai.OpenAI(
            base_url=self._url,
            api_key="set with the headers",
            timeout=self._settings.timeout_s,
            max_retries=0,  # its own retries would escape the budget and the audit log
            http_client=http,
        )

    def _set_headers(self, request: Any) -> None:
        """The package adds keys and headers from OPENAI_* variables, meant for another endpoint."""
        for name in set(request.headers) - _HEADERS - {_NOTE_TO_SELF}:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _request(self, client: openai.OpenAI, question: Json) -> Completion:
        create, body = client.chat.completions.with_streaming_response.create, bytearray()
        with create(model=self._settings.model, **question, **self._limits) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MAX_REPLY_BYTES:
                    raise Failure("the reply is over 1 MiB; check llm.url", passing=False)
        return _completion(body)

    def _failure(self, error: Exception) -> Failure:
        match error:
            case Failure():
                return error
            case openai.APITimeoutError():
                return self._too_slow()
            case openai.APIStatusError():
                return self._refusal(error)
        # httpx and httpx2, of which the package has used both, share only their names.
        cause = error.__cause__ or error
        if type(cause).__name__ == "ConnectError":
            return Failure(f"cannot connect to {self._host} ({cause}); check llm.url", free=True)
        return Failure(f"the request to {self._host} broke off ({type(cause).__name__})")

    def _refusal(self, error: openai.APIStatusError) -> Failure:
        status, said = error.status_code, error.response.text[:2000]
        said = said.replace(self._key, "[redacted]") if self._key else said
        reason = f"{self._host} answered {status}: {' '.join(said.split())[:300]}"
        wants_others = "max_completion_tokens" in said or "temperature" in said
        if status == 400 and wants_others and "max_tokens" in self._limits:
            # OpenAI's reasoning models take neither, and some other servers know only max_tokens.
            self._limits = {"max_completion_tokens": self._settings.max_reply_tokens}
            return OtherParameters(reason, free=True)
        if status >= 500 or status in _PASSING_STATUSES:
            after = error.response.headers.get("retry-after", "")
            return Failure(reason, free=True, pause_s=float(after) if after.isdecimal() else 0)
        remedy = _REMEDIES.get(status, "the llm settings")
        return Failure(f"{reason}; check {remedy}", passing=False, free=True)

    def _too_slow(self) -> Failure:
        seconds = self._settings.timeout_s
        return Failure(f"no reply within {seconds:g} s; raise llm.timeout_s if the model is slow")


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
        if usable and parts.hostname and not parts.username:
            return parts.hostname
    except ValueError:
        pass
    raise BadInput("llm.url must be like http://127.0.0.1:8080/v1, with any key in llm.api_key")


def _question(messages: Sequence[Message], tools: Sequence[Function]) -> Json:
    question: dict[str, Any] = {"messages": list(map(_message, messages))}
    if tools:
        question["tools"] = [{"type": "function", "function": one._asdict()} for one in tools]
        question["tool_choice"] = "required"
    return question


def _message(message: Message) -> Json:
    written: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.answers:
        written["tool_call_id"] = message.answers
    for id, name, arguments in message.calls:
        function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        call = {"id": id, "type": "function", "function": function}
        written.setdefault("tool_calls", []).append(call)
    return written


def _completion(body: bytearray) -> Completion:
    """The package checks nothing in a reply, so it is read here."""
    try:
        reply = json.loads(body)
        message = reply["choices"][0]["message"]
        calls = [_tool_call(one["function"]) for one in message.get("tool_calls") or ()]
        text = _text(message.get("content") if calls else message["content"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure("the reply is not a chat completion; check llm.url") from None
    usage = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    counts = (_count(usage.get(f"{of}_tokens")) for of in ("prompt", "completion"))
    return Completion(text, calls, *counts)


def _tool_call(function: Json) -> ToolCall:
    arguments = function.get("arguments") or "{}"
    if not isinstance(arguments, str):  # some servers have parsed them already
        arguments = json.dumps(arguments, ensure_ascii=False)
    return ToolCall(_text(function["name"]), _text(arguments))


def _text(value: Any) -> str:
    """By way of bytes, because JSON can hold half a surrogate pair and an event cannot."""
    return str((value or "").encode(errors="replace").decode())


def _count(tokens: object) -> int | None:
    return tokens if isinstance(tokens, int) and 0 < tokens < 2**31 else None
