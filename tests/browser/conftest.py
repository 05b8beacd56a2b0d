"""Chromium, and a page that fails its test on a console error or a request to the outside."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import skipped_if_missing
from tests.servers.downloads import Missing

PATIENCE_MS = 90_000
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


# For a module only: while Playwright runs, no other test could start an event loop in this thread.
@pytest.fixture(scope="module")
def chromium():
    with skipped_if_missing("Chromium"):
        names = "chromium", "chromium-browser", "google-chrome"
        if not (program := next(filter(None, map(shutil.which, names)), None)):
            raise Missing("install chromium, and put it on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def complaints():
    """What went wrong in the page. A test that expects some takes them out."""
    return []


@pytest.fixture
def page(chromium, complaints):
    def check(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:")):
            complaints.append(f"asked for {request.url}")

    with chromium.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("request", check)
        page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        yield page
    assert not complaints
