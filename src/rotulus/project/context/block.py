"""The generated block of a context file. The same facts always give the same lines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from rotulus.core.text import gist, names
from rotulus.core.text.delimit import escape
from rotulus.core.values.claims import COMMAND_PURPOSES, FactKind
from rotulus.core.values.records import BELIEVED, Record, State
from rotulus.core.values.time import DAY, to_datetime
from rotulus.facts.publishing import publishable
from rotulus.project.context import selection, wrapping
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
# No one layout suits every project's settings for Prettier and markdownlint, and escapes and wrapping would change
# the text that an agent reads. So both are told to leave the block as it is, as is usual for generated Markdown.
_PRETTIER_OFF, _PRETTIER_ON = "<!-- prettier-ignore-start -->", "<!-- prettier-ignore-end -->"
_LINT_OFF, _LINT_ON = "<!-- markdownlint-capture --><!-- markdownlint-disable -->", "<!-- markdownlint-restore -->"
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
# The words of a sentence that tells only what a command is for, such as "Run the tests with `make test`."
_PLAIN_WORDS = frozenset({*COMMAND_PURPOSES, "check", "tests", "types", "code", "project", "dependencies", "the", "we"})
_OPENS_STRUCTURE = re.compile(r"^(?=```[^`]*$|~~~|>|[-*+] |#+ )|^\d+(?=\) )")
_COMMAND_LINE = re.compile(r"([\w-]+)(?: \((.+)\))?: `([^`]+)`")
_REPLACEMENT = re.compile(r"[^;]+? replaced ([^;]+) \(\d{4}-\d\d\)(?:; |\.$)")


class Line(NamedTuple):
    section: str
    text: str
    facts: tuple[str, ...]  # the ids of the facts that it rests on
    order: int = 0


class Committed(NamedTuple):
    """What a committed block holds. A run changes as little of it as it can, so that stores do not undo each other."""

    lines: Sequence[Line] = ()  # they keep their order
    stack: Sequence[str] = ()  # the names that stay, in their order
    carried: Sequence[Line] = ()  # the lines that other stores wrote and that stay
    covered: frozenset[str] = frozenset()  # the ids of the facts that a carried line stands for, or a commit removed
    changed: frozenset[str] = frozenset()  # the ids of the facts that are new or changed since the commit


NOTHING_COMMITTED = Committed()


def lines(
    facts: Sequence[Record],
    own_text: str = "",
    *,
    recalled: Mapping[str, int] = selection.NEVER_RECALLED,
    overview: Overview | None = None,
    committed: Committed = NOTHING_COMMITTED,
) -> list[Line]:
    """The lines that fit, in the order in which they are shown. With an overview, those of the full style."""
    facts, own = [record for record in selection.without_overruled(facts) if publishable(record)], OwnText(own_text)
    facts = [record for record in facts if record.id not in committed.covered]
    best, full = selection.ranked(facts, recalled), overview is not None
    stack = _stack_names(best, committed, FULL_STACK_NAMES_MAX if full else STACK_NAMES_MAX)
    commands = [record for record in best if record.fact.kind is FactKind.COMMAND]
    said = list(filter(None, map(_as_sentence, best)))
    opening = _stack(stack, own) if overview is None else _overview(overview, stack, own)
    pinned = {record.id for record in said if record.fact.pinned}
    places = {wrapping.key(line.text): place for place, line in enumerate(committed.lines)}

    def priority(line: Line) -> tuple[bool, bool]:
        """In a full block, only a fact that is pinned or later than the commit displaces a committed line."""
        is_current = wrapping.key(line.text) in places or not committed.changed.isdisjoint(line.facts)
        return pinned.isdisjoint(line.facts), not is_current

    sentences = sorted([*committed.carried, *_filled(said, selection.reserves(facts, best), own)], key=priority)
    chosen = _fitting((*opening, *_commands(commands, own), *_replacements(facts, own), *sentences), full)
    sections = [*_FULL_ORDER, *_SECTIONS.values()]

    def place(line: Line) -> tuple[int, int, int]:
        leads = not pinned.isdisjoint(line.facts) or (line.section == REPLACED and _REPLACEMENT.match(line.text))
        return (
            sections.index(line.section),
            places.get(wrapping.key(line.text), -1 if leads else len(places)),
            line.order,
        )

    return sorted(chosen, key=place)


def _as_sentence(record: Record) -> Record | None:
    """The fact, if its sentence is to be shown. A tool is only named, unless a person has reworded its fact."""
    if record.fact.kind is FactKind.STACK:
        return record.with_fact(kind=FactKind.NOTE) if record.fact.is_reworded else None
    return None if record.fact.kind is FactKind.COMMAND else record


def _fitting(wanted: Sequence[Line], full: bool) -> list[Line]:
    chosen: list[Line] = []
    for line in wanted:
        if fits(render([*chosen, line], full=full), full=full):
            chosen.append(line)
    return chosen


def fits(text: str, *, full: bool) -> bool:
    """Whether a block is within its limits, with either line ending."""
    lines_max, bytes_max = (FULL_LINES_MAX, FULL_BYTES_MAX) if full else (BLOCK_LINES_MAX, BLOCK_BYTES_MAX)
    return text.count("\n") < lines_max and len(text.encode()) + text.count("\n") <= bytes_max


def render(chosen: Sequence[Line], *, full: bool = False) -> str:
    """The block, with its markers. Blank lines set the sections apart while there is room for them."""
    if not chosen:
        return f"{BEGIN}\n{END}"
    head, tail = (
        [BEGIN, _PRETTIER_OFF, _NOTE.format(_FULL * full) + _LINT_OFF, _TITLE],
        ["", _LINT_ON, _PRETTIER_ON, END],
    )
    body: list[str] = []
    for section in dict.fromkeys(line.section for line in chosen):
        body += ["", f"### {_FULL_NAMES.get(section, section) if full else section}"] if section else [""]
        body += [f"- {line.text}" if section else line.text for line in chosen if line.section == section]
    if len(head) + len(body) + len(tail) > (FULL_LINES_MAX if full else BLOCK_LINES_MAX):
        body = [line for line in body if line]
    return "\n".join([*head, *body, *tail])


def is_full(block: str) -> bool:
    return _NOTE.format(_FULL).partition(";")[0] in block


def holds_knowledge(block: str) -> bool:
    """Whether it is more than an import of another file."""
    return _TITLE in block


def suits_formatters(block: str) -> bool:
    """Whether it is laid out so that formatters leave it alone. The blocks of release 0.1.0 are not."""
    return _PRETTIER_OFF in block or block.startswith(f"{BEGIN}\n\n")


def read(block: str) -> tuple[list[Line], list[str], list[str]]:
    """A written block's commands and sentences, the names in its stack, and those in its list of replacements."""
    found, stack, replaced, section = dict[str, Line](), list[str](), list[str](), _STACK
    headings = {shown: name for name, shown in _FULL_NAMES.items()}
    for _, line in wrapping.joined(enumerate(block.splitlines())):
        text = line.removeprefix("- ")
        if line.startswith("### "):
            section = headings.get(line[4:], line[4:])
        elif section in (_STACK, "Stack") and not line.startswith(("<", ">", "#")):
            stack += filter(None, text.partition(": ")[2].removesuffix(".").split(", "))
        elif section == REPLACED and _REPLACEMENT.match(text):
            replaced += [name for listed in _REPLACEMENT.findall(text) for name in re.split(", | and ", listed)]
        elif line.startswith("- ") and section in _SECTIONS.values():
            found.setdefault(wrapping.key(text), Line(section, text, ()))
    return list(found.values()), stack, replaced


