"""Checking facts against today's code."""

from collections.abc import Collection, Sequence

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.claims import Anchor, AnchorKind, Evidence, Stance
from rotulus.core.values.records import PROJECT, Check, Record, RecordKind, Ruling, State
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import Instant
from rotulus.facts import identity, publishing
from rotulus.facts.code.checkout import Checkout


def recheck(
    reading: ReadTransaction, facts: Sequence[Record], checkout: Checkout, now: Instant, tested: Collection[str] = ()
) -> list[Record]:
    """The facts whose anchors, expiry or hold have changed, with their new checks.

    Those in `tested` have been through this as they are. The history is not searched again for their anchors, and they
    have the publishing test again only if the code can change its outcome.
    """
    anchors = {check.anchor for record in facts for check in record.fact.checks}
    new_anchors = {check.anchor for record in facts if record.id not in tested for check in record.fact.checks}
    found = checkout.check(new_anchors) | checkout.check(anchors - new_anchors, whole_history=False)
    found |= {anchor: _depended_on(reading, anchor) for anchor in anchors if anchor.kind is AnchorKind.DEPENDENCY}
    evidence = reading.records.evidence([record.id for record in facts])
    checked = []
    for record in facts:
        unmerged = _is_unmerged(record, evidence[record.id].values(), checkout)
        checks = tuple(_checked(check, found.get(check.anchor), now) for check in record.fact.checks)
        checked.append(record.with_fact(checks=checks, unmerged=unmerged) if checkout.has_code else record)
    due = [
        new
        for old, new in zip(facts, checked, strict=True)
        if old.id not in tested or new != old or publishing.lacks_details(old)
    ]
    outcomes = {record.id: record for record in publishing.tested(reading, due, checkout, look_again=True)}
    changed = []
    for record in facts:
        current = outcomes.get(record.id, record)
        expired = record.fact.expires is not None and record.fact.expires <= now and record.valid_to is None
        if current != record or expired:
            changed.append(current)
    return changed


def _is_unmerged(record: Record, said: Collection[Evidence], checkout: Checkout) -> bool:
    """Whether it was said only on branches that are not merged, and no person has approved it."""
    if not said or (record.fact.verdict and record.fact.verdict.ruling is Ruling.APPROVED):
        return False
    if record.state is State.CANDIDATE and not any(checkout.tip(item.branch) for item in said):
        return record.fact.unmerged  # a deleted branch takes several calls of git, which only a believed fact is worth
    doubted = record.fact.unmerged
    return all(item.branch and not checkout.merged(item.branch, item.at, doubted=doubted) for item in said)


def _checked(check: Check, holds: bool | None, now: Instant) -> Check:
    """A clone overrides another clone's result only when its own code changes, since it may be behind or ahead."""
    here = check.here if check.told else check.holds
    if holds is None and here is not None:
        holds = False  # it has been seen, so it is not unknown but gone
    if holds == here:
        return check
    if holds == check.holds:
        return Check(check.anchor, holds, check.since)
    return check._replace(here=holds) if check.told and here is None and holds else Check(check.anchor, holds, now)


def _depended_on(reading: ReadTransaction, anchor: Anchor) -> bool | None:
    fact = reading.records.with_key(RecordKind.FACT, identity.stack_key(anchor.name), PROJECT.visibility)
    evidence = reading.records.evidence([fact.id])[fact.id].values() if fact else ()
    # A teammate's evidence may be from a branch that is not here.
    from_code = [item for item in evidence if item.voice is Voice.CODE and not item.by]
    return from_code[-1].stance is not Stance.ENDS if from_code else None
