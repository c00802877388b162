"""Labels, quarantine, the ratchet and the egress check."""

import pytest
from support.governed import Store, at, fact, label, lowering, scope
from support.models import ModelServer

from rotulus.core.access import egress
from rotulus.core.access.egress import Route, Surface
from rotulus.core.engine import AGENT, OWNER
from rotulus.core.settings import spaces
from rotulus.core.values.errors import InvalidInput, ModelUnavailable
from rotulus.core.values.records import Classification
from rotulus.core.values.workspaces import Principal
from rotulus.llm import client, remote_policy

PERSONAL, COMMUNITY, PUBLIC = Classification
BOT = Principal("bot", workspaces=frozenset(["shop"]))


def written(store, space="community", tier=None, **more):
    return store.do("write_fact", fact(space, tier, **more))["fact_id"]


def verdict(store, record_id, route, by=OWNER, real=False):
    terms = spaces.terms(store.engine, "shop")
    with store.engine.gate.write(by, store.workspace) as writing:
        check = egress.release if real else egress.preview
        refused = check(writing, [writing.cleared().records.get(record_id)], route, terms).refused
    return " ".join([refused[record_id].status, *refused[record_id].details.get("reasons", ())]) if refused else "goes"


def test_what_is_derived_takes_the_strictest_tier_and_every_subject(store, denied):
    mine, public = written(store, "personal", classification=label("Personal", ["ana"])), written(store, "public")
    made = store.do("write_fact", fact(classification=None, derived_from=[public, mine]))["fact"]
    assert (made["state"], made["classification"]["source_tier"]) == ("active", "Personal")
    assert made["classification"]["bound_subjects"] == label("Personal", ["ana"])["bound_subjects"]
    parents = [{"kind": "local-space", "space": space} for space in ("Public", "Personal")]
    assert made["classification"]["provenance"] == {"kind": "derived", "parents": parents}
    for more in ({"derived_from": [mine]}, {"classification": label(provenance=made["classification"]["provenance"])}):
        with denied("classification_mismatch"):
            store.do("write_fact", fact(**more))


def test_the_gate_never_lowers_a_tier(store):
    record_id = written(store, "personal")
    with store.engine.gate.write(OWNER, store.workspace) as writing:
        record = writing.records.get(record_id)
        writing.revise(record._replace(label=record.label._replace(classification=PUBLIC)), "laundering")
        assert writing.records.get(record_id).label.classification is PERSONAL


def test_quarantine_is_decided_once(store):
    good, bad = (written(store, "public", classification=None) for _ in range(2))
    page = store.do("quarantine_list", at("public"), limit=1)
    assert page["facts"][0]["classification"]["quarantine"]["reason"] == "no-label-at-ingress"
    assert page["next_fact_offset"] == 1 and verdict(store, good, Route(Surface.EXPORT, PERSONAL)) == "quarantined"
    assert [store.do("quarantine_accept", id=good, reason="Known.")["repeated"] for _ in range(2)] == [False, True]
    store.do("quarantine_reject", id=bad, reason="Unknown.")
    with pytest.raises(InvalidInput, match="not waiting"):
        store.do("quarantine_accept", id=bad, reason="On second thought.")
    [left] = store.do("query_facts", at("public"))["facts"]
    assert left["id"] == good and "quarantine" not in left["classification"]
    assert left["classification"]["source_tier"] == "Personal" and store.do("quarantine_list")["facts"] == []
    assert [verdict(store, one, Route(Surface.EXPORT, PERSONAL)) for one in (good, bad)] == ["goes", "quarantined"]


def test_the_ratchet_waits_for_its_date_and_clean_days_and_nothing_unauthorised_moves_it(store, denied):
    unlabelled = fact(classification=None)
    store.set("labels.mode", "strict-required")
    store.set("labels.strict-not-before", "2999-01-01")
    store.do("forget", id=store.do("write_fact", unlabelled)["fact_id"])
    store.set("labels.strict-not-before", "2020-01-01")
    store.wait(days=7)
    store.do("write_fact", unlabelled)  # only six whole days were clean
    store.wait(days=7)
    with denied("passport_lookup_failed"):
        store.do("write_fact", unlabelled, BOT)
    restarted = Store()
    with restarted.engine:
        restarted.wait(days=15)
        with denied("classification_missing"):
            restarted.do("write_fact", unlabelled)
        counted = restarted.do("space_projection", at("public"))["projection"][
            "fallback_stamped_facts_per_space_per_day"
        ]
    assert list(counted.values()) == [1, 1]


