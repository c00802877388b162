"""Promoting, forgetting, approving, declassifying, and deciding on quarantine. Each leaves a fact."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from rotulus.core.access import egress, entries
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.erase import eraser, policy
from rotulus.core.settings import spaces
from rotulus.core.status_facts import redacted
from rotulus.core.text.anonymize import anonymize
from rotulus.core.values.entries import EntryDetail, Form
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.governance import TIERS, Denied
from rotulus.core.values.records import Classification, Record, RecordKind, Space, State, new_id
from rotulus.core.values.time import SECOND, iso
from rotulus.governance import entries as entry_operations
from rotulus.governance import labels, requests, schemas
from rotulus.governance.authority import Call
from rotulus.governance.entries import Reply

PROMOTION = "promotion"
_LADDER = (Space.PERSONAL, Space.COMMUNITY, Space.PUBLIC)


def promote(call: Call, request: requests.Promote) -> Reply:
    """Copy a record into a wider space, at the same tier. The original does not change."""
    to_space = request.to_space
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        source = entry_operations.found(call, writing, request)
        _check_promotion(source, to_space)
        tier, origin = labels.derived([source])
        detail = _copied(call, source, request)._replace(about=source.id, origin=origin)
        if spaces.policy(call.engine, call.workspace.name, to_space).anonymised:
            detail = _anonymous(detail)
        copy = entries.add(writing, to_space, tier, detail, text=entry_operations.searchable(detail.form, detail.body))
        fields = {"source_id": source.id, "from_space": source.label.space, "to_space": to_space, "copy_id": copy.id}
        fact = entries.decide(writing, to_space, PROMOTION, fields | {"reason": redacted(request.reason)}, copy.id)
        [view] = entry_operations.to_views(writing, [copy])
    return {f"{detail.form}_id": copy.id, detail.form: view, "provenance_fact_id": fact.id}


def forget(call: Call, request: requests.Forget, *, standing: bool = False) -> Reply:
    """Forget a record. With `standing`, a standing approval must allow it, as the caller's passport does not."""
    from rotulus.core import workspaces
    from rotulus.facts import corrections

    with call.engine.gate.read(call.principal, call.workspace) as reading:
        record = entry_operations.found(call, reading, request)
    if record.kind is RecordKind.FACT and not standing:
        project = workspaces.named(call.engine, call.principal, call.workspace.name, create=False)
        by = (call.engine, call.principal._replace(cleared=False), project)
        done = corrections.forget(*by, record.id, request.governance_ref, implied=call.is_native)
        return _forgotten(call, record, done.facts, done.purged)
    asked = eraser.Erasure(approval=request.governance_ref, implied=call.is_native, reason=redacted(request.reason))
    choose = partial(_entry_to_forget, call, request, standing)
    erasure = eraser.erase(call.engine, call.principal, call.workspace, choose, asked)
    return _forgotten(call, record, [one.id for one in erasure.erased], erasure.purged)


def _entry_to_forget(call: Call, request: requests.Forget, standing: bool, writing: WriteTransaction) -> list[Record]:
    record = entry_operations.found(call, writing, request)
    if record.kind is not RecordKind.ENTRY:
        raise InvalidInput(f"{record.id} is a {record.kind}.", hint=f"Delete it as a {record.kind}.")
    if record.entry.form is Form.POLICY:
        message = "The store's decisions are its record of what happened, and are not forgotten."
        raise Denied("space_policy_violation", message, denial="append-only")
    if standing and not (approvals := policy.standing_for(writing, record)):
        raise Denied("no_profile_matched", "Neither a profile nor a standing approval allows forgetting it.")
    if standing and record.label.space is Space.PERSONAL:
        entries.decide(writing, Space.PERSONAL, "forgotten", {"approval": approvals[0].id}, record.id)
    return [record]


def approve(call: Call, request: requests.Decided) -> Reply:
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        record = entry_operations.found(call, writing, request)
        if record.label.space is not Space.COMMUNITY:
            raise InvalidInput(f"{record.id} is in the {record.label.space} space.", hint="Only community needs one.")
        fields = {"reason": redacted(request.reason), "issuer": call.principal.actor}
        return _approval(entries.decide(writing, Space.COMMUNITY, policy.APPROVAL, fields, record.id))


