"""Whether a line of a context file names a path, script or tool that is gone."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.text import names
from rotulus.core.values.claims import Anchor, AnchorKind, FactKind, Stance
from rotulus.core.values.records import BELIEVED, FACTS, Record
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import SECOND, Instant, iso
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.paths import Format, classify, folder_of, is_foreign, is_source
from rotulus.facts.code.tasks import Tasks
from rotulus.project.context import block, mentions, wrapping
from rotulus.project.context.marked_file import MarkedFile
from rotulus.project.context.mentions import Mention
from rotulus.project.context.selection import OwnText

_OWN_FOLDERS = ("src", "scripts", "tests", "test", "docs", "tools", "packages", "apps", "cmd", "internal")
_ONE_OF = ("package manager", "test runner", "linter", "formatter", "type checker")
_ALWAYS_AT_HAND = ("npm", "pip", "unittest", "Make")  # a machine has these whatever the project uses
_OTHER_REPOSITORY = re.compile(
    r"(?<!this )(?<!our )\brepo(?:s|sitory|sitories)?\b(?![ -]root)|\b(?:upstream|downstream|sibling|fork)\b",
    re.I,
)
_GENERIC_NAME = re.compile(
    r"(?<![a-z])(?:file(?:name)?|path|module|specific|feature|component|thing|xyz?)(?![a-z])", re.I
)
RUN = "Run `rotulus crystallize`."


@dataclass(frozen=True, kw_only=True)
class Problem:
    file: str
    line: int
    kind: str  # block, path, script, tool, contradicted, or file for one that cannot be read
    name: str
    message: str
    diff: str = ""


class Code:
    """Checks what a line mentions against the current code and its history."""

    def __init__(self, engine: Engine, principal: Principal, project: Project, root: Path, checkout: Checkout) -> None:
        self._root, self._checkout, self._tasks = root, checkout, Tasks(root)
        self._configured: dict[str, bool] = {}
        with engine.gate.read(principal, project.workspace) as reading:
            self._facts = reading.records.all(FACTS)
            evidence = reading.records.evidence([record.id for record in self._facts])
        self._by_id = {record.id: record for record in self._facts}
        last = {id: [item for item in said.values() if item.voice is Voice.CODE][-1:] for id, said in evidence.items()}
        stack = [record for record in self._facts if record.fact.kind is FactKind.STACK]
        self._left = {
            names.entity_key(r.fact.object): r for r in stack if last[r.id] and last[r.id][0].stance is Stance.ENDS
        }
        self._used = {names.entity_key(r.fact.object): r for r in stack if r.state in BELIEVED}

    def gone(self, file: str, found: Iterable[Mention], advice: str = "") -> Iterator[Problem]:
        told, broken = set[tuple[int, Anchor]](), set[int]()
        for mention in found:
            kind, name = mention.anchor
            if (mention.line, mention.anchor) in told or (kind is AnchorKind.DEPENDENCY and mention.line in broken):
                continue  # a script that is gone says enough about its runner
            judge = {AnchorKind.PATH: self._path, AnchorKind.SCRIPT: self._script}.get(kind, self._tool)
            if message := judge(mention, file):
                told.add((mention.line, mention.anchor))
                broken |= {mention.line} if kind is AnchorKind.SCRIPT else set()
                sort = "block" if advice else "tool" if kind is AnchorKind.DEPENDENCY else kind.value
                yield Problem(file=file, line=mention.line, kind=sort, name=name, message=f"{message} {advice}".strip())

    def against_block(self, name: str, file: MarkedFile) -> Iterator[Problem]:
        """With no store, what people said is unknown: only what has left the code since, or entered it, can be told."""
        lines = wrapping.joined(file.numbered(in_block=True))
        yield from self.gone(name, in_block(lines), f"The block is out of date. {RUN}")
        written, said = self._written(name), " ".join(file.text.casefold().split())
        shown = {fact_id for line in block.lines(self._facts, file.own_text) for fact_id in line.facts}
        for record in self._facts:
            name_of_it = rf"(?<![\w-]){re.escape(record.fact.object.casefold())}(?![\w-])"
            is_new = record.id in shown and record.state in BELIEVED and record.valid_from > written
            if is_new and not re.search(name_of_it, said):
                message = f"The block lacks what is new in the code: {record.text} {RUN}"
                yield Problem(file=name, line=lines[0][0], kind="block", name=record.fact.object, message=message)

    def _path(self, mention: Mention, file: str) -> str:
        name, folder = mention.anchor.name, folder_of(file)
        beside = posixpath.normpath(posixpath.join(folder, name))
        anchors = [Anchor(AnchorKind.PATH, path) for path in dict.fromkeys((name, beside))]
        if True in self._checkout.check(anchors).values() or beside.startswith(".."):
            return ""
        former = [path for anchor in anchors for path in self._checkout.former_paths(anchor.name)]
        if self._is_ignored(beside, *former) or (former and beside not in former and all(map(_is_vendored, former))):
            return ""
        if not former:
            return f"`{name}` does not exist." if self._should_exist(mention, folder) else ""
        # A short name or an example may match a removed file by chance, unless the line is older than the removal.
        is_exact = "/" in name or (beside in former and "." in name)
        may_be_told_of = _OTHER_REPOSITORY.search(mention.paragraph) or mentions.tells_of_the_past(mention.paragraph)
        if "/" not in name and not mention.in_use and self._is_named_by_source(name):
            return ""  # a file that the program writes, or looks for in its users' projects
        if may_be_told_of or not (mention.certain and is_exact):
            near = [path for path in former if path == name or path.startswith(folder)]
            is_telling = mention.certain or (
                not name.startswith(".") and ("/" in name or len(name) > len("index.html"))
            )
            if not (is_telling and self._existed_when_written(near, file, mention.line)):
                return ""
        moved = self._checkout.find(name.rpartition("/")[2])
        return f"`{name}` is gone." + (f" Is it `{moved[0]}` now?" if len(moved) == 1 else "")

    def _existed_when_written(self, paths: Sequence[str], file: str, line: int) -> bool:
        """Whether the commit that last changed the line has one of the paths. With no file, they are taken to."""
        if not (file and paths):
            return bool(paths)
        blamed = git.lines(self._root, "blame", "--porcelain", "--no-textconv", "-w", f"-L{line},{line}", "--", file)
        commit = blamed[0].split()[0] if blamed else ""
        return bool(git.lines(self._root, "ls-tree", commit if commit.strip("0") else "HEAD", "--", *paths))

    def _should_exist(self, mention: Mention, folder: str) -> bool:
        """Whether a path that the history has never had is surely meant as one of this project's."""
        name, is_shallow = mention.anchor.name, self._checkout.is_shallow
        (top, _, rest), last = name.partition("/"), name.rpartition("/")[2]
        is_file = bool(re.search(r"\.[a-z]+$", rest))
        ours = (self._root / folder / top).is_dir() or (self._root / top).is_dir() or (is_file and top in _OWN_FOLDERS)
        if not (mention.certain and rest and ours and is_file) or top.startswith("."):
            return False
        if _OTHER_REPOSITORY.search(mention.paragraph) or mentions.tells_of_the_past(mention.paragraph):
            return False
        # A command's argument shows how the command is used, unless it is the script that is run.
        is_example = mention.in_use and not _is_in_scripts(name)
        if is_example or _GENERIC_NAME.search(name) or self._has_ending(name):
            return False
        # With the whole history at hand, a path that never was, of a file that is elsewhere, is an illustration.
        # A file that the code names is one that the program writes, or looks for in its users' projects.
        return is_shallow or not (self._checkout.find(last) or self._checkout.files_naming(last))

    def _script(self, mention: Mention, file: str) -> str:
        name = mention.anchor.name
        if self._tasks.defines(name) is not False:
            return ""
        if self._checkout.check([mention.anchor])[mention.anchor] is False:
            return f"`{name}` runs a script that is gone."
        is_ours = self._tasks.has_runner_of(name) and not _OTHER_REPOSITORY.search(mention.paragraph)
        return f"`{name}` runs a script that the project does not define." if mention.certain and is_ours else ""

    def _tool(self, mention: Mention, file: str) -> str:
        name, key = mention.anchor.name, names.entity_key(mention.anchor.name)
        if key in self._used:
            return ""
        is_prescribed = mention.in_use and mention.certain
        if not (left := self._left.get(key)):
            is_sure = self._checkout.is_shallow and is_prescribed and name not in _ALWAYS_AT_HAND
            rival = self._rival(name) if is_sure else None
            is_stale = rival and not OwnText(mention.paragraph).names(rival.fact.object)
            return f"The project has {rival.fact.object}, and no sign of {name}." if rival and is_stale else ""
        when = f" in {iso(left.valid_to)[:7]}" if left.valid_to else ""
        successor = self._by_id.get(left.successor)
        if successor and OwnText(mention.paragraph).names(successor.fact.object):
            return ""  # it offers both, or compares them
        if not (successor and is_prescribed):
            is_elsewhere = name in _ALWAYS_AT_HAND or _OTHER_REPOSITORY.search(mention.paragraph)
            if mention.paragraph and (is_elsewhere or self._is_still_configured(name)):
                return ""
        return f"{successor.fact.object} replaced {name}{when}." if successor else f"{name} left the project{when}."

    def _is_still_configured(self, name: str) -> bool:
        """Whether a manifest or setting still names the tool, in a way that the survey of the code does not count."""
        if name not in self._configured:
            spelled = name.removesuffix(".js").split()[0]
            kinds = map(classify, self._checkout.files_naming(spelled))
            self._configured[name] = any(kind and kind.format != Format.LOCK for kind in kinds)
        return self._configured[name]

    def _rival(self, name: str) -> Record | None:
        """Another tool that does the same job, which shows that this one left when history does not."""
        tool = names.lookup(name)
        for record in self._used.values() if tool and tool.ecosystem else ():
            other = names.lookup(record.fact.object)
            if tool and other and other.ecosystem == tool.ecosystem and set(_ONE_OF) & {*tool.roles} & {*other.roles}:
                return record
        return None

    def _is_named_by_source(self, name: str) -> bool:
        return "." in name and any(map(is_source, self._checkout.files_naming(f'"{name}"')))

    def _has_ending(self, name: str) -> bool:
        """An import names a file without its ending, or with that of its compiled form."""
        stem = re.sub(r"\.[cm]?js$", "", name)
        return any(self._checkout.find(f"{stem}.{ending}") for ending in ("ts", "tsx", "js", "py", "go", "md"))

    def _is_ignored(self, *paths: str) -> bool:
        """What git ignores is made on each machine, so a fresh clone lacks it."""
        return bool(git.output(self._root, "check-ignore", "--no-index", "--", *paths, *(f"{path}/" for path in paths)))

    def _written(self, name: str) -> Instant:
        committed = git.lines(self._root, "log", "-1", "--format=%ct", "--", name)
        if committed and not git.lines(self._root, "status", "--porcelain", "--", name):
            return int(committed[0]) * SECOND
        return (self._root / name).stat().st_mtime_ns // 1000


def _is_vendored(path: str) -> bool:
    return is_foreign(folder_of(path))


def _is_in_scripts(path: str) -> bool:
    return not {"scripts", "script", "tools", "bin"}.isdisjoint(path.split("/"))


def in_block(lines: Iterable[tuple[int, str]]) -> Iterator[Mention]:
    """The mentions in the block that a run would remove. A remembered sentence may name a tool or path that is gone."""
    section = ""
    for number, line in lines:
        section = line.removeprefix("### ") if line.startswith("### ") else section
        if section in ("", "Stack") and not line.startswith(("<", "#")):
            listed = line.partition(": ")[2].removesuffix(".").split(", ")
            yield from (Mention(number, Anchor(AnchorKind.DEPENDENCY, name), True, True) for name in listed if name)
        elif section in ("Commands", "Layout"):
            yield from mentions.in_lines([(number, line.partition("`: ")[0] + "`" if section == "Layout" else line)])
        elif section not in ("Description", block.REPLACED):
            found = (one for one in mentions.in_lines([(number, line)]) if one.anchor.kind is not AnchorKind.DEPENDENCY)
            yield from (mention._replace(certain=False) for mention in found)
