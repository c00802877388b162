"""One store as another's archivist: it holds the files of archives that are handed to it, and gives them back.

Each part of a file is a policy entry. So it is in backups, is encrypted with the store and goes with its workspace,
while no search or query shows it and it never expires.
"""

import base64
import json
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import parse_qs

from pydantic import Base64Bytes, Field

from rotulus.backup import bundles
from rotulus.backup.archives import Scope
from rotulus.backup.bundles import MANIFEST, PRIVATE, Fields
from rotulus.backup.locations import FILE_BYTES_MAX
from rotulus.core import status_facts
from rotulus.core.access import entries
from rotulus.core.access.passports import Target
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser
from rotulus.core.server_client import Server
from rotulus.core.values.entries import BY_PASSPORT, EntryDetail, Form
from rotulus.core.values.errors import InvalidInput, NotFound, Refused, Unreachable
from rotulus.core.values.governance import Denied
from rotulus.core.values.records import Classification, Record, RecordKind, Space
from rotulus.governance import authority, requests
from rotulus.governance.authority import Call
from rotulus.governance.entries import Reply

PART_BYTES = 4 << 20
PROBE = ".preflight"  # putting this file only tests whether the archive would be taken
KIND = "archival-package"  # as a passport's `entry_kinds` names it
RECEIVED, WITHDRAWN = "archival-package-received", "archival-package-withdrawn"
_HELD = "held-archive"
_SPACES = {PRIVATE: Space.PERSONAL, "federation-vault": Space.COMMUNITY, "public-vault": Space.PUBLIC}


class Held(requests.Request):
    backup_id: Annotated[str, Field(pattern=f"^{bundles.ID}$")]


