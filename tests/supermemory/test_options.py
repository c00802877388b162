"""Groups, moving, the organization, what a model adds to a search, and what forgetting and deleting leave."""

import json
from pathlib import Path

import pytest
from support.models import CutOff
from support.rotulus import files_holding
from support.servers import eventually

from rotulus.core.engine import OWNER
from rotulus.core.jobs import runner


def memories(api, tag="ana"):
    return sorted(one["memory"] for one in api("POST", f"/ns/{tag}/list/memories", {})["memories"])


def test_memories_meet_only_those_of_their_group(api):
    for text, team in (("I live in Lisbon.", "a"), ("I live in Oslo.", "b"), ("I moved to Porto.", "a")):
        api.add(text, filterByMetadata={"team": team})
    last = api("POST", "/ns/ana/document", {"content": "I live in Rome.", "group": {"team": "b"}})["id"]
    assert [text.split()[-1] for text in memories(api)] == ["Porto.", "Rome."]
    api("PATCH", f"/ns/ana/document/{last}", {"group": {"team": "a"}})
    assert [text.split()[-1] for text in memories(api)] == ["Oslo.", "Rome."]
    api("DELETE", "/v4/memories", {"containerTag": "ana", "content": "User lives in Oslo."})
    [left] = api("POST", "/ns/ana/list/memories", {})["memories"]
    api("DELETE", f"/api/v1/facts/{left['id']}", workspace="ana")
    api.add("I live in Rome now.", filterByMetadata={"team": "c"})
    assert not any("Rome" in text for text in memories(api))


@pytest.mark.both_stores
def test_a_namespace_moves_whole_or_not_at_all(api, api_for):
    api.add("I live in Lisbon. I play the cello.", "ana", customId="home", documentDate="2020-01-01")
    api.add("I play the cello.", "guest", customId="home")
    api.add("I moved to Porto.", "guest", customId="news", metadata={"n": 1})
    api("POST", "/v4/memories", {"containerTag": "guest", "memories": [{"content": "I like tea."}]})
    assert "Both have a document 'home'" in api("DELETE", "/ns/guest", status=400, moveTo="ana")["error"]
    api("PATCH", f"/v3/documents/{api.add('I play the cello.', 'guest', customId='home')}", {"customId": "other"})
    api_for("guest", ["guest", "ana"])("DELETE", "/ns/guest", status=403, moveTo="ana")
    api("DELETE", "/ns/guest", status=400, moveTo="guest")
    api("PATCH", "/ns/guest", {"supportingContext": "A guest of the shop."})
    assert api("DELETE", "/ns/guest", status=202, moveTo="ana")["moveTo"] == "ana"
    api("GET", "/ns/guest", status=404)
    assert api("GET", "/ns/ana")["supportingContext"] == "A guest of the shop."
    assert memories(api) == ["I like tea.", "User lives in Porto.", "User plays the cello."]
    assert api("GET", "/ns/ana/document/news")["metadata"] == {"n": 1}
    api("DELETE", "/ns/ana/document", {"ids": ["news"]})
    assert "User lives in Lisbon." in memories(api) and api("POST", "/api/v1/verify")["ok"]


def test_the_organization_guides_the_model_and_gives_buckets(api, api_for, model, server):
    api_for("ana", ["ana"])("PATCH", "/organization", {"organizationalContext": "Mine."}, status=403)
    assert api("PATCH", "/organization", {"organizationalContext": "We sell tea."})["organizationalContext"]
    buckets = [{"key": "music", "description": "Instruments such as the cello"}]
    assert api("PATCH", "/v3/settings", {"profileBuckets": buckets})["updated"]["filterPrompt"] == "We sell tea."
    found = {
        "action": "add",
        "passage": 0,
        "quote": "the cello",
        "text": "User plays the cello.",
        "aspect": "attribute",
    }
    model.obeys, model.replies = False, [json.dumps({"memories": [found]})]
    api.add("I play the cello.")
    runner.settle(server.engine, server.engine.gate.workspace(OWNER, "ana", create=False), ["memories"])
    assert "We sell tea." in model.requests[0].text
    assert "cello" in api("POST", "/v4/profile", {"containerTag": "ana"})["profile"]["buckets"]["music"][0]


