"""Stating a memory outright, giving one a new version, and forgetting some."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction, group_keys
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser
from rotulus.core.home import database_url
from rotulus.core.text import screen
from rotulus.core.text.terms import terms
from rotulus.core.values.claims import Evidence, Source, Stance
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.records import BELIEVED, FACTS, PROJECT, Record, State, new_id
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import Instant, is_instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import identity
from rotulus.facts import service as facts
from rotulus.facts.reconcile import Reconciler
from rotulus.people import claims, extract, memories
from rotulus.people.memories import Remembered
from rotulus.people.options import Calendar

FORGOTTEN_AT_ONCE_MAX = 100
_COMPARED_MAX = 1000


@dataclass(frozen=True, kw_only=True)
class Dropped:
    forgotten: tuple[Remembered, ...]  # as they were
    missing: tuple[str, ...]  # the ids that name no memory
    unreached: tuple[str, ...] = ()  # a sentence for each place that may still hold erased words


def add(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    text: str,
    *,
    static: bool | None = None,
    metadata: Mapping[str, Any] | None = None,
    expires: Instant | None = None,
    reason: str = "",
    visibility: str = PROJECT.visibility,
) -> Remembered:
    """One sentence, kept in its own words but for relative dates. It replaces its rivals, as if it had been heard."""
    rules.check_label(principal, PROJECT._replace(visibility=visibility))
    labels = facts.checked_metadata(metadata)
    with engine.gate.write(principal, workspace) as writing:
        record = _state(writing, text, static, labels, expires, reason, visibility)
        return memories.view_memories(writing, [record], writing.now)[0]


def update(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    new_text: str,
    *,
    memory_id: str = "",
    text: str = "",
    metadata: Mapping[str, Any] | None = None,
    expires: Instant | None = None,
    reason: str = "",
) -> Remembered:
    """A new version of the memory with this id or exact text. It keeps the old one's metadata unless given some."""
    with engine.gate.write(principal, workspace) as writing:
        old = memories.find(writing, memory_id) if memory_id else _with_text(writing, text, writing.now)[0]
        if old.state is State.SUPERSEDED:
            hint = f"Update its latest version, {old.successor}." if old.successor else "Add a new memory."
            raise InvalidInput(f"The memory {old.id} has been replaced.", hint=hint)
        labels = dict(old.metadata) if metadata is None else facts.checked_metadata(metadata)
        static = old.fact.about.static if old.fact.about and expires is None else None
        new = _state(writing, new_text, static, labels, expires, reason, old.label.visibility, old)
        reconciler = Reconciler(writing)
        if new.id == old.id:  # it says the same, perhaps in other words
            reconciler.touch(new._replace(text=facts.checked_sentence(new_text), metadata=labels))
        else:
            at = max(writing.now, old.fact.affirmed_at + 1)
            ended = _said(writing, "")._replace(at=at, stance=Stance.ENDS, successor=new.id)
            writing.change_evidence(old.id, [ended])
            reconciler.touch(reconciler.current(old.id))
        reconciler.settle()
        return memories.view_memories(writing, [reconciler.current(new.id)], writing.now)[0]


def forget(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    *,
    ids: Sequence[str] = (),
    text: str = "",
    erase: bool,
    reason: str = "",
) -> Dropped:
    """By ids or exact text. Without `erase` they expire now: out of every answer, and still in the history."""
    if bool(ids) == bool(text) or len(ids) > FORGOTTEN_AT_ONCE_MAX:
        raise InvalidInput("It is not clear what to forget.", hint=f"Give 1 to {FORGOTTEN_AT_ONCE_MAX} ids, or a text.")
    if erase:
        rules.require_person(principal, "erase a memory")
    done = eraser.Erasure()
    with engine.gate.write(principal, workspace) as writing:
        found, missing = {r.id: r for r in (_with_text(writing, text, writing.now) if text else ())}, list[str]()
        for memory_id in dict.fromkeys(ids):
            try:
                record = memories.find(writing, memory_id)
                found[record.id] = record
            except NotFound:
                missing.append(memory_id)
        shown = memories.view_memories(writing, list(found.values()), writing.now)
        if erase:
            for record in found.values():
                eraser.erase_in(writing, record, done)
        else:
            _expire(writing, list(found.values()), reason)
    if done.erased:
        eraser.purge(engine, may_wait=bool(database_url()))
        done.unreached += eraser.beyond_reach(engine, principal, workspace)
    return Dropped(forgotten=tuple(shown), missing=tuple(missing), unreached=tuple(dict.fromkeys(done.unreached)))


