"""The vendor's clients, as they are published, against a running server."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from support import files
from support.oauth import APP, CLIENT_ID, CLIENT_SECRET, GitHub, SignInDrive, browse
from support.servers import Served, eventually
from support.services import TOKEN, Drive

from rotulus.interfaces.compat.supermemory import http as compat_http

pytestmark = pytest.mark.skipif(
    not os.environ.get("TEST_CLIENTS"), reason="It needs Supermemory's clients, which scripts/test-clients installs."
)
HERE, CLIENTS = Path(__file__).parent, Path(os.environ.get("TEST_CLIENTS", ""))
GUARD, PAGE = HERE.parent / "hosts/guard", (HERE.parents[1] / "docs/supermemory.md").read_text(encoding="utf-8")
LONG = "\n\n".join(f"# Part {n}\n\nThis part is about {w}." for n, w in enumerate(["oak", "elm", "fir", "ash", "yew"]))
ANSWERED, RAN = set(), set()


@pytest.fixture
def server(monkeypatch, request):
    def noted(route, *rest, answer=compat_http._answer):
        response = answer(route, *rest)
        ANSWERED.add(f"{route.method} {route.path.replace(':path', '')}")
        return response

    monkeypatch.setattr(compat_http, "_answer", noted)
    RAN.add(request.node.name)
    with Served() as served:
        served.secret = served.key("app", (), operator=True)
        yield served


@pytest.fixture
def sdk(request, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(CLIENTS / request.param)])
    yield importlib.import_module("supermemory")
    for name in [name for name in sys.modules if name.partition(".")[0] == "supermemory"]:
        del sys.modules[name]


def whole(model):
    """Python 5 does not check a reply, so this does: no required field may be missing, at any depth."""
    for name, field in type(model).model_fields.items():
        value = getattr(model, name)
        assert value is not None or not field.is_required(), f"{type(model).__name__}.{name}"
        for inner in value if isinstance(value, list) else [value]:
            if hasattr(type(inner), "model_fields"):
                whole(inner)
    return model


@pytest.mark.parametrize("sdk", ["python3"], indirect=True)
def test_python_3(sdk, server):
    assert sdk.__version__ == "3.62.0"
    client = sdk.Supermemory(api_key=server.secret, base_url=server.url, _strict_response_validation=True)
    documents, tag = client.documents, {"container_tag": "ana"}
    assert client.profile(**tag).profile.static == []
    note = client.add(
        content="I live in Lisbon.", custom_id="home", metadata={"n": 1}, document_date="2020-01-01", **tag
    )
    batch = documents.batch_add(documents=[{"content": LONG, "filepath": "/g/a.md"}, {"content": " "}], **tag)
    assert (note.status, batch.success, batch.failed, batch.results[1].status) == ("queued", 1, 1, "error")
    paper = documents.upload_file(
        file=("p.pdf", files.pdf("Quokkas nap.")), container_tags='["ana"]', metadata='{"n": 2}'
    )
    picture = documents.upload_file(file=("p.png", files.PNG), file_type="image", mime_type="image/png", **tag)
    documents.add(content="I moved to Porto.", entity_context="Notes of a customer.", dreaming="instant", **tag)
    eventually(lambda: documents.list_processing().total_count == 0)
    [failed] = documents.list_processing(view="all", container_tags="ana,bo").documents
    assert failed.id == picture.id and "damaged" in failed.error_message

    held = documents.get("home")
    assert (held.id, held.content, held.status, held.container_tags) == (note.id, "I live in Lisbon.", "done", ["ana"])
    assert (held.metadata, held.task_type, held.memories[0].is_latest) == ({"n": 1}, "memory", False)
    assert (documents.get(paper.id).type, documents.get(paper.id).metadata) == ("pdf", {"n": 2})
    page = documents.list(container_tags=["ana"], limit="2", page=3, include_content=True)
    assert [row.content for row in page.memories] == ["I live in Lisbon."]
    assert (page.pagination.current_page, page.pagination.total_items, page.pagination.total_pages) == (3, 5, 3)

    [result] = client.search.documents(
        q="fir", filepath="/g/", only_matching_chunks=False, include_full_docs=True, **tag
    ).results
    assert (result.content, result.title) == (LONG, "Part 0")
    assert [(chunk.position, chunk.is_relevant) for chunk in result.chunks][:2] == [(1, False), (2, True)]
    assert client.search.execute(q="fir", doc_id=paper.id).results == []
    include = {"documents": True, "related_memories": True, "chunks": True}
    home = client.search.memories(q="Where do I live?", include=include, rerank=True, **tag).results[0]
    assert "Porto" in home.memory and home.version == 2 and home.chunks[0].content == "I moved to Porto."
    assert "Lisbon" in home.context.parents[0].memory and home.documents[0].type == "text"
    assert home.memory in client.profile(q="live", **tag).profile.static

    newer = client.memories.update_memory(
        id=home.id, new_content="I live in Braga.", forget_after="2999-01-01T00:00:00Z", **tag
    )
    assert (newer.version, newer.parent_memory_id, newer.root_memory_id) == (3, home.id, held.memories[0].id)
    newest = client.memories.update_memory(content="I live in Braga.", new_content="I live in Faro.", **tag)
    assert newest.forget_after.startswith("2999")
    assert client.memories.forget(content="I live in Faro.", reason="wrong", **tag).id == newest.id
    assert not re.search("Faro|Braga|Porto", str(client.profile(**tag).profile))

    assert documents.update("home", content="I like tea.").id == note.id
    assert documents.list(sort="updatedAt").memories[0].id == note.id and documents.get(note.id).latest_revision == 2
    assert documents.delete_bulk(filepath="/g/").deleted_count == 1 and documents.delete("home") is None
    assert (
        documents.delete_bulk(container_tags=["ana"]).deleted_count == 3 and client.settings.get().profile_buckets == []
    )
    with pytest.raises(sdk.NotFoundError):
        documents.get(note.id)
    with pytest.raises(sdk.BadRequestError, match="rewriteQuery"):
        client.search.memories(q="x", rewrite_query=True)
    with pytest.raises(sdk.AuthenticationError):
        client.copy(api_key="wrong").profile(**tag)


@pytest.mark.parametrize("sdk", ["python5"], indirect=True)
def test_python_5(sdk, server):
    client, ns = sdk.Supermemory(api_key=server.secret, base_url=server.url), "org:1/ana"
    documents = client.documents

    def done():
        return all(row.system.status == "done" for row in client.list(ns, "documents").documents)

    assert whole(client.add(ns, content="I live in Lisbon.", id="me/1", metadata={"n": 1})).id == "me/1"
    client.add(ns, content="I like green tea.", id="me/1", supporting_context="A customer.")
    batch = whole(documents.batch_add(ns, documents=[{"content": LONG, "id": "guide"}], task_type="superrag"))
    file = whole(
        documents.upload_file(ns, file=("h.docx", files.word_file()), metadata='{"n": 2}', task_type="superrag")
    )
    assert (batch.count, batch.failed) == (1, 0) and eventually(done)
    client.add(ns, content="I moved to Porto.")
    eventually(done)
    mine = whole(documents.get(ns, "me/1", include=["chunks", "memories"]))
    assert (mine.content, mine.metadata) == ("I live in Lisbon.\n\nI like green tea.", {"n": 1})
    assert [chunk.position for chunk in mine.chunks] == [0, 1] and ["tea" in one.memory for one in mine.memories] == [
        True
    ]

    [hit] = whole(
        client.search(ns, query="live", search_mode="memories", include={"documents": True, "related": True})
    ).results
    assert "Porto" in hit.memory and hit.is_latest and hit.included.document.summary == "I moved to Porto."
    assert [(one.relation, "Lisbon" in one.memory) for one in hit.included.related.parents] == [("updates", True)]
    memory = whole(client.memories.get(ns, hit.id, include=["related", "documents"], related_limit=1))
    assert (memory.version, memory.is_static, memory.included.related.parents[0].document.id) == (2, True, "me/1")
    only = {"field": "n", "operator": "gt", "value": 1}
    assert [one.chunk for one in client.search(ns, query="Lisbon", filter=only).results] == [
        "# Travel\n\nLisbon | train"
    ]

    page = whole(client.list(ns, "chunks", page=2, limit=4, sort="position", order="asc"))
    assert (page.pagination.total_items, page.documents, len(page.chunks)) == (10, [], 4)
    rows = whole(client.list(ns, "documents", order="asc", include={"content": True, "memory_count": True})).documents
    assert [(row.id, row.system.memory_count) for row in rows[:2]] == [("me/1", 1), ("guide", 0)] and rows[
        1
    ].content == LONG
    counts = client.content_management.post_ns_by_namespace_list_documents_memory_counts(ns, ids=["me/1", "no"]).counts
    assert [(one.id, one.memory_count) for one in counts] == [("me/1", 1)]

    assert client.profiles.set_buckets(ns, buckets={"drinks": "tea and coffee"}).buckets["drinks"] == "tea and coffee"
    profile = whole(client.profile(ns, buckets=["drinks"])).profile
    [tea] = profile.buckets["drinks"]
    assert {one.id for one in profile.static} == {tea.id, hit.id}
    assert client.profiles.delete_buckets(ns, buckets=["drinks"]) == client.profiles.get_buckets(ns)
    matches = whole(
        client.memories.forget_matching(ns, query="forget everything about green tea", dry_run=True)
    ).matches
    forgotten = whole(client.memories.forget(ns, ids=[one.id for one in matches] + ["no"]))
    assert [one.id for one in forgotten.matches] == [tea.id] and forgotten.errors[0].id == "no"
    assert [one.is_forgotten for one in whole(client.list(ns, "memories", include={"forgotten": True})).memories] == [
        False,
        True,
    ]

    documents.update(ns, "guide", content="Shorter.")
    documents.update_file(ns, file.id, metadata='{"n": 3}')
    assert (documents.get(ns, "guide").content, documents.get(ns, file.id).metadata) == ("Shorter.", {"n": 3})
    documents.replace_with_file(ns, file.id, file=("a.csv", b"a,b\n1,2"))
    assert (documents.get(ns, file.id).content, documents.get(ns, file.id).metadata) == ("a,b\n1,2", {})
    deleted = whole(documents.delete(ns, ids=["guide", "no"]))
    assert (deleted.count, deleted.errors[0].id) == (1, "no")

    client.namespaces.update(ns, supporting_context="Ana's notes.")
    [listed] = whole(client.namespaces.list(q="ANA")).namespaces
    assert (listed.namespace, listed.document_count, listed.memory_count) == (ns, 3, 1)
    assert whole(client.namespaces.get(ns)).supporting_context == "Ana's notes."
    assert (
        client.organization.get().namespace_count
        == client.organization.update(organizational_context=None).namespace_count
        == 1
    )
    with pytest.raises(sdk.BadRequestError):
        client.search(ns, query="x", rewrite_query=True)
    assert whole(client.namespaces.delete(ns)).deleted_documents_count == 3
    with pytest.raises(sdk.NotFoundError):
        client.namespaces.get(ns)


def run(server, tmp_path, *command, **variables):
    """The program may reach the test's server and nothing else."""
    log = tmp_path / "guard.log"
    given = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GUARD_LOG": str(log), **variables}
    given |= {"GUARD_PORTS": server.url.rpartition(":")[2], "SUPERMEMORY_BASE_URL": server.url}
    done = subprocess.run(
        command, env=given | {"SUPERMEMORY_API_KEY": server.secret}, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0 and not log.exists(), done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("script", ["sdk.mjs", "tools.mjs"])
def test_node(server, tmp_path, script):
    beside_its_packages = shutil.copy(HERE / script, CLIENTS / "node")
    assert run(server, tmp_path, "node", "--require", GUARD / "guard.cjs", beside_its_packages).endswith("finished\n")


@pytest.fixture
def sources(server):
    with files.Site() as site, Drive() as drive:
        site.pages["/"] = 200, {"Content-Type": "text/html"}, b"<title>Home</title><p>Quokkas nap.</p>"
        drive.put("f", "Team", kind="folder")
        drive.put("a", "a.txt", b"Oak.", parent="f")
        drive.put("b", "b.pdf", b"%PDF-1.4 broken")
        server.engine.settings.set("documents.allow-hosts", f"127.0.0.1:{site.port},{drive.host}")
        yield f"http://127.0.0.1:{site.port}/", {"token": TOKEN, "apiUrl": drive.url}


@pytest.mark.parametrize("sdk", ["python3"], indirect=True)
def test_python_3_connections_and_settings(sdk, server, sources):
    client = sdk.Supermemory(api_key=server.secret, base_url=server.url, _strict_response_validation=True)
    connections, tags = client.connections, {"container_tags": ["ana"]}
    site = connections.create("web-crawler", metadata={"startUrl": sources[0]}, document_limit=5, **tags).id
    drive = connections.create("google-drive", metadata=sources[1], container_tag="ana").id
    eventually(lambda: all(one.last_sync_run and one.last_sync_run.completed_at for one in connections.list(**tags)))
    assert connections.get_by_tag("web-crawler", **tags).metadata == {"startUrl": sources[0]}
    assert TOKEN not in connections.get_by_id(drive).to_json()
    assert [one.title for one in connections.list_documents("web-crawler", **tags)] == ["Home"]
    assert "queued" in connections.import_("web-crawler", **tags)
    with pytest.raises(sdk.BadRequestError, match="not supported"):
        connections.create("gmail", **tags)
    assert [one.id for one in connections.delete_by_provider("google-drive", **tags)] == [drive]
    assert connections.delete_by_id(site, delete_documents="false")[0].provider == "web-crawler"
    assert [one.connection_id for one in client.documents.list(**tags).memories] == [site]
    assert client.settings.update(profile_buckets=[{"key": "work"}]).updated.profile_buckets[0].key == "work"


@pytest.mark.parametrize("sdk", ["python5"], indirect=True)
def test_python_5_connectors_moving_and_feedback(sdk, server, sources):
    client = sdk.Supermemory(api_key=server.secret, base_url=server.url)
    connectors = client.connectors
    [example] = re.findall(r"```python\n(.*?)```", PAGE, re.S)
    exec(example.replace("https://example.com/", sources[0]), names := {"client": client})
    site = whole(names["site"]).id
    with pytest.raises(Exception, match="No OAuth client is set"):
        connectors.create("ana", request={"provider": "notion"})
    drive = connectors.create("ana", request={"provider": "google-drive", "config": sources[1]}).id
    eventually(lambda: all(one.system.last_successful_sync_at for one in connectors.list("ana").connectors))
    [found] = whole(connectors.list_all(provider="web-crawler")).connectors
    assert (found.id, found.config["crawlDepth"], found.document_count, found.namespace) == (site, 1, 1, "ana")
    [run] = whole(connectors.get("ana", drive, include=["syncs"])).syncs
    assert (run.trigger, run.system.status, [one.title for one in run.failures]) == ("manual", "completed", ["b.pdf"])
    assert whole(connectors.update("ana", drive, selection={"folders": ["f"]})).selection["folders"][0].id == "f"
    eventually(lambda: connectors.get("ana", drive).document_count == 1)
    assert connectors.sync("ana", site).status == "queued"
    assert connectors.delete("ana", site).deleted and connectors.delete("ana", drive, delete_documents=False).deleted
    assert whole(client.namespaces.delete("ana", move_to="bo")).move_to == "bo"
    assert [(one.namespace, one.document_count) for one in client.namespaces.list().namespaces] == [("bo", 1)]
    assert whole(client.feedback.post_feedback(type="docs", title="A typo", description="On page two.")).remaining == 19


def learned(server, tag):
    return [one["memory"] for one in server.call(server.secret, "POST", f"/ns/{tag}/list/memories", {})["memories"]]


def test_mastra_and_voltagent_learn_about_the_user(server, tmp_path):
    script = shutil.copy(HERE / "frameworks.mjs", CLIENTS / "node/frameworks")
    # Outside production, VoltAgent fetches a list of models.
    printed = run(server, tmp_path, "node", "--require", GUARD / "guard.cjs", script, NODE_ENV="production")
    prompts = json.loads(printed.splitlines()[-1])
    assert prompts.keys() == {"mastra", "voltagent"}
    for tag, (first, later) in prompts.items():
        assert sorted(learned(server, tag)) == ["User is allergic to walnuts.", "User lives in Porto."], tag
        assert "walnuts" not in first and "allergic to walnuts" in later and "lives in Porto" in later


def test_cartesia_learns_about_the_user(server, tmp_path):
    path = os.pathsep.join(map(str, (GUARD, CLIENTS / "cartesia", CLIENTS / "python3")))
    first, *_, later = json.loads(run(server, tmp_path, sys.executable, HERE / "cartesia_agent.py", PYTHONPATH=path))
    assert sorted(learned(server, "ana")) == ["User is allergic to walnuts.", "User lives in Porto."]
    assert first is None and "allergic to walnuts" in later and "lives in Porto" in later


@pytest.mark.parametrize("sdk", ["python3"], indirect=True)
def test_python_3_signs_in_to_github(sdk, server, tmp_path):
    client = sdk.Supermemory(api_key=server.secret, base_url=server.url, _strict_response_validation=True)
    connections = client.connections
    with GitHub(tmp_path) as github:
        github.put("acme/docs", {"guide.md": "Oak.", "main.py": "print(1)"})
        github.register(server, "github")
        updated = client.settings.update(github_client_secret=CLIENT_SECRET, github_custom_key_enabled=True).updated
        assert (updated.github_client_id, updated.github_client_secret) == (CLIENT_ID, None)
        made = connections.create("github", container_tag="ana", redirect_url=APP, metadata={"team": "docs"})
        assert (made.expires_in, made.redirects_to, connections.list()) == ("1 hour", APP, [])
        assert browse(made.auth_link).headers["location"] == APP
        [found] = connections.resources(made.id, page=1, per_page=5).resources
        chosen = {"id": found["id"], "name": found["name"], "defaultBranch": found["default_branch"]}
        assert connections.configure(made.id, resources=[chosen]).success
        [row] = eventually(lambda: connections.list_documents("github", container_tags=["ana"]))
    assert client.documents.get(row.id).metadata.items() >= {"team": "docs", "path": "acme/docs/guide.md"}.items()


@pytest.mark.parametrize("sdk", ["python5"], indirect=True)
def test_python_5_signs_in_to_google_drive(sdk, server):
    connectors = sdk.Supermemory(api_key=server.secret, base_url=server.url).connectors
    with SignInDrive() as drive:
        drive.put("a", "a.txt", b"Oak.")
        drive.register(server, "google-drive")
        request = {"provider": "google-drive", "redirect_url": APP, "config": {"sync_scope": "full"}}
        made = connectors.create("ana", request=request)
        waiting = connectors.get("ana", made.id)
        assert (waiting.system.status, waiting.authorization) == ("pending_authorization", whole(made).authorization)
        assert browse(made.authorization.url).headers["location"] == APP
        eventually(lambda: connectors.get("ana", made.id).document_count == 1)
        picker = whole(connectors.get("ana", made.id, include=["picker"], return_url=APP).picker)
        assert "a.txt" in browse(picker.url).text


def test_hermes(server, tmp_path):
    path = os.pathsep.join(map(str, (GUARD, CLIENTS / "hermes")))
    told = json.loads(run(server, tmp_path, sys.executable, HERE / "hermes_provider.py", PYTHONPATH=path))
    assert told["stored"]["saved"] and "walnuts" in told["found"][0]["content"] and told["forgot"]["success"]
    assert "Porto" in told["context"] and "walnuts" not in told["context"]


def test_routes_that_only_their_documentation_calls(server):
    def call(path, **body):
        return server.call(server.secret, "POST", f"/v4/memories{path}", {"containerTag": "ana", **body})

    stated = [
        {"content": "Project Titan ships in May.", "metadata": {"a": 1}},
        {"content": "Ana is from Seattle.", "isStatic": True},
    ]
    titan, origin = call("", memories=stated)["memories"]
    assert (titan["metadata"], origin["isStatic"]) == ({"a": 1}, True)
    assert [
        one["id"] for one in call("/forget-matching", query="forget everything about Project Titan")["forgotten"]
    ] == [titan["id"]]
    assert [one["id"] for one in call("/list")["memoryEntries"]] == [origin["id"]]
    given = server.tool(server.secret, "prepare-file-upload", {}, at="/mcp/supermemory")["structuredContent"]
    headers = {"Authorization": f"Bearer {given['uploadToken']}"}
    assert httpx2.post(given["uploadUrl"], headers=headers, files={"file": b"Oak."}).json()["status"] == "queued"


def test_the_table_says_what_was_tested(request):
    if len(RAN) < 12:
        pytest.skip("It needs every other test of this file to have run in this process.")
    rows = re.findall(r"^\| `(\w+ /\S+)` \| (?:tested|partial) \|", PAGE.partition("### In no client")[0], re.M)
    assert set(rows) == ANSWERED
    script = (HERE.parents[1] / "scripts/test-clients").read_text(encoding="utf-8")
    installed = set(re.findall(r"([@\w/-]+)(?:==|@)(\d+\.\d+\.\d+)", script)) - {("supermemory", "3.50.0")}
    installed = {one for one in installed if one[0] not in ("prettier", "markdownlint-cli", "mdformat")}
    assert installed <= set(re.findall(r"^\| [^`|]*`(\S+)` (\d[\d.]+)[^|]*\| tested \|", PAGE, re.M))
