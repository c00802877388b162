"""Merging claims into the known facts: a repeat adds evidence, a replacement retires a fact, and the rest are new."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.text import screen, triggers
from rotulus.core.values.claims import INCIDENTAL, SUGGESTIONS, Claim, Evidence, FactKind, Rivalry, Source, Stance
from rotulus.core.values.errors import NotFound
from rotulus.core.values.records import (
    FACTS,
    PROJECT,
    Check,
    FactDetail,
    Label,
    Period,
    Record,
    RecordKind,
    Ruling,
    State,
    new_id,
    personal,
)
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import Instant
from rotulus.facts import identity, memory_rules, publishing, tool_dependencies
from rotulus.facts.trust import Case, judge

# A fact that is said in every session keeps its first and its latest evidence.
EVIDENCE_PER_FACT_MAX = 50
# A fact is weighed against this many earlier facts of its slot, and as many later ones.
RIVALS_MAX = 12
CODE_STATE_KEY = "code"  # set once this store has read the code of a clone of its own
_ROUNDS_MAX = 6
_FOR_EVER = 1 << 62


class Reconciler:
    """Gathers changes to facts within one transaction. `settle` judges them and all that they affect."""

    def __init__(self, writing: WriteTransaction, visibility: str = PROJECT.visibility) -> None:
        """New facts have this visibility, unless they are personal."""
        # A fact is judged the same whoever asks, so other people's unshared facts count too.
        self._writing, self._visible = writing.with_withheld(), writing
        self._label, self._records = PROJECT._replace(visibility=visibility), self._writing.records
        self._blocklist = identity.Blocklist(self._writing)
        self._touched: dict[str, Record] = {}
        self._added: dict[str, Record] = {}
        self._former: list[Record] = []

    def absorb(
        self, claim: Claim, *, even_if_blocked: bool = False, metadata: Mapping[str, Any] | None = None
    ) -> str | None:
        """Merge one claim in. Returns the id of its fact, or None if that was rejected or forgotten."""
        claim = screen.claim(claim)
        if not claim.text or not claim.evidence or (not even_if_blocked and self._blocklist.against(claim)):
            return None
        evidence = (
            item._replace(successor="", quote=identity.GAP) if self._names_forgotten(item) else item
            for item in claim.evidence
        )
        return self._absorb(claim._replace(evidence=tuple(evidence)), metadata or {})

    def absorb_code(self, claims: Iterable[Claim]) -> None:
        """Replace all evidence from the code with these claims."""
        is_known = partial(identity.existing, self._writing, visibility=self._label.visibility)
        wanted = (claim for claim in claims if claim.salience > INCIDENTAL or is_known(claim))
        stated = {self.absorb(claim) for claim in wanted}
        others = [record for record in self._records.all(FACTS) if record.id not in stated]
        evidence = self._records.evidence([record.id for record in others])
        for record in others:
            from_code = [item for item in evidence[record.id].values() if item.voice is Voice.CODE]
            # What only another clone has seen may be in commits that this one does not have yet.
            own = [item for item in from_code if not item.by]
            if own and own[-1].stance is not Stance.ENDS:
                last = own[-1]
                ended = last._replace(at=max(self._writing.now, last.at + 1), stance=Stance.ENDS, by="")
                files = [item.ref for item in own if item.source is Source.FILE]
                ended = ended._replace(source=Source.FILE, ref=files[-1] if files else ".", quote="")
                self._writing.change_evidence(record.id, [ended])
                self.touch(record)
            elif any(item.by for item in from_code):
                self.touch(record)

    def current(self, record_id: str) -> Record:
        """A fact that `absorb` named, with the changes that have not been written yet."""
        found = self._touched.get(record_id) or self._added.get(record_id) or self._records.get(record_id)
        if found is None:
            raise NotFound(f"There is no fact {record_id!r}.")
        return found

    def touch(self, record: Record) -> None:
        """Mark this version of a fact to be judged and written by `settle`."""
        self._touched[record.id] = record

    def touch_related(self, record: Record) -> None:
        """Mark this fact, if it still exists, and every fact that it affected, to be judged again."""
        self._former.append(record)

    def adopt(self, record: Record, evidence: Sequence[Evidence]) -> None:
        """Add a fact that already has an id and a key, from another store."""
        record, reason = self._judged(record, evidence)
        record = self._writing.add(record, evidence, reason)
        if record.fact.slot or record.fact.entities or record.fact.kind is FactKind.STACK:
            self.touch_related(record)

    def settle_until_stable(self) -> None:
        """Settle repeatedly until nothing changes, so that the outcome does not depend on the order."""
        for _ in range(_ROUNDS_MAX):
            self._former = self.settle()
            if not self._former:
                return
        self._former = []

    def settle(self) -> list[Record]:
        """Judge and write the marked facts. Returns those that changed."""
        while self._former:
            record = self._former.pop()
            around = (*self._rivals(record), *self._parts(record), *self._dependants(record, has_ended=True))
            for other in filter(None, map(self._records.get, {record.id, *(one.id for one in around)})):
                self._touched.setdefault(other.id, other)
        stored = {id: held for id in self._touched if (held := self._records.get(id))}
        self._touched = {id: self._touched[id] for id in stored}
        # Rivals find each other by the stored slot, so those of a fact that changes slots are judged once it has.
        for record in self._touched.values():
            if record.fact.slot != stored[record.id].fact.slot:
                self._former += [stored[record.id], record]
        for record in list(self._touched.values()):
            rivals = self._rivals(record)
            # What comes after a long-replaced fact's successor changes nothing for it.
            rivals = [r for r in rivals if not (r.successor and r.valid_to and r.valid_to < record.periods[0].start)]
            for affected in (*rivals, *self._parts(record), *self._dependants(record)):
                self._touched.setdefault(affected.id, affected)
        for record in memory_rules.inferred_from(self._writing, self._touched.values()):
            self._touched.setdefault(record.id, record)
        known: dict[str, Case] = {}
        changed = []
        for record in sorted(self._touched.values(), key=_judging_order):
            before = self._writing.sequence
            revised = self._writing.revise(*self._judged(record, known=known))
            if self._writing.sequence != before:
                changed.append(revised)
        self._touched.clear()
        self._added.clear()
        self._visible.index.changed()
        return changed + self.settle() if self._former else changed

    def _absorb(self, claim: Claim, metadata: Mapping[str, Any]) -> str:
        label = personal(self._writing.principal.actor) if claim.personal else self._label
        label = memory_rules.label(label) if claim.about else label
        found = self._existing(claim, label.visibility)
        while found and (verdict := found.fact.verdict) and verdict.ruling is Ruling.MERGED:
            if (kept := self._visible.records.get(verdict.note)) is None:
                break
            found = kept
        if any(item.source is Source.DIRECT and item.at == self._writing.now for item in claim.evidence):
            at = self.time_after_evidence(claim.slot, label.visibility, found)
            claim = claim._replace(evidence=tuple(item._replace(at=at) for item in claim.evidence))
        if found is None:
            return self._add_new(claim, label, metadata)
        record = self._touched.get(found.id, found)
        held = self._records.evidence([record.id])[record.id]
        added, withdrawn = _evidence_changes(held, claim.evidence, by_origin=claim.about is not None)
        if added or withdrawn:
            self._writing.change_evidence(record.id, added, withdrawn)
        merged = self._merged(record, list(held.values()), claim)
        merged = merged._replace(metadata={**record.metadata, **metadata}, leased=False)
        if readers := merged.fact.private_to:
            merged = merged.with_fact(private_to=tuple(sorted({*readers, self._writing.principal.actor})))
        if added or withdrawn or merged != record:
            self.touch(merged)
        return record.id

    def _existing(self, claim: Claim, visibility: str) -> Record | None:
        """Someone else's unshared fact is joined only by its exact key, as a similar one may say more."""
        if self._visible is not self._writing:
            self._visible.index.changed()
            if same := self._records.with_key(RecordKind.FACT, identity.key(claim), visibility):
                return same
        return identity.existing(self._visible, claim, visibility)

    def _add_new(self, claim: Claim, label: Label, metadata: Mapping[str, Any]) -> str:
        periods = (Period(min(item.at for item in claim.evidence)),)
        fields = (RecordKind.FACT, identity.key(claim), claim.text, label, State.CANDIDATE, "", periods, 0)
        record = Record(new_id(), *fields, self._detail(claim), metadata=metadata)
        rivals = self._rivals(record)
        record, reason = self._judged(record, claim.evidence, rivals=rivals)
        self._added[record.id] = record = self._writing.add(record, claim.evidence, reason)
        harmless = all(item.stance is Stance.HOLDS for item in claim.evidence) and (
            not rivals or all(fact.fact.rivalry is Rivalry.COEXIST for fact in (record, *rivals))
        )
        if claim.kind is FactKind.STACK or record.fact.entities or not harmless:
            self.touch(record)
        return record.id

    def _names_forgotten(self, item: Evidence) -> bool:
        return bool(item.successor) and self._blocklist.forgot_stack(item.successor)

    def _detail(self, claim: Claim) -> FactDetail:
        return FactDetail(
            claim.kind,
            claim.subject or self._writing.workspace.title,
            claim.predicate,
            claim.object,
            scope=claim.scope,
            slot=claim.slot,
            rivalry=claim.rivalry,
            salience=claim.salience,
            suspect=claim.suspect,
            expires=claim.expires,
            entities=identity.entities(claim),
            keywords=identity.keywords(claim),
            gives_up=claim.gives_up,
            part=claim.part,
            about=claim.about,
            checks=tuple(Check(anchor) for anchor in dict.fromkeys(claim.anchors)),
        )

    def _merged(self, record: Record, held: Sequence[Evidence], claim: Claim) -> Record:
        """The fact takes the wording of its best source, unless a person has settled it."""
        if claim.about:
            return memory_rules.restated(record, held, claim)
        old, new = record.fact, self._detail(claim)
        by_code = any(item.voice is Voice.CODE for item in claim.evidence)
        best, offered = max(map(authority, held), default=()), max(map(authority, claim.evidence))
        if (offered > best or (by_code and offered[:2] == best[:2])) and not old.verdict:
            known = {check.anchor: check for check in old.checks}
            record = record._replace(text=claim.text).with_fact(
                **{name: getattr(new, name) for name in ("kind", "subject", "predicate", "object", "entities")},
                keywords=new.keywords,
                gives_up=new.gives_up,
                part=new.part,
                suspect=new.suspect,
                checks=tuple(known.get(check.anchor, check) for check in new.checks),
            )
        spoken = any(item.voice is not Voice.CODE for item in held)
        return record.with_fact(
            keywords=tuple(dict.fromkeys([*record.fact.keywords, *triggers.among(old.keywords), *claim.applies_to])),
            salience=new.salience if by_code and not spoken else max(old.salience, new.salience),
            slot=old.slot or new.slot,
            rivalry=old.rivalry if old.slot else new.rivalry,
            expires=old.expires and new.expires and max(old.expires, new.expires),
        )

    def _judged(
        self,
        record: Record,
        evidence: Sequence[Evidence] | None = None,
        *,
        rivals: Sequence[Record] | None = None,
        known: dict[str, Case] | None = None,
    ) -> tuple[Record, str]:
        """`known` holds the evidence that has been read already."""
        known = {} if known is None else known

        def case_of(fact: Record) -> Case:
            known[fact.id] = found = Case(fact, known[fact.id].evidence) if fact.id in known else self._case(fact)
            return found

        case = case_of(record) if evidence is None else Case(record, self._counted(evidence))
        others = [case_of(rival) for rival in (self._rivals(record) if rivals is None else rivals)]
        if self._has_own_code:
            checks = (
                check._replace(holds=True) if check.told and check.here else check for check in record.fact.checks
            )
            case = case._replace(record=record.with_fact(checks=tuple(checks)))
        judged, reason = judge(case, others, lambda name: self._successor(record, name), self._writing.now)
        judged = judged.with_fact(checks=record.fact.checks)
        judged = memory_rules.with_sources(judged, case.evidence)
        return publishing.with_outcome(self._writing, judged, case.evidence), reason

    @cached_property
    def _has_own_code(self) -> bool:
        return CODE_STATE_KEY in self._writing.local_state(CODE_STATE_KEY)

    def _counted(self, evidence: Iterable[Evidence]) -> list[Evidence]:
        """The evidence that counts here. A teammate's code may be on a branch that never reaches this clone."""
        evidence = list(evidence)
        if not any(item.by and item.voice is Voice.CODE for item in evidence) or not self._has_own_code:
            return evidence
        counted = [item for item in evidence if not (item.by and item.voice is Voice.CODE)]
        return counted or [item._replace(weight=0.0) for item in evidence]

    def _case(self, record: Record) -> Case:
        """A fact about a part ("the API uses Redis") also gets the evidence from the code, and ends with the whole."""
        evidence = self._counted(self._records.evidence([record.id])[record.id].values())
        if record.fact.about:
            return Case(record, [*evidence, *memory_rules.endings(self._writing, record, evidence)])
        whole = self._stack_fact(record.fact.object, record) if record.fact.kind is FactKind.STACK else None
        if whole and whole.id != record.id:
            since = min((item.at for item in evidence), default=0)
            inherited = self._counted(self._records.evidence([whole.id])[whole.id].values())
            evidence += [e for e in inherited if e.voice is Voice.CODE or (e.stance is Stance.ENDS and e.at > since)]
        return Case(record, [*evidence, *tool_dependencies.endings(self._writing, record, evidence)])

    def _successor(self, record: Record, name: str) -> Case | None:
        if record.fact.about:  # its successor is named by its id
            found = self._records.get(name)
        else:
            found = self._stack_fact(name, record, record.fact.subject) or self._stack_fact(name, record)
        return self._case(found) if found else None

    def _stack_fact(self, name: str, beside: Record, subject: str = "") -> Record | None:
        return self._records.with_key(RecordKind.FACT, identity.stack_key(name, subject), beside.label.visibility)

    def _rivals(self, record: Record) -> list[Record]:
        slot, visibility = record.fact.slot, record.label.visibility
        found = self._records.in_slot(slot, visibility, record.valid_from, RIVALS_MAX) if slot else []
        return [self._touched.get(rival.id, rival) for rival in found if rival.id != record.id]

    def _parts(self, record: Record) -> list[Record]:
        if record.fact.kind is not FactKind.STACK or record.key != identity.stack_key(record.fact.object):
            return []
        return self._records.keyed_from(RecordKind.FACT, record.key, record.label.visibility)

    def _dependants(self, record: Record, *, has_ended: bool = False) -> list[Record]:
        is_stack = record.fact.kind is FactKind.STACK
        said = self._records.evidence([record.id])[record.id].values() if is_stack and not has_ended else ()
        has_ended = has_ended or any(item.stance is Stance.ENDS for item in said)
        return tool_dependencies.dependants(self._writing, record, has_ended=has_ended)

    def time_after_evidence(self, slot: str, visibility: str, fact: Record | None) -> Instant:
        """A time for a person's statement that is later than all related evidence, even if another clock ran ahead."""
        rivals = self._records.in_slot(slot, visibility, _FOR_EVER, RIVALS_MAX) if slot else []
        known = [*rivals, *filter(None, [fact])]
        verdicts = (record.fact.verdict.at for record in known if record.fact.verdict)
        said = (
            item
            for found in self._records.evidence([record.id for record in known]).values()
            for item in found.values()
        )
        return max(
            [
                self._writing.now,
                *(at + 1 for at in verdicts),
                *(item.at + 1 for item in said if item.by or item.source is Source.DIRECT),
            ]
        )


