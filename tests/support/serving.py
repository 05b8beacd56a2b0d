"""Real HTTP servers on loopback."""

import asyncio
from contextlib import contextmanager

import httpx
import pytest

from rootward.gateway.routes import router
from rootward.settings.model import Settings
from rootward.web.app import create_app
from rootward.web.server import Server


def fine():
    return None


@contextmanager
def serving(app, settings):
    server = Server(app, settings, 0)
    server.start()
    try:
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
            yield client
    finally:
        server.stop()


@contextmanager
def gateway(now_ns, before_publishing=lambda events: None, **options):
    """Yields a client, and the list of the events published."""
    settings, published = Settings(**options), []

    def publish(events):
        with pytest.raises(RuntimeError):  # or this is the event loop's thread
            asyncio.get_running_loop()
        before_publishing(events)
        published.extend(events)

    app = create_app(settings, [router(settings, publish, lambda: now_ns)], fine, fine)
    with serving(app, settings) as client:
        yield client, published
