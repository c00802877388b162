"""The checks that every governed operation goes through: parse, check the passport, act, and log a refusal."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rotulus.core import audit
from rotulus.core.access import rules
from rotulus.core.access.passports import Target
from rotulus.core.engine import Engine
from rotulus.core.erase import policy, retention
from rotulus.core.text import screen
from rotulus.core.values.credentials import Entry
from rotulus.core.values.errors import InvalidInput, NotFound, Refused, RotulusError
from rotulus.core.values.governance import Denied
from rotulus.core.values.records import Space
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.governance import authority, crisis, decisions, entries, requests, schemas, statuses
from rotulus.governance.authority import Authority, Call
from rotulus.governance.entries import Reply

OPERATOR, APPROVER, CHECKS_ITSELF = "operator", "approver", "itself"  # who may call, if no single grant decides
_CORRELATION_ID = r"[A-Za-z0-9_.:/-]{1,128}"  # any other may be text, which the audit log does not keep


class Action(NamedTuple):
    """What a governed operation takes, who may call it, and what it does."""

    shape: type[schemas.Shape]
    grant: str
    act: Callable[[Call, Any], Reply]

    @property
    def is_about_crisis(self) -> bool:
        return self.act in (crisis.status, crisis.resolve)


def all_projections(call: Call, request: requests.Anywhere) -> Reply:
    """The projections of each space that the caller may index. Only an operator may omit the community's id."""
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


def forget(call: Call, request: requests.Forget) -> Reply:
    """Forget a record.

    Outside personal and community only an operator may. A standing approval can replace the grant.
    """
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


def sweep(call: Call, request: requests.Request) -> Reply:
    erased = retention.expire(call.engine, call.principal, call.workspace)
    return {"erased": erased, "purged": call.engine.gate.purge()}


def run(
    engine: Engine,
    principal: Principal,
    workspace: Callable[[bool], Workspace],
    action: Action,
    request: Mapping[str, Any],
    *,
    writes: bool,
    is_native: bool,
) -> Reply:
    """Parse the request, check the caller's passport, and act. `workspace` is called with whether to create it."""
    allowed = _before_parsing(principal, action)
    asked = schemas.parsed(action.shape, request)
    if isinstance(asked, requests.Anywhere):
        asked.space = Space.CRISIS if action.is_about_crisis else asked.space
        may_omit_space = is_native and (principal.operator or action.grant == APPROVER)
        _check_place(asked, is_free=may_omit_space or action.act is all_projections)
        if action.grant.startswith("memarium/"):
            allowed = authority.check(engine, principal, _target(action.grant, asked))
    if writes:
        rules.require_writer(principal)
    is_in_crisis = getattr(asked, "space", None) is Space.CRISIS
    place = workspace((writes or is_in_crisis) and not principal.read_only)
    if not rules.reaches(principal, place.name):
        raise Refused("A grant does not reach another workspace's entries.")
    if engine.settings.get("host-api", place.name) == "off":
        raise Denied("memarium_unavailable", "Entries are switched off.", "See the setting host-api.")
    if is_in_crisis and not action.is_about_crisis and place.number:
        crisis.seed(engine, place)
    return action.act(Call(engine, principal._replace(cleared=True), place, allowed, is_native), asked)


def require_passport_manager(principal: Principal, *, writes: bool) -> None:
    authority.require_operator(principal)
    if writes:
        rules.require_writer(principal)


def add_correlation_id(refusal: Refused, request: Mapping[str, Any]) -> None:
    """Copy the request's correlation id into the refusal, if it is fit for the audit log."""
    given = request.get("correlation_id")
    if isinstance(given, str) and re.fullmatch(_CORRELATION_ID, given) and screen.text(given) == given:
        refusal.details = {**refusal.details, "correlation_id": given}


def note_refusal(engine: Engine, principal: Principal, workspace: str, action: str, error: RotulusError) -> None:
    """The audit log gets the decision, the grant, the space and the correlation id. It gets no text of the caller's."""
    status, target = statuses.of(error), str(error.details.get("target", ""))
    subject = f"{error.details.get('grant', '')} {':'.join(target.split(':')[:3])}"
    correlation = error.details.get("correlation_id")
    subject = " ".join([*subject.split(), *([f"correlation:{correlation}"] if correlation else [])])
    fields = (principal.actor, principal.credential, action, statuses.STATUSES[status].audit or status, subject)
    audit.add_soon(engine, [Entry(engine.clock(), 0, *fields)], workspace)


def _before_parsing(principal: Principal, action: Action) -> Authority:
    """Until a passport has been checked, a call may touch no kind of entry."""
    if action.grant == OPERATOR or (action.grant == APPROVER and not policy.is_approver(principal)):
        return authority.require_operator(principal)
    if action.grant == APPROVER:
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
