"""A bucket of S3, or of a service that speaks its protocol. It needs the extra `s3`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from rotulus.core import extras
from rotulus.core.values.errors import Conflict, InvalidInput, NotFound, Refused, RotulusError, Unreachable

_RETRIES_MAX = 4
_RETRY_SECONDS_MAX = 30
_SECONDS_MAX = 300


class Keys(NamedTuple):
    id: str
    secret: str
    session: str = ""


class Stored(NamedTuple):
    key: str
    size: int
    version: str  # changes when the object does


class Bucket:
    """With no `keys`, it uses the machine's own: the AWS_ variables, or its role. Only an operator may ask for that."""

    def __init__(self, name: str, *, keys: Keys | None, region: str = "", endpoint: str = "") -> None:
        try:
            from obstore.store import S3Store
        except ImportError as error:
            hint = extras.how_to_install("s3")
            raise InvalidInput("The S3 client is not installed.", hint=hint) from error
        if not re.fullmatch(r"[\w.-]{3,255}", name, re.A) or not re.fullmatch(r"[a-z0-9-]*", region):
            raise InvalidInput("That is no bucket, or no region.", hint="Give their names alone, as docs, eu-west-1.")
        given: dict[str, Any] = {"region": region, "endpoint": endpoint.rstrip("/")}
        if keys:
            given |= {"access_key_id": keys.id, "secret_access_key": keys.secret, "session_token": keys.session}
        self.name = name
        with self._translated():
            self._store = S3Store(
                name,
                client_options={"allow_http": endpoint.startswith("http:"), "timeout": timedelta(seconds=_SECONDS_MAX)},
                retry_config={"max_retries": _RETRIES_MAX, "retry_timeout": timedelta(seconds=_RETRY_SECONDS_MAX)},
                **{option: value for option, value in given.items() if value},
            )

    def list_objects(self, prefix: str = "") -> Iterator[Stored]:
        """Every object whose key starts with the prefix, which need not end at a slash."""
        with self._translated():
            for page in self._store.list(prefix.rpartition("/")[0] or None):
                for one in page:
                    if one["path"].startswith(prefix):
                        yield Stored(one["path"], one["size"], one["e_tag"] or str(one["last_modified"]))

    def get(self, key: str) -> bytes:
        with self._translated():
            return bytes(self._store.get(key).bytes())

    def put(self, key: str, data: bytes, *, replace: bool = True) -> None:
        """Upload an object. Raises Conflict if it exists, unless `replace` is set."""
        with self._translated():
            self._store.put(key, data, mode="overwrite" if replace else "create")

    def delete(self, key: str) -> None:
        with self._translated():
            self._store.delete(key)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            raise self._as_rotulus_error(error) from None

    def _as_rotulus_error(self, error: Exception) -> RotulusError:
        """Translate S3's errors. Only the code is passed on, since the rest can quote a signature."""
        found, kind = re.search(r"<Code>(\w{1,60})</Code>", str(error)), type(error).__name__
        code = found[1] if found else kind
        if kind in ("PermissionDeniedError", "UnauthenticatedError") or re.search(r"\b40[13] [FU]", str(error)):
            return Refused(f"The bucket {self.name} refuses the keys ({code}).", hint="Check them and their rights.")
        if kind in ("NotFoundError", "FileNotFoundError") or code.startswith("NoSuch"):
            return NotFound(f"The bucket {self.name}, or that object, is not there.", hint="Check its name and region.")
        if kind in ("AlreadyExistsError", "PreconditionError"):
            return Conflict(f"The bucket {self.name} has that object already.", hint="Choose another key.")
        if kind in ("InvalidPathError", "ValueError"):
            return InvalidInput("That cannot be an object's key.", hint="Use no empty part, and no `.` or `..`.")
        return Unreachable(f"The bucket {self.name} cannot be reached ({code}).", hint="Check its endpoint and region.")
