"""A backup: one snapshot of the whole store, as a SQLite file in packages. An encrypted store's stays encrypted."""

import json
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from rotulus.backup import bundles, locations
from rotulus.backup.bundles import Fields
from rotulus.core.access import rules
from rotulus.core.access.gate import Gate
from rotulus.core.engine import Engine
from rotulus.core.home import KEYS_FILE
from rotulus.core.io.atomic_files import scratch
from rotulus.core.settings.config import write_private
from rotulus.core.store import waiting
from rotulus.core.store.maintenance import Verification
from rotulus.core.store.sqlite import files
from rotulus.core.store.sqlite.backend import SqliteBackend
from rotulus.core.values.credentials import Entry
from rotulus.core.values.errors import InvalidInput, RotulusError, StoreError
from rotulus.core.values.records import Classification, Space
from rotulus.core.values.workspaces import Principal
from rotulus.governance import labels

PART_BYTES = 32 << 20


@dataclass(frozen=True, kw_only=True)
class Backup:
    id: str
    of: str  # store, or records for an archive
    created_at: datetime
    place: str
    packages: int
    workspace: str | None = None  # an archive's
    workspaces: int | None = None
    events: int | None = None
    encrypted: bool = False


def make(engine: Engine, principal: Principal, place: str) -> Backup:
    """Make a backup, without blocking readers or writers. The copy is verified before it is published."""
    rules.require_operator(principal, "back the store up")
    if not engine.lasting:
        raise InvalidInput(f"There is no store in {engine.home}.", hint="Set ROTULUS_HOME to the one to back up.")
    vault = locations.at(place)
    if isinstance(vault, locations.Folder):
        about = _written(engine, principal, vault.path)
    else:
        with scratch(engine.home, 0o700, is_folder=True) as folder:
            about = _written(engine, principal, Path(folder))
            source = locations.at(folder, about["id"])
            for _ in bundles.sent(bundles.packages(source, about), locations.at(place, about["id"]), about):
                engine.progress("Uploading", 0, 0)
    noted = {name: value for name, value in about.items() if name != "packages"}
    noted |= {"place": locations.at(place, about["id"]).shown, "count": len(about["packages"])}
    try:
        done = Entry(engine.clock(), 0, principal.actor, principal.credential, "store.backed-up", "done", about["id"])
        with waiting.at_most(waiting.ORDINARY_WRITE_SECONDS):
            engine.gate.audit().add([done])
    except StoreError as error:  # a store that can no longer be written is when a backup matters most
        engine.notice(f"The backup is made, but is not in the audit log. {error.message}")
    with suppress(InvalidInput):  # the backup stands, though it is in no list
        write_private(engine.home / bundles.FOLDER / f"{about['id']}.json", json.dumps(noted))
    return _to_view(noted)


def list_backups(engine: Engine, principal: Principal) -> list[Backup]:
    """The backups and archives that were made from this home folder, newest first."""
    rules.require_operator(principal, "list backups")
    found, folder = [], engine.home / bundles.FOLDER
    for path in sorted(folder.glob("[0-9]*"), reverse=True):
        with suppress(RotulusError, OSError, ValueError, KeyError):
            if path.is_dir() and not path.suffix:
                about = bundles.manifest(locations.Folder(path))
                found.append(_to_view(about | {"place": str(path), "count": len(about["packages"])}))
            else:
                found.append(_to_view(json.loads(path.read_bytes())))
    return found


def verified(gate: Gate, principal: Principal, what: str, hint: str) -> Verification:
    found = gate.verify(principal)
    if faults := [*found.ledger_faults, *found.projection_faults]:
        raise StoreError(f"{what} is damaged: {faults[0]}.", hint=hint)
    return found


def add_snapshot(draft: bundles.Draft, snapshot: str) -> None:
    with open(snapshot, "rb") as file:
        while part := file.read(PART_BYTES):
            draft.add(_described(draft.id), part)


def _written(engine: Engine, principal: Principal, parent: Path) -> Fields:
    with bundles.new_bundle(parent, engine.clock()) as draft:
        snapshot = str(draft.folder / "snapshot")
        with closing(Gate(SqliteBackend(snapshot, keys=lambda: [engine.key], is_held=True), engine.clock)) as copy:
            engine.gate.copy_to(principal, copy, lambda rows: engine.progress("Copying", rows, 0))
            found = verified(copy, principal, "The store", "No backup was made. See `rotulus verify`.")
        add_snapshot(draft, snapshot)
        files.remove(snapshot)
        about: Fields = {"of": bundles.STORE, "workspaces": found.workspaces, "events": found.events}
        if engine.key:
            from rotulus.core import encryption_keys

            slots = {slot["id"]: slot for slot in encryption_keys.read(engine.home / KEYS_FILE)}
            about["key"] = slots[encryption_keys.id_of(engine.key)]
        return draft.finish(about)


def _described(bundle_id: str) -> Fields:
    tiers = dict.fromkeys(("source_tier", "effective_tier"), Classification.PERSONAL)
    label = {"schema": "classification.v1", **tiers, **labels.local(Space.PERSONAL, Classification.PERSONAL)}
    return {
        "artifact/id": f"store:{bundle_id}",
        "artifact/type": "corpus-entry",
        "source/question-id": "none",
        "publication/scope": bundles.PRIVATE,
        "archival/basis": "operator-consultation",
        "provenance/refs": [f"backup:{bundle_id}"],
        "classification": label | {"declassify_trail": []},
    }


def _to_view(about: Fields) -> Backup:
    return Backup(
        id=about["id"],
        of=about["of"],
        created_at=datetime.fromisoformat(about["created_at"]),
        place=about["place"],
        packages=about["count"],
        workspace=about.get("workspace"),
        workspaces=about.get("workspaces"),
        events=about.get("events"),
        encrypted="key" in about or "sealed_under" in about,
    )