def test_egress_goes_by_space_tier_and_the_personal_flag(store):
    ids = [written(store, "personal"), written(store), written(store, "public"), written(store, "crisis", "Community")]

    def going(route, by=OWNER):
        return [verdict(store, one, route, by) == "goes" for one in ids]

    replication = Route(Surface.REPLICATION)
    assert going(replication) == going(replication._replace(personal=True), AGENT) == [False, True, True, False]
    assert going(replication._replace(personal=True)) == [True, True, True, False]
    assert going(replication._replace(personal=True), BOT) == [False, True, True, False]
    assert going(Route(Surface.EXPORT, PUBLIC, personal=True)) == [False, False, True, False]
    store.set("spaces.crisis.replication", "on")
    store.set("spaces.public.replication", "off")
    assert going(replication) == [False, True, False, True]


def test_a_declassification_holds_only_for_its_surface_topic_time_and_anchor(store, denied, tmp_path):
    record, route = written(store, "personal"), Route(Surface.EXPORT, PUBLIC)
    with denied("classification_mismatch"):
        store.do("declassify", lowering(record))
    store.do("declassify", lowering(record, "Personal", "Community"))
    assert verdict(store, record, route, real=True) == "declassification_required"  # and the first step is not used up
    second = store.do("declassify", lowering(record, ttl=60))["policy_fact_id"]
    assert verdict(store, record, route._replace(topic="other")).endswith("other-topic")
    assert verdict(store, record, route._replace(surface=Surface.AGORA)).endswith("other-surface")
    store.set("passports.revocations-file", str(tmp_path / "absent"))
    assert verdict(store, record, route, real=True).endswith("revocation-view-stale")
    store.set("passports.revocations-file", None)
    assert [verdict(store, record, route), verdict(store, record, route, real=True)] == ["goes", "goes"]
    assert verdict(store, record, route).endswith("consumed")
    store.do("declassify", lowering(record, "Personal", "Community", ttl=600))
    assert [verdict(store, record, route, real=True) for _ in range(2)] == ["goes", "goes"]
    store.passports("revoke", id=second)
    assert verdict(store, record, route).endswith("revoked")
    store.wait(seconds=601)
    assert verdict(store, record, route._replace(tier=COMMUNITY)).endswith("consumed expired")


def test_a_person_declassifies_along_the_axes_of_a_passport_whose_revocation_ends_it(store, denied):
    axes = {"surfaces": ["export"], "topic_classes": ["general"], "modes": ["one-shot"]}
    axes |= {"from_tiers": ["Community"], "to_tiers": ["Public"], "profile": "memarium-declassify@v1"}
    signed = store.passports("sign", scope=scope("bot", "declassify", spaces=["community"], kind="participant", **axes))
    record = written(store)
    for op, request in (("declassify", lowering(record, surface="agora")), ("quarantine_list", {})):
        with denied("no_profile_matched"):
            store.do(op, at("community") | request, BOT)
    with denied("operator_only"):
        store.do("declassify", at("community") | lowering(record), BOT._replace(person=False))
    store.do("declassify", at("community") | lowering(record), BOT)
    assert verdict(store, record, Route(Surface.EXPORT, PUBLIC)) == "goes"
    store.passports("revoke", id=signed["passport_id"])
    assert verdict(store, record, Route(Surface.EXPORT, PUBLIC)).endswith("revoked")


def test_a_tier_is_kept_from_a_remote_model_and_not_from_a_local_one(store, cli, transcript, tmp_path):
    marker = tmp_path / "asked"
    store.set("labels.remote-models", "Community")
    store.set("provider", "command")
    store.set("agent-command", f"touch {marker}")
    transcript().human("Never edit the generated client by hand, because the build overwrites it.")
    assert "labels.remote-models" in cli.run("crystallize").output
    with pytest.raises(ModelUnavailable, match="keeps Personal text"):
        client.converse(store.engine, "shop", "File it.", "A turn.", 10, 100)
    assert not marker.exists()
    local = ModelServer()
    try:
        for name, value in {"base-url": local.url, "provider": "openai", "model": "small"}.items():
            store.set(name, value)
        cli.run("crystallize")
        assert "generated client" in str(local.requests)
    finally:
        local.close()


def test_a_remote_embedder_is_offered_only_what_the_egress_check_releases(store, monkeypatch):
    ids = [written(store, "personal"), written(store, "personal"), written(store)]
    store.do("declassify", lowering(ids[1], "Personal", "Community", "bus"))
    store.set("labels.remote-models", "Community")
    with store.engine.gate.read(OWNER, store.workspace) as reading:
        records = dict(enumerate(map(reading.records.get, ids)))
    for model, sent in (("openai:small", [1, 2]), ("openai:small", [2]), ("ollama:small", [0, 1, 2])):
        monkeypatch.setenv("ROTULUS_EMBEDDINGS", model)
        assert list(remote_policy.to_embed(store.engine, OWNER, store.workspace, records)) == sent