def _judging_order(record: Record) -> int:
    """Sort key: a fact is judged and written before the facts that rely on it."""
    if record.fact.about and record.fact.about.inferred:
        return 3
    return 0 if record.fact.part else 1 if record.fact.kind is FactKind.STACK else 2


def authority(item: Evidence) -> tuple[bool, bool, float, int]:
    """Whose wording wins: `remember` over the code, the code over a transcript, and the earliest among equals."""
    holds = item.stance is not Stance.ENDS
    return holds and item.source is Source.DIRECT, item.voice is Voice.CODE, item.weight * holds, -item.at


def _evidence_changes(
    held: dict[str, Evidence], offered: Sequence[Evidence], *, by_origin: bool
) -> tuple[list[Evidence], list[str]]:
    """The evidence to add, and the events whose evidence to withdraw. Another device's copy gives way to our own.

    `by_origin` is for an application's turns, whose ids are unique only within a conversation.
    """
    places = {(item.ref, item.at, item.stance) for item in offered}
    copies = [event for event, item in held.items() if item.by and (item.ref, item.at, item.stance) in places]
    held = {event: item for event, item in held.items() if event not in copies}
    if any(item.voice is Voice.CODE for item in offered):
        added, withdrawn = _changes_from_code(held, offered)
    else:
        added, withdrawn = _changes_from_statements(held, offered, by_origin)
    return added, copies + withdrawn


