"""Archives that are handed to another Rotulus server, and got back from it."""

import pytest
from support.governed import scope
from support.rotulus import files_holding
from support.servers import Served
from support.services import Service

from rotulus.backup import archivist, reset
from rotulus.core.engine import OWNER
from rotulus.interfaces.api import governed

FACT = "Refunds over the Numbat limit need a manager."


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(archivist, "PART_BYTES", 600)
    with Served(home=tmp_path / "archivist") as served:

        def act_as(actor, *grants, space="personal"):
            monkeypatch.setenv("ROTULUS_ARCHIVIST_KEY", served.key(actor, ["vault"]))
            if grants:
                wanted = scope(actor, *grants, spaces=[space], entry_kinds=[archivist.KIND])
                governed.on_passports(served.engine, OWNER, "sign", {"scope": wanted})

        served.act_as = act_as
        yield served


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    return lambda name: monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / name))


def held(server):
    vault = server.engine.gate.workspace(OWNER, "vault", create=False)
    with server.engine.gate.read(OWNER, vault) as reading:
        return archivist._first_part(reading, server.archive) is not None


def packed(cli, server, *options):
    server.fact = cli.json("remember", FACT)["id"]
    server.archive = cli.json("archive", "create", *options)["backup_id"]
    return server.archive


def test_a_private_archive_goes_back_only_to_whoever_handed_it_over(cli, server, elsewhere):
    archive = packed(cli, server)
    assert "archivist.key" in cli.run("archive", "handoff", archive, server.url, code=1).stderr
    server.act_as("north")
    assert "no passport" in cli.run("archive", "handoff", archive, server.url, code=1).stderr
    server.act_as("north", "write")
    [package] = cli.json("archive", "handoff", archive, f"{server.url}?workspace=vault")["submitted"]
    operator = server.key("admin", ["vault"], operator=True)
    assert server.call(operator, "POST", "search", {"query": ["Numbat"]}, workspace="vault") == []

    elsewhere("second")
    server.act_as("south", "read", "write")
    assert "unavailable" in cli.run("archive", "retrieve", package, "--from", server.url, code=1).stderr
    assert "no such archive" in cli.run("archive", "withdraw", archive, server.url, code=1).stderr
    server.act_as("north")
    cli.run("archive", "retrieve", package, "--from", server.url)
    assert FACT in cli.believed()


def test_a_federations_archive_goes_to_its_readers_and_cannot_be_overwritten(cli, server, elsewhere):
    archive = packed(cli, server, "--scope", "federation-vault")
    server.act_as("north", "write", space="community")
    [package] = cli.json("archive", "handoff", archive, server.url)["submitted"]
    server.act_as("south", "read", "write", space="community")
    assert "someone else" in cli.run("archive", "handoff", archive, server.url, code=1).stderr
    elsewhere("second")
    cli.run("archive", "retrieve", package, "--from", server.url)
    assert FACT in cli.believed()


def test_forgetting_names_the_archivist_until_the_archive_is_withdrawn(cli, server):
    archive, other = packed(cli, server), cli.json("remember", "The vault opens at nine.")["id"]
    server.act_as("north", "write")
    cli.run("archive", "handoff", archive, server.url)
    assert server.url in " ".join(cli.json("forget", server.fact, "--yes")["unreached"])
    assert held(server) and files_holding("held-archive", server.engine.home)
    cli.run("archive", "withdraw", archive, server.url)
    assert not held(server) and files_holding("held-archive", server.engine.home) == []
    assert server.url not in " ".join(cli.json("forget", other, "--yes")["unreached"])
    assert server.engine.gate.verify(OWNER).ledger_faults == []


def test_a_reset_of_the_applications_data_keeps_the_archives(cli, server):
    archive = packed(cli, server)
    server.act_as("north", "write")
    cli.run("archive", "handoff", archive, server.url)
    server.call(server.key("app", ["vault"]), "POST", "/v3/documents", {"content": "Notes.", "containerTag": "vault"})
    assert reset.reset_applications(server.engine, OWNER).kept == ["vault"] and held(server)


def test_a_package_that_was_changed_on_its_way_is_not_accepted(cli, server, monkeypatch):
    archive, put = packed(cli, server), archivist.Remote.put
    server.act_as("north", "write")
    with monkeypatch.context() as patch:
        patch.setattr(
            archivist.Remote, "put", lambda self, name, data: put(self, name, data.replace(b"Numbat", b"Wombat"))
        )
        assert "was changed" in cli.run("archive", "handoff", archive, server.url, code=1).stderr
    assert cli.json("archive", "handoff", archive, server.url)["submitted"]


def test_a_rate_limit_is_waited_out_and_an_empty_reply_is_no_success(cli, server, monkeypatch):
    class Proxy(Service):
        def answer(self, request):
            headers = {name: request.headers[name] for name in ("Authorization", "Content-Type")}
            reply = server.request(None, "POST", request.path, content=request.body, headers=headers)
            return reply.status_code, reply.content

    archive = packed(cli, server)
    server.act_as("north", "write")
    with Proxy() as proxy:
        proxy.trouble = [None, (200, {})]
        assert "0 of 1 packages were sent" in cli.run("archive", "handoff", archive, proxy.url, code=1).stderr
        proxy.trouble = [None, (429, {})]
        assert len(cli.json("archive", "handoff", archive, proxy.url)["submitted"]) == 1
