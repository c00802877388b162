import json

import pytest
from support.machines import Machine
from support.models import Failure
from support.rotulus import files_holding

ROLLBACK = "To roll back, drain the canary, pin the previous image and tell the support channel."


def edit(path, content):
    return json.dumps({"edits": [{"path": path, "content": content}]})


def dream(curator, **body):
    return curator.server.call(curator.key, "POST", "wiki/dream", body)


def proposals(agent):
    return agent.server.call(agent.key, "GET", "wiki/proposals")


@pytest.fixture
def disagreeing(ana, model):
    ana.write("deploys", "Ask Dee for the keys first. Deploys happen on Mondays.")
    ana.write("handbook", "Lunch is free, and laptops are replaced often. Deploys happen on Thursdays.")
    model.replies = [edit("deploys", "Ask Dee for the keys first. Deploys happen on Thursdays.")]


def test_a_rewrite_waits_until_an_orchestrator_accepts_it(ana, curator, model, disagreeing):
    assert dream(curator, preview=True)["to_review"]["conflicts"]["total"] == 1 and model.requests == []
    assert dream(curator)["to_review"]["proposals"]["total"] == 1
    [proposed] = proposals(ana)
    assert proposed["change"] == "rewrite" and "+Ask Dee for the keys first. Deploys happen on Th" in proposed["diff"]
    assert "Mondays" in ana.text("deploys") and ana.found("keys") == ["deploys"]
    ana.curate("accept", 403, pageId=proposed["id"])
    curator.curate("accept", pageId=proposed["id"])
    assert "Thursdays" in ana.text("deploys") and proposals(ana) == ana.candidates("conflicts") == []


@pytest.mark.only_on("sqlite")
def test_what_was_declined_is_not_asked_again(ana, curator, model, disagreeing, cli):
    dream(curator)
    [proposed] = cli.json("wiki", "proposals", "--workspace", "shop")
    curator.curate("decline", 422, pageId="deploys")
    cli.run("wiki", "curate", "decline", "--page-id", proposed["id"], "--workspace", "shop")
    cli.run("dream", "--workspace", "shop")
    assert proposals(ana) == [] and len(model.requests) == 1 and "Mondays" in ana.text("deploys")


@pytest.mark.only_on("sqlite")
def test_a_proposal_goes_stale_when_either_page_changes(ana, curator, model, disagreeing):
    dream(curator)
    ana.write("handbook", "Lunch is free.")
    [proposed] = proposals(ana)
    assert proposed["stale"] and curator.curate("accept", 409, pageId=proposed["id"])["error"] == "proposal_stale"
    dream(curator)
    assert proposals(ana) == [] and "Mondays" in ana.text("deploys")


@pytest.mark.only_on("sqlite")
def test_a_merge_supersedes_the_other_page_and_never_joins_different_readers(ana, bo, agent, model):
    curator = agent("cy", roles=["orchestrator", "ops"])
    ana.write("rollback", ROLLBACK)
    ana.write("undoing", f"{ROLLBACK} It takes ten minutes.")
    ana.write("pager", f"{ROLLBACK} Quokka.", visibility="role:ops")
    model.replies = [edit("rollback", f"{ROLLBACK} Allow ten minutes.")]
    dream(curator)
    assert len(model.requests) == 1 and "Quokka" not in model.heard
    curator.curate("accept", pageId=proposals(bo)[0]["id"])
    assert bo.text("rollback").endswith("Allow ten minutes.")
    assert bo.get("load", path="undoing")["page"]["supersededBy"] == "rollback"


@pytest.mark.only_on("sqlite")
def test_compaction_shortens_one_passage_and_keeps_the_rest(ana, curator, model):
    sections = [f"## Topic {name}\n\n" + f"Words about {name}, said again. " * 270 for name in ("aa", "bbb", "c", "d")]
    ana.write("long", "\n\n".join(section.strip() for section in sections) + "\n\n## End\n\n" + "More. " * 600)
    model.replies = [edit("long", "## Topic bbb\n\nWords about bbb.")]
    dream(curator)
    curator.curate("accept", pageId=proposals(ana)[0]["id"])
    assert [ana.text("long").count(f"about {name}") for name in ("aa", "bbb", "c")] == [270, 1, 270]


@pytest.mark.only_on("sqlite")
def test_a_proposal_goes_with_a_page_that_it_was_made_from(ana, curator, model, disagreeing):
    dream(curator)
    ana.write("handbook", "Deploys happen on Thursdays.", visibility="role:ops")
    assert proposals(ana) == []


