"""The generated block of a context file. The same facts always give the same lines."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rotulus.core.text import gist, names
from rotulus.core.text.delimit import escape
from rotulus.core.values.claims import COMMAND_PURPOSES, FactKind
from rotulus.core.values.records import BELIEVED, Record, State
from rotulus.core.values.time import DAY, to_datetime
from rotulus.facts.publishing import publishable
from rotulus.project.context import selection
from rotulus.project.context.selection import OwnText
from rotulus.project.overview.values import Overview

BEGIN, END = "<!-- rotulus:begin -->", "<!-- rotulus:end -->"
BLOCK_LINES_MAX = 40
BLOCK_BYTES_MAX = 4000
FULL_LINES_MAX = 150
FULL_BYTES_MAX = 14_000
STACK_NAMES_MAX = 14
FULL_STACK_NAMES_MAX = 40
COMMAND_LINES_MAX = 12
SENTENCES_WANTED = 8  # a block with fewer is filled with facts about one part of the code
REPLACEMENTS_MAX = 5
# A change older than this, counted from the newest fact, is no longer one that an agent might undo.
REPLACEMENT_DAYS_MAX = 3 * 365

_NOTE = (
    "<!-- Written by Rotulus{}; edits here are lost. To correct a line: `rotulus facts`, then `rotulus reject ID`. -->"
)
_FULL = ", in full"
_TITLE = "## Project knowledge"
_STACK, COMMANDS, REPLACED = "", "Commands", "Abandoned or replaced"
_SECTIONS = {
    FactKind.STACK: _STACK,
    FactKind.COMMAND: COMMANDS,
    FactKind.RULE: "Rules",
    FactKind.PREFERENCE: "Rules",
    FactKind.PITFALL: "Pitfalls",
    FactKind.DECISION: "Decisions",
    FactKind.NOTE: "Notes",
    FactKind.ABANDONED: REPLACED,
}
_FULL_ORDER = ("Description", "Stack", "Architecture", "Layout")
_FULL_NAMES = {"Rules": "Conventions"}
_SERVICES = ("database", "cache", "search engine", "vector store", "message broker", "job queue", "object store")
_PURPOSES = {"typecheck": "Type-check"}
_BULLETS = ("- ", "* ", "+ ")  # a formatter of Markdown may have changed ours
_COMMAND_LINE = re.compile(r"([\w-]+)(?: \((.+)\))?: `([^`]+)`")
_REPLACEMENT = re.compile(r"[^;]+? replaced ([^;]+) \(\d{4}-\d\d\)(?:; |\.$)")


class Line(NamedTuple):
    section: str
    text: str
    facts: tuple[str, ...]  # the ids of the facts that it rests on
    order: int = 0


def lines(
    facts: Sequence[Record],
    own_text: str = "",
    *,
    recalled: Mapping[str, int] = selection.NEVER_RECALLED,
    overview: Overview | None = None,
    carried: Sequence[Line] = (),
    standing: Sequence[Line] = (),
) -> list[Line]:
    """The lines that fit, in the order in which they are shown. With an overview, those of the full style.

    `carried` are those of the `standing` lines that other stores wrote. With any, what stands keeps its place, so that
    two stores do not undo each other's runs.
    """
    facts, own = [record for record in selection.without_overruled(facts) if publishable(record)], OwnText(own_text)
    best, full = selection.ranked(facts, recalled), overview is not None
    stack = [record for record in best if record.fact.kind is FactKind.STACK]
    commands = [record for record in best if record.fact.kind is FactKind.COMMAND]
    said = [record for record in best if record.fact.kind not in (FactKind.STACK, FactKind.COMMAND)]
    opening = _stack(stack, own) if overview is None else _overview(overview, stack, own)
    lines_max, bytes_max = (FULL_LINES_MAX, FULL_BYTES_MAX) if full else (BLOCK_LINES_MAX, BLOCK_BYTES_MAX)
    chosen: list[Line] = []
    sentences, pinned = (
        _filled(said, selection.reserves(facts, best), own),
        {record.id for record in said if record.fact.pinned},
    )
    places = {line.text: place for place, line in enumerate(standing)} if carried else {}
    sentences = sorted(
        [*sentences, *carried], key=lambda line: (pinned.isdisjoint(line.facts), line.text not in places)
    )
    for line in (*opening, *_commands(commands, own), *_replacements(facts, own), *sentences):
        text = render([*chosen, line], full=full)
        if text.count("\n") < lines_max and len(text.encode()) + text.count("\n") <= bytes_max:
            chosen.append(line)
    sections = [*_FULL_ORDER, *_SECTIONS.values()]

    def place(line: Line) -> tuple[int, int, int]:
        stood = -1 if _REPLACEMENT.match(line.text) and line.section == REPLACED else places.get(line.text, len(places))
        return sections.index(line.section), stood, line.order

    return sorted(chosen, key=place)


def render(chosen: Sequence[Line], *, full: bool = False) -> str:
    """The block, with its markers."""
    shown = [BEGIN, _NOTE.format(_FULL * full), _TITLE] if chosen else [BEGIN]
    for section in dict.fromkeys(line.section for line in chosen):
        shown += ["", f"### {_FULL_NAMES.get(section, section) if full else section}"] if section else [""]
        shown += [f"- {line.text}" if section else line.text for line in chosen if line.section == section]
    return "\n".join([*shown, END])


def is_full(block: str) -> bool:
    return _NOTE.format(_FULL).partition(";")[0] in block


def read(block: str) -> tuple[list[Line], list[str]]:
    """A written block's commands and sentences, and the names in its stack and its list of replacements."""
    found, named, section = dict[str, Line](), list[str](), _STACK
    headings = {shown: name for name, shown in _FULL_NAMES.items()}
    for line in block.splitlines():
        line = " ".join(line.split())
        text = line[2:] if line.startswith(_BULLETS) else line
        if line.startswith("### "):
            section = headings.get(line[4:].strip(), line[4:].strip())
        elif section in (_STACK, "Stack") and not line.startswith(("<", ">", "#")):
            named += filter(None, text.partition(": ")[2].removesuffix(".").split(", "))
        elif section == REPLACED and _REPLACEMENT.match(text):
            named += [name for listed in _REPLACEMENT.findall(text) for name in re.split(", | and ", listed)]
        elif line.startswith(_BULLETS) and section in _SECTIONS.values():
            found.setdefault(text, Line(section, text, ()))
    return list(found.values()), named


