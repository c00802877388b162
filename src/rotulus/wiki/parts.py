"""The parts into which a file is split if it is too long for one page: `NAME`, `NAME (part 2)` and so on."""

import posixpath
import re
from urllib.parse import quote

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.records import Record, RecordKind, State

_NUMBER = re.compile(r" \(part \d+\)$")
_LINK = re.compile(r"^\[Continued\]\([^()\s]+%28part%20\d+%29[^()\s]*\)$", re.M)


def name(stem: str, number: int) -> str:
    return f"{stem} (part {number}).md"


def link_to(part_name: str) -> str:
    return f"[Continued]({quote(posixpath.basename(part_name))})"


def link_in(page: Record) -> str:
    """The page's link to its next part; empty if it has none."""
    return found[0] if (found := _LINK.search(page.text)) else ""


def is_later_part(page: Record) -> bool:
    return bool(_NUMBER.search(page.key))


def later_parts(reading: ReadTransaction, first: Record) -> list[Record]:
    """With those that it had before it was shortened. A page that only has such a name is not among them."""
    named = reading.records.keyed_from(RecordKind.PAGE, f"{first.key} (part ", "")
    named = [page for page in named if _NUMBER.sub("", page.key) == first.key]
    return named if link_in(first) else [page for page in named if page.successor == first.id]


def retired(part: Record, first: Record) -> Record:
    return part._replace(state=State.SUPERSEDED, successor=first.id)
