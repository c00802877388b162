import shutil

import pytest
from support.browser import signed_in
from support.servers import Served
from support.web import Demo, Visitor

from rotulus.interfaces.cli import demo_story

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture
def demo(tmp_path, database):
    """The server's folder has the demo's first commit, and the store is empty."""
    folder = tmp_path / "linkbox"
    demo_story.play(
        demo_story.SESSIONS[0]._replace(message="Start", files={"README.md": "Links.\n"}), folder, tmp_path / "t"
    )
    with Served(folder=folder) as server:
        yield Demo(server, folder)


@pytest.fixture
def visitor(demo):
    """The store's owner, over plain HTTP."""
    with Visitor(demo.server.url) as visitor:
        visitor.get(demo.link())
        yield visitor


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def page(browser, demo):
    with signed_in(browser, demo) as page:
        yield page
