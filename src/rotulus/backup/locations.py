"""Where bundles are kept: a folder, or a place in a bucket of S3."""

import os
from pathlib import Path
from typing import Protocol

from rotulus.core.io.atomic_files import make_folder, replacing
from rotulus.core.io.s3 import Bucket
from rotulus.core.values.errors import InvalidInput, NotFound, Refused, Unreachable

S3 = "s3://"
FILE_BYTES_MAX = 256 << 20


class Readable(Protocol):
    shown: str

    def get(self, name: str) -> bytes: ...


class Location(Readable, Protocol):
    def put(self, name: str, data: bytes) -> None:
        """Write a file atomically."""

    def delete(self, name: str) -> None: ...


def at(place: str, *within: str) -> Location:
    """A bucket is reached with the machine's own credentials, so only an operator may name one."""
    if place.startswith(S3):
        return _InBucket("/".join([place.removeprefix(S3).strip("/"), *within]))
    if "://" in place or not place.strip() or "\0" in place:
        raise InvalidInput("That is no place for bundles.", hint="Name a folder, or s3://BUCKET/PREFIX.")
    return Folder(Path(os.path.expanduser(place), *within).absolute())


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.shown = path, str(path)

    def get(self, name: str) -> bytes:
        try:
            with (self.path / name).open("rb") as file:
                if os.fstat(file.fileno()).st_size > FILE_BYTES_MAX:
                    raise InvalidInput(f"{self.path / name} is larger than any file of a bundle.")
                return file.read()
        except OSError as error:
            raise self._own(error, name, "read") from error

    def put(self, name: str, data: bytes) -> None:
        path = self.path / name
        try:
            make_folder(path.parent)
            with replacing(path) as file:
                file.write(data)
        except OSError as error:
            raise Unreachable(
                f"{path} cannot be written: {error.strerror}.", hint="Check its rights and space."
            ) from error

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def _own(self, error: OSError, name: str, deed: str) -> Exception:
        message = f"{self.path / name} cannot be {deed}: {error.strerror}."
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return NotFound(message, hint="Check its name.")
        return (Refused if isinstance(error, PermissionError) else Unreachable)(message, hint="Check its permissions.")


class _InBucket:
    def __init__(self, place: str) -> None:
        name, _, prefix = place.partition("/")
        self.shown, self._prefix = S3 + place, prefix and f"{prefix}/"
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
        self._bucket = Bucket(name, keys=None, endpoint=endpoint)

    def get(self, name: str) -> bytes:
        return self._bucket.get(self._prefix + name)

    def put(self, name: str, data: bytes) -> None:
        self._bucket.put(self._prefix + name, data)

    def delete(self, name: str) -> None:
        self._bucket.delete(self._prefix + name)
