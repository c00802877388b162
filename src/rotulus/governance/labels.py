"""Classification labels of entries: validating them, giving a default, and showing one with its history."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rotulus.core.access import entries
from rotulus.core.access.egress import Trail
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.entries import Form
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.governance import TIER_OF_SPACE, Denied, is_stricter, strictest
from rotulus.core.values.records import Classification, Record, RecordKind, Space, State
from rotulus.core.values.time import DAY, iso
from rotulus.governance import schemas

STAMPED = "classification-stamped"
Origin = dict[str, Any]


def for_write(
    engine: Engine, writing: WriteTransaction, space: Space, given: schemas.Label | None, parents: Sequence[Record]
) -> tuple[Classification, Origin]:
    if held := [parent for parent in parents if parent.state in (State.QUARANTINED, State.REJECTED)]:
        raise Denied("quarantined", f"{held[0].id} is in quarantine or rejected, so nothing is derived from it.")
    if given is None and parents:
        return derived(parents)
    if given is None:
        return _stamped(engine, writing, space)
    floor = strictest([_tier_of(given.provenance, given.source_tier), *(one.label.classification for one in parents)])
    _check(given, floor)
    return given.source_tier, given.model_dump(
        mode="json", include={"provenance", "bound_subjects", "quarantine"}, exclude_none=True
    )


def local(space: Space, tier: Classification) -> Origin:
    subjects = projected([]) if tier is Classification.PUBLIC else {"personal_or_community": []}
    return {"provenance": {"kind": "local-space", "space": space.title()}, "bound_subjects": subjects}


def derived(parents: Sequence[Record]) -> tuple[Classification, Origin]:
    """The label of derived data: the strictest tier of its sources, and all their subjects."""
    tier, origins = strictest(parent.label.classification for parent in parents), list(map(origin_of, parents))
    if len(origins) == 1:
        return tier, {name: origins[0][name] for name in ("provenance", "bound_subjects")}
    named = {json.dumps(one): one for origin in origins for one in subjects_of(origin)}
    subjects = projected([]) if tier is Classification.PUBLIC else {"personal_or_community": list(named.values())}
    # Only where each parent is kept, so that a long line of derivations does not make the label grow.
    places = [local(space, tier)["provenance"] for space in dict.fromkeys(one.label.space for one in parents)]
    provenance = {"kind": "derived", "parents": [places[0], places[-1]]}
    for place in places[1:-1]:
        provenance = {"kind": "derived", "parents": [provenance, place]}
    return tier, {"provenance": provenance, "bound_subjects": subjects}


def origin_of(record: Record) -> Mapping[str, Any]:
    own = record.entry.origin if record.kind is RecordKind.ENTRY else None
    return own or local(record.label.space, record.label.classification)


def subjects_of(origin: Mapping[str, Any]) -> list[dict[str, str]]:
    return list(origin["bound_subjects"].get("personal_or_community", ()))


def projected(subjects: Sequence[Mapping[str, str]]) -> dict[str, Any]:
    """Hash the subjects with a salt that is then discarded, so that they cannot be matched or guessed."""
    digest = hashlib.sha256(os.urandom(16 if subjects else 0) + json.dumps(subjects).encode()).hexdigest()
    kinds = {"redacted_refs": [{"kind": subject["kind"]} for subject in subjects]} if subjects else {}
    return {"public_projection": {"subject_set_hash": digest, "count": len(subjects), **kinds}}


def view(record: Record, trail: Trail, effective: Classification | None = None) -> dict[str, Any]:
    """Only a read that has passed the egress check shows an effective tier below the source's."""
    source, origin = record.label.classification, dict(origin_of(record))
    if effective is Classification.PUBLIC and source is not effective:
        origin["bound_subjects"] = projected(subjects_of(origin))
    tiers = {"source_tier": source, "effective_tier": effective or source}
    return {"schema": "classification.v1", **tiers, **origin, "declassify_trail": [step(*item) for item in trail]}


def step(fact: Record, used: int | None) -> dict[str, Any]:
    body, until = {name: value for name, value in fact.entry.body.items() if name != "anchors"}, fact.entry.expires
    body |= {"fact_id": fact.entry.about, "issued_at": iso(fact.recorded_at)}
    body |= {"revocation_anchor": body.get("revocation_anchor", fact.id)}
    body |= {"mode": body["mode"] | {"consumed_at": iso(used)}} if used else {}
    return body | ({"expires_at": iso(until)} if until else {})


def is_strict(engine: Engine, reading: ReadTransaction) -> bool:
    """Whether labels are required. It is read from stored facts, so a restart or a refused call cannot change it."""
    mode, first_day, days = (
        engine.settings.get(f"labels.{name}", reading.workspace.name)
        for name in ("mode", "strict-not-before", "clean-days")
    )
    if mode != "strict-required" or iso(engine.clock())[:10] < first_day:
        return False
    last = reading.cleared().records.window(entries.where(kind=[STAMPED], form=[Form.POLICY]), 1, newest=True)
    return not last or not int(days) or engine.clock() // DAY - last[0].recorded_at // DAY > int(days)


def stamps(reading: ReadTransaction, space: Space) -> dict[str, int]:
    """How many unlabelled writes there were, by `YYYY-MM-DD:space`."""
    found = reading.records.window(entries.where(kind=[STAMPED], form=[Form.POLICY], space=[space]))
    return dict(Counter(f"{iso(fact.recorded_at)[:10]}:{space}" for fact in found))


def _stamped(engine: Engine, writing: WriteTransaction, space: Space) -> tuple[Classification, Origin]:
    if is_strict(engine, writing):
        raise Denied("classification_missing", "This store takes no write without a label.", "Send `classification`.")
    entries.decide(writing, space, STAMPED, {})
    engine.on_unlabelled(space.value)
    engine.notice_once("labels", "Entries come without labels, and wait in quarantine. See `rotulus quarantine list`.")
    return Classification.PERSONAL, {
        "provenance": {"kind": "ingress", "surface": "operator-stamp"},
        "bound_subjects": {"personal_or_community": []},
        "quarantine": {"reason": "no-label-at-ingress", "entered_at": iso(writing.now)},
    }


def _check(label: schemas.Label, floor: Classification) -> None:
    subjects, is_public = label.bound_subjects, label.effective_tier is Classification.PUBLIC
    if label.effective_tier is not label.source_tier or label.declassify_trail:
        hint = "Write it at its source tier, and then declassify it."
        raise Denied("source_tier_immutable", "A write cannot bring its own declassification.", hint)
    if is_public and subjects.personal_or_community is not None:
        raise Denied("bound_subjects_not_public", "A Public label names no subjects.", "Send a public_projection.")
    if (subjects.public_projection is not None, subjects.personal_or_community is None) != (is_public, is_public):
        hint = "Public takes public_projection, and the other tiers personal_or_community."
        raise InvalidInput("The label's bound_subjects do not fit its tier.", hint=hint)
    if is_stricter(floor, label.source_tier):
        message = f"What is derived from {floor} material is {floor} too."
        raise Denied("classification_mismatch", message, "Label it so, and then declassify it.", tier=floor)


def _tier_of(
    origin: schemas.LocalSpace | schemas.Ingress | schemas.Derived, claimed: Classification, *, is_parent: bool = False
) -> Classification:
    if isinstance(origin, schemas.Derived):
        return strictest(_tier_of(parent, claimed, is_parent=True) for parent in origin.parents)
    return TIER_OF_SPACE[Space(origin.space.lower())] if is_parent and origin.kind == "local-space" else claimed
