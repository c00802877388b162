"""A ref of its own on a git remote, as a set of files. No branch, index or work tree is read or changed."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path

from rotulus.core.io import git
from rotulus.core.text.secrets import redact
from rotulus.core.values.errors import SourceError, Unreachable

BARE = "rotulus-sync.git"
FILE_BYTES_MAX = 64 << 20
_SETTINGS = ("gc.auto=0", "maintenance.auto=false", "fetch.writeCommitGraph=false", "protocol.ext.allow=never")
_FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-filter",
    "--refmap=",
)
_PUSH = ("push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_UNREACHED = "Check that `git fetch` and `git push` work, and that the disk has space. Nothing is lost here."
_RACED = ("stale info", "fetch first", "cannot lock ref", "failed to update ref", "incorrect old value")


def remotes(folder: Path) -> dict[str, str]:
    """Each remote's URL, by its name."""
    found = (line.partition(" ") for line in git.lines(folder, "config", "--get-regexp", r"^remote\..*\.url$"))
    return {name.removeprefix("remote.").removesuffix(".url"): url for name, _, url in found}


def bare(home: Path) -> Path:
    """A repository to work in, for a workspace that has none."""
    folder = home / BARE
    if not (folder / "HEAD").exists():
        folder.mkdir(0o700, parents=True, exist_ok=True)
        git.output(folder, "init", "--quiet", "--bare")
    return folder