def test_rerank_uses_the_local_reranker(api, monkeypatch, tmp_path):
    monkeypatch.setenv("ROTULUS_EMBEDDINGS", str(tmp_path / "no embedder"))
    monkeypatch.setenv("ROTULUS_RERANKER", str(Path(__file__).parents[1] / "search" / "word_counter"))
    for text in ("Parcel delivery is free.", "Delivery is by a courier, who brings each parcel to the door."):
        api.add(text)
    asked = {"q": "parcel delivery", "containerTag": "ana"}
    for path, plain, option in (
        ("/v3/search", asked, True),
        ("/v4/search", asked | {"searchMode": "documents"}, True),
        ("/ns/ana/search", {"query": "parcel delivery", "searchMode": "chunks"}, "order"),
    ):
        assert "courier" not in str(api("POST", path, plain)["results"][0])
        assert "courier" in str(api("POST", path, plain | {"rerank": option})["results"][0])


def test_a_model_rewrites_and_aggregates(api, request):
    for text in ("I play the cello.", "I play the harp."):
        api.add(text)
    model = request.getfixturevalue("model")
    assert api.found("hidden talents") == []
    model.replies = [json.dumps({"queries": ["cello", 7]})]
    assert api.found("hidden talents", rewriteQuery=True) == ["User plays the cello."]
    merged = [{"text": "User plays cello and harp.", "notes": [0, 1]}, {"text": "Made up.", "notes": [0, 9]}]
    model.replies = [json.dumps({"merged": merged}), CutOff('{"merged": [{"text": "User')]
    [one] = api("POST", "/ns/ana/search", {"query": "plays", "searchMode": "memories", "rerank": "aggregate"})[
        "results"
    ]
    assert (one["memory"], one["isAggregated"], len(one["aggregatedFrom"])) == ("User plays cello and harp.", True, 2)
    api("POST", "/v4/search", {"q": "plays", "containerTag": "ana", "aggregate": True}, status=503)
    assert len(memories(api)) == 2


def test_feedback_stays_with_the_operator(api, store_folder):
    told = {"type": "bug", "title": "Slow", "description": "See https://ana:hunter2secret@example.com/x"}
    assert [api("POST", "/feedback", told)["remaining"] for _ in range(20)][-2:] == [1, 0]
    api("POST", "/feedback", told, status=429)
    kept = (store_folder / "feedback.jsonl").read_text().splitlines()
    assert json.loads(kept[0])["title"] == "Slow" and len(kept) == 20 and "hunter2" not in kept[0]


def test_forgetting_reaches_what_stands_beside_a_documents_text(api, store_folder):
    said = "The vault host is Quokka."
    fact = api("POST", "/api/v1/facts", {"text": said}, workspace="ana")["id"]

    def add(ref, text, **rest):
        return api("POST", "/api/v1/documents", {"ref": ref, "text": text, **rest}, workspace="ana")["id"]

    add("now", "I play the cello.", metadata={"notes": [{"a": said}], "n": 1})
    add("before", "I like tea.", metadata={"note": said})
    add("before", "I like tea.", metadata={"note": "Nothing."})
    named = add("the-vault-host-is-quokka", "Oak.", url="https://example.com/The_vault_host_is_Quokka")
    for heading in (said, "Hosts"):
        add("headed", f"# Notes\n\nFirst.\n\n## {heading}\n\n" + "\n\n".join(f"Part {n}. " * 80 for n in range(3)))
    api("DELETE", f"/api/v1/facts/{fact}", workspace="ana")
    add("later", "Elm.", metadata={"note": said})
    assert files_holding("quokka", store_folder) == []
    assert api("GET", "/ns/ana/document/now")["metadata"]["n"] == 1 and len(memories(api)) >= 2
    assert api("GET", f"/ns/ana/document/{named}")["content"] == "Oak." and api("POST", "/api/v1/verify")["ok"]


def test_many_deletions_share_a_few_purges(api, server, store_folder, monkeypatch):
    ids, purges, backend = [api.add(f"Quokka number {n} naps.") for n in range(20)], [], server.engine.gate._backend
    monkeypatch.setattr(backend, "purge", lambda purge=backend.purge: purges.append(1) or purge())
    for id in ids:
        api("DELETE", f"/v3/documents/{id}", status=204)
    assert api.found("quokka", searchMode="hybrid") == []
    eventually(lambda: files_holding("quokka", store_folder) == [])
    assert len(purges) < 10


def test_a_document_that_is_exported_unfinished_is_finished_where_it_arrives(api, server, cli, tmp_path):
    server.call(api.key, "POST", "/v3/documents", {"content": "I play the cello.", "containerTag": "ana"})
    cli.run("export", tmp_path / "ana.jsonl", "--workspace", "ana", "--personal")
    cli.run("import", tmp_path / "ana.jsonl", "--workspace", "copy")
    server.finish_documents()
    assert api("POST", "/ns/copy/list/documents", {})["documents"][0]["system"]["status"] == "done"
    assert memories(api, "copy") == ["User plays the cello."]
