"""A bundle: a folder with a manifest, and for each package its description and its payload."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from rotulus.backup.locations import Location, Readable
from rotulus.core.home import BUNDLES_FOLDER
from rotulus.core.io.atomic_files import make_folder, temporary_file
from rotulus.core.values.errors import InvalidInput, NotFound, StoreError
from rotulus.core.values.time import SECOND, Instant, iso

FORMAT, VERSION = "rotulus-bundle", 1
MANIFEST = "manifest.json"
FOLDER = BUNDLES_FOLDER  # in the home folder
STORE, RECORDS = "store", "records"  # what a bundle is of
PRIVATE = "private-retained"
ID = r"\d{8}T\d{6}Z-[0-9a-f]{8}"
Fields = dict[str, Any]


class Package(NamedTuple):
    described: Fields  # archival-package.v1
    payload: bytes


def new_id(at: Instant) -> str:
    """A new bundle id. Ids sort by their time of creation."""
    return f"{re.sub('[-:]', '', iso(at))}-{at % SECOND:05x}{os.urandom(2).hex()[:3]}"


def created_at(about: Fields) -> Instant:
    """The time of creation, from the id, which is more precise than the manifest's date."""
    return int(datetime.fromisoformat(about["created_at"]).timestamp()) * SECOND + int(about["id"][-8:-3], 16)


def package_id(bundle_id: str, ordinal: int) -> str:
    return f"{bundle_id}.{ordinal}"


def description_path(ordinal: int) -> str:
    return f"packages/{ordinal:06}.json"


def payload_path(ordinal: int) -> str:
    return f"payloads/{ordinal:06}"


class Draft:
    """A bundle that is being written."""

    def __init__(self, folder: Path, bundle_id: str, at: Instant) -> None:
        self.folder, self.id, self._at, self._digests = folder, bundle_id, at, list[str]()

    def add(self, described: Mapping[str, Any], payload: bytes, stored: bytes | None = None) -> None:
        """Add a package. `stored` is the file's content, if that differs from the payload."""
        ordinal = len(self._digests) + 1
        own = {"schema/v": 1, "package/id": package_id(self.id, ordinal), "created-at": iso(self._at)}
        own |= {"redaction/status": "none", "payload/ref": payload_path(ordinal)}
        own |= {"integrity/proof": {"alg": "sha256", "verification_ref": proof(payload)}}
        self.add_stored(own | dict(described), payload if stored is None else stored)

    def add_stored(self, described: Mapping[str, Any], stored: bytes) -> None:
        """Add a package whose description is already complete."""
        ordinal = len(self._digests) + 1
        self.write(payload_path(ordinal), stored)
        self._digests.append(proof(self.write(description_path(ordinal), spelled(described))))

    def finish(self, about: Mapping[str, Any]) -> Fields:
        manifest = {"format": FORMAT, "version": VERSION, "id": self.id, "created_at": iso(self._at), **about}
        self.write(MANIFEST, spelled(manifest := manifest | {"packages": self._digests}))
        return manifest

    def write(self, name: str, data: bytes) -> bytes:
        (path := self.folder / name).parent.mkdir(0o700, exist_ok=True)
        with open(path, "xb", opener=lambda named, flags: os.open(named, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        return data


@contextmanager
def new_bundle(parent: Path, at: Instant) -> Iterator[Draft]:
    """Write a bundle. It is renamed into place when the `with` block ends, so a named bundle is complete."""
    bundle_id = new_id(at)
    try:
        make_folder(parent)
        with temporary_file(parent / bundle_id, 0o700, is_folder=True) as folder:
            yield Draft(Path(folder), bundle_id, at)
    except OSError as error:
        hint = "Check its permissions and free space. No bundle was made."
        raise StoreError(f"{parent} cannot be written: {error.strerror}.", hint=hint) from error


def manifest(vault: Readable) -> Fields:
    try:
        found = json.loads(vault.get(MANIFEST))
        version, _, _ = found["version"], found["format"], [str.upper(digest) for digest in found["packages"]]
        is_ours = found["format"] == FORMAT and (version != VERSION or _is_whole(found))
    except NotFound:
        hint = "Name the folder that has manifest.json."
        raise NotFound(f"There is no bundle at {vault.shown}.", hint=hint) from None
    except (ValueError, KeyError, TypeError):
        is_ours = False
    if not is_ours:
        raise damaged(vault, "its manifest cannot be read")
    if version != VERSION:
        raise InvalidInput(f"A newer Rotulus wrote {vault.shown}.", hint="Upgrade Rotulus.")
    return dict(found)


def _is_whole(about: Fields) -> bool:
    """Whether the manifest is complete. A missing or malformed field may raise instead."""
    datetime.fromisoformat(about["created_at"])
    has_key = "key" not in about or about["key"]["id"]
    return bool(re.fullmatch(ID, about["id"]) and about["of"] and isinstance(about["packages"], list) and has_key)


def description(vault: Readable, about: Fields, ordinal: int) -> Fields:
    with suppress(NotFound):
        if proof(data := vault.get(description_path(ordinal))) == about["packages"][ordinal - 1]:
            return dict(json.loads(data))
    raise damaged(vault, f"package {ordinal} is missing or was changed")


def checked(vault: Readable, described: Fields, payload: bytes) -> Package:
    if proof(payload) != described["integrity/proof"]["verification_ref"]:
        raise damaged(vault, f"the payload of {described['package/id']} was changed")
    return Package(described, payload)


def stored_payload(vault: Readable, ordinal: int) -> bytes:
    try:
        return vault.get(payload_path(ordinal))
    except NotFound:
        raise damaged(vault, f"the payload of package {ordinal} is missing") from None


def packages(vault: Readable, about: Fields) -> Iterator[Package]:
    for ordinal in range(1, len(about["packages"]) + 1):
        yield checked(vault, description(vault, about, ordinal), stored_payload(vault, ordinal))


def sent(every: Iterable[Package], target: Location, about: Fields) -> Iterator[str]:
    """Send a bundle, yielding each package's id. The manifest goes last, so a bundle with one is complete."""
    for ordinal, (described, payload) in enumerate(every, 1):
        target.put(payload_path(ordinal), payload)
        target.put(description_path(ordinal), spelled(described))
        yield described["package/id"]
    target.put(MANIFEST, spelled({name: value for name, value in about.items() if name != "sealed_under"}))


def damaged(vault: Readable, why: str) -> InvalidInput:
    return InvalidInput(
        f"The bundle at {vault.shown} is damaged: {why}.", hint="Nothing was changed. Use another copy."
    )


def proof(data: bytes) -> str:
    return f"sha256:{sha256(data).hexdigest()}"


def spelled(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=1).encode() + b"\n"