def approve_standing(call: Call, request: requests.Standing) -> Reply:
    if request.space not in (Space.PERSONAL, Space.COMMUNITY):
        message = f"In the {request.space} space, only the operator forgets."
        raise Denied("space_policy_violation", message, denial="not-delegable", space=request.space)
    scope = {"actor": request.actor, "kind": request.entry_kind, "community": request.community_id}
    scope = {name: value or policy.ANYONE for name, value in scope.items()}
    fields = {"scope": scope, "reason": redacted(request.reason), "issuer": call.principal.actor}
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        return _approval(entries.decide(writing, request.space, policy.STANDING, fields))


def approvals(call: Call, request: requests.Request) -> Reply:
    """The approvals that can still be used."""
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        single = [one for one in policy.in_force(reading, policy.APPROVAL) if reading.records.get(one.entry.about)]
        return {"approvals": list(map(_approval, (*policy.in_force(reading, policy.STANDING), *single)))}


def revoke_approval(call: Call, request: requests.Decided) -> Reply:
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        held = (one for kind in (policy.STANDING, policy.APPROVAL) for one in policy.in_force(writing, kind))
        if (approval := next((one for one in held if one.id == request.id), None)) is None:
            raise NotFound("There is no such approval in force.", hint="`rotulus space approvals` lists them.")
        fields = {"reason": redacted(request.reason), "issuer": call.principal.actor}
        entries.decide(writing, approval.label.space, policy.WITHDRAWN, fields, approval.id)
    return {"revoked": approval.id}


def declassify(call: Call, request: requests.Declassify) -> Reply:
    if TIERS.index(request.to) != TIERS.index(request.source) + 1:
        hint = "Go from Personal to Community, or from Community to Public."
        raise Denied("source_tier_immutable", "A declassification lowers a tier by exactly one step.", hint)
    fields: dict[str, Any] = redacted(request.model_dump(include={"topic_class", "evidence_ref"}, exclude_none=True))
    fields |= {"from": request.source, "to": request.to, "surface": request.surface}
    fields |= {"mode": request.mode.model_dump(exclude_none=True), "rationale": redacted(request.reason)}
    fields |= {"caller": {"passport_ref": call.authority.passport, "role": call.authority.level}}
    fields |= {"correlation_id": redacted(request.correlation_id or new_id()), "anchors": list(call.authority.anchors)}
    if anchor := request.revocation_anchor:
        fields |= {"revocation_anchor": anchor, "anchors": [*fields["anchors"], anchor]}
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        record = entry_operations.found(call, writing, request)
        _require_released(record)
        trail = [fact.entry.body for fact, _ in egress.trails(writing, [record.id]).get(record.id, [])]
        here = (one for one in trail if (one["surface"], one["topic_class"]) == (request.surface, request.topic_class))
        if request.source not in (record.label.classification, *(one["to"] for one in here)):
            message = f"{record.id} is {record.label.classification} for that surface and topic, not {request.source}."
            raise Denied("classification_mismatch", message, tier=record.label.classification)
        until = writing.now + request.mode.ttl_seconds * SECOND if request.mode.ttl_seconds else None
        fact = entries.decide(writing, record.label.space, egress.DECLASSIFIED, fields, record.id, until)
    return {"policy_fact_id": fact.id, "declassification": labels.step(fact, None)}


def quarantine_list(call: Call, request: requests.Held) -> Reply:
    limit = min(request.limit, schemas.QUERY_ITEMS_MAX)
    asked = (("entries", Form.ENTRY, request.entry_offset), ("facts", Form.FACT, request.fact_offset))
    reply: Reply = {}
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        for name, form, offset in asked:
            page = reading.records.window(
                entry_operations.narrowed(call, request, [form], [State.QUARANTINED]), limit + 1, offset
            )
            reply[name] = entry_operations.to_views(reading, page[:limit])
            reply[f"next_{form}_offset"] = offset + limit if len(page) > limit else None
    return reply


def quarantine_decide(call: Call, request: requests.Decided, state: State) -> Reply:
    """Decide on a quarantined entry, which stays Personal. A repeat changes nothing, and a reversal is refused."""
    _check_target(call, request)
    decision = "accepted" if state is State.ACTIVE else "rejected"
    kind = f"classification-quarantine-{decision}"
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        record = entry_operations.found(call, writing, request)
        if record.kind is not RecordKind.ENTRY:
            raise InvalidInput(f"{record.id} is a {record.kind}.", hint="`rotulus review` decides on those.")
        if earlier := entries.decisions(writing, [kind], [record.id]):
            return {"decision": decision, "policy_fact_id": earlier[0].id, "repeated": True}
        if record.state is not State.QUARANTINED:
            raise InvalidInput(f"{record.id} is not waiting in quarantine.", hint="It is decided, or never was there.")
        _release(writing, record, state, f"{decision} from quarantine")
        fact = entries.decide(writing, record.label.space, kind, {"reason": redacted(request.reason)}, record.id)
    return {"decision": decision, "policy_fact_id": fact.id, "repeated": False}


