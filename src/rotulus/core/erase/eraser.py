"""The one way to erase a record: permission, promoted copies, parts and other dependants, then the purge."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import Enum

from rotulus.core import extensions
from rotulus.core.access import entries
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import policy
from rotulus.core.home import database_url
from rotulus.core.values import kinds
from rotulus.core.values.entries import Form
from rotulus.core.values.records import Filter, Record, RecordKind, Space
from rotulus.core.values.shared import Fate
from rotulus.core.values.workspaces import Principal, Workspace

PURGE_DELAYED = (
    "The text is out of every answer, but another process is in a long read of the store, so it is still in the"
    " store's files. The next `rotulus crystallize`, `forget` or `verify` removes it. On PostgreSQL, the user must"
    " also own the tables."
)
_SHARED = (
    "If it was synced or exported, other stores erase it at their next sync. Exported files, and what a git host keeps"
    " of old commits, still have the words."
)
_DATABASE_LOG = (
    "PostgreSQL's write-ahead log has the words until it is recycled (max_wal_size, wal_keep_size, replication slots)."
    " Archived logs and dumps keep them."
)


class Cause(Enum):
    ASKED = "asked"  # it needs permission, and takes its copies and dependants along
    UNDONE = "undone"  # a person takes back the decision that made it: it needs permission, and takes its copies
    RESTATED = "restated"  # it says the same as one that was asked for, and is permitted with it: it takes its copies
    UNSUPPORTED = "unsupported"  # its only source is gone: it takes its copies
    EXPIRED = "expired"  # its time is over, in this store alone: it takes only its parts
    REPEATED = "repeated"  # another store, or a later state of this one, has erased it. The caller removes the record


@dataclass
class Erasure:
    """Why records are erased, and what has been done so far."""

    cause: Cause = Cause.ASKED
    approval: str = ""  # as `policy.permit` takes it, and the next two
    implied: bool = True
    reason: str = ""
    visible: ReadTransaction | None = None  # words are taken only out of what this shows, if it is given
    erased: list[Record] = field(default_factory=list)  # with copies, without parts
    reworded_turns: set[str] = field(default_factory=set)
    unreached: list[str] = field(default_factory=list)  # a sentence for each place that may still hold the words
    purged: bool = True  # False while the text is still in the store's files


def erase(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    choose: Callable[[WriteTransaction], Iterable[Record]],
    erasure: Erasure | None = None,
    *,
    may_wait: bool = False,
) -> Erasure:
    """Erase the chosen records in one transaction, all or none, and purge the files of them."""
    erasure = erasure or Erasure()
    with engine.gate.write(principal, workspace) as writing:
        for record in choose(writing):
            erase_in(writing, record, erasure)
    if erasure.erased:
        erasure.purged = purge(engine, may_wait=may_wait)
    return erasure


def erase_in(writing: WriteTransaction, record: Record, erasure: Erasure) -> None:
    """Erase one record within the caller's transaction. The caller calls `purge` after it commits."""
    cause = erasure.cause
    if cause is not Cause.REPEATED and writing.records.get(record.id) is None:
        return  # it went with an earlier one
    is_approved = False
    if cause in (Cause.ASKED, Cause.UNDONE):
        is_approved = policy.permit(writing, record, erasure.approval, implied=erasure.implied, reason=erasure.reason)
    parts = parts_of(writing, record)
    erasure.erased.append(record)
    if cause is not Cause.EXPIRED:
        _erase_copies(writing, [record, *parts], erasure)
    with _dependants(writing, record, erasure, is_approved):
        if cause is Cause.EXPIRED:
            _expire(writing, record, parts)
        elif cause is not Cause.REPEATED:
            for one in (*parts, record):
                writing.erase(one.id, purge=cause is not Cause.UNDONE)


def erase_leftovers(writing: WriteTransaction, record: Record, erasure: Erasure) -> None:
    """After sync removed a record, erase its local copies and, depending on the cause, its dependants."""
    _erase_copies(writing, [record], erasure)
    with _dependants(writing, record, erasure, False):
        pass


def parts_of(reading: ReadTransaction, record: Record) -> list[Record]:
    part_kinds = kinds.parts_of(record.kind)
    return reading.records.all(Filter(kinds=part_kinds, parent=record.id)) if part_kinds else []


def purge(engine: Engine, *, may_wait: bool = False) -> bool:
    """Remove all erased text from the store's files, and from the home folder's backups and archives.

    A purge can rewrite the whole store, so with `may_wait` a server does one for many deletions.
    """
    if may_wait and engine.purge_soon:
        return engine.purge_soon()
    purged = engine.gate.purge()
    if not purged:
        engine.notice(PURGE_DELAYED)
    for problem in extensions.clean_bundles(engine):
        engine.notice(problem)
    return purged


def beyond_reach(engine: Engine, principal: Principal, workspace: Workspace) -> list[str]:
    """A sentence for each copy of the workspace that an erasure does not change. Only an operator is told paths."""
    places = extensions.copies_beyond_reach(engine, workspace)
    if places and not principal.operator:
        places = ["a backup or an archive, which the operator can name"]
    found = [f"A copy that Rotulus does not change may still have the words: {place}." for place in places]
    with engine.gate.read(principal, workspace) as reading:
        if reading.is_synced() or reading.shared.last():
            found.append(_SHARED)
    return [*found, _DATABASE_LOG] if database_url() else found


def _dependants(
    writing: WriteTransaction, record: Record, erasure: Erasure, is_approved: bool
) -> AbstractContextManager[None]:
    target = kinds.KINDS[record.kind].dependants
    if not target or erasure.cause not in (Cause.ASKED, Cause.REPEATED):
        return nullcontext()
    around: AbstractContextManager[None] = extensions.load(target)(writing, record, erasure, is_approved)
    return around


def _erase_copies(writing: WriteTransaction, records: list[Record], erasure: Erasure) -> None:
    copies = policy.copies(writing, [record.id for record in records])
    if erasure.cause is not Cause.UNSUPPORTED:
        policy.permit_copies(writing, copies)
    for copy in copies:
        writing.cleared().erase(copy.id)
    erasure.erased += copies


def _expire(writing: WriteTransaction, record: Record, parts: list[Record]) -> None:
    is_cached = record.kind is RecordKind.ENTRY and record.entry.form is Form.CACHE
    if record.label.space is Space.PUBLIC and not is_cached:
        fields = {"kind": policy.kind_of(record), "reason": "Its time of retention ended."}
        entries.decide(writing, Space.PUBLIC, policy.TOMBSTONE, fields, record.id)
    for one in (record, *parts):
        writing.erase(one.id, purge=not is_cached, fate=Fate.EXPIRED)
