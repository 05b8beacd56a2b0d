"""A night on call: `rootward up`, a fault, and a person with a browser and only a keyboard."""

import re
import time

from playwright.sync_api import expect

from tests.support.browsing import DESK, PHONE, check_at_both_widths_in_both_themes, tab_to
from tests.support.commands import eventually, running
from tests.support.live_traffic import AHEAD_S, System
from tests.support.pages import HOSTILE
from tests.support.traffic import CHAIN

WARM_UP_S = 6
SETTINGS = {
    "ROOTWARD_TOKEN": "sesame",
    "ROOTWARD_WINDOWS_LENGTH_S": "1",
    "ROOTWARD_WINDOWS_LATENESS_S": "4",
    "ROOTWARD_WINDOWS_SKEW_S": "0.5",
    "ROOTWARD_DETECTION_WARM_UP_S": str(WARM_UP_S),
    "ROOTWARD_COMPRESSOR_CONTEXT_S": "3",
    "ROOTWARD_INCIDENTS_RECOVERY_S": "3",
    "ROOTWARD_REPAIR_BASELINE_S": "1",
    "ROOTWARD_REPAIR_SETTLE_S": str(AHEAD_S + 2),
    "ROOTWARD_REPAIR_WATCH_S": "3",
}
COMPLAINT = f"cannot charge {HOSTILE[:-1]}"


def test_from_fault_to_approval_to_recovery_and_undo(page, tmp_path):
    system = System(CHAIN, "billing", COMPLAINT)
    settings = SETTINGS | {"ROOTWARD_REPAIR_ACTIONS": str(tmp_path / "actions")}
    with (
        system.with_runbook(tmp_path / "actions"),
        running("up", "--data", tmp_path / "data", environment=settings) as server,
    ):
        server.http.headers["Authorization"] = "Bearer sesame"
        sign_in(page, server.url)
        with system.sending_to(server.http):
            began = time.time()
            expect(page.get_by_text("No incident is open.")).to_be_visible()
            eventually(lambda: time.time() > began + WARM_UP_S + 2)
            system.is_broken = True
            open_the_incident(page)
            approve(page, system)
            read_the_evidence(page)
            expect(page.get_by_text("Nothing more: it is repaired.")).to_be_visible()
            expect(page.locator("#timeline .decision").first).to_contain_text("ana")
            expect(page.locator(".findings .lines").first).to_be_visible()
            check_at_both_widths_in_both_themes(page)
            undo(page, system)
            stop_repairs(page)
            ask(page)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()


def sign_in(page, url):
    page.goto(url)
    check_at_both_widths_in_both_themes(page)
    expect(page.get_by_label("Token")).to_be_focused()
    for text, key in ("sesame", "Tab"), ("ana", "Enter"):
        page.keyboard.type(text)
        page.keyboard.press(key)
    expect(page.get_by_text(f"OTEL_EXPORTER_OTLP_ENDPOINT={url}")).to_be_visible()
    check_at_both_widths_in_both_themes(page)


def open_the_incident(page):
    expect(page.locator("#waiting")).to_contain_text("Likely cause: billing")
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    tab_to(page, page.locator("#waiting a"))
    page.keyboard.press("Enter")


def approve(page, system):
    button = page.get_by_role("button", name="Approve")
    for size in PHONE, DESK:
        page.set_viewport_size(size)
        for answer in page.locator(".blamed"), page.locator("#decision .diff"), button:
            expect(answer).to_be_in_viewport(ratio=1)
    assert system.writes == []
    tab_to(page, button)
    page.keyboard.press("Enter")
    expect(page.locator("#decision-reply")).to_contain_text("Your approval was sent")
    expect(page.locator("#decision-reply")).to_be_focused()
    eventually(lambda: system.writes == [False])


def read_the_evidence(page):
    expect(page.locator(".map .cause .name")).to_have_text("billing")
    expect(page.locator(".map .faulty")).to_have_count(2)
    expect(page.locator(".chart .onset-name").first).to_be_visible()
    finding = page.locator(".findings details", has_text="cannot charge").first
    tab_to(page, finding.locator("summary"))
    page.keyboard.press("Enter")
    expect(finding.locator("pre").first).to_contain_text(f"{COMPLAINT} in order")


def undo(page, system):
    page.get_by_text("Undo…").click()
    page.get_by_role("button", name="Undo the repair").click()
    expect(page.locator("#decision .badge.undone")).to_be_visible()
    assert system.writes == [False, True]


def stop_repairs(page):
    page.get_by_role("link", name="Status", exact=True).click()
    expect(page.locator("#sources")).to_contain_text("traces")
    page.get_by_role("button", name="Stop all repairs").click()
    expect(page.locator("#repairs")).to_contain_text("All repairs are stopped by ana")
    check_at_both_widths_in_both_themes(page)
    page.get_by_role("button", name="Resume repairs").click()
    expect(page.locator("#repairs")).to_contain_text("Each repair waits for approval")


def ask(page):
    page.get_by_role("link", name="Incidents", exact=True).click()
    page.get_by_label("Ask Rootward").fill("how is orders?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("You asked: how is orders?")).to_be_visible()
