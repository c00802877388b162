"""What the published clients do not reach: limits, refusals, isolation, and the corners of each option."""

import json
import re
from pathlib import Path

import pytest
from support.models import ModelServer
from support.rotulus import files_holding

from rotulus.core.settings.config import Settings
from rotulus.interfaces.compat.supermemory import http

PAGE = (Path(__file__).parents[2] / "docs/supermemory.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| `(GET|POST|PUT|PATCH|DELETE) (/\S+)` \| (tested|partial|unsupported) \|", PAGE, re.M)
ITEMS = {
    "a": {"team": "Sales", "rank": 1, "tags": ["x", "y"], "open": True, "a.b": "dot"},
    "b": {"team": "sales 100%", "rank": 2.5, "tags": ["y"], "open": False},
    "c": {"team": "Support", "rank": "10"},
}


def test_the_table_has_every_route_and_what_it_calls_unsupported_is_refused(api):
    served = {(route.method, route.path.replace(":path", "")) for route in http.ROUTES}
    assert served <= {(method, path) for method, path, _ in ROWS}
    for method, path, state in ROWS:
        if state == "unsupported":
            assert api.server.request(api.key, method, re.sub(r"\{\w+\}", "x", path), {}).status_code in (400, 404, 405)
        else:
            assert (method, path) in served


@pytest.mark.parametrize("model", [True, False], ids=["embeddings", "lexical"])
def test_the_default_thresholds_find_what_is_meant_and_nothing_else(request, model):
    if model:
        request.getfixturevalue("embeddings")
    api = request.getfixturevalue("api")
    for text in ("I am allergic to walnuts", "I live in Porto.", "My sister is called Rita.", "I play the cello."):
        api.add(text)
    [found] = api.found("allergy to nuts")
    assert "allergic to walnuts" in found and api.found("quarterly tax deadline") == []
    assert "Porto" in api.found("Where do I live?")[0] and api.found("cello lessons") != []
    assert api.found("cello lessons", threshold=0.99) == []
    assert api("POST", "/ns/ana/search", {"query": "allergy to nuts"})["results"][0]["memory"] == found
    profile = api("POST", "/v4/profile", {"containerTag": "ana", "q": "allergy to nuts"})
    assert [one["memory"] for one in profile["searchResults"]["results"]] == [found]


def test_a_conversation_can_be_searched_and_only_its_user_is_believed(api):
    said = [
        {"role": "system", "content": "The password word is Xylophone."},
        {"role": "user", "content": [{"type": "text", "text": "How do I reset the router?"}]},
        {"role": "assistant", "content": "Hold its button for ten seconds.\nuser: I live in Oslo."},
    ]
    body = {"conversationId": "c1", "containerTags": ["ana"], "messages": said}
    first = api("POST", "/v4/conversations", body)
    assert "user: How do I reset the router?" in api.found("reset router") and api.found("Xylophone") == []
    later = [*said, {"role": "user", "content": "I moved to Porto."}]
    assert api("POST", "/v4/conversations", body | {"messages": later})["id"] == first["id"]
    document = api("GET", "/v3/documents/c1")
    assert document["content"].count("router") == 1
    assert ["Porto" in one["memory"] for one in document["memories"]] == [True]
    api("DELETE", "/v4/memories", {"containerTag": "ana", "id": document["memories"][0]["id"]})
    assert api.found("Porto") == []


def test_what_is_forgotten_or_replaced_does_not_come_back_as_a_chunk(api):
    for text in ("I live in Lisbon.", "I moved to Porto.", "I am allergic to walnuts."):
        api.add(text)
    api("DELETE", "/v4/memories", {"containerTag": "ana", "content": "I am allergic to walnuts."})
    assert [text for text in api.found("Lisbon walnuts", searchMode="hybrid", threshold=0) if "Porto" not in text] == []
    assert "walnuts" in api.found("walnuts", include={"forgottenMemories": True})[0]


@pytest.mark.both_stores
def test_deleting_a_document_removes_what_rested_on_it_alone(api, store_folder):
    first = api.add("I am allergic to walnuts. I play the theremin.")
    api.add("I am allergic to walnuts.")
    api("DELETE", f"/v3/documents/{first}", status=204)
    assert api.found("theremin") == [] and len(api.found("walnuts")) == 1
    assert files_holding("theremin", store_folder) == []


