"""The two rules of every action: it carries the version that it saw, and the next page says what really happened."""

import errno
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from urllib.parse import urlsplit

import pytest
from support.governed import fact as governed_fact
from support.governed import local
from support.web import AGENT, Page, Visitor

from rotulus.core.engine import OWNER
from rotulus.core.values.pages import PageRefused, PageType
from rotulus.documents import intake, storage
from rotulus.facts import browse, corrections
from rotulus.facts import service as facts
from rotulus.interfaces.api import governed
from rotulus.interfaces.cli import demo_story
from rotulus.interfaces.http import browsers
from rotulus.interfaces.web import actions, signin
from rotulus.project.context import marked_file
from rotulus.project.delivery.event import FILE
from rotulus.wiki import dream, writing

UNVERSIONED = {
    *("/signin", "/signout", "/memory", "/memory/documents", "/constitution/regenerate", "/playground"),
    *("/wiki/repairs", "/audit/store", "/audit/keys/{id}/revoke", "/told", "/playground/hooks"),
}


def agents_md(demo):
    return (demo.folder / "AGENTS.md").read_bytes().decode()


def pages_with_every_form(demo, visitor):
    engine, _, workspace = demo.at
    fact, _ = demo.suggest("Redirects answer with 308.", "A redirect has the status 308.")
    demo.say("Always use npm.", AGENT), demo.say("Never use npm.", AGENT), demo.server.key()
    document = storage.put(*demo.at, intake.Draft("Ten a day."))
    governed.run(local(engine, OWNER, workspace), "write_fact", governed_fact(classification=None))
    writing.write(*demo.at, writing.Draft("ops", "Operations.", type=PageType.HUB))
    dream.run(*demo.at, preview=False)
    for path in ("one", "two"):
        writing.write(*demo.at, writing.Draft(path, "Rotate the keys every spring, before the audit.", hub="ops"))
    with pytest.raises(PageRefused):
        writing.write(*demo.at, writing.Draft("one", "Late.", expected_version=7))
    demo.say("Never run `make clean`."), demo.say("Never edit `uv.lock`."), demo.hook(FILE, paths=("uv.lock",))
    visitor.press("/review?tab=guards", "Set the guard")
    decided = visitor.press(f"/memory/{demo.say('We deploy on Tuesdays.')}", "Pin")
    paths = ["/signin", "/constitution", "/memory", "/memory/documents", f"/memory/{fact}/forget", "/playground"]
    paths += [f"/memory/{document.id}/forget", "/wiki/edit", "/wiki/edit?path=one", "/wiki/suggestions"]
    paths += ["/told", "/playground/hooks", "/review?tab=guards", "/wiki/delete?path=one"]
    paths += [f"/review?tab={tab}&undo=x" for tab in ("disputes", "candidates", "quarantine", "pages")]
    return [decided, *map(visitor.open, [*paths, "/audit/access", "/audit/store"])]


def test_every_form_carries_its_version_and_a_stale_one_changes_nothing(demo, visitor):
    routes = [one for one in demo.server.app.routes if browsers.is_page(one.path) and "POST" in one.methods]
    assert {route.path for route in routes} == set(actions.RULES)
    assert {path for path, rule in actions.RULES.items() if not rule.field} == UNVERSIONED
    forms = [form for page in pages_with_every_form(demo, visitor) for form in page.forms]
    templates = (files("rotulus.interfaces.web") / "templates").iterdir()
    assert not any('method="post">' in one.read_text("utf-8") for one in templates), "a form names no action"
    demo.server.finish_documents()
    before, reached = browse.chain(*demo.at), set()
    for form in forms:
        path = next(route.path for route in routes if route.path_regex.match(urlsplit(form.action).path))
        reached.add(path)
        if not (name := actions.RULES[path].field):
            continue
        fields = [*form.fields, *form.boxes]
        assert dict(fields).get(name), form
        for _, *button in form.buttons:
            without = [pair for pair in (*fields, button) if pair[0] != name]
            assert visitor.submit(form.action, without).status == 422, form
            if name == "seen":
                stale = [(name, value + "0") for one, value in fields if one == name]
                assert visitor.submit(form.action, [*without, *stale]).status == 409, form
    assert reached == set(actions.RULES)
    assert browse.chain(*demo.at) == before
    assert visitor.submit("/wiki/repairs/undo", [("run", "1")]).status == 409
    assert "put back as it was" in visitor.press("/wiki/suggestions", "Take the last").said


@pytest.mark.both_stores
def test_a_stale_tab_keeps_its_typing_and_can_go_on(demo, visitor):
    fact = demo.say("We deploy on Tuesdays.")
    path = f"/memory/{fact}"
    first, second, forgetting = visitor.open(path), visitor.open(path), visitor.open(f"{path}/forget")
    demo.say("We deploy on Tuesdays.", AGENT)  # more evidence is no conflict
    assert visitor.press(first, "Save", text="We deploy on Wednesdays.").status == 200
    conflict = visitor.press(second, "Save", text="We deploy on <b>Fridays.")
    assert conflict.status == 409 and "Wednesdays" in conflict.text and "Wednesdays" in demo.fact(fact).text
    assert "<b>Fridays.” is verified" in visitor.press(conflict, "Apply mine").said
    refused = visitor.press(forgetting, "Forget")
    assert refused.status == 409 and [form.action for form in refused.forms] == ["/signout"]
    third = visitor.open(path)
    too_long = visitor.press(third, "Save", text="word " * 80)
    assert too_long.status == 422 and "word " * 80 in too_long.text
    assert "Erased 1 fact" in visitor.press(f"{path}/forget", "Forget").said
    assert "My words." in visitor.press(third, "Save", text="My words.").text


