"""Each page's main task in Chromium. `scripts/test-web` runs these."""

import contextlib
import json
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from support.browser import accessible, follow, key, needs_browser, press
from support.models import ModelServer
from support.web import AGENT

from rotulus.core.values.pages import PageRefused, PageType
from rotulus.core.views import Turn
from rotulus.documents import intake, storage
from rotulus.facts import corrections
from rotulus.interfaces.cli import demo_story
from rotulus.people import changes, conversations
from rotulus.wiki import writing

HOSTILE = """"'></textarea></title><img src=/bait onerror=bitten=1><script>bitten=1</script>{{7*7}}"""
pytestmark = needs_browser


def test_the_first_step_the_block_and_its_changes(page, demo):
    expect(page.locator("h1")).to_have_text("Nothing is remembered of linkbox yet")
    accessible(page)
    demo_story.play(demo_story.SESSIONS[0], demo.folder, demo.folder.parent / "t")
    page.get_by_role("button", name="Learn this project").click()
    expect(page.locator(".notice[role=status]")).to_contain_text("Created AGENTS.md")
    page.get_by_text("- Test: `make test`").click()
    expect(page.locator("details[open]")).to_contain_text("Makefile")
    shown = page.locator(".line").all_text_contents()
    assert "\n".join(shown) + "\n" == (demo.folder / "AGENTS.md").read_text()
    accessible(page)

    demo_story.play(demo_story.SESSIONS[2], demo.folder, demo.folder.parent / "t")
    page.get_by_role("button", name="Regenerate").click()
    follow(page, "See the changes")
    expect(page.locator("del").first).to_contain_text("SQLite")
    expect(page.locator("ins").first).to_contain_text("PostgreSQL")
    accessible(page)
    page.get_by_label("From").select_option("0")
    page.locator("[name=to]").select_option("1")
    press(page, "Compare")
    expect(page.locator(".diff")).not_to_contain_text("PostgreSQL")
    follow(page, "Overview")
    expect(page.locator(".card", has_text="Retired lately")).to_contain_text("SQLite")
    accessible(page)


def test_finding_a_fact_correcting_it_and_seeing_it_in_the_graph(page, demo):
    demo.learn()
    page.goto("/memory")
    page.get_by_label("As of").fill("2026-03-05")
    press(page, "Show")
    expect(page.locator(".rows")).to_contain_text("SQLite")
    expect(page.locator(".rows")).not_to_contain_text("Redis")
    accessible(page)
    page.goto("/memory?q=short+code&kind=fact")
    follow(page, "Never reuse a short code")
    expect(page.locator(".evidence")).to_contain_text("A person said")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("In your words").fill("Never reuse a short code, even a deleted one.")
    accessible(page)
    key(page, "Enter")
    assert "even a deleted one" in (demo.folder / "AGENTS.md").read_text()
    press(page, "Pin")
    press(page, "Reject")
    expect(page.locator(".heading .badge").first).to_have_text("rejected")
    follow(page, "Forget")
    press(page, "Forget")
    page.goto("/memory?q=reuse")
    expect(page.get_by_text("Nothing matches")).to_be_visible()

    follow(page, "Documents")
    page.get_by_label("Files").set_input_files(
        {"name": "é.md", "mimeType": "text/markdown", "buffer": b"# Quotas\n\nTen a day."}
    )
    press(page, "Add")
    accessible(page)
    follow(page, "Quotas")
    expect(page.locator("main")).to_contain_text("Ten a day.")
    page.goto("/memory/timeline")
    expect(page.locator(".now").first).to_contain_text("PostgreSQL")

    follow(page, "Graph")
    retired = page.locator(".mark.superseded").first
    expect(retired).to_have_css("opacity", "0.5")
    retired.locator("circle").last.click()
    expect(page.locator(".panel")).to_contain_text("Commit")
    expect(page.locator(".states")).to_contain_text("superseded")
    page.keyboard.press("Escape")
    page.mouse.move(0, 0)
    page.get_by_role("button", name="Zoom in").click()
    assert page.locator(".canvas").evaluate("one => one.scrollWidth > one.clientWidth")
    accessible(page)
    page.locator(".canvas").get_by_role("link", name="Redis", exact=True).focus()
    key(page, "Enter")
    expect(page.locator(".is-card", has_text="Always fall back")).to_be_visible()


