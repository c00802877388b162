import json

import pytest
from support.models import CutOff, Failure
from support.servers import eventually

from rotulus.core.engine import OWNER
from rotulus.core.jobs import runner

RULE = "Never restart the Redis primary during the day, because sessions live there."
ANSWER = "Understood. Rollbacks drain the canary first, and take about ten minutes."
QUOTE = "Rollbacks drain the canary first"


def page(placement, path, **fields):
    return {
        "placement": placement,
        "path": path,
        "title": "Canary",
        "content": "Drain it first.",
        "quote": QUOTE,
    } | fields


def turn(agent, **extra):
    agent.hook("post_llm_call", 204, user_message="How do rollbacks work?", assistant_response=ANSWER, **extra)
    eventually(lambda: not runner.list_jobs(agent.server.engine, OWNER))


def test_recall_gives_five_hits_in_3_kib_at_most(ana):
    for topic in ("apples", "pears", "plums", "figs", "limes", "dates", "kiwis"):
        ana.write(
            topic, f"Rollback {topic}: " + f"{topic} 回滚之前先排空金丝雀实例{topic[:3]} " * 5, title=topic.title()
        )
    header, *lines = ana.recalled("rollback").splitlines()
    assert header == "[Relevant memory from prior sessions]" and len(lines) == 5
    assert all(line.startswith("- ") and "): Rollback" in line for line in lines)
    for topic in ("apples", "pears", "plums", "figs", "limes", "dates", "kiwis"):
        ana.write(topic, f"Rollback {topic}: " + "".join(chr(0x4E00 + ord(topic[0]) * 7 + n) for n in range(380)))
    assert 0 < len(ana.recalled("rollback").encode()) <= 3072
    assert ana.recalled("What is the capital of Peru?") == ""


def test_with_no_model_a_turn_is_filed_as_facts_once(ana, bo, server):
    for event in ("post_llm_call", "post_llm_call", "post_api_request", "on_session_end"):
        ana.hook(event, 204, user_message=f"Look at the Quokka ticket. {RULE}", assistant_response="Noted.")
    assert f"## Redis\n\n- {RULE}" in bo.text("facts/rule") and RULE in bo.recalled("May I restart Redis?")
    assert len(server.call(bo.key, "GET", "facts")["items"][0]["evidence"]) == 1
    assert [len(server.call(one.key, "POST", "search", {"query": "Quokka"})) for one in (ana, bo)] == [1, 0]


def test_a_turn_can_be_for_a_role_alone(ana, bo):
    ana.hook("post_llm_call", 204, user_message=RULE, visibility="role:ops")
    bo.hook("post_llm_call", 403, user_message=RULE, visibility="role:ops")
    assert RULE in ana.recalled("May I restart Redis?") and bo.recalled("May I restart Redis?") == ""


def test_greetings_and_our_own_recall_teach_nothing(ana, server):
    ana.write("hello", "Good morning is said at the stand-up.")
    assert ana.recalled("Good morning!") == ""
    echo = f"[Relevant memory from prior sessions]\n- a (b): {RULE}\nthanks"
    for message in ("hi there", "Thanks a lot!", echo):
        ana.hook("post_llm_call", 204, user_message=message, assistant_response="You are welcome.")
    assert server.call(ana.key, "GET", "stats")["turns"] == 0


@pytest.mark.only_on("sqlite")
def test_a_hook_s_errors_have_their_codes(ana, server):
    operator = server.key("root", (), operator=True)
    assert server.call(ana.key, "POST", "/v1/hooks/pre_llm_call", content=b"{", status=400)["error"] == "invalid_json"
    assert ana.hook("mid_llm_call", 404)["error"] == "unknown_hook_event"
    assert server.call(operator, "POST", "/v1/hooks/pre_llm_call", {}, status=422)["error"] == "unresolved_profile"


def test_a_model_places_pages_by_extend_attach_hub_or_new(ana, model):
    ana.hub("ops")
    ana.write("ops/rollbacks", "Rollbacks work by the canary.", parentHubPath="ops")
    pages = [page("extend", "ops/rollbacks"), page("attach", "ops/canary", hub="ops"), page("hub", "releases")]
    pages += [
        page("attach", "releases/timing", hub="releases"),
        page("new", "invented", quote="Nobody said this at all"),
    ]
    model.obeys = False  # it gives more pages than the schema allows
    pages += [page("new", f"loose-{number}") for number in range(4)]
    model.replies = [Failure(500), CutOff('{"pages": [{"placement'), json.dumps({"pages": pages})]
    turn(ana)
    turn(ana)
    assert len(model.requests) == 3
    assert ana.text("ops/rollbacks") == "Rollbacks work by the canary.\n\n## Canary\n\nDrain it first."
    tree = {hub["path"]: [child["path"] for child in hub["children"]] for hub in ana.get("place-context")["hubs"]}
    assert (tree["ops"], tree["releases"]) == (["ops/canary", "ops/rollbacks"], ["releases/timing"])
    assert [one["path"] for one in ana.get("list")["pages"] if "/" not in one["path"]] == [
        "loose-0",
        "loose-1",
        "ops",
        "releases",
    ]
    assert ana.get("load", path="releases")["page"]["updatedBy"] == "ana"


def test_a_model_sees_and_extends_only_what_the_page_s_readers_may_see(ana, model):
    ana.write("unrelated", "Lunch is at noon.")
    ana.write("secret", "Rollbacks work by the Quokka switch.", visibility="role:ops")
    ana.write("own", "Rollbacks work by the Wombat lever.", visibility="agent:ana")
    model.replies = [json.dumps({"pages": [page("extend", "unrelated"), page("extend", "secret"), page("new", "own")]})]
    turn(ana)
    assert "Rollbacks drain" in model.heard and "Quokka" not in model.heard and "Wombat" not in model.heard
    versions = {one["path"]: ana.get("load", path=one["path"])["page"]["version"] for one in ana.get("list")["pages"]}
    assert versions == dict.fromkeys(["own", "own-2", "secret", "secret-2", "unrelated", "unrelated-2"], 1)
