"""Correcting facts, pages and documents, and finding what to correct, over plain HTTP."""

import re
import sqlite3
from contextlib import closing

import pytest
from support.web import Page, Visitor

from rotulus.core.engine import OWNER, STORE_FILE
from rotulus.core.values.pages import PageType, ProposedChange
from rotulus.core.values.time import DAY
from rotulus.facts import browse, review
from rotulus.facts import service as facts
from rotulus.interfaces.cli import demo_story
from rotulus.project import crystallize
from rotulus.wiki import proposals, queries, storage, writing


def test_a_stack_fact_is_reworded_unless_the_words_are_about_something_else(demo):
    engine, project = demo.learn(demo_story.SESSIONS[:1]).server.engine, demo.project
    [fact] = [one for one in facts.list_facts(*demo.at, limit=50)[0] if one.object == "FastAPI"]
    for text in ("We use FastAPI 0.115.", "FastAPI 0.115", "The API is served by FastAPI, behind nginx."):
        edited = review.edit(engine, OWNER, project, fact.id, text)
        assert (edited.id, edited.text, edited.state) == (fact.id, text, "verified")
        assert set(fact.evidence) < set(edited.evidence)
        review.pin(engine, OWNER, project, fact.id)
        crystallize.run(engine, OWNER, project, [])
        assert f"- {text}\n" in (demo.folder / "AGENTS.md").read_text()
    others = "We use Vue 3.", "Do not use Svelte.", "Angular is no longer used.", "Jest tests are now run by Vitest."
    for tool, text in zip(("React", "Svelte", "Angular", "Jest"), others, strict=True):
        old = demo.say(f"We use {tool}.")
        assert review.edit(engine, OWNER, project, old, text).id != old, text
        assert demo.fact(old).state == "rejected"


@pytest.mark.both_stores
def test_a_candidate_that_needs_no_review_is_neither_offered_nor_counted(demo, visitor):
    engine, script = demo.server.engine, demo.folder / "tools" / "seed.py"
    script.parent.mkdir(), script.write_text("")
    gone, _, kept = demo.suggest("Seed with `tools/seed.py`.", "Do not deploy until tomorrow.", "Codes are short.")
    crystallize.run(engine, OWNER, demo.project, [])
    assert browse.counts(*demo.at).waiting == 3
    script.unlink()
    crystallize.run(engine, OWNER, demo.project, [])
    engine.clock = lambda now=engine.clock: now() + 5 * DAY
    visitor.get(demo.link())
    page = visitor.open("/review")
    assert re.findall(r'data-id="(\w+)"', page.html) == [item.id for item in review.waiting(*demo.at)] == [kept]
    assert "Review 1" in page.text and "Candidates 1" in page.text
    assert "is stale: tools/seed.py is gone" in visitor.press(f"/memory/{gone}", "Accept").said


def test_search_and_evidence_lead_to_the_source(demo, visitor):
    demo.learn(demo_story.SESSIONS[:1])
    writing.write(*demo.at, writing.Draft("ops", "Filler words. " * 90 + "Reusing codes fails.", hub="INDEX"))
    found = visitor.open("/memory?q=reuse&kind=")
    assert '<option value="all" selected>' in found.html and "<mark>Reusing</mark>" in found.html
    assert '<option value="fact" selected>' in visitor.open("/memory").html
    known = {fact.object or fact.text: fact for fact in facts.list_facts(*demo.at, limit=50)[0]}
    assert all("Shorten" not in item.quote for item in known["FastAPI"].evidence)
    assert "Shorten and resolve links" in visitor.open(f"/memory/{known['FastAPI'].id}").text
    [rule] = [fact for fact in known.values() if "Never reuse" in fact.text]
    assert "Never reuse" in visitor.open("/memory", q=rule.id[:6].upper()).text
    [turn] = re.findall(r'href="([^"]+)#turn"', visitor.open(f"/memory/{rule.id}").html)
    assert re.search("I added POST.*Never reuse.*stay reserved", visitor.open(turn).text, re.S)
    with Visitor(demo.server.url, demo.server.key("bo", ["linkbox"])) as member:
        assert "#turn" not in member.open(f"/memory/{rule.id}").html


