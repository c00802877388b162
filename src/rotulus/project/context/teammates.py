"""What stays of a committed block. Another store's lines stay while they may be true, and are never learned."""

import html
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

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
from rotulus.project.context import block, mentions, selection, stale_lines, wrapping
from rotulus.project.context.block import Committed, Line
from rotulus.project.context.marked_file import MarkedFile
from rotulus.project.context.removals import Removals
from rotulus.search import usage

_NO_EVIDENCE = Evidence(Source.FILE, "", "", 0, Voice.TOOL)


class Merged(NamedTuple):
    lines: list[Line]
    losses: list[str]  # the lines that are dropped, with reasons
    removed: Mapping[str, str]  # the ids of the facts that stay out, each with the commit that removed its line


def merged(
    engine: Engine,
    principal: Principal,
    project: Project,
    root: Path,
    file: MarkedFile,
    lines_with: Callable[..., list[Line]],
) -> Merged:
    """Merge teammates' lines into the block's."""
    standing, stack, replaced = block.read(file.block)
    history, checkout = _FileHistory(file.path.resolve()), Checkout(root)
    with engine.gate.read(principal, project.workspace) as reading:
        store = _Store(reading, checkout, history)
        foreign = {line: (store.restated_by(line), store.rival(line)) for line in standing if not store.decides(line)}
        own_losses = [f'"{screen.text(line.text)}" {why}' for line in standing if (why := store.why_unpublished(line))]
        unheard = [name for name in dict.fromkeys([*stack, *replaced]) if not store.has_heard_of(name)]
        removed = Removals(reading, file.path.resolve()).among(lambda ids: lines_with(committed=Committed(covered=ids)))
        changed = store.changed_since_commit().difference(removed)
    # A shallow clone cannot tell a teammate's tool from one that left before its history begins.
    keeps_unheard = bool(unheard) and not checkout.is_shallow
    stack = [
        name for name in stack if name in history.stack and (store.uses(name) or (keeps_unheard and name in unheard))
    ]
    lost = [name for name in unheard if name not in stack]
    losses = [f"{', '.join(lost)}, of which neither this clone nor this store has a sign."] if lost else []
    reasons, covered = dict[Line, str](), set(removed)
    if foreign:
        judge = _Judge(file, stale_lines.Code(engine, principal, project, root, checkout), store.facts, history)
        for line, (restated, rival) in foreign.items():
            is_overruled = rival and (rival.id in changed or not history.has(line))
            reasons[line] = f"This store says: {rival.text}" if rival and is_overruled else judge.against(line)
            if not reasons[line]:
                covered.update(record.id for record in (*restated, rival) if record)
    kept, carried = list(filter(history.has, standing)), [line for line, reason in reasons.items() if not reason]
    chosen = lines_with(committed=Committed(kept, stack, carried, frozenset(covered), changed))
    losses += own_losses
    for line, why in reasons.items():
        if line not in chosen and not foreign[line][0]:
            losses.append(f'"{line.text}" {why or "The block is full."}')
    return Merged(chosen, losses, removed)


class _FileHistory:
    """What git has of a context file's block; of both sides during a merge, so that a run resolves a conflict."""

    def __init__(self, path: Path) -> None:
        self._path = path
        versions = (
            git.output(path.parent, "cat-file", "blob", f"{tip}:./{path.name}") for tip in ("HEAD", "MERGE_HEAD")
        )
        texts = [to_text(data).rpartition(block.BEGIN)[2].partition(block.END)[0] for data in versions if data]
        blocks = [block.read(text) for text in texts]
        self._keys = {wrapping.key(line.text) for lines, _, _ in blocks for line in lines}
        self.stack = {name for _, stack, _ in blocks for name in stack}

    def has(self, line: Line) -> bool:
        return wrapping.key(line.text) in self._keys

    @cached_property
    def committed_at(self) -> Instant:
        """The end of the second in which it was last committed; 0 if no line of its block is."""
        return self._last_commit() + SECOND if self._keys or self.stack else 0

    def written(self, line: Line) -> Instant:
        """When the line was committed, however it was wrapped then."""
        words = re.findall(r"[A-Za-z0-9]+", line.text)
        return self._last_commit("--pickaxe-regex", "-S" + "[^A-Za-z0-9]+".join(words)) if words else self.committed_at

    def _last_commit(self, *options: str) -> Instant:
        found = git.lines(
            self._path.parent, "log", "-1", "--format=%at", "--no-textconv", *options, "--", self._path.name
        )
        return int(found[0]) * SECOND if found else 0


