"""Handing an archive off, and getting a package back. Each step is a fact."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Literal

from rotulus.backup import archives, archivist, artifacts, bundles, locations
from rotulus.backup.archivist import PROBE
from rotulus.backup.bundles import PRIVATE, Fields, Package
from rotulus.core import status_facts
from rotulus.core.settings import spaces
from rotulus.core.values.errors import InvalidInput, NotFound, Refused, RotulusError, Unauthenticated
from rotulus.core.values.governance import Denied
from rotulus.core.values.records import Space, State
from rotulus.core.values.time import iso
from rotulus.governance import requests, schemas
from rotulus.governance.authority import Call
from rotulus.governance.entries import Reply
from rotulus.sync import team, wire

REQUESTED, ACCEPTED, FAILED = (f"archival-handoff-{step}" for step in ("requested", "accepted", "failed"))
WITHDRAWN = "archival-handoff-withdrawn"
RETRIEVAL = "archival-retrieval-"


class Handoff(archives.Named):
    destination: str
    archivist: schemas.Name | None = None  # the node whose advertisement must take these packages


class Withdrawal(archivist.Held):
    destination: str


class Retrieval(requests.Request):
    package_id: schemas.Name
    source: str | None = None  # where it was handed off to, by default
    purpose: Literal["local-recovery", "serving", "curation", "training", "audit", "replay"] = "local-recovery"


def hand_off(call: Call, request: Handoff) -> Reply:
    """Nothing is sent unless all may go. One that fails half-way says how far it came, and can be run again."""
    source, about = archives.staged(call, request.backup_id)
    with _opened(call, request.destination, about["id"], about["scope"]) as (target, place):
        return _send(call, request, source, about, target, place)


@contextmanager
def _opened(call: Call, place: str, backup_id: str, scope: str = PRIVATE) -> Iterator[tuple[locations.Location, str]]:
    """Where the archive is within a place, and how that place is written."""
    if not archivist.is_url(place):
        yield locations.at(place, backup_id), locations.at(place).shown
        return
    with closing(archivist.Remote(call.engine, place, backup_id, scope)) as remote:
        yield remote, remote.shown


def _send(
    call: Call, request: Handoff, source: locations.Location, about: Fields, target: locations.Location, place: str
) -> Reply:
    ordinals, sent = range(1, len(about["packages"]) + 1), list[str]()

    def note(kind: str, **fields: object) -> None:
        told = {"backup_id": about["id"], "destination": place, "packages": len(ordinals), **fields}
        status_facts.append(call.engine, call.principal, call.workspace, kind, told, subject=about["id"])

    note(REQUESTED)
    step = "preflight"
    try:
        _preflight(call, request, source, about)
        target.put(PROBE, b"")
        target.delete(PROBE)
        step = "sending"
        for package_id in bundles.sent(
            map(partial(archives.opened, call.engine, source, about), ordinals), target, about
        ):
            sent.append(package_id)
    except RotulusError as error:
        failed = {"step": step, "submitted": len(sent), "reason": error.message}
        note(FAILED, **failed)
        error.details |= {"step": step, "submitted": sent, "remaining": len(ordinals) - len(sent)}
        error.hint = f"{len(sent)} of {len(ordinals)} packages were sent. {error.hint}"
        raise
    note(ACCEPTED)
    return {"backup_id": about["id"], "destination": place, "submitted": sent}


def retrieve(call: Call, request: Retrieval) -> Reply:
    """The reply is a retrieval-response.v1. A package that was taken in before, and is still here, is not fetched."""
    named = re.fullmatch(rf"({bundles.ID})\.([1-9]\d{{0,8}})", request.package_id)
    if not named:
        raise InvalidInput("That is no package's id.", hint="It is the archive's id, a dot and a number.")
    append = partial(status_facts.append, call.engine, call.principal, call.workspace, subject=request.package_id)
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        for earlier in status_facts.latest(reading, RETRIEVAL + "found", subject=request.package_id):
            if reading.records.get(earlier.entry.body["record"]):
                return {
                    "source": "cache",
                    "id": earlier.entry.body["record"],
                    "response": earlier.entry.body["response"],
                }
        handed = [fact.entry.body["destination"] for fact in status_facts.latest(reading, ACCEPTED, subject=named[1])]
    place = request.source or next(iter(handed), str(call.engine.home / bundles.FOLDER))
    now = iso(call.engine.clock())
    asked = {"schema/v": 1, "request/id": f"retrieval:{os.urandom(6).hex()}", "package/id": request.package_id}
    basis = {"access/scope": PRIVATE, "authorization/basis": "local-owner", "retrieval/purpose": request.purpose}
    with _opened(call, place, named[1]) as (vault, responder):
        basis |= {"requested-at": now, "requester/node-id": "local"}
        append(RETRIEVAL + "requested", {"request": asked | basis})
        record_id, outcome = _fetched(call, vault, int(named[2]))
    response: Fields = asked | {"responded-at": now, "responder/node-id": responder} | outcome
    kept = {name: value for name, value in response.items() if name != "integrity/proof"}  # it would pass for a secret
    append(RETRIEVAL + response["status"], {"record": record_id, "response": kept})
    return {"source": "archive", "id": record_id, "response": response}


def withdraw(call: Call, request: Withdrawal) -> Reply:
    """Have an archivist erase an archive."""
    if not archivist.is_url(request.destination):
        raise InvalidInput("Only an archivist can be asked to erase.", hint="Delete a folder's archive yourself.")
    with closing(archivist.Remote(call.engine, request.destination, request.backup_id)) as remote:
        remote.withdraw()
    told = {"backup_id": request.backup_id, "destination": remote.shown}
    status_facts.append(call.engine, call.principal, call.workspace, WITHDRAWN, told, subject=request.backup_id)
    return told


def _preflight(call: Call, request: Handoff, source: locations.Location, about: Fields) -> None:
    """Check that each package is complete, and that its record may still leave."""
    terms = spaces.terms(call.engine, call.workspace.name)
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        offer = artifacts.offer_of(reading, request.archivist) if request.archivist else None
        for ordinal in range(1, len(about["packages"]) + 1):
            described = archives.opened(call.engine, source, about, ordinal).described
            name, notes = described["package/id"], described["policy_annotations"]
            events, record = notes["events"], reading.records.get(described["artifact/id"])
            expired = reading.shared.voided(events) - reading.shared.voided(events, everywhere=True)
            if set(events) - reading.shared.held(events) - expired:
                hint = "Make the archive anew, and remove this one."
                raise Denied("space_policy_violation", f"Something in {name} has been forgotten since.", hint)
            if record and record.state is State.QUARANTINED:
                raise Denied("quarantined", f"The record in {name} is in quarantine.")
            if notes["anchors"] and (terms.revocations.is_stale or terms.revocations.ids & set(notes["anchors"])):
                message = f"The declassification of {name} is revoked, or that cannot be ruled out."
                raise Denied("declassification_scope_expired", message)
            if offer and not artifacts.takes(offer, described):
                raise Denied("policy_denied", f"That archivist does not take the scope or the type of {name}.")


def _fetched(call: Call, vault: locations.Location, ordinal: int) -> tuple[str | None, Fields]:
    try:
        about = bundles.manifest(vault)
        if about["of"] != bundles.RECORDS or ordinal > len(about["packages"]):
            raise NotFound("That bundle has no such record.")
        return _taken_in(call, archives.opened(call.engine, vault, about, ordinal))
    except RotulusError as error:
        return None, _failed(
            "denied" if isinstance(error, Refused | Unauthenticated) else "unavailable", error.code, error.message
        )
    except (ValueError, KeyError, TypeError):
        return None, _failed("unavailable", InvalidInput.code, "The package is not one of Rotulus's.")


def _taken_in(call: Call, package: Package) -> tuple[str | None, Fields]:
    """Import a package's events with the usual checks: signatures, rights, policies and tombstones."""
    described, lines = package.described, [json.loads(line) for line in package.payload.splitlines()]
    policies, exchange = (
        spaces.terms(call.engine, call.workspace.name).policies,
        archives.exchange_for(call.engine, call.workspace, PRIVATE, ""),
    )
    sender = team.owner_as_sender(call.engine, call.workspace.name)
    intake = exchange.receive(lines, sender._replace(sealed=frozenset(s for s in Space if policies[s].sealed)))
    if intake.refused:
        return None, _failed("denied", intake.refused[0].code, intake.refused[0].message)
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        held = reading.shared.with_ids([wire.id_in(line) for line in lines])
        records = [event.record for event in held if reading.records.get(event.record)]
    if not records:
        return None, _failed("tombstoned", "forgotten", "It has been forgotten or deleted here since.")
    told = ("artifact/id", "publication/scope", "payload/ref", "integrity/proof")
    record_id = described["artifact/id"] if described["artifact/id"] in records else records[0]
    return record_id, {"status": "found"} | {name: described[name] for name in told}


def _failed(status: str, code: str, text: str) -> Fields:
    return {"status": status, "reason/code": code, "reason/text": text}
