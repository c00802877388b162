"""Passports: reading one, checking its signatures, and deciding whether any of a caller's allows a call."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rotulus.core.access import signing
from rotulus.core.access.egress import Revocations
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.governance import Denied
from rotulus.core.values.time import SECOND, Instant, parse_instant

SCHEMA, CAPABILITY = "capability-passport.v1", "memarium-space-access"
ACCESS_PROFILE, DECLASSIFY_PROFILE = "memarium-space-access@v1", "memarium-declassify@v1"
HTTP_MODULE, IN_PROCESS, PARTICIPANT = "http-module", "in-process-module", "participant"
CLOCK_SKEW = 60 * SECOND  # by which an issuer's clock may be ahead
AXES = ("surfaces", "topic_classes", "modes", "from_tiers", "to_tiers")  # of a declassification
_KINDS = (HTTP_MODULE, IN_PROCESS, PARTICIPANT, "operator", "node", "org")
_STAGES = (
    *("passport_invalid", "policy_denied", "passport_expired", "revoked", "binding_mismatch"),
    *("allowed_callers_mismatch", "no_profile_matched", "revocation_stale"),
)


class Passport(NamedTuple):
    id: str
    problem: str = ""  # why it is no passport; the other fields are then empty
    issuer: str = ""
    node: str = ""
    starts: Instant = 0
    ends: Instant | None = None
    anchors: tuple[str, ...] = ()  # revoking any of these ids ends it
    delegated: bool = False
    callers: Sequence[Mapping[str, Any]] = ()
    profiles: Sequence[Mapping[str, Any]] = ()


class Caller(NamedTuple):
    label: str
    kinds: tuple[str, ...]
    subject: str = ""  # the key that local policy binds it to, if any


class Target(NamedTuple):
    grant: str
    space: str
    community: str = ""
    kind: str = ""
    axes: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = (f":{name}:{value}" for name, value in (("community", self.community), ("kind", self.kind)) if value)
        return f"memarium:space:{self.space}{''.join(parts)}"


class Trust(NamedTuple):
    own: str  # this store's did:key
    issuers: frozenset[str]


class Allowed(NamedTuple):
    passports: list[Passport]
    kinds: frozenset[str] | None  # the only kinds that the call may touch; None for all


def read(document: Mapping[str, Any]) -> Passport:
    try:
        return _read(document)
    except KeyError as error:
        problem = f"it lacks {error}"
    except (TypeError, AttributeError, UnicodeError):
        problem = "a field has the wrong type"
    except (ValueError, InvalidInput) as error:
        problem = str(error).rstrip(".")
    return Passport(str(document.get("passport_id", "")), problem)


def allow(
    held: Sequence[Passport], caller: Caller, target: Target, trust: Trust, revocations: Revocations, at: Instant
) -> Allowed:
    """Find a passport that allows the call. If none does, raise the refusal of the one that came nearest."""
    passing, matched, failures = list[Passport](), list[Mapping[str, Any]](), list[tuple[bool, int, str]]()
    for passport in held:
        profiles = [profile for profile in passport.profiles if _covers(profile, target)]
        fresh = [profile for profile in profiles if revocations.age <= profile["max_revocation_staleness_seconds"]]
        failure = standing(passport, trust, revocations, at) or _unbound(passport, caller, trust)
        if not failure and not profiles:
            failure = "no_profile_matched", f"No profile grants {target.grant} on {target}."
        elif not failure and (revocations.is_stale or not fresh):
            failure = "revocation_stale", "The view of revocations is too old."
        if failure:
            failures.append((bool(profiles), _STAGES.index(failure[0]), failure[1]))
        else:
            passing.append(passport)
            matched += fresh
    if not passing:
        _, stage, message = max(failures)
        raise Denied(_STAGES[stage], message, "`rotulus passport list` shows each passport's standing.")
    if any("entry_kinds" not in profile for profile in matched):
        return Allowed(passing, None)
    return Allowed(passing, frozenset(kind for profile in matched for kind in profile["entry_kinds"]))


def standing(passport: Passport, trust: Trust, revocations: Revocations, at: Instant) -> tuple[str, str] | None:
    """Why the passport is not valid at all, as a status and a message."""
    if passport.problem:
        return "passport_invalid", f"The passport is not valid: {passport.problem}."
    if passport.issuer != trust.own and passport.issuer not in trust.issuers:
        return "policy_denied", f"The setting passports.issuers does not name {passport.issuer}."
    if at + CLOCK_SKEW < passport.starts or (passport.ends is not None and passport.ends <= at):
        return "passport_expired", "The passport is outside its time of validity."
    if not revocations.ids.isdisjoint(passport.anchors):
        return "revoked", "The passport, or the delegation that it rests on, is revoked."
    return None


def _unbound(passport: Passport, caller: Caller, trust: Trust) -> tuple[str, str] | None:
    if passport.issuer != trust.own and passport.node != trust.own:
        return "binding_mismatch", "The passport was issued for another store."
    named = [
        one
        for one in passport.callers
        if one.get("kind", caller.kinds[0]) in caller.kinds
        and (one["label"] == caller.label if "label" in one else one["subject_key"] == caller.subject)
    ]
    if not named:
        return "allowed_callers_mismatch", f"The passport does not allow the {caller.kinds[0]} {caller.label}."
    if caller.subject and all(one["subject_key"] != caller.subject for one in named):
        return "binding_mismatch", f"The passport names another key than the one that {caller.label} is bound to."
    return None


def _covers(profile: Mapping[str, Any], target: Target) -> bool:
    if profile["profile"] != (DECLASSIFY_PROFILE if target.axes else ACCESS_PROFILE):
        return False
    if target.space not in profile["spaces"] or target.space not in profile["grants"].get(target.grant, ()):
        return False
    narrowed = (("community_ids", target.community), ("entry_kinds", target.kind))
    if any(value and name in profile and value not in profile[name] for name, value in narrowed):
        return False
    return all(value in profile[name] for name, value in zip(AXES, target.axes, strict=False))


def _read(document: Mapping[str, Any]) -> Passport:
    passport_id, scope, proof = document["passport_id"], document["scope"], document.get("issuer_delegation")
    _need(document["schema"] == SCHEMA, f"its schema is not {SCHEMA}")
    _need(re.fullmatch(r"passport:capability:[!-~]{1,200}", passport_id), "its id is not passport:capability:...")
    _need(document["capability_id"] == CAPABILITY, f"its capability is not {CAPABILITY}")
    for name, start in (("node_id", "node"), ("issuer/node_id", "node"), ("issuer/participant_id", "participant")):
        _need(document[name].startswith(f"{start}:did:key:z"), f"its {name} is not {start}:did:key:z...")
    issuer = document["issuer/participant_id"].removeprefix("participant:")
    ends = [parse_instant(one["expires_at"]) for one in (document, proof or {}) if one.get("expires_at") is not None]
    signer = _proxy(proof, issuer) if proof else issuer
    _need(signing.is_signed_by(signer, document), "it is not signed")
    for caller in scope["allowed_callers"]:
        _need(caller["subject_key"].startswith("did:key:"), "a caller's subject_key is no did:key")
        _need(caller.get("kind", HTTP_MODULE) in _KINDS and caller.get("label", "x").strip(), "a caller is unknown")
    anchors = (passport_id, document["revocation_ref"], proof["delegation_id"] if proof else None)
    return Passport(
        passport_id,
        issuer=issuer,
        node=document["node_id"].removeprefix("node:"),
        starts=parse_instant(document["issued_at"]),
        ends=min(ends, default=None),
        anchors=tuple(anchor for anchor in anchors if isinstance(anchor, str)),
        delegated=bool(proof),
        callers=scope["allowed_callers"],
        profiles=[_profile(one) for one in scope["profiles"] if one["profile"] in (ACCESS_PROFILE, DECLASSIFY_PROFILE)],
    )


def _proxy(proof: Mapping[str, Any], issuer: str) -> str:
    signed = signing.canonical(proof, "principal_signature")
    _need(proof["principal_key"] == issuer, "its delegation is another issuer's")
    _need(signing.verifies(issuer, signed, proof["principal_signature"]), "its delegation is not signed")
    _need(proof["expires_at"] and proof["delegation_id"].startswith("delegation:key:"), "its delegation is malformed")
    granted = _names(proof["grants"].get("signing/capability", []))
    _need({CAPABILITY, "*"} & set(granted), f"its delegation does not cover {CAPABILITY}")
    return str(proof["proxy_key"])


def _profile(profile: Mapping[str, Any]) -> Mapping[str, Any]:
    """A text in place of a list would match by substring, so each list is checked to be one."""
    needed = ("spaces", *(AXES if profile["profile"] == DECLASSIFY_PROFILE else ()))
    optional = (name for name in ("community_ids", "entry_kinds") if name in profile)
    for names in (*(profile[name] for name in (*needed, *optional)), *profile["grants"].values()):
        _names(names)
    budget = profile["max_revocation_staleness_seconds"]
    _need(type(budget) is int and budget >= 0, "max_revocation_staleness_seconds is no whole number")
    return profile


def _names(value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise ValueError("a list of names is something else")
    return value


def _need(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
