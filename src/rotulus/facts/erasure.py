"""Erasing the dependants of a forgotten fact or turn, and keeping its words out of what is stored later."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.erase import cleaning, eraser, policy
from rotulus.core.erase.eraser import Cause, Erasure
from rotulus.core.text import links, passages
from rotulus.core.text.passages import GAP, Cleaner
from rotulus.core.text.terms import terms
from rotulus.core.values import kinds
from rotulus.core.values.claims import Evidence, Source, Stance
from rotulus.core.values.episodes import Work
from rotulus.core.values.governance import Denied
from rotulus.core.values.records import EPISODES, FACTS, Record, RecordKind, Ruling, Space, State, Verdict, new_id
from rotulus.core.values.shared import Fate
from rotulus.core.values.steps import Voice
from rotulus.facts import erasure_plan, identity, tombstones
from rotulus.facts.erasure_plan import Plan
from rotulus.facts.reconcile import Reconciler

_SHORTENED = "part of it was forgotten"


@contextmanager
def fact_dependants(writing: WriteTransaction, fact: Record, erasure: Erasure, is_approved: bool) -> Iterator[None]:
    """Erase the fact's restatements and inferences, remove its words elsewhere, and leave tombstones."""
    if erasure.cause is Cause.REPEATED:
        plan = erasure_plan.for_fact(erasure.visible or writing, fact, alone=True)._replace(facts=[fact])
    else:
        plan = _permitted(writing, fact, is_approved)
    erasure.reworded_turns.update(plan.turns)
    erasure.unreached += _beyond_reach(writing, plan)
    holders = _holders(writing, plan)
    _keep_retired(writing, plan.facts)
    policy.erase_observed(writing, [*plan.cleaner.removed, *(record.text for record in plan.facts)])
    yield
    if erasure.cause is Cause.ASKED:
        along = replace(erasure, cause=Cause.RESTATED)  # it adds to the same lists
        for record in plan.facts[1:]:
            eraser.erase_in(writing, record, along)
        for record, text in plan.shortened:
            _shorten(writing, record, text, along)
        for record in plan.facts:
            digests = tombstones.of_fact(record, writing.digest_key())
            writing.add_tombstone(record.id, record.label, digests | {"holders": holders[record.id]})
    remove_words(writing, plan)


@contextmanager
def turn_dependants(writing: WriteTransaction, turn: Record, erasure: Erasure, is_approved: bool) -> Iterator[None]:
    """Forget the facts learned only from this turn, as their spaces allow. Other facts lose their quote of it."""
    if erasure.cause is Cause.REPEATED:
        yield  # the facts' own erasures are repeated one by one
        return
    holders = writing.shared.secrets_of([turn.id])
    for fact in resting_on(writing, turn):
        eraser.erase_in(writing, fact, replace(erasure, approval=""))
    policy.erase_observed(writing, [turn.text])
    erasure.reworded_turns.add(turn.id)
    if turn.turn.reader:
        erasure.unreached.append(_TRANSCRIPT)
    yield
    for number, key in enumerate(identity.keys_of_turn(turn)):
        digests = tombstones.of_key(key, writing.digest_key()) | {"holders": holders}
        writing.add_tombstone(new_id() if number else turn.id, turn.label, digests)
    for fact in writing.records.all(FACTS):
        writing.rewrite_evidence(
            fact.id, lambda item: item._replace(quote=GAP) if erasure_plan.came_from(item, turn) else item
        )
        if fact.fact.about and fact.fact.about.doubted:  # the words that put it in doubt may be these
            reconciler = Reconciler(writing)
            reconciler.touch(fact)
            reconciler.settle()


@contextmanager
def episode_dependants(
    writing: WriteTransaction, episode: Record, erasure: Erasure, is_approved: bool
) -> Iterator[None]:
    """A conversation's episode takes its turns with it. A commit's leaves a tombstone, so it is not derived again."""
    yield
    if erasure.cause is not Cause.ASKED:
        return
    for turn in filter(None, map(writing.records.get, episode.episode.turns)):
        eraser.erase_in(writing, turn, replace(erasure, approval=""))
    if not episode.episode.conversation:
        writing.add_tombstone(episode.id, episode.label, tombstones.of_key(episode.key, writing.digest_key()))
        erasure.unreached.append("The repository still has the commit's message.")
        for commit in episode.episode.commits:  # others name it as a change to their code
            for other in writing.records.mentioning(links.commit(commit), EPISODES, 1 << 30):
                writing.erase(other.id, fate=Fate.DROPPED)


