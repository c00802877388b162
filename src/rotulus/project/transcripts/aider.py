"""aider: one Markdown file in the project, with every conversation in it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from rotulus.core.values.steps import Step
from rotulus.project.transcripts import files
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import Recorder

_START = "# aider chat started at "
_QUESTION = "? (Y)es/(N)o"  # an answer given for a group of files is logged as if it were typed
_COMMAND = re.compile(r"(?:/(\w[\w-]*)(?:\s+|$)|!)")
_TALKING = ("ask", "code", "architect", "context")
_RUNNING = (None, "run", "test")
_EDIT_BLOCK = re.compile(r"^<{5,9} SEARCH\n(?:(?!<{5,9} SEARCH$).*\n)*?>{5,9} REPLACE$", re.MULTILINE)
_THINKING = re.compile(r"\A<thinking-content-\w+>.*?</thinking-content-\w+>", re.DOTALL)


class Aider:
    name = "aider"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        for folder in folders:
            yield from self.detect(folder / ".aider.chat.history.md")

    def detect(self, path: Path) -> list[Transcript]:
        return files.whole(self.name, path) if files.head(path, 512).lstrip().startswith(_START) else []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        history = _History("aider", files.modified(transcript.path), skipped)
        runs = groupby(_lines(files.text(transcript.path)), key=lambda line: line[0])
        return history.run(((kind, [text for _, text in lines]) for kind, lines in runs), history.take)


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line with who wrote it.

    aider ends the human's lines and its own with two spaces, which tells them from the model's headings and quotes.
    Where an editor has trimmed those, a heading is the human's unless the model was speaking.
    """
    untrimmed = re.search(r"^(?:####|>).*  $", text, re.MULTILINE) is not None
    kind = "start"
    for line in text.split("\n"):
        marked = line.endswith("  ") or not untrimmed
        if line.startswith(_START):
            kind, line = "start", line.removeprefix(_START)
        elif marked and line[:5] in ("#### ", "####") and (untrimmed or kind != "model"):
            kind, line = "aider" if _QUESTION in line else "human", line[5:].rstrip()
        elif marked and line[:2] in ("> ", ">"):
            kind, line = "aider", line[2:].rstrip()
        elif line.strip():
            kind = "model"
        elif kind != "model":
            kind = "gap"
        yield kind, line


class _History(Recorder):
    _ran = ""  # aider announces a command that the human has just typed

    def take(self, run: tuple[str, list[str]]) -> None:
        kind, lines = run
        text = "\n".join(lines)
        if kind == "start":
            self.time = lines[-1].strip()
            self.conversation = f"aider-{lines[-1].strip().replace(' ', 'T')}"
            self.enter(self.conversation)
        elif kind == "model":
            self.agent(_EDIT_BLOCK.sub("[...]", _THINKING.sub("", text)))
        elif kind == "human":
            self._human(text)
        elif kind == "aider":
            for line in lines:
                self._notice(line)

    def _human(self, text: str) -> None:
        command = _COMMAND.match(text)
        self._ran = ""
        if not command:
            self.prompt("" if text == "<blank>" else text)
        elif command[1] in _TALKING:
            self.prompt(text[command.end() :])
        elif command[1] in _RUNNING and text[command.end() :]:
            self._ran = text[command.end() :]
            self.tool("shell", self._ran)

    def _notice(self, line: str) -> None:
        if line.startswith("Applied edit to "):
            self.tool("edit", {"path": line.removeprefix("Applied edit to ")}, failed=False)
        elif line.startswith("Running ") and line != f"Running {self._ran}":
            self.tool("shell", line.removeprefix("Running "))
