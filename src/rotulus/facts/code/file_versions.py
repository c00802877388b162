"""Parsing any version of a project's manifests and configuration files, each only once."""

import hashlib
import re
from collections.abc import Callable

from rotulus.facts.code import automation, manifests, python, signs
from rotulus.facts.code.paths import UNOPENED, Format, Kind
from rotulus.facts.code.signs import FileSigns, Sign, Strength

_READERS: dict[Format, Callable[[str, str], FileSigns]] = {
    Format.PYPROJECT: python.pyproject,
    Format.HATCH: python.pyproject,
    Format.REQUIREMENTS: python.requirements,
    Format.SETUP_PY: python.setup_py,
    Format.PYTHON_INI: python.ini,
    Format.TOX_TOML: python.tox_toml,
    Format.PIPFILE: python.pipfile,
    Format.CONDA: python.conda,
    Format.NOX: python.noxfile,
    Format.PACKAGE_JSON: manifests.package_json,
    Format.DENO: manifests.deno,
    Format.GO_MOD: manifests.go_mod,
    Format.GO_LEGACY: manifests.go_legacy,
    Format.CARGO: manifests.cargo,
    Format.MAVEN: manifests.maven,
    Format.GRADLE: manifests.gradle,
    Format.ANT: manifests.ant,
    Format.GEMFILE: manifests.gemfile,
    Format.COMPOSER: manifests.composer,
    Format.MSBUILD: manifests.msbuild,
    Format.MIX: manifests.mix,
    Format.SWIFT: manifests.swift_package,
    Format.PUBSPEC: manifests.pubspec,
    Format.PRISMA: manifests.prisma,
    Format.MAKE: automation.recipes,
    Format.JUST: automation.recipes,
    Format.TASKFILE: automation.task_file,
    Format.MISE: automation.task_file,
    Format.MISE_FILE: automation.task_file,
    Format.SCRIPT: automation.task_file,
    Format.HOOKS: automation.task_file,
    Format.PRE_COMMIT: automation.pre_commit,
    Format.CI: automation.ci,
    Format.COMPOSE: automation.compose,
}
_LINE_CHARS_MAX = 1000
_BY_NAME_ALONE = {Format.LOCK: Strength.LOCKED, Format.CONFIG: Strength.CONFIGURED}
# Most versions of a manifest differ from another only in version numbers and hashes.
_VERSIONS = re.compile(r"[0-9](?<![A-Za-z][0-9])(?:[0-9]*\.[0-9][0-9.]*|[0-9a-f]{11,})")


def is_opened(kind: Kind) -> bool:
    """Whether the file's content matters to the stack, or only its name."""
    return kind.format not in UNOPENED and kind.format in _READERS


class FileVersions:
    def __init__(self) -> None:
        self._known: dict[tuple[str, bytes], FileSigns] = {}

    def read(self, path: str, kind: Kind, text: str) -> FileSigns:
        """Raises ValueError if the text is malformed."""
        key = path, hashlib.sha1(_VERSIONS.sub("0", text).encode(errors="replace"), usedforsecurity=False).digest()
        if key not in self._known:
            try:
                reading = _READERS[kind.format](text, path) if is_opened(kind) else FileSigns(frozenset())
            except (RecursionError, MemoryError):  # Python's parser raises the second
                raise ValueError("it is nested too deeply") from None
            self._known[key] = _finished(reading, path, kind)
        return self._known[key]

    def by_name(self, path: str, kind: Kind) -> FileSigns:
        """What the file shows without being opened."""
        return _finished(FileSigns(frozenset()), path, kind)


def _finished(reading: FileSigns, path: str, kind: Kind) -> FileSigns:
    found = reading.signs.union(signs.tool(kind.tool, _BY_NAME_ALONE.get(kind.format, Strength.DECLARED)))
    if kind.for_tests:
        found = frozenset(sign._replace(shipped=False) for sign in found if not _builds(sign))
    if kind.aside:  # a website's framework and package manager are not the project's
        found = frozenset(sign for sign in found if _counts_aside(sign, path, kind))
    return reading._replace(signs=found)


def _builds(sign: Sign) -> bool:
    """Tests may try the product with a build tool or package manager that the project itself does not use."""
    return not {"package manager", "build tool"}.isdisjoint(sign.entity.roles)


def _counts_aside(sign: Sign, path: str, kind: Kind) -> bool:
    role = next(iter(sign.entity.roles), "")
    if kind.format in (Format.GO_MOD, Format.REQUIREMENTS):  # where development tools are pinned
        return role in signs.TOOL_ROLES and role != "package manager"
    return role == "documentation tool"


def _line_at(text: str, start: int, end: int) -> str:
    """Of a file that is all one line, the part between two commas."""
    before, after = text[max(start - _LINE_CHARS_MAX, 0) : start], text[end : end + _LINE_CHARS_MAX]
    is_whole = ("\n" in before or start <= _LINE_CHARS_MAX) and ("\n" in after or len(after) < _LINE_CHARS_MAX)
    before, after = before.rpartition("\n")[2], after.partition("\n")[0]
    if not is_whole:
        before = before.rpartition(",")[2] if "," in before else ""
        after = after.partition(",")[0] if "," in after else ""
    return (before + text[start:end] + after).strip()


def quote(text: str, needle: str) -> str:
    """The line of a file that best shows a sign; empty if there is none."""
    pattern = r"[\d.]+".join(map(re.escape, _VERSIONS.split(needle)))  # the needle may be from another version
    whole = re.compile(rf"(?<![\w@/.-]){pattern}(?![\w/-]|\.[a-z])")
    lines = [_line_at(text, *found.span()) for found in re.finditer(pattern, text)] if needle else []
    lines = [line for line in lines if not line.startswith(("#", "//"))] or lines

    def rank(line: str) -> tuple[bool, bool]:
        return not whole.search(line), not re.search(pattern + r"""\W{1,8}v?\d""", line)

    return min(lines, key=rank, default="")
