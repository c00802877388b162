"""Adding and finding entries, in a transaction that the gate has opened."""

from collections.abc import Mapping, Sequence
from typing import Any

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.values.entries import BY_PASSPORT, EntryDetail, Form
from rotulus.core.values.records import Classification, Filter, Label, Period, Record, RecordKind, Space, State, new_id
from rotulus.core.values.time import Instant


def add(
    writing: WriteTransaction,
    space: Space,
    tier: Classification,
    detail: EntryDetail,
    *,
    text: str = "",
    key: str = "",
    at: Instant | None = None,
) -> Record:
    """Add an entry. `text` is what search indexes; an entry with none is not searchable."""
    found_by = {"space": space.value, "form": detail.form.value, "kind": detail.kind, "tags": list(detail.tags)}
    found_by |= {"community": detail.community, "about": detail.about}
    state = State.QUARANTINED if "quarantine" in detail.origin else State.ACTIVE
    record_id, periods = new_id(), (Period(writing.now if at is None else at),)
    fields = (RecordKind.ENTRY, key or record_id, text, Label(space, BY_PASSPORT, tier), state, "", periods, 0)
    metadata = {name: value for name, value in found_by.items() if value}
    return writing.add(Record(record_id, *fields, detail, metadata=metadata))


def decide(
    writing: WriteTransaction,
    space: Space,
    kind: str,
    fields: Mapping[str, Any],
    about: str = "",
    until: Instant | None = None,
) -> Record:
    """Append a policy fact. It is Personal, since what one store decides binds no other."""
    detail = EntryDetail(Form.POLICY, kind, fields, about=about, expires=until)
    return add(writing.cleared(), space, Classification.PERSONAL, detail)


def decisions(reading: ReadTransaction, kinds: Sequence[str], about: Sequence[str] = ()) -> list[Record]:
    """The policy facts of these kinds, oldest first. Show them only to one who may read entries."""
    return reading.cleared().records.window(where(about=about, kind=kinds, form=[Form.POLICY]))


def where(states: Sequence[State] = (), **values: Sequence[str]) -> Filter:
    """The entries that have one of the given values for each name. Put the most selective name first."""
    wanted = tuple((name, tuple(map(str, some))) for name, some in values.items() if some)
    return Filter(kinds=(RecordKind.ENTRY,), states=tuple(states), metadata=wanted)