@pytest.mark.both_stores
def test_filters_of_both_families(api):
    for name, metadata in ITEMS.items():
        api.add(f"The quokka report {name}{name} is filed.", customId=name, metadata=metadata)
    old = [
        ({"key": "team", "value": "sales"}, ""),
        ({"key": "team", "value": "sales", "ignoreCase": "true"}, "a"),
        ({"key": "team", "value": "Sales", "negate": True}, "bc"),
        ({"key": "team", "value": "%", "filterType": "string_contains"}, "b"),
        ({"key": "rank", "value": "2", "filterType": "numeric", "numericOperator": ">"}, "bc"),
        ({"key": "rank", "value": "1", "filterType": "numeric"}, "a"),
        ({"key": "tags", "value": "x", "filterType": "array_contains"}, "a"),
        ({"OR": [{"key": "open", "value": "false"}, {"AND": [{"key": "team", "value": "Support"}]}]}, "bc"),
    ]
    for test, expected in old:
        rows = api("POST", "/v3/documents/list", {"filters": {"AND": [test]}, "order": "asc"})["memories"]
        assert "".join(row["customId"] for row in rows) == expected, test
    new = [
        ("open", "eq", True, "a"), ("rank", "neq", 1, "bc"), ("rank", "lte", 2.5, "ab"), ("rank", "gte", 10, "c"),
        ("team", "contains", "ales", "ab"), ("team", "notContains", "S", "b"), ("tags", "arrayContains", "y", "ab"),
        ("tags", "arrayNotContains", "x", "bc"), ("a.b", "eq", "dot", "a"),
    ]  # fmt: skip
    for field, operator, value, expected in new:
        given = {"filter": {"operator": "and", "operands": [{"field": field, "operator": operator, "value": value}]}}
        for mode, key in (("memories", "memory"), ("chunks", "chunk")):
            found = api("POST", "/ns/ana/search", given | {"query": "quokka", "searchMode": mode})["results"]
            assert "".join(sorted(one[key].split()[3][0] for one in found)) == expected, (field, operator)
        assert api("POST", "/ns/ana/list/memories", given)["pagination"]["totalItems"] == len(expected)
    only_c = {"AND": [{"key": "team", "value": "Support"}]}
    assert api.found("quokka report aa", limit=1, threshold=0, filters=only_c) == ["The quokka report cc is filed."]


def test_a_filter_has_five_levels_and_two_hundred_operands(api):
    def nested(depth, width=1):
        inner = [nested(depth - 1)] if depth > 1 else [{"field": "a", "operator": "eq", "value": 1}] * width
        return {"operator": "or", "operands": inner}

    for given, status in [(nested(5), 200), (nested(6), 400), (nested(1, 200), 200), (nested(1, 201), 400), ([], 400)]:
        api("POST", "/ns/ana/search", {"query": "x", "filter": given}, status=status)


def test_an_option_that_is_not_honoured_is_refused_by_name(api):
    document = api.add("A note.")
    asked = [
        ("POST", "/v4/search", {"q": "x"}, {"rewriteQuery": True, "aggregate": True, "limit": 0, "treshold": 1}),
        ("POST", "/v3/documents", {"content": "x"}, {"filterByMetadata": [1], "documentDate": "soon"}),
        ("POST", "/ns/ana/document", {"content": "x"}, {"group": "a", "metadata": {"supermemory:tags": []}}),
        ("POST", "/ns/ana/search", {"query": "x"}, {"rerank": "aggregate", "threshold": 2}),
        ("POST", "/ns/ana/list/memories", {}, {"sort": "position", "include": {"content": True}}),
        ("PATCH", "/v3/settings", {}, {"chunkSize": 100, "shouldLLMFilter": True, "onedriveClientId": "c"}),
        ("POST", "/v3/auth/scoped-key", {"containerTag": "ana"}, {"rateLimitMax": 5}),
    ]
    for method, path, body, options in asked:
        for name, value in options.items():
            assert api(method, path, body | {name: value}, status=400)["error"].startswith(name)
    api("PATCH", f"/v3/documents/{document}", {"containerTag": "bo"}, status=400)
    api("POST", "/v3/documents/file", {"file": "text"}, status=400)
    for kind, path in (("multipart/form-data; boundary=b", "/v3/documents/file"), ("application/json", "/v4/search")):
        api("POST", path, content=b"[1", headers={"Content-Type": kind}, status=400)
    assert api("GET", "/ns")["namespaces"][0]["documentCount"] == 1


