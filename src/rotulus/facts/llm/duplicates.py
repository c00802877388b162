"""Matching a model's facts with those that were already extracted from the same quote, in other words."""

from collections import defaultdict

from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.text import gist
from rotulus.core.values.claims import NAMED_KINDS, Claim, Evidence, Source
from rotulus.core.values.records import FACTS, PROJECT, Check, Record, State
from rotulus.facts import identity
from rotulus.facts.reconcile import Reconciler

_SHARED_WORDS_MIN = 0.5  # of the shorter fact: one sentence can hold two facts


class Duplicates:
    """Reconciles a model's claims, so that a sentence read twice is one fact, and a rejected one stays out."""

    def __init__(self, writing: WriteTransaction) -> None:
        self._writing, self._bar = writing, identity.Blocklist(writing)
        self._by_step: defaultdict[str, list[tuple[str, str, Evidence]]] = defaultdict(list)
        ids = [record.id for record in writing.records.all(FACTS) if record.fact.kind not in NAMED_KINDS]
        for fact_id, evidence in writing.records.evidence(ids).items():
            for event, item in evidence.items():
                if item.source is Source.TURN and item.quote:
                    self._by_step[item.ref].append((fact_id, event, item))

    def absorb(self, reconciler: Reconciler, claim: Claim) -> str | None:
        """The id of the fact that the claim states, or None if that was rejected or forgotten."""
        [said] = claim.evidence
        for fact_id, event, item in self._by_step[said.ref]:
            record = reconciler.current(fact_id)
            if not (item.quote in said.quote or said.quote in item.quote) or not _alike(record, claim):
                continue
            if record.state is State.REJECTED or self._bar.against(claim):
                return None
            if record.state is State.CANDIDATE and said.weight > item.weight and _may_reword(record, claim):
                self._writing.change_evidence(record.id, [said], [event])
                self._by_step[said.ref].remove((fact_id, event, item))
                reconciler.touch(_reworded(record, claim))
            return record.id
        return reconciler.absorb(claim)


def _alike(record: Record, claim: Claim) -> bool:
    one, other = gist.of(record.text).words, gist.of(claim.text).words
    return len(one & other) >= _SHARED_WORDS_MIN * min(len(one), len(other))


def _may_reword(record: Record, claim: Claim) -> bool:
    published = record.label == PROJECT
    return not (claim.kind in NAMED_KINDS or claim.suspect or (claim.personal and published))


def _reworded(record: Record, claim: Claim) -> Record:
    """It keeps its key, by which its first wording is known when the transcript is read again."""
    return record._replace(text=claim.text).with_fact(
        kind=claim.kind,
        salience=max(record.fact.salience, claim.salience),
        entities=identity.entities(claim),
        keywords=identity.keywords(claim),
        checks=tuple(Check(anchor) for anchor in claim.anchors),
        expires=claim.expires,
    )