def test_reviewing_by_keys_in_batches_and_back(page, demo):
    ids = demo.suggest("Redirects answer with 308.", "Codes have seven letters.", "Expired links give 410.")
    sides = [demo.say(text, AGENT) for text in ("Always use npm.", "Never use npm.")]

    def states(some):
        return sorted(demo.fact(one).state for one in some)

    page.goto("/review")
    expect(page.locator(".sides > div")).to_have_count(2)
    accessible(page)
    page.locator(".item").focus()
    key(page, "2")
    assert states(sides) == ["superseded", "verified"]
    key(page, "u")
    assert states(sides) == ["disputed", "disputed"]

    follow(page, "Candidates")
    key(page, "a")
    for pressed in "xjx":
        page.keyboard.press(pressed)
    expect(page.get_by_text("2 ticked")).to_be_visible()
    accessible(page)
    key(page, "Shift+R")
    assert states(ids) == ["rejected", "rejected", "verified"]
    key(page, "u")
    assert states(ids) == ["candidate", "candidate", "verified"]
    key(page, "u")
    assert states(ids) == ["candidate"] * 3


def test_writing_the_wiki_and_a_conflict(page, demo):
    writing.write(*demo.at, writing.Draft("ops", "# Operations\n\nStart at [[deploy]].", type=PageType.HUB))
    page.goto("/wiki?path=ops")
    follow(page, "New page")
    page.get_by_label("Path").fill("deploy")
    page.get_by_label("Text").fill("# Deploying\n\nTag the commit.\n\n| a |\n|--:|\n| 1 |")
    accessible(page)
    press(page, "Save")
    expect(page.locator(".card", has_text="Backlinks")).to_contain_text("Operations")
    expect(page.locator(".tree [aria-current]")).to_have_text("Deploying")
    accessible(page)
    follow(page, "Edit")
    page.get_by_label("Text").fill("# Deploying\n\nPush the tag.")
    writing.write(*demo.at, writing.Draft("deploy", "# Deploying\n\nAsk first."))
    press(page, "Save")
    assert "409" in page.trouble.pop()
    expect(page.get_by_label("Text")).to_have_value("# Deploying\n\nPush the tag.")
    page.goto("/wiki/suggestions")
    with page.expect_navigation():
        page.locator("main").get_by_role("link", name="Review").click()
    key(page, "a")
    page.goto("/wiki/versions?path=deploy")
    expect(page.locator("del")).to_have_text("Ask first.")
    expect(page.locator("ins")).to_have_text("Push the tag.")


def test_the_audit_and_the_playground(page, demo):
    server, model = demo.server, ModelServer()
    demo.say("The vault host is Alder.", visibility="role:ops")
    theirs = server.key("bo", ["linkbox"])
    server.call(theirs, "GET", "keys", status=403)
    page.goto("/audit")
    page.get_by_label("Only refusals").check()
    press(page, "Filter")
    expect(page.locator("tbody tr")).to_contain_text(["List keys"])
    accessible(page)
    follow(page, "Keys and passports")
    page.get_by_text("Revoke…").click()
    press(page, "Revoke for good")
    server.call(theirs, "GET", "me", status=401)
    follow(page, "The store")
    press(page, "Verify")
    expect(page.locator("main")).to_contain_text("the tables agreed")
    accessible(page)

    for name, value in (("provider", "ollama"), ("model", "any"), ("base-url", model.url)):
        server.engine.settings.set(name, value)
    follow(page, "Playground")
    page.get_by_role("textbox", name="Message").fill("Which host is the vault on?")
    for actor, roles, told in (("", "", 1), ("cy", "", 0), ("cy", "ops", 1)):
        page.get_by_label("Look as").fill(actor)
        page.get_by_label("With the roles").fill(roles)
        press(page, "Show what is injected")
        expect(page.locator("pre", has_text="Alder")).to_have_count(told)
    expect(page.get_by_role("status")).to_contain_text("cy has no key")
    follow(page, "The vault host")
    page.go_back()
    expect(page.get_by_label("With the roles")).to_have_value("ops")
    expect(page.locator("pre")).to_contain_text("Alder")
    with contextlib.closing(model):
        model.replies = [
            "On Alder.",
            json.dumps({"tool": "search_memories", "arguments": {"query": "vault"}}),
            "Still.",
        ]
        press(page, "Send to the model")
        assert page.locator("pre").text_content() in model.requests[0].body["messages"][0]["content"]
        page.get_by_role("textbox", name="Message").fill("Are you sure?")
        page.get_by_label("Chat through").select_option("tools")
        press(page, "Send to the model")
    expect(page.locator(".said")).to_contain_text(["Which host", "On Alder.", "Are you sure?", "Still."])
    expect(page.locator(".card", has_text="Tool calls")).to_contain_text("The vault host is Alder.")
    accessible(page)


