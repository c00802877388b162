"""The table of governed operations, and the one way into them: parse, check the passport, act, note a refusal."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from rotulus.backup import archives, artifacts, handoff
from rotulus.core.access import rules
from rotulus.core.access.passports import Target
from rotulus.core.engine import Engine
from rotulus.core.erase import policy, retention
from rotulus.core.text import screen
from rotulus.core.values.credentials import Entry
from rotulus.core.values.entries import Form
from rotulus.core.values.errors import InvalidInput, NotFound, Refused, RotulusError, StoreError
from rotulus.core.values.governance import Denied
from rotulus.core.values.records import Space, State
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.governance import authority, crisis, decisions, entries, passports, requests, schemas, statuses
from rotulus.governance.authority import Authority, Call
from rotulus.governance.entries import Reply
from rotulus.governance.observe import messages

_OPERATOR, _APPROVER, _ITSELF = "operator", "approver", "itself"  # who may, where no single grant says
_CORRELATION_ID = r"[A-Za-z0-9_.:/-]{1,128}"  # any other may be text, which the audit log does not keep


class Op(NamedTuple):
    capability: str  # its endpoint in the host API, if it has one
    shape: type[schemas.Shape]
    grant: str
    act: Callable[[Call, Any], Reply]
    writes: bool = False


def _all_projections(call: Call, request: requests.Anywhere) -> Reply:
    """Of each space that the caller may index. Without a community's id, only an operator is told of that space."""
    found, denials = [], []
    for space in Space:
        community = request.community_id if space is Space.COMMUNITY else ""
        if space is Space.COMMUNITY and not (community or call.principal.operator):
            continue
        try:
            allowed = authority.check(call.engine, call.principal, Target("memarium/index", space, community))
        except Denied as denial:
            denials.append(denial)
        else:
            asked = requests.InSpace.model_construct(space=space, community_id=community)
            found.append(entries.projection(call._replace(authority=allowed), asked))
    if not found:
        raise next((denial for denial in denials if denial.status != "no_profile_matched"), denials[0])
    return {"projections": found}


def _forget(call: Call, request: requests.Forget) -> Reply:
    """Outside personal and community it is the operator's. A standing approval can stand in for the grant."""
    if request.space in (Space.PUBLIC, Space.CRISIS) or call.principal.operator:
        return decisions.forget(call._replace(authority=authority.require_operator(call.principal)), request)
    try:
        allowed = authority.check(call.engine, call.principal, _target("memarium/forget", request))
    except Denied as denial:
        if denial.status != "no_profile_matched":
            raise
        try:
            allowed = authority.check(call.engine, call.principal, _target("memarium/write", request))
        except Denied:
            raise denial from None
        try:
            return decisions.forget(call._replace(authority=allowed), request, standing=True)
        except (NotFound, InvalidInput):
            raise denial from None
    return decisions.forget(call._replace(authority=allowed), request)


def _sweep(call: Call, request: requests.Request) -> Reply:
    erased = retention.expire(call.engine, call.principal, call.workspace)
    return {"erased": erased, "purged": call.engine.gate.purge()}


