"""What `doctor` says is encrypted, and what is not."""

from collections.abc import Iterator

from rotulus.core.engine import Engine
from rotulus.core.home import KEYS_FILE, STORE_FILE, database_url
from rotulus.core.values.health import NOTE, OK, Finding
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project

_SEALED = "Only entries that their callers have sealed are"


def findings(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    if database_url():
        yield Finding(OK, f"Rotulus does not encrypt PostgreSQL's tables, indexes, vectors or logs. {_SEALED}.")
    elif engine.key is None:
        yield Finding(OK, f"{STORE_FILE} is not encrypted. {_SEALED}; `rotulus encrypt` encrypts it all.")
    else:
        from rotulus.core import encryption_keys

        slots = encryption_keys.read(engine.home / KEYS_FILE)
        where = (
            "in the keyring"
            if any("keyring" in s and s["id"] == encryption_keys.id_of(engine.key) for s in slots)
            else "under a passphrase"
        )
        yield Finding(OK, f"{STORE_FILE} and its log are encrypted, indexes and vectors too. The key is {where}.")
        plain = sorted(path.name for path in engine.home.iterdir() if not _is_encrypted_or_empty(path.name))
        beside = f"in the home folder, {', '.join(plain)}; " if plain else ""
        yield Finding(OK, f"Not encrypted: {beside}context files, exports, what is synced, and backups from before.")
    if engine.lasting and (engine.home / KEYS_FILE).exists() and not database_url():
        from rotulus.core import encryption_keys

        if len(encryption_keys.read(engine.home / KEYS_FILE)) > 1:
            yield Finding(NOTE, "A conversion was cut short. Nothing is lost.", "Run the same `rotulus encrypt` again.")


def _is_encrypted_or_empty(name: str) -> bool:
    return name.startswith((STORE_FILE, KEYS_FILE)) or name.endswith(".lock")
