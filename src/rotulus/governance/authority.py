"""Who may make a call: an operator, or one whose passport allows it."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rotulus.core.access import passports, revocations
from rotulus.core.access.passport_registry import InstalledPassport
from rotulus.core.access.passports import HTTP_MODULE, IN_PROCESS, PARTICIPANT, Caller, Passport, Target, Trust
from rotulus.core.access.revocations import LocalPolicy
from rotulus.core.access.signing import Signer
from rotulus.core.engine import Engine
from rotulus.core.values.governance import Denied
from rotulus.core.values.time import SECOND, Instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.governance import passport_source

MODULE = "module:"  # before a plugin's name, as an actor. No key's actor has a colon
OPERATOR, DIRECT, DELEGATED = "A0", "A1", "A2"
# A decision is used again this long, unless a passport, a revocation in the store or a setting changes.
_REUSED_SECONDS, _REUSED_MAX = 0.25, 4096
_BY_A_PERSON = ("memarium/declassify", "memarium/quarantine")
_NOT_DELEGATED = (*_BY_A_PERSON, "memarium/crisis-status")


class Authority(NamedTuple):
    level: str
    passport: str = "operator"
    anchors: tuple[str, ...] = ()
    kinds: frozenset[str] | None = None


class Call(NamedTuple):
    """A call that has been allowed. Its principal is cleared for entries."""

    engine: Engine
    principal: Principal
    workspace: Workspace
    authority: Authority
    is_native: bool = True  # from the command line or Python, where asking to forget implies approving it


class Installed(NamedTuple):
    held: InstalledPassport
    own: str
    by_caller: dict[str, list[Passport]]
    lately: dict[tuple[str, str, bool, Target], tuple[LocalPolicy, range, Authority]]  # allowed, and for how long


_installed = WeakKeyDictionary[Engine, Installed]()


@lru_cache(maxsize=256)
def of_module(name: str, workspace: str) -> Principal:
    return Principal(MODULE + name, workspaces=frozenset([workspace]), person=False, credential=IN_PROCESS)


def installed(engine: Engine) -> Installed:
    """Signatures are checked when the store's passports change, and not for each call."""
    held, known = engine.gate.passports.held(), _installed.get(engine)
    if known is None or known.held is not held:
        by_caller = defaultdict[str, list[Passport]](list)
        for callers, document in held.passports:
            passport = passports.read(document)
            for caller in callers:
                by_caller[caller].append(passport)
        known = _installed[engine] = Installed(held, Signer(held.seed).did if held.seed else "", dict(by_caller), {})
    return known


def require_operator(principal: Principal) -> Authority:
    if not (principal.operator and principal.person):
        raise Denied(
            "operator_only", "Only the operator may do that.", "It takes an operator's key, made for a person."
        )
    return Authority(OPERATOR)


def check(engine: Engine, principal: Principal, target: Target) -> Authority:
    try:
        return _check(engine, principal, target)
    except Denied as denial:
        denial.details |= {"grant": target.grant, "target": str(target)}
        raise


def _check(engine: Engine, principal: Principal, target: Target) -> Authority:
    if principal.operator:
        return require_operator(principal) if target.grant in _BY_A_PERSON else Authority(OPERATOR)
    known, local = installed(engine), revocations.local_policy(engine)
    asker, at = (principal.actor, principal.credential, principal.person, target), engine.clock()
    if (last := known.lately.get(asker)) and last[0] is local and at in last[1]:
        return last[2]
    granted, until = _decide(engine, principal, target, known, local)
    if len(known.lately) >= _REUSED_MAX:
        known.lately.clear()
    known.lately[asker] = local, range(at, until), granted
    return granted


def _usable_passports(held: list[Passport], grant: str, *, is_minted: bool) -> list[Passport]:
    """Authority is delegated once at most, by a passport or by minting a capability, and some grants never are."""
    if is_minted and grant in _NOT_DELEGATED:
        return []
    if is_minted or grant in _NOT_DELEGATED:
        return [one for one in held if not one.delegated]
    return held


