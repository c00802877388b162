"""Listing facts, explaining one, and stating one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from rotulus.core import extensions, views
from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.claims import Claim, Evidence, FactKind, Source
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.limits import FACT_CHARS_MAX, METADATA_BYTES_MAX, QUOTE_CHARS_MAX
from rotulus.core.values.records import BELIEVED, FACTS, PROJECT, RETIRED, Record, RecordKind, Ruling, new_id
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import Instant, to_datetime
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project

ID_PREFIX_CHARS_MIN = 4
LINKS_SHOWN_MAX = 5
_OF_ANY_ID = "`rotulus facts --all` lists the ids."
_OF_A_TURN = "`rotulus why` shows a turn and the facts that were learned from it, and `rotulus forget` erases it."


@dataclass(frozen=True, kw_only=True)
class Change:
    at: datetime
    by: str
    state: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Link:
    kind: str  # successor, predecessor, similar or entity; of a turn, learned
    id: str
    state: str
    text: str


@dataclass(frozen=True, kw_only=True)
class AnchorCheck:
    kind: str
    name: str
    holds: bool | None


@dataclass(frozen=True, kw_only=True)
class Explanation(views.Fact):
    anchors: tuple[AnchorCheck, ...]
    history: tuple[Change, ...]
    links: tuple[Link, ...]


def list_facts(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    *,
    every_state: bool = False,
    as_of: Instant | None = None,
    known_at: Instant | None = None,
    after: str | None = None,
    limit: int,
) -> tuple[list[views.Fact], str | None]:
    """Believed facts, or for a date those that held then. Also returns the `after` of the next page."""
    states = () if every_state else BELIEVED if as_of is None else (*BELIEVED, *RETIRED)
    with engine.gate.read(principal, workspace) as reading:
        found = reading.records.all(FACTS._replace(states=states, as_of=as_of, known_at=known_at))
        kinds = list(FactKind)
        found.sort(key=lambda r: (kinds.index(r.fact.kind), r.state not in BELIEVED, -r.fact.salience, r.key))
        start = _resumed(found, after) if after else 0
        end = start + limit
        return to_views(reading, found[start:end]), f"{end}.{found[end - 1].id}" if len(found) > end else None


def _resumed(found: Sequence[Record], after: str) -> int:
    """The facts that follow the cursor, even if the fact that it names has been deleted."""
    place, _, fact_id = after.partition(".")
    if not (place.isascii() and place.isdigit() and len(place) < 10):
        raise InvalidInput("The cursor cannot be read.", hint="Send a page's `next` as it came.")
    return next((n for n, record in enumerate(found, 1) if record.id == fact_id), max(int(place) - 1, 0))


def by_id(
    engine: Engine, principal: Principal, workspace: Workspace, ids: Sequence[str], root: Path | None = None
) -> dict[str, views.Fact]:
    from rotulus.facts import sources

    with engine.gate.read(principal, workspace) as reading:
        found = (reading.records.get(fact_id, FACTS) for fact_id in dict.fromkeys(ids))
        return {fact.id: fact for fact in sources.to_views(reading, list(filter(None, found)), root)}


def why(
    engine: Engine, principal: Principal, workspace: Workspace, fact_id: str, root: Path | None = None
) -> Explanation:
    """With the project's folder as `root`, git gives the subject of each commit in the evidence."""
    from rotulus.facts import sources

    with engine.gate.read(principal, workspace) as reading:
        record = find(reading, fact_id, or_turn=True)
        if record.kind is RecordKind.TURN:
            return _of_turn(reading, record)
        if record.kind is RecordKind.EPISODE:
            return Explanation(**vars(views.episode_as_fact(record)), anchors=(), history=(), links=())
        history: list[Change] = []
        for at, actor, version, reason in reading.records.revisions(record.id):
            if not history or (history[-1].state, history[-1].reason) != (version.state, reason):
                history.append(Change(at=to_datetime(at), by=actor, state=version.state.value, reason=reason))
        links = [
            Link(kind=kind.value, id=other.id, state=other.state.value, text=other.text)
            for kind, other, _ in reading.records.links(record, LINKS_SHOWN_MAX)
        ]
        anchors = [AnchorCheck(kind=c.anchor.kind.value, name=c.anchor.name, holds=c.holds) for c in record.fact.checks]
        [fact] = sources.to_views(reading, [record], root)
    return Explanation(**vars(fact), anchors=tuple(anchors), history=tuple(history), links=tuple(links))


def _of_turn(reading: ReadTransaction, turn: Record) -> Explanation:
    from rotulus.facts.erasure_plan import taught_by

    links = (Link(kind="learned", id=f.id, state=f.state.value, text=f.text) for f, _ in taught_by(reading, turn))
    return Explanation(**vars(views.turn_as_fact(turn)), anchors=(), history=(), links=tuple(links))


