"""What `crystallize` learns from the owner's conversations, in the very store that is served."""

import json
from unittest import mock

import pytest

from rotulus.core import workspaces
from rotulus.core.engine import AGENT, OWNER
from rotulus.core.values.records import FACTS
from rotulus.facts import service

HELD = "Never send invoices to Ingrid, because the account is frozen."
CANDIDATE = "Do not update the seed data."
PUBLISHED = "Never round a refund twice."
PRIVATE_WORDS = ("Ingrid", "seed data", "one more thing")


@pytest.fixture
def facts(database, cli, repo, transcript):
    repo.commit("Start", {"app.py": "x = 1\n"})
    for said in (HELD, CANDIDATE, f"Ugh, one more thing: {PUBLISHED}"):
        transcript().human(said)
    cli.run("crystallize")
    found = {fact["text"]: fact for fact in cli.json("facts", "--all")}
    assert found[CANDIDATE]["state"] == "candidate"
    return {text: fact["id"] for text, fact in found.items()}


@pytest.fixture
def workspace(facts, server):
    return next(one for one in server.engine.gate.workspaces(OWNER) if not one.name.startswith("@"))


@pytest.fixture
def member(server, workspace):
    return server.key("ana", (workspace.name,))


def replies(server, key, facts):
    """All that a key is told by the main readers of facts: the API, sync, the pages, the wiki and MCP."""
    query = {"query": "invoices frozen seed refund"}
    paths = ["facts", "review", "diff", "wiki/digest", "/memory", "/review"]
    told = [server.request(key, "GET", path, headers={"Accept": "text/html"}, workspace="shop") for path in paths]
    told += [server.request(key, "POST", path, query, workspace="shop") for path in ("search", "wiki/search")]
    told.append(server.request(key, "POST", "sync/pull", {}, workspace="shop"))
    assert [reply.text for reply in told if not reply.is_success] == []
    told += [
        server.request(key, "GET", f"{at}/{fact}", workspace="shop")
        for fact in facts.values()
        for at in ("facts", "/memory")
    ]
    by_mcp = server.tool(key, "query_knowledge", {"question": query["query"]}, workspace="shop")
    assert not by_mcp.get("isError")
    return "\n".join([*(reply.text for reply in told), json.dumps(by_mcp)])


def test_only_their_user_and_an_operator_read_them(server, workspace, member, facts):
    told = replies(server, member, facts)
    assert PUBLISHED in told and not [word for word in PRIVATE_WORDS if word in told]
    for key in (server.key("owner", (workspace.name,)), server.key("root", (workspace.name,), operator=True)):
        told = replies(server, key, facts)
        assert all(word in told for word in PRIVATE_WORDS)
    server.call(member, "GET", f"facts/{facts[HELD]}", status=404)


def test_they_are_in_no_count_and_no_wiki_page(server, workspace, facts):
    from rotulus.core.values.workspaces import Principal
    from rotulus.wiki import fact_pages

    with server.engine.gate.read(Principal("ana", workspaces=frozenset([workspace.name])), workspace) as reading:
        seen = reading.records.all(FACTS)
        assert reading.index.total(FACTS) == sum(reading.browsing.totals().values()) == len(seen) == len(facts) - 2
        assert fact_pages.page(reading, facts[HELD]) is None
        assert "one more" not in fact_pages.page(reading, facts[PUBLISHED]).text


def test_approval_shows_the_fact(server, member, facts, cli):
    cli.run("review", "--accept", facts[HELD])
    assert server.call(member, "GET", f"facts/{facts[HELD]}")["text"] == HELD
    cli.run("verify")


def test_a_member_can_state_the_same_fact(server, member, facts, cli):
    stated = server.request(member, "POST", "facts", {"text": CANDIDATE})
    assert stated.is_success and stated.json()["id"] == facts[CANDIDATE]
    cli.run("verify")


def test_an_exported_candidate_is_not_pulled_until_it_is_believed(server, member, facts, cli, transcript, tmp_path):
    cli.run("export", "--personal", str(tmp_path / "all.jsonl"))
    first = server.call(member, "POST", "sync/pull", {})
    assert PUBLISHED in json.dumps(first) and CANDIDATE not in json.dumps(first)
    transcript().human(CANDIDATE)
    cli.run("crystallize")
    later = server.call(member, "POST", "sync/pull", {"after": first["next"], "access": first["access"]})
    assert CANDIDATE in json.dumps(later)


def test_facts_from_an_earlier_release_are_hidden_from_the_first_request(database, cli, repo, transcript, request):
    repo.commit("Start", {"app.py": "x = 1\n"})
    transcript().human(CANDIDATE)
    transcript().human(HELD)
    with (
        mock.patch("rotulus.facts.publishing._is_from_private_turns", return_value=False),
        mock.patch("rotulus.project.crystallize._rejudge_once"),
    ):
        cli.run("crystallize")
    server = request.getfixturevalue("server")
    told = replies(server, server.key("ana"), {})
    assert "Ingrid" not in told and "seed data" not in told


def test_what_the_owners_agent_states_with_no_quote_is_hidden_while_it_is_held(server, cli, repo):
    repo.commit("Start", {"app.py": "x = 1\n"})
    cli.run("crystallize")
    project = workspaces.in_folder(server.engine, AGENT, repo.path, create=False)
    for text in (HELD, PUBLISHED):
        service.remember(server.engine, AGENT, project, text)
    told = replies(server, server.key("ana"), {})
    assert "Ingrid" not in told and PUBLISHED in told and HELD in cli.believed()


def test_what_was_unshared_on_another_device_stays_so(server, cli, repo, transcript, tmp_path, monkeypatch):
    repo.commit("Start", {"app.py": "x = 1\n"})
    for said in (HELD, CANDIDATE, PUBLISHED):
        transcript().human(said)
    with monkeypatch.context() as laptop:
        laptop.setenv("ROTULUS_HOME", str(tmp_path / "laptop"))
        laptop.delenv("ROTULUS_DATABASE_URL", raising=False)
        cli.run("crystallize")
        cli.run("export", "--personal", tmp_path / "all.jsonl")
    cli.run("import", tmp_path / "all.jsonl")
    told = replies(server, server.key("ana"), {})
    assert "Ingrid" not in told and "seed data" not in told and PUBLISHED in told
