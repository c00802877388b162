"""The gate: the only way to the store. Each method takes the principal who is asking."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from rotulus.core.access import rules, versions
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.store import shared_events, workspaces
from rotulus.core.store.backend import Backend, Session
from rotulus.core.store.ledger import Ledger
from rotulus.core.store.scope import Scope
from rotulus.core.values.errors import Interrupted, InvalidInput, NotFound, Refused, VersionConflict
from rotulus.core.values.limits import WORKSPACE_NAME_CHARS_MAX
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Place, Principal, Workspace

if TYPE_CHECKING:  # a hook opens the gate for every prompt, and has no use for these
    from rotulus.core.access.audit import Audit
    from rotulus.core.access.credentials import Credentials
    from rotulus.core.access.idempotency import IdempotentReplies
    from rotulus.core.access.key_values import KeyValues
    from rotulus.core.access.passport_registry import PassportRegistry
    from rotulus.core.access.queue import Queue
    from rotulus.core.store.maintenance import Examination, Verification

_RETRIES_MAX = 2
_PAGE_WORKSPACES = 1000
_T = TypeVar("_T")


class Gate:
    def __init__(self, backend: Backend, clock: Callable[[], Instant]) -> None:
        self._backend, self._clock = backend, clock
        self._thread = threading.local()

    def on_wait(self, tell: Callable[[], None] | None) -> None:
        """Have `tell` called, from another thread, when a write has waited a few seconds for a lock."""
        self._backend.on_wait = tell

    def retrying(self, act: Callable[[], _T]) -> _T:
        """Call `act` again if the database restarts during it, unless it has already written something."""
        for _ in range(_RETRIES_MAX):
            self._thread.has_written = False
            try:
                return act()
            except Interrupted:
                if self._thread.has_written:
                    raise
        return act()

    @contextmanager
    def read(
        self, principal: Principal, workspace: Workspace, *, leased_too: bool = False
    ) -> Iterator[ReadTransaction]:
        """Open a read transaction.

        `leased_too` also shows records whose lease has ended: use it only for maintenance, never for a reply.
        """
        _admit(principal, workspace.name)
        with self._backend.read() as session:
            lease = None if leased_too else shared_events.lease(session, workspace.number)
            yield ReadTransaction(session, principal, workspace, leased=lease is None or self._clock() < lease.until)

    @contextmanager
    def write(self, principal: Principal, workspace: Workspace, *, flush: bool = True) -> Iterator[WriteTransaction]:
        """Open a write transaction. Events and their projections are committed together, or not at all.

        It is on the disk when the block ends. Work that would be done again after a power cut needs no `flush`.
        """
        _admit(principal, workspace.name)
        rules.require_writer(principal)
        if not rules.reaches(principal, workspace.name):
            raise Refused("A grant allows only reading.", hint="Write to a workspace of your own.")
        with self._backend.write(workspace.number, flush=flush) as session:
            ledger = Ledger(session, workspace, principal.actor, self._clock())
            writing = WriteTransaction(session, principal, workspace, ledger)
            expected = getattr(self._thread, "expected", {}).get(workspace.number, {})
            if outdated := versions.changed(writing, expected):
                raise VersionConflict(outdated)
            yield writing
            written = versions.changed(writing, expected)
            ledger.close()
        self._thread.has_written = True
        for record_id in written:
            del expected[record_id]

    @contextmanager
    def expecting(self, workspace: Workspace, expected: Mapping[str, str]) -> Iterator[None]:
        """Within this block, each write transaction of this thread first checks these versions, given by record id.

        It raises `VersionConflict` if one differs. A record is checked until the block itself has changed it.
        """
        outer = getattr(self._thread, "expected", {})
        self._thread.expected = {**outer, workspace.number: dict(expected)}
        try:
            yield
        finally:
            self._thread.expected = outer

    def workspaces(self, principal: Principal, after: str = "", limit: int = 1 << 62) -> list[Workspace]:
        """Those that the principal may read, in the order of their names, from the one that follows `after`."""
        with self._backend.read() as session:
            if principal.operator:
                return workspaces.page(session, after, limit)
            names = [name for name in {*principal.workspaces, *principal.granted} if name > after]
            return workspaces.with_names(session, names)[:limit]

    def each_workspace(self, principal: Principal, having: str = "") -> Iterator[Workspace]:
        """All of them, read a page at a time. `having` is a kind of record, of which they must have one."""
        rules.require_operator(principal, "visit every workspace")
        after = ""
        while True:
            with self._backend.read() as session:
                page = workspaces.page(session, after, _PAGE_WORKSPACES, having)
            yield from page
            if len(page) < _PAGE_WORKSPACES:
                return
            after = page[-1].name

    def workspaces_with_state(self, principal: Principal, prefix: str, *, but_not: str) -> list[Workspace]:
        """Those where this principal has local state under the prefix, and none under the key `but_not`."""
        mine = f"{principal.actor}\n"
        with self._backend.read() as session:
            found = workspaces.with_local_state(session, mine + prefix, mine + but_not)
        return [workspace for workspace in found if rules.may_read(principal, workspace.name)]

    def workspace(self, principal: Principal, name: str, *, create: bool) -> Workspace | None:
        if not name.strip() or len(name) > WORKSPACE_NAME_CHARS_MAX or not name.isprintable():
            hint = f"Use 1 to {WORKSPACE_NAME_CHARS_MAX} printable characters."
            raise InvalidInput(f"{name[:40]!r} cannot be a workspace's name.", hint=hint)
        _admit(principal, name)
        with self._backend.read() as session:
            found = workspaces.named(session, name)
        if found or not create or not rules.reaches(principal, name):
            return found
        rules.require_writer(principal)
        with self._backend.write(0) as session:
            return workspaces.named(session, name) or self._create(session, principal, name, name)

    def holders(self, principal: Principal, kind: str, record_id: str, key: str) -> list[Workspace]:
        """The workspaces in which the principal may read a record of this kind with this id or this key."""
        with self._backend.read() as session:
            found = workspaces.holding(session, kind, record_id, key)
        readable = ((one, visibility) for one, visibility in found if rules.may_read(principal, one.name))
        seen = (
            one for one, visibility in readable if Scope(one, rules.visibilities(principal, one.name)).sees(visibility)
        )
        return list(dict.fromkeys(seen))

    def places(self, principal: Principal) -> dict[Place, Workspace]:
        with self._backend.read() as session:
            known = workspaces.places(session)
        return {place: workspace for place, workspace in known.items() if rules.reaches(principal, workspace.name)}

    def link_folder(self, principal: Principal, place: Place, workspace: Workspace | None, title: str) -> Workspace:
        """Link a folder to this workspace, or to a new one named after the title."""
        rules.require_operator(principal, "tie a folder to a workspace")
        rules.require_writer(principal)
        with self._backend.write(0) as session:
            workspace = workspace or workspaces.places(session).get(place)  # another process may just have made it
            if workspace is None:
                name, count = title, 1
                while workspaces.named(session, name):
                    count += 1
                    name = f"{title}-{count}"
                workspace = self._create(session, principal, name, title)
            workspaces.put_place(session, place, workspace)
            return workspace

    def jobs(self, principal: Principal) -> "Queue":
        from rotulus.core.access.queue import Queue

        return Queue(self._backend, principal, self._clock)

    def credentials(self) -> "Credentials":
        from rotulus.core.access.credentials import Credentials

        return Credentials(self._backend, self._clock)

    @cached_property
    def passports(self) -> "PassportRegistry":
        from rotulus.core.access.passport_registry import PassportRegistry

        return PassportRegistry(self._backend, self._clock)

    @cached_property
    def notes(self) -> "KeyValues":
        from rotulus.core.access.key_values import KeyValues

        return KeyValues(self._backend, self._clock)

    def audit(self) -> "Audit":
        from rotulus.core.access.audit import Audit

        return Audit(self._backend)

    def replies(self, principal: Principal) -> "IdempotentReplies":
        from rotulus.core.access.idempotency import IdempotentReplies

        return IdempotentReplies(self._backend, principal, self._clock)

    def ping(self) -> None:
        """Fail unless the store answers. It shows no record, so it needs no principal."""
        with self._backend.read() as session:
            workspaces.named(session, "")

    def copy_to(self, principal: Principal, target: "Gate", progress: Callable[[int], None]) -> None:
        from rotulus.core.store import copy

        rules.require_operator(principal, "copy the store")
        copy.copy(self._backend, target._backend, vectors=True, progress=progress)

    def every_workspace(self, principal: Principal) -> list[Workspace]:
        """All workspaces, oldest first, including deleted ones, which have no name."""
        rules.require_operator(principal, "restore the store")
        with self._backend.read() as session:
            return sorted(workspaces.list_workspaces(session, deleted_too=True))

    def create_like(self, principal: Principal, other: Workspace, digest_key: bytes) -> Workspace:
        """An empty workspace with the identity of one in another copy of this store."""
        rules.require_operator(principal, "restore the store")
        with self._backend.write(0) as session:
            made = (other.name or other.id, other.title, principal.actor, self._clock(), other.id, digest_key)
            return workspaces.create(session, *made)

    def events_missing_from(self, principal: Principal, backup: "Gate") -> int:
        from rotulus.core.store import restore

        rules.require_operator(principal, "restore the store")
        return restore.events_missing_from(self._backend, backup._backend)

    def replace_with(
        self, principal: Principal, backup: "Gate", prepare: Callable[[], None], progress: Callable[[int], None]
    ) -> bool:
        """Replace the store with a backup. Returns False, and does nothing, if it erased during `prepare`."""
        from rotulus.core.store import restore

        rules.require_operator(principal, "restore the store")
        rules.require_writer(principal)
        return restore.replace(self._backend, backup._backend, prepare, progress)

    def examine(self, principal: Principal) -> "Examination":
        from rotulus.core.store import maintenance

        rules.require_operator(principal, "check the store")
        return maintenance.examine(self._backend)

    def faults(self, principal: Principal) -> list[str]:
        """Damage that the database finds in itself: quicker than `verify`, which also replays the ledger."""
        rules.require_operator(principal, "check the store")
        return self._backend.faults()

    def lost_writes(self, principal: Principal) -> int:
        """How many acknowledged transactions the store is known to have lost."""
        rules.require_operator(principal, "check the store")
        return self._backend.lost_writes()

    def accept_loss(self, principal: Principal) -> None:
        from rotulus.core.store import maintenance

        rules.require_operator(principal, "accept a loss")
        rules.require_writer(principal)
        maintenance.accept_loss(self._backend)

    def chain_fault(self, principal: Principal, workspace: Workspace) -> str:
        """The first way in which one workspace's chain is not as it was written, if there is one."""
        from rotulus.core.store import ledger

        rules.require_operator(principal, "check the store")
        with self._backend.read() as session:
            return next(ledger.faults(session, workspace), "")

    def verify(self, principal: Principal) -> "Verification":
        from rotulus.core.store import maintenance

        rules.require_operator(principal, "verify the store")
        return maintenance.verify(self._backend)

    def rebuild(self, principal: Principal) -> int:
        from rotulus.core.store import maintenance

        rules.require_operator(principal, "rebuild the store")
        rules.require_writer(principal)
        return maintenance.rebuild(self._backend)

    def is_deleting(self, principal: Principal, name: str) -> bool:
        from rotulus.core.store import maintenance

        return principal.operator and maintenance.is_deleting(self._backend, name)

    def purge(self) -> bool:
        """Remove erased text from the store's files. It shows and changes no record, so it needs no principal."""
        from rotulus.core.store import maintenance

        return maintenance.purge(self._backend)

    def rehearsal(self) -> "Gate":
        return Gate(self._backend.rehearsal(), self._clock)

    def close(self) -> None:
        self._backend.close()

    def _create(self, session: Session, principal: Principal, name: str, title: str) -> Workspace:
        return workspaces.create(session, name, title, principal.actor, self._clock())


def _admit(principal: Principal, name: str) -> None:
    if not rules.may_read(principal, name):
        raise NotFound(f"There is no workspace {name!r}.", hint="`rotulus workspace list` shows those there are.")