def test_hostile_text_stays_text(page, demo):
    (engine, _, workspace), name = demo.at, "<img src=bait onerror=bitten=1>'\""
    writer = AGENT._replace(actor=name)
    fact = demo.say(f"Redis keeps {HOSTILE}", metadata={HOSTILE: HOSTILE})
    corrections.flag(engine, writer, demo.project._replace(root=None), demo.say(f"Never `{HOSTILE}`"), HOSTILE)
    demo.suggest(f"Perhaps {HOSTILE}")
    conversations.add(*demo.at, HOSTILE, [Turn(id="1", speaker=HOSTILE, text=HOSTILE)], "workspace")
    changes.add(*demo.at, f"User likes {HOSTILE}")
    document = storage.put(*demo.at, intake.Draft(HOSTILE, title=HOSTILE, name=name))
    links = f"[a](javascript:bitten=1) ![b]({demo.server.url}/bait) ![c](//localhost/bait) [[{name}|{name}]]"
    writing.write(*demo.at, writing.Draft(name, f"x {HOSTILE}\n\n## {name}\n\n{links}", HOSTILE, HOSTILE, PageType.HUB))
    writing.write(
        *demo.at, writing.Draft("pkf", '<p><img src="/bait" alt="onerror">&lt;script&gt;</p>', "P", "P", hub=name)
    )
    with pytest.raises(PageRefused):
        writing.write(engine, writer, workspace, writing.Draft(name, f"y {HOSTILE}", expected_version=0))
    demo.server.key(name, [name], roles=[HOSTILE])
    asked = {"q": HOSTILE, "kind": "all", "as": HOSTILE, "roles": HOSTILE, "actor": HOSTILE, "undo": HOSTILE}
    visits = {
        "/": {}, "/constitution": {}, "/memory": asked, f"/memory/{fact}": asked, f"/memory/{fact}/forget": {},
        f"/memory/{document.id}": {}, "/memory/documents": {}, "/memory/profile": {}, "/graph": {"fact": fact},
        "/review": asked, "/review?tab=candidates&": {}, "/review?tab=pages&": {}, "/wiki": {"path": name},
        "/wiki?&": {"path": "pkf"}, "/wiki/edit": {"path": name}, "/wiki/versions": {"path": name},
        "/wiki/suggestions": {}, "/audit": {}, "/audit/access": {}, "/playground": asked,
        "/graph?&": {"q": "Redis"}, "/wiki/delete": {"path": name}, "/playground/hooks": asked, "/history": asked,
    }  # fmt: skip
    for path, query in visits.items():
        assert page.goto(f"{path}{'?' * ('?' not in path)}{urlencode(query)}").status == 200, path
        assert "onerror" in page.locator("main").text_content(), path
        assert page.locator("body :is(script, main img, [onerror], [href^=javascript])").count() == 0, path
        assert page.evaluate("typeof bitten") == "undefined"


def test_history_briefs_guards_and_the_failure_page_are_accessible(page, demo):
    demo.learn().say("Never edit `uv.lock`.")
    demo.hook("file", paths=("uv.lock",))
    page.goto("/history?q=click+counts")
    accessible(page)
    follow(page, "Add click counts")
    accessible(page)
    follow(page, "Told")
    press(page, "Not helpful")
    expect(page.get_by_role("status")).to_contain_text("no longer told")
    accessible(page)
    for path in ("/review?tab=guards", "/playground/hooks?moment=file&q=Makefile", "/history/none"):
        page.goto(path)
        accessible(page)
    assert "404" in page.trouble.pop()