def with_text(engine: Engine, principal: Principal, workspace: Workspace, text: str) -> Remembered:
    """The current memory that `update` would take this text for."""
    with engine.gate.read(principal, workspace) as reading:
        return memories.view_memories(reading, _with_text(reading, text, engine.clock())[:1], engine.clock())[0]


def _expire(writing: WriteTransaction, records: Sequence[Record], reason: str) -> None:
    reconciler = Reconciler(writing)
    for record in records:
        about = record.fact.about and record.fact.about._replace(reason=_reason(reason), forgotten=True)
        reconciler.touch(record.with_fact(expires=min(record.fact.expires or writing.now, writing.now), about=about))
    reconciler.settle()


def _reason(given: str) -> str:
    return screen.shorten(" ".join(screen.text(given).split()), FACT_CHARS_MAX)


def _said(writing: WriteTransaction, sentence: str) -> Evidence:
    voice = Voice.HUMAN if writing.principal.person else Voice.AGENT
    return Evidence(Source.DIRECT, new_id(), sentence, writing.now, voice, origin=writing.principal.actor)


def _state(
    writing: WriteTransaction,
    text: str,
    static: bool | None,
    metadata: Mapping[str, Any],
    expires: Instant | None,
    reason: str,
    visibility: str,
    old: Record | None = None,
) -> Record:
    if expires is not None and not is_instant(expires):
        raise InvalidInput("That time of expiry cannot be kept.", hint="Give a year from 2 to 9998.")
    said = _said(writing, facts.checked_sentence(text))
    main, *others = extract.stated(said, claims.user_name(writing, visibility), Calendar(writing).offset(said.at))
    group = claims.group_of(old) if old else ""
    if old and old.fact.slot and main.predicate == "noted":
        # No rule reads the new words, yet they are about the same thing, so what is said later must replace them.
        slot = old.fact.slot.removeprefix(f"{group}/")
        main = main._replace(
            subject=old.fact.subject, predicate=old.fact.predicate, slot=slot, rivalry=old.fact.rivalry
        )
    main = main._replace(salience=max(main.salience, old.fact.salience)) if old else main
    if main.about:
        is_static = main.about.static and expires is None if static is None else static
        main = main._replace(about=main.about._replace(static=is_static, reason=_reason(reason)))
    stated = [one._replace(expires=expires) if expires is not None else one for one in (main, *others)]
    if identity.Blocklist(writing).against(main):
        hint = "If it is true after all, a person can say so with `rotulus remember --override`."
        raise Refused("This restates what was rejected or erased, so it was not stored.", hint=hint)
    ids = claims.reconcile_claims(writing, ((claims.grouped(one, group), metadata) for one in stated), visibility)
    return memories.find(writing, ids[0])


def _with_text(reading: ReadTransaction, text: str, now: Instant) -> list[Record]:
    """The current memories with this text, or that were stated in just these words."""
    wanted, only = _plain(screen.text(text)), FACTS._replace(states=(*BELIEVED, State.DISPUTED))
    numbers = reading.index.matching([terms(wanted)[:20]], only, _COMPARED_MAX) if terms(wanted) else []
    found = reading.records.numbered(reading.memories.among(numbers, group_keys.ALL, only, now)).values()
    if exact := [record for record in found if _plain(record.text) == wanted]:
        return exact
    said = Evidence(Source.DIRECT, "", " ".join(screen.text(text).split()), now, Voice.HUMAN)
    stated = [
        claim for claim in extract.Listener("", is_note=True).hear(said) if claim.about and not claim.about.inferred
    ]
    retold = [record for claim in stated for record in reading.records.keyed(only, identity.key(claim))]
    quotes = reading.records.evidence([record.id for record in retold])
    if exact := [r for r in retold if any(_plain(item.quote) == wanted for item in quotes[r.id].values())]:
        return exact
    raise NotFound("No memory has just that text.", hint="Search for it, and give its id.")


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split()).rstrip(".!")
