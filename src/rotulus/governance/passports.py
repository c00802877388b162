"""Issuing, delegating, installing, listing and revoking passports. All of it is the operator's."""

import hmac
import os
import re
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from rotulus.core import extensions
from rotulus.core.access import passports, revocations, sources
from rotulus.core.access.egress import Revocations
from rotulus.core.access.passports import CAPABILITY, IN_PROCESS, Trust
from rotulus.core.access.signing import Signer, canonical, is_did
from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.governance import Denied
from rotulus.core.values.time import iso
from rotulus.core.values.workspaces import Principal
from rotulus.governance import authority, passport_source, templates
from rotulus.governance.schemas import Name, Names, Shape, Time

Document = dict[str, Any]
PASSPORT_BYTES_MAX = 64 << 10


class Wanted(Shape):
    scope: Document = Field(default_factory=dict)
    template: Name = ""  # a module's name, in place of a scope
    node_id: Name = ""
    capability_id: Name = CAPABILITY
    expires_at: Time | None = None
    revocation_ref: Name | None = None
    capability_profile: Document | None = None
    policy_annotations: Document | None = None
    issuer_delegation: Document | None = None  # with it, this store signs as another issuer's proxy


class Installing(Shape):
    passport: Document
    callers: Names = Field(default_factory=list)


class Revoking(Shape):
    id: Name = ""
    passport_id: Name = ""
    target_id: Name = ""


class Delegating(Shape):
    proxy_key: Name
    expires_at: Time


class Publishing(Shape):
    passports: list[Document] | None = None  # without them, the list is of this store's revocations


class TemplateWanted(Shape):
    module: Name
    profiles: list[Document]


def sign(engine: Engine, principal: Principal, wanted: Wanted, *, install: bool) -> Document:
    signer, proof = _signer(engine, principal), wanted.issuer_delegation
    document = {
        "schema": passports.SCHEMA,
        "passport_id": f"passport:capability:{CAPABILITY}:{os.urandom(8).hex()}",
        "node_id": wanted.node_id or f"node:{signer.did}",
        "capability_id": wanted.capability_id,
        "scope": _with_subjects(engine, signer, _scope(engine, wanted)),
        "issued_at": iso(engine.clock()),
        "expires_at": None if wanted.expires_at is None else iso(wanted.expires_at),
        "issuer/participant_id": f"participant:{proof.get('principal_key') if proof else signer.did}",
        "issuer/node_id": f"node:{signer.did}",
        "revocation_ref": wanted.revocation_ref,
    } | wanted.model_dump(include={"capability_profile", "policy_annotations", "issuer_delegation"}, exclude_none=True)
    document = signer.signed(document)
    if problem := passports.read(document).problem:
        raise InvalidInput(f"That would be no passport: {problem}.", hint="docs/governance.md describes a scope.")
    if install:
        put(engine, principal, Installing(passport=document))
    return document


def put(engine: Engine, principal: Principal, request: Installing) -> Document:
    own, local = _signer(engine, principal).did, revocations.local_policy(engine)
    passport = passports.read(request.passport)
    failure = passports.standing(passport, Trust(own, local.issuers), revocations.view(engine), engine.clock())
    if failure and failure[0] in ("passport_invalid", "policy_denied"):
        raise Denied(*failure, "It was not installed.")
    if len(canonical(request.passport)) > PASSPORT_BYTES_MAX:
        raise InvalidInput(f"A passport may have {PASSPORT_BYTES_MAX >> 10} KiB.", hint="Split it into several.")
    keys = {caller["subject_key"] for caller in passport.callers}
    named = [caller["label"] for caller in passport.callers if "label" in caller]
    callers = sorted({*request.callers, *named, *(name for name, key in local.subjects.items() if key in keys)})
    if not callers:
        raise InvalidInput("The passport names no caller.", hint="Give one a label, or set passports.subjects.")
    engine.gate.passports.install(principal, callers, request.passport)
    return {"passport_id": passport.id, "callers": callers}


def list_passports(engine: Engine, principal: Principal) -> Document:
    own = ""
    with engine.unless_busy():  # the store's key is made on first use, and nothing was signed before that
        own = _signer(engine, principal).did
    held, view = engine.gate.passports.held(), revocations.view(engine)
    trust, standings = Trust(own, revocations.local_policy(engine).issuers), {}
    for callers, document in held.passports:
        passport = passports.read(document)
        failure = passports.standing(passport, trust, view, engine.clock())
        standings[passport.id] = {"callers": callers, "standing": failure[0] if failure else "valid"}
    documents = [document for _, document in held.passports]
    return {"issuer": own, "passports": documents, "installed": standings, "fetched": _fetched(engine, trust, view)}


