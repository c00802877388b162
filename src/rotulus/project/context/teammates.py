"""The lines of a committed block that another store wrote. They stay while they may be true, and are never learned."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.io.text_files import to_text
from rotulus.core.text import gist, names, screen
from rotulus.core.text.delimit import escape
from rotulus.core.values.claims import COMMAND_PURPOSES, AnchorKind, Claim, Evidence, FactKind, Rivalry, Source, Stance
from rotulus.core.values.records import BELIEVED, FACTS, PROJECT, RETIRED, Record, State
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import SECOND, Instant
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import extract, identity, publishing, upgrade, withdrawal
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.publishing import publishable
from rotulus.project.context import block, mentions, selection, stale_lines
from rotulus.project.context.block import Line
from rotulus.project.context.marked_file import MarkedFile

_NO_EVIDENCE = Evidence(Source.FILE, "", "", 0, Voice.TOOL)


def merged(
    engine: Engine,
    principal: Principal,
    project: Project,
    root: Path,
    file: MarkedFile,
    lines_with: Callable[..., list[Line]],
) -> tuple[list[Line], list[str]]:
    """Merge teammates' lines into the block's. Also returns the lines that are dropped, with reasons."""
    standing, named = block.read(file.block)
    with engine.gate.read(principal, project.workspace) as reading:
        store = _Store(reading, Checkout(root))
        rivals = {line: store.rival(line) for line in standing if not store.decides(line)}
        own_losses = [f'"{screen.text(line.text)}" {why}' for line in standing if (why := store.why_unpublished(line))]
        unheard = [name for name in dict.fromkeys(named) if not store.has_heard_of(name)]
    losses = [f"{', '.join(unheard)}, of which neither this clone nor this store has a sign."] if unheard else []
    losses += own_losses
    if not rivals:
        return lines_with(), losses
    code = stale_lines.Code(engine, principal, project, root, Checkout(root))
    judge = _Judge(file, code, store.facts)
    reasons = {line: f"This store says: {rival}" if rival else judge.against(line) for line, rival in rivals.items()}
    chosen = lines_with(carried=[line for line, reason in reasons.items() if not reason], standing=standing)
    losses += [f'"{line.text}" {why or "The block is full."}' for line, why in reasons.items() if line not in chosen]
    return chosen, losses


class _Store:
    """Judges a line of the block by this store's facts."""

    def __init__(self, reading: ReadTransaction, checkout: Checkout) -> None:
        self._checkout = checkout
        self._reading, self._blocklist = reading, identity.Blocklist(reading)
        # A candidate here may be well founded there, and what is personal here may be the team's rule there.
        held = reading.records.all(FACTS)
        self._by_text = {escape(record.text): record for record in held if record.label == PROJECT}
        demoted = upgrade.demoted(reading, held)
        self.facts = [
            record
            for record in held
            if record.fact.verdict
            or record.id in demoted
            or (record.label == PROJECT and record.state is not State.CANDIDATE and not record.fact.unmerged)
        ]
        self._texts = {escape(record.text) for record in self.facts}
        self._names = {names.entity_key(r.fact.object) for r in self.facts if r.fact.kind is FactKind.STACK}

    def decides(self, line: Line) -> bool:
        """Whether it has this fact itself, in any wording or state, or has forgotten it."""
        if line.text in self._texts or self.why_unpublished(line):
            return True
        if command := block.command_in(line):
            if any(r.fact.kind is FactKind.COMMAND and escape(r.fact.object) == command[2] for r in self.facts):
                return True
        else:
            text = html.unescape(line.text)
            said, key = gist.of(text), f":{text.casefold().rstrip('.!。 ')}"  # an edited fact keeps its key
            if any(r.key.endswith(key) or _rewords(r, said) for r in self.facts):
                return True
        return any(self._blocklist.against(claim) for claim in _claims(line))

    def why_unpublished(self, line: Line) -> str:
        """Why a line that this store once published may be so no longer. Empty for any other line."""
        record = self._by_text.get(line.text)
        was_withdrawn = withdrawal.was_withdrawn(self._reading, html.unescape(line.text))
        if record is None:
            return "It was rewound, off the record, from a script or had a secret in it." if was_withdrawn else ""
        if record.state not in (*BELIEVED, State.CANDIDATE):
            return ""
        [record] = publishing.tested(self._reading, [record], self._checkout)
        why = publishing.reason(record) or ("it is no longer believed" if record.state is State.CANDIDATE else "")
        versions = (revision.record for revision in self._reading.records.revisions(record.id))
        if not why or not (was_withdrawn or any(one.state in BELIEVED and publishable(one) for one in versions)):
            return ""
        return f"It is now private, as {why}. `rotulus review` can publish it."

    def rival(self, line: Line) -> str:
        """The text of a believed fact that cannot hold beside the line."""
        believed = [record for record in self.facts if record.state in BELIEVED and publishable(record)]
        if command := block.command_in(line):
            best = (r for r in selection.ranked(believed) if r.fact.kind is FactKind.COMMAND)
            return next((r.text for r in best if (r.fact.predicate, r.fact.scope) == command[:2]), "")
        claim = next(_claims(line))
        for record in believed:
            if claim.slot and record.fact.slot == claim.slot and record.key != identity.key(claim):
                said = self._reading.records.evidence([record.id])[record.id].values()
                alone = {record.fact.rivalry, claim.rivalry} != {Rivalry.COEXIST}
                if alone or any(item.stance is Stance.REPLACES for item in said):
                    return record.text
        return ""

    def has_heard_of(self, name: str) -> bool:
        return names.entity_key(name) in self._names or self._blocklist.forgot_stack(name)


