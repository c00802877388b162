"""What the user has said is not to be read: paths in a project, and transcripts."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from rotulus.core import workspaces
from rotulus.core.engine import Engine
from rotulus.core.settings.config import split_list
from rotulus.core.values.claims import AnchorKind, Claim, Source
from rotulus.core.values.steps import Step, Voice
from rotulus.core.workspaces import Project
from rotulus.project.transcripts.reader import Skipped, Transcript

_WORD = re.compile(r"""[^\s"'`,;:|&<>()\[\]{}=]+""")


class Exclusions:
    def __init__(self, engine: Engine, project: Project) -> None:
        self._engine, self._root = engine, project.root
        self._transcripts = self._patterns("exclude.transcripts", project)
        self._paths = [path.removeprefix("./").removeprefix("**/") for path in self._patterns("exclude.paths", project)]
        self._folders: dict[str, bool] = {}

    @property
    def stamp(self) -> str:
        """Changes whenever the excluded paths do."""
        return ",".join(self._paths)

    def transcripts(self, found: Iterable[Transcript], skipped: Skipped) -> list[Transcript]:
        if not self._transcripts:
            return list(found)
        kept = []
        for transcript in found:
            path = transcript.path
            if self._names_transcript(transcript.reader, transcript.conversation, path.name, path, *path.parents):
                skipped("excluded transcript")
            else:
                kept.append(transcript)
        return kept

    def steps(self, steps: Iterable[Step]) -> Iterator[Step]:
        """From a step that names an excluded path, nothing is kept until the human next speaks: replies quote files."""
        hiding = False
        for step in steps:
            hiding = hiding and step.voice is not Voice.HUMAN
            if self._paths and not hiding:
                called = (*step.call.paths, *self._words(step.call.command)) if step.call else ()
                hiding = self.is_named_in(step.text, step.folder) or any(
                    self.holds(word.rstrip(".?!"), step.folder) for word in called
                )
            if not (hiding or self._works_in_excluded(step.folder) or self._names_transcript(step.conversation)):
                yield step

    def is_named_in(self, text: str, folder: str = "") -> bool:
        """In prose, a bare word is a word: only one with a slash or a dot is a path."""
        words = (word for word in self._words(text) if re.search(r"[/\\]|\.\w", word)) if self._paths else ()
        return any(self.holds(word.rstrip(".?!"), folder) for word in words)

    def claims(self, claims: Iterable[Claim]) -> list[Claim]:
        """Those that do not rest on excluded files alone, less their quotes from such files."""
        kept = []
        for claim in claims:
            files = [item for item in claim.evidence if item.source is Source.FILE]
            hidden = [item for item in files if self.holds(item.ref)]
            anchored = any(a.kind is AnchorKind.PATH and self.holds(a.name) for a in claim.anchors)
            if not (anchored or (claim.scope and self.holds(claim.scope)) or (hidden and hidden == files)):
                kept.append(claim._replace(evidence=tuple(item for item in claim.evidence if item not in hidden)))
        return kept

    def holds(self, path: str, folder: str = "") -> bool:
        """A pattern matches a run of the path's parts: at any depth, or with a leading slash from the project's top."""
        if not self._paths or not path:
            return False
        whole = os.path.normpath(os.path.join(folder, os.path.expanduser(path) if path[:2] == "~/" else path))
        whole = whole.replace("\\", "/")
        inside = whole.removeprefix(f"{self._root.as_posix()}/") if self._root else whole
        if self._root and whole == self._root.as_posix():
            return False
        for pattern in self._paths:
            shape = pattern.removesuffix("/**").strip("/")
            shape = f"/{shape}/*" if pattern.startswith("/") else f"*/{shape}/*"
            if fnmatchcase(f"/{inside.lstrip('/')}/", shape) or (pattern[0] == "/" and fnmatchcase(f"{whole}/", shape)):
                return True
        return False

    def _words(self, text: str) -> list[str]:
        """The words that may be paths. If a pattern has spaces, so may a run of as many words as it has."""
        words = _WORD.findall(text)
        if spaces := max((pattern.count(" ") for pattern in self._paths), default=0):
            parts = _WORD.findall(text.replace("\\ ", " ").replace("%20", " "))
            words += [" ".join(parts[at : at + size]) for size in range(2, spaces + 2) for at in range(len(parts))]
        return words

    def _works_in_excluded(self, folder: str) -> bool:
        if folder not in self._folders:
            self._folders[folder] = bool(folder) and (
                self.holds(folder) or workspaces.is_excluded(self._engine, Path(folder))
            )
        return self._folders[folder]

    def _names_transcript(self, *names: str | Path) -> bool:
        spelled = (name if isinstance(name, str) else name.as_posix() for name in names)
        return any(fnmatchcase(name, p.rstrip("/")) for name in spelled for p in self._transcripts)

    def _patterns(self, setting: str, project: Project) -> Sequence[str]:
        """A project's own list adds to the general one: setting it must not quietly lift an exclusion."""
        values = (self._engine.settings.get(setting, name) for name in ("", project.workspace.name))
        return list(
            {os.path.expanduser(item).replace("\\", "/"): None for value in values for item in split_list(value)}
        )
