"""Putting a backup in a store's place. It is unpacked and verified apart, and then swapped in by one transaction."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from rotulus.backup import backups, bundles, encryption, erasures, locations, revocations
from rotulus.core import encryption_keys, extensions, workspaces
from rotulus.core.access.gate import Gate
from rotulus.core.engine import OWNER, Engine, Progress
from rotulus.core.failures import is_transient
from rotulus.core.home import KEYS_FILE, STORE_FILE, database_url
from rotulus.core.set_aside import on_error
from rotulus.core.store.sqlite import files
from rotulus.core.store.sqlite.backend import SqliteBackend
from rotulus.core.values import time
from rotulus.core.values.credentials import Entry
from rotulus.core.values.errors import Conflict, InvalidInput, StoreError

_FOLDER = "restoring"
_ATTEMPTS_MAX = 3
_UNKNOWING = "What was forgotten after the backup is back, as is access that was revoked after it was moved."
_OF_BAD_ROWS = (ValueError, LookupError, TypeError)


@dataclass(frozen=True, kw_only=True)
class Restored:
    id: str
    created_at: datetime
    workspaces: int
    events: int
    undone: int  # events of the store that are newer than the backup
    set_aside: str | None = None  # where a store that could not be read now lies


class Restore:
    def __init__(self, home: Path, place: str, ask: encryption_keys.Ask | None, progress: Progress) -> None:
        self._home, self._ask, self._progress = home, ask, progress
        self._vault = _newest_at(place)
        self._about = bundles.manifest(self._vault)
        if self._about["of"] != bundles.STORE:
            hint = "`rotulus archive retrieve` takes its records in."
            raise InvalidInput(f"{self._vault.shown} is an archive, not a backup of a store.", hint=hint)
        self._created = datetime.fromisoformat(self._about["created_at"])

    def run(self, agree: Callable[[datetime, int], None]) -> Restored:
        """Restore. `agree` gets the backup's time and how many events would be undone, and raises to stop it."""
        with self._scratch() as folder, ExitStack() as stack:
            live, is_damaged = self._live(stack)
            key = self._key(live)
            backup = stack.enter_context(closing(self._unpacked(folder, key)))
            if live and live.gate.every_workspace(OWNER):
                try:
                    # Erasures that were repeated in the backup have lengthened its ledger.
                    if undone := live.gate.events_missing_from(OWNER, backup) + self._about.get("added_events", 0):
                        agree(self._created, undone)
                    return self._into(live, backup, undone, None)
                except (StoreError, *_OF_BAD_ROWS) as error:
                    if database_url() or _is_temporary(error) or _is_whole(live):
                        raise
                live.close()  # too damaged to say what it has forgotten, or to be written
                backup.close()
                live, is_damaged, backup = None, True, stack.enter_context(closing(self._unpacked(folder, key)))
            if is_damaged:
                agree(self._created, 0)
            revoked = [*revocations.read(self._vault), *revocations.read(locations.Folder(self._home))]
            revocations.repeat(backup, bundles.created_at(self._about), revoked)
            live, set_aside = self._fresh(stack, live, key, is_damaged)
            restored = self._into(live, backup, 0, set_aside)
            live.notice(_UNKNOWING)
            return restored

    def _into(self, live: Engine, backup: Gate, undone: int, set_aside: str | None) -> Restored:
        self._swap(live.gate, backup)
        live.gate.purge()
        found = backups.verified(live.gate, OWNER, "The restored store", "Restore it into an empty home folder.")
        live.gate.audit().add([Entry(time.now(), 0, OWNER.actor, "", "store.restored", "done", self._about["id"])])
        _derive_episodes(live)
        return Restored(
            id=self._about["id"],
            created_at=self._created,
            workspaces=found.workspaces,
            events=found.events,
            undone=undone,
            set_aside=set_aside,
        )

    def _live(self, stack: ExitStack) -> tuple[Engine | None, bool]:
        """The current store if it can be read, and whether an unreadable one exists."""
        if not database_url() and not (self._home / STORE_FILE).exists():
            return None, False
        with ExitStack() as opened, suppress(files.Unreadable):
            live = opened.enter_context(Engine.open(self._home, ask=self._ask))
            if not live.gate.faults(OWNER):
                stack.push(opened.pop_all())
                return live, False
        return None, True

    def _key(self, live: Engine | None) -> bytes | None:
        if not (slot := self._about.get("key")):
            return None
        own = (
            [live.key, *encryption_keys.former_keys(encryption_keys.read(self._home / KEYS_FILE), live.key)]
            if live and live.key
            else []
        )
        found = next((key for key in own if encryption_keys.id_of(key) == slot["id"]), None)
        return found or next(encryption_keys.unlock_slots([slot], self._ask, "The backup"))

    def _unpacked(self, folder: Path, key: bytes | None) -> Gate:
        files.remove(path := str(folder / STORE_FILE))
        files.create_private(path)
        with open(path, "wb") as file:
            for done, package in enumerate(bundles.packages(self._vault, self._about), 1):
                file.write(package.payload)
                self._progress("Reading the backup", done, len(self._about["packages"]))
        gate = Gate(SqliteBackend(path, keys=lambda: [key]), time.now)
        try:
            backups.verified(gate, OWNER, "The backup", "Nothing was changed. Use another.")
        except BaseException:
            gate.close()
            raise
        return gate

    def _fresh(
        self, stack: ExitStack, live: Engine | None, key: bytes | None, is_damaged: bool
    ) -> tuple[Engine, str | None]:
        """A new, empty store. It is encrypted if the backup is, or if the store that it replaces was."""
        if live and (live.key or not key or database_url()):
            return live, None
        if live:
            live.close()
        path, aside = self._home / STORE_FILE, f"{self._home / STORE_FILE}.damaged-{bundles.new_id(time.now())}"
        release = files.hold(str(self._home), encryption.OTHERS_WAIT_SECONDS_MAX, alone=True)
        try:
            for end in ("-wal", "") if is_damaged else ():
                if os.path.exists(f"{path}{end}"):
                    os.replace(f"{path}{end}", f"{aside}{end}")
            files.remove(str(path))
            if key and not self._keeps(key):
                if (self._home / KEYS_FILE).exists():
                    shutil.copy(self._home / KEYS_FILE, f"{aside}.keys")
                encryption.write_keys(self._home, [encryption_keys.usable_slot(self._about["key"], key)])
        finally:
            release()
        return stack.enter_context(Engine.open(self._home, ask=self._ask)), aside if is_damaged else None

    def _keeps(self, key: bytes) -> bool:
        try:
            return [slot["id"] for slot in encryption_keys.read(self._home / KEYS_FILE)] == [encryption_keys.id_of(key)]
        except encryption_keys.Locked:
            return False

    def _swap(self, live: Gate, backup: Gate) -> None:
        for _ in range(_ATTEMPTS_MAX):
            if live.replace_with(
                OWNER,
                backup,
                lambda: erasures.repeat_erasures(live, backup),
                lambda rows: self._progress("Restoring", rows, 0),
            ):
                return
        raise Conflict("Others keep erasing from the store.", hint="Nothing was changed. Stop them, and restore again.")

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """A temporary folder. What a killed restore left there is removed by the next."""
        folder = self._home / _FOLDER
        try:
            self._home.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(self._home / f"{_FOLDER}.lock", timeout=0, mode=0o600):
                shutil.rmtree(folder, ignore_errors=True)
                try:
                    yield folder
                finally:
                    shutil.rmtree(folder, ignore_errors=True)
        except Timeout:
            raise Conflict("Another restore is under way.", hint="Wait for it to end.") from None
        except OSError as error:
            hint = "Check its permissions, and that it has room for the backup twice over."
            raise StoreError(f"{self._home} cannot be written: {error.strerror}.", hint=hint) from error


def _derive_episodes(live: Engine) -> None:
    """Repeating an erasure takes the episodes that quoted it. Make them again from what is left."""
    for project in workspaces.list_projects(live, OWNER):
        with on_error(f"the episodes of {project.workspace.name}"):
            extensions.sources_erased(live, OWNER, project)


def _is_temporary(error: Exception) -> bool:
    """Whether the error is temporary, such as a lock or a full disk, and so is not damage."""
    return isinstance(error, StoreError) and is_transient(error)


def _is_whole(live: Engine) -> bool:
    try:
        return not live.gate.verify(OWNER).ledger_faults
    except (StoreError, *_OF_BAD_ROWS) as error:
        return _is_temporary(error)


def _newest_at(place: str) -> locations.Location:
    """The bundle that is named, or the newest backup in the folder that is."""
    vault = locations.at(place)
    if not isinstance(vault, locations.Folder) or (vault.path / bundles.MANIFEST).exists():
        return vault
    within = [locations.Folder(path.parent) for path in vault.path.glob(f"[0-9]*/{bundles.MANIFEST}")]
    stores = (one for one in within if bundles.manifest(one)["of"] == bundles.STORE)
    return max(stores, key=lambda one: one.shown, default=vault)
