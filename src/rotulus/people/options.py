"""What an application sets for one workspace, or for all: instructions for the model, and the speakers' time zone."""

from dataclasses import dataclass
from datetime import tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import screen
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import Record, RecordKind
from rotulus.core.values.time import SECOND, Instant, to_datetime
from rotulus.core.values.workspaces import Principal, Workspace

INSTRUCTIONS_CHARS_MAX = 4000
SETTING = "memory options"


@dataclass(frozen=True, kw_only=True)
class MemoryOptions:
    instructions: str = ""  # what the model should keep and leave out
    time_zone: str = ""  # an IANA name; empty for UTC


def of(reading: ReadTransaction) -> MemoryOptions:
    return MemoryOptions(**{**(reading.common(SETTING) or {}), **(reading.setting(SETTING) or {})})


def change(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    *,
    instructions: str | None,
    time_zone: str | None,
    everywhere: bool,
) -> MemoryOptions:
    """None leaves an option as it is, and an empty string removes it. Returns what then holds for the workspace."""
    if len(instructions or "") > INSTRUCTIONS_CHARS_MAX:
        raise InvalidInput("The instructions are too long.", hint=f"Keep them to {INSTRUCTIONS_CHARS_MAX} characters.")
    if time_zone:
        zone(time_zone)
    given = {"instructions": instructions and screen.text(instructions), "time_zone": time_zone}

    def merged(held: dict[str, str] | None) -> dict[str, str] | None:
        values = {**(held or {}), **{name: value for name, value in given.items() if value is not None}}
        return {name: value for name, value in values.items() if value} or None

    if everywhere:
        engine.gate.notes.put_common(principal, SETTING, merged(engine.gate.notes.common(SETTING)))
    elif any(value is not None for value in given.values()):
        with engine.gate.write(principal, workspace) as writing:
            writing.put_setting(SETTING, merged(writing.setting(SETTING)))
    with engine.gate.read(principal, workspace) as reading:
        return of(reading)


def zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput(f"There is no time zone {name[:60]!r}.", hint="Give a name such as Europe/Lisbon.") from None


class Calendar:
    """The speakers' days: by a turn's own offset from UTC if it has one, and otherwise by the workspace's time zone."""

    def __init__(self, reading: ReadTransaction) -> None:
        name = of(reading).time_zone
        self._zone = zone(name) if name else None

    def offset(self, at: Instant, own_seconds: int = 0) -> Instant:
        if own_seconds or self._zone is None:
            return own_seconds * SECOND
        offset = to_datetime(at).astimezone(self._zone).utcoffset()
        return int(offset.total_seconds()) * SECOND if offset else 0

    def offset_of(self, record: Record) -> Instant:
        return self.offset(record.valid_from, record.turn.utc_offset if record.kind is RecordKind.TURN else 0)

    def day(self, at: Instant, own_seconds: int = 0) -> str:
        return to_datetime(at + self.offset(at, own_seconds)).date().isoformat()

    def day_of(self, record: Record) -> str:
        return to_datetime(record.valid_from + self.offset_of(record)).date().isoformat()
