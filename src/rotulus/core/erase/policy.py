"""Whether a record may be forgotten, by the policy of its space, and the approvals that the policy asks for."""

import json
from collections.abc import Sequence
from typing import Any

from rotulus.core.access import entries, rules
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.values.entries import OBSERVED, Form
from rotulus.core.values.errors import Refused
from rotulus.core.values.events import EventType
from rotulus.core.values.governance import CRISIS_KEEP_DAYS_MIN, Denied
from rotulus.core.values.records import Record, RecordKind, Space
from rotulus.core.values.time import DAY, iso
from rotulus.core.values.workspaces import Principal

APPROVAL, STANDING, WITHDRAWN = "governance-approval", "standing-approval", "approval-revoked"
TOMBSTONE, SEED_KIND = "tombstone", "crisis-seed"
ANYONE = "*"
_IDS_AT_ONCE = 500
_HOW = "An approver runs `rotulus space approve {} --reason TEXT`."


def is_approver(principal: Principal) -> bool:
    return principal.person and (principal.operator or "approver" in principal.roles)


def permit(
    writing: WriteTransaction, record: Record, approval: str = "", *, implied: bool = True, reason: str = ""
) -> bool:
    """Check a request to erase a record: raise if it is not allowed, or else record who authorised it.

    With `implied`, one who could approve it need not do so first: asking is approving.
    True if it goes by an approval that was recorded before.
    """
    space = record.label.space
    if record.kind is RecordKind.DOCUMENT:
        require_own_document(writing.principal, record, "delete")
    if space is Space.COMMUNITY:
        return _approved(writing, record, approval, implied)
    if space is not Space.PERSONAL:
        if not (writing.principal.operator and writing.principal.person):
            raise Denied("operator_only", f"Only an operator may forget in the {space} space.", "Ask the operator.")
        if space is Space.CRISIS:
            _past_its_minimum(writing, record, reason)
        entries.decide(writing, space, TOMBSTONE, {"kind": kind_of(record), "reason": reason}, record.id)
    return False


def copies(reading: ReadTransaction, record_ids: Sequence[str]) -> list[Record]:
    """All that was promoted from these records, and from those copies in turn."""
    cleared, found = reading.cleared(), dict[str, Record]()
    while record_ids:
        batches = (record_ids[start : start + _IDS_AT_ONCE] for start in range(0, len(record_ids), _IDS_AT_ONCE))
        asked = (entries.where(about=batch, form=[Form.ENTRY, Form.FACT]) for batch in batches)
        new = {copy.id: copy for only in asked for copy in cleared.records.window(only) if copy.id not in found}
        found, record_ids = found | new, list(new)
    return list(found.values())


def permit_copies(writing: WriteTransaction, promoted: Sequence[Record]) -> None:
    """Check that each copy may be erased, by the policy of its own space."""
    for copy in promoted:
        permit(writing.cleared(), copy, reason="What it was promoted from is forgotten.")


def require_own_document(principal: Principal, document: Record, action: str) -> None:
    """Refuse an agent's deletion of another's document, since that would forget the memories from it."""
    is_asset = not document.document.learn and document.label.space is not Space.PERSONAL
    if not principal.person and document.author != principal.actor and not is_asset:
        raise Refused(f"Only a person may {action} a document that someone else added.", hint="Ask a person to.")


def erase_observed(writing: WriteTransaction, passages: Sequence[str]) -> None:
    """Erase a forgotten fact's words from what observe rules copied out of prompts."""
    cleared, quoted = writing.cleared(), [json.dumps(words)[1:-1] for words in passages if len(words.split()) > 2]
    for fact in cleared.records.window(entries.where(tags=[OBSERVED], form=[Form.FACT])) if quoted else ():
        if fact.label.space is not Space.CRISIS and any(map(json.dumps(fact.entry.body).__contains__, quoted)):
            cleared.erase(fact.id)


def kind_of(record: Record) -> str:
    """What a standing approval's scope names: an entry's own kind, or else fact, page, document or turn."""
    return record.entry.kind if record.kind is RecordKind.ENTRY else record.kind.value


def in_force(reading: ReadTransaction, kind: str, about: str = "") -> list[Record]:
    found = entries.decisions(reading, [kind], [about] if about else ())
    withdrawn = entries.decisions(reading, [WITHDRAWN]) if found else []
    return [approval for approval in found if approval.id not in {fact.entry.about for fact in withdrawn}]


def standing_for(reading: ReadTransaction, record: Record) -> list[Record]:
    community = record.entry.community if record.kind is RecordKind.ENTRY else ""
    asked: dict[str, Any] = {"actor": reading.principal.actor, "kind": kind_of(record), "community": community}
    return [
        approval
        for approval in in_force(reading, STANDING)
        if approval.label.space is record.label.space
        and all(approval.entry.body["scope"][name] in (ANYONE, value) for name, value in asked.items())
    ]


def _approved(writing: WriteTransaction, record: Record, named: str, implied: bool) -> bool:
    principal, own = writing.principal, in_force(writing, APPROVAL, record.id)
    if named:
        found = [approval for approval in (*own, *standing_for(writing, record)) if approval.id == named]
        if not found:
            raise _refusal("governance-ref-invalid", "That is no approval in force for this record.", record)
    else:
        found = (own if implied else []) or standing_for(writing, record)
    if found:
        fields = {"kind": kind_of(record), "approval": found[0].id}
        entries.decide(writing, Space.COMMUNITY, "forgotten", fields, record.id)
    elif implied and (is_approver(principal) or _is_responsible_for(writing, record)):
        fields = {"reason": "Asked for by its own approver.", "issuer": principal.actor}
        entries.decide(writing, Space.COMMUNITY, APPROVAL, fields, record.id)
    else:
        raise _refusal("governance-ref-required", "Forgetting in the community space needs an approval.", record)
    return bool(found)


def _is_responsible_for(reading: ReadTransaction, record: Record) -> bool:
    """An orchestrator is responsible for the wiki, and anyone for what no one else has added to or can read."""
    actor = reading.principal.actor
    if record.label.visibility in (f"private:{actor}", f"agent:{actor}"):
        return True
    if record.kind is not RecordKind.FACT and rules.is_orchestrator(reading.principal):
        return True
    # A fact is revised whenever a rival is stated, which adds nothing to it.
    adding = EventType.EVIDENCE_ADDED if record.kind is RecordKind.FACT else EventType.RECORD_REVISED
    others = {event.actor for event in reading.records.events(record.id) if event.type == adding} - {actor}
    is_by_jobs = record.kind is RecordKind.DOCUMENT and others == {rules.OWNER.actor}
    return record.author == actor and (not others or is_by_jobs)


def _past_its_minimum(writing: WriteTransaction, record: Record, reason: str) -> None:
    kept_until = record.recorded_at + CRISIS_KEEP_DAYS_MIN * DAY
    if kind_of(record) == SEED_KIND:
        raise _refusal("crisis-seed", "The crisis procedures are never forgotten.", record)
    if writing.now < kept_until:
        denial = _refusal("crisis-minimum-retention", f"It must be kept until {iso(kept_until)}.", record)
        denial.details["kept_until"] = iso(kept_until)
        raise denial
    if not reason:
        raise _refusal("reason-required", "Forgetting in the crisis space needs a reason.", record)


def _refusal(denial: str, message: str, record: Record) -> Denied:
    hint = _HOW.format(record.id) if record.label.space is Space.COMMUNITY else ""
    return Denied("space_policy_violation", message, hint, denial=denial, space=record.label.space)
