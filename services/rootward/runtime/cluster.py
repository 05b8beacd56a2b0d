"""One service in a process of its own, against Kafka and the search server."""

import os
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from rootward.adapters.kafka import KafkaBus
from rootward.runtime.lifetime import Lifetime, Stopped
from rootward.runtime.process import Process
from rootward.runtime.services import DETECTOR, OBSERVER, SUMMARIZER, indexers
from rootward.settings.model import Settings
from rootward.web.server import refuse_unprotected


def serve(
    name: str, settings: Settings, port: int, lifetime: Lifetime, on_ready: Callable[[str], None]
) -> None:
    refuse_unprotected(settings)
    with suppress(Stopped), ExitStack() as stack:
        bus = stack.enter_context(closing(KafkaBus(settings)))
        process = Process(settings, bus, lifetime)
        if name == "gateway":
            process.add_gateway(f"{socket.gethostname()}-{os.getpid()}")
        elif name == "detector":
            from rootward.runtime.faust_app import FaustService

            faust = FaustService(DETECTOR, settings, bus, lifetime)
            process.add_thread(name, faust.run, faust.stuck)
        elif name in ("summarizer", "observer"):
            process.add_loops([SUMMARIZER if name == "summarizer" else OBSERVER])
        else:
            from rootward.adapters.search_store import SearchStore

            store = stack.enter_context(closing(SearchStore(settings)))
            if name == "console":
                process.add_console(store)
            else:
                process.add_loops(indexers(store))
                process.depend_on(store)
        process.serve(port, on_ready)