def test_a_hub_s_summary_follows_its_pages_and_goes_with_them(ana, curator, model):
    ana.hub("ops", "How we run things.")
    ana.write("ops/rollback", ROLLBACK, parentHubPath="ops")
    ana.write("ops/pager", "The Wombat rota.", parentHubPath="ops", visibility="role:ops")
    model.replies = [edit("ops", "Drain the canary."), edit("ops", "Use the Quokka switch.")]
    assert "refreshed" in dream(curator)["repairs"][-1]["what"] and dream(curator)["repairs"] == []
    ana.write("ops/rollback", "Use the Quokka switch.", parentHubPath="ops")
    dream(curator)
    assert ana.text("ops") == "How we run things.\n\n## Summary of its pages, by a model\n\nUse the Quokka switch."
    assert len(model.requests) == 2 and "Wombat" not in model.heard
    curator.curate("delete", pageId="ops/rollback")
    assert ana.text("ops") == ana.text("ops", version=4) == "How we run things."


@pytest.mark.only_on("sqlite")
def test_a_model_that_fails_or_may_not_be_asked_leaves_a_note(ana, curator, model, disagreeing, cli):
    model.replies = [Failure(401), edit("elsewhere", "Text.")]
    assert "not finished" in dream(curator)["notes"][0]
    assert dream(curator)["notes"] == [] and proposals(ana) == []
    ana.write("deploys", "Ask Dee for the keys first, please. Deploys happen on Fridays.")
    cli.run("config", "set", "token-cap", "1")
    assert "could pass" in cli.json("dream", "--workspace", "shop")["notes"][0] and len(model.requests) == 2


@pytest.mark.only_on("sqlite")
def test_a_proposal_can_be_accepted_in_another_store(curator, disagreeing, cli, tmp_path):
    dream(curator)
    cli.run("export", tmp_path / "shop.jsonl", "--workspace", "shop")
    other = Machine(tmp_path, "dee")
    assert other.json("import", tmp_path / "shop.jsonl")["conflicts"] == []
    other.run("wiki", "curate", "accept", "--page-id", other.json("wiki", "proposals")[0]["id"])
    assert "Thursdays" in other.text_of("deploys")


@pytest.mark.only_on("sqlite")
def test_what_a_model_made_of_a_page_goes_when_another_store_deletes_it(ana, curator, model, server, cli, tmp_path):
    ana.hub("ops", "How we run things.")
    ana.write("ops/deploys", "Ask Quokka for the keys first. Deploys happen on Mondays.", parentHubPath="ops")
    ana.write("handbook", "Lunch is free, and laptops are replaced often. Deploys happen on Thursdays.")
    cli.run("export", tmp_path / "shop.jsonl", "--workspace", "shop")
    other = Machine(tmp_path, "dee")
    other.run("import", tmp_path / "shop.jsonl")
    model.replies = [edit("ops/deploys", "Ask Quokka for the keys first."), edit("ops", "Quokka has the keys.")]
    dream(curator)
    assert proposals(ana) and "Quokka" in ana.text("ops")
    other.run("wiki", "curate", "delete", "--page-id", "ops/deploys")
    other.run("export", tmp_path / "back.jsonl")
    cli.run("import", tmp_path / "back.jsonl", "--workspace", "shop")
    assert proposals(ana) == [] and ana.text("ops") == "How we run things."
    assert files_holding("Quokka", server.engine.home) == []
    cli.run("export", tmp_path / "shop.jsonl", "--workspace", "shop")
    assert other.json("import", tmp_path / "shop.jsonl")["conflicts"] == []
    assert other.text_of("ops") == "How we run things."


@pytest.mark.only_on("sqlite")
def test_it_also_goes_when_another_store_closes_the_page(ana, bo, curator, model, cli, tmp_path):
    ana.hub("ops", "How we run things.")
    ana.write("ops/deploys", "Ask Quokka for the keys first. Deploys happen on Mondays.", parentHubPath="ops")
    ana.write("handbook", "Lunch is free, and laptops are replaced often. Deploys happen on Thursdays.")
    cli.run("export", tmp_path / "shop.jsonl", "--workspace", "shop")
    other = Machine(tmp_path, "dee")
    other.run("import", tmp_path / "shop.jsonl")
    model.replies = [edit("ops/deploys", "Ask Quokka for the keys first."), edit("ops", "Quokka has the keys.")]
    dream(curator)
    other.run("wiki", "write", "ops/deploys", "Ask Quokka.", "--visibility", "role:ops")
    other.run("export", tmp_path / "back.jsonl")
    cli.run("import", tmp_path / "back.jsonl", "--workspace", "shop")
    bo.get("load", 404, path="ops/deploys")
    assert proposals(bo) == [] and bo.text("ops") == "How we run things."
