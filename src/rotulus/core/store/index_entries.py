"""How a record is entered in the index. All of it is derived from the record alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rotulus.core.store.digests import sha256
from rotulus.core.text import traits
from rotulus.core.text.terms import key_terms, terms
from rotulus.core.values.kinds import KINDS

SPEAKER = "#"  # before a term, says that it is of the speaker's name
KIND = "kind "  # before a kind of fact, makes it an entity that all such facts mention
WITHHELD = "withheld from others"  # an entity that every fact with `private_to` mentions
SEAT_BITS = 20
FIRST_PLACE = 8  # so that the seats around a first turn are its conversation's too
# A role is no name: "the user table" does not ask what the user said.
_ROLES = frozenset({"user", "human", "plan", "agent", "assistant", "ai", "bot", "model", "system", "developer", "tool"})


class Words(NamedTuple):
    """All that the index derives from a record's words."""

    terms: str  # with a space between them
    shape: int
    traits: int
    length: int


def words(record: Mapping[str, Any]) -> Words:
    text = record["text"]
    found = terms(text)
    distinct = set(found)
    held = found + other_terms(record["kind"], record["detail"])
    if "'" in text or not text.isascii():  # erasing and merging look a record up by its key terms
        held += [term for term in dict.fromkeys(key_terms(text)) if term not in distinct]
    return Words(" ".join(held), traits.shape(distinct), traits.traits(text, distinct), len(found))


def partition(workspace: int, kind: str) -> str:
    return f"{workspace}{KINDS[kind].letter}"


def derived_from(source_id: str) -> str:
    """The entity that every record derived from this one mentions."""
    return f"derived from {source_id}"


def readable_by(actor: str) -> str:
    """The entity that a withheld fact mentions for each actor who may read it."""
    return f"withheld except from {actor}"


def audience(visibility: str, private_to: Sequence[str]) -> str:
    """What a record is counted under in `totals`: its visibility and, if it is withheld, a line for each reader."""
    return "\n".join((visibility, *private_to))


def entities(record: Mapping[str, Any]) -> set[str]:
    """Its sources, if it is derived, and its kind's other links."""
    kind, detail = KINDS[record["kind"]], record["detail"]
    return {derived_from(source_id) for source_id in detail.get(kind.sources_field, ())} | kind.links(detail)


def seat(record: Mapping[str, Any]) -> int:
    """Neighbours in a conversation have consecutive seats, which share all but their last SEAT_BITS bits."""
    row = f"{record['label'][1]}\n{record.get('parent') or record['id']}".encode(errors="replace")
    place: int = (record.get("position", 0) + FIRST_PLACE) % (1 << SEAT_BITS)
    return int.from_bytes(sha256(row)[:8]) >> (SEAT_BITS + 2) << SEAT_BITS | place


def other_terms(kind: str, detail: Mapping[str, Any]) -> list[str]:
    """What a record is found by beside its text."""
    speaker = detail.get("speaker", "")
    named = [] if speaker.lower() in _ROLES else [SPEAKER + term for term in terms(speaker)]
    path = detail.get("path", "").removesuffix(".md").removesuffix(".pkf")
    headings = (path, *(detail.get(name, "") for name in ("title", "description", "name")))
    names = (name for field in KINDS[kind].keyword_fields for name in detail.get(field, ()))
    return named + list(dict.fromkeys(terms(" ".join((*names, *headings)))))


def tags(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each name with each of its values, spelled. A nested name is written with dots."""
    for name, value in metadata.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, Mapping):
                yield from tags(item, f"{prefix}{name}.")
            else:
                yield prefix + name, spelled(item)


def spelled(value: object) -> str:
    """A value as filters compare it: 3, 3.0 and "3" are one."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def tag(value: object) -> str:
    """A digest of its spelling, so that any value fits an index."""
    return sha256(spelled(value).encode(errors="replace"))[:12].hex()


def comparable(text: str) -> tuple[str, str | None, float | None]:
    """A value's spelling, the same without case if that differs, and the number that it is."""
    try:
        amount = float(text)
    except ValueError:
        amount = None
    folded = text.casefold()
    return text, None if folded == text else folded, amount if amount is not None and amount - amount == 0 else None