class Part(Held):
    name: Annotated[str, Field(pattern=r"^(payloads/\d{6,9}|packages/\d{6,9}\.json|manifest\.json|\.preflight)$")]
    part: Annotated[int, Field(ge=0, lt=FILE_BYTES_MAX // PART_BYTES + 1)] = 0


class NewPart(Part):
    """A part that is shorter than PART_BYTES is its file's last."""

    scope: Scope
    data: Annotated[Base64Bytes, Field(max_length=PART_BYTES)]


def put(call: Call, request: NewPart) -> Reply:
    """The manifest comes last, and is taken only if every package that it names is here and whole."""
    _require_passport(call, "memarium/write", request.scope)
    erasure = eraser.Erasure(eraser.Cause.UNSUPPORTED)
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        first = _first_part(writing, request.backup_id)
        if first and (first.author, first.entry.body["scope"]) != (call.principal.actor, request.scope):
            raise Refused("An archive with that id was handed over by someone else, or in another scope.")
        if request.name != PROBE and _store(writing, request, erasure) and request.name == MANIFEST:
            _accept_if_complete(writing, request)
    if erasure.erased:
        eraser.purge(call.engine, may_wait=True)
    return {"backup_id": request.backup_id, "name": request.name, "part": request.part}


def get(call: Call, request: Part) -> Reply:
    """A private archive goes only to whoever handed it over. Others go to anyone who may read their scope's space."""
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        found = _part(reading, request.backup_id, request.name, request.part)
    if found is None or not _may_read(call, found):
        raise NotFound("The archivist holds no such archive for you.", hint="Check its id, and the key.")
    return {"data": found.entry.body["data"]}


def withdraw(call: Call, request: Held) -> Reply:
    """Erase an archive, for whoever handed it over or for the operator."""

    def parts(writing: WriteTransaction) -> Iterator[Record]:
        while part := _first_part(writing, request.backup_id):
            yield part
        status_facts.append_in(writing, WITHDRAWN, {"backup_id": request.backup_id}, subject=request.backup_id)

    with call.engine.gate.read(call.principal, call.workspace) as reading:
        first = _first_part(reading, request.backup_id)
    if first is None or not (call.principal.operator or first.author == call.principal.actor):
        raise NotFound("The archivist holds no such archive for you.", hint="Check its id, and the key.")
    _require_passport(call, "memarium/write", first.entry.body["scope"])
    erasure = eraser.erase(call.engine, call.principal, call.workspace, parts, eraser.Erasure(eraser.Cause.UNSUPPORTED))
    return {"backup_id": request.backup_id, "purged": erasure.purged}


def holds_archives(reading: ReadTransaction) -> bool:
    return bool(reading.records.window(entries.where(kind=[_HELD], form=[Form.POLICY]), 1))


def _require_passport(call: Call, grant: str, scope: str) -> None:
    space = _SPACES[scope]
    community = call.workspace.name if space is Space.COMMUNITY else ""
    authority.check(call.engine, call.principal, Target(grant, space, community, KIND))


def _may_read(call: Call, part: Record) -> bool:
    scope = part.entry.body["scope"]
    if call.principal.operator or part.author == call.principal.actor:
        _require_passport(call, "memarium/write", scope)
        return True
    try:
        _require_passport(call, "memarium/read", scope)
    except Denied:
        return False
    return bool(scope != PRIVATE)


def _key(backup_id: str, name: str, part: int) -> str:
    return f"{_HELD} {backup_id} {name} {part}"


def _part(reading: ReadTransaction, backup_id: str, name: str, part: int) -> Record | None:
    return reading.records.with_key(RecordKind.ENTRY, _key(backup_id, name, part), BY_PASSPORT)


def _first_part(reading: ReadTransaction, backup_id: str) -> Record | None:
    only = entries.where(tags=[backup_id], kind=[_HELD], form=[Form.POLICY])
    return next(iter(reading.records.window(only, 1)), None)


def _store(writing: WriteTransaction, request: NewPart, erasure: eraser.Erasure) -> bool:
    """False if it is here already. A part that differs, as after its owner forgot something, replaces the rest too."""
    body = {"scope": request.scope, "data": base64.b64encode(request.data).decode()}
    part, held = request.part, _part(writing, request.backup_id, request.name, request.part)
    if held and held.entry.body == body:
        return False
    while held:
        eraser.erase_in(writing, held, erasure)
        part += 1
        held = _part(writing, request.backup_id, request.name, part)
    detail = EntryDetail(Form.POLICY, _HELD, body, (request.backup_id,))
    key = _key(request.backup_id, request.name, request.part)
    entries.add(writing, Space.COMMUNITY, Classification.PERSONAL, detail, key=key)
    return True


def _accept_if_complete(writing: WriteTransaction, request: NewPart) -> None:
    if len(request.data) == PART_BYTES:
        return
    vault = _InStore(writing, request.backup_id)
    about = bundles.manifest(vault)
    try:
        scopes = {package.described["publication/scope"] for package in bundles.packages(vault, about)}
    except (ValueError, KeyError, TypeError):
        raise bundles.damaged(vault, "a package's description cannot be read") from None
    if (about["id"], about["of"]) != (request.backup_id, bundles.RECORDS) or scopes - {request.scope}:
        raise bundles.damaged(vault, "it is not the archive, or of the scope, that was announced")
    told = {"backup_id": about["id"], "scope": request.scope, "packages": len(about["packages"])}
    status_facts.append_in(writing, RECEIVED, told | {"from": writing.principal.actor}, subject=about["id"])


class _Parted:
    """A location whose files are read in parts."""

    def part(self, name: str, number: int) -> str:
        raise NotImplementedError

    def get(self, name: str) -> bytes:
        parts = [base64.b64decode(self.part(name, 0))]
        while len(parts[-1]) == PART_BYTES and len(parts) * PART_BYTES <= FILE_BYTES_MAX:
            parts.append(base64.b64decode(self.part(name, len(parts))))
        return b"".join(parts)


class _InStore(_Parted):
    def __init__(self, reading: ReadTransaction, backup_id: str) -> None:
        self._reading, self._id, self.shown = reading, backup_id, "the archivist"

    def part(self, name: str, number: int) -> str:
        if held := _part(self._reading, self._id, name, number):
            return str(held.entry.body["data"])
        raise NotFound(f"{name} is missing.")


class Remote(_Parted):
    """An archive's place at another Rotulus server. Its URL may end in `?workspace=NAME`."""

    def __init__(self, engine: Engine, url: str, backup_id: str, scope: str = PRIVATE) -> None:
        if not (key := engine.settings.get("archivist.key")):
            hint = "Run `rotulus config set archivist.key KEY`, with one that its operator made for you."
            raise InvalidInput("An archivist needs a key.", hint=hint)
        address, _, query = url.partition("?")
        workspace = parse_qs(query).get("workspace", [""])[0]
        self._server, self._id, self._scope = Server(address, key, workspace or None), backup_id, scope
        self.shown = self._server.url + (f"?{query}" if workspace else "")

    def part(self, name: str, number: int) -> str:
        data = self._ask("archivist_get", name=name, part=number).get("data")
        if not isinstance(data, str):
            raise Unreachable(f"{self.shown} does not answer as an archivist does.", hint="Check the URL.")
        return data

    def put(self, name: str, data: bytes) -> None:
        for number, start in enumerate(range(0, len(data) + 1, PART_BYTES)):
            coded = base64.b64encode(data[start : start + PART_BYTES]).decode()
            if self._ask("archivist_put", name=name, part=number, scope=self._scope, data=coded).get("name") != name:
                raise Unreachable(f"{self.shown} does not answer as an archivist does.", hint="Check the URL.")

    def delete(self, name: str) -> None:
        """Only the probe is ever deleted, and that was not kept."""

    def withdraw(self) -> None:
        self._ask("archivist_withdraw")

    def close(self) -> None:
        self._server.close()

    def _ask(self, op: str, **fields: object) -> Fields:
        body = json.dumps({"op": op, "request": {"backup_id": self._id, **fields}}).encode()
        reply = self._server.call("POST", "/governed", body=body)
        return reply if isinstance(reply, dict) else {}


def is_url(place: str) -> bool:
    return place.startswith(("http://", "https://"))