def command_in(line: Line) -> tuple[str, str, str] | None:
    """The purpose, scope and command line of a line that tells no more than those."""
    found = _COMMAND_LINE.fullmatch(line.text) if line.section == COMMANDS else None
    return (found[1].lower().replace("-", ""), found[2] or "", found[3]) if found else None


def _stack(facts: Sequence[Record], own: OwnText) -> Iterator[Line]:
    named = list({record.fact.object: record for record in facts}.values())[:STACK_NAMES_MAX]
    if new := [record for record in named if not own.says(record)]:
        opening = "Stack" if len(new) == len(named) else "Also in the stack"
        text = ", ".join(record.fact.object for record in new)
        yield Line(_STACK, escape(f"{opening}: {text}."), tuple(record.id for record in new))


def _overview(overview: Overview, stack: Sequence[Record], own: OwnText) -> Iterator[Line]:
    description, tools, architecture, layout = _FULL_ORDER
    if overview.description and not own.restates(overview.description):
        yield Line(description, escape(overview.description), ())
    by_role: defaultdict[str, list[Record]] = defaultdict(list)
    for record in list({record.fact.object: record for record in stack}.values())[:FULL_STACK_NAMES_MAX]:
        entity = names.lookup(record.fact.object)
        by_role[entity.roles[0] if entity and entity.roles else "other"].append(record)
    for role, records in by_role.items():
        listed = ", ".join(record.fact.object for record in records)
        yield Line(tools, escape(f"{role[0].upper()}{role[1:]}: {listed}"), tuple(record.id for record in records))
    if overview.entry_points:
        yield Line(architecture, escape(f"Entry points: {', '.join(overview.entry_points)}"), ())
    if services := {record.id: f"{record.fact.object} ({role})" for role in _SERVICES for record in by_role[role]}:
        yield Line(architecture, escape(f"Relies on {', '.join(services.values())}"), tuple(services))
    for part in overview.parts:
        yield Line(layout, escape(f"`{part.path}`: {part.about}" if part.about else f"`{part.path}`"), ())
        if part.imports:
            beside = part.path.rstrip("/").rpartition("/")[0] + "/"
            imported = ", ".join(f"`{path.removeprefix(beside)}`" for path in part.imports)
            yield Line(architecture, escape(f"`{part.path}` imports {imported}"), ())


