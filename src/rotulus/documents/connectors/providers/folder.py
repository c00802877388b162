"""A folder of this machine. It is watched by looking at its files' sizes and times, which works on every system."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import ClassVar

from rotulus.core.values.documents import FILE_BYTES_MAX, Unreadable
from rotulus.core.values.errors import InvalidInput, SourceError
from rotulus.documents.connectors.providers import Item, Option, Reach, Source, Unguarded, files


class Folder(Source):
    options: ClassVar = {"path": Option("The folder's whole path", required=True), **files.OPTIONS}
    every = 10

    def __init__(self, config: Mapping[str, str]) -> None:
        super().__init__(config)
        if not os.path.isabs(config["path"]):
            raise InvalidInput("The folder's path is not whole.", hint="Give it from the top, as in /srv/handbook.")
        self._root, self._choice = Path(config["path"]), files.Choice(self)

    def unguarded(self) -> Unguarded:
        return Unguarded(folder=str(self._root))

    def mark(self, reach: Reach) -> str:
        return sha256(ascii(self._versions).encode()).hexdigest()

    def items(self, reach: Reach) -> Iterator[Item]:
        for path, version in self._versions.items():
            yield Item(path, version, partial(self._read, path), name=path)

    @cached_property
    def _versions(self) -> dict[str, str]:
        """Links are not followed, so nothing outside the folder is read."""
        found, waiting = {}, [""]
        while waiting:
            within = waiting.pop()
            try:
                entries = list(os.scandir(self._root / within))
            except OSError as error:
                cause = f"{self._root / within} cannot be read: {error.strerror}."
                if not within:
                    raise SourceError(cause, hint="Nothing was deleted. Bring it back, or change the path.") from None
                self.gap, entries = cause, []
            for entry in entries:
                path = within + entry.name
                with suppress(FileNotFoundError):
                    if entry.is_dir(follow_symlinks=False) and not self._choice.leaves(path):
                        waiting.append(f"{path}/")
                    elif entry.is_file(follow_symlinks=False) and self._choice.takes(path):
                        stat = entry.stat(follow_symlinks=False)
                        found[path] = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        return dict(sorted(found.items()))

    def _read(self, path: str) -> bytes:
        try:
            if not (self._root / path).resolve().is_relative_to(self._root.resolve()):
                raise Unreadable("It has become a link out of the folder.")
            with (self._root / path).open("rb") as file:
                data = file.read(FILE_BYTES_MAX + 1)
        except OSError as error:
            raise SourceError(f"It cannot be read: {error.strerror}.") from None
        files.require_size(len(data))
        return data