def _fetched(engine: Engine, trust: Trust, view: Revocations) -> Document:
    """The standing of each passport of the trusted source, by its id."""
    local, standings = revocations.local_policy(engine), dict[str, Document]()
    found = passport_source.fetched(engine, local)
    for caller, held in found.by_caller.items():
        for passport in held:
            failure = passports.standing(passport, trust, view, engine.clock())
            standing = failure[0] if failure else "revocation_stale" if found.age > local.budget else "valid"
            standings.setdefault(passport.id, {"callers": [], "standing": standing})["callers"].append(caller)
    return standings


def revoke(engine: Engine, principal: Principal, request: Revoking) -> Document:
    """An id that this store has not seen is taken too, since its passport may be presented later."""
    authority.require_operator(principal)
    revoked = request.id or request.passport_id or request.target_id
    if not re.fullmatch(revocations.ID, revoked):
        hint = "`rotulus passport list` shows the ids."
        raise InvalidInput("That is not the id of a passport, a delegation or a declassification.", hint=hint)
    engine.gate.passports.revoke(principal, revoked)
    extensions.access_revoked(engine, "passport", revoked)
    known = (one for held in authority.installed(engine).by_caller.values() for one in held)
    return {"revoked": revoked, "passports": sorted({one.id for one in known if revoked in one.anchors})}


def delegate(engine: Engine, principal: Principal, request: Delegating) -> Document:
    """A proof with which another key can sign passports in this store's name."""
    signer = _signer(engine, principal)
    if not is_did(request.proxy_key):
        raise InvalidInput("The proxy's key is no Ed25519 did:key.", hint="Its `rotulus passport list` shows it.")
    proof: Document = {
        "delegation_id": f"delegation:key:{os.urandom(8).hex()}",
        "proxy_key": request.proxy_key,
        "principal_key": signer.did,
        "grants": {"signing/capability": [CAPABILITY]},
        "expires_at": iso(request.expires_at),
    }
    return {"issuer_delegation": proof | {"principal_signature": signer.sign(canonical(proof))}}


def publish(engine: Engine, principal: Principal, request: Publishing) -> Document:
    """A signed list for other stores to take as a source. It holds for as long as their freshness budget."""
    signer, of = _signer(engine, principal), sources.REVOCATIONS if request.passports is None else sources.PASSPORTS
    revoked = engine.gate.passports.held().revoked
    for document in request.passports or ():
        if problem := passports.read(document).problem:
            raise InvalidInput(f"One of them is no passport: {problem}.", hint="Give each as it was printed.")
    standing = [one for one in request.passports or () if revoked.isdisjoint(passports.read(one).anchors)]
    items = sorted(revoked) if request.passports is None else standing
    about = {"schema": sources.SIGNED_LIST, "of": of, "signer": signer.did, "issued_at": iso(engine.clock())}
    return signer.signed(about | {"items": items})


def sign_template(engine: Engine, principal: Principal, request: TemplateWanted) -> Document:
    """For a plugin's publisher. It must be one from which a passport can be made."""
    scope = {"allowed_callers": [{"kind": IN_PROCESS, "label": request.module}], "profiles": request.profiles}
    sign(engine, principal, Wanted(scope=scope), install=False)
    signer = _signer(engine, principal)
    about = {"schema": templates.SCHEMA, "module": request.module, "publisher": signer.did}
    return signer.signed(about | {"profiles": request.profiles})


def _signer(engine: Engine, principal: Principal) -> Signer:
    authority.require_operator(principal)
    return Signer(engine.gate.passports.issuer_seed(principal))


def _scope(engine: Engine, wanted: Wanted) -> Document:
    if not wanted.template:
        return wanted.scope
    if not (template := templates.of_module(engine, wanted.template)):
        raise InvalidInput(f"No module {wanted.template!r} ships a template.", hint="Name its grants yourself.")
    return {"allowed_callers": [{"kind": IN_PROCESS, "label": wanted.template}], "profiles": template.profiles}


def _with_subjects(engine: Engine, signer: Signer, scope: Document) -> Document:
    """The format wants a key for each caller. One who is known by name alone gets a key made from that name."""

    def completed(caller: object) -> object:
        if not isinstance(caller, Mapping) or "subject_key" in caller or not isinstance(caller.get("label"), str):
            return caller
        made = Signer(hmac.digest(signer.seed, f"subject\n{caller['label']}".encode(), "sha256")).did
        return {**caller, "subject_key": revocations.local_policy(engine).subjects.get(caller["label"], made)}

    callers = scope.get("allowed_callers")
    return scope | {"allowed_callers": list(map(completed, callers))} if isinstance(callers, list) else scope