OPS = {
    "write_entry": Op("write", requests.WriteEntry, "memarium/write", entries.write_entry, True),
    "write_fact": Op("write", requests.WriteFact, "memarium/write", entries.write_fact, True),
    "get_entry": Op("read", requests.Get, "memarium/read", partial(entries.get, form=Form.ENTRY)),
    "get_fact": Op("read", requests.Get, "memarium/read", partial(entries.get, form=Form.FACT)),
    "query_entries": Op("read", requests.Find, "memarium/read", partial(entries.query, form=Form.ENTRY)),
    "query_facts": Op("read", requests.Find, "memarium/read", partial(entries.query, form=Form.FACT)),
    "space_projection": Op(
        "index", requests.InSpace, "memarium/index", lambda call, asked: {"projection": entries.projection(call, asked)}
    ),
    "all_projections": Op("index", requests.Anywhere, _ITSELF, _all_projections),
    "get": Op("cache", requests.Cached, "memarium/cache", entries.cache_get),
    "put": Op("cache", requests.Put, "memarium/cache", entries.cache_put, True),
    "invalidate": Op("cache", requests.Cached, "memarium/cache", entries.cache_invalidate, True),
    "promote": Op("promote", requests.Promote, _OPERATOR, decisions.promote, True),
    "forget": Op("forget", requests.Forget, _ITSELF, _forget, True),
    "declassify": Op("declassify", requests.Declassify, "memarium/declassify", decisions.declassify, True),
    "quarantine_list": Op("declassify", requests.Held, "memarium/quarantine", decisions.quarantine_list),
    "quarantine_accept": Op(
        "declassify",
        requests.Decided,
        "memarium/quarantine",
        partial(decisions.quarantine_decide, state=State.ACTIVE),
        True,
    ),
    "quarantine_reject": Op(
        "declassify",
        requests.Decided,
        "memarium/quarantine",
        partial(decisions.quarantine_decide, state=State.REJECTED),
        True,
    ),
    "crisis_status": Op("crisis_status", requests.Anywhere, "memarium/crisis-status", crisis.status),
    "crisis_resolve": Op("crisis_resolve", requests.Resolve, _OPERATOR, crisis.resolve, True),
    "approve": Op("", requests.Decided, _APPROVER, decisions.approve, True),
    "approve_standing": Op("", requests.Standing, _OPERATOR, decisions.approve_standing, True),
    "approvals": Op("", requests.Request, _APPROVER, decisions.approvals),
    "revoke_approval": Op("", requests.Decided, _OPERATOR, decisions.revoke_approval, True),
    "sweep": Op("", requests.Request, _OPERATOR, _sweep, True),
    "archive": Op("", archives.Wanted, _OPERATOR, archives.prepare, True),
    "archive_show": Op("", archives.Named, _OPERATOR, archives.shown),
    "archive_handoff": Op("", handoff.Handoff, _OPERATOR, handoff.hand_off, True),
    "archive_retrieve": Op("", handoff.Retrieval, _OPERATOR, handoff.retrieve, True),
    "archivists": Op("", requests.Request, _OPERATOR, artifacts.archivists),
    "accept_document": Op("", artifacts.Offered, "memarium/write", artifacts.accept, True),
    "observe": Op("", messages.Posted, _ITSELF, messages.posted, True),
    "observe_rules": Op("", requests.Request, _OPERATOR, messages.list_rules),
    "relay_status": Op("", messages.Tracked, "memarium/read", messages.relay_status),
}
CAPABILITIES = tuple(dict.fromkeys(op.capability for op in OPS.values() if op.capability))
SEARCHABLE = (
    "write_entry",
    "write_fact",
    "promote",
    "archive_retrieve",
    "accept_document",
)  # what they write is to be embedded
# These are about the whole store, and no workspace.
PASSPORT_OPS: dict[str, tuple[type[schemas.Shape], Callable[[Engine, Principal, Any], Reply]]] = {
    "sign": (passports.Wanted, partial(passports.sign, install=True)),
    "issue": (passports.Wanted, partial(passports.sign, install=False)),
    "install": (passports.Installing, passports.put),
    "revoke": (passports.Revoking, passports.revoke),
    "delegate": (passports.Delegating, passports.delegate),
    "list": (requests.Request, lambda engine, principal, _: passports.list_passports(engine, principal)),
}


def carry_out(
    engine: Engine,
    principal: Principal,
    workspace: Callable[[bool], Workspace],
    name: str,
    request: Mapping[str, Any],
    *,
    capability: str | None = None,
) -> Reply:
    """`workspace` is asked with whether to create it. A call through the host API names its endpoint."""
    try:
        return _carry_out(engine, principal, workspace, name, request, capability)
    except Refused as refusal:
        given = request.get("correlation_id")
        if isinstance(given, str) and re.fullmatch(_CORRELATION_ID, given) and screen.text(given) == given:
            refusal.details = {**refusal.details, "correlation_id": given}
        raise


