"""The committed files of one branch, of a repository on this machine or at a URL."""

import base64
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from rotulus.core.io import git, proxies, web
from rotulus.core.values.errors import InvalidInput, SourceError, Unauthenticated, Unreachable
from rotulus.documents.connectors.providers import Item, Option, Reach, Source, Unguarded, files

FETCH_SECONDS_MAX = 600
_FILE_MODES = (b"100644", b"100755")  # not links or submodules


class Repository(Source):
    options: ClassVar = {
        "repository": Option("Its whole path on this machine, or its https:// URL", required=True, fixed=True),
        "branch": Option("A branch or a tag. Default: the one that is checked out, or the default one"),
        "token": Option("For a private URL: an access token, or USER:PASSWORD", secret=True),
        **files.OPTIONS,
    }
    every = 300

    def __init__(self, config: Mapping[str, str]) -> None:
        super().__init__(config)
        self._place, self._branch = config["repository"], config.get("branch", "HEAD")
        self._is_here = os.path.isabs(self._place)
        if not self._is_here and not (re.match("https?://", self._place) and not web.parsed(self._place).userinfo):
            raise InvalidInput("That is no repository.", hint="Give a whole path, or an https:// URL with no password.")
        if not re.fullmatch(r"\w[^\s~^:?*\[\\]*", self._branch):
            raise InvalidInput("That is no branch.", hint="Give its name alone, as in main.")

    def unguarded(self) -> Unguarded:
        return Unguarded(folder=self._place) if self._is_here else Unguarded(url=self._place)

    def mark(self, reach: Reach) -> str:
        if self._is_here:
            return self._ask(Path(self._place), "rev-parse", "--verify", f"{self._branch}^{{commit}}").decode().strip()
        with TemporaryDirectory() as folder:
            return self._remote(Path(folder), "ls-remote", self._place, self._branch).decode(errors="replace")

    def items(self, reach: Reach) -> Iterator[Item]:
        choice = files.Choice(self)
        with self._commit() as (folder, commit):
            for line in filter(None, self._ask(folder, "ls-tree", "-r", "-z", "-l", commit, "--").split(b"\0")):
                about, _, name = line.partition(b"\t")
                (mode, _, blob, size), path = about.split(), name.decode(errors="replace")
                if mode in _FILE_MODES and choice.takes(path):
                    yield Item(path, blob.decode(), partial(self._read, folder, blob.decode(), size), name=path)

    @contextmanager
    def _commit(self) -> Iterator[tuple[Path, str]]:
        """A copy has not been screened, so it is kept no longer than the sync."""
        if self._is_here:
            yield Path(self._place), self._branch
            return
        with TemporaryDirectory(ignore_cleanup_errors=True) as name:
            self._remote(Path(name), "init", "--bare", "--template=", ".")
            self._remote(Path(name), "fetch", "--depth=1", "--no-tags", self._place, self._branch)
            yield Path(name), "FETCH_HEAD"

    def _read(self, folder: Path, blob: str, size: bytes) -> bytes:
        files.require_size(int(size) if size.isdigit() else 0)
        return self._ask(folder, "cat-file", "blob", blob)

    def _ask(self, folder: Path, *words: str) -> bytes:
        if not folder.is_dir() or (printed := git.output(folder, *words)) is None:
            raise SourceError(f"git cannot read {self._branch} of {self._place}.", hint="Check the path and branch.")
        return printed

    def _remote(self, folder: Path, *words: str) -> bytes:
        """With none of this machine's credentials or settings. The token is on no command line."""
        settings = {"http.followRedirects": "false", "credential.helper": ""}
        if proxies.is_local(self._place):
            settings["http.proxy"] = ""
        if token := self.config.get("token"):
            pair = token if ":" in token else f"x-access-token:{token}"
            settings["http.extraHeader"] = f"Authorization: Basic {base64.b64encode(pair.encode()).decode()}"
        own = {"HOME": str(folder), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ASKPASS": ""}
        own |= {"GIT_ALLOW_PROTOCOL": "http:https", "GIT_CONFIG_COUNT": str(len(settings))}
        for number, (name, value) in enumerate(settings.items()):
            own |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
        try:
            done = subprocess.run(
                ["git", *words], cwd=folder, env=git.environment() | own, stdin=subprocess.DEVNULL,
                capture_output=True, timeout=FETCH_SECONDS_MAX,
            )  # fmt: skip
        except subprocess.TimeoutExpired:
            raise Unreachable(f"The repository was not fetched in {FETCH_SECONDS_MAX} seconds.") from None
        except OSError as error:
            raise git.start_error(error) from None
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if done.returncode and re.search("Authentication failed|could not read Username|error: 40[13]", said):
            raise Unauthenticated("The repository's server refuses access.", hint="Give a token that can read it.")
        if done.returncode:
            raise Unreachable(f"git: {said}", hint="Check the URL and the branch. A redirect is not followed.")
        return done.stdout
