"""The review queue, and the decisions that a person can make on it. Rejecting is in `corrections`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rotulus.core import extensions, views
from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction, fact_groups
from rotulus.core.engine import Engine
from rotulus.core.text import gist, names, triggers
from rotulus.core.values.claims import NAMED_KINDS, Claim, Evidence, FactKind, Rivalry, Source, Stance
from rotulus.core.values.errors import InvalidInput, Refused
from rotulus.core.values.records import (
    BELIEVED,
    FACTS,
    REWORDED,
    WAITING,
    Check,
    Record,
    RecordKind,
    Ruling,
    State,
    Verdict,
    new_id,
)
from rotulus.core.values.records import personal as personal_label
from rotulus.core.values.steps import Voice
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.facts import anchors, details, extract, identity, preferences, publishing, sources
from rotulus.facts import service as facts
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.reconcile import EVIDENCE_PER_FACT_MAX, RIVALS_MAX, Reconciler

SIMILAR_SHOWN_MAX = 3
_SIMILAR_SHARE_MIN = 0.4
_COMPARED_PER_WORD_MAX, _COMPARED_LATEST, _RANKED_LATEST = 50, 300, 200
_ACCEPTED_SALIENCE = 0.7  # what a person accepts deserves a line
_STANDING = (*BELIEVED, State.DISPUTED, State.CANDIDATE)


@dataclass(frozen=True, kw_only=True)
class Item(views.Fact):
    question: str  # dispute, personal, publish, candidate or quarantine
    reason: str
    rivals: tuple[views.Fact, ...] = ()  # the other side of a dispute
    similar: tuple[facts.Link, ...] = ()  # what it might be merged into
    projects: tuple[str, ...] = ()  # for `personal`, the other projects in which it was stated


def waiting(engine: Engine, principal: Principal, workspace: Workspace) -> list[Item]:
    """Disputes first, then preferences to make personal, held facts, the likeliest candidates and quarantine."""
    offers = preferences.offers(engine, principal, workspace)
    with engine.gate.read(principal, workspace) as reading:
        found = reading.records.all(FACTS._replace(states=WAITING))
        found.sort(key=lambda r: (WAITING.index(r.state), -_review_priority(r), -r.fact.affirmed_at))
        standing = _by_word(reading.records.all(FACTS._replace(states=_STANDING)))
        lapsed = reading.browsing.lapsed_candidates(engine.clock())
        items = [_item(reading, record, standing) for record in found if record.id not in lapsed]
        held = _held(reading, standing)
        offered = [
            Item(**vars(fact), question="personal", reason="you have said this in other projects too", projects=others)
            for fact, (_, others) in zip(facts.to_views(reading, [o.record for o in offers]), offers, strict=True)
        ]
    disputes = sum(item.question == "dispute" for item in items)
    return [*items[:disputes], *offered, *held, *items[disputes:]]


def held_back(engine: Engine, principal: Principal, workspace: Workspace) -> list[Item]:
    """The believed facts that are not published or synced until a person accepts them."""
    with engine.gate.read(principal, workspace) as reading:
        return _held(reading, _by_word(()))


def _held(reading: ReadTransaction, standing: Mapping[str, list[Record]]) -> list[Item]:
    found = sorted(publishing.awaiting_approval(reading), key=lambda r: (-r.fact.salience, -r.fact.affirmed_at))
    return [_held_item(reading, record, standing) for record in found]


def held_page(engine: Engine, principal: Principal, workspace: Workspace, limit: int, offset: int = 0) -> list[Item]:
    """One page of the facts that wait to be published, the newest first."""
    with engine.gate.read(principal, workspace) as reading:
        numbers = reading.browsing.numbers_in(fact_groups.AWAITING, FACTS, offset + limit)[offset:]
        found = reading.records.numbered(numbers)
        return [_held_item(reading, found[number], _by_word(())) for number in numbers]


def _held_item(reading: ReadTransaction, record: Record, standing: Mapping[str, list[Record]]) -> Item:
    reason = f"not shared, as {publishing.reason(record)}"
    return replace(_item(reading, record, standing), question="publish", reason=reason)


def list_page(
    engine: Engine, principal: Principal, workspace: Workspace, state: State, limit: int, offset: int = 0
) -> list[Item]:
    """One page of the queue for one state, at a fixed cost: the most promising recent facts, then the rest by date."""
    with engine.gate.read(principal, workspace) as reading:
        found = _latest_to_review(reading, state, max(_RANKED_LATEST, offset + limit), engine.clock())
        found[:_RANKED_LATEST] = sorted(found[:_RANKED_LATEST], key=lambda r: -_review_priority(r))
        found = found[offset : offset + limit]
        others = reading.browsing.latest(FACTS._replace(states=_STANDING), _COMPARED_LATEST) if found else []
        standing = _by_word(reversed(others))
        return [_item(reading, record, standing) for record in found]


def _latest_to_review(reading: ReadTransaction, state: State, count: int, now: int) -> list[Record]:
    lapsed, window = reading.browsing.lapsed_candidates(now), count
    while True:
        latest = reading.browsing.latest(FACTS._replace(states=(state,)), window)
        found = [record for record in latest if record.id not in lapsed]
        if len(found) >= count or len(latest) < window:
            return found[:count]
        window *= 2


def accept(
    engine: Engine, principal: Principal, project: Project, fact_id: str, *, beside_rivals: bool = False
) -> views.Fact:
    """Approve a fact. What it contradicts is superseded, unless both are said to hold."""
    with _deciding(engine, principal, project, fact_id) as decision:
        decision.accept(beside_rivals=beside_rivals)
    return decision.outcome


def pin(engine: Engine, principal: Principal, project: Project, fact_id: str, *, pinned: bool = True) -> views.Fact:
    """A pinned fact is accepted, and comes first in the block for as long as it holds."""
    with _deciding(engine, principal, project, fact_id) as decision:
        decision.pin(pinned=pinned)
    return decision.outcome


def edit(engine: Engine, principal: Principal, project: Project, fact_id: str, text: str) -> views.Fact:
    """Accept it with new wording. It keeps its id and evidence, and the old wording is not learned again."""
    with _deciding(engine, principal, project, fact_id) as decision:
        decision.edit(text)
    return decision.outcome


def merge(engine: Engine, principal: Principal, project: Project, fact_id: str, into: str) -> views.Fact:
    """Merge two facts that say the same. The second is accepted, and gets the past and future evidence of both."""
    with _deciding(engine, principal, project, fact_id) as decision:
        decision.merge(into)
    return decision.outcome


class Decision:
    """One decision of a person, within a transaction. Call one of its verbs, and then `finish`."""

    outcome: views.Fact

    def __init__(self, writing: WriteTransaction, record: Record, checkout: Checkout) -> None:
        self._writing, self._record, self._checkout = writing, record, checkout
        self._reconciler = Reconciler(writing, record.label.visibility)
        self._approved_id = ""
        self.notices: list[str] = []  # where the result is not what its verb suggests

    def accept(self, *, beside_rivals: bool = False) -> None:
        record = self._record
        self._approve(record.with_fact(slot=f"own:{record.id}", rivalry=Rivalry.COEXIST) if beside_rivals else record)

    def reject(self) -> None:
        if self._record.state is not State.REJECTED:
            verdict = Verdict(Ruling.REJECTED, self._writing.now, self._writing.principal.actor)
            self._reconciler.touch(self._record.with_fact(verdict=verdict))

    def pin(self, *, pinned: bool = True) -> None:
        (self._approve if pinned else self._reconciler.touch)(self._record.with_fact(pinned=pinned))

    def edit(self, text: str) -> None:
        writing, record, sentence = self._writing, self._record, facts.checked_sentence(text)
        said = Evidence(Source.DIRECT, new_id(), sentence, writing.now, Voice.HUMAN, origin=writing.principal.actor)
        claim = extract.statement(sentence, said)[0]
        if barring := set(identity.Blocklist(writing).against(claim)) - {record.id}:
            message = f"This restates the fact {min(barring)[:8]}, which was rejected or forgotten."
            raise Refused(message, hint="`rotulus remember --override` brings that back.")
        same = identity.existing(writing, claim, record.label.visibility)
        if same and same.id != record.id and not _is_merged(same):
            self._merge_into(same)
            self.notices.append(f"The fact {same.id[:8]} already says that, so the two were merged.")
        elif _names_another_entity(record, claim) or _takes_out_a_held_detail(record, claim):
            self.reject()
            own = record.label == personal_label(writing.principal.actor)
            stated = self._reconciler.absorb(claim._replace(personal=own), even_if_blocked=True)
            self._approve(self._reconciler.current(stated or record.id))
            self.notices.append(f"The new words are another fact, so {record.id[:8]} is rejected, with its evidence.")
        else:
            writing.change_evidence(record.id, [said])
            self._approve(_reworded(writing, record, claim), is_reworded=claim.text != record.text)

    def merge(self, into: str) -> None:
        self._merge_into(facts.find(self._writing, into))

    def finish(self) -> None:
        """Judge and write the changes."""
        self._reconciler.settle()
        record = facts.find(self._writing, self._approved_id or self._record.id)
        [self.outcome] = facts.to_views(self._writing, [record])
        if not self._approved_id:
            return
        was_expected_in_files = record.fact.pinned or publishing.is_for_everyone(self._record)
        if record.state not in BELIEVED:
            reason = self._writing.records.revisions(record.id)[-1].reason
            self.notices.append(f"No agent is told {record.id[:8]}. It is {record.state}, as {reason}.")
        elif was_expected_in_files and not publishing.is_for_everyone(record):
            self.notices.append("It stays out of the context files, as it is personal or had a secret in it.")

    def _approve(self, record: Record, *, is_reworded: bool = False) -> None:
        writing = self._writing
        record = next(iter(anchors.recheck(writing, [record], self._checkout, writing.now)), record)
        at = self._reconciler.time_after_evidence(record.fact.slot, record.label.visibility, record)
        note = REWORDED if is_reworded or record.fact.is_reworded else ""
        verdict = Verdict(Ruling.APPROVED, at, writing.principal.actor, note)
        salience = max(record.fact.salience, _ACCEPTED_SALIENCE)
        self._reconciler.touch(record.with_fact(verdict=verdict, salience=salience, unmerged=False))
        self._approved_id = record.id

    def _merge_into(self, kept: Record) -> None:
        writing, record = self._writing, self._record
        if kept.id == record.id or kept.state not in _STANDING:
            why = "is the same fact" if kept.id == record.id else f"is {kept.state}"
            raise InvalidInput(f"{kept.id[:8]} {why}.", hint="Merge into another fact that still holds.")
        if kept.label != record.label:
            message = "One of the two is personal or for other readers, and merging would show its evidence to more."
            raise Refused(message, hint="Reject one of them instead.")
        evidence = writing.records.evidence([record.id, kept.id])
        held = {(item.ref, item.quote) for item in evidence[kept.id].values()}
        said = [item for item in evidence[record.id].values() if item.voice is not Voice.CODE]
        new = [item for item in said if item.stance is not Stance.ENDS and (item.ref, item.quote) not in held]
        writing.change_evidence(kept.id, new[-EVIDENCE_PER_FACT_MAX:])
        verdict = Verdict(Ruling.MERGED, writing.now, writing.principal.actor, kept.id)
        self._reconciler.touch(record.with_fact(verdict=verdict, pinned=False))
        self._approve(kept.with_fact(pinned=kept.fact.pinned or record.fact.pinned))


@contextmanager
def _deciding(engine: Engine, principal: Principal, project: Project, fact_id: str) -> Iterator[Decision]:
    rules.require_person(principal, "review a fact")
    with engine.gate.read(principal, project.workspace) as reading:
        facts.find(reading, fact_id)
    with engine.gate.write(principal, project.workspace) as writing:
        decision = Decision(writing, facts.find(writing, fact_id), Checkout(project.root))
        yield decision
        decision.finish()
    for notice in decision.notices:
        engine.notice(notice)
    extensions.facts_changed(engine, principal, project, everywhere=True)


def _names_another_entity(record: Record, claim: Claim) -> bool:
    """The code keeps stating a tool or command under its name, so an edit may not turn it into a different one."""
    if record.fact.kind not in NAMED_KINDS:
        return False
    if claim.kind is record.fact.kind or (record.fact.kind is FactKind.STACK and claim.predicate == "uses"):
        return claim.object.casefold() != record.fact.object.casefold()
    if record.fact.kind is FactKind.STACK:
        return not _still_affirms_tool(record.fact.object, claim)
    return f"`{record.fact.object}`" not in claim.text


def _still_affirms_tool(name: str, claim: Claim) -> bool:
    """Whether a sentence names the tool, does not speak against it, and names no other that does the same job."""
    if claim.kind is FactKind.ABANDONED or gist.of(claim.text).negated:
        return False
    tool, mentioned = names.lookup(name), {mention.entity for mention in names.mentions(claim.text)}
    if tool is None:
        return gist.of(name).words <= gist.of(claim.text).words
    return tool in mentioned and all(other.roles[:1] != tool.roles[:1] for other in mentioned - {tool})


def _takes_out_a_held_detail(record: Record, claim: Claim) -> bool:
    """A fact's key keeps its first wording and is synced with it, so such an edit has to make a new fact."""
    if not record.fact.held or record.state not in BELIEVED:
        return False
    private = {*details.details(record.text), details.unfit_word(record.text)} - {*(record.fact.in_repository or ())}
    return any(detail not in claim.text for detail in private)


