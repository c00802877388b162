"""Storing conversation turns and reconciling the claims in them. Every source of turns goes through here."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import retention
from rotulus.core.values.claims import Claim, Stance
from rotulus.core.values.episodes import CONTINUES, Work
from rotulus.core.values.records import PROJECT, TURNS, Label, Period, Record, RecordKind, State, TurnDetail, new_id
from rotulus.core.values.steps import Step, Voice
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import erasure, extract, publishing, withdrawal
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.identity import GAP, Blocklist
from rotulus.facts.reconcile import Reconciler

_COMMITTED_LOG_WEIGHT = 0.1


class IncomingTurn(NamedTuple):
    step: Step  # screened
    key: str
    speaker: str
    metadata: Mapping[str, Any] = MappingProxyType({})
    work: Work | None = None
    utc_offset: int = 0  # in seconds


class PeopleLearner(Protocol):
    """Learns memories about the people in a conversation."""

    def is_left_to_memories(self, claim: Claim) -> bool: ...

    def learn_turns(
        self,
        writing: WriteTransaction,
        turns: Sequence[IncomingTurn],
        visibility: str,
        *,
        resent: bool,
    ) -> None: ...


class TurnBatch(NamedTuple):
    """Consecutive steps of one conversation, and how its turns are kept."""

    said: Sequence[IncomingTurn]
    label: Label
    reader: str = ""
    visibility_of_facts: str = PROJECT.visibility  # an owner's transcripts are private, and what they teach is not
    people: PeopleLearner | None = None  # for an application's conversation, which tells of the people in it
    adds_work: bool = False  # turns that are already stored, but without their tool calls, are given them


def ingest(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    intake: TurnBatch,
    checkout: Checkout,
    local_state: Mapping[str, str] | None = None,
) -> int:
    """Returns how many turns were new. Progress is saved with them, so that a crash loses and repeats nothing."""
    with engine.gate.read(principal, workspace) as reading:
        intake = without_forgotten(reading, intake)
    claims = claims_in(intake, checkout)
    before = retention.horizon(engine, workspace)
    # What a power cut takes of a transcript is read again, so those writes reach the disk together, at the run's end.
    with engine.gate.write(principal, workspace, flush=not intake.reader) as writing:
        added = keep(writing, intake._replace(said=[s for s in intake.said if before is None or s.step.at >= before]))
        learn(writing, intake, claims, resent=added < len(intake.said))
        if local_state:
            writing.put_local_state(local_state)
    return added


def claims_in(intake: TurnBatch, checkout: Checkout) -> list[Claim]:
    claims = extract.claims([said.step for said in intake.said], checkout) if intake.said else []
    if authors := {said.step.id: said.step.author for said in intake.said if said.step.author}:
        claims = [_credited(claim, authors) for claim in claims if not claim.personal]
    return [claim for claim in claims if not (intake.people and intake.people.is_left_to_memories(claim))]


def _credited(claim: Claim, authors: Mapping[str, str]) -> Claim:
    """Credit claims from a committed chat log to its author, with a weight too low to be believed unreviewed."""
    evidence = (
        item._replace(by=authors[item.ref], weight=_COMMITTED_LOG_WEIGHT, origin=publishing.COMMITTED_LOG)
        if item.ref in authors
        else item
        for item in claim.evidence
        if item.ref not in authors or item.stance is not Stance.ENDS
    )
    return claim._replace(evidence=tuple(evidence))


def learn(writing: WriteTransaction, intake: TurnBatch, claims: Sequence[Claim], *, resent: bool) -> None:
    reconciler = Reconciler(writing, intake.visibility_of_facts)
    for claim in claims:
        reconciler.absorb(claim)
    reconciler.settle()
    if intake.people:
        intake.people.learn_turns(writing, intake.said, intake.visibility_of_facts, resent=resent)


def without_forgotten(reading: ReadTransaction, intake: TurnBatch) -> TurnBatch:
    blocklist = Blocklist(reading)
    if not blocklist.has_forgotten:
        return intake
    cleaned = []
    for said in intake.said:
        held = reading.records.with_key(RecordKind.TURN, said.key, intake.label.visibility)
        text = held.text if held and GAP in held.text else erasure.without_forgotten(blocklist, said.step.text)
        if blocklist.forgot_turn(intake.label.visibility, said.key, said.step):
            text = ""
        work = erasure.work_without_forgotten(blocklist, said.work)
        cleaned.append(said._replace(step=said.step._replace(text=text), work=work))
    return intake._replace(said=cleaned)


def _correct(writing: WriteTransaction, record: Record, said: IncomingTurn) -> None:
    """Replace a turn's text. The old text is erased, since `forget` could no longer find it by search."""
    again, reason = record._replace(text=said.step.text, metadata=said.metadata), "its caller sent it again"
    if again.text == record.text:
        writing.revise(again, reason)
    else:
        withdrawal.withdraw_corrected(writing, record, again.text)
        writing.erase(record.id, purge=False)
        writing.add(again, reason=reason)


