"""A part of the project that is built and tested on its own: the root, or a folder with a manifest."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rotulus.core.text.names import entity_key
from rotulus.facts.code.paths import (
    ECOSYSTEMS,
    LANGUAGE_ECOSYSTEMS,
    LANGUAGES,
    Format,
    classify,
    folder_of,
    join,
    name_of,
)
from rotulus.facts.code.signs import Strength
from rotulus.facts.code.worktree import WorkingTree
from rotulus.project.survey.usage import FileSign, Usage

_PYTHON_LAUNCHERS = {
    "uv": "uv run ",
    "Poetry": "poetry run ",
    "PDM": "pdm run ",
    "Pipenv": "pipenv run ",
    "Rye": "rye run ",
}


class CommandOption(NamedTuple):
    """A command that could serve a purpose in a part, as typed in the part's folder."""

    purpose: str
    line: str
    score: float
    path: str  # the file that shows it
    needle: str = ""
    ecosystem: str = ""  # the one that it serves; empty if it may serve all
    variant: str = ""  # what sets it apart, if it deserves a line beside the best: "the end-to-end tests"


@dataclass
class Part:
    folder: str
    tree: WorkingTree
    usage: Usage
    files: list[str]  # those in the folder itself that describe the project

    @cached_property
    def manifests(self) -> dict[str, str]:
        """The main manifest of each ecosystem."""
        found: dict[str, str] = {}
        for path in sorted(
            self.files, key=lambda path: self.tree.kinds[path].format in (Format.REQUIREMENTS, Format.HATCH)
        ):
            by_name = {"sln": "net", "slnx": "net", "work": "go"}.get(path.rpartition(".")[2])
            if ecosystem := ECOSYSTEMS.get(self.tree.kinds[path].format, by_name):
                found.setdefault(ecosystem, path)
        return found

    def has(self, name: str) -> str:
        """The path of the part's file of this name; empty if there is none."""
        path = join(self.folder, name)
        return path if path in self.tree.kinds or self.tree.has_source(path) else ""

    def text(self, name: str) -> str:
        return self.tree.text(join(self.folder, name)) or ""

    def named(self, pattern: str) -> list[str]:
        return [name_of(path) for path in self.files if re.fullmatch(pattern, name_of(path))]

    def uses(self, name: str) -> FileSign | None:
        """The best sign that this part, or a folder above it, uses a tool."""
        return next(iter(self._file_signs(name)), None)

    def installs(self, name: str) -> FileSign | None:
        """The sign that installing the part's dependencies brings a tool."""
        kinds = ((file_sign, classify(file_sign.path)) for file_sign in self._file_signs(name))
        manifests = (s for s, kind in kinds if kind and (kind.format in ECOSYSTEMS or s.path.endswith("setup.cfg")))
        return next((file_sign for file_sign in manifests if file_sign.sign.strength == Strength.DECLARED), None)

    def share(self, ecosystem: str) -> float:
        """The share of the part's source files that are in an ecosystem's languages; 1 if there is no telling."""
        total = self._ecosystems.total()
        return self._ecosystems[ecosystem] / total if ecosystem and total else 1.0

    @cached_property
    def _ecosystems(self) -> Counter[str]:
        languages = (LANGUAGES[path.rpartition(".")[2]] for path in self.tree.sources_in(self.folder))
        return Counter(LANGUAGE_ECOSYSTEMS.get(language, "other") for language in languages)

    def manager(self, ecosystem: str) -> str:
        found = self.usage.manager(ecosystem, self.folder)
        return found.sign.entity.name if found else ""

    def python(self, program: str) -> str:
        """How a Python tool is started here."""
        manager = self.manager("py")
        if manager == "uv" and not self.has("pyproject.toml"):
            return program
        if self.installs(program) or program in ("python", "poe", "task"):
            return _PYTHON_LAUNCHERS.get(manager, "") + program
        return f"uvx {program}" if manager == "uv" and program != "pytest" else program

    def _file_signs(self, name: str) -> list[FileSign]:
        key = entity_key(name)
        file_signs = self.usage.file_signs(key) if key in self.usage.since else []
        return [file_sign for file_sign in file_signs if self._answers_to(file_sign.path)]

    def _answers_to(self, path: str) -> bool:
        folder = "" if path.startswith(".") else re.sub(r"(^|/)(requirements|tests?|gradle)$", "", folder_of(path))
        return not folder or f"{self.folder}/".startswith(f"{folder}/")
