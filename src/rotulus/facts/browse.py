"""Looking through a workspace: counts, lists of records of any kind, and what replaced what."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from rotulus.core.access import rules, versions
from rotulus.core.access.transactions import ReadTransaction, fact_groups
from rotulus.core.engine import Engine
from rotulus.core.text.terms import content_terms, terms
from rotulus.core.values import kinds
from rotulus.core.values.claims import FactKind
from rotulus.core.values.errors import NotFound
from rotulus.core.values.records import BELIEVED, WAITING, Filter, Record, RecordKind, State
from rotulus.core.values.time import Instant, to_datetime
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts.service import ID_PREFIX_CHARS_MIN
from rotulus.search import budget
from rotulus.search import service as recall

HITS_MAX = 40
SNIPPET_CHARS = 300
NEIGHBOURS_SHOWN = 4  # on each side of a turn
_TERMS_MAX = 12


@dataclass(frozen=True, kw_only=True)
class Row:
    id: str
    kind: str  # the record's
    what: str  # a fact's kind, a turn's speaker, a page's path, a document's title or an entry's kind
    text: str
    state: str
    at: datetime
    until: datetime | None
    pinned: bool
    parent: str
    author: str
    space: str
    visibility: str
    classification: str
    version: str
    position: int = 0
    page: str = ""  # of a passage: its page, slide or sheet


@dataclass(frozen=True, kw_only=True)
class Counts:
    kinds: Counter[str]
    facts: Counter[str]  # by state, without the candidates that need no review any more
    believed: int
    held_facts: int  # believed, and not shared until a person accepts them
    held_pages: int  # writes that wait for a decision
    held_entries: int
    waiting: int


class Wanted(NamedTuple):
    query: str = ""
    kind: RecordKind | None = None
    fact_kind: FactKind | None = None
    states: tuple[State, ...] = ()
    as_of: Instant | None = None


class Ending(NamedTuple):
    old: Row
    new: Row | None
    reason: str


class Run(NamedTuple):
    number: int
    at: datetime


def counts(engine: Engine, principal: Principal, workspace: Workspace) -> Counts:
    with engine.gate.read(principal, workspace) as reading:
        totals = reading.browsing.totals()
        lapsed, held = reading.browsing.count_lapsed(engine.clock()), reading.browsing.count_in(fact_groups.AWAITING)
    kinds = Counter[str]()
    for (kind, _), count in totals.items():
        kinds[kind] += count
    facts = Counter[str]({state: totals[RecordKind.FACT, state] for state in State})
    facts[State.CANDIDATE] -= lapsed
    pages = sum(totals[RecordKind.PAGE, state] for state in WAITING)
    entries = totals[RecordKind.ENTRY, State.QUARANTINED]
    return Counts(
        kinds=kinds, facts=facts, believed=sum(facts[state] for state in BELIEVED), held_pages=pages,
        held_facts=held, held_entries=entries, waiting=sum(facts[state] for state in WAITING) + held + pages + entries,
    )  # fmt: skip


def list_records(
    engine: Engine, principal: Principal, workspace: Workspace, wanted: Wanted, limit: int, offset: int = 0
) -> list[Row]:
    """The latest first."""
    with engine.gate.read(principal, workspace) as reading:
        return list(map(row, reading.browsing.latest(_filter(wanted), limit, offset, wanted.fact_kind)))


def search_records(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    wanted: Wanted,
    on_backlog: Callable[[Principal, Workspace], None],
) -> list[Row]:
    """Search results, best first; then records that have all the words, including states that search leaves out.

    Before all come those whose id starts with the query. Each row's text is the passage that matches best.
    """
    only = _filter(wanted._replace(kind=RecordKind.CHUNK) if wanted.kind is RecordKind.DOCUMENT else wanted)
    options = recall.Options(HITS_MAX, only.kinds, retired_too=True, as_of=wanted.as_of)
    looker = principal._replace(read_only=True)  # to look is not to recall, which would move a fact up in the block
    hits = recall.search_in(engine, looker, [workspace], wanted.query, options, on_backlog)
    words = list(dict.fromkeys(content_terms(wanted.query) or terms(wanted.query)))[:_TERMS_MAX]
    with engine.gate.read(principal, workspace) as reading:
        prefix = wanted.query.strip().lower()
        is_id = len(prefix) >= ID_PREFIX_CHARS_MIN and prefix.isascii() and prefix.isalnum()
        named = reading.records.starting_with(prefix) if is_id else []
        records = [reading.records.get(one.id, _filter(wanted)) for one in named]
        records += [reading.records.get(hit.id, only) for hit in hits]
        records += reading.records.numbered(reading.index.matching([words], only, HITS_MAX) if words else []).values()
    rows = {record.id: row(record) for record in records if record}
    found = (one for one in rows.values() if wanted.fact_kind in (None, one.what))
    return [replace(one, text=budget.excerpt(one.text, wanted.query, SNIPPET_CHARS)) for one in found]


def get(engine: Engine, principal: Principal, workspace: Workspace, record_id: str) -> Row:
    with engine.gate.read(principal, workspace) as reading:
        if record_id.isalnum() and (record := reading.records.get(record_id)):
            return row(record)
    raise NotFound("There is no such record here.", hint="It may have been forgotten, or be in another workspace.")


def among(engine: Engine, principal: Principal, workspace: Workspace, ids: Sequence[str]) -> dict[str, Row]:
    with engine.gate.read(principal, workspace) as reading:
        return {record.id: row(record) for record in map(reading.records.get, dict.fromkeys(ids)) if record}


def conversation_around(engine: Engine, principal: Principal, workspace: Workspace, turn_id: str) -> list[Row]:
    """A turn, with those just before and after it."""
    with engine.gate.read(principal, workspace) as reading:
        turn = reading.records.get(turn_id)
        return list(map(row, reading.records.around(turn, NEIGHBOURS_SHOWN))) if turn else []


def passages(
    engine: Engine, principal: Principal, workspace: Workspace, document_id: str, first: int, count: int
) -> list[Row]:
    """Some of a document's chunks, in their order."""
    with engine.gate.read(principal, workspace) as reading:
        return list(map(row, reading.records.children(document_id, first, first + count - 1)))