def _commands(facts: Sequence[Record], own: OwnText) -> Iterator[Line]:
    """The best command for each purpose and part of the project first, so that variants never crowd one out."""
    seen: defaultdict[tuple[str, str], int] = defaultdict(int)
    rounds = []
    for record in facts:
        place = (record.fact.predicate, record.fact.scope)
        rounds.append(seen[place])
        seen[place] += 1
    ordered = [record for _, record in sorted(zip(rounds, facts, strict=True), key=lambda pair: pair[0])]
    for record in [record for record in ordered if not own.says(record)][:COMMAND_LINES_MAX]:
        fact = record.fact
        order = COMMAND_PURPOSES.index(fact.predicate) if fact.predicate in COMMAND_PURPOSES else len(COMMAND_PURPOSES)
        if record.text.endswith(f" with `{fact.object}`.") and record.text.count("`") == 2:
            purpose = _PURPOSES.get(fact.predicate, fact.predicate.capitalize())
            text = f"{purpose} ({fact.scope}): `{fact.object}`" if fact.scope else f"{purpose}: `{fact.object}`"
        else:
            text = record.text  # it says more than which command it is
        yield Line(COMMANDS, escape(text), (record.id,), order)


def _recently_replaced(stack: dict[str, Record], own: OwnText) -> dict[str, dict[str, Record]]:
    """For the id of each tool in use, the tools that it replaced, by name and newest first."""
    in_use = {record.fact.object for record in stack.values() if record.state in BELIEVED}
    newest = max((record.valid_to or record.valid_from for record in stack.values()), default=0)
    replaced: defaultdict[str, dict[str, Record]] = defaultdict(dict)
    for old in sorted(stack.values(), key=lambda record: (-(record.valid_to or 0), record.key)):
        new = stack.get(old.successor) if old.state is State.SUPERSEDED else None
        if not new or new.state not in BELIEVED or old.fact.object in in_use or own.names(old.fact.object):
            continue
        recent = newest - (old.valid_to or 0) <= REPLACEMENT_DAYS_MAX * DAY
        if recent and old.fact.salience >= selection.SALIENCE_MIN:
            replaced[new.id][old.fact.object] = old
    return replaced


def _replacements(facts: Sequence[Record], own: OwnText) -> Iterator[Line]:
    stack = {record.id: record for record in facts if record.fact.kind is FactKind.STACK}
    replaced = _recently_replaced(stack, own)
    told, ids = [], list[str]()
    for successor, olds in list(replaced.items())[:REPLACEMENTS_MAX]:
        month = to_datetime(next(iter(olds.values())).valid_to or 0).strftime("%Y-%m")
        *others, last = olds
        listed = f"{', '.join(others)} and {last}" if others else last
        told.append(f"{stack[successor].fact.object} replaced {listed} ({month})")
        ids += [old.id for old in olds.values()]
    if told:
        yield Line(REPLACED, escape("; ".join(told) + "."), tuple(ids))


def _filled(said: Sequence[Record], reserves: Sequence[Record], own: OwnText) -> list[Line]:
    spare = {record.id for record in reserves}
    found = enumerate(_sentences([*said, *reserves], own))
    return [line for place, line in found if place < SENTENCES_WANTED or spare.isdisjoint(line.facts)]


def _sentences(facts: Sequence[Record], own: OwnText) -> Iterator[Line]:
    """A note is left out if it is about a command which a better line has named."""
    shown, named = list[gist.Gist](), set[str]()
    for record in facts[: BLOCK_LINES_MAX * 5]:
        said, commands = gist.of(record.text), selection.commands_in(record.text)
        is_aside = record.fact.kind is FactKind.NOTE and not record.fact.pinned and commands and commands <= named
        if not is_aside and not own.says(record) and not any(gist.restates(other, said) for other in shown):
            shown.append(said)
            named |= commands
            yield Line(_SECTIONS[record.fact.kind], escape(record.text), (record.id,))
