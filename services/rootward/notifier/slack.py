"""Slack's incoming webhooks. Slack shows `blocks`; its imitators, and phones, show `text`."""

import json
import re
from typing import Any

from rootward.adapters.http_delivery import request
from rootward.notifier.state import Notice
from rootward.notifier.wording import Line, Text, text_of
from rootward.settings.notify import NotifySettings, Receiver

_SECTION_CHARACTERS = 3000  # Slack refuses more
_TEXT_CHARACTERS = 2000
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Slack's markup has no way to escape these, so they become characters that look like them.
_LOOKALIKES = str.maketrans({"*": "\u2217", "`": "\u02cb", "~": "\u223c"})
# A space of no width goes after what would begin a mention or a link.
_BREAK = "\\g<0>\u200b"
_MENTION_OR_URL = re.compile(r"@|:(?=//)")
_OTHER_MARKUP = re.compile(r"#(?=\w)|[.:](?=[^\W\d])|\](?=[(\[:])|(?<!\w)_")


def deliver(notice: Notice, receiver: Receiver, settings: NotifySettings) -> None:
    body = json.dumps(message(text_of(notice, settings.console_url))).encode()
    request("POST", receiver.url.get_secret_value(), {}, body, settings.timeout_s)


def message(text: Text) -> dict[str, Any]:
    header = {"type": "header", "text": {"type": "plain_text", "text": text.heading}}
    return {
        "text": _fallback(text),
        "blocks": [header, *({"type": "section", "text": _section(one)} for one in text.lines)],
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _section(line: Line) -> dict[str, Any]:
    if line.url:
        return {"type": "mrkdwn", "text": _marked_up(line), "verbatim": True}
    text = _cut(_escaped(line.text), _SECTION_CHARACTERS)
    return {"type": "plain_text", "text": text, "emoji": False}


def _fallback(text: Text) -> str:
    """As many lines as fit, and always the last."""
    *lines, last = map(_marked_up, text.lines)
    kept = f"{text.heading}: {lines[0]}"
    for line in lines[1:]:
        if len(kept) + len(line) + len(last) + len("\n\n\n...") > _TEXT_CHARACTERS:
            return f"{kept}\n...\n{last}"
        kept += f"\n{line}"
    return f"{kept}\n{last}"


def _marked_up(line: Line) -> str:
    inert = _OTHER_MARKUP.sub(_BREAK, line.text.translate(_LOOKALIKES))
    link = f"<{line.url.translate(_ESCAPES)}|{line.link}>" if line.url else ""
    return f"{_cut(_escaped(inert), _TEXT_CHARACTERS // 2)} {link}".strip()


def _escaped(text: str) -> str:
    return _MENTION_OR_URL.sub(_BREAK, text).translate(_ESCAPES)


def _cut(escaped: str, characters: int) -> str:
    if len(escaped) <= characters:
        return escaped
    return re.sub(r"&\w*$", "", escaped[: characters - 3]) + "..."
