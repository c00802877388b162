"""What `crystallize` learns from the owner's conversations, in the very store that is served."""

import json

import pytest

from rotulus.core.engine import OWNER
from rotulus.core.values.records import FACTS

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
    """All that a key is told, through the API, MCP, the wiki, the pages and sync."""
    query = {"query": "invoices frozen seed refund"}
    paths = ["facts", "review", "events", "/memory", "/review", "/local/memory/list"]
    paths += [f"{route}/{fact_id}" for fact_id in facts.values() for route in ("facts", "/memory")]
    told = [server.request(key, "GET", path).text for path in paths]
    told += [server.request(key, "POST", "search", query).text, json.dumps(server.tool(key, "recall", query))]
    return "\n".join(told)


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
    first = server.call(member, "GET", "events")
    assert PUBLISHED in json.dumps(first) and CANDIDATE not in json.dumps(first)
    transcript().human(CANDIDATE)
    cli.run("crystallize")
    assert CANDIDATE in json.dumps(server.call(member, "GET", "events", after=first["next"], access=first["access"]))