class Ref:
    def __init__(self, folder: Path, remote: str, name: str, *, seconds: float | None = None) -> None:
        """With `seconds`, git never prompts for a password, and times out after that long."""
        self._folder, self._remote, self._name, self._seconds = folder, remote, name, seconds
        self.shown = redact(remotes(folder).get(remote, remote))
        self.id = sha256(f"{self.shown} {name}".encode(errors="replace")).hexdigest()[:16]
        self._copy = f"refs/rotulus/remotes/{self.id}"

    def fetch(self) -> str:
        """Fetch the ref, and return its commit. Empty if the remote has no such ref."""
        done = self._run_on_remote(*_FETCH, "--", self._remote, f"+{self._name}:{self._copy}")
        if done.returncode and b"couldn't find remote ref" not in done.stderr:
            raise self._failure("read", done)
        return "" if done.returncode else "".join(git.lines(self._folder, "rev-parse", self._copy))

    def follows(self, commit: str, earlier: str) -> bool:
        return git.output(self._folder, "merge-base", "--is-ancestor", earlier, commit) is not None

    def files(self, commit: str, since: str = "") -> Iterator[tuple[str, bytes | None]]:
        """The files, or those written since an earlier commit. One that is too large or unreadable has no content."""
        if since:
            fields = self._fields("diff-tree", "-r", "-z", "--no-renames", "--diff-filter=AM", since, commit)
            blobs = [(path, about.split()[3]) for about, path in zip(fields[::2], fields[1::2], strict=True)]
        else:
            entries = (entry.partition("\t") for entry in self._fields("ls-tree", "-r", "-z", "--full-tree", commit))
            blobs = [(path, about.split()[2]) for about, _, path in entries]
        if not blobs:
            return
        with git.start(self._folder, "cat-file", "--batch-command") as process:
            for path, blob in blobs:
                yield path, _content(process, blob)

    def push(self, was: str, files: Iterable[tuple[str, bytes | None]], *, anew: bool) -> str:
        """Write these files over those of the commit that it `was`, and remove those with no content.

        With `anew` the commit has no parent, so what was removed is in no history. Empty if another was quicker.
        """
        commit = self._commit(was, files)
        if anew and was:
            made = self._run("commit-tree", "--no-gpg-sign", "-m", "Erase", f"{commit}^{{tree}}", given=self._author())
            commit = made.stdout.decode().strip()
        if not commit:
            raise SourceError(f"git could not write to {self._folder}.", hint="Check its permissions and free space.")
        lease = f"--force-with-lease={self._name}:{was}"
        done = self._run_on_remote(*_PUSH, lease, "--", self._remote, f"{commit}:{self._name}")
        if done.returncode and not any(sign.encode() in done.stdout + done.stderr for sign in _RACED):
            raise self._failure("written", done)
        if not done.returncode:
            git.output(self._folder, "update-ref", self._copy, commit)
            if anew and self._folder.name == BARE:  # the user's own repository is theirs to collect
                git.output(self._folder, "gc", "--quiet", "--prune=now")
        return "" if done.returncode else commit

    def _commit(self, parent: str, files: Iterable[tuple[str, bytes | None]]) -> str:
        author, draft = self._author(), f"{self._copy}-{os.urandom(4).hex()}"
        ident = f"{author['GIT_COMMITTER_NAME']} <{author['GIT_COMMITTER_EMAIL']}> {int(time.time())} +0000"
        with tempfile.TemporaryFile() as stream:
            start = f"commit {draft}\nmark :1\ncommitter {ident}\ndata 5\nSync\n" + (
                f"from {parent}\n" if parent else ""
            )
            stream.write(start.encode(errors="replace"))
            for path, data in files:
                told = f"D {path}\n" if data is None else f"M 100644 inline {path}\ndata {len(data)}\n"
                stream.write(told.encode() + (data or b""))
            # A ref that is reset is not written, so a crash leaves none behind.
            stream.write(f"\nget-mark :1\nreset {draft}\n\n".encode())
            stream.seek(0)
            done = self._run("fast-import", "--quiet", stdin=stream.fileno())
        return "" if done.returncode else done.stdout.decode().strip()

    def _author(self) -> dict[str, str]:
        """The user's git identity, since a host may accept commits from known addresses only."""
        name, _, rest = "".join(git.lines(self._folder, "var", "GIT_COMMITTER_IDENT")).partition(" <")
        parts = {"NAME": name or "Rotulus", "EMAIL": rest.partition(">")[0] or "rotulus@localhost"}
        return {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in parts.items()}

    def _fields(self, *words: str) -> list[str]:
        printed = git.output(self._folder, *words)
        if printed is None:
            raise SourceError(f"git could not read {self._name}.", hint="`git fsck` checks the repository.")
        return printed.decode(errors="replace").split("\0")[:-1]

    def _run_on_remote(self, *words: str) -> "subprocess.CompletedProcess[bytes]":
        is_attended = self._seconds is None and sys.stdin is not None and sys.stdin.isatty()
        given = {"GIT_TERMINAL_PROMPT": "1"} if is_attended else {"GCM_INTERACTIVE": "never"}
        try:
            return self._run(*words, given=given, seconds=self._seconds, alone=not is_attended)
        except subprocess.TimeoutExpired as error:
            raise Unreachable(f"{self.shown} does not answer.", hint="`rotulus sync` waits longer.") from error

    def _run(
        self,
        *words: str,
        given: Mapping[str, str] | None = None,
        stdin: int = subprocess.DEVNULL,
        seconds: float | None = None,
        alone: bool = False,
    ) -> "subprocess.CompletedProcess[bytes]":
        """Run git. With `alone` it gets no terminal, so ssh cannot prompt."""
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *words]
        environment = git.environment() | dict(given or {})
        try:
            return subprocess.run(
                command, cwd=self._folder, env=environment, stdin=stdin, capture_output=True, check=False,
                timeout=seconds, start_new_session=alone,
            )  # fmt: skip
        except OSError as error:
            raise git.start_error(error) from error

    def _failure(self, deed: str, done: "subprocess.CompletedProcess[bytes]") -> Unreachable:
        said = (done.stderr + done.stdout).decode(errors="replace").splitlines()
        cause = next((line for line in said if line.startswith(("fatal:", "remote:", "ssh:", "!", "error:"))), "")
        message = f"{self._name} on {self.shown} cannot be {deed}. {redact(' '.join(cause.split()))[:300]}"
        return Unreachable(message.strip(), hint=_UNREACHED)


def _content(process: "subprocess.Popen[bytes]", blob: str) -> bytes | None:
    if process.stdin is None or process.stdout is None:
        return None
    for command in ("info", "contents"):
        process.stdin.write(f"{command} {blob}\n".encode())
        process.stdin.flush()
        _, *about = process.stdout.readline().split()
        if about[:1] != [b"blob"] or int(about[1]) > FILE_BYTES_MAX:
            return None
    return process.stdout.read(int(about[1]) + 1)[:-1]
