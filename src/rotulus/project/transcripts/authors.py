"""Whose conversation a chat log in the repository is. Anyone who can commit can add one."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rotulus.core.io import git
from rotulus.core.text import screen
from rotulus.core.values.steps import Step
from rotulus.project.transcripts import discovery, entire
from rotulus.project.transcripts.reader import Transcript

_NAME_CHARS_MAX = 100


class _Commit(NamedTuple):
    id: str
    email: str
    name: str


class Authors:
    """The chat logs of one project. Git is asked once for each folder that has some."""

    def __init__(self, root: Path | None) -> None:
        self._root = root
        self._by_folder: dict[tuple[Path, str], dict[str, _Commit]] = {}

    def credited(self, transcript: Transcript, steps: Iterable[Step]) -> Iterator[Step]:
        """The steps, with an `author` on those that someone else committed."""
        commit = self._committed_by_other(transcript)
        theirs = self._steps_in(commit, transcript) if commit else None
        for step in steps:
            if commit and (theirs is None or step.id in theirs):
                step = step._replace(author=screen.text(commit.name)[:_NAME_CHARS_MAX] or "someone else")
            yield step

    def _committed_by_other(self, transcript: Transcript) -> _Commit | None:
        path = transcript.path
        if transcript.reader == entire.Entire.name:
            # Every checkpoint is a commit, so with no identity to compare them with, they are taken as the user's.
            return self._checkpoints(path).get(transcript.stamp.partition(" ")[0]) if self._identity else None
        if self._root is None or not path.resolve().is_relative_to(self._root):
            return None
        path = path.resolve()
        key = (path.parent, path.name if path.parent == self._root else ".")
        if key not in self._by_folder:
            changes = self._changes_by_others(path.parent, "--name-only", "--relative", "--", f":(literal){key[1]}")
            self._by_folder[key] = dict(reversed(list(changes)))
        return self._by_folder[key].get(path.name)

    def _checkpoints(self, folder: Path) -> dict[str, _Commit]:
        """The checkpoints that someone else committed, by the id of each blob."""
        if (folder, "") not in self._by_folder:
            tips = git.lines(folder, "for-each-ref", "--format=%(objectname)", *entire.REFS)
            changes = self._changes_by_others(folder, "--raw", "--no-abbrev", *tips, "--")
            self._by_folder[folder, ""] = {line.partition("\t")[0].split()[-2]: commit for line, commit in changes}
        return self._by_folder[folder, ""]

    def _changes_by_others(self, folder: Path, *options: str) -> Iterator[tuple[str, _Commit]]:
        """Each line that `git log` prints for a file in someone else's commit, newest first."""
        commit = None
        for line in git.lines(folder, "log", "-c", "--root", "--no-renames", "--format=%x00%H%x00%aE%x00%aN", *options):
            if line.startswith("\0"):
                commit = _Commit(*line[1:].split("\0", 2))
            elif line and commit and commit.email.lower() != self._user[0].lower() and commit.name != self._user[1]:
                yield line, commit

    def _steps_in(self, commit: _Commit, transcript: Transcript) -> set[str] | None:
        """The ids of the steps that the file had in that commit, since the user may have added to it. None for all."""
        if transcript.part:
            return None
        path = transcript.path.resolve()
        data = git.output(path.parent, "cat-file", "blob", f"{commit.id}:./{path.name}")
        if data is None or data == path.read_bytes() or not path.read_bytes().startswith(data):
            return None
        with tempfile.TemporaryDirectory(prefix="rotulus-") as scratch:
            (copy := Path(scratch, path.name)).write_bytes(data)
            return {step.id for step in discovery.read(transcript._replace(path=copy), 0, lambda reason: None)}

    @cached_property
    def _identity(self) -> list[str]:
        return git.lines(self._root, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT") if self._root else []

    @cached_property
    def _user(self) -> tuple[str, str]:
        """The address and name that the user commits under; empty if that is not known.

        If they have set none, a repository with no remote was begun on this machine, and so by them.
        """
        if self._root is None:
            return "", ""
        found = self._identity
        if not found and not git.lines(self._root, "remote"):
            found = git.lines(self._root, "log", "--max-parents=0", "--format=%aN <%aE>")[-1:]
        name, _, rest = "".join(found).partition(" <")
        return rest.partition(">")[0], name
