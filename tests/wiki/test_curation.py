import pytest
from support.servers import Served, eventually

from rotulus.wiki import candidates

WORDS = "Drain the canary, wait for the queue to empty, flip the flag, watch the dashboard and tell support."


def links(agent, path):
    return [
        (one["relation"], one["targetUri"].partition("/memory/")[2])
        for one in agent.get("load", path=path)["links"]["outbound"]
    ]


@pytest.mark.parametrize(
    "op", ["promote_to_hub", "supersede", "rebuild_index", "section_merge", "section_supersede", "rewire", "delete"]
)
@pytest.mark.only_on("sqlite")
def test_only_an_orchestrator_curates(ana, op):
    page = ana.write("a", "Text.")
    assert ana.curate(op, 403, pageId=page["id"])["error"] == "orchestrator_only"
    assert ana.curate("candidates")["candidates"].keys() == set(candidates.KINDS)


def test_each_kind_of_candidate_is_found(ana, curator, monkeypatch):
    ana.hub("gone")
    ana.write("orphan", "Left behind.", parentHubPath="gone")
    curator.curate("delete", pageId="gone")
    ana.write("one", WORDS)
    ana.write("two", WORDS + " Twice.")
    ana.write("against", 'Not so: [one](one "contradicts").')
    ana.write("long", "word " * 7000)
    expected = {
        "orphans": ["orphan"],
        "duplicates": ["two"],
        "conflicts": ["against"],
        "oversized": ["long"],
        "stale": [],
    }
    assert {kind: [one["path"] for one in ana.candidates(kind)] for kind in expected} == expected
    monkeypatch.setattr(candidates, "STALE_DAYS", 0)
    assert len(ana.candidates("stale")) == 5


def test_a_superseded_page_sinks_and_names_its_successor(ana, curator):
    ana.write("deploy", "Deploy with the deploy script.")
    ana.write("shipping", "These days a pipeline does the work, and no one has to deploy by hand at all.")
    assert ana.found("deploy") == ["deploy", "shipping"]
    curator.curate("supersede", pageId="deploy", supersededByPageId="shipping")
    new, old = ana.get("search", q="deploy")["results"]
    assert (new["path"], old["state"], old["supersededBy"]) == ("shipping", "superseded", "shipping")
    assert ana.get("load", path="deploy")["page"]["supersededBy"] == "shipping"
    assert "script" not in ana.recalled("How do I deploy?") and "pipeline" in ana.recalled("How do I deploy?")
    curator.curate("accept", pageId="deploy")
    assert ana.found("deploy")[0] == "deploy"


def test_promoting_rebuilding_and_rewiring(ana, curator):
    ana.hub("loose")
    for path, text in (("a", "See [b](b) and [[b]]."), ("b", "B."), ("c", "C.")):
        ana.write(path, text)
    curator.curate("promote_to_hub", pageId="c", childPaths=["a", "b"])
    assert [child["path"] for child in ana.get("place-context")["hubs"][0]["children"]] == ["a", "b"]
    curator.curate("rebuild_index")
    assert links(ana, "loose") == [("child-of", "INDEX")] and "[loose](/loose)" in ana.text("INDEX")
    under, beside = sorted(ana.get("load", path="a")["links"]["outbound"], key=lambda link: link["relation"])
    curator.curate("rewire", 422, linkId=under["id"], toPath="b")
    curator.curate("rewire", linkId=under["id"], toPath="loose")
    curator.curate("rewire", linkId=beside["id"], toPath="c")
    assert sorted(links(ana, "a")) == [("child-of", "loose"), ("references", "c")]
    assert ana.text("a") == "See [b](prismer://workspace/shop/memory/c) and [[c]]."


def test_sections_are_merged_and_superseded(ana, agent):
    curator = agent("cy", roles=["orchestrator", "ops"])
    ana.write("a", "## Steps\n\nOne.\n\n## Old\n\nOutdated.")
    ana.write("b", "## Also\n\nTwo.\n\n## Rest\n\nStays.")
    ana.write("secret", "## Also\n\nHidden.", visibility="role:ops")
    merge = {"pageId": "a", "targetSection": "steps", "sourceSection": "also", "mergedContent": "One and two."}
    curator.curate("section_merge", 403, sourcePageId="secret", **merge)
    curator.curate("section_merge", sourcePageId="b", **merge)
    curator.curate("section_supersede", 403, pageId="a", section="old", supersededByPageId="secret")
    curator.curate("section_supersede", pageId="a", section="old", supersededByPageId="b", supersededBySection="rest")
    assert ana.text("a").startswith("## Steps\n\nOne and two.\n\n## Old\n\nSuperseded by [b](")
    assert "Two." not in ana.text("b") and "Stays." in ana.text("b") and ("references", "a#steps") in links(ana, "b")
    assert "Outdated." in ana.text("a", version=1)
    assert "mergedContent" in curator.curate("section_merge", 422, pageId="a")["message"]


def untidy(agent):
    agent.hub("ops")
    agent.hub("gone")
    agent.write("ops/lost", "Lost. See [[copy]].", parentHubPath="gone")
    agent.write("elsewhere", "Lost too.", parentHubPath="gone")
    agent.curate("delete", pageId="gone")
    for path, text in (("first", WORDS), ("copy", WORDS), ("near", WORDS + " Twice.")):
        agent.write(path, text, title="Rollback")


def test_a_dream_makes_the_safe_repairs_and_can_be_previewed_and_undone(curator, cli):
    def dream(*options):
        return cli.json("dream", "--workspace", "shop", *options)

    def state():
        return [
            (page["state"], curator.text(page["path"]), links(curator, page["path"]))
            for page in curator.get("list")["pages"]
        ]

    untidy(curator)
    before, preview = state(), dream("--dry-run")
    assert state() == before
    assert [one["path"] for one in preview["repairs"]] == ["copy", "ops/lost", "ops/lost", "ops"]
    assert {one["path"] for kind in preview["to_review"].values() for one in kind["items"]} == {"elsewhere", "near"}
    assert dream()["repairs"] == preview["repairs"] and dream()["repairs"] == []
    assert sorted(links(curator, "ops/lost")) == [("child-of", "ops"), ("references", "first")]
    assert len(dream("--undo")) == 3 and state() == before
    assert dream()["repairs"] == []
    cli.run("dream", "--undo", "--workspace", "shop", code=1)


def test_an_undo_spares_what_was_written_since(curator, cli):
    untidy(curator)
    cli.run("dream", "--workspace", "shop")
    curator.post("write", path="ops/lost", content="Found.")
    cli.run("dream", "--undo", "--workspace", "shop")
    assert curator.text("ops/lost") == "Found." and curator.get("load", path="copy")["page"]["state"] == "active"


def test_a_server_dreams_on_its_schedule(curator):
    untidy(curator)
    with Served(dream_hours=0.0001):
        eventually(lambda: curator.get("load", path="copy")["page"]["state"] == "superseded")