class _Judge:
    """Judges a line of the block by the repository."""

    def __init__(self, file: MarkedFile, code: stale_lines.Code, facts: Sequence[Record]) -> None:
        self._path, self._code = file.path.resolve(), code
        self._own = selection.OwnText(file.own_text)
        self._by_id = {record.id: record for record in facts if record.fact.kind is FactKind.STACK}

    def against(self, line: Line) -> str:
        """Why the line should be dropped; empty if it should stay."""
        if line.text not in self._committed:
            return "This store does not know it, and it is not committed."
        if self._own.restates(line.text):
            return "Your own text says it."
        found = stale_lines.in_block([(0, f"### {line.section}"), (1, line.text)])
        if problem := next(self._code.gone("", found), None):
            return problem.message
        return self._tool_that_left(line) if line.section != block.REPLACED else ""

    def _tool_that_left(self, line: Line) -> str:
        """A line that was written after a tool left, or that names its successor, knows of the change."""
        anchors = (mention.anchor for mention in mentions.in_lines([(1, line.text)]))
        named = {names.entity_key(name) for kind, name in anchors if kind is AnchorKind.DEPENDENCY}
        named -= {names.entity_key(r.fact.object) for r in self._by_id.values() if r.state in BELIEVED}
        for old in self._by_id.values():
            if old.state in RETIRED and names.entity_key(old.fact.object) in named:
                new = self._by_id.get(old.successor)
                knows = new and selection.OwnText(line.text).names(new.fact.object)
                if not knows and (old.valid_to or 0) > self._written(line):
                    return f"{new.fact.object} replaced {old.fact.object}." if new else f"{old.fact.object} is gone."
        return ""

    def _written(self, line: Line) -> Instant:
        found = git.lines(self._path.parent, "log", "-1", "--format=%at", f"-S{line.text}", "--", self._path.name)
        return int(found[0]) * SECOND if found else 0

    @cached_property
    def _committed(self) -> set[str]:
        """The lines of the committed block; of both sides during a merge, so that a run resolves a conflict."""
        versions = (
            git.output(self._path.parent, "cat-file", "blob", f"{commit}:./{self._path.name}")
            for commit in ("HEAD", "MERGE_HEAD")
        )
        return {line.text for data in versions if data for line in block.read(to_text(data))[0]}


def _rewords(record: Record, said: gist.Gist) -> bool:
    """Whether the fact says the same as the line. A stack fact never does: it is only a name."""
    is_sentence = record.fact.kind is not FactKind.STACK
    return is_sentence and (gist.same(gist.of(record.text), said) or gist.restates(gist.of(record.text), said))


def _claims(line: Line) -> Iterator[Claim]:
    """The facts that the line may have been written from."""
    text = html.unescape(line.text)
    stated = extract.statement(text, _NO_EVIDENCE)[0]
    yield stated
    if line.section == block.COMMANDS:
        told = block.command_in(line)
        for code in re.findall(r"`([^`]+)`", text):
            scopes = {"", stated.scope, *([told[1]] if told else []), *re.findall(r"^cd '?(.+?)'? &&", code)}
            command = stated._replace(kind=FactKind.COMMAND, object=code)
            yield from (command._replace(predicate=p, scope=scope) for p in COMMAND_PURPOSES for scope in scopes)
