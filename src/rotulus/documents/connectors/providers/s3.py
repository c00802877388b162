"""The objects of a bucket, by its own keys and never by this machine's."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import ClassVar

from rotulus.core.io import web
from rotulus.core.io.s3 import Bucket, Keys, Stored
from rotulus.core.values.errors import Refused, Unauthenticated
from rotulus.documents.connectors.providers import Item, Option, Reach, Source, Unguarded, files


class Objects(Source):
    options: ClassVar = {
        "bucket": Option("Its name", required=True),
        "prefix": Option("Only the keys that start so"),
        "region": Option("Default: us-east-1"),
        "endpoint": Option("The URL of a service other than Amazon's", fixed=True),
        "access-key-id": Option("The id of a key that may list and read", required=True, secret=True),
        "secret-access-key": Option("That key's secret", required=True, secret=True),
        "session-token": Option("For a temporary key", secret=True),
        **files.OPTIONS,
    }

    def __init__(self, config: Mapping[str, str]) -> None:
        super().__init__(config)
        keys = Keys(config["access-key-id"], config["secret-access-key"], config.get("session-token", ""))
        region, endpoint = config.get("region", "us-east-1"), config.get("endpoint", "")
        # Left out, it would be taken from this machine's variables.
        endpoint = str(web.parsed(endpoint)) if endpoint else f"https://s3.{region}.amazonaws.com"
        self._bucket = Bucket(config["bucket"], keys=keys, region=region, endpoint=endpoint)

    def unguarded(self) -> Unguarded:
        return Unguarded(url=self.config.get("endpoint", ""))

    def items(self, reach: Reach) -> Iterator[Item]:
        choice, prefix = files.Choice(self), self.config.get("prefix", "").lstrip("/")
        try:
            for one in self._bucket.list_objects(prefix):
                if one.size and choice.takes(one.key[prefix.rfind("/") + 1 :]):
                    yield Item(one.key, one.version, partial(self._read, one), name=one.key)
        except Refused as error:
            raise Unauthenticated(error.message, hint=error.hint) from None

    def _read(self, one: Stored) -> bytes:
        files.require_size(one.size)
        return self._bucket.get(one.key)
