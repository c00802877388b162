"""Each correction in Chromium, through to the bytes of AGENTS.md and across a restart."""

import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect
from support.browser import accessible, follow, key, needs_browser, press, signed_in
from support.rotulus import Cli
from support.servers import Served
from support.web import AGENT, Demo

from rotulus.core.jobs import worker
from rotulus.facts import service as facts
from rotulus.interfaces.cli import demo_story

pytestmark = needs_browser
OWN_TEXT = b"# Linkbox\r\n\r\nCaf\xc3\xa9 hours  <b>apply</b>.\r\n"
KEPT = ("Do not lint with `make lint`.", "We use FastAPI 0.115.", "Redirects answer with 308.", "Never use npm.")
GONE = ("Lint: `make lint`", "short code", "Always use npm", "status 308", "seven letters")


@contextmanager
def serving(browser, folder):
    with Served(folder=folder) as server, signed_in(browser, demo := Demo(server, folder)) as page:
        yield demo, page


def said(page):
    return page.get_by_role("status")


def edit(page, text):
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("In your words").fill(text)
    press(page, "Save")


def shown_file(page):
    page.goto("/constitution")
    return "".join(f"{line}\r\n" for line in page.locator(".line").all_text_contents()).encode()


def correct_on_the_facts_pages(page, demo, has):
    def open_fact(words):
        [fact] = [one for one in facts.list_facts(*demo.at, limit=99)[0] if words in one.text]
        page.goto(f"/memory/{fact.id}")

    open_fact("make lint")
    assert has("Lint: `make lint`")
    edit(page, KEPT[0])
    press(page, "Pin")
    expect(said(page)).to_contain_text("is verified, pinned: a person approved it. AGENTS.md has it.")
    assert has(KEPT[0]) and not has("Lint: `make lint`")
    open_fact("FastAPI")
    edit(page, KEPT[1])
    assert has(KEPT[1])

    open_fact("short code")
    edit(page, "Never hand out a short code twice.")
    for words in (("add", "-A"), ("commit", "-qm", "Share the block")):
        subprocess.run(["git", *words], cwd=demo.folder, check=True)
    edit(page, "Keep each short code for good.")
    assert has("for good") and not has("twice")
    press(page, "Reject")
    assert not has("short code")
    press(page, "Undo")
    assert has("for good")
    follow(page, "Forget")
    press(page, "Forget")
    expect(said(page)).to_contain_text("Erased 1 fact")
    assert not has("short code")


def correct_in_review(page, demo, has):
    def item(words):
        return page.locator(".item").filter(has=page.locator(".claim", has_text=words))

    demo.suggest(KEPT[2], "A redirect has the status 308.", "Codes have seven letters.")
    demo.say("Always use npm.", AGENT), demo.say(KEPT[3], AGENT)
    page.goto("/review")
    with page.expect_navigation():
        page.locator(".sides > div", has_text=KEPT[3]).get_by_role("button").click()
    expect(said(page)).to_contain_text("“Always use npm.” is superseded")
    assert has(KEPT[3]) and not has("Always use npm")
    follow(page, "Candidates")
    item("status 308").focus()
    key(page, "m")
    assert has(KEPT[2]) and not has("status 308")
    key(page, "a")
    assert has("seven letters")
    key(page, "u")
    assert not has("seven letters")


@pytest.mark.parametrize(
    ("database", "is_replica"), [("sqlite", False), ("postgres", False), ("sqlite", True)], indirect=["database"]
)
def test_every_correction_reaches_the_file_and_outlasts_a_restart(browser, database, is_replica, tmp_path, monkeypatch):
    folder = tmp_path / "linkbox"
    file, cli = folder / "AGENTS.md", Cli(folder)
    demo_story.play(demo_story.SESSIONS[0], folder, tmp_path / "transcripts")
    file.write_bytes(OWN_TEXT)
    monkeypatch.setattr(worker, "start", lambda engine: None)
    with ExitStack() as running:
        if is_replica:
            team = running.enter_context(Served(home=tmp_path / "team", works=False))
            member = team.key("ana", ["linkbox"])
            for name, value in (("url", team.url), ("key", member)):
                cli.run("config", "set", f"server.{name}", value, "--project", ".")
        cli.run("crystallize", "--transcripts", str(tmp_path / "transcripts"))
        with serving(browser, folder) as (demo, page):
            for correct in (correct_on_the_facts_pages, correct_in_review):
                correct(page, demo, lambda words: words.encode() in file.read_bytes())
            assert ("team's server" in said(page).text_content()) == is_replica
            assert shown_file(page) == (corrected := file.read_bytes())
        if is_replica:
            cli.run("sync")
            theirs = team.call(member, "GET", "context")["block"]
            assert [text for text in (*KEPT, *GONE) if text in theirs] == list(KEPT)
        with serving(browser, folder) as (demo, page):
            page.goto("/constitution")
            page.get_by_role("button", name="Regenerate").click()
            expect(page.locator(".notice.ok")).to_contain_text("No file changed")
            assert shown_file(page) == file.read_bytes() == corrected
    assert corrected.startswith(OWN_TEXT)
    assert [text for text in (*KEPT, *GONE) if text.encode() in corrected] == list(KEPT)


def test_review_keeps_ticks_edits_and_keys_and_shows_a_conflict(page, demo):
    demo.suggest(
        "Redirects use 308.", "Codes are short.", "Logs go to stdout.", "Clicks are batched.", "Tags are free."
    )
    page.goto("/review")
    ids = page.locator(".item").evaluate_all("items => items.map(item => item.dataset.id)")
    other = page.context.new_page()
    other.goto(f"/memory/{ids[4]}")
    page.bring_to_front()
    page.locator(".item").nth(3).get_by_role("checkbox").check()
    page.locator(".item").nth(4).get_by_text("Edit").click()
    page.locator(".item").nth(4).get_by_label("In your words").fill("Tags cost nothing.")
    page.locator(".item").first.focus()
    page.keyboard.type("are Really.\n")
    expect(page.locator(".item")).to_have_count(2)
    assert [demo.fact(one).state for one in ids[:3]] == ["verified", "rejected", "verified"]
    assert demo.fact(ids[2]).text.endswith(". Really.")
    expect(page.locator(".current").get_by_role("checkbox")).to_be_checked()
    accessible(page)

    press(other, "Reject")
    page.get_by_label("In your words").last.press("Enter")
    expect(page.get_by_label("Your text")).to_have_value("Tags cost nothing.")
    assert "409" in page.trouble.pop() and demo.fact(ids[4]).state == "rejected"
    accessible(page)
    page.context.clear_cookies()
    page.get_by_role("button", name="Apply mine").click()
    expect(page.get_by_text("not saved yet")).to_be_visible()
    assert "401" in page.trouble.pop()
    accessible(page)
    other.goto(demo.link())
    press(page, "Send again")
    expect(said(page)).to_contain_text("“Tags cost nothing.” is verified")
    expect(page.get_by_text("1 ticked")).to_be_visible()