def _changes_from_code(held: dict[str, Evidence], offered: Sequence[Evidence]) -> tuple[list[Evidence], list[str]]:
    """New evidence from the code replaces all that this clone found there before."""
    own = {event: item for event, item in held.items() if item.voice is Voice.CODE and not item.by}
    withdrawn = [event for event, item in own.items() if item not in offered]
    return [item for item in offered if item not in held.values()], withdrawn


def _changes_from_statements(
    held: dict[str, Evidence], offered: Sequence[Evidence], by_origin: bool
) -> tuple[list[Evidence], list[str]]:
    """Statements accumulate. The same words, read again by a rule, replace what was only a suggestion."""
    stronger = {(item.ref, item.quote) for item in offered if item.rule and item.origin != SUGGESTIONS}
    suggestions = {event: item for event, item in held.items() if item.origin == SUGGESTIONS}
    replaced = [event for event, item in suggestions.items() if (item.ref, item.quote) in stronger]
    held = {event: item for event, item in held.items() if event not in replaced}
    known = {(item.ref, item.quote, item.stance, item.origin * by_origin) for item in held.values()}
    added = [item for item in offered if (item.ref, item.quote, item.stance, item.origin * by_origin) not in known]
    return added, replaced + _excess_evidence(held, len(added))


def _excess_evidence(held: dict[str, Evidence], added: int) -> list[str]:
    """The events to withdraw so that a fact stays within its limit, keeping its first and its latest evidence."""
    repeats = [event for event, item in held.items() if item.voice is not Voice.CODE and item.stance is Stance.HOLDS]
    repeats = [event for event in repeats if held[event].source is not Source.DOCUMENT]  # each may be deleted alone
    excess, kept_first = len(repeats) + added - EVIDENCE_PER_FACT_MAX, EVIDENCE_PER_FACT_MAX // 2
    return repeats[kept_first : kept_first + max(excess, 0)]
