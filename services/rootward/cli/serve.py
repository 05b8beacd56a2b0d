"""rootward up, and rootward run"""

import logging
import os
from argparse import Namespace

from rootward.cli.text import notice
from rootward.runtime.lifetime import Lifetime
from rootward.settings.load import load, variable_of

_DEFAULT_PORTS = {"gateway": 4318, "console": 8080}


def up(options: Namespace) -> None:
    asked = {variable_of("kubernetes.watch"): "true"} if options.cluster else {}
    settings, lifetime = load(os.environ | asked), _begin()
    from rootward.runtime import embedded

    def ready(url: str) -> None:
        notice(f"Rootward is listening on {url}, with its data in {options.data}")
        notice(f"Open its console at {url}/")
        notice(f"Send it traces with OTEL_EXPORTER_OTLP_ENDPOINT={url}; stop it with Ctrl-C")

    embedded.serve(settings, options.data, options.port, lifetime, ready)


def run(options: Namespace) -> None:
    settings, lifetime, name = load(os.environ), _begin(), options.service
    from rootward.runtime import cluster

    port = _DEFAULT_PORTS.get(name, 0) if options.port is None else options.port
    cluster.serve(
        name, settings, port, lifetime, lambda url: notice(f"{name} is listening on {url}")
    )


def _begin() -> Lifetime:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    lifetime = Lifetime()
    lifetime.stop_on_signals()
    return lifetime
