"""Everything that a workspace holds, as plain JSON for the person whom it is about."""

from typing import Any

from rotulus.core.access import egress
from rotulus.core.access.transactions import ReadTransaction, evidence_to_json, record_to_json
from rotulus.core.engine import Engine
from rotulus.core.settings import spaces
from rotulus.core.values import kinds
from rotulus.core.values.entries import Form
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import Filter, Record, RecordKind
from rotulus.core.values.time import iso
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.people import document_context, options, profiles

_KINDS = tuple(kind for kind in RecordKind if not kinds.is_derived(kind))  # what is derived repeats its sources
_ROUTE = egress.Route(egress.Surface.EXPORT, personal=True)


def records(
    engine: Engine, principal: Principal, workspace: Workspace, cursor: str | None, limit: int
) -> tuple[list[dict[str, Any]], str | None]:
    """One page of the records that the caller may read, in every state and oldest first, and the next page's cursor."""
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InvalidInput("That is no cursor of this list.", hint="Send the `next` of the page before.")
    start = int(cursor or 0)
    with engine.gate.read(principal, workspace) as reading:
        wanted = tuple(kind for kind in _KINDS if principal.operator or kind is not RecordKind.ENTRY)
        found = reading.records.window(Filter(kinds=wanted), limit + 1, start)
        entries = [record for record in found if record.kind is RecordKind.ENTRY]
        kept_here = _kept_here(engine, reading, entries) if entries else {}
        versions = {page.id: _earlier_versions(reading, page) for page in found if page.kind is RecordKind.PAGE}
        evidence = reading.records.evidence([record.id for record in found])
        settings = {
            "buckets": profiles.own_buckets(reading),
            "context": document_context.of(reading),
            **vars(options.of(reading)),
        }
    shown: list[dict[str, Any]] = [] if start else [{"kind": "settings", **settings}]
    for record in found[:limit]:
        if record.kind is RecordKind.ENTRY and record.entry.form not in (Form.ENTRY, Form.FACT):
            continue  # caches and the store's own decisions
        if record.id in kept_here:
            shown.append({"kind": "left_out", "id": record.id, "reason": kept_here[record.id]})
            continue
        fields = {name: value for name, value in record_to_json(record).items() if name not in ("key", "periods")}
        quotes = [evidence_to_json(item) | {"at": iso(item.at)} for item in evidence[record.id].values()]
        times = {"at": iso(record.valid_from), "recorded_at": iso(record.recorded_at)}
        fields |= {"versions": versions[record.id]} if record.id in versions else {}
        shown.append(fields | times | {"until": record.valid_to and iso(record.valid_to), "evidence": quotes})
    return shown, str(start + limit) if len(found) > limit else None


def _kept_here(engine: Engine, reading: ReadTransaction, entries: list[Record]) -> dict[str, str]:
    """Why each entry that may not leave stays. A declassification is not spent on a read."""
    decision = egress.preview(reading, entries, _ROUTE, spaces.terms(engine, reading.workspace.name))
    refused = {record_id: denial.status for record_id, denial in decision.refused.items()}
    return refused | dict.fromkeys(decision.declassified, "declassification_required")


def _earlier_versions(reading: ReadTransaction, page: Record) -> list[dict[str, Any]]:
    return [
        {"version": old.page.version, "at": iso(old.page.updated), "by": old.page.by, "text": old.text}
        for _, _, old, _ in reading.records.revisions(page.id)
        if old.page.version < page.page.version
    ]