def resting_on(reading: ReadTransaction, turn: Record) -> list[Record]:
    """The facts that have no evidence but from this turn."""
    return [fact for fact, alone in erasure_plan.taught_by(reading, turn) if alone]


def quoting_facts(reading: ReadTransaction, plan: Plan) -> list[Record]:
    """The facts whose evidence would lose words."""
    known = reading.records.all(FACTS)
    evidence = reading.records.evidence([fact.id for fact in known])
    return [
        fact
        for fact in known
        if any(_cleaned_evidence(plan, fact.key, item) != item for item in evidence[fact.id].values())
    ]


def remove_words(writing: WriteTransaction, plan: Plan) -> None:
    """Remove the facts' words from all other records, and judge the affected facts again."""
    cleaner, cleared = plan.cleaner, writing.cleared()
    for turn_id, text in plan.turns.items():
        if turn := writing.records.get(turn_id):
            turn = turn._replace(detail=turn.turn._replace(work=erasure_plan.cleaned_work(cleaner, turn.turn.work)))
            writing.reword(turn._replace(text=text, metadata=cleaning.cleaned_metadata(cleaner, turn.metadata)))
    for page_id in _pages_behind(writing, [record.id for record in plan.others]):
        writing.rewrite_versions(page_id, lambda version: version)
    for record in filter(None, (cleared.records.get(other.id) for other in plan.others)):
        if kinds.is_derived(record.kind):
            cleared.erase(record.id, fate=Fate.DROPPED)
        else:
            cleared.rewrite_versions(record.id, partial(cleaning.cleaned, cleaner), cleaner.phrase)
    reconciler, gone_ids = Reconciler(writing), {record.id for record in plan.facts}
    for record in writing.records.all(FACTS):
        if record.id not in gone_ids:
            record = _clean_fact(writing, plan, record)
        if record.successor in gone_ids:
            reconciler.touch(record)
    for record in (*plan.facts, *(record for record, _ in plan.shortened)):
        reconciler.touch_related(record)
    reconciler.settle_until_stable()


def without(text: str, gone: Iterable[str]) -> str:
    return passages.replaced(text, dict.fromkeys(gone, GAP))


def without_forgotten(blocklist: identity.Blocklist, text: str) -> str:
    """A new text, less the clauses that restate what was forgotten."""
    return Cleaner(blocklist.forgotten.stated_words).text(text) if blocklist.has_forgotten else text


def work_without_forgotten(blocklist: identity.Blocklist, work: Work | None) -> Work | None:
    return erasure_plan.cleaned_work(Cleaner(blocklist.forgotten.stated_words), work)


def name_without_forgotten(blocklist: identity.Blocklist, name: str) -> str:
    return cleaning.cleaned_name(Cleaner(blocklist.forgotten.stated_words), name) if blocklist.has_forgotten else name


def metadata_without_forgotten(blocklist: identity.Blocklist, metadata: Mapping[str, Any]) -> Any:
    return cleaning.mapped(metadata, partial(without_forgotten, blocklist)) if blocklist.has_forgotten else metadata


def _permitted(writing: WriteTransaction, fact: Record, is_approved: bool) -> Plan:
    """The plan, once permitted. A restatement is covered by the same recorded approval, or needs its own.

    A personal fact goes at once whatever else says the same, so there a restatement that may not go stays.
    """
    plan, refused = erasure_plan.for_fact(writing, fact), set[str]()
    for record in () if is_approved else (*plan.facts[1:], *(record for record, _ in plan.shortened)):
        try:
            policy.permit(writing, record)
        except Denied:
            if fact.label.space is not Space.PERSONAL:
                raise
            refused.add(record.id)
    if not refused:
        return plan
    return erasure_plan.for_fact(writing, fact, alone=True)._replace(
        facts=[record for record in plan.facts if record.id not in refused],
        shortened=[pair for pair in plan.shortened if pair[0].id not in refused],
        protected=[*plan.protected, *filter(None, map(writing.records.get, sorted(refused)))],
    )


_TRANSCRIPT = "The agent's own transcript still has the words. Rotulus does not learn them from it again."


def _beyond_reach(reading: ReadTransaction, plan: Plan) -> list[str]:
    found = [f"The {one.kind} {one.id[:8]} still has the words: its space keeps it." for one in plan.protected]
    evidence = reading.records.evidence([record.id for record in plan.facts]).values()
    said = [item for items in evidence for item in items.values()]
    if places := sorted({item.ref for item in said if item.source in (Source.COMMIT, Source.FILE)}):
        found.append(f"The repository still has what it was learned from: {', '.join(places)}.")
    if any(turn.turn.reader for turn in filter(None, map(reading.records.get, plan.turns))):
        found.append(_TRANSCRIPT)
    return found