def _reworded(reading: ReadTransaction, record: Record, claim: Claim) -> Record:
    """It keeps its key, by which its old wording is known when its source is read again."""
    known = {check.anchor: check for check in record.fact.checks}
    record = record._replace(text=claim.text).with_fact(suspect=False)
    if record.fact.kind in NAMED_KINDS:
        return record
    if record.fact.about:  # it keeps its slot, so that what the person says later still replaces it
        return record.with_fact(object=claim.text, keywords=(), entities=identity.entities(claim))
    label = personal_label(reading.principal.actor)
    if claim.personal and not reading.records.with_key(RecordKind.FACT, record.key, label.visibility):
        record = record._replace(label=label)
    plain = claim.kind is FactKind.NOTE or claim.kind in NAMED_KINDS
    return record.with_fact(
        **{name: getattr(claim, name) for name in ("predicate", "object", "scope", "slot", "rivalry", "expires")},
        kind=record.fact.kind if plain else claim.kind,
        subject=claim.subject or reading.workspace.title,
        entities=identity.entities(claim),
        keywords=(*identity.keywords(claim), *triggers.among(record.fact.keywords)),
        checks=tuple(known.get(anchor, Check(anchor)) for anchor in dict.fromkeys(claim.anchors)),
    )


def _by_word(records: Iterable[Record]) -> Mapping[str, list[Record]]:
    found: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records:
        for word in gist.of(record.text).words:
            found[word].append(record)
    return found


