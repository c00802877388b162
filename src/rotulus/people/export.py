"""Everything that a workspace holds, as plain JSON for the person whom it is about."""

from typing import Any

from rotulus.core.access.transactions import evidence_to_json, record_to_json
from rotulus.core.engine import Engine
from rotulus.core.values import kinds
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import Filter, RecordKind
from rotulus.core.values.time import iso
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.people import document_context, options, profiles

# An entry has its own rules of release, and what is derived repeats its sources.
_KINDS = tuple(kind for kind in RecordKind if kind is not RecordKind.ENTRY and not kinds.is_derived(kind))


def records(
    engine: Engine, principal: Principal, workspace: Workspace, cursor: str | None, limit: int
) -> tuple[list[dict[str, Any]], str | None]:
    """One page of the records that the caller may read, in every state and oldest first, and the next page's cursor."""
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InvalidInput("That is no cursor of this list.", hint="Send the `next` of the page before.")
    start = int(cursor or 0)
    with engine.gate.read(principal, workspace) as reading:
        found = reading.records.window(Filter(kinds=_KINDS), limit + 1, start)
        evidence = reading.records.evidence([record.id for record in found])
        settings = {
            "buckets": profiles.own_buckets(reading),
            "context": document_context.of(reading),
            **vars(options.of(reading)),
        }
    shown: list[dict[str, Any]] = [] if start else [{"kind": "settings", **settings}]
    for record in found[:limit]:
        fields = {name: value for name, value in record_to_json(record).items() if name not in ("key", "periods")}
        quotes = [evidence_to_json(item) | {"at": iso(item.at)} for item in evidence[record.id].values()]
        times = {"at": iso(record.valid_from), "recorded_at": iso(record.recorded_at)}
        shown.append(fields | times | {"until": record.valid_to and iso(record.valid_to), "evidence": quotes})
    return shown, str(start + limit) if len(found) > limit else None
