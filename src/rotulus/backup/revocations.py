"""Revocations that outlive the store, so that restoring into an empty one gives no one their access back.

Each is noted in the home folder, and in every backup that was made from there and can still be reached.
"""

import json
from collections.abc import Iterable
from contextlib import suppress

from filelock import FileLock

from rotulus.backup import backups, bundles, locations
from rotulus.core.access.gate import Gate
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import InvalidInput, NotFound, RotulusError
from rotulus.core.values.time import Instant

FILE = "revoked.json"
Revocation = tuple[Instant, str, str]  # when; key, passport or grant; its id, or those of a grant's two workspaces


def note(engine: Engine, kind: str, revoked_id: str) -> None:
    home, new = locations.Folder(engine.home), [(engine.clock(), kind, revoked_id)]
    made = [backup.place for backup in backups.list_backups(engine, OWNER) if backup.of == bundles.STORE]
    try:
        with FileLock(engine.home / f"{FILE}.lock", mode=0o600):
            _add(home, new)
            for place in made:
                _add_to_backup(engine, place, new)
    except (RotulusError, OSError):
        engine.notice(f"{engine.home / FILE} cannot be written, so a restore into an empty store would undo this.")


def _add_to_backup(engine: Engine, place: str, new: list[Revocation]) -> None:
    try:
        with suppress(NotFound):  # it has been removed
            bundles.manifest(backup := locations.at(place))
            _add(backup, new)
    except RotulusError as error:
        engine.notice(f"The backup at {place} was not told, and undoes this if restored elsewhere. {error.message}")


def _add(place: locations.Location, new: list[Revocation]) -> None:
    place.put(FILE, bundles.spelled([*read(place), *new]))


def read(place: locations.Location) -> list[Revocation]:
    try:
        return [(int(at), str(kind), str(revoked_id)) for at, kind, revoked_id in json.loads(place.get(FILE))]
    except NotFound:
        return []
    except (ValueError, TypeError) as error:
        hint = "Remove it, and revoke again what was revoked after the backup."
        raise InvalidInput(f"{place.shown}/{FILE} is damaged.", hint=hint) from error


def repeat(backup: Gate, made_at: Instant, revocations: Iterable[Revocation]) -> None:
    """Revoke in an unpacked backup what was revoked after it was made."""
    by_id = {workspace.id: workspace for workspace in backup.every_workspace(OWNER)}
    standing = {key.id for key in backup.credentials().keys(OWNER) if key.revoked is None}
    for at, kind, revoked_id in sorted(set(revocations)):
        reader, _, source = revoked_id.partition(" ")
        if kind == "key" and revoked_id in standing:
            backup.credentials().revoke(OWNER, revoked_id)
        elif kind == "passport" and revoked_id not in backup.passports.held().revoked:
            backup.passports.revoke(OWNER, revoked_id)
        elif kind == "grant" and at >= made_at and reader in by_id and source in by_id:
            backup.credentials().set_grant(OWNER, by_id[reader], by_id[source], granted=False)
