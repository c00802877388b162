"""Moving all that one workspace holds into another, by the events that an export would carry."""

from rotulus.backup import maintenance
from rotulus.core.access import rules
from rotulus.core.access.egress import Route, Surface
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values import kinds
from rotulus.core.values.entries import Form
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import Filter, Record, RecordKind, Space
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.documents import jobs, queries
from rotulus.documents.connectors import service as connectors
from rotulus.sync import files
from rotulus.sync.exchange import Exchange, Transport
from rotulus.sync.permissions import Sender

_WAY = Transport("move", Route(Surface.EXPORT, personal=True), visibilities=None, entries=True, own_only=True)
_KEPT = "Nothing was deleted."


def move(engine: Engine, principal: Principal, source: Workspace, name: str) -> None:
    """Move all into the workspace with this name. The source is deleted only once each record is found there."""
    rules.require_operator(principal, "move a workspace")
    rules.require_writer(principal)
    if name == source.name:
        raise InvalidInput("It cannot be moved into itself.", hint=f"{_KEPT} Name another.")
    if connectors.list_connectors(engine, principal, source):
        raise InvalidInput(
            "It has connectors, which do not move.", hint=f"{_KEPT} Remove them, keeping their documents."
        )
    jobs.settle(engine, principal, source)
    target = engine.gate.workspace(principal, name, create=True) or source
    with engine.gate.read(OWNER, source) as store:
        named = {one.key: one for one in store.records.all(queries.DOCUMENTS) if one.document.ref}
    with engine.gate.read(OWNER, target) as store:
        if taken := [one for one in store.records.all(queries.DOCUMENTS) if named.get(one.key, one).id != one.id]:
            raise InvalidInput(
                f"Both have a document {taken[0].document.ref!r}.", hint=f"{_KEPT} Rename or delete one."
            )
    files.adopt_settings(engine, principal, target, files.settings_of(engine, principal, source))
    leaving, arriving = Exchange(engine, source, _WAY), Exchange(engine, target, _WAY)
    leaving.record_changes()
    for batch in leaving.batches(0, echo=True):
        arriving.receive(batch.lines, Sender(OWNER, frozenset(Space)))
    with engine.gate.read(OWNER, source) as store:
        records = store.records.all(Filter(kinds=tuple(kind for kind in RecordKind if not kinds.is_local(kind))))
    # The store's own entries about the source, such as its decisions, need not outlive it.
    records = [one for one in records if one.kind is not RecordKind.ENTRY or one.entry.form is Form.ENTRY]
    if missing := _missing(engine, target, records):
        hint = (
            f"{_KEPT} They may be held back by their labels, or newer than the move. Asking again adds nothing twice."
        )
        raise InvalidInput(f"{missing} records did not arrive.", hint=hint)
    maintenance.delete_workspace(engine, principal, source)


def _missing(engine: Engine, target: Workspace, records: list[Record]) -> int:
    """How many records did not arrive. One that the target already had is matched by its key."""
    with engine.gate.read(OWNER, target) as store:
        return sum(
            not (store.records.get(one.id) or store.records.with_key(one.kind, one.key, one.label.visibility))
            for one in records
        )