def command_in(line: Line) -> tuple[str, str, str] | None:
    """The purpose, scope and command line of a line that tells no more than those."""
    found = _COMMAND_LINE.fullmatch(line.text) if line.section == COMMANDS else None
    return (found[1].lower().replace("-", ""), found[2] or "", found[3]) if found else None


def _stack_names(best: Sequence[Record], committed: Committed, most: int) -> dict[str, tuple[str, ...]]:
    """The tools to name, each with the id of its fact if this store has one. Committed names keep their order."""
    known = {record.fact.object: (record.id,) for record in best if record.fact.kind is FactKind.STACK}
    places = {name: place for place, name in enumerate(committed.stack)}
    current = [name for name, ids in known.items() if name in places or not committed.changed.isdisjoint(ids)]
    chosen = list(dict.fromkeys([*(name for name in places if name not in known), *current, *known]))[:most]
    return {name: known.get(name, ()) for name in sorted(chosen, key=lambda name: places.get(name, len(places)))}


def _stack(stack: Mapping[str, tuple[str, ...]], own: OwnText) -> Iterator[Line]:
    if new := [name for name in stack if not own.names(name)]:
        opening = "Stack" if len(new) == len(stack) else "Also in the stack"
        yield Line(_STACK, escape(f"{opening}: {', '.join(new)}."), _ids(stack, new))


def _ids(stack: Mapping[str, tuple[str, ...]], listed: Iterable[str]) -> tuple[str, ...]:
    return tuple(fact_id for name in listed for fact_id in stack[name])


def _overview(overview: Overview, stack: Mapping[str, tuple[str, ...]], own: OwnText) -> Iterator[Line]:
    description, tools, architecture, layout = _FULL_ORDER
    if overview.description and not own.restates(overview.description):
        yield Line(description, escape(overview.description), ())
    by_role: defaultdict[str, list[str]] = defaultdict(list)
    for name in stack:
        entity = names.lookup(name)
        by_role[entity.roles[0] if entity and entity.roles else "other"].append(name)
    for role, listed in by_role.items():
        yield Line(tools, escape(f"{role[0].upper()}{role[1:]}: {', '.join(listed)}"), _ids(stack, listed))
    if overview.entry_points:
        yield Line(architecture, escape(f"Entry points: {', '.join(overview.entry_points)}"), ())
    if services := {name: f"{name} ({role})" for role in _SERVICES for name in by_role[role]}:
        yield Line(architecture, escape(f"Relies on {', '.join(services.values())}"), _ids(stack, services))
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
        if _tells_only_its_purpose(record):
            purpose = _PURPOSES.get(fact.predicate, fact.predicate.capitalize())
            text = f"{purpose} ({fact.scope}): `{fact.object}`" if fact.scope else f"{purpose}: `{fact.object}`"
        else:
            text = record.text  # it says more than which command it is
        yield Line(COMMANDS, escape(text), (record.id,), order)


def _as_list_item(text: str) -> str:
    """A sentence that begins as a code block, a heading or another list does would be taken for one."""
    return _OPENS_STRUCTURE.sub(r"\g<0>\\", escape(text))


def _tells_only_its_purpose(record: Record) -> bool:
    lead = record.text.removesuffix(f" with `{record.fact.object}`.")
    return lead != record.text and _PLAIN_WORDS.issuperset(
        lead.removesuffix(f" in {record.fact.scope}").lower().split()
    )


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
            yield Line(_SECTIONS[record.fact.kind], _as_list_item(record.text), (record.id,))
