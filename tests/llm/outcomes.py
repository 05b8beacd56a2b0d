"""`python -m tests.llm.outcomes LOG...` counts what becomes of a model's summaries.

Each file stands for an incident's logs. The model is that of the llm settings, or else the tests'.
"""

import os
import sys
import threading
from collections import Counter
from contextlib import nullcontext
from datetime import UTC

from rootward.adapters.llm import Model
from rootward.compressor.handler import Compressor
from rootward.compressor.narrator_prompt import brief_of
from rootward.events.telemetry import Log, Watermark
from rootward.formats.logs import open_log, read_records
from rootward.settings.load import load
from tests.servers import llama
from tests.support.stored import batch


def brief_from(name, settings):
    with open_log(name) as opened:
        rows = [
            Log(one.time_ns or 0, "app", one.body, level=one.level)
            for one in read_records(opened, UTC)
        ]
    compressor = Compressor(settings, 0, 1)
    contexts = compressor.handle(batch(rows, "file"), 0)
    contexts += compressor.handle(Watermark("file", "file", 0, 0, final=True), 1)
    return brief_of(contexts, settings.compressor.max_tokens)


def main(names):
    settings, outcomes = load(os.environ), Counter()
    with nullcontext() if settings.llm.url else llama.native() as server:
        own = {"url": server.url, "timeout_s": 300} if server else {}
        llm = settings.llm.model_copy(update=own)
        model = Model(llm, lambda _: [], lambda _: None, threading.Event())
        for name in names:
            if brief := brief_from(name, settings):
                reply = model.ask("outcomes", name, brief.messages(), brief.hosts)
                outcome, _, reason = brief.judge(reply)
                outcomes[outcome.value] += 1
                print(f"{name}: {outcome}: {reason}: {reply.text!r}", flush=True)
    print(dict(outcomes))


if __name__ == "__main__":
    main(sys.argv[1:])
