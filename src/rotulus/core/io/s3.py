"""A bucket of S3, or of a service that speaks its protocol. It needs the extra `s3`."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from rotulus.core import extras
from rotulus.core.io import proxies
from rotulus.core.values.errors import Conflict, InvalidInput, NotFound, Refused, RotulusError, Unreachable

_RETRIES_MAX = 2
_CONNECT_SECONDS, _SILENCE_SECONDS = 10, 60
# For each of botocore's settings: its name in a file, its variables, its default, and how it is converted.
_THE_MACHINES = {"region": ("region", ["AWS_REGION", "AWS_DEFAULT_REGION"], None, None)}
_NOT_THE_MACHINES = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


class Keys(NamedTuple):
    id: str
    secret: str
    session: str = ""


class Stored(NamedTuple):
    key: str
    size: int
    version: str  # changes when the object does


class Bucket:
    """With no `keys`, it uses the machine's own: the AWS_ variables, or its role. Only an operator may ask for that.

    A key is any text, as in S3 itself: `a//b` and `a/b` are two objects.
    """

    def __init__(self, name: str, *, keys: Keys | None, region: str = "", endpoint: str = "") -> None:
        try:
            from botocore.config import Config
            from botocore.session import Session
        except ImportError as error:
            hint = extras.how_to_install("s3")
            raise InvalidInput("The S3 client is not installed.", hint=hint) from error
        if not re.fullmatch(r"[\w.-]{3,255}", name, re.A) or not re.fullmatch(r"[a-z0-9-]*", region):
            raise InvalidInput("That is no bucket, or no region.", hint="Give their names alone, as docs, eu-west-1.")
        given = {"region_name": region, "endpoint_url": endpoint.rstrip("/")}
        if keys:
            given |= {"aws_access_key_id": keys.id, "aws_secret_access_key": keys.secret}
            given |= {"aws_session_token": keys.session}
        self.name = name
        self._options: dict[str, Any] = {option: value for option, value in given.items() if value}
        self._options["config"] = Config(
            connect_timeout=_CONNECT_SECONDS,
            read_timeout=_SILENCE_SECONDS,
            retries={"mode": "standard", "max_attempts": _RETRIES_MAX},
            proxies={} if proxies.is_local(endpoint) else None,
            # Many other services refuse the checksums that Amazon's client adds by default.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        self._session = Session(_NOT_THE_MACHINES if keys else _THE_MACHINES)
        self._made: Any = None

    def list_objects(self, prefix: str = "") -> Iterator[Stored]:
        """Every object whose key starts with the prefix, which need not end at a slash."""
        with self._client() as client:
            for page in client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix):
                for one in page.get("Contents", ()):
                    yield Stored(one["Key"], one["Size"], one.get("ETag") or str(one["LastModified"]))

    def get(self, key: str) -> bytes:
        with self._client() as client, closing(client.get_object(Bucket=self.name, Key=key)["Body"]) as body:
            return bytes(body.read())

    def put(self, key: str, data: bytes, *, replace: bool = True) -> None:
        """Upload an object. Raises Conflict if it exists, unless `replace` is set."""
        with self._client() as client:
            client.put_object(Bucket=self.name, Key=key, Body=data, **({} if replace else {"IfNoneMatch": "*"}))

    def delete(self, key: str) -> None:
        with self._client() as client:
            client.delete_object(Bucket=self.name, Key=key)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        """The client, with its errors translated. It is made late, since that may ask for the machine's role."""
        from botocore import exceptions, parsers

        try:
            self._made = self._made or self._session.create_client("s3", **self._options)
            yield self._made
        except exceptions.ClientError as error:
            raise self._refusal(error.response) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError, exceptions.ProfileNotFound):
            hint = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            raise Refused(f"This machine has no keys for the bucket {self.name}.", hint=hint) from None
        except (exceptions.ParamValidationError, ValueError):
            raise InvalidInput("That cannot be an endpoint, a region or an object's key.", hint="Check them.") from None
        except (exceptions.BotoCoreError, parsers.ResponseParserError, OSError, KeyError) as error:
            raise self._unreachable(type(error).__name__) from None

    def _refusal(self, response: dict[str, Any]) -> RotulusError:
        """Only the error's code is passed on, since the rest can quote a signature."""
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        code = re.sub(r"\W", "", str(response.get("Error", {}).get("Code") or status))[:60]
        if status in (401, 403) or code in ("ExpiredToken", "InvalidToken"):
            return Refused(f"The bucket {self.name} refuses the keys ({code}).", hint="Check them and their rights.")
        if status == 404:
            return NotFound(f"The bucket {self.name}, or that object, is not there.", hint="Check its name and region.")
        if status in (409, 412):
            return Conflict(f"The bucket {self.name} has that object already.", hint="Choose another key.")
        return self._unreachable(code)

    def _unreachable(self, cause: str) -> Unreachable:
        return Unreachable(
            f"The bucket {self.name} cannot be reached ({cause}).", hint="Check its endpoint and region."
        )
