"""What agents were told, when and why; and stopping a brief that did not help.

The log has only ids and checksums. Every word that is shown comes from the store or the repository as they are now.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from rotulus.core import workspaces
from rotulus.core.access import rules
from rotulus.core.engine import PERSONAL_WORKSPACE, Engine
from rotulus.core.text.terms import terms
from rotulus.core.values.episodes import Role
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.records import Record, RecordKind
from rotulus.core.values.time import SECOND, to_datetime
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.project.delivery import log, service
from rotulus.project.delivery.event import COMMAND, ERROR, FILE, PROMPT, START, Event
from rotulus.project.delivery.log import checksum
from rotulus.project.delivery.occasion import STOPPED, Occasion
from rotulus.project.delivery.subjects import Subjects
from rotulus.project.episodes import brief as episode_brief

MOMENTS = (START, PROMPT, FILE, COMMAND, ERROR)
EDIT = "edit"
PREVIEWED = (PROMPT, FILE, EDIT, COMMAND, ERROR)
_WORDS_SHOWN_MAX = 8
_REASONS = {  # by moment: for a fact, and for an episode
    START: ("AGENTS.md did not say it", ""),
    PROMPT: ("It matches the prompt", "That work was on the prompt's subject"),
    FILE: ("It names the file, or was said to apply to it", "That work touched the file, or names its code"),
    COMMAND: ("It names the command, or is a rule for that kind of work", "It says how that kind of work is done"),
    ERROR: ("It has the words of the error", "The same error came up then"),
}


@dataclass(frozen=True, kw_only=True)
class Brief:
    key: str  # names the record together with the occasion
    id: str
    kind: str  # fact or episode
    text: str  # a fact's, or an episode's title
    quotes: tuple[str, ...]
    moment: str
    occasion: str  # such as "before `git commit`"
    why: str
    words: tuple[str, ...]  # those that it has in common with the prompt, file, command or error
    at: datetime  # when it was told; in the list of stopped briefs, when it was stopped
    stopped: bool


class Preview(NamedTuple):
    text: str
    briefs: list[Brief]


class _Noted(NamedTuple):
    """A brief as the log has it."""

    seconds: int
    fields: Mapping[str, Any]

    @property
    def occasion(self) -> Occasion:
        return Occasion(self.fields["moment"], self.fields.get("subject", 0))

    @property
    def state_name(self) -> str:
        return f"{self.occasion.state_prefix}{self.fields['id']}"

    @property
    def key(self) -> str:
        return f"{self.fields['id'][:6]}{checksum(self.state_name) & 0xFFFFFF:06x}"


def told(
    engine: Engine, principal: Principal, project: Project, limit: int, offset: int = 0, moment: str = ""
) -> list[Brief]:
    """The latest first, without those whose record is gone."""
    rules.require_operator(principal, "see what agents were told")
    if moment and moment not in MOMENTS:
        raise InvalidInput("That is not a moment.", hint=f"Choose from {', '.join(MOMENTS)}.")
    noted = [one for one in _logged(engine, project.workspace) if moment in ("", one.occasion.moment)]
    window = offset + limit
    while True:
        found = records_with_ids(engine, principal, project.workspace, (one.fields["id"] for one in noted[:window]))
        existing = [one for one in noted[:window] if one.fields["id"] in found]
        if len(existing) >= offset + limit or window >= len(noted):
            return _described(engine, principal, project, existing[offset : offset + limit])
        window *= 2


def stopped(engine: Engine, principal: Principal, project: Project) -> list[Brief]:
    """The briefs that were marked as not helpful, the latest first."""
    rules.require_operator(principal, "see what agents were told")
    return _described(engine, principal, project, _stopped(engine, principal, project.workspace))


def set_stopped(engine: Engine, principal: Principal, project: Project, key: str, *, is_stopped: bool) -> Brief:
    """Stop a brief on its occasion, or let it be told there again."""
    rules.require_person(principal, "stop a brief")
    rules.require_operator(principal, "stop a brief")
    known = [*_logged(engine, project.workspace), *_stopped(engine, principal, project.workspace)]
    named = [one for one in known if one.key == key.strip().lower()][:1]
    if not _described(engine, principal, project, named):
        raise NotFound("There is no such brief here.", hint="`rotulus told` lists their keys.")
    with engine.gate.write(principal, project.workspace) as writing:
        value = str(writing.now // SECOND) if is_stopped else None
        writing.put_local_state({named[0].state_name: value}, of_owner=True)
    return _described(engine, principal, project, named)[0]


def standing(brief: Brief) -> str:
    """A sentence on whether it is told now."""
    if brief.stopped:
        return f"“{brief.text}” is no longer told {brief.occasion}. It is still told at other moments."
    return f"“{brief.text}” may be told {brief.occasion} again."


def preview(
    engine: Engine, principal: Principal, project: Project, moment: str, subject: str, output: str = "", task: str = ""
) -> Preview:
    """`subject` is the prompt, the file's path or the command. `output` is what a failed command printed."""
    if moment not in PREVIEWED:
        raise InvalidInput("That is not a moment.", hint=f"Choose from {', '.join(PREVIEWED)}.")
    if moment == PROMPT:
        event = Event(PROMPT, "", text=subject)
    elif moment in (FILE, EDIT):
        event = Event(FILE, "", paths=(subject.strip(),), edits=moment == EDIT)
    else:
        event = Event(moment, "", command=subject, text=output if moment == ERROR else "")
    message = service.preview(engine, principal, project, event, task)
    noted = [_Noted(engine.clock() // SECOND, fields) for fields in message.log_entries()]
    return Preview(message.text, _described(engine, principal, project, noted, subject))


def records_with_ids(
    engine: Engine, principal: Principal, workspace: Workspace, ids: Iterable[str]
) -> dict[str, Record]:
    """Those that exist, in the workspace or among the preferences for every project."""
    personal = workspaces.find(engine, principal, PERSONAL_WORKSPACE, create=False) if principal.operator else None
    wanted, found = set(ids), dict[str, Record]()
    for one in filter(None, (workspace, personal)):
        with engine.gate.read(principal, one) as reading:
            found |= {record.id: record for record in map(reading.records.get, wanted - found.keys()) if record}
    return found


def _logged(engine: Engine, workspace: Workspace) -> list[_Noted]:
    entries = [entry for entry in log.every_entry(str(engine.home)) if entry.get("workspace") == workspace.id]
    noted = [_Noted(entry["at"], fields) for entry in reversed(entries) for fields in entry.get("briefs", ())]
    return sorted(noted, key=lambda one: -one.seconds)


def _stopped(engine: Engine, principal: Principal, workspace: Workspace) -> list[_Noted]:
    with engine.gate.read(principal, workspace) as reading:
        state = reading.local_state(STOPPED, of_owner=True)
    found = []
    for name, seconds in state.items():
        moment, subject, record_id = name.removeprefix(STOPPED).split(":")
        found.append(_Noted(int(seconds), {"id": record_id, "moment": moment, "subject": int(subject)}))
    return sorted(found, key=lambda one: -one.seconds)


def _described(
    engine: Engine, principal: Principal, project: Project, noted: Sequence[_Noted], given_subject: str = ""
) -> list[Brief]:
    records = records_with_ids(engine, principal, project.workspace, (one.fields["id"] for one in noted))
    stopped_names = {one.state_name for one in _stopped(engine, principal, project.workspace)}
    subjects = Subjects(project.root if principal.operator else None, given_subject)
    return [
        _brief(one, record, subjects, is_stopped=one.state_name in stopped_names)
        for one in noted
        if (record := records.get(one.fields["id"]))
    ]


def _brief(noted: _Noted, record: Record, subjects: Subjects, *, is_stopped: bool) -> Brief:
    text, quotes, why = record.text, list[str](), _REASONS[noted.occasion.moment][0]
    if record.kind is RecordKind.EPISODE:
        episode, why = episode_brief.Episode(record), _REASONS[noted.occasion.moment][1]
        lines = [line for line in episode.lines if checksum(line.text) in noted.fields.get("quotes", ())]
        text, quotes = episode.title, episode_brief.quoted(episode, lines)
        if noted.fields.get("is_latest"):
            why = "It is the latest word on the subject of another brief"
        elif noted.occasion.moment == COMMAND and any(line.role is Role.FAILURE for line in lines):
            why = "A command like it failed then, and another worked"
    return Brief(
        key=noted.key,
        id=record.id,
        kind=record.kind.value,
        text=text,
        quotes=tuple(quotes),
        moment=noted.occasion.moment,
        occasion=subjects.describe(noted.occasion, record),
        why=why,
        words=_words(" ".join(quotes) or text, set(noted.fields.get("words", ()))),
        at=to_datetime(noted.seconds * SECOND),
        stopped=is_stopped,
    )


def _words(text: str, checksums: set[int]) -> tuple[str, ...]:
    """The text's words for the terms with these checksums."""
    found: dict[int, str] = {}
    for word in re.findall(r"\w+", text):
        for shared in checksums.intersection(map(checksum, terms(word))):
            found.setdefault(shared, word)
    return tuple(dict.fromkeys(found.values()))[:_WORDS_SHOWN_MAX]
