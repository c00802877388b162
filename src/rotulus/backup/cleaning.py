"""Repeating the store's erasures in the backups and archives of the home folder, and naming those kept elsewhere."""

import os
import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from rotulus.backup import archives, backups, bundles, erasures, handoff, locations
from rotulus.backup.bundles import Draft, Fields
from rotulus.core import encryption_keys, status_facts
from rotulus.core.access.gate import Gate
from rotulus.core.engine import OWNER, Engine
from rotulus.core.home import KEYS_FILE, STORE_FILE, database_url
from rotulus.core.io.atomic_files import scratch
from rotulus.core.store.sqlite import files
from rotulus.core.store.sqlite.backend import SqliteBackend
from rotulus.core.values.errors import RotulusError
from rotulus.core.values.events import EventType
from rotulus.core.values.workspaces import Workspace
from rotulus.sync.merge.parts import canonical

_OLD = ".before-cleaning"  # ends a bundle's name in the moment before its cleaned copy takes its place
_HANDOFFS_NAMED_MAX = 100


def clean(engine: Engine) -> list[str]:
    """Clean the bundles, and return a message for each one that could not be cleaned."""
    folder, problems = engine.home / bundles.FOLDER, []
    with FileLock(engine.home / "cleaning.lock", mode=0o600):
        for old in folder.glob(f"*{_OLD}"):
            _finish_swap(old)
        for path in sorted(path.parent for path in folder.glob(f"[0-9]*/{bundles.MANIFEST}")):
            try:
                about = bundles.manifest(locations.Folder(path))
                (_clean_backup if about["of"] == bundles.STORE else _clean_archive)(engine, path, about)
            except (RotulusError, OSError, ValueError, KeyError) as error:
                problems.append(f"{path} may still hold what was erased, so remove it. It was not cleaned: {error}")
    return problems


def beyond_reach(engine: Engine, workspace: Workspace) -> list[str]:
    """The copies of the store that Rotulus knows of and does not change."""
    home = engine.home.absolute()
    places = [
        one.place for one in backups.list_backups(engine, OWNER) if home / bundles.FOLDER != Path(one.place).parent
    ]
    places = [place for place in places if place.startswith(locations.S3) or os.path.exists(place)]
    places += map(str, home.glob(f"{STORE_FILE}.damaged-*"))
    if database_url() and (home / STORE_FILE).exists():
        places.append(str(home / STORE_FILE))
    with engine.gate.read(OWNER, workspace) as reading:
        steps = status_facts.latest(reading, handoff.ACCEPTED, handoff.WITHDRAWN, limit=_HANDOFFS_NAMED_MAX)
    last = {f"{f.entry.body['destination']}/{f.entry.body['backup_id']}": f.entry.kind for f in reversed(steps)}
    places += (place for place, kind in last.items() if kind == handoff.ACCEPTED)
    return list(dict.fromkeys(places))


def _clean_backup(engine: Engine, path: Path, about: Fields) -> None:
    vault, key = locations.Folder(path), _key_of(engine, about)
    with scratch(path.parent, 0o700, is_folder=True) as folder:
        snapshot = os.path.join(folder, STORE_FILE)
        files.create_private(snapshot)
        with open(snapshot, "wb") as file:
            file.writelines(package.payload for package in bundles.packages(vault, about))
        with closing(Gate(SqliteBackend(snapshot, keys=lambda: [key], is_held=True), engine.clock)) as backup:
            before = engine.gate.events_missing_from(OWNER, backup)  # it refuses a backup of another store
            erasures.repeat_erasures(engine.gate, backup)
            added = before - engine.gate.events_missing_from(OWNER, backup)
        about = about | {"added_events": about.get("added_events", 0) + max(added, 0)}
        _replace(path, about, lambda draft: backups.add_snapshot(draft, snapshot))


def _key_of(engine: Engine, about: Fields) -> bytes | None:
    if not (slot := about.get("key")):
        return None
    slots = encryption_keys.read(engine.home / KEYS_FILE) if engine.key else []
    own = [engine.key, *encryption_keys.former_keys(slots, engine.key)] if engine.key else []
    found = next((key for key in own if encryption_keys.id_of(key) == slot["id"]), None)
    return found or next(encryption_keys.unlock_slots([slot], None, "The backup"))


def _clean_archive(engine: Engine, path: Path, about: Fields) -> None:
    """Clean an archive. An erased record's package is emptied, and a reworded one's rebuilt; numbers stay."""
    workspace = engine.gate.workspace(OWNER, about["workspace"], create=False)
    if workspace is None:
        raise ValueError("its workspace has been deleted, and the archive is all that is left of it.")
    vault, ordinals = locations.Folder(path), range(1, len(about["packages"]) + 1)
    described = {ordinal: bundles.description(vault, about, ordinal) for ordinal in ordinals}
    stale = _stale(engine, workspace, described, bundles.created_at(about))
    if not stale:
        return
    exchange = archives.exchange_for(engine, workspace, about["scope"], about["topic_class"])
    exchange.record_changes()

    def fill(draft: Draft) -> None:
        for ordinal, fields in described.items():
            if ordinal not in stale:
                draft.add_stored(fields, bundles.stored_payload(vault, ordinal))
                continue
            pairs = exchange.of_record(fields["artifact/id"])
            payload = "".join(f"{canonical(line)}\n" for _, line in pairs).encode()
            left = {"events": [event.id for event, _ in pairs]} if pairs else {"emptied": True}
            fields["policy_annotations"] |= left | {"cleaned": engine.clock()}
            del fields["integrity/proof"]
            draft.add(fields, payload, archives.sealed(engine, payload) if "sealed_under" in about else None)

    if "sealed_under" in about and archives.sealed_under(engine).get("sealed_under") != about["sealed_under"]:
        raise ValueError("it is sealed under an earlier key.")
    _replace(path, about, fill)


def _stale(engine: Engine, workspace: Workspace, described: dict[int, Fields], made: int) -> set[int]:
    """The packages with erased content. Records that only expired are kept: that is what an archive is for."""
    found = set()
    with engine.gate.read(OWNER, workspace, leased_too=True) as reading:
        erased_at = {
            event.record: event.at
            for event in reading.erasures_after(0)
            if event.type == EventType.PAYLOADS_ERASED and (event.payload or {}).get("fate") != "expired"
        }
        for ordinal, fields in described.items():
            notes = fields["policy_annotations"]
            if notes.get("emptied"):
                continue
            has_lost_words = erased_at.get(fields["artifact/id"], 0) > notes.get("cleaned", made)
            if has_lost_words or reading.shared.voided(notes["events"], everywhere=True):
                found.add(ordinal)
    return found


def _replace(path: Path, about: Fields, fill: Callable[[Draft], None]) -> None:
    """Swap in the cleaned bundle, with the same id and date. A complete one exists at every moment."""
    with scratch(path.parent, 0o700, is_folder=True) as folder:
        fill(draft := Draft(Path(folder), about["id"], bundles.created_at(about)))
        draft.finish(about)
        old = path.rename(f"{path}{_OLD}")
        os.rename(folder, path)
    _finish_swap(old)


def _finish_swap(old: Path) -> None:
    path = Path(str(old).removesuffix(_OLD))
    if path.exists():
        shutil.rmtree(old)
    else:
        old.rename(path)
