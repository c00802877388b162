import pytest
from support.rotulus import files_holding
from support.servers import Served, eventually
from support.services import TOKEN, Notion

from rotulus.core import plugin_loader
from rotulus.core.engine import OWNER
from rotulus.core.jobs import runner
from rotulus.documents.connectors import service as keeping
from rotulus.documents.connectors.providers import GROUP, Item, Source


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.md").write_text("Quokkas nap at noon.")
    return tmp_path / "notes"


def test_the_command_line(cli, notes):
    added = cli.json("connector", "add", "folder", f"path={notes}", "--every", "1h")
    assert (added["every"], added["documents"]) == (3600, 1) and "noon" in cli.run("search", "quokkas").stdout
    (notes / "b.md").write_text("Wombats dig.")
    assert "1 added" in cli.run("connector", "sync").stdout and "every 1h" in cli.run("connector", "list").stdout
    assert "deleted 2 documents" in cli.run("connector", "remove", added["id"], "--yes").stdout
    assert "There are: folder, git" in cli.run("connector", "add", "dropbox", code=1).stderr


def test_a_server_watches_a_folder_and_the_hooks_worker_does_not(connected, notes):
    connected.add("folder", {"path": str(notes)}, every=1)
    assert runner.seconds_to_next(connected.engine, OWNER) is None
    with Served():
        (notes / "a.md").rename(notes / "b.md")
        eventually(lambda: list(connected.texts) == ["b.md"])
        assert keeping.remove(*connected.place, connected.id, keep_documents=True) == 0
        eventually(lambda: runner.list_jobs(connected.engine, OWNER) == [])
    assert list(connected.texts) == ["b.md"]


def test_a_key_reads_no_disk_or_private_host_unless_the_owner_allows_it(notes, tmp_path):
    with Served(works=False) as server:
        key, settings = server.key("app", (), operator=True), server.engine.settings

        def add(provider, status, **config):
            body = {"provider": provider, "config": config, "wait": True}
            return server.call(key, "POST", "connectors", body, status=status, workspace="shop")

        add("folder", 403, path=str(notes))
        add("git", 403, repository=str(notes))
        add("git", 403, repository=f"{server.url}/x.git")
        add("s3", 403, bucket="docs", endpoint=server.url, **{"access-key-id": "a", "secret-access-key": "b"})
        assert "needs the option access-key-id" in add("s3", 422, bucket="docs")["error"]["message"]
        settings.set("connectors.allow-folders", str(notes))
        (notes / "up").symlink_to(tmp_path)
        for outside in (f"{notes}/..", f"{notes}/up", f"{notes}-2"):
            add("folder", 403, path=outside)
        made = add("folder", 200, path=str(notes))
        assert made["documents"] == 1
        settings.set("connectors.allow-folders", None)
        again = server.call(key, "POST", f"connectors/{made['id']}/sync", {"wait": True}, workspace="shop")
        assert again["runs"][0]["code"] == "refused"


def test_a_connector_is_its_makers_and_shows_no_secret(store_folder):
    with Served(works=False) as server, Notion() as notion:
        server.engine.settings.set("documents.allow-hosts", notion.host)
        notion.put("p", "Handbook")
        ana, bo, stranger = server.key("ana"), server.key("bo"), server.key("cy", ["yard"])
        body = {"provider": "notion", "config": {"token": TOKEN, "api-url": notion.url}, "wait": True}
        server.call(server.key("ro", read_only=True), "POST", "connectors", body, status=403)
        made = server.call(ana, "POST", "connectors", body, headers={"Idempotency-Key": "1"})
        path = f"connectors/{made['id']}"
        assert made["config"] == {"api-url": notion.url} and server.call(bo, "GET", "connectors") == [made]
        server.call(stranger, "GET", path, status=404)
        server.call(bo, "PATCH", path, {"limit": 1}, status=403)
        server.call(bo, "DELETE", path, status=403)
        assert files_holding(TOKEN, store_folder) == []
        server.engine.settings.set("connectors.key", "another")
        assert "another key" in server.call(bo, "POST", f"{path}/sync", {"wait": True})["runs"][0]["error"]
        assert server.call(ana, "PATCH", path, {"config": {"token": TOKEN}, "wait": True})["runs"][0]["error"] is None
        assert server.call(ana, "DELETE", path)["documents_deleted"] == 1


def test_a_plugin_that_breaks_or_is_removed_in_mid_sync_leaves_things_in_order(connected, monkeypatch):
    class Letters(Source):
        def items(self, reach):
            yield Item("a", "1", lambda: "Oak.", name="a")
            yield Item("b", "1", second, name="b")

    monkeypatch.setitem(plugin_loader.load(GROUP), "letters", Letters)

    def second():
        raise KeyError("private words")

    run = connected.add("letters", {})
    assert (run.added, run.failed) == (1, 1) and "private" not in run.failures[0].error

    def second():  # noqa: F811
        keeping.remove(*connected.place, connected.id)
        return "Elm."

    keeping.sync(*connected.place, connected.id)
    runner.work(connected.engine, OWNER, kinds=["connector"])
    assert connected.texts == {} and runner.list_jobs(connected.engine, OWNER) == []