def _holders(reading: ReadTransaction, plan: Plan) -> dict[str, dict[str, str]]:
    """For each fact, the shared events that have its words. Only their holders can read its tombstone."""
    reworded = [*plan.turns, *(record.id for record in plan.others), *(record.id for record, _ in plan.shortened)]
    quoting = reading.shared.secrets_of(reworded, holding=plan.cleaner.removed)
    return {record.id: reading.shared.secrets_of([record.id]) | quoting for record in plan.facts}


def _keep_retired(writing: WriteTransaction, facts: list[Record]) -> None:
    """Give each fact that one of these replaced its own evidence of ending, so that it stays retired."""
    gone = [record.id for record in facts]
    for record in writing.records.numbered(writing.memories.replaced_by(gone)).values():
        verdict = record.fact.verdict
        if record.id in gone or record.valid_to is None or (verdict and verdict.ruling is Ruling.MERGED):
            continue
        said = writing.records.evidence([record.id])[record.id].values()
        if not any(item.stance is Stance.ENDS and item.at >= record.valid_to - 1 for item in said):
            ending = Evidence(Source.DIRECT, "forgotten", GAP, record.valid_to, Voice.HUMAN, stance=Stance.ENDS)
            writing.change_evidence(record.id, [ending])


def _shorten(writing: WriteTransaction, record: Record, text: str, erasure: Erasure) -> None:
    """Put what is left of a fact in its place. Half a rule may mislead, so it waits for a person."""
    evidence = list(writing.records.evidence([record.id])[record.id].values())
    eraser.erase_in(writing, record, replace(erasure, erased=[]))
    fact, words = record.fact, set(terms(text))
    key = identity.key_of_wording(text, fact.scope)
    if writing.records.with_key(RecordKind.FACT, key, record.label.visibility):
        return
    verdict = Verdict(Ruling.FLAGGED, writing.now, writing.principal.actor, _SHORTENED)
    left = record._replace(id=new_id(), key=key, text=text).with_fact(
        predicate="states",
        object=text,
        slot="",
        entities=tuple(name for name in fact.entities if words.issuperset(terms(name))),
        keywords=(),
        checks=tuple(check for check in fact.checks if check.anchor.name in text),
        about=fact.about and fact.about._replace(topics=(), basis=""),
        verdict=fact.verdict if fact.about or record.state is State.REJECTED else verdict,
    )
    quoted = [item._replace(quote=passages.replaced(item.quote, {record.text: text})) for item in evidence]
    Reconciler(writing).adopt(left, quoted)


def _clean_fact(writing: WriteTransaction, plan: Plan, record: Record) -> Record:
    """A fact that stays loses the words from its quotes, its notes and its earlier wordings."""
    cleaner = plan.cleaner
    writing.rewrite_evidence(record.id, partial(_cleaned_evidence, plan, record.key))
    was_reworded = erasure_plan.was_worded_so(writing, cleaner, record)
    if not was_reworded and not erasure_plan.holds_words(writing, cleaner, record):
        return record
    record = cleaning.cleaned(cleaner, record)
    if was_reworded and cleaner.states(identity.first_wording(record.key)):
        record = record._replace(key=f"={record.id}")
    writing.reword(record)
    return record


def _cleaned_evidence(plan: Plan, key: str, item: Evidence) -> Evidence:
    gone_keys = {record.key for record in plan.facts}
    if item.successor and not gone_keys.isdisjoint(identity.successor_keys(item.successor, key)):
        return item._replace(successor="", quote=GAP)
    edits = plan.cleaner.edits
    quote = passages.replaced(item.quote, {old: new for old, new in edits.items() if " " in old or old == item.quote})
    if item.voice is not Voice.CODE:
        quote = plan.cleaner.phrase(quote)
    is_fragment = len(quote.split()) > 2 and any(quote in old and quote not in new for old, new in edits.items())
    return item._replace(quote=GAP if is_fragment else quote)


def _pages_behind(writing: WriteTransaction, rewritten: Collection[str]) -> list[str]:
    """The pages that these rewritten conflict copies belong to. Their shared events must be rewritten too."""
    copies = (page_id for page_id in rewritten if not writing.shared.of_record(page_id))
    behind = {lost.record for copy in copies for lost in writing.shared.starting_with(copy)}
    return [page_id for page_id in sorted(behind) if page_id not in rewritten and writing.records.get(page_id)]
