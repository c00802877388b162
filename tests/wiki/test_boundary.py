"""Each refusal has its control: the rightful reader gets the page."""

import pytest

from rotulus.core.values.time import SECOND

QUESTION = "Where is the signing key kept?"


def test_a_forged_identity_in_a_hook_s_body_gains_nothing(ana, bo, server):
    ana.write("keys", "The signing key is kept in the Quokka safe.", visibility="agent:ana")
    forged = {"agent_im_user_id": "ana", "workspace_id": "shop"}
    assert "Quokka" in ana.recalled(QUESTION, **forged)
    assert bo.recalled(QUESTION, **forged) == ""
    bo.hook("post_llm_call", 204, user_message="Never ship on Sundays, because no one is on call.", **forged)
    [fact] = server.call(ana.key, "GET", "facts")["items"]
    assert server.call(ana.key, "GET", f"facts/{fact['id']}")["history"][0]["by"] == "bo"
    reply = server.call(None, "POST", "/v1/hooks/pre_llm_call", {"extra": forged}, status=401)
    assert reply["error"] == "memory_cap_required"
    assert bo.hook("pre_llm_call", 401, workspace_id="yard")["error"] == "memory_cap_invalid"


def test_a_role_s_hub_is_absent_from_another_agent_s_digest_index_and_map(ana, bo, curator):
    ana.hub("deploys", "How we ship.")
    before = bo.get("digest", workspaceId="shop")
    ana.hub("quokka", "The break-glass steps.", visibility={"kind": "role", "slug": "ops"})
    ana.write("shared", "Anyone may read this.", parentHubPath="quokka")
    curator.curate("rebuild_index")

    def seen(agent):
        refused = agent.post("write", 422, path="x", content="x")
        views = (agent.get("digest"), agent.text("INDEX"), agent.get("place-context"), agent.get("search", q="zebra"))
        return [
            str(view) for view in (*views, refused, agent.get("load", path="shared"), agent.get("search", q="anyone"))
        ]

    assert all("quokka" in view for view in seen(ana))
    assert not any("quokka" in view or "break-glass" in view for view in seen(bo))
    assert bo.get("digest") == before and "deploys: How we ship." in before["text"]


@pytest.mark.parametrize("path", ["notes/mine", "Notes/Mine.md"])
def test_a_write_over_another_agent_s_private_path_is_refused_and_changes_nothing(ana, bo, path):
    page = ana.write("notes/mine", "My own words.", visibility="private:ana")
    for fields in ({}, {"visibility": "private:bo"}, {"op": "append-section", "section": "s"}, {"expectedVersion": 0}):
        assert bo.write(path, "Taken over.", 403, **fields)["error"] == "memory_visibility_forbidden"
    assert bo.get("load", 404, path=path)["error"] == "memory_page_not_found"
    assert ana.get("load", path=path)["page"] == page and ana.text(path) == "My own words."
    assert ana.write(path, "My new words.")["visibility"] == "private:ana"


def test_a_shared_page_is_not_hidden_by_just_anyone(ana, bo):
    ana.write("runbook", "For all.")
    bo.write("runbook", "For me.", 403, visibility="private:bo")
    ana.write("runbook", "For ops.", visibility="role:ops")
    ana.write("runbook", "For all again.", visibility="workspace")
    assert bo.text("runbook", version=1) == "For all." and ana.text("runbook", version=2) == "For ops."
    bo.get("load", 404, path="runbook", version=2)


def test_a_mirrored_write_is_recalled_and_follows_later_edits(ana, bo):
    ana.post("mirror", action="add", target="memory", content="The signing key is kept in the Quokka safe.")
    ana.post("mirror", action="add", target="memory", content="Lunch is at noon.")
    assert "Quokka" in ana.recalled(QUESTION) and bo.recalled(QUESTION) == ""
    new = "The signing key is kept in the Wombat vault."
    ana.post("mirror", action="replace", target="memory", content=new, metadata={"old_text": "Quokka safe"})
    assert "Wombat" in ana.recalled(QUESTION) and "Quokka" not in ana.recalled(QUESTION)
    path = ana.post("mirror", action="remove", target="memory", content="", metadata={"old_text": "Wombat"})["path"]
    assert ana.text(path) == "- Lunch is at noon."
    bo.write(path, "Planted.", 422)


