"""Making the changes that a model asks for: adding, rewording, merging and retiring facts."""

from collections import defaultdict
from collections.abc import Sequence

from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.text import gist, screen, triggers
from rotulus.core.values.claims import BELIEF, NAMED_KINDS, Claim, Evidence, Source, Stance
from rotulus.core.values.errors import Refused
from rotulus.core.values.records import BELIEVED, FACTS, PROJECT, Check, Record, Ruling, State, Verdict
from rotulus.core.values.steps import Voice
from rotulus.facts import identity
from rotulus.facts.llm.findings import Checked
from rotulus.facts.llm.prompt import MERGE, RETIRE, REWORD
from rotulus.facts.reconcile import Reconciler

_SHARED_WORDS_MIN = 0.5  # of the shorter fact: one sentence can hold two facts
_BLOCKED = "it was rejected or forgotten"


class Changes:
    """Applies a model's changes within one transaction. The caller settles the reconciler."""

    def __init__(self, writing: WriteTransaction, reconciler: Reconciler) -> None:
        self._writing, self._reconciler, self._blocklist = writing, reconciler, identity.Blocklist(writing)
        self._by_step: defaultdict[str, list[tuple[str, Evidence]]] = defaultdict(list)
        ids = [record.id for record in writing.records.all(FACTS) if record.fact.kind not in NAMED_KINDS]
        for fact_id, evidence in writing.records.evidence(ids).items():
            for item in evidence.values():
                if item.source is Source.TURN and item.quote and item.stance is not Stance.ENDS:
                    self._by_step[item.ref].append((fact_id, item))

    def make(self, checked: Checked, target_ids: Sequence[str]) -> list[str]:
        """The ids of the facts that it states or retires. Raises Refused, with a reason that a model can be told."""
        action, said = checked.finding.action, checked.said
        targets = [self._reconciler.current(one) for one in target_ids if self._writing.records.get(one)]
        if action in (RETIRE, REWORD, MERGE):
            if not targets:
                raise Refused("it names no fact that is held")
            for record in targets:
                self._require_authority(record, said)
        if action == RETIRE:
            return self._retire(targets, said)
        claim, *others = map(screen.claim, checked.claims)
        if self._blocklist.against(claim):
            raise Refused(_BLOCKED)
        targets = [record for record in targets if action in (REWORD, MERGE) and self._can_take(record, claim)]
        stated = self._reword(targets, claim) if targets else self._add(claim)
        return [stated, *filter(None, map(self._reconciler.absorb, others))]

    def from_same_words(self, text: str, said: Evidence) -> list[Record]:
        """The facts that say this in other words, and were drawn from the same quote."""
        ids = (one for one, item in self._by_step[said.ref] if item.quote in said.quote or said.quote in item.quote)
        found = map(self._reconciler.current, dict.fromkeys(ids))
        return [record for record in found if _alike(record.text, text)]

    def merge(self, record: Record, kept: Record) -> None:
        held = {(item.ref, item.quote) for item in self._evidence(kept)}
        support = [item for item in self._evidence(record) if item.stance is not Stance.ENDS]
        self._writing.change_evidence(kept.id, [item for item in support if (item.ref, item.quote) not in held])
        verdict = Verdict(Ruling.MERGED, self._writing.now, self._writing.principal.actor, kept.id)
        self._reconciler.touch(record.with_fact(verdict=verdict))

    def _add(self, claim: Claim) -> str:
        """A sentence that is read twice is one fact, and a rejected one stays out."""
        [said] = claim.evidence
        for record in self.from_same_words(claim.text, said):
            if record.state is State.REJECTED:
                raise Refused(_BLOCKED)
            if record.state is not State.CANDIDATE or said.weight <= record.fact.confidence:
                keywords = tuple(dict.fromkeys([*record.fact.keywords, *claim.applies_to]))
                self._reconciler.touch(record.with_fact(keywords=keywords))
                return record.id
            if self._can_take(record, claim):
                return self._reword([record], claim)
        stated = self._reconciler.absorb(claim)
        if stated is None:
            raise Refused(_BLOCKED)
        return stated

    def _reword(self, targets: Sequence[Record], claim: Claim) -> str:
        """Reword the first fact. It keeps its key, so it is recognised when its transcript is read again."""
        kept, *merged = targets
        [said] = claim.evidence
        for record in merged:
            if record.label == kept.label and record.id != kept.id:
                self.merge(record, kept)
        held = self._writing.records.evidence([kept.id])[kept.id]
        same = {event: item for event, item in held.items() if (item.ref, item.quote) == (said.ref, said.quote)}
        if all(item.weight < said.weight for item in same.values()):
            self._writing.change_evidence(kept.id, [said], list(same))
        applies_to = [word for record in targets for word in triggers.among(record.fact.keywords)]
        self._reconciler.touch(
            kept._replace(text=claim.text).with_fact(
                kind=claim.kind,
                salience=max(kept.fact.salience, claim.salience) if kept.state in BELIEVED else claim.salience,
                entities=identity.entities(claim),
                keywords=tuple(dict.fromkeys([*identity.keywords(claim), *applies_to])),
                checks=tuple(Check(anchor) for anchor in dict.fromkeys(claim.anchors)),
                expires=claim.expires,
            )
        )
        return kept.id

    def _retire(self, targets: Sequence[Record], said: Evidence) -> list[str]:
        if said.weight < BELIEF:
            raise Refused("its quote is too weak to end a fact")
        if any(said.at <= record.fact.affirmed_at for record in targets):
            raise Refused("its quote is not later than the fact")
        for record in targets:
            self._writing.change_evidence(record.id, [said._replace(stance=Stance.ENDS)])
            self._reconciler.touch(record)
        return [record.id for record in targets]

    def _require_authority(self, record: Record, said: Evidence) -> None:
        evidence = self._evidence(record)
        by_user = [item for item in evidence if item.voice is Voice.HUMAN]
        is_settled = record.fact.verdict or record.fact.pinned or any(item.source is Source.DIRECT for item in by_user)
        if is_settled or any(item.voice is Voice.CODE for item in evidence):
            raise Refused("a person or the code settled that fact, so a model cannot change it")
        if record.state in BELIEVED and by_user and said.voice is not Voice.HUMAN:
            raise Refused("only the user's own words can change what the user said")
        if record.state in BELIEVED and said.weight < BELIEF:
            raise Refused("its quote is too weak to change a believed fact")

    def _can_take(self, record: Record, claim: Claim) -> bool:
        """Whether the claim can become this fact's wording. Another's words must not pass for the user's."""
        is_named = claim.kind in NAMED_KINDS or record.fact.kind in NAMED_KINDS
        if is_named or claim.suspect or (claim.personal and record.label == PROJECT):
            return False
        return claim.evidence[0].voice is Voice.HUMAN or all(e.voice is not Voice.HUMAN for e in self._evidence(record))

    def _evidence(self, record: Record) -> list[Evidence]:
        return list(self._writing.records.evidence([record.id])[record.id].values())


def _alike(text: str, other: str) -> bool:
    one, two = gist.of(text).words, gist.of(other).words
    return len(one & two) >= _SHARED_WORDS_MIN * min(len(one), len(two))
