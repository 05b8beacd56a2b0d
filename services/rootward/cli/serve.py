"""rootward up, and rootward run"""

import logging
import os
from argparse import Namespace
from collections.abc import Callable

from prometheus_client import Info

from rootward.cli import log_lines
from rootward.errors import RootwardError
from rootward.runtime.lifetime import Lifetime
from rootward.runtime.tuning import tune_for_serving
from rootward.settings.load import load, variable_of

log = logging.getLogger(__name__)

_DEFAULT_PORTS = {"gateway": 4318, "console": 8080}
_BUILD = Info("rootward_build", "Which service this is, and its version.")

Ready = Callable[[str], None]


def up(options: Namespace) -> int:
    asked = {variable_of("kubernetes.watch"): "true"} if options.cluster else {}
    settings = load(os.environ | asked)
    log_lines.begin(settings.log, "rootward", "text")

    def serve(lifetime: Lifetime, on_ready: Ready) -> None:
        from rootward.runtime import embedded

        def ready(url: str) -> None:
            on_ready(url)
            log.info("Its data is in %s, and its console at %s/", options.data, url)
            log.info("Send it traces with OTEL_EXPORTER_OTLP_ENDPOINT=%s and stop it with ^C", url)

        embedded.serve(settings, options.data, options.port, lifetime, ready)

    return _until_stopped("rootward", serve)


def run(options: Namespace) -> int:
    settings, name = load(os.environ), options.service
    log_lines.begin(settings.log, name, "json")
    port = _DEFAULT_PORTS.get(name, 0) if options.port is None else options.port

    def serve(lifetime: Lifetime, on_ready: Ready) -> None:
        from rootward.runtime import cluster

        cluster.serve(name, settings, port, lifetime, on_ready)

    return _until_stopped(name, serve)


def _until_stopped(name: str, serve: Callable[[Lifetime, Ready], None]) -> int:
    # Before the slow imports, so that an early signal is a clean stop too.
    lifetime, has_started = Lifetime(), False
    lifetime.stop_on_signals()
    from importlib.metadata import version

    _BUILD.info({"service": name, "version": version("rootward")})

    def ready(url: str) -> None:
        nonlocal has_started
        has_started = True
        tune_for_serving()
        log.info("%s is listening on %s as process %d", name, url, os.getpid(), extra={"url": url})

    try:
        serve(lifetime, ready)
    except Exception as error:
        if not has_started:  # a person is likely watching, so it is said as by any command
            raise
        expected = isinstance(error, RootwardError)
        log.critical("%s has failed: %s", name, error, exc_info=not expected)
        return error.exit_status if isinstance(error, RootwardError) else 1
    log.info("%s has stopped", name)
    return 0