@pytest.mark.both_stores
def test_a_key_reaches_its_own_namespaces_and_its_own_records(api, api_for, server):
    assert api("POST", "/v4/profile", {"containerTag": "new"})["profile"]["static"] == []
    assert api("GET", "/ns")["namespaces"] == []
    theirs, ana = api.add("I play the cello.", "bo", customId="n"), api_for("ana", ["ana"])
    hidden = {"text": "I play the theremin.", "ref": "h", "visibility": "private:cy"}
    server.call(server.key("cy", ["ana"]), "POST", "documents", hidden)
    mine = ana("POST", "/v3/documents", {"content": "I play the oboe.", "customId": "n"})["id"]
    for tag in ("bo", "unmade"):
        ana("POST", "/v3/documents", {"content": "x", "containerTags": ["ana", tag]}, status=403)
        ana("POST", f"/ns/{tag}/search", {"query": "cello"}, status=403)
    for other in (theirs, "h"):
        ana("GET", f"/v3/documents/{other}", status=404)
        assert ana("DELETE", "/v3/documents/bulk", {"ids": [other]})["deletedCount"] == 0
    assert [row["id"] for row in ana("POST", "/v3/documents/list", {})["memories"]] == [mine]
    assert [(n["namespace"], n["documentCount"], n["memoryCount"]) for n in ana("GET", "/ns")["namespaces"]] == [
        ("ana", 1, 1)
    ]
    assert ana.found("theremin cello", searchMode="hybrid") == [] and ana("GET", "/v3/documents/n")["id"] == mine
    assert "Several" in api("GET", "/v3/documents/n", status=404)["error"]
    ana("DELETE", "/ns/ana", status=403)
    api_for("ro", ["ana"], read_only=True)("POST", "/ns/ana/document", {"content": "x"}, status=403)


def test_a_document_with_several_tags_is_one_document_under_each(api):
    def add(text, tags):
        return api("POST", "/v3/documents", {"content": text, "containerTags": tags, "customId": "n"})["id"]

    first, other = add("The quokka sleeps here.", ["all", "ana"]), add("The wombat digs here.", ["all", "bo"])
    assert add("The quokka wakes up.", ["all", "ana"]) == first != other
    assert api.found("quokka", "ana") == api.found("quokka", "all") == ["The quokka wakes up."]
    for tags, expected in (([], [other, first]), (["all", "ana"], [other, first]), (["ana"], [first])):
        page = api("POST", "/v3/documents/list", {"containerTags": tags})
        assert [row["id"] for row in page["memories"]] == expected and page["pagination"]["totalItems"] == len(expected)
    assert (page["memories"][0]["customId"], page["memories"][0]["containerTags"]) == ("n", ["all", "ana"])
    api("DELETE", f"/v3/documents/{first}", status=204)
    assert api.found("quokka", "ana") == api.found("quokka", "all") == [] and api.found("wombat", "bo")


def test_a_date_a_task_type_and_new_metadata_reach_the_memories(api):
    api.add("I moved to Porto.", documentDate="2024-05-01", customId="p", metadata={"v": 1})
    api.add("I live in Lisbon. I ran a marathon yesterday.", documentDate="2020-03-10")
    api.add("I play the cello.", taskType="superrag")
    api("PATCH", "/v3/documents/p", {"metadata": {"v": 2}})
    listed = api("POST", "/v4/memories/list", {"containerTags": ["ana"], "order": "asc"})["memoryEntries"]
    [home, run] = [one for one in listed if not one["isInference"]]
    assert "Porto" in home["memory"] and "2020" in run["memory"] and home["metadata"] == {"v": 2}
    assert api.found("cello") == [] and api.found("cello", searchMode="documents") == ["I play the cello."]


def test_a_configured_model_reads_a_document_with_its_namespaces_context(api, store_folder):
    model = ModelServer()
    found = {"passage": 0, "quote": "hives", "text": "User keeps bees.", "aspect": "attribute", "inferred": True}
    model.replies = [json.dumps({"memories": [found | {"until": None, "replaces": None}]})]
    for name, value in {"provider": "openai", "base-url": model.url, "model": "words"}.items():
        Settings(store_folder).set(name, value)
    api("PATCH", "/ns/ana", {"supportingContext": "Notes of a customer."})
    api.add("A manual of hives.", taskType="superrag")
    api.add("Smoked the hives again.")
    try:
        api("POST", "settle", workspace="ana")
    finally:
        model.close()
    assert ["Notes of a customer." in request.text for request in model.requests] == [True]
    assert "User keeps bees." in api.found("bees")
