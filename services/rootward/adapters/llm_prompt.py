"""All that one request tells a model: made safe, written out for the audit log, and counted."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rootward.analysis.chat import Function, Message
from rootward.analysis.compression.tokens import estimate
from rootward.analysis.redaction import Mask, redact

_TOKENS_AROUND_A_MESSAGE = 8


class Prompt(NamedTuple):
    messages: Sequence[Message]
    tools: Sequence[Function]

    def redacted(self) -> "Prompt":
        return self._rewritten(redact)

    def hidden(self, mask: Mask, hosts: Iterable[str]) -> "Prompt":
        texts: list[str] = []
        self._rewritten(texts.append)
        hidden = dict(zip(texts, mask.hide(texts, hosts), strict=True))
        return self._rewritten(hidden.__getitem__)

    def transcript(self) -> str:
        """Also the key in the cache."""
        return "\n\n".join(f"[{role}]\n{text}" for role, text in self._parts())

    def tokens(self) -> int:
        return sum(estimate(text) + _TOKENS_AROUND_A_MESSAGE for _, text in self._parts())

    def _parts(self) -> list[tuple[str, str]]:
        tools = [f"{one.name} {_json(one.parameters)} {one.description}" for one in self.tools]
        parts = [("tools", "\n".join(tools))] if tools else []
        for message in self.messages:
            calls = [f"{one.name} {_json(one.arguments)}" for one in message.calls]
            parts.append((message.role, "\n".join(filter(None, [message.content, *calls]))))
        return parts

    def _rewritten(self, how: Callable[[str], Any]) -> "Prompt":
        """String by string, since a rewrite of JSON's text could break it or miss an escape."""

        def rewrite(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {key: rewrite(one) for key, one in value.items()}
            if isinstance(value, list):
                return list(map(rewrite, value))
            return how(value) if isinstance(value, str) else value

        messages = [
            one._replace(
                content=how(one.content),
                calls=tuple(call._replace(arguments=rewrite(call.arguments)) for call in one.calls),
            )
            for one in self.messages
        ]
        tools = [Function(name, how(about), rewrite(schema)) for name, about, schema in self.tools]
        return Prompt(messages, tools)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
