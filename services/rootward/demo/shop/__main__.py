"""Runs one service of the shop, its store or its load, until SIGTERM or Ctrl-C."""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .config import CALLS, LOAD, STORE, BadConfig, Config, read_config
from .web import Reply, Request, Server


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m rootward.demo.shop", description=__doc__)
    parser.add_argument("service", choices=[*CALLS, STORE])
    name = parser.parse_args().service
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From another thread: the handler may interrupt one that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    try:
        config = read_config(name, os.environ)
        {LOAD: _run_load, STORE: _run_store}.get(name, _run_service)(config, stop)
    except BadConfig as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    return 0


def _run_load(config: Config, stop: threading.Event) -> None:
    from .load import Load

    load = Load(config.peers["frontend"], config.rate)
    with _serving(config, load.answer):
        load.run(stop)


def _run_store(config: Config, stop: threading.Event) -> None:
    from .store import Store

    with (
        TemporaryDirectory(prefix="shop-") as folder,
        _serving(config, Store(Path(folder), os.environ).answer),
    ):
        _wait(stop)


def _run_service(config: Config, stop: threading.Event) -> None:
    from .handlers import ROUTES
    from .schemas import SCHEMAS
    from .service import Service
    from .telemetry import exporting

    with TemporaryDirectory(prefix="shop-") as folder, exporting(config.name):
        service = Service(config, ROUTES[config.name], SCHEMAS.get(config.name), Path(folder))
        with _serving(config, service.answer):
            _wait(stop)


def _wait(stop: threading.Event) -> None:
    # Wakes now and then, because a signal that lands on another thread does not wake it.
    while not stop.wait(0.5):
        pass


@contextmanager
def _serving(config: Config, answer: Callable[[Request], Reply]) -> Iterator[None]:
    host, port = config.listen
    try:
        server = Server(config.listen, answer)
    except OSError as error:
        raise BadConfig(f"cannot listen on {host}:{port} ({error}); change SHOP_LISTEN") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        print(f"{config.name} listening on http://{host}:{server.server_address[1]}", flush=True)
        try:
            yield
        finally:
            server.shutdown()


if __name__ == "__main__":
    sys.exit(main())