@pytest.mark.both_stores
def test_the_wiki_s_conflicts_end_with_the_writer_s_text_in_place(demo, visitor):
    visitor.press("/wiki/edit", "Save", path="ops", content="Operations.", title="Ops", type="hub")
    one, other = visitor.open("/wiki/edit?path=ops"), visitor.open("/wiki/edit?path=ops")
    visitor.press(one, "Save", title="Running it")
    conflict = visitor.press(other, "Save", title="Keeping it up")
    assert conflict.status == 409 and "Title: Running it" in conflict.text
    assert "now at version 3" in visitor.press(conflict, "Save", title="Running it", content="Merged.").said
    taken = visitor.press("/wiki/edit", "Save", path="ops", content="My draft.")
    assert taken.status == 409 and "give it another path" in taken.text
    assert "My draft." in visitor.press(taken, "Save", path="drafts").text
    assert queries.pending_writes(*demo.at, 10) == []

    visitor.press("/wiki/edit", "Save", path="ops", content="A leaf now.")
    visitor.press("/review?tab=pages", "Make it the next version")
    assert queries.load(*demo.at, "ops", "", None).page.page_type == "leaf"
    visitor.press("/wiki/edit?path=ops&version=3", "Save")
    restored = queries.load(*demo.at, "ops", "", None)
    assert (restored.page.page_type, restored.content) == ("hub", "Merged.")


def test_the_wiki_reads_as_expected(demo, visitor):
    text = "## Steps\n\nSee [[Nowhere]].\n\n## Steps\n\n## Steps 1"
    writing.write(*demo.at, writing.Draft("plan", "Secret.", "The plan", hub="INDEX", visibility="private:owner"))
    writing.write(*demo.at, writing.Draft("plan", text, visibility="workspace"))
    writing.write(*demo.at, writing.Draft("ops", "Operations.", type=PageType.HUB))
    assert re.findall(r'<h2 id="([^"]+)"', visitor.open("/wiki?path=plan").html) == ["steps", "steps-1", "steps-1-1"]
    assert "The plan" in visitor.open("/wiki?path=ops").html.partition('class="tree"')[2]
    [create] = re.findall(r'href="([^"]+)">Create this page', visitor.open("/wiki?path=nowhere").html)
    assert visitor.press(create, "Save", content="Here now.").url.params["path"] == "nowhere"
    with Visitor(demo.server.url, demo.server.key("bo", ["linkbox"])) as member:
        versions = member.open("/wiki/versions?path=plan")
    assert versions.status == 200 and "Version 2" in versions.text and "Secret" not in versions.text


def test_each_uploaded_file_has_its_outcome(demo, visitor):
    sent = {"a.txt": b"One.", "empty.txt": b"", "b.md": b"# Two", "bad.pdf": b"%PDF-1.4 junk", "again.txt": b"One."}
    said = Page(visitor.post("/memory/documents", files=[("file", pair) for pair in sent.items()])).said
    for part in ("a.txt: added", "empty.txt: not added", "b.md: added", "bad.pdf: could not", "again.txt: was here"):
        assert part in said


@pytest.mark.both_stores
def test_the_audit_finds_refusals_pages_and_who_caused_a_memory(demo, visitor):
    writing.write(*demo.at, writing.Draft("Ops/Deploy", "Tag it.", "Deploying", hub="INDEX"))
    key = demo.server.key("bo", ["linkbox"])
    with Visitor(demo.server.url, key) as member:
        assert member.open("/audit/store").status == 403
    demo.server.call(key, "POST", "documents", {"text": "I live in Porto.", "learn": True})
    demo.server.finish_documents()
    assert "Audit store" in visitor.open("/audit?refused=on&here=on").text
    assert "Record added" in visitor.open("/audit?subject=ops/deploy.md").text
    [memory] = [fact for fact in facts.list_facts(*demo.at, limit=9)[0] if "Porto" in fact.text]
    root = demo.server.key("root", (), operator=True)
    assert {one["actor"] for one in demo.server.call(root, "GET", "audit", subject=memory.id)["items"]} == {"bo"}


def test_no_mark_stays_green_beside_damage(demo, visitor):
    demo.say("We deploy on Tuesdays.")
    with closing(sqlite3.connect(demo.server.engine.home / STORE_FILE)) as store, store:
        store.execute("UPDATE events SET actor = 'someone else'")
    checked = visitor.press("/audit/store", "Verify")
    assert "Damaged" in checked.text and "finding ok" not in checked.html
    assert "The last Verify found damage" in visitor.open("/").text


def test_a_model_s_proposal_is_decided_in_the_review_until_it_is_out_of_date(demo, visitor):
    def propose(text):
        with demo.at[0].gate.write(*demo.at[1:]) as store:
            page = storage.find(store, "ops")
            proposals.add(store, ProposedChange.COMPACTION, page._replace(text=text), [page])

    visitor.press("/wiki/edit", "Save", path="ops", content="Operations, at length.", title="Ops", type="hub")
    propose("Operations.")
    assert "A model proposes to shorten it" in visitor.open("/wiki/suggestions").text
    visitor.press("/review?tab=pages", "Make it the next version")
    assert queries.load(*demo.at, "ops", "", None).content == "Operations."
    propose("Ops.")
    visitor.press("/wiki/edit?path=ops", "Save", content="Operations, and more.")
    review_page = visitor.open("/review?tab=pages").text
    assert "out of date" in review_page and "Make it the next version" not in review_page
