"""A project that has a server. Its sources are read here, into this machine's store; only its facts are sent."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from rotulus.access.workspace import Reading
from rotulus.engine import log
from rotulus.engine.core import Engine
from rotulus.engine.remote import Server
from rotulus.model.claims import Claim
from rotulus.model.errors import NotFound, RotulusError
from rotulus.model.limits import BATCH_ITEMS_MAX
from rotulus.model.records import FACTS, PROJECT, Record, State
from rotulus.model.workspaces import Principal, Workspace
from rotulus.store import codec

_SENT_AT_ONCE = BATCH_ITEMS_MAX // 10  # each can have fifty quotes
_KEPT_BACK = (State.REJECTED, State.QUARANTINED)


def publish(engine: Engine, principal: Principal, workspace: Workspace, server: Server) -> None:
    """Send what has changed since the last time. To send a fact twice does no harm."""
    bookmark = f"published:{server.url} {server.workspace}"
    with engine.gate.read(principal, workspace) as reading:
        sent, last = int(reading.bookmarks(bookmark).get(bookmark, 0)), reading.index.last_change()
        changed = [record for record in reading.records.facts_changed_after(sent) if _is_shared(record)]
        learned = list(_learned(reading, changed))
    for start in range(0, len(learned), _SENT_AT_ONCE):
        _send(server, learned[start : start + _SENT_AT_ONCE])
    if last != sent:
        with engine.gate.write(principal, workspace) as writing:
            writing.put_bookmarks({bookmark: str(last)})


def known(engine: Engine, own: Sequence[Record], server: Server) -> list[Record]:
    """The server's facts, and those of this machine's own that it is not sent. A dry run counts all as sent."""
    theirs = {(r.key, r.label): r for r in map(codec.record_from_json, server.pages("/records"))}
    if not engine.lasting:
        barred = {place for place, record in theirs.items() if record.fact.verdict}
        return list((theirs | {(r.key, r.label): r for r in own if (r.key, r.label) not in barred}).values())
    return [*theirs.values(), *kept_here(own)]


def known_or_own(engine: Engine, own: Sequence[Record], server: Server) -> list[Record]:
    """For a hook, which does without a server that fails."""
    try:
        return known(engine, own, server)
    except RotulusError as error:
        log.write(engine.home, "hook", str(error))
        return kept_here(own)


def matches(engine: Engine, own: Sequence[Record], prompt: str, server: Server) -> dict[str, str]:
    """The texts, by id, of the facts that match a screened prompt. The server keeps nothing of it."""
    found = {record.id: record.text for record in kept_here(own)}
    try:
        theirs = server.call("POST", "/prompt", body=json.dumps({"prompt": prompt}).encode())
    except RotulusError as error:
        log.write(engine.home, "hook", str(error))
        return found
    return found | {fact["id"]: fact["text"] for fact in theirs}


def kept_here(own: Sequence[Record]) -> list[Record]:
    return [record for record in own if record.label != PROJECT or record.fact.unmerged]


def records(engine: Engine, principal: Principal, workspace: Workspace) -> list[dict[str, Any]]:
    """What `known` asks a server for: facts in the form in which the ledger has them."""
    with engine.gate.read(principal, workspace) as reading:
        found = reading.records.all(FACTS)
    unsure = (State.CANDIDATE, State.QUARANTINED)
    return [codec.record_to_json(record) for record in found if record.state not in unsure]


def _send(server: Server, learned: Sequence[dict[str, Any]]) -> None:
    try:
        server.call("POST", "/learned", body=json.dumps({"facts": learned}).encode())
    except NotFound as error:
        hint = "If it has another name there: `rotulus config set server.workspace NAME --project .`"
        raise NotFound(f"Your key reaches no workspace {server.workspace!r} at {server.url}.", hint=hint) from error


def _is_shared(record: Record) -> bool:
    return not kept_here([record]) and record.state not in _KEPT_BACK


def _learned(reading: Reading, facts: Sequence[Record]) -> Iterator[dict[str, Any]]:
    evidence = reading.records.evidence([record.id for record in facts])
    for record in facts:
        fact = record.fact
        claim = {name: value for name, value in fact._asdict().items() if name in Claim._fields}
        claim |= {"text": record.text, "evidence": [item._asdict() for item in evidence[record.id].values()]}
        claim |= {"subject": "" if fact.subject == reading.workspace.title else fact.subject}
        claim |= {"anchors": [check.anchor._asdict() for check in fact.checks], "gives_up": fact.gives_up}
        checks = [check._asdict() | {"anchor": check.anchor._asdict()} for check in fact.checks]
        yield {"claim": claim, "checks": checks}
