"""The labelled projects of `learning_set/`: their transcripts and code, taken from clones of their repositories.

A project's file names its repository and commit, the conversations that were read, a key and labels. The key's
`keep` and `drop` are lists of patterns that one fact must all match. A label is for a sentence, named by its digest:
1 if it is worth keeping, 0.5 if that is arguable. An agent's sentence with no label counts as 0. All are a model's.
"""

import hashlib
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rotulus.core.text import screen
from rotulus.core.values.steps import Step
from rotulus.project.transcripts import discovery

SET = Path(__file__).with_name("learning_set")
# A project's own instructions and saved chats would give the answers away.
_ANSWERS = re.compile(r"(^|/)(AGENTS|CLAUDE|GEMINI)\.md$|(^|/)\.(agents|claude|codex|cursor|gemini|specstory)/")


class Project(NamedTuple):
    name: str
    about: dict[str, Any]
    folder: Path

    @property
    def code(self) -> Path:
        return self.folder / "code"

    @property
    def read(self) -> Path:
        """The transcripts that were read whole."""
        return self.folder / "transcripts" / "read"

    @property
    def transcripts(self) -> Path:
        """Those, and the others from which the human's sentences were sampled."""
        return self.folder / "transcripts"

    def labels(self, speaker: str) -> dict[str, float]:
        by_label = self.about.get("labels", {}).get(speaker, {})
        return {sentence: float(label) for label, sentences in by_label.items() for sentence in sentences.split()}


def projects(clones: Path, work: Path) -> list[Project]:
    """`clones` has a clone for each repository, as OWNER/NAME. What is taken from it is kept in `work`."""
    found = []
    for path in sorted(SET.glob("*.json")):
        project = Project(path.stem, json.loads(path.read_text(encoding="utf-8")), work.resolve() / path.stem)
        clone = clones.resolve() / project.about["repo"]
        if not clone.is_dir():
            raise SystemExit(f"{clone} is missing. Clone {project.about['repo']} there, with --mirror.")
        if not project.code.exists():
            _export(project, clone)
            _check_out(project, clone)
        found.append(project)
    return found


def conversations(folder: Path) -> Iterator[list[Step]]:
    for transcript in discovery.in_paths([folder], lambda reason: None):
        yield [screen.step(step) for step in discovery.read(transcript, 0, lambda reason: None)]


def digest(sentence: str) -> str:
    return hashlib.sha256(sentence.encode()).hexdigest()[:8]


def _export(project: Project, clone: Path) -> None:
    """Each transcript is named by the start of its blob's id."""
    for folder, blobs in ((project.read, project.about["read"]), (project.transcripts, project.about["sampled"])):
        folder.mkdir(parents=True, exist_ok=True)
        for name in blobs.split():
            (folder / name).write_bytes(_git(clone, "cat-file", "blob", name.partition(".")[0]))


def _check_out(project: Project, clone: Path) -> None:
    code, head = project.code, project.about["head"]
    _git(project.folder, "clone", "-q", "--shared", "--no-checkout", "--single-branch", str(clone), str(code))
    _git(code, "update-ref", "--no-deref", "HEAD", head)
    _git(code, "read-tree", head)
    answers = [path for path in _git(code, "ls-files", "-z").decode().split("\0") if _ANSWERS.search(path)]
    _git(code, "update-index", "--force-remove", "-z", "--stdin", given="".join(f"{path}\0" for path in answers))
    _git(code, "checkout-index", "-a", "-u", check=False)  # a clone may lack its largest files


def _git(folder: Path, *words: str, given: str = "", check: bool = True) -> bytes:
    return subprocess.run(["git", "-C", folder, *words], input=given.encode(), capture_output=True, check=check).stdout
