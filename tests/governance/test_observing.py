"""Observe rules, from a file, a plugin and the package."""

import json
import subprocess
import sys

import pytest
from support.governed import Host, entry, scope
from support.rotulus import files_holding
from support.servers import Served

from rotulus import Memory, Turn
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.workspaces import Principal
from rotulus.interfaces.api.memories import get_injection

RULE = """
[shop.ordered]
message_types = ["order"]
fact_kind = "order-seen"
space = "public"
extract = { item = "$.items[0].name", coupon = "coupon.code", outcome = "@outcome" }
condition = { path = "$.state", in = ["new", "paid"] }
"""


def rules(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "observe.toml").write_text(text)


def seen(store, kind, space="public"):
    return [one["fields"] for one in store.do("query_facts", space=space, query={"fact_kind": kind})["facts"]]


def test_a_rule_records_its_phase_and_condition_with_null_for_what_is_missing(store, store_folder):
    rules(store_folder, RULE)
    order = {"state": "new", "items": [{"name": "tea"}], "coupon": "none"}
    for message in (
        {"phase": "pre-input"},
        {"payload": order | {"state": "lost"}},
        {"payload": []},
        {"outcome": "sent"},
    ):
        assert store.do("observe", {"message_type": "order", "payload": order} | message)["verdict"] == "passthrough"
    assert seen(store, "order-seen") == [{"item": "tea", "coupon": None, "outcome": "sent"}]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"public"', '"attic"'),
        ("$.items[0].name", "$.items[x"),
        ("fact_kind", "kind"),
        (" in = ", " like = "),
        ("]\n", "\n"),
    ],
)
def test_a_wrong_rule_stops_the_server_from_starting(store_folder, right, wrong):
    rules(store_folder, RULE.replace(right, wrong, 1))
    served = Served()
    with pytest.raises(InvalidInput, match=r"observe\.toml"), served.listener, served.engine, served._http, served:
        pass


def test_the_operator_overrides_a_plugin_whose_rules_need_its_passport(store, store_folder, plugin):
    declared = {"message_types": ["parcel"], "fact_kind": "parcel-seen", "space": "public", "extract": {"to": "to"}}
    plugin("parcels", f"OBSERVE_RULES = { {'sent': declared, 'again': declared}!r}")
    rules(store_folder, "[parcels]\nagain.enabled = false\nsent.extract.kg = 'kg'\n[relay.failed]\nmessage_types = []")
    message = {"message_type": "parcel", "payload": {"to": "Porto", "kg": 2}}
    assert [one["status"] for one in store.do("observe", message)["skipped"]] == ["passport_lookup_failed"]
    store.passports("sign", scope=scope("parcels", "write", kind="in-process-module"))
    store.do("observe", message)
    assert seen(store, "parcel-seen") == [{"to": "Porto", "kg": 2}]
    assert store.do("observe_rules")["warnings"] == ["The observe rule relay/failed can never match."]


def test_a_relays_status_is_its_latest_fact_and_a_poster_needs_a_passport(store):
    with Served() as server:
        relay = Host(server, server.key("relay"))

        def post(message_type, **more):
            message = {"message_type": message_type, "correlation_id": "r1", "payload": {"record_id": "7"}} | more
            return server.call(None, "POST", "/v1/host/observe", message, headers=relay.headers)

        assert post("relay.submitted")["fact_ids"] == []
        store.passports("sign", scope=scope("relay", "write", "read"))
        for status in ("submitted", "timed-out", "failed", "submitted", "confirmed"):
            post(f"relay.{status}")
            assert store.do("relay_status", correlation_id="r1")["sync_status"] == status
        store.do("write_entry", entry(artifact_kind="knowledge-artifact", tags=["tea"]))
        assert post("order", phase="pre-input", topic="tea")["annotations"] == []


def test_enrichment_annotates_with_what_the_poster_may_read(store, store_folder):
    rules(store_folder, "enrich = true")
    artifact = {"artifact_kind": "knowledge-artifact", "tags": ["tea"]}
    public, _ = (store.do("write_entry", entry(space, **artifact))["entry_id"] for space in ("public", "personal"))
    store.passports("sign", scope=scope("bot", "read"))
    asked = {"message_type": "order", "topic": "tea", "phase": "pre-input"}
    reply = store.do("observe", asked, Principal("bot", workspaces=frozenset(["shop"])))
    assert reply["verdict"] == "annotate" and [one["id"] for one in reply["annotations"]] == [public]


def test_a_hook_is_observed_and_answers_the_same_whatever_the_rules(cli, repo, store_folder):
    known = cli.json("remember", "Wombat invoices are numbered by year.")

    def hook(session):
        prompt = "Wombat invoices are numbered by year. How are invoices numbered? <private>quokka</private>"
        event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(repo.path), "prompt": prompt}
        command = [sys.executable, "-m", "rotulus", "hook", "run", "--agent", "claude-code"]
        return subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, check=True).stdout

    reply = hook("1")
    rules(store_folder, "not TOML")
    assert "numbered by year" in reply and hook("2") == reply
    rules(
        store_folder,
        "[mine.asked]\nmessage_types = ['hook.UserPromptSubmit']\nfact_kind = 'asked'\nspace = 'personal'\n"
        "extract = { prompt = 'prompt', outcome = '@outcome' }",
    )
    assert hook("3") == reply
    [fact] = cli.json("entry", "list", "--facts")["facts"]
    assert fact["fields"]["outcome"] == "annotate" and "correlation:3" in fact["tags"]
    assert files_holding("quokka", store_folder) == []
    cli.run("forget", known["id"], "--yes")
    assert files_holding("wombat", store_folder) == []


def test_middleware_calls_are_observed_by_phase(store, store_folder):
    rules(
        store_folder,
        "[app.recalled]\nmessage_types = ['middleware.recall']\nfact_kind = 'recalled'\nspace = 'personal'\n"
        "phases = ['pre-input', 'pre-send']\nextract = { query = 'query', outcome = '@outcome' }\n"
        "[app.saved]\nmessage_types = ['middleware.save']\nfact_kind = 'saved'\nspace = 'personal'\n"
        "extract = { last = 'turns[-1].text', conversation = '@correlation_id' }",
    )
    with Memory.open(workspace="shop") as memory:
        memory.add_conversation("c1", [Turn(id="1", speaker="user", text="I live in Porto.")])
        block = get_injection(memory._target, query="Where do I live?").block
    assert seen(store, "saved", "personal") == [{"last": "I live in Porto.", "conversation": "c1"}]
    assert [fact["outcome"] for fact in seen(store, "recalled", "personal")] == ["", "annotate"] and "Porto" in block