def _forgotten(call: Call, record: Record, ids: Sequence[str], purged: bool) -> Reply:
    rule = spaces.policy(call.engine, call.workspace.name, record.label.space).forgetting
    tombstone = record.label.space in (Space.PUBLIC, Space.CRISIS)
    return {"forgotten": list(ids), "policy": rule, "tombstone": tombstone, "purged": purged}


def _release(writing: WriteTransaction, record: Record, state: State, reason: str) -> None:
    origin = {
        name: part for name, part in record.entry.origin.items() if name != "quarantine" or state is State.REJECTED
    }
    writing.revise(record._replace(state=state, detail=record.entry._replace(origin=origin)), reason)


def _check_target(call: Call, request: requests.Decided) -> None:
    by_kind = request.target_id and request.target_kind and (request.target_kind == "entry") == bool(request.entry_kind)
    if not (call.is_native or by_kind or (request.fact_id and not request.target_kind)):
        hint = "Give fact_id, or target_kind and target_id. An entry needs entry_kind, and a fact takes none."
        raise InvalidInput("The target is not named as it must be.", hint=hint)


def _require_released(record: Record) -> None:
    if record.state in (State.QUARANTINED, State.REJECTED):
        raise Denied("quarantined", f"{record.id} is {record.state}.", "`rotulus quarantine accept` releases an entry.")


def _check_promotion(source: Record, to_space: Space) -> None:
    space = source.label.space
    if Space.CRISIS in (space, to_space):
        raise Denied("promotion_denied", "Nothing is promoted into or out of crisis.", denial="crisis-closed")
    if _LADDER.index(to_space) <= _LADDER.index(space):
        raise Denied("promotion_denied", f"The {to_space} space is no wider than {space}.", denial="not-wider")
    if source.kind is RecordKind.ENTRY and source.entry.form is Form.POLICY:
        raise Denied("promotion_denied", "The store's own decisions are not promoted.", denial="policy-fact")
    _require_released(source)
    if to_space is Space.PUBLIC and source.label.classification is Classification.PERSONAL:
        raise Denied("classification_mismatch", "What is Personal is not promoted to public.", tier="Personal")


def _copied(call: Call, source: Record, request: requests.Promote) -> EntryDetail:
    community = (request.to_community_id or call.workspace.name) if request.to_space is Space.COMMUNITY else ""
    is_entry = source.kind is RecordKind.ENTRY
    detail = source.entry if is_entry else EntryDetail(Form.FACT, f"promoted-{source.kind}", {"text": source.text})
    if detail.form is Form.ENTRY:
        payload = request.payload or schemas.parsed(schemas.Payload, detail.body["payload"])
        detail = detail._replace(
            body={**detail.body, "payload": entry_operations.payload_to_store(call, request.to_space, payload)}
        )
    elif request.payload:
        raise InvalidInput("Only an entry has a payload.", hint="Leave it out.")
    return detail._replace(community=community)


def _anonymous(detail: EntryDetail) -> EntryDetail:
    subjects = labels.subjects_of(detail.origin)
    names, body, origin = [subject["id"] for subject in subjects], dict(detail.body), dict(detail.origin)
    if detail.form is Form.FACT:
        body = _without(body, names)
    else:
        body["attributes"] = _without(body["attributes"], names)
        if not body["payload"].get("encryption"):
            body["payload"] = body["payload"] | {"body": _without(body["payload"].get("body"), names)}
    if subjects:
        unnamed = [{"kind": subject["kind"], "id": f"anonymous:{os.urandom(6).hex()}"} for subject in subjects]
        origin["bound_subjects"] = {"personal_or_community": unnamed}
    return detail._replace(body=body, origin=origin, tags=tuple(_without(list(detail.tags), names)))


def _without(value: Any, names: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {anonymize(name, names): _without(item, names) for name, item in value.items()}
    if isinstance(value, list):
        return [_without(item, names) for item in value]
    return anonymize(value, names) if isinstance(value, str) else value


def _approval(fact: Record) -> Reply:
    scope = {"scope": {"record": fact.entry.about}} | dict(fact.entry.body)
    return {"governance_ref": fact.id, "space": fact.label.space, **scope, "issued_at": iso(fact.recorded_at)}
