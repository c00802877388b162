"""Which tools and packages are in use at one point in the history, given the signs in the files."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from rotulus.core.text.names import Entity, entity_key
from rotulus.facts.code.paths import Format, classify, defines_steps, folder_of, join
from rotulus.facts.code.programs import identify
from rotulus.facts.code.shell import invocations
from rotulus.facts.code.signs import Sign, Strength
from rotulus.project.survey.roles import can_replace, is_manager, role_of

# In these ecosystems a tool is installed from a manifest, so one that no manifest names is probably not there.
_INSTALLED_BY_MANIFEST = frozenset({"py", "js", "rb", "php"})
_BUILT_IN = frozenset({"unittest", "node:test"})
_NEED_THEIR_FILE = frozenset({"nox", "tox"})  # a step that runs one of these does nothing once its tasks are gone
_PURPOSES = {"formatter": "format", "linter": "lint"}
_FETCHED_ON_USE = re.compile(r"\b(uvx|npx|bunx|pipx|dlx|--with)\b")


class FileSign(NamedTuple):
    """A sign, and the file that it is in."""

    path: str
    sign: Sign


@lru_cache(maxsize=1 << 15)
def key_of(entity: Entity) -> str:
    return entity_key(entity.name)


class Usage:
    """Given the changed files of each commit in turn, it reports what was added and what was removed."""

    def __init__(self) -> None:
        self.since: dict[str, int] = {}  # what is in use, by key, with the step at which it came
        self.best: dict[str, FileSign] = {}
        self.before: dict[str, list[FileSign]] = {}  # the signs, before the last step, of what went in it
        self.added: dict[str, int] = {}  # the step at which each of today's files came
        self._files: dict[str, frozenset[Sign]] = {}
        self._touched: dict[str, int] = {}
        self._file_signs: defaultdict[str, set[FileSign]] = defaultdict(set)
        self._holds: set[FileSign] = set()  # package managers' lock files and pins
        self._unsure: set[str] = set()  # whose use depends on what else is there
        self._firm: set[str] = set()  # the catalogued tools that something installs or runs
        self._declared: dict[str, int] = {}  # when a manifest or hook first named each thing that still has a sign
        self._once_run: set[str] = set()  # the linters and formatters that a task, hook or CI step has ever run

    def touched(self, path: str) -> int:
        """The step at which a file last changed."""
        return self._touched.get(path, 0)

    def file_signs(self, key: str) -> list[FileSign]:
        """Best first."""
        return sorted(self._file_signs.get(key, ()), key=_rank)

    def signs_of(self, path: str) -> frozenset[Sign]:
        return self._files.get(path, frozenset())

    def apply(self, step: int, files: Mapping[str, frozenset[Sign] | None]) -> tuple[list[str], list[str]]:
        """Take the new signs of each file, or None for one that is gone. Returns the keys that came and that went."""
        changed: defaultdict[str, set[FileSign]] = defaultdict(set)
        for path, signs in self._without_shadowed(files).items():
            for sign in self._replace(step, path, signs):
                changed[key_of(sign.entity)].add(FileSign(path, sign))
        if not changed and not (len(self._holds) > 1 and any(hold.path in files for hold in self._holds)):
            return [], []
        for key in changed:
            self._review(step, key)
        managers = self._managers()
        verdicts = {key: self._in_use(key, managers) for key in {*changed, *self._unsure}}
        came = sorted(key for key, used in verdicts.items() if used and key not in self.since)
        went = sorted(key for key, used in verdicts.items() if not used and key in self.since)
        self.since.update(dict.fromkeys(came, step))
        self.before = {key: sorted(self._file_signs[key] ^ changed[key], key=_rank) for key in went}
        for key in went:
            del self.since[key]
        return came, went

    def manager(self, ecosystem: str, folder: str) -> FileSign | None:
        """The package manager of a folder: that of the nearest lock file, or else the one with the best sign."""
        holds = [h for h in self._holds if h.sign.entity.ecosystem == ecosystem and key_of(h.sign.entity) in self.since]
        above = [hold for hold in holds if f"{folder}/".startswith(f"{folder_of(hold.path)}/".lstrip("/"))]
        if above:
            return min(above, key=lambda hold: (-len(folder_of(hold.path)), _rank(hold)))
        used = (self.best[key] for key in self.since if is_manager(self.best[key].sign.entity))
        loose = [s for s in used if s.sign.entity.ecosystem == ecosystem and not _is_hold(s.sign)]
        return min(
            loose, key=lambda s: (s.sign.strength != Strength.CONFIGURED, -self._votes(s), _rank(s)), default=None
        )

    def _votes(self, file_sign: FileSign) -> int:
        """What developers run themselves counts for more than what CI does."""
        return sum(1 if _is_ci(other.path) else 3 for other in self._file_signs[key_of(file_sign.sign.entity)])

    def _without_shadowed(self, files: Mapping[str, frozenset[Sign] | None]) -> dict[str, frozenset[Sign] | None]:
        """NuGet ignores a packages.config beside a project file that lists its own packages."""
        found = dict(files)
        for folder in {folder_of(path) for path in files if path.endswith(("proj", "packages.config"))}:
            listing = join(folder, "packages.config")
            if found.get(listing, self._files.get(listing)):
                known = (self._files | found).items()
                projects = (signs for path, signs in known if path.endswith("proj") and folder_of(path) == folder)
                if any(sign.needle and sign.entity.name != ".NET" for signs in projects for sign in signs or ()):
                    found[listing] = frozenset()
        return found

    def _replace(self, step: int, path: str, signs: frozenset[Sign] | None) -> frozenset[Sign]:
        old, new = self._files.get(path, frozenset()), signs or frozenset()
        self._files[path], self._touched[path] = new, step
        if signs is None:
            self.added.pop(path, None)
        else:
            self.added.setdefault(path, step)
        differing = old ^ new if old is not new else frozenset()
        for sign in differing:
            file_sign = {FileSign(path, sign)}
            self._file_signs[key_of(sign.entity)] ^= file_sign
            if _is_hold(sign):
                self._holds ^= file_sign
        return differing

    def _review(self, step: int, key: str) -> None:
        self._unsure.discard(key)
        self._firm.discard(key)
        if not self._file_signs[key]:
            self.best.pop(key, None)
            self._declared.pop(key, None)
            return
        best = self.best[key] = min(self._file_signs[key], key=_rank)
        only_run = best.sign.entity.name in _NEED_THEIR_FILE and _is_ci(best.path)
        if best.sign.strength < Strength.DECLARED or is_manager(best.sign.entity) or only_run:
            self._unsure.add(key)
        elif not _is_ci(best.path):
            self._declared.setdefault(key, step)
        if role_of(best.sign.entity) in _PURPOSES and any(map(_is_run, self._file_signs[key])):
            self._once_run.add(key)
        elif key in self._once_run:
            self._unsure.add(key)
        if best.sign.entity.roles and best.sign.strength >= Strength.SCRIPTED:
            self._firm.add(key)

    def _in_use(self, key: str, managers: set[str]) -> bool:
        if key not in self._unsure:
            return key in self.best
        path, sign = self.best[key]
        if is_manager(sign.entity):
            return key in managers
        if sign.entity.name in _NEED_THEIR_FILE:
            return False
        installed = sign.entity.ecosystem in _INSTALLED_BY_MANIFEST or "documentation tool" in sign.entity.roles
        if not installed or sign.entity.name in _BUILT_IN:
            return True
        rivals = [other for other in self._firm if can_replace(sign.entity, self.best[other].sign.entity)]
        if sign.strength < Strength.SCRIPTED:
            return not rivals and (key not in self._declared or path.endswith(".py") or self._has_plugin(key))
        if sign.strength >= Strength.DECLARED:
            return self._declared_tool_in_use(key, rivals)
        return self._scripted_tool_in_use(key, rivals)

    def _declared_tool_in_use(self, key: str, rivals: list[str]) -> bool:
        """A tool that is still installed is unused if it has no settings and a rival is run in its place."""
        if any(file_sign.sign.strength == Strength.CONFIGURED for file_sign in self._file_signs[key]):
            return True
        purpose = _PURPOSES.get(role_of(self.best[key].sign.entity), "")
        taken = any(_is_run_to(purpose, file_sign) for other in rivals for file_sign in self._file_signs[other])
        return not taken or self._has_plugin(key)

    def _scripted_tool_in_use(self, key: str, rivals: list[str]) -> bool:
        path, sign = self.best[key]
        # A task that runs it is left over if it lost its place in the manifests to a newer rival. A package's script
        # can only run what is installed, so there any installed rival will do.
        since = self._declared.get(key, -1 if path.endswith("package.json") else None)
        if since is None or _FETCHED_ON_USE.search(sign.needle):
            return True
        return not any(self._declared.get(other, -1) > since for other in rivals) or self._has_plugin(key)

    def _has_plugin(self, key: str) -> bool:
        """A plugin or a shared configuration brings its tool along."""
        word = re.compile(rf"(?i)(^|[-/@]){re.escape(self.best[key].sign.entity.name)}(-|/|$)")
        return any(other != key and key in other and word.search(s.sign.entity.name) for other, s in self.best.items())

    def _managers(self) -> set[str]:
        """In each ecosystem: the managers that hold a folder, or else those that are run, or else the default."""
        by_ecosystem: defaultdict[str, list[FileSign]] = defaultdict(list)
        for key in self._unsure:
            if is_manager(self.best[key].sign.entity):
                by_ecosystem[self.best[key].sign.entity.ecosystem].append(self.best[key])
        found: list[FileSign] = []
        for ecosystem, file_signs in by_ecosystem.items():
            holds = [hold for hold in self._holds if hold.sign.entity.ecosystem == ecosystem]
            named = [file_sign for file_sign in file_signs if file_sign.sign.strength > Strength.DEFAULT]
            if holds:
                found += self._holders(holds)
            elif any(
                _is_manifest(s.path)
                for file_sign in file_signs
                for s in self._file_signs[key_of(file_sign.sign.entity)]
            ):
                found += (
                    self._most_run(named) or file_signs
                )  # without a manifest, a manager that CI runs only fetches a tool
        return {key_of(file_sign.sign.entity) for file_sign in found}

    def _most_run(self, named: list[FileSign]) -> list[FileSign]:
        """CI may try a package with every manager. The one that is in use keeps its place until it is far behind."""
        keys = {key_of(file_sign.sign.entity): file_sign for file_sign in named}
        votes = {key: self._votes(file_sign) * (2 if key in self.since else 1) for key, file_sign in keys.items()}
        leader = max(sorted(votes), key=votes.__getitem__, default=None)
        configured = [
            file_sign
            for key, file_sign in keys.items()
            if any(other.sign.strength == Strength.CONFIGURED for other in self._file_signs[key])
        ]
        return configured or ([keys[leader]] if leader else [])

    def _holders(self, holds: list[FileSign]) -> list[FileSign]:
        """A lock file is left over if it has not changed since a rival's came, in its own folder or at the root."""

        def outranked(hold: FileSign, rival: FileSign) -> bool:
            if rival.sign.entity == hold.sign.entity or folder_of(rival.path) not in (folder_of(hold.path), ""):
                return False
            if folder_of(rival.path) == folder_of(hold.path):
                if rival.sign.strength != hold.sign.strength:
                    return rival.sign.strength > hold.sign.strength
                if self._runs(rival) != self._runs(hold):
                    return self._runs(rival)
            return self._touched[hold.path] < self.added[rival.path] and hold.sign.strength != Strength.PINNED

        return [hold for hold in holds if not any(outranked(hold, rival) for rival in holds)] or holds

    def _runs(self, hold: FileSign) -> bool:
        return any(_is_ci(file_sign.path) for file_sign in self._file_signs[key_of(hold.sign.entity)])


def _is_hold(sign: Sign) -> bool:
    return sign.strength in (Strength.LOCKED, Strength.PINNED) and is_manager(sign.entity)


def _is_run(file_sign: FileSign) -> bool:
    return file_sign.sign.strength == Strength.SCRIPTED or not _is_manifest(file_sign.path)


def _is_run_to(purpose: str, file_sign: FileSign) -> bool:
    """A hook's id reads as a command: `ruff-format`."""
    line = file_sign.sign.needle.replace("ruff-", "ruff ").removeprefix("id: ")
    programs = map(identify, invocations(line) if _is_run(file_sign) else ())
    return any(program and program.purpose.startswith(purpose) for program in programs)


def _is_ci(path: str) -> bool:
    kind = classify(path)
    return kind is not None and kind.format == Format.CI


def _is_manifest(path: str) -> bool:
    kind = classify(path)
    return kind is not None and not defines_steps(kind.format)


def _rank(file_sign: FileSign) -> tuple[object, ...]:
    path, sign = file_sign
    return not _is_hold(sign), -sign.strength, _is_ci(path), not sign.shipped, path.count("/"), path, sign.needle, sign
