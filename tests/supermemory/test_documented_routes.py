"""The routes that Supermemory documents and none of its published clients calls."""

import json

from rotulus.interfaces.compat.supermemory.http import unanswered

TAGS = "/v3/container-tags"


def memories(api, tag="ana"):
    return sorted(one["memory"] for one in api("POST", "/v4/memories/list", {"containerTag": tag})["memoryEntries"])


def test_documents_with_their_memories_chunks_and_file(api):
    first, second = api.add("I live in Lisbon.", customId="home"), api.add("I moved to Porto.")
    page = api("POST", "/v3/documents/documents", {"containerTags": ["ana"], "limit": 1})
    [newer] = page["documents"][0]["memoryEntries"]
    assert (page["documents"][0]["id"], page["pagination"]["totalPages"]) == (second, 2)
    [found] = api("POST", "/v3/documents/documents/by-ids", {"ids": ["home", "no"], "by": "customId"})["documents"]
    assert found["id"] == first and newer["memoryRelations"] == {found["memoryEntries"][0]["id"]: "updates"}
    assert [one["content"] for one in api("GET", "/v3/documents/home/chunks")["chunks"]] == ["I live in Lisbon."]
    assert "not kept" in api("GET", "/v3/documents/home/file-url", status=404)["error"]
    url = f"{api.server.url}/paper.pdf"
    assert api("GET", f"/v3/documents/{api.add(url)}/file-url") == {"url": url}


def test_a_tag_is_set_up_merged_and_deleted(api):
    api("GET", f"{TAGS}/ana", status=404)
    api("PATCH", "/v3/settings", {"profileBuckets": [{"key": "work"}]})
    api("PATCH", f"{TAGS}/ana", {"entityContext": "A customer.", "profileBuckets": [{"key": "old"}]})
    api("PATCH", f"{TAGS}/ana", {"profileBuckets": [{"key": "trips", "description": "Travel"}]})
    shown = api("GET", f"{TAGS}/ana")
    assert (shown["entityContext"], [one["key"] for one in shown["profileBuckets"]]) == ("A customer.", ["trips"])
    keys = {one["key"] for one in api("POST", "/v4/profile/buckets", {"containerTag": "ana"})["buckets"]}
    assert {"work", "trips"} <= keys and "old" not in keys
    api.add("I play the cello.", "guest")
    api("POST", f"{TAGS}/merge", {"containerTags": ["guest", "absent"], "targetContainerTag": "ana"}, status=404)
    merge = api("POST", f"{TAGS}/merge", {"containerTags": ["guest", "ana"], "targetContainerTag": "ana"}, status=202)
    assert api("GET", f"{TAGS}/merge/{merge['mergeId']}")["status"] == "completed"
    api("GET", f"{TAGS}/merge/other", status=404)
    assert [one["containerTag"] for one in api("GET", f"{TAGS}/list")] == ["ana"]
    assert api("DELETE", f"{TAGS}/ana")["deletedMemoriesCount"] == 1 and api("GET", f"{TAGS}/list") == []


def test_an_inference_is_approved_declined_and_put_back(api):
    api.add("I am a vegetarian.")
    [one] = api("GET", f"{TAGS}/ana/inferred")["memories"]

    def review(action, status=200):
        done = api("POST", f"{TAGS}/ana/inferred/{one['id']}/review", {"action": action}, status=status)
        return [done.get(name) for name in ("isInference", "isForgotten", "reviewStatus")]

    review("undo", 409)
    for action, state in {"approve": [False, False, "approved"], "decline": [True, True, "declined"]}.items():
        assert review(action) == state and api("GET", f"{TAGS}/ana/inferred")["total"] == 0
        assert (one["memory"] in memories(api)) == (action == "approve") and "User is vegetarian." in memories(api)
        review(action, 409)
        assert review("undo") == [True, False, None] and api("GET", f"{TAGS}/ana/inferred")["total"] == 1


def test_a_scoped_key_reaches_its_tag_until_it_is_revoked(api):
    api.add("I play the cello.")
    made = api("POST", "/v3/auth/scoped-key", {"containerTag": "ana", "expiresInDays": 30})
    scoped = type(api)(api.server, made["key"])
    assert made["expiresAt"] and scoped.found("cello") == ["User plays the cello."]
    scoped("POST", "/v4/profile", {"containerTag": "bo"}, status=403)
    scoped("POST", "/v3/auth/scoped-key", {"containerTag": "ana"}, status=403)
    scoped("POST", "/v3/settings/reset", {"confirmation": "rotulus"}, status=403)
    assert api("DELETE", f"/v3/auth/scoped-key/{made['id']}") == {"success": True}
    scoped("POST", "/v4/profile", {"containerTag": "ana"}, status=401)


def test_a_model_suggests_buckets(api, model):
    assert "No organization context" in api("POST", "/v3/settings/suggest-buckets", status=400)["error"]
    api("PATCH", "/v3/settings", {"filterPrompt": "A travel agency."})
    trips = {"key": "trips", "description": "Journeys."}
    model.replies = [json.dumps({"buckets": [trips, {"key": "?", "description": ""}]})]
    assert api("POST", "/v3/settings/suggest-buckets") == {"suggestions": [trips]}


def test_a_reset_erases_applications_data_and_leaves_a_project(api):
    api.add("I play the cello.")
    api.add("A handbook.", "shop")
    api("POST", "/api/v1/facts", {"text": "The shop uses PostgreSQL."}, workspace="shop")
    api("PATCH", "/v3/settings", {"filterPrompt": "A school."})
    api("POST", "/v3/settings/reset", {"confirmation": "yes"}, status=400)
    done = api("POST", "/v3/settings/reset", {"confirmation": "rotulus"})
    assert (done["deletedMemoryRows"], done["keptSpaces"], memories(api)) == (1, ["shop"], [])
    assert [one["name"] for one in api("GET", f"{TAGS}/list")] == ["shop"]
    assert api("GET", "/v3/settings")["filterPrompt"] is None


def test_an_answer_that_is_saved_alone_gets_the_same_keys_question(api, api_for, monkeypatch):
    def ask(text, tag="ana"):
        api("POST", "/v4/profile", {"containerTag": tag, "q": text})

    def save(caller, role="assistant"):
        messages = [{"role": role, "content": "Fine."}]
        caller("POST", "/v4/conversations", {"conversationId": "c", "containerTag": "ana", "messages": messages})

    ask("I live in Porto.")
    ask("I live in Faro.", "bo")
    save(api_for("other", ["ana"]))
    save(api, "user")
    save(api)
    assert memories(api) == []
    ask("I play the cello.")
    save(api)
    monkeypatch.setattr(unanswered, "HELD_SECONDS", -1)
    ask("I live in Braga.")
    save(api)
    assert memories(api) == ["User plays the cello."]
