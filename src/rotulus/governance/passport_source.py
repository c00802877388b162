"""Passports from the source that the operator trusts. They are held in memory, and never installed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rotulus.core.access import passports, revocations, sources
from rotulus.core.access.passports import Passport, Target
from rotulus.core.access.revocations import LocalPolicy
from rotulus.core.engine import Engine
from rotulus.core.values.governance import Denied
from rotulus.core.values.health import OK, PROBLEM, Finding
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project


class Fetched(NamedTuple):
    by_caller: Mapping[str, list[Passport]]  # by a caller's label, or by its key if it has none
    age: float = 0  # in seconds
    problem: str = ""

    def of(self, label: str, local: LocalPolicy) -> list[Passport]:
        return [*self.by_caller.get(label, ()), *self.by_caller.get(local.subjects.get(label, ""), ())]


def fetched(engine: Engine, local: LocalPolicy) -> Fetched:
    if local.passport_source is None:
        return Fetched({})
    began = engine.clock()
    listed = sources.read(engine, local.passport_source, _parse, local.budget)
    return Fetched(listed.items or {}, listed.age(began), listed.problem)


def refusal(found: Fetched, local: LocalPolicy, target: Target) -> Denied | None:
    """Why no passport of the source can allow this call, whatever it says."""
    if (wanted := f"{target.grant.removeprefix('memarium/')}:{target.space}") not in local.source_grants:
        message = f"The source of passports may not grant {wanted}."
        return Denied("policy_denied", message, "See the setting passports.source-grants.")
    if found.age > local.budget:
        return Denied("revocation_stale", "The source of passports is out of date.", "`rotulus doctor` says why.")
    return None


def _parse(items: list[Any], before: object) -> dict[str, list[Passport]]:
    """By the label and by the key of each caller. One with a wrong signature is kept, so that its caller is told."""
    found = defaultdict[str, list[Passport]](list)
    for item in items:
        document = item.get("passport", item) if isinstance(item, dict) else None
        if not isinstance(document, dict) or "passport_id" not in document:
            raise ValueError("it lists something that is no passport")
        if document.get("capability_id") == passports.CAPABILITY:
            passport = passports.read(document)
            for name in _callers_named(document):
                found[name].append(passport)
    return dict(found)


def _callers_named(document: Mapping[str, Any]) -> set[str]:
    scope = document.get("scope")
    callers = scope.get("allowed_callers") if isinstance(scope, dict) else None
    listed = callers if isinstance(callers, list) else []
    return {str(one.get("label") or one.get("subject_key")) for one in listed if isinstance(one, dict)}


def findings(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    """For `doctor`: each source of revocations or passports."""
    local = revocations.local_policy(engine)
    for source in local.sources:
        listed = revocations.listed(engine, source, local.budget)
        yield _finding(source.of, len(listed.items), listed.age(engine.clock()), listed.problem, local)
    if local.passport_source:
        found = fetched(engine, local)
        count = len({one.id for held in found.by_caller.values() for one in held})
        yield _finding(sources.PASSPORTS, count, found.age, found.problem, local)
        if not local.source_grants:
            remedy = "rotulus config set passports.source-grants read:public"
            yield Finding(PROBLEM, "The source of passports may grant nothing.", remedy)


def _finding(of: str, count: int, age: float, problem: str, local: LocalPolicy) -> Finding:
    if not problem and age <= local.budget:
        return Finding(OK, f"A source of {of} lists {count:,}.")
    cause = problem or f"its list was signed more than {local.budget:g} seconds ago"
    return Finding(PROBLEM, f"A source of {of} cannot be used: {cause}.", "Mend it. Calls that rest on it are refused.")