def _naming_participants(held: list[Passport]) -> list[Passport]:
    return [one for one in held if any(caller.get("kind") == PARTICIPANT for caller in one.callers)]


def _decide(
    engine: Engine, principal: Principal, target: Target, known: Installed, local: LocalPolicy
) -> tuple[Authority, Instant]:
    """The caller's authority, and until when that decision may be reused. Installed passports are tried first."""
    is_plugin = principal.credential == IN_PROCESS
    named = principal.actor.removeprefix(MODULE) if is_plugin else principal.actor
    minter = named.partition("/")[0]  # a capability has its minter's passports
    if not local.denied.isdisjoint((named, minter)):
        raise Denied("policy_denied", f"Local policy denies {named}.", "See the setting passports.deny.")
    label = named if named in known.by_caller else minter
    has_own = label in known.by_caller
    try:
        return _by_passports(engine, principal, target, known, local, label, known.by_caller.get(label, []))
    except Denied as denial:
        fetched = passport_source.fetched(engine, local)
        label = named if fetched.of(named, local) else minter
        if (held := fetched.of(label, local)) or fetched.age > local.budget:
            if refusal := passport_source.refusal(fetched, local, target):
                raise denial if has_own else refusal from None
            return _by_passports(engine, principal, target, known, local, label, held, fetched.age)
        if not is_plugin or has_own:
            raise
    known = _from_template(engine, label, auto_issue=label in local.auto_issued)
    return _by_passports(engine, principal, target, known, local, label, known.by_caller.get(label, []))


def _by_passports(
    engine: Engine,
    principal: Principal,
    target: Target,
    known: Installed,
    local: LocalPolicy,
    label: str,
    every: list[Passport],
    age: float = 0,
) -> tuple[Authority, Instant]:
    """`every` passport is for `label`, and they were read `age` seconds ago."""
    needs_person, is_plugin, at = target.grant in _BY_A_PERSON, principal.credential == IN_PROCESS, engine.clock()
    named = principal.actor.removeprefix(MODULE) if is_plugin else principal.actor
    held = _usable_passports(every, target.grant, is_minted=label != named)
    kinds = (IN_PROCESS,) if is_plugin else (HTTP_MODULE, PARTICIPANT) if principal.person else (HTTP_MODULE,)
    if needs_person:
        held, kinds = _naming_participants(held), (PARTICIPANT,)
        if not (held and principal.person):
            require_operator(principal)
    if not held:
        status = "no_profile_matched" if every else "passport_lookup_failed"
        raise Denied(status, f"{named} has no passport for this.", "The operator runs `rotulus passport issue`.")
    caller, trust = Caller(label, kinds, local.subjects.get(label, "")), Trust(known.own, local.issuers)
    budget = min((one["max_revocation_staleness_seconds"] for p in held for one in p.profiles), default=local.budget)
    view = revocations.view(engine, known.held, local, budget)
    view = view._replace(age=max(view.age, age))  # a source revokes a passport by no longer listing it
    allowed = passports.allow(held, caller, target, trust, view, engine.clock())
    used = allowed.passports[0]
    level = OPERATOR if needs_person else DELEGATED if used.delegated or label != named else DIRECT
    granted = Authority(level, used.id, used.anchors, allowed.kinds)
    seconds = min(_REUSED_SECONDS, min(budget, view.budget) - view.age)
    until = min([at + int(seconds * SECOND), *(one.ends for one in allowed.passports if one.ends is not None)])
    return granted, until


def _from_template(engine: Engine, name: str, *, auto_issue: bool) -> Installed:
    from rotulus.core.engine import OWNER
    from rotulus.governance import passports as passport_operations
    from rotulus.governance import templates

    if template := templates.of_module(engine, name):
        if not auto_issue:
            hint = f"Its template grants nothing until `rotulus passport issue {name} --template` is run."
            offer = {"template": template.profiles} | ({"publisher": template.publisher} if template.publisher else {})
            raise Denied("passport_lookup_failed", f"{name} has no passport.", hint, **offer)
        passport_operations.sign(engine, OWNER, passport_operations.Wanted(template=name), install=True)
    return installed(engine)
