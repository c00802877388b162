"""Verifying, rebuilding and moving the store, and deleting a workspace."""

from collections.abc import Callable
from dataclasses import dataclass

from rotulus.core.engine import Engine
from rotulus.core.erase import eraser
from rotulus.core.home import STORE_FILE, database_url
from rotulus.core.values.credentials import Entry
from rotulus.core.values.errors import InvalidInput, NotFound, StoreError
from rotulus.core.values.workspaces import Principal, Workspace

AFTER_A_LOSS = (
    "If a backup is newer, run `rotulus restore FOLDER`. If not, run `rotulus crystallize` and `rotulus sync`, repeat"
    " what you last remembered, forgot or revoked, and run `rotulus doctor --accept-loss`."
)


@dataclass(frozen=True, kw_only=True)
class Verdict:
    ok: bool
    workspaces: int
    events: int
    faults: tuple[str, ...]
    remedy: str


def verify(engine: Engine, principal: Principal) -> Verdict:
    found = engine.gate.verify(principal)
    faults = (*found.ledger_faults, *found.projection_faults)
    remedy = "`rotulus rebuild` mends this." if faults else ""
    if found.ledger_faults:
        remedy = recovery(engine)
    else:
        with engine.unless_busy():
            engine.gate.purge()
    if lost := loss(engine, principal):
        faults, remedy = (*faults, lost), remedy or AFTER_A_LOSS
    return Verdict(ok=not faults, workspaces=found.workspaces, events=found.events, faults=faults, remedy=remedy)


def loss(engine: Engine, principal: Principal) -> str:
    """What the store has lost of the writes that it acknowledged. Empty if nothing."""
    count = engine.gate.lost_writes(principal)
    if not count:
        return ""
    what = "1 acknowledged write is" if count == 1 else f"{count:,} acknowledged writes are"
    return f"{what} lost: the write-ahead log was damaged or removed, or an older copy took the file's place"


def recovery(engine: Engine) -> str:
    """Advice on recovering from a broken ledger, whose tables may still be readable."""
    anew = "set ROTULUS_DATABASE_URL to an empty database" if database_url() else f"rename {engine.home / STORE_FILE}"
    return (
        "Run `rotulus restore FOLDER` on a backup. With none, save each project with `rotulus export --personal FILE`,"
        f" {anew}, and run `rotulus import FILE` and `rotulus crystallize`."
    )


def rebuild(engine: Engine, principal: Principal) -> int:
    """Replay the ledger, and count its events."""
    events = engine.gate.rebuild(principal)
    engine.gate.audit().add([Entry(engine.clock(), 0, principal.actor, principal.credential, "store.rebuilt", "done")])
    return events


def move_into(engine: Engine, principal: Principal, ask: Callable[[], str] | None = None) -> Verdict:
    """Copy the home folder's SQLite store into the engine's own, which must be an empty database."""
    if not database_url():
        raise InvalidInput("No database is named.", hint="Set ROTULUS_DATABASE_URL to a postgresql:// URL.")
    with Engine.open(engine.home, create=False, database="", ask=ask) as source:
        if not source.lasting:
            raise NotFound(f"There is no store in {engine.home}.", hint="Set ROTULUS_HOME to the one to copy.")
        if faults := verify(source, principal).faults:
            raise StoreError(f"The store is damaged: {faults[0]}.", hint="See `rotulus verify`. Nothing was copied.")
        source.gate.copy_to(principal, engine.gate, lambda rows: engine.progress("Copying", rows, 0))
    if not (found := verify(engine, principal)).ok:
        raise StoreError(f"The copy differs: {found.faults[0]}.", hint="Go on with the file, which is unchanged.")
    return found


def finish_deleting(engine: Engine, principal: Principal, name: str) -> bool | None:
    """Finish a `delete_workspace` that was interrupted before its purge. None if there was none."""
    return eraser.purge(engine) if engine.gate.is_deleting(principal, name) else None


def delete_workspace(engine: Engine, principal: Principal, workspace: Workspace) -> bool:
    """Erase all that a workspace holds. False while a long read elsewhere keeps it in the write-ahead log."""
    with engine.gate.write(principal, workspace) as writing:
        writing.delete_workspace()
    return eraser.purge(engine)


def is_damaged(engine: Engine, principal: Principal) -> bool:
    found = engine.gate.verify(principal)
    return bool(found.ledger_faults or found.projection_faults)