@pytest.mark.both_stores
def test_of_decisions_at_the_same_moment_one_wins(demo):
    fact, key = demo.say("Redirects answer with 308."), demo.server.key("bo", ["linkbox"])
    version = demo.fact(fact).version

    def edit(number):
        body = {"text": f"Redirects answer with 30{number}.", "expected_version": version}
        return demo.server.request(key, "POST", f"facts/{fact[:8]}/edit", body).status_code

    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(edit, range(4)))
    assert sorted(statuses) == [200, 409, 409, 409]
    assert demo.fact(fact).text == f"Redirects answer with 30{statuses.index(200)}."
    demo.server.call(key, "DELETE", f"facts/{fact}", expected_version=version, status=409)
    demo.server.call(key, "POST", f"facts/{fact}/reject", {"expected_version": demo.fact(fact).version})


def test_the_right_version_of_a_hidden_fact_shows_and_changes_nothing(demo):
    fact = demo.fact(demo.say("The vault host is Alder.", visibility="role:ops"))
    with Visitor(demo.server.url, demo.server.key("bo", ["linkbox"])) as member:
        page = member.submit(f"/memory/{fact.id}", [("do", "reject"), ("seen", f"{fact.id}:{fact.version}")])
    assert page.status == 409 and "Alder" not in page.html and demo.fact(fact.id) == fact


def test_a_batch_with_one_stale_item_decides_none(demo, visitor):
    ids = demo.suggest("Redirects answer with 308.", "Codes have seven letters.")
    [batch] = [form for form in visitor.open("/review").forms if form.boxes]
    corrections.reject(demo.server.engine, OWNER, demo.project, ids[0])
    assert visitor.submit(batch.action, [*batch.boxes, ("do", "accept")]).status == 409
    assert [demo.fact(one).state for one in ids] == ["rejected", "candidate"]


def test_the_page_says_what_became_of_the_fact_and_the_file(demo, visitor, monkeypatch):
    path = f"/memory/{demo.say('Never deploy on Fridays.')}"
    assert "There is no AGENTS.md" in visitor.press(path, "Pin").said
    assert "There is no AGENTS.md" in visitor.open("/constitution").text
    demo.learn(demo_story.SESSIONS[:1])
    done = visitor.press(path, "Unpin")
    assert "is verified: a person approved it. AGENTS.md has it." in done.said
    assert "AGENTS.md has it" not in visitor.open(str(done.url)).said

    sound = agents_md(demo)
    (demo.folder / "AGENTS.md").write_text(sound.replace("rotulus:end", "rotulus:and"))
    assert "cannot be told from your own text" in visitor.press(path, "Reject").said
    shown = visitor.open("/constitution").text
    assert "rotulus:and" in shown and "Never deploy on Fridays." in shown and "left unchanged" in shown
    (demo.folder / "AGENTS.md").write_text(sound)

    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(marked_file, "replacing", full_disk)
        failed = visitor.press(path, "Save", text="Never deploy at night.")
        assert "cannot be written: No space" in failed.said and "out of date" in failed.said
        assert "cannot be written" in visitor.press("/memory", "Remember", text="Always tag a release.").said
    assert "is rejected" in visitor.press(failed, "Undo").said
    said = visitor.press(f"/memory/{demo.say('Always squash.')}", "Save", text="I prefer short answers.").said
    assert "stays out of the context files" in said and "has no line for it" in said


def test_notices_and_outcomes_stay_with_their_request(demo, monkeypatch):
    remember, together = facts.remember, threading.Barrier(2, timeout=30)

    def noticing(engine, principal, *rest):
        together.wait()
        engine.notice(f"For {principal.actor} in {engine.home}.")
        together.wait()
        return remember(engine, principal, *rest)

    demo.say("We deploy on Tuesdays.")
    monkeypatch.setattr(facts, "remember", noticing)
    url, key = demo.server.url, demo.server.key
    with Visitor(url, key("bo", ["linkbox"])) as bo, Visitor(url, key("cy", ["linkbox"])) as cy:
        with ThreadPoolExecutor(2) as pool:
            sent = pool.map(
                lambda one: one.post("/memory", data={"text": "Be brief."}, follow_redirects=False), (bo, cy)
            )
            bos, cys = (reply.headers["location"] for reply in sent)
        assert "For " not in cy.open(bos).said
        said = bo.open(bos).said, cy.open(cys).said
    assert [("For bo" in one, "For cy" in one) for one in said] == [(True, False), (False, True)]
    assert str(demo.server.engine.home) not in said[0]


def test_a_signed_out_browser_keeps_its_place_and_its_draft(demo, visitor):
    demo.say("We deploy on Tuesdays.")
    editor = visitor.open("/wiki/edit")
    visitor.cookies.clear()
    draft = {"path": "ops", "content": "\nÜber <b> & " * 4000}
    refused = visitor.press(editor, "Save", **draft)
    assert refused.status == 401
    elsewhere = visitor.post("/wiki/edit", data=draft, headers={"Sec-Fetch-Site": "cross-site"})
    too_large = visitor.post("/wiki/edit", data={"content": "Über" + "x" * signin.DRAFT_BYTES_MAX})
    assert "Über" not in Page(elsewhere).text + Page(too_large).text
    asked = visitor.open("/memory?q=deploy+day&kind=fact")
    assert visitor.press(asked, "Sign in", key=demo.server.key("bo", ["linkbox"])).url == asked.url
    assert visitor.press(refused, "Send again").text.count("Über <b> &") >= 4000
    visitor.cookies.set(f"rotulus-{asked.url.port}-place", "%2F%2Fexample.invalid")
    assert visitor.get(demo.link(), follow_redirects=False).headers["location"] == "/"
