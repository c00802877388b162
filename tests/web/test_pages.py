"""Signing in, the guards, and what the pages do for each kind of principal, over plain HTTP."""

import json
import re
import subprocess
import sys
from contextlib import closing

import httpx2
import pytest
from support.governed import fact as governed_fact
from support.governed import local, scope
from support.models import ModelServer

from rotulus import Turn
from rotulus.backup import backups
from rotulus.core.engine import OWNER
from rotulus.core.values.claims import FactKind
from rotulus.core.values.time import SECOND
from rotulus.interfaces.api import governed
from rotulus.interfaces.web.sessions import LINK_SECONDS, SESSION_SECONDS
from rotulus.people import conversations

HTML = {"Accept": "text/html"}
PAGES = "/ /constitution /constitution/changes /memory /memory/timeline /memory/documents /memory/profile /graph"
PAGES += " /review /wiki /wiki/edit /wiki/versions /wiki/suggestions /playground?q=x /audit /audit/access /audit/store"
PAGES += " /history /history?q=linkbox/app.py /told /review?tab=guards /playground/hooks?q=x /graph?q=Redis"


@pytest.fixture
def client(demo):
    with httpx2.Client(base_url=demo.server.url, headers=HTML) as client:
        yield client


def test_a_link_works_once_and_its_cookie_only_for_the_pages_themselves(demo, client):
    fact, link, own = demo.say("We deploy on Tuesdays."), demo.link(), {"Origin": demo.server.url}
    assert client.get("/").status_code == 401 and "Sign in" in client.get("/").text
    cookie = client.get(link).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=lax" in cookie
    assert httpx2.get(link).status_code == 401
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
    assert client.get("/api/v1/me").status_code == 401
    reject = {"do": "reject", "seen": f"{fact}:{demo.fact(fact).version}"}
    for headers in ({}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, own | {"Sec-Fetch-Site": "same-site"}):
        assert client.post(f"/memory/{fact}", data=reject, headers=headers).status_code == 403
    for destination, status in (("image", 403), ("iframe", 403), ("document", 200)):
        elsewhere = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        assert client.get("/", headers=elsewhere).status_code == status
    assert demo.fact(fact).state == "active"
    assert client.post(f"/memory/{fact}", data=reject, headers=own).status_code == 303
    kept = dict(client.cookies)
    client.post("/signout", headers=own)
    assert httpx2.get(demo.server.url, cookies=kept).status_code == 401


def test_links_and_sessions_end(demo, client):
    engine, own, key = demo.server.engine, {"Origin": demo.server.url}, demo.server.key()
    assert client.post("/signin", data={"key": key}).status_code == 403
    assert client.post("/signin", data={"key": "wrong"}, headers=own).status_code == 401
    assert client.post("/signin", data={"key": key}, headers=own, follow_redirects=True).status_code == 200
    engine.gate.credentials().revoke(OWNER, key.split("_")[1])
    assert client.get("/").status_code == 401
    client.get(demo.link())
    late, now = demo.link(), engine.clock()
    engine.clock = lambda: now + LINK_SECONDS * SECOND
    assert httpx2.get(late).status_code == 401 and client.get("/").status_code == 200
    engine.clock = lambda: now + SESSION_SECONDS * SECOND
    assert client.get("/").status_code == 401


@pytest.mark.both_stores
def test_every_page_shows_on_an_empty_store_and_on_a_project_and_refuses_bad_input(demo, client):
    client.get(demo.link())
    for _ in range(2):
        assert [path for path in PAGES.split() if client.get(path).status_code != 200] == []
        demo.learn() if not demo.server.engine.gate.workspaces(OWNER) else None
    assert "SQLite" in client.get("/memory?about=stack&state=retired").text
    for path in ("/memory?offset=-1", "/memory?as_of=soon", "/memory?state=x", "/graph?kind=x", "/playground?mode=x"):
        assert client.get(path).status_code == 422, path
    for path in ("/memory/none", "/?workspace=none", "/wiki?path=none", "/wiki/none", "/static/none", "/memory/%00"):
        assert client.get(path).status_code == 404, path
    for action in ("doctor", "crisis"):
        assert client.post("/audit/store", data={"do": action}, headers={"Origin": demo.server.url}).status_code == 303


