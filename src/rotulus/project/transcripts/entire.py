"""Entire checkpoints: copies of other agents' transcripts, committed to refs of the project's repository."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from rotulus.core.values.errors import SourceError
from rotulus.core.values.steps import Step
from rotulus.project.transcripts import discovery, files
from rotulus.project.transcripts.jsonl import UNPACKED_BYTES_MAX, Record
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import instant, string

REFS = ("refs/heads/entire/checkpoints/*", "refs/remotes/*/entire/checkpoints/*", "refs/entire/checkpoints")
_OBJECT = re.compile(r"(\w+) (?:(.*)/)?(?:full\.jsonl(\.\d+)?|(metadata\.json))")


class Entire:
    name = "entire"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        from rotulus.core.io import git

        seen: set[str] = set()  # worktrees share their refs
        for folder in folders:
            if (folder / ".git").exists():
                tips = set(git.lines(folder, "for-each-ref", "--format=%(objectname)", *REFS)) - seen
                seen |= tips
                yield from self._longest(folder, tips) if tips else ()

    def detect(self, path: Path) -> list[Transcript]:
        """A checked-out checkpoint is in its own agent's format."""
        return []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        import tempfile

        blob, _, created = transcript.stamp.partition(" ")
        with tempfile.TemporaryDirectory(prefix="rotulus-") as scratch:
            path = Path(scratch, re.sub(r"[^\w-]", "_", transcript.part.partition("/")[0])[:100] + ".jsonl")
            _write_blob(transcript, blob, path)
            if at := instant(created):
                os.utime(path, ns=(at * 1000, at * 1000))
            for copy in discovery.in_paths([path.parent], skipped):
                yield from discovery.readers()[copy.reader].read(copy, position, skipped)

    def _longest(self, folder: Path, tips: set[str]) -> list[Transcript]:
        """Each checkpoint holds its conversation from the start, in one file or a few numbered ones."""
        copies = list(_copies(folder, tips))
        sizes = _sizes(folder, [blob for blob, _, _ in copies])
        metadata = _metadata(folder, list(_sizes(folder, [about for _, _, about in copies])))
        longest: dict[str, Transcript] = {}
        for blob, number, about in sorted(copies, key=lambda copy: sizes.get(copy[0], 0)):
            details = metadata.get(about, {})
            session = string(details.get("session_id"))
            if session and sizes.get(blob):
                stamp, part = f"{blob} {details.get('created_at')}", f"{session}/{number}"
                longest[part] = Transcript(self.name, folder, stamp, sizes[blob], part, "" if number else session, True)
        return list(longest.values())


def conversations(folder: Path, checkpoints: Collection[str]) -> dict[str, set[str]]:
    """The conversations of these checkpoints, which commits name in their trailers."""
    from rotulus.core.io import git

    names: dict[str, str] = {}
    for line in git.lines(folder, "for-each-ref", "--format=%(objectname) %(refname)", *REFS):
        tip, _, ref = line.partition(" ")
        for checkpoint in checkpoints:
            if "/v" in ref or ref.endswith(checkpoint):
                top = "" if ref.endswith(checkpoint) else f"{checkpoint[:2]}/{checkpoint[2:]}/"
                names |= {f"{tip}:{top}{part}metadata.json": checkpoint for part in ("", "0/", "1/", "2/", "3/")}
    listed = _git(folder, list(names), "cat-file", "--batch-check").decode(errors="replace").splitlines()
    blobs = {
        words[0]: names[name] for name, words in zip(names, map(str.split, listed), strict=False) if "blob" in words
    }
    found: dict[str, set[str]] = {}
    for blob, details in _metadata(folder, list(blobs)).items():
        if session := string(details.get("session_id")):
            found.setdefault(blobs[blob], set()).add(session)
    return found


def _git(folder: Path, given: Sequence[str], *words: str) -> bytes:
    from rotulus.core.io import git

    return git.output(folder, *words, stdin="".join(f"{name}\n" for name in given).encode()) or b""


def _copies(folder: Path, tips: set[str]) -> Iterator[tuple[str, str, str]]:
    """Each transcript's blob, its number, and the blob of the metadata that follows it in the same folder."""
    listing = _git(folder, sorted(tips), "rev-list", "--objects", "--no-walk", "--missing=allow-any", "--stdin")
    waiting: list[re.Match[str]] = []
    for line in listing.decode(errors="replace").splitlines():
        found = _OBJECT.fullmatch(line)
        if found and found[4]:
            yield from ((copy[1], copy[3] or "", found[1]) for copy in waiting if copy[2] == found[2])
            waiting = []
        elif found:
            waiting.append(found)


def _sizes(folder: Path, blobs: list[str]) -> dict[str, int]:
    lines = _git(folder, blobs, "cat-file", "--batch-check").decode().splitlines()
    return {words[0]: int(words[2]) for words in map(str.split, lines) if len(words) == 3}


def _metadata(folder: Path, blobs: list[str]) -> dict[str, Record]:
    printed, found, start = _git(folder, blobs, "cat-file", "--batch"), {}, 0
    while (end := printed.find(b"\n", start)) >= 0:
        blob, _, size = printed[start:end].decode().split()
        start = end + int(size) + 2
        found[blob] = files.mapping(printed[end:start])
    return found


def _write_blob(transcript: Transcript, blob: str, path: Path) -> None:
    import shutil

    from rotulus.core.io import git

    if transcript.size > UNPACKED_BYTES_MAX:
        raise SourceError(f"The checkpoint {blob} is over the size limit.", hint="Exclude its transcript.")
    with git.start(transcript.path, "cat-file", "blob", blob) as process, path.open("wb") as file:
        if process.stdout:
            shutil.copyfileobj(process.stdout, file)
    if process.returncode:
        raise SourceError(f"The checkpoint {blob} is missing from {transcript.path}.", hint="Run git fetch.")
