"""The block that stands in a context file: a few lines, the same for the same facts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rotulus.model.claims import COMMAND_PURPOSES, FactKind
from rotulus.model.records import BELIEVED, Record, State
from rotulus.model.time import DAY, to_datetime
from rotulus.recall import selection
from rotulus.recall.selection import OwnText
from rotulus.text import gist

BEGIN, END = "<!-- rotulus:begin -->", "<!-- rotulus:end -->"
BLOCK_LINES_MAX = 40
BLOCK_BYTES_MAX = 4000
STACK_NAMES_MAX = 14
COMMAND_LINES_MAX = 12
REPLACEMENTS_MAX = 5
# A change older than this, counted from the newest fact, is no longer one that an agent might undo.
REPLACEMENT_DAYS_MAX = 3 * 365

_HEADER = (
    "<!-- Written by Rotulus; edits here are lost. To correct a line: `rotulus facts`, then `rotulus reject ID`. -->",
    "## Project knowledge",
)
_STACK, _COMMANDS, _REPLACED = "", "Commands", "Abandoned or replaced"
_SECTIONS = {
    FactKind.STACK: _STACK,
    FactKind.COMMAND: _COMMANDS,
    FactKind.RULE: "Rules",
    FactKind.PREFERENCE: "Rules",
    FactKind.PITFALL: "Pitfalls",
    FactKind.DECISION: "Decisions",
    FactKind.NOTE: "Notes",
    FactKind.ABANDONED: _REPLACED,
}
_PURPOSES = {"typecheck": "Type-check"}
_CODE_OR_IMPORT = re.compile(r"(`+).+?\1|(?<![\w`])@[\w~./\\-]*[\w/]")


class Line(NamedTuple):
    section: str
    text: str
    facts: tuple[str, ...]  # the ids of the facts that it rests on
    order: int = 0


def lines(facts: Sequence[Record], own_text: str = "") -> list[Line]:
    """The lines that fit, in the order in which they are shown."""
    facts, own = [record for record in facts if selection.publishable(record)], OwnText(own_text)
    best = selection.ranked(facts)
    stack = [record for record in best if record.fact.kind is FactKind.STACK]
    commands = [record for record in best if record.fact.kind is FactKind.COMMAND]
    said = [record for record in best if record.fact.kind not in (FactKind.STACK, FactKind.COMMAND)]
    offered = [*_stack(stack, own), *_commands(commands, own), *_replacements(facts, own), *_sentences(said, own)]
    chosen: list[Line] = []
    for line in offered:
        text = render([*chosen, line])
        if text.count("\n") < BLOCK_LINES_MAX and len(text.encode()) + text.count("\n") <= BLOCK_BYTES_MAX:
            chosen.append(line)
    sections = list(_SECTIONS.values())
    return sorted(chosen, key=lambda line: (sections.index(line.section), line.order))


def render(chosen: Sequence[Line]) -> str:
    """The block, with its markers."""
    shown = [BEGIN, *_HEADER] if chosen else [BEGIN]
    for section in dict.fromkeys(line.section for line in chosen):
        shown += ["", f"### {section}"] if section else [""]
        shown += [f"- {line.text}" if section else line.text for line in chosen if line.section == section]
    return "\n".join([*shown, END])


def escape(text: str) -> str:
    """Remembered text cannot close the block, open a comment or a tag, load an image or import a file."""
    text = " ".join(text.split()).replace("<!--", "&lt;!--").replace("-->", "--&gt;").replace("![", "!\\[")
    text = re.sub(r"<(?=/?rotulus)", "&lt;", text, flags=re.I)
    return _CODE_OR_IMPORT.sub(lambda found: found[0] if found[1] else f"`{found[0]}`", text)


def _stack(facts: Sequence[Record], own: OwnText) -> Iterator[Line]:
    named = list({record.fact.object: record for record in facts}.values())[:STACK_NAMES_MAX]
    if new := [record for record in named if not own.says(record)]:
        opening = "Stack" if len(new) == len(named) else "Also in the stack"
        text = ", ".join(record.fact.object for record in new)
        yield Line(_STACK, escape(f"{opening}: {text}."), tuple(record.id for record in new))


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
        yield Line(_COMMANDS, escape(text), (record.id,), order)


def _replacements(facts: Sequence[Record], own: OwnText) -> Iterator[Line]:
    stack = {record.id: record for record in facts if record.fact.kind is FactKind.STACK}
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
    told, ids = [], list[str]()
    for successor, olds in list(replaced.items())[:REPLACEMENTS_MAX]:
        month = to_datetime(next(iter(olds.values())).valid_to or 0).strftime("%Y-%m")
        *others, last = olds
        listed = f"{', '.join(others)} and {last}" if others else last
        told.append(f"{stack[successor].fact.object} replaced {listed} ({month})")
        ids += [old.id for old in olds.values()]
    if told:
        yield Line(_REPLACED, escape("; ".join(told) + "."), tuple(ids))


def _sentences(facts: Sequence[Record], own: OwnText) -> Iterator[Line]:
    shown: list[gist.Gist] = []
    for record in facts[: BLOCK_LINES_MAX * 5]:
        said = gist.of(record.text)
        if not own.says(record) and not any(gist.restates(other, said) for other in shown):
            shown.append(said)
            yield Line(_SECTIONS[record.fact.kind], escape(record.text), (record.id,))
