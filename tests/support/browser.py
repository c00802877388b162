"""Driving the pages in Chromium."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

AXE = os.environ.get("TEST_AXE")
PHONE, DESK = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
needs_browser = pytest.mark.skipif(not AXE, reason="scripts/test-web runs these.")


@contextmanager
def signed_in(browser, demo):
    """A tab. It fails on a console error, and on a request that is not for the server's own pages."""
    trouble = []

    def check(request):
        if "/bait" in request.url.split("?")[0] or not request.url.startswith(demo.server.url):
            trouble.append(request.url)

    with browser.new_context(base_url=demo.server.url, viewport=DESK) as context:
        context.set_default_timeout(12_000)
        page = context.new_page()
        page.on("console", lambda told: told.type == "error" and trouble.append(told.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", check)
        page.goto(demo.link())
        page.trouble = trouble
        yield page
    assert trouble == []


def accessible(page):
    """As it stands, and then dark on a phone."""
    page.wait_for_load_state()
    page.evaluate(Path(AXE).read_text(encoding="utf-8") + "; null")
    for scheme, size, options in (
        ("dark", PHONE, {"runOnly": ["color-contrast", "scrollable-region-focusable"]}),
        ("light", DESK, {}),
    ):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        found = page.evaluate(
            "o => axe.run({...o, preload: false, resultTypes: ['violations']}).then(r => r.violations)", options
        )
        serious = [
            (one["id"], one["nodes"][0]["html"], one["nodes"][0]["failureSummary"])
            for one in found
            if one["impact"] in ("serious", "critical")
        ]
        assert serious == [], (page.url, scheme)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def key(page, keys):
    with page.expect_navigation():
        page.keyboard.press(keys)
