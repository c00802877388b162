"""Taking in the facts that a client has learned on its own machine. They are screened and reconciled like any."""

from collections.abc import Sequence
from dataclasses import dataclass

from rotulus.access.workspace import Writing
from rotulus.distill import extract, identity, screen
from rotulus.distill.reconcile import EVIDENCE_PER_FACT_MAX, Reconciler
from rotulus.engine.core import Engine
from rotulus.model.claims import Anchor, Claim, Evidence, Source
from rotulus.model.errors import InvalidInput
from rotulus.model.limits import FACT_CHARS_MAX
from rotulus.model.records import PROJECT, Check
from rotulus.model.steps import Voice
from rotulus.model.time import is_instant
from rotulus.model.workspaces import Principal, Workspace

_ANCHORS_MAX = 20


@dataclass(frozen=True, kw_only=True)
class Learned:
    claim: Claim
    checks: tuple[Check, ...] = ()  # what the client's checkout says of its anchors


def take(engine: Engine, principal: Principal, workspace: Workspace, learned: Sequence[Learned]) -> int:
    """Count those that were taken: not what was rejected or forgotten here, nor an older word of the code."""
    checked = [(_screened(item.claim, principal), _checks(item.checks)) for item in learned]
    with engine.gate.write(principal, workspace) as writing:
        reconciler, taken = Reconciler(writing), 0
        for claim, checks in checked:
            if not _is_outdated(writing, claim) and (fact_id := reconciler.absorb(claim)):
                record, taken = reconciler.current(fact_id), taken + 1
                newest = tuple(
                    max(held, checks.get(held.anchor, held), key=lambda check: check.since)
                    for held in record.fact.checks
                )
                if newest != record.fact.checks:
                    reconciler.touch(record.with_fact(checks=newest))
        reconciler.settle()
    return taken


def _is_outdated(writing: Writing, claim: Claim) -> bool:
    """A clone that is behind must not bring back what the code has since dropped."""
    offered = [item.at for item in claim.evidence if item.voice is Voice.CODE]
    held = identity.existing(writing, claim, PROJECT.visibility) if offered else None
    evidence = writing.records.evidence([held.id])[held.id].values() if held else ()
    return any(item.voice is Voice.CODE and item.at > max(offered) for item in evidence)


def _screened(claim: Claim, principal: Principal) -> Claim:
    times = (*(item.at for item in claim.evidence), claim.expires or 0)
    shares = (claim.salience, *(item.weight for item in claim.evidence))
    too_many = len(claim.evidence) > 4 * EVIDENCE_PER_FACT_MAX or len(claim.anchors) > _ANCHORS_MAX
    if too_many or not all(map(is_instant, times)) or not all(0 <= share <= 1 for share in shares):
        raise InvalidInput("A fact has a time, weight or list that is out of range.", hint="Nothing was stored.")
    words = {name: _words(value) for name, value in claim._asdict().items() if type(value) is str}
    return claim._replace(
        **words,  # type: ignore[arg-type]
        evidence=tuple(_evidence(item, principal) for item in claim.evidence),
        anchors=tuple(Anchor(kind, _words(name)) for kind, name in claim.anchors),
        suspect=claim.suspect or extract.looks_injected(words["text"]),
    )


def _evidence(item: Evidence, principal: Principal) -> Evidence:
    """A person's own word to Rotulus outweighs others', so an agent cannot pass its own for one."""
    return item._replace(
        ref=_words(item.ref),
        origin=_words(item.origin),
        successor=_words(item.successor),
        branch="",
        voice=Voice.AGENT if item.source is Source.DIRECT and not principal.person else item.voice,
    )


def _checks(checks: Sequence[Check]) -> dict[Anchor, Check]:
    return {check.anchor: check for check in checks if is_instant(check.since)}


def _words(text: str) -> str:
    return screen.shorten(screen.text(text), FACT_CHARS_MAX)
