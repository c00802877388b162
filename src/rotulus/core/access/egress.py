"""The one check on what may leave the store: by export, archive, replication, a context file or a remote model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.values.governance import Denied, SpacePolicy, is_stricter
from rotulus.core.values.records import Classification, Record, RecordKind, Space, State
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal

DECLASSIFIED, CONSUMED = "classification-declassified", "classification-declassify-consumed"
ONE_SHOT, PERSISTENT = "one-shot", "persistent-for-topic-class"
ANY_TOPIC = "general"  # the topic of whatever names none
_IDS_PER_QUERY_MAX = 200  # for more records than this, reading every decision is quicker


class Surface(StrEnum):
    """The values are those that a declassification names."""

    EXPORT = "export"  # files and archives
    REPLICATION = "inac"
    MODEL = "bus"
    INTERFACE = "interface"  # context files, and reads on behalf of someone outside
    AGORA = "agora"
    WHISPER = "whisper"


class Route(NamedTuple):
    surface: Surface
    tier: Classification = Classification.COMMUNITY  # the strictest that the destination may hold
    topic: str = ANY_TOPIC
    personal: bool = False  # a person has said that their own personal records go too


class Revocations(NamedTuple):
    ids: frozenset[str]
    age: float  # seconds since the oldest of its sources was read
    budget: float  # how old it may be

    @property
    def is_stale(self) -> bool:
        return self.age > self.budget


class Terms(NamedTuple):
    """The policies and other inputs that the check needs, beside the records."""

    policies: Mapping[Space, SpacePolicy]
    revocations: Revocations
    at: Instant


class Decision(NamedTuple):
    allowed: list[Record]
    refused: dict[str, Denied]  # by record id
    declassified: dict[str, list[Record]]  # for each allowed record that needed them, the declassifications used


def goes_as_it_is(record: Record, tier: Classification) -> bool:
    """Whether the record may go to this tier with no declassification. It needs no store."""
    return not _is_quarantined(record) and not is_stricter(record.label.classification, tier)


def preview(reading: ReadTransaction, records: Sequence[Record], route: Route, terms: Terms) -> Decision:
    """What `release` would decide now. It spends no declassification, so do not send on this result alone."""
    refused, too_strict = dict[str, Denied](), list[Record]()
    for record in records:
        if denial := _absolute_refusal(reading.principal, record, route, terms):
            refused[record.id] = denial
        elif not goes_as_it_is(record, route.tier) and not _goes_with_its_owner(reading.principal, record, route):
            too_strict.append(record)
    found, used = trails(reading, [record.id for record in too_strict]), {}
    for record in too_strict:
        steps = _declassifications(record, found.get(record.id, []), route, terms)
        if isinstance(steps, Denied):
            refused[record.id] = steps
        else:
            used[record.id] = steps
    return Decision([record for record in records if record.id not in refused], refused, used)


def release(writing: WriteTransaction, records: Sequence[Record], route: Route, terms: Terms) -> Decision:
    """Decide, and record each one-shot declassification as used. Send only once the transaction has been committed."""
    from rotulus.core.access import entries

    decision = preview(writing, records, route, terms)
    for record_id, steps in decision.declassified.items():
        for step in (step for step in steps if step.entry.body["mode"]["kind"] == ONE_SHOT):
            entries.decide(writing, step.label.space, CONSUMED, {"declassification": step.id}, record_id)
    return decision


Trail = list[tuple[Record, Instant | None]]  # each declassification, and when it was used up


def trails(reading: ReadTransaction, record_ids: Sequence[str]) -> dict[str, Trail]:
    if not record_ids:
        return {}
    from rotulus.core.access import entries

    about = record_ids if len(record_ids) <= _IDS_PER_QUERY_MAX else ()
    facts = entries.decisions(reading, (DECLASSIFIED, CONSUMED), about)
    used = {fact.entry.body["declassification"]: fact.recorded_at for fact in facts if fact.entry.kind == CONSUMED}
    found = defaultdict[str, Trail](list)
    for fact in facts:
        if fact.entry.kind == DECLASSIFIED:
            found[fact.entry.about].append((fact, used.get(fact.id)))
    return found


def _is_quarantined(record: Record) -> bool:
    """A rejected fact travels, so that others reject it too. A rejected entry never left quarantine."""
    return record.state is State.QUARANTINED or (record.kind is RecordKind.ENTRY and record.state is State.REJECTED)


def _absolute_refusal(principal: Principal, record: Record, route: Route, terms: Terms) -> Denied | None:
    """The refusal that no declassification can lift, if there is one."""
    space = record.label.space
    if _is_quarantined(record):
        hint = "`rotulus quarantine` decides on entries, and `rotulus review` on facts."
        return Denied("quarantined", f"{record.id} is in quarantine.", hint)
    if route.surface is not Surface.REPLICATION or terms.policies[space].replicates:
        return None
    if space is Space.PERSONAL:
        if _goes_with_its_owner(principal, record, route):
            return None
        return Denied("space_policy_violation", "Personal records go only with their own person.", space=space)
    hint = f"The setting spaces.{space}.replication says so."
    return Denied("space_policy_violation", f"The {space} space is not replicated.", hint, space=space)


def _goes_with_its_owner(principal: Principal, record: Record, route: Route) -> bool:
    """An operator, who can read the whole store, may also put the whole store in a file."""
    if not (route.personal and principal.person) or route.tier is Classification.PUBLIC:
        return False
    if route.surface is Surface.EXPORT and principal.operator:
        return True
    is_own = record.author == principal.actor or record.label.visibility == f"private:{principal.actor}"
    return is_own and route.surface in (Surface.EXPORT, Surface.REPLICATION)


def _declassifications(record: Record, trail: Trail, route: Route, terms: Terms) -> list[Record] | Denied:
    """The declassifications that bring it to the route's tier, a step each."""
    tier, steps = record.label.classification, list[Record]()
    while is_stricter(tier, route.tier):
        tried = [(fact, _why_inert(fact, used, route, terms)) for fact, used in trail if _source(fact) is tier]
        active = [fact for fact, why in tried if not why]
        if not active:
            return _still_too_strict(record, tier, route, [why for _, why in tried])
        steps.append(min(active, key=lambda fact: fact.entry.body["mode"]["kind"] == ONE_SHOT))
        tier = Classification(steps[-1].entry.body["to"])
    return steps


def _source(fact: Record) -> Classification:
    return Classification(fact.entry.body["from"])


def _why_inert(fact: Record, used: Instant | None, route: Route, terms: Terms) -> str:
    body = fact.entry.body
    reasons = {
        "other-surface": body["surface"] != route.surface,
        "other-topic": body["topic_class"] != route.topic,
        "consumed": used is not None,
        "expired": fact.entry.expires is not None and fact.entry.expires <= terms.at,
        "revoked": not terms.revocations.ids.isdisjoint((fact.id, *body["anchors"])),
        "revocation-view-stale": terms.revocations.is_stale,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _still_too_strict(record: Record, tier: Classification, route: Route, reasons: list[str]) -> Denied:
    where, hint = {"tier": tier, "destination": route.tier}, "`rotulus declassify` allows one step, for one use."
    if reasons:
        message = f"No declassification of {record.id} holds here: {', '.join(dict.fromkeys(reasons))}."
        return Denied("declassification_scope_expired", message, hint, reasons=reasons, **where)
    if tier is Classification.PERSONAL and route.tier is Classification.PUBLIC:
        return Denied("classification_mismatch", f"{record.id} is Personal, and the destination Public.", hint, **where)
    return Denied("declassification_required", f"{record.id} is {tier}, stricter than {route.tier}.", hint, **where)