def test_a_member_reaches_neither_the_folder_nor_the_audit(demo, client):
    demo.learn(), demo.server.engine.settings.set("context.style", "full")
    (demo.folder / "README.md").write_text("# Linkbox\n\nA marmot shortens links for the people who ask it to.\n")
    before = "A marmot wrote this.\n\n" + (demo.folder / "AGENTS.md").read_text()
    (demo.folder / "AGENTS.md").write_text(before)
    fact = demo.say("We deploy on Tuesdays.")
    seen = {"seen": f"{fact}:{demo.fact(fact).version}"}
    assert "marmot" in client.get(demo.link(), follow_redirects=True).text + client.get("/constitution").text
    client.headers["Authorization"] = f"Bearer {demo.server.key('bo', ['a', 'linkbox'])}"
    for path in PAGES.split():
        reply = client.get(path)
        assert reply.status_code == (403 if re.search("audit|told|guards", path) else 200)
        assert "marmot" not in reply.text and str(demo.folder.parent) not in reply.text
    assert "<h1>linkbox</h1>" in client.get("/").text
    assert client.post("/constitution/regenerate").status_code == client.post("/audit/store").status_code == 403
    assert client.post(f"/memory/{fact}", data={"do": "pin"} | seen).status_code == 303
    assert (demo.folder / "AGENTS.md").read_text() == before
    client.headers["Authorization"] = f"Bearer {demo.server.key('bot', ['linkbox'], agent=True)}"
    assert client.post("/review", data={"do": f"reject {fact}"} | seen).status_code == 403
    client.headers["Authorization"] = f"Bearer {demo.server.key('cy', ['a'])}"
    assert "linkbox" not in client.get("/").text


def test_a_held_fact_is_accepted_on_the_review_page(demo, visitor):
    engine, _, workspace = demo.at
    said = Turn(id="1", speaker="user", text="Never send invoices to Ingrid.")
    conversations.add(engine, OWNER, workspace, "chat", [said], "workspace")
    page = visitor.open("/review?tab=unshared")
    assert "repository does not have" in page.text and "Review 1" in page.text
    visitor.press(page, "Accept A")
    assert "Ingrid" not in visitor.open("/review?tab=unshared").text


def test_an_unlabelled_entry_is_released(demo, visitor):
    engine, _, workspace = demo.at
    governed.run(local(engine, OWNER, workspace), "write_fact", governed_fact(classification=None))
    page = visitor.press("/review", "Release")
    assert "is active" in page.said and "You are up to date" in page.text


def test_ui_prints_a_link_to_the_current_project(repo):
    command = [sys.executable, "-m", "rotulus", "ui", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=repo.path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as ui:
        try:
            link = next(line.strip() for line in ui.stdout if "http://" in line)
            with httpx2.Client(follow_redirects=True, timeout=60) as client:
                assert f"Nothing is remembered of {repo.path.name} yet" in client.get(link).text
        finally:
            ui.terminate()
    assert ui.returncode == 0


def test_the_forms_that_no_page_s_main_task_needs(demo, visitor, tmp_path):
    (engine, _, _), text = demo.at, "Rotate the signing keys every spring, before the audit."
    fact = visitor.press("/memory", "Remember", text="We deploy on Tuesdays.").url.path
    assert "is active" in visitor.press(visitor.press(fact, "Reject"), "Undo").said
    listed = visitor.press("/memory/documents", "Add", text=text, title="Keys")
    [document] = re.findall(r'href="(/memory/[0-9a-f]{16})"', listed.html)
    assert "No documents yet" in visitor.press(f"{document}/forget", "Delete").text

    assert "Start here." in visitor.press("/wiki/edit?path=INDEX", "Save", content="Start here.").text
    for path in ("one", "two"):
        visitor.press("/wiki/edit", "Save", path=path, content=text)
    assert "is superseded" in visitor.press("/wiki/suggestions", "Keep the other").said
    assert "superseded by" in visitor.open("/wiki?path=one").text + visitor.open("/wiki?path=two").text
    assert "No page needed a repair" in visitor.press("/wiki/suggestions", "Make the safe repairs").said
    assert "We deploy on Tuesdays." in "".join(visitor.open(f"/wiki?path=facts/{kind}").text for kind in FactKind)

    backups.make(engine, OWNER, str(tmp_path / "safe"))
    governed.on_passports(engine, OWNER, "sign", {"scope": scope("reader", "read")})
    assert "The whole store" in visitor.get("/audit/store").text and ">valid<" in visitor.get("/audit/access").text


def test_what_the_playground_stores_is_private_to_its_author(demo, client):
    def as_member(actor):
        client.headers["Authorization"] = f"Bearer {demo.server.key(actor, ['linkbox'])}"

    with closing(ModelServer()) as model:
        for name, value in (("provider", "ollama"), ("model", "any"), ("base-url", model.url)):
            demo.server.engine.settings.set(name, value)
        call = {"tool": "add_memory", "arguments": {"text": "User has migraines."}}
        model.replies = [json.dumps(call), "Noted.", "I see."]
        demo.say("We deploy on Tuesdays.")
        as_member("bo")
        for way, said in (("tools", "Remember it"), ("middleware", "I have asthma")):
            assert client.post("/playground", data={"do": "chat", "save": "on", "way": way, "q": said}).is_redirect
    for actor, is_told in (("bo", True), ("cy", False)):
        as_member(actor)
        shown = client.get("/playground?q=health").text
        assert ("migraines" in shown, "asthma" in shown) == (is_told, is_told)
