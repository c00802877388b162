"""Giving the store another key, or none. A copy is made and verified, and only then takes the store's place."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rotulus.core import encryption_keys
from rotulus.core.access.gate import Gate
from rotulus.core.engine import OWNER, Progress
from rotulus.core.home import KEYS_FILE, STORE_FILE, database_url
from rotulus.core.io import atomic_files
from rotulus.core.settings.config import write_private
from rotulus.core.store.sqlite import files
from rotulus.core.store.sqlite.backend import SqliteBackend
from rotulus.core.values import time
from rotulus.core.values.credentials import Entry
from rotulus.core.values.errors import InvalidInput, StoreError

OTHERS_WAIT_SECONDS_MAX = 5.0
_DRAFT = f"{STORE_FILE}.converting"
Passphrase = Callable[[], str] | None  # None for the keyring


@dataclass(frozen=True, kw_only=True)
class Converted:
    encrypted: bool
    changed: bool
    kept_by: str = ""  # keyring or passphrase
    recovery_key: str = ""  # only when it is new, or asked for


class Conversion:
    """A change of the store's key. No other process can open the store while this exists."""

    def __init__(self, home: Path, ask: encryption_keys.Ask | None, progress: Progress) -> None:
        self._home, self._ask, self._progress = home, ask, progress
        self._path, self._keys = str(home / STORE_FILE), home / KEYS_FILE

    def encrypt(self, passphrase: Passphrase, *, rotate: bool) -> Converted:
        with closing(self._opened()) as store:
            slot = self._settled(store.key)
            if store.key and not rotate:
                return Converted(encrypted=True, changed=False, kept_by=_kept_by(slot))
            key = os.urandom(encryption_keys.KEY_BYTES)
            files.driver(key)
            former = [store.key, *encryption_keys.former_keys([slot], store.key)] if store.key else []
            new = encryption_keys.make_slot(key, passphrase and passphrase(), former)
            self._convert(store, key, [slot, new])
        return Converted(
            encrypted=True, changed=True, kept_by=_kept_by(new), recovery_key=encryption_keys.recovery_key(key)
        )

    def decrypt(self) -> Converted:
        with closing(self._opened()) as store:
            slot = self._settled(store.key)
            if store.key:
                self._convert(store, None, [slot, encryption_keys.PLAIN])
        return Converted(encrypted=False, changed=store.key is not None)

    def recover(self, recovery_key: str, passphrase: Passphrase) -> Converted:
        """Save the store's key again, from the recovery key. The store itself does not change."""
        key = encryption_keys.from_recovery_key(recovery_key)
        if key is None:
            raise InvalidInput(
                "That is no recovery key.", hint="It has eight groups of seven. Look for a typing error."
            )
        if not os.path.exists(self._path):
            raise InvalidInput(f"There is no store in {self._home}.", hint="`rotulus restore` takes a backup's key.")
        try:
            SqliteBackend(self._path, keys=lambda: [key], is_held=True).close()
        except files.Unreadable:
            raise InvalidInput(
                "That is not this store's recovery key.", hint="Each rotation gives a new one."
            ) from None
        former: list[bytes] = []
        with suppress(encryption_keys.Locked):
            former = encryption_keys.former_keys(encryption_keys.read(self._keys), key)
        self._write([slot := encryption_keys.make_slot(key, passphrase and passphrase(), former)])
        return Converted(encrypted=True, changed=True, kept_by=_kept_by(slot))

    def _opened(self) -> SqliteBackend:
        return SqliteBackend(self._path, keys=lambda: encryption_keys.candidates(self._keys, self._ask), is_held=True)

    def _convert(self, store: SqliteBackend, key: bytes | None, both: list[encryption_keys.Slot]) -> None:
        draft = str(self._home / _DRAFT)
        try:
            self._write(both)
            with closing(SqliteBackend(draft, keys=lambda: [key], is_held=True)) as copy:
                target = Gate(copy, time.now)
                Gate(store, time.now).copy_to(OWNER, target, lambda rows: self._progress("Copying", rows, 0))
                found = target.verify(OWNER)
                if faults := [*found.ledger_faults, *found.projection_faults]:
                    raise StoreError(
                        f"The store is damaged: {faults[0]}.", hint="See `rotulus verify`. It is unchanged."
                    )
                action = "store.decrypted" if key is None else "store.encrypted"
                target.audit().add([Entry(time.now(), 0, OWNER.actor, "", action, "done")])
            store.close()
            if os.path.exists(f"{self._path}-wal"):  # the last connection to close removes it
                raise StoreError(f"Another program has {self._path} open.", hint="Close it. Nothing was changed.")
            replace_durably(draft, self._path)
        except BaseException:
            if os.path.exists(draft):
                self._settled(store.key)
            raise
        self._settled(key)

    def _settled(self, key: bytes | None) -> encryption_keys.Slot:
        """Remove the leftovers of a finished or interrupted conversion. Returns the key's slot."""
        files.remove(str(self._home / _DRAFT))
        slots, own = (
            encryption_keys.read(self._keys),
            encryption_keys.id_of(key) if key else encryption_keys.PLAIN["id"],
        )
        [slot] = [slot for slot in slots if slot["id"] == own]
        if len(slots) > 1:
            self._write([slot])
        for other in slots:
            if other is not slot:
                encryption_keys.discard(other)
        return slot

    def _write(self, slots: list[encryption_keys.Slot]) -> None:
        if slots == [encryption_keys.PLAIN]:
            self._keys.unlink(missing_ok=True)
        else:
            write_keys(self._home, slots)


@contextmanager
def conversion(home: Path, ask: encryption_keys.Ask | None, progress: Progress) -> Iterator[Conversion]:
    if database_url():
        hint = "Encrypt its disks and its backups, and connect with sslmode=verify-full. See docs/privacy.md."
        raise InvalidInput("Rotulus does not encrypt a PostgreSQL database.", hint=hint)
    try:
        home.mkdir(0o700, parents=True, exist_ok=True)
        release = files.hold(str(home), OTHERS_WAIT_SECONDS_MAX, alone=True)
        try:
            yield Conversion(home, ask, progress)
        finally:
            release()
    except OSError as error:
        hint = "Check its permissions and free space, and that no other program has it open. Nothing is lost."
        raise StoreError(f"The store in {home} cannot be converted: {error.strerror}.", hint=hint) from error


def write_keys(home: Path, slots: list[encryption_keys.Slot]) -> None:
    write_private(home / KEYS_FILE, encryption_keys.serialize(slots))


def replace_durably(draft: str, path: str) -> None:
    """Rename so that even after a power cut the name has either the old or the new file, complete."""
    with open(draft, "rb+") as file:
        atomic_files.flush(file.fileno())
    atomic_files.replace(draft, path)
    atomic_files.flush_folder(os.path.dirname(path))


def _kept_by(slot: encryption_keys.Slot) -> str:
    return "keyring" if "keyring" in slot else "passphrase"
