"""Versions of records, by which a change is refused if its record is no longer as the caller saw it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rotulus.core.store.digests import sha256
from rotulus.core.values.records import Record, RecordKind

if TYPE_CHECKING:
    from rotulus.core.access.transactions import ReadTransaction


def of(record: Record) -> str:
    """A digest of what a person decides on. It stays the same when a fact only gains evidence."""
    parts: list[object] = [record.id, record.text, record.state.value, record.successor, *map(str, record.label)]
    if record.kind is RecordKind.FACT:
        parts += [record.fact.pinned, *map(str, record.fact.verdict or ())]
    elif record.kind is RecordKind.PAGE:
        parts.append(record.page.version)
    elif record.kind is RecordKind.DOCUMENT:
        parts.append(record.document.revision)
    return sha256(repr(parts).encode(errors="replace")).hex()[:12]


def changed(reading: "ReadTransaction", expected: Mapping[str, str]) -> list[str]:
    """The ids, whole or shortened, of the records that do not have their expected version."""
    return [
        record_id
        for record_id, version in expected.items()
        if not (record_id.isascii() and record_id.isalnum())
        or version not in map(of, reading.records.starting_with(record_id.lower()))
    ]