def _note_origin(writing: WriteTransaction, said: IncomingTurn, label: Label) -> None:
    """A fork repeats another conversation's turns, and must not be told them as history."""
    record = writing.records.with_key(RecordKind.TURN, said.key, label.visibility)
    if record and record.parent != said.step.conversation and said.step.voice is not Voice.PLAN:
        writing.put_local_state({CONTINUES + said.step.conversation: record.parent})


def _add_work(writing: WriteTransaction, said: IncomingTurn, label: Label) -> None:
    record = writing.records.with_key(RecordKind.TURN, said.key, label.visibility)
    if record and not record.turn.work:
        detail = record.turn._replace(work=said.work, subagent=said.step.subagent, branch=said.step.branch)
        writing.revise(record._replace(detail=detail), "its tool calls were read")


def _without_copies(new: list[IncomingTurn], stored: Sequence[Record], reader: str) -> list[IncomingTurn]:
    """Leave out the turns whose text another reader has already stored."""
    copies = {" ".join(turn.text.split()) for turn in stored if turn.turn.reader != reader}
    return [said for said in new if not copies or " ".join(said.step.text.split()) not in copies]


def keep(writing: WriteTransaction, intake: TurnBatch) -> int:
    """Store the turns, and count the new ones."""
    spoken = {said.key: said for said in intake.said if said.step.voice is not Voice.TOOL and said.step.text.strip()}
    mine = TURNS._replace(visibility=intake.label.visibility)
    held = writing.records.keys_held(mine, list(spoken))
    if not intake.reader:  # a caller who sends a turn's id again is correcting it
        for key in held:
            if record := writing.records.with_key(RecordKind.TURN, key, intake.label.visibility):
                _correct(writing, record, spoken[key])
    if held and intake.reader:
        _note_origin(writing, spoken[min(held)], intake.label)
    if intake.adds_work:
        for key in held:
            _add_work(writing, spoken[key], intake.label)
    new = [said for key, said in spoken.items() if key not in held]
    if not new:
        return 0
    conversation = new[0].step.conversation
    position = writing.records.next_position(conversation, intake.label.visibility)
    if position and intake.reader:  # the same conversation, saved in another format
        new = _without_copies(new, writing.records.all(mine._replace(parent=conversation)), intake.reader)
    for offset, (step, key, speaker, metadata, work, utc_offset) in enumerate(new):
        detail = TurnDetail(
            step.id, speaker, step.voice, intake.reader, step.subagent, work, branch=step.branch, utc_offset=utc_offset
        )
        fields = (RecordKind.TURN, key, step.text, intake.label, State.ACTIVE, "", (Period(step.at),), 0, detail)
        writing.add(Record(new_id(), *fields, parent=conversation, position=position + offset, metadata=metadata))
    return len(new)
