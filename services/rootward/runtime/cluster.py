"""One service in a process of its own, against Kafka and the search server."""

import os
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from rootward.adapters.kafka import KafkaBus
from rootward.adapters.store import Store
from rootward.indexer.handler import keep_expiring
from rootward.runtime.access_check import warn_of_denials
from rootward.runtime.collection import add_collector, require_a_source
from rootward.runtime.consulting import add_consultant
from rootward.runtime.keys import approval_key
from rootward.runtime.lifetime import Lifetime, Stopped
from rootward.runtime.narration import add_narrator
from rootward.runtime.notification import add_notifier
from rootward.runtime.probing import add_probe
from rootward.runtime.process import Process
from rootward.runtime.services import COMPRESSOR, DETECTOR, OBSERVER, SUMMARIZER, Service, indexers
from rootward.settings.model import Settings
from rootward.web.server import refuse_unprotected


def serve(
    name: str, settings: Settings, port: int, lifetime: Lifetime, on_ready: Callable[[str], None]
) -> None:
    refuse_unprotected(settings)
    if name == "collector":
        require_a_source(settings)
    with suppress(Stopped), ExitStack() as stack:
        bus = stack.enter_context(closing(KafkaBus(settings)))
        process = Process(settings, bus, lifetime)
        _add(name, process, settings, bus, lifetime, stack)
        process.add_thread("acls", lambda: warn_of_denials(name, settings.kafka, bus, lifetime))
        process.serve(port, on_ready)


def _add(
    name: str,
    process: Process,
    settings: Settings,
    bus: KafkaBus,
    lifetime: Lifetime,
    stack: ExitStack,
) -> None:
    source = f"{socket.gethostname()}-{os.getpid()}"
    if name == "gateway":
        process.add_gateway(source)
    elif name == "collector":
        process.add_checks(add_collector(process, settings, bus, lifetime))
        process.add_heartbeat(source)  # there may be no gateway to move the live clock on
    elif name == "summarizer":
        process.add_loops([SUMMARIZER])
    elif name == "observer":
        process.add_loops([OBSERVER])
        if settings.llm.url:
            add_consultant(process, settings, bus, _store(stack, settings), lifetime)
    elif name == "detector":
        _add_faust(process, DETECTOR, settings, bus, lifetime)
    elif name == "compressor":
        _add_faust(process, COMPRESSOR, settings, bus, lifetime)
        if settings.llm.url:
            add_narrator(process, settings, bus, _store(stack, settings), lifetime)
    elif name == "executor":
        from rootward.runtime.execution import add_executor

        add_executor(process, settings, bus, lifetime)
    elif name == "notifier":
        add_notifier(process, settings, bus, lifetime)
    else:
        _add_on_store(name, process, settings, bus, lifetime, _store(stack, settings))


def _add_on_store(
    name: str, process: Process, settings: Settings, bus: KafkaBus, lifetime: Lifetime, store: Store
) -> None:
    if name == "probe":  # ready without the store, which the executor's reads do not need
        add_probe(process, settings, bus, store, lifetime)
    elif name == "console":
        process.add_console(store, approval_key(settings, None))
    else:
        process.add_loops(indexers(store))
        process.depend_on(store)
        process.add_thread(
            "expiry", lambda: keep_expiring(store, time.time_ns, lifetime.stopping.wait)
        )


def _add_faust(
    process: Process, service: Service, settings: Settings, bus: KafkaBus, lifetime: Lifetime
) -> None:
    from rootward.runtime.faust_app import FaustService

    faust = FaustService(service, settings, bus, lifetime)
    process.add_thread(service.name, faust.run, faust.stuck)


def _store(stack: ExitStack, settings: Settings) -> Store:
    from rootward.adapters.search_store import SearchStore

    return stack.enter_context(closing(SearchStore(settings)))