def test_twenty_hidden_pages_take_no_place_and_no_byte_from_three_visible_ones(ana, bo):
    for topic in ("apples", "pears", "plums"):
        bo.write(f"open/{topic}", f"Somewhere in this note on {topic} the rollback is mentioned in passing.")
    asked = {"q": "rollback", "topK": 3, "maxBytes": 240}
    before = bo.get("search", **asked), bo.recalled("What about the rollback?")
    for letter in "abcdefghijklmnopqrst":
        ana.write(f"rollback/{letter}", f"Rollback {letter * 3} {letter * 5}.", visibility="role:ops")
    assert (bo.get("search", **asked), bo.recalled("What about the rollback?")) == before
    assert len(before[0]["results"]) == 3 and not before[0]["truncated"] and before[1].count("\n- open/") == 3
    assert all(path.startswith("rollback/") for path in ana.found("rollback", topK=3))


@pytest.mark.parametrize("visibility", ["team", "Workspace", "role", "role:", {"kind": "guild", "id": "a"}, {}, 3])
def test_an_unknown_visibility_is_refused(ana, bo, visibility):
    ana.write("plans", "The plans.", 422, visibility=visibility)
    bo.get("load", 404, path="plans")
    ana.write("plans", "The plans.", visibility={"kind": "workspace"})
    assert bo.text("plans") == "The plans."


def test_a_deleted_page_leaves_its_audit_trail(ana, curator, cli, store_folder):
    page = ana.write("plans", "The Quokka plans.")
    ana.write("plans", "The new Quokka plans.")
    ana.write("plans", "Quokka plans that came late.", 409, expectedVersion=1)
    assert ana.post("delete", 403, pageId=page["id"])["error"] == "orchestrator_only"
    assert "Quokka" in ana.text("plans")
    curator.post("delete", pageId=page["id"])
    ana.get("load", 404, path="plans")
    trail = [(entry["actor"], entry["action"]) for entry in reversed(cli.json("audit", "--subject", page["id"]))]
    assert trail == [("ana", "record.added.v1"), ("ana", "record.revised.v1"), ("cy", "payloads.erased.v1")]
    assert "orchestrator_only" in [entry["outcome"] for entry in cli.json("audit", "--refused")]
    assert not any(b"uokka" in file.read_bytes() for file in store_folder.rglob("*") if file.is_file())
    assert cli.json("verify")["ok"]


def test_another_workspace_is_read_only_through_a_grant(ana, agent, cli):
    agent("dee", workspaces=["yard"]).write("gate", "The gate opens at six.")
    ana.get("search", 404, q="gate", sourceWorkspaceId="yard")
    cli.run("grant", "add", "shop", "yard")
    assert ana.found("gate", sourceWorkspaceId="yard") == ["gate"]
    assert "six" in ana.get("load", uri="prismer://workspace/yard/memory/gate", sourceWorkspaceId="yard")["content"]
    ana.write("gate", "Shut.", 403, workspaceId="yard")


def test_a_capability_that_has_just_ended_can_still_be_refreshed(ana, server, monkeypatch):
    ana.key = server.call(ana.key, "POST", "capabilities", {"agent": "ana", "seconds": 60})["capability"]
    credentials = server.app._authenticator._credentials
    monkeypatch.setattr(credentials, "_clock", lambda: server.engine.clock() + 120 * SECOND)
    assert ana.get("list", 401)["error"] == "memory_cap_invalid"
    ana.key = ana.post("cap/refresh")["cap"]
    assert ana.get("list")["pages"] == []
    monkeypatch.setattr(credentials, "_clock", lambda: server.engine.clock() + 3600 * SECOND)
    ana.post("cap/refresh", 401)