def _item(reading: ReadTransaction, record: Record, standing: Mapping[str, list[Record]]) -> Item:
    """`standing` has the facts that still hold, under each of their words."""
    rivals = _rivals(reading, record) if record.state is State.DISPUTED else []
    fact, *others = sources.to_views(reading, [record, *rivals])
    words = gist.of(record.text).words
    links = reading.records.links(record.with_fact(entities=()), SIMILAR_SHOWN_MAX)
    near = {link.record.id: link.weight for link in links}
    sharing = [other for word in words for other in standing[word][-_COMPARED_PER_WORD_MAX:]]
    apart = {record.id, *(rival.id for rival in rivals)}
    scored = [
        (max(near.get(other.id, 0.0), _share(words, gist.of(other.text).words)), other)
        for other in {other.id: other for other in (*sharing, *(link.record for link in links))}.values()
        if other.id not in apart and other.label == record.label and other.state in _STANDING
    ]
    best = sorted((pair for pair in scored if pair[0] >= _SIMILAR_SHARE_MIN), key=lambda pair: (-pair[0], pair[1].key))
    return Item(
        **vars(fact),
        question={State.DISPUTED: "dispute", State.QUARANTINED: "quarantine"}.get(record.state, "candidate"),
        reason=reading.records.revisions(record.id)[-1].reason,
        rivals=tuple(others),
        similar=tuple(
            facts.Link(kind="similar", id=other.id, state=other.state.value, text=other.text)
            for _, other in best[:SIMILAR_SHOWN_MAX]
        ),
    )


def _review_priority(record: Record) -> float:
    """How likely a candidate is to be worth keeping. Commands that were only seen to run rank low."""
    fact = record.fact
    return fact.confidence / (2 if fact.kind is FactKind.COMMAND else 1) + fact.salience / 100


def _rivals(reading: ReadTransaction, record: Record) -> list[Record]:
    slot = record.fact.slot
    found = reading.records.in_slot(slot, record.label.visibility, record.valid_from, RIVALS_MAX) if slot else []
    return [rival for rival in found if rival.id != record.id and rival.state in (*BELIEVED, State.DISPUTED)]


def _is_merged(record: Record) -> bool:
    return record.fact.verdict is not None and record.fact.verdict.ruling is Ruling.MERGED


def _share(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)