class _Store:
    """Judges a line of the block by this store's facts."""

    def __init__(self, reading: ReadTransaction, checkout: Checkout, history: _FileHistory) -> None:
        self._checkout, self._history = checkout, history
        self._reading, self._blocklist = reading, identity.Blocklist(reading)
        # A candidate here may be well founded there, and what is personal here may be the team's rule there.
        held = reading.records.all(FACTS)
        self._by_text = {_key(record): record for record in held if record.label == PROJECT}
        demoted = upgrade.demoted(reading, held)
        self.facts = [
            record
            for record in held
            if record.fact.verdict
            or record.id in demoted
            or (record.label == PROJECT and record.state is not State.CANDIDATE and not record.fact.unmerged)
        ]
        # A person's edit leaves a verdict. The wordings from before it are this store's too.
        edited = (record for record in self.facts if record.fact.verdict)
        earlier = [revision.record for record in edited for revision in reading.records.revisions(record.id)]
        self._texts = {_key(record) for record in (*self.facts, *earlier)}
        self._believed = [record for record in self.facts if record.state in BELIEVED and publishable(record)]
        self._names = {names.entity_key(r.fact.object) for r in self.facts if r.fact.kind is FactKind.STACK}

    def decides(self, line: Line) -> bool:
        """Whether this store's own fact takes the line's place or removes it.

        It does not where the line is a teammate's wording of a fact that this store believes too.
        """
        if wrapping.key(line.text) in self._texts or self.why_unpublished(line):
            return True
        if command := block.command_in(line):
            if any(r.fact.kind is FactKind.COMMAND and escape(r.fact.object) == command[2] for r in self.facts):
                return True
        elif restated := self.restated_by(line):
            return any(self._was_edited_after(record, line) for record in restated)
        else:
            text = html.unescape(line.text)
            said, key = gist.of(text), f":{text.casefold().rstrip('.!。 ')}"  # an edited fact keeps its key
            if any(r.key.endswith(key) or _restates(r, said) for r in self.facts):
                return True
        return any(self._blocklist.against(claim) for claim in _claims(line))

    def restated_by(self, line: Line) -> list[Record]:
        """The believed facts that the line says in other words."""
        said = gist.of(html.unescape(line.text))
        sentences = (record for record in self._believed if record.fact.kind is not FactKind.STACK)
        return [r for r in sentences if gist.same(said, gist.of(r.text)) or gist.restates(said, gist.of(r.text))]

    def _was_edited_after(self, record: Record, line: Line) -> bool:
        revisions = self._reading.records.revisions(record.id)
        edits = [new.at for old, new in pairwise(revisions) if new.record.text != old.record.text]
        return bool(edits) and edits[-1] > self._history.written(line) + SECOND

    def changed_since_commit(self) -> frozenset[str]:
        """The ids of the facts that were added, revised or raised by recalls since the file was last committed."""
        if not (since := self._history.committed_at):
            return frozenset(record.id for record in self.facts)
        steps_then = usage.steps(self._reading, since)
        raised = [fact_id for fact_id, steps in usage.steps(self._reading).items() if steps != steps_then[fact_id]]
        return frozenset([*raised, *(record.id for record in self._reading.browsing.revised_since(since))])

    def why_unpublished(self, line: Line) -> str:
        """Why a line that this store once published may be so no longer. Empty for any other line."""
        record = self._by_text.get(wrapping.key(line.text))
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

    def rival(self, line: Line) -> Record | None:
        """A believed fact that cannot hold beside the line."""
        if command := block.command_in(line):
            best = (r for r in selection.ranked(self._believed) if r.fact.kind is FactKind.COMMAND)
            return next((r for r in best if (r.fact.predicate, r.fact.scope) == command[:2]), None)
        if self.restated_by(line):
            return None
        claim = next(_claims(line))
        for record in self._believed:
            if claim.slot and record.fact.slot == claim.slot and record.key != identity.key(claim):
                said = self._reading.records.evidence([record.id])[record.id].values()
                alone = {record.fact.rivalry, claim.rivalry} != {Rivalry.COEXIST}
                if alone or any(item.stance is Stance.REPLACES for item in said):
                    return record
        return None

    def uses(self, name: str) -> bool:
        ranked = selection.ranked([record for record in self._believed if record.fact.object == name])
        return any(record.fact.kind is FactKind.STACK for record in ranked)

    def has_heard_of(self, name: str) -> bool:
        return names.entity_key(name) in self._names or self._blocklist.forgot_stack(name)


class _Judge:
    """Judges a line of the block by the repository."""

    def __init__(
        self, file: MarkedFile, code: stale_lines.Code, facts: Sequence[Record], history: _FileHistory
    ) -> None:
        self._code, self._history = code, history
        self._own = selection.OwnText(file.own_text)
        self._by_id = {record.id: record for record in facts if record.fact.kind is FactKind.STACK}

    def against(self, line: Line) -> str:
        """Why the line should be dropped; empty if it should stay."""
        if not self._history.has(line):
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
                if not knows and (old.valid_to or 0) > self._history.written(line):
                    return f"{new.fact.object} replaced {old.fact.object}." if new else f"{old.fact.object} is gone."
        return ""


def _key(record: Record) -> str:
    return wrapping.key(escape(record.text))


def _restates(record: Record, said: gist.Gist) -> bool:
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