def with_reasons(
    engine: Engine, principal: Principal, workspace: Workspace, ids: Sequence[str]
) -> list[tuple[Row, str]]:
    """Those of the records that exist, each with the reason for its latest change."""
    with engine.gate.read(principal, workspace) as reading:
        found = filter(None, map(reading.records.get, dict.fromkeys(filter(str.isalnum, ids))))
        return [(row(record), reading.records.revisions(record.id)[-1].reason) for record in found]


def endings(engine: Engine, principal: Principal, workspace: Workspace, limit: int, offset: int = 0) -> list[Ending]:
    """The facts that were retired, the latest first, each with what replaced it."""
    with engine.gate.read(principal, workspace) as reading:
        return [_ending(reading, record) for record in reading.browsing.retired(limit, offset)]


def runs(engine: Engine, principal: Principal, workspace: Workspace) -> list[Run]:
    """The runs of `crystallize` that changed something, oldest first."""
    with engine.gate.read(principal, workspace) as reading:
        return [Run(number, to_datetime(at)) for number, (_, at) in enumerate(reading.records.runs(), 1)]


def chain(engine: Engine, principal: Principal, workspace: Workspace) -> tuple[int, str]:
    """How many events the ledger has, and its last hash."""
    rules.require_operator(principal, "see the ledger's chain")
    with engine.gate.read(principal, workspace) as reading:
        return reading.sequence, reading.browsing.chain_end()


def row(record: Record) -> Row:
    return Row(
        id=record.id, kind=record.kind.value, what=kinds.caption(record), text=record.text, state=record.state.value,
        at=to_datetime(record.valid_from), until=None if record.valid_to is None else to_datetime(record.valid_to),
        pinned=record.kind is RecordKind.FACT and record.fact.pinned, parent=record.parent, author=record.author,
        space=record.label.space.value, visibility=record.label.visibility,
        classification=record.label.classification.value, version=versions.of(record), position=record.position,
        page=_page_of(record),
    )  # fmt: skip


def _page_of(record: Record) -> str:
    if record.kind is not RecordKind.CHUNK:
        return ""
    places = {"Page": record.chunk.page, "Slide": record.chunk.slide, "Sheet": record.chunk.sheet}
    return ", ".join(f"{name} {value}" for name, value in places.items() if value)


def _filter(wanted: Wanted) -> Filter:
    kind = RecordKind.FACT if wanted.fact_kind else wanted.kind
    whole = () if wanted.query else kinds.standalone()
    return Filter((kind,) if kind else whole, wanted.states, wanted.as_of)


def _ending(reading: ReadTransaction, record: Record) -> Ending:
    successor = reading.records.get(record.successor) if record.successor else None
    return Ending(row(record), row(successor) if successor else None, reading.records.revisions(record.id)[-1].reason)
