"""Profiles: the lasting and the recent memories about a workspace's people, and buckets by subject."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rotulus.core.access.transactions import ReadTransaction, group_keys
from rotulus.core.engine import Engine
from rotulus.core.text.terms import content_terms
from rotulus.core.values.claims import Evidence
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.limits import PAGE_ITEMS_MAX
from rotulus.core.values.people import DOUBT
from rotulus.core.values.records import BELIEVED, FACTS, Filter
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.people.options import Calendar

STATIC_LINES, DYNAMIC_LINES, BUCKET_LINES = 40, 20, 20
BUCKETS_MAX, BUCKET_NAME_CHARS_MAX, DESCRIPTION_CHARS_MAX = 50, 64, 2000
PREFERENCES = "preferences"
_BUILT_IN = {PREFERENCES: "What the person likes, dislikes and prefers"}
SETTING = "buckets"
DOUBTED_LINES, LATER_WORDS_CHARS_MAX = 10, 200
_TERMS_MAX = 40
# Words with which any bucket might be described.
_VAGUE = """user person people customer fact information detail thing memory note anything everything related relate
    include including mention state explicit current like preference prefer etc e g not no"""


@dataclass(frozen=True, kw_only=True)
class Line:
    id: str
    text: str
    inferred: bool
    said_on: str = ""  # the day on which it was last said
    doubted: bool = False  # later words may have undone it, and the text gives both with their dates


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
        reader, most = LineReader(reading, Calendar(reading), now, only), limit or STATIC_LINES
        static = reader.lines(group_keys.CORE, most)
        if len(static) == most:  # an old allergy must not be pushed out by newer lines
            static = list({line.id: line for line in (*reader.lines(group_keys.ALWAYS, most), *static)}.values())[:most]
        static += reader.doubted()[: most - len(static)]
        static += reader.lines(group_keys.STATIC, most - len(static))
        dynamic = reader.lines(group_keys.DYNAMIC, limit or DYNAMIC_LINES)
        known = _described(reading) if buckets is None or buckets else {}
        if unknown := [name for name in buckets or () if name not in known]:
            raise InvalidInput(f"There is no bucket {unknown[0][:70]!r}.", hint=f"There are: {', '.join(known)}.")
        filled = {name: reader.bucket(name, known[name], limit or BUCKET_LINES) for name in buckets or known}
    return Profile(static=static, dynamic=dynamic, buckets=filled)


def buckets(engine: Engine, principal: Principal, workspace: Workspace) -> dict[str, str]:
    """Each name with its description."""
    with engine.gate.read(principal, workspace) as reading:
        return _described(reading)


def workspace_buckets(engine: Engine, principal: Principal, workspace: Workspace) -> dict[str, str]:
    """Those that were set for this workspace alone."""
    with engine.gate.read(principal, workspace) as reading:
        return dict(reading.setting(SETTING) or {})


def replace_workspace_buckets(
    engine: Engine, principal: Principal, workspace: Workspace, described: Mapping[str, str]
) -> None:
    with engine.gate.write(principal, workspace) as writing:
        writing.put_setting(SETTING, checked_buckets({}, described) or None)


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


def own_buckets(reading: ReadTransaction) -> dict[str, str]:
    """Those that the application has described, which a model is given as categories."""
    return dict(reading.common(SETTING) or {}) | dict(reading.setting(SETTING) or {})


def _described(reading: ReadTransaction) -> dict[str, str]:
    return _BUILT_IN | own_buckets(reading)


class LineReader:
    """Reads the lines of a profile, each group once."""

    def __init__(self, reading: ReadTransaction, calendar: Calendar, now: Instant, only: Filter = FACTS) -> None:
        self._reading, self._calendar, self._now, self._only = reading, calendar, now, only
        self._read: dict[tuple[str, int], list[Line]] = {}

    def lines(self, group_key: str, limit: int | None = None) -> list[Line]:
        """Newest first."""
        limit = (DYNAMIC_LINES if group_key == group_keys.DYNAMIC else STATIC_LINES) if limit is None else limit
        if (group_key, limit) not in self._read:
            self._read[group_key, limit] = [
                Line(
                    id=record["id"],
                    text=record["text"],
                    inferred="inferred" in record["detail"]["about"],
                    said_on=self._calendar.day(record["detail"].get("affirmed_at", 0)),
                )
                for record in (self._reading.memories.newest(group_key, self._only, self._now, limit) if limit else ())
            ]
        return list(self._read[group_key, limit])

    def doubted(self) -> list[Line]:
        """Each with its date, and the last words that may have undone it."""
        if (group_keys.DOUBTED, 0) not in self._read:
            lines = self.lines(group_keys.DOUBTED, DOUBTED_LINES)
            evidence = self._reading.records.evidence([line.id for line in lines])
            self._read[group_keys.DOUBTED, 0] = [
                replace(line, text=self._with_later_words(line, item), doubted=True)
                for line in lines
                for item in [one for one in evidence[line.id].values() if one.rule == DOUBT][-1:]
            ]
        return self._read[group_keys.DOUBTED, 0]

    def _with_later_words(self, line: Line, later: Evidence) -> str:
        words = later.quote[:LATER_WORDS_CHARS_MAX] + "…" * (len(later.quote) > LATER_WORDS_CHARS_MAX)
        day = self._calendar.day(later.at)
        return f'As of {line.said_on}: {line.text} It may have changed: on {day} they said "{words}"'

    def bucket(self, name: str, description: str, limit: int) -> list[Line]:
        """The newest memories whose words or topics are among those that describe it."""
        if name == PREFERENCES:
            return self.lines(group_keys.PREFERENCES, limit)
        reading, vague = self._reading, set(content_terms(_VAGUE))
        words = [term for term in dict.fromkeys(content_terms(f"{name} {description}")) if term not in vague]
        only = self._only._replace(kinds=FACTS.kinds, states=BELIEVED)
        groups = [[word] for word in words[:_TERMS_MAX]] + [one for one in [content_terms(name)] if one]
        numbers = reading.memories.among(
            reading.index.matching(groups, only, 4 * limit), group_keys.ALL, only, self._now
        )
        records = reading.records.numbered(numbers[:limit])
        return [
            Line(id=one.id, text=one.text, inferred=about.inferred, said_on=self._calendar.day(one.fact.affirmed_at))
            for one in map(records.__getitem__, numbers[:limit])
            if (about := one.fact.about)
        ]
