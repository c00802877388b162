"""The earlier versions of pages, which an export carries in lines of their own. Events hold pages as they stand."""

from collections.abc import Iterator
from typing import Any

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text import screen
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.events import Payload
from rotulus.core.values.records import Record, RecordKind, State
from rotulus.core.values.shared import Shared
from rotulus.sync import wire
from rotulus.sync.merge import parts

_FIELD = "earlier"


def lines(reading: ReadTransaction, event: Shared) -> Iterator[Payload]:
    """For an event of a page that may leave: the versions before its present one, if they had the same label."""
    page = reading.records.get(event.record) if event.kind == RecordKind.PAGE else None
    if page is None:
        return
    for _, _, old, reason in reading.records.revisions(page.id):
        is_earlier = old.page.version < page.page.version and old.state is State.ACTIVE
        if is_earlier and (old.key, old.label) == (page.key, page.label):
            stamps = {name: getattr(old.page, name) for name in parts.STAMPS}
            body = {name: event.body[name] for name in ("kind", "record", "device", "by", "salt", "rank")}
            body |= {"key": old.key, "label": list(old.label), "parts": parts.of(old, ""), "stamps": stamps}
            yield {_FIELD: body, "reason": reason}


def is_version(line: Any) -> bool:
    return isinstance(line, dict) and _FIELD in line


def read(line: Payload) -> tuple[Record, str]:
    """The version, checked as an event is, and why it was written."""
    event, reason = wire.checked(Shared("", line[_FIELD], "", "", "")), line.get("reason")
    if event.kind != RecordKind.PAGE or not isinstance(reason, str):
        raise InvalidInput("It is not a version of a page.")
    return parts.whole_from(event.body, event.visibility), screen.text(reason)