def _carry_out(
    engine: Engine,
    principal: Principal,
    workspace: Callable[[bool], Workspace],
    name: str,
    request: Mapping[str, Any],
    capability: str | None,
) -> Reply:
    op = OPS.get(name)
    if op is None or capability not in (None, op.capability):
        known = ", ".join(other for other, one in OPS.items() if capability in (None, one.capability))
        raise Denied("unsupported_op", "There is no such op here.", f"There are: {known}.")
    is_native, is_of_crisis = capability is None, op.capability.startswith("crisis")
    allowed = _before_parsing(principal, op)
    asked = schemas.parsed(op.shape, request)
    if isinstance(asked, requests.Anywhere):
        asked.space = Space.CRISIS if is_of_crisis else asked.space
        is_free = name == "all_projections" or (is_native and (principal.operator or op.grant == _APPROVER))
        _check_place(asked, is_free=is_free)
        if op.grant.startswith("memarium/"):
            allowed = authority.check(engine, principal, _target(op.grant, asked))
    if op.writes:
        rules.require_writer(principal)
    is_in_crisis = getattr(asked, "space", None) is Space.CRISIS
    place = workspace((op.writes or is_in_crisis) and not principal.read_only)
    if not rules.reaches(principal, place.name):
        raise Refused("A grant does not reach another workspace's entries.")
    if engine.settings.get("host-api", place.name) == "off":
        raise Denied("memarium_unavailable", "Entries are switched off.", "See the setting host-api.")
    if is_in_crisis and not is_of_crisis and place.number:
        crisis.seed(engine, place)
    return op.act(Call(engine, principal._replace(cleared=True), place, allowed, is_native), asked)


def on_passports(engine: Engine, principal: Principal, name: str, request: Mapping[str, Any]) -> Reply:
    authority.require_operator(principal)
    if name not in PASSPORT_OPS:
        raise Denied("unsupported_op", "There is no such op here.", f"There are: {', '.join(PASSPORT_OPS)}.")
    if name != "list":
        rules.require_writer(principal)
    shape, act = PASSPORT_OPS[name]
    return act(engine, principal, schemas.parsed(shape, request))


def as_module(engine: Engine, module: str, workspace: Workspace, name: str, request: Mapping[str, Any]) -> Reply:
    """A call by a plugin in this process, which has no more right than one outside it."""
    principal = authority.of_module(module, workspace.name)
    try:
        return carry_out(engine, principal, lambda _: workspace, name, request)
    except Denied as denial:
        note_refusal(engine, principal, workspace.name, name if name in OPS else "govern", denial)
        raise


def note_refusal(engine: Engine, principal: Principal, workspace: str, action: str, error: RotulusError) -> None:
    """The audit log gets the decision, the grant, the space and the correlation id. It gets no text of the caller's."""
    status, target = statuses.of(error), str(error.details.get("target", ""))
    subject = f"{error.details.get('grant', '')} {':'.join(target.split(':')[:3])}"
    correlation = error.details.get("correlation_id")
    subject = " ".join([*subject.split(), *([f"correlation:{correlation}"] if correlation else [])])
    fields = (principal.actor, principal.credential, action, statuses.STATUSES[status].audit or status, subject)
    with suppress(StoreError):  # the refusal stands, though a store that is down cannot note it
        engine.gate.audit().add([Entry(engine.clock(), 0, *fields)], workspace)


def _before_parsing(principal: Principal, op: Op) -> Authority:
    """Until a passport has been checked, a call may touch no kind of entry."""
    if op.grant == _OPERATOR or (op.grant == _APPROVER and not policy.is_approver(principal)):
        return authority.require_operator(principal)
    if op.grant == _APPROVER:
        return Authority(authority.OPERATOR, principal.actor)
    return Authority("", kinds=frozenset())


def _check_place(request: requests.Anywhere, *, is_free: bool) -> None:
    if request.space is None and not is_free:
        raise InvalidInput("request.space: Field required.", hint="Name personal, community, public or crisis.")
    if request.space is Space.COMMUNITY and not request.community_id and not is_free:
        raise InvalidInput("request.community_id: Field required.", hint="The community space needs one.")
    if request.space not in (None, Space.COMMUNITY):
        request.community_id = ""


def _target(grant: str, request: requests.Anywhere) -> Target:
    axes: tuple[str, ...] = ()
    if isinstance(request, requests.Declassify):
        axes = (request.surface, request.topic_class, request.mode.kind, request.source, request.to)
    return Target(grant, request.space or "", request.community_id, request.kind, axes)