def remember(
    engine: Engine,
    principal: Principal,
    project: Project,
    text: str,
    *,
    personal: bool = False,
    visibility: str = PROJECT.visibility,
    metadata: Mapping[str, Any] | None = None,
    override: bool = False,
    paths: Sequence[str] = (),
    commands: Sequence[str] = (),
    quote: str = "",
) -> views.Fact:
    """Believe this at once. What was rejected or forgotten is refused, unless a person overrides that.

    `quote` is what an agent says that the user said. It counts as the user's once it is found in a transcript.
    """
    from rotulus.core.text import screen
    from rotulus.facts import anchors, extract
    from rotulus.facts.code.checkout import Checkout
    from rotulus.facts.llm import user_quotes
    from rotulus.facts.reconcile import Reconciler

    sentence = checked_sentence(text)
    labels, applies_to = checked_metadata(metadata), _triggers(project, paths, commands)
    quote = "" if principal.person else screen.text(quote).strip()[:QUOTE_CHARS_MAX]
    rules.check_label(principal, PROJECT._replace(visibility=visibility))
    with engine.gate.write(principal, project.workspace) as writing:
        voice = Voice.HUMAN if principal.person else Voice.AGENT
        said = Evidence(Source.DIRECT, new_id(), sentence, writing.now, voice, origin=principal.actor)
        said = user_quotes.unchecked(writing, quote) if quote else said
        claims = [claim._replace(personal=claim.personal or personal) for claim in extract.statement(sentence, said)]
        claims[0] = claims[0]._replace(applies_to=applies_to)
        _clear_the_way(writing, claims[0], override)
        reconciler = Reconciler(writing, visibility)
        stated = reconciler.absorb(claims[0], even_if_blocked=True, metadata=labels)
        for claim in claims[1:]:
            reconciler.absorb(claim)
        record = absorbed = reconciler.current(stated or "")
        # To state it again answers an agent's flag; to override, a rejection too.
        if principal.person and record.fact.verdict and (override or record.fact.verdict.ruling is Ruling.FLAGGED):
            record = record.with_fact(verdict=None)
        if project.root and (record.fact.checks or not principal.person):
            record = next(iter(anchors.recheck(writing, [record], Checkout(project.root), writing.now)), record)
        if record is not absorbed:
            reconciler.touch(record)
        reconciler.settle()
        if quote:
            user_quotes.wait_for(writing, record.id)
            user_quotes.confirm_within(writing)
        [fact] = to_views(writing, [reconciler.current(record.id)])
    extensions.facts_changed(engine, principal, project)
    return fact


def _triggers(project: Project, paths: Sequence[str], commands: Sequence[str]) -> tuple[str, ...]:
    """Agents often give a file's whole path."""
    from rotulus.core.text import screen, triggers

    top = f"{project.root.as_posix()}/" if project.root else ""
    inside = (screen.text(path.replace("\\", "/").removeprefix(top)) for path in paths)
    return triggers.of(inside, map(screen.text, commands))


def checked_sentence(text: str) -> str:
    from rotulus.core.text import screen

    sentence = " ".join(screen.text(text).split())
    if not sentence:
        raise InvalidInput("There is nothing to remember.", hint="Give one sentence that stands alone.")
    if len(sentence) > FACT_CHARS_MAX:
        raise InvalidInput(
            f"A fact has at most {FACT_CHARS_MAX} characters, and this has {len(sentence)}.",
            hint="Split it into sentences that each stand alone, and remember each.",
        )
    return sentence


def checked_metadata(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    if not metadata:
        return {}
    from rotulus.core.text import screen

    try:
        stored = json.dumps(screen.metadata(dict(metadata)), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        hint = "Use strings, numbers, booleans, lists and mappings."
        raise InvalidInput(f"The metadata is not JSON: {error}.", hint=hint) from error
    if len(stored.encode()) > METADATA_BYTES_MAX:
        raise InvalidInput("The metadata is too large.", hint=f"Keep it to {METADATA_BYTES_MAX} bytes of JSON.")
    return dict(json.loads(stored))


def find(reading: ReadTransaction, fact_id: str, *, or_turn: bool = False) -> Record:
    """The fact with this id, or the only one whose id starts with it."""
    prefix = fact_id.strip().lower()
    found = reading.records.starting_with(prefix) if len(prefix) >= ID_PREFIX_CHARS_MIN and prefix.isascii() else []
    facts = [record for record in found if record.kind is RecordKind.FACT]
    facts = facts or [record for record in found if or_turn and record.kind in (RecordKind.TURN, RecordKind.EPISODE)]
    if len(facts) > 1:
        raise InvalidInput(f"Several {facts[0].kind}s have an id that starts with {prefix}.", hint="Give more of it.")
    if not facts:
        what = f"{fact_id} is a {found[0].kind}, not a fact." if found else f"There is no fact {fact_id[:40]!r} here."
        raise NotFound(what, hint=_OF_A_TURN if found and found[0].kind is RecordKind.TURN else _OF_ANY_ID)
    return facts[0]


def to_views(reading: ReadTransaction, records: Sequence[Record]) -> list[views.Fact]:
    evidence = reading.records.evidence([record.id for record in records])
    return [views.fact(record, evidence[record.id].values()) for record in records]


def _clear_the_way(writing: WriteTransaction, claim: Claim, override: bool) -> None:
    from rotulus.facts.identity import Blocklist

    barring = Blocklist(writing).against(claim)
    if barring and not override:
        raise Refused(
            f"This restates the fact {barring[0][:8]}, which was rejected or forgotten, so it was not stored.",
            hint="If it is true after all, a person can say so with `rotulus remember --override`.",
        )
    for record_id in barring:
        rules.require_person(writing.principal, "bring back what was rejected or forgotten")
        writing.lift_tombstone(record_id)
