"""Profiles: the lasting and the recent memories about a workspace's people, and buckets by subject."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rotulus.core.access.transactions import ReadTransaction, shelves
from rotulus.core.engine import Engine
from rotulus.core.text.terms import content_terms
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.limits import PAGE_ITEMS_MAX
from rotulus.core.values.records import BELIEVED, FACTS, Filter
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace

STATIC_LINES, DYNAMIC_LINES, BUCKET_LINES = 40, 20, 20
BUCKETS_MAX, BUCKET_NAME_CHARS_MAX, DESCRIPTION_CHARS_MAX = 50, 64, 2000
PREFERENCES = "preferences"
_BUILT_IN = {PREFERENCES: "What the person likes, dislikes and prefers"}
SETTING = "buckets"
_TERMS_MAX = 40
# Words with which any bucket might be described.
_VAGUE = """user person people customer fact information detail thing memory note anything everything related relate
    include including mention state explicit current like preference prefer etc e g not no"""


@dataclass(frozen=True, kw_only=True)
class Line:
    id: str
    text: str
    inferred: bool


@dataclass(frozen=True, kw_only=True)
class Profile:
    static: list[Line]  # what matters most first
    dynamic: list[Line]  # newest first
    buckets: dict[str, list[Line]]


def read(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    *,
    buckets: Sequence[str] | None = (),
    only: Filter = FACTS,
    limit: int | None = None,
) -> Profile:
    """With the buckets named, or with None all of them. `only` narrows by metadata; `limit` is for each list."""
    if limit is not None and not 1 <= limit <= PAGE_ITEMS_MAX:
        raise InvalidInput(f"The limit {limit} is out of range.", hint=f"Ask for 1 to {PAGE_ITEMS_MAX} lines.")
    now = engine.clock()
    with engine.gate.read(principal, workspace) as reading:
        static = _lines(reading, shelves.CORE, only, now, limit or STATIC_LINES)
        static += _lines(reading, shelves.STATIC, only, now, (limit or STATIC_LINES) - len(static))
        dynamic = _lines(reading, shelves.DYNAMIC, only, now, limit or DYNAMIC_LINES)
        known = _described(reading) if buckets is None or buckets else {}
        if unknown := [name for name in buckets or () if name not in known]:
            raise InvalidInput(f"There is no bucket {unknown[0][:70]!r}.", hint=f"There are: {', '.join(known)}.")
        filled = {
            name: _bucket(reading, name, known[name], only, now, limit or BUCKET_LINES) for name in buckets or known
        }
    return Profile(static=static, dynamic=dynamic, buckets=filled)


def buckets(engine: Engine, principal: Principal, workspace: Workspace) -> dict[str, str]:
    """Each name with its description."""
    with engine.gate.read(principal, workspace) as reading:
        return _described(reading)


def change_buckets(
    engine: Engine, principal: Principal, workspace: Workspace, changes: Mapping[str, str | None]
) -> dict[str, str]:
    """Add or describe these buckets, and remove those given None. No memory changes."""
    with engine.gate.write(principal, workspace) as writing:
        own = writing.setting(SETTING) or {}
        if common := [n for n in writing.common(SETTING) or () if n not in own and changes.get(n, "") is None]:
            raise InvalidInput(f"The bucket {common[0]} is set for every workspace.", hint="An operator can remove it.")
        writing.put_setting(SETTING, checked_buckets(own, changes) or None)
        return _described(writing)


def checked_buckets(held: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    from rotulus.core.text import screen

    for name, description in changes.items():
        if not re.fullmatch(rf"\w[\w .-]{{0,{BUCKET_NAME_CHARS_MAX - 1}}}", name):
            hint = f"Use 1 to {BUCKET_NAME_CHARS_MAX} letters, digits, spaces, dots, hyphens and underscores."
            raise InvalidInput(f"{name[:70]!r} cannot be a bucket's name.", hint=hint)
        if name in _BUILT_IN and description is None:
            raise InvalidInput(f"The bucket {name} is built in.", hint="It can be described, and not removed.")
        if len(description or "") > DESCRIPTION_CHARS_MAX:
            raise InvalidInput(f"The description of {name} is too long.", hint=f"Keep it to {DESCRIPTION_CHARS_MAX}.")
    kept = {name: screen.text(about) for name, about in {**held, **changes}.items() if about is not None}
    if len(kept) > BUCKETS_MAX:
        raise InvalidInput(f"That would make {len(kept)} buckets.", hint=f"A workspace has {BUCKETS_MAX} at most.")
    return kept


def _described(reading: ReadTransaction) -> dict[str, str]:
    return _BUILT_IN | dict(reading.common(SETTING) or {}) | dict(reading.setting(SETTING) or {})


def _lines(reading: ReadTransaction, shelf: str, only: Filter, now: Instant, limit: int) -> list[Line]:
    return [
        Line(id=record["id"], text=record["text"], inferred="inferred" in record["detail"]["about"])
        for record in (reading.memories.newest(shelf, only, now, limit) if limit else ())
    ]


def _bucket(
    reading: ReadTransaction, name: str, description: str, only: Filter, now: Instant, limit: int
) -> list[Line]:
    """The newest memories whose words or topics are among those that describe it."""
    if name == PREFERENCES:
        return _lines(reading, shelves.PREFERENCES, only, now, limit)
    vague = set(content_terms(_VAGUE))
    words = [term for term in dict.fromkeys(content_terms(f"{name} {description}")) if term not in vague]
    only = only._replace(kinds=FACTS.kinds, states=BELIEVED)
    numbers = reading.index.matching([[word] for word in words[:_TERMS_MAX]], only, 4 * limit)
    numbers = reading.memories.among(numbers, shelves.ALL, only, now)[:limit]
    records = reading.records.numbered(numbers)
    return [
        Line(id=record.id, text=record.text, inferred=about.inferred)
        for record in map(records.__getitem__, numbers)
        if (about := record.fact.about)
    ]
