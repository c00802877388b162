"""The view of what is revoked: the store's own list, a file's and a directory's, and how old that view is."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from rotulus.core.access import sources
from rotulus.core.access.egress import Revocations
from rotulus.core.access.passport_registry import InstalledPassport
from rotulus.core.access.sources import NEVER, PASSPORTS, REVOCATIONS, Listed, Source
from rotulus.core.engine import Engine
from rotulus.core.settings.config import split_list

ID = r"(?:passport:capability|delegation:key):\S+|[0-9a-f]{16}"
_OTHER_FAMILY = "federation-service-endorsement"  # a Seed Directory lists these revocations too


class LocalPolicy(NamedTuple):
    """The settings of passports."""

    issuers: frozenset[str]
    denied: frozenset[str]
    auto_issued: frozenset[str]
    publishers: frozenset[str]
    subjects: dict[str, str]
    sources: tuple[Source, ...]  # of revocations
    passport_source: Source | None
    source_grants: frozenset[str]  # what a passport from there may give, each as GRANT:SPACE
    budget: float


_policies = WeakKeyDictionary[Engine, tuple[object, LocalPolicy]]()


def local_policy(engine: Engine) -> LocalPolicy:
    """Every call by passport asks, so the settings are read again only when their file has changed."""
    try:
        found = os.stat(engine.settings.path)
        stamp: object = found.st_mtime_ns, found.st_ino
    except OSError:
        stamp = None
    known = _policies.get(engine)
    if known is None or known[0] != stamp:
        known = _policies[engine] = stamp, _read_policy(engine)
    return known[1]


def _read_policy(engine: Engine) -> LocalPolicy:
    def text(name: str) -> str:
        return engine.settings.get(f"passports.{name}")

    def names(name: str) -> frozenset[str]:
        return frozenset(split_list(text(name)))

    signers = names("source-signers")
    revoking = Source(text("revocations-file"), REVOCATIONS), Source(text("directory"), REVOCATIONS, signers)
    return LocalPolicy(
        issuers=names("issuers"),
        denied=names("deny"),
        auto_issued=names("auto-issue"),
        publishers=names("publishers"),
        subjects={name.strip(): key for name, _, key in (pair.partition("=") for pair in names("subjects"))},
        sources=tuple(source for source in revoking if source.place),
        passport_source=Source(text("source"), PASSPORTS, signers) if text("source") else None,
        source_grants=names("source-grants"),
        budget=int(text("freshness")),
    )


def view(
    engine: Engine, held: InstalledPassport | None = None, local: LocalPolicy | None = None, wanted: float = NEVER
) -> Revocations:
    """What is revoked. An unreadable source keeps its last answer; one that never answered is stale."""
    ids, age = (held or engine.gate.passports.held()).revoked, 0.0
    local = local or local_policy(engine)
    for source in local.sources:
        began = engine.clock()
        read = listed(engine, source, min(wanted, local.budget))
        ids = ids.union(read.items) if ids else frozenset(read.items)
        age = max(age, read.age(began))
    return Revocations(ids, age, local.budget)


def listed(engine: Engine, source: Source, budget: float) -> Listed:
    # A file that is being written anew is empty or cut short for a moment, and that takes nothing back.
    return sources.read(engine, source, lambda items, before: frozenset(before).union(_ids(items)), budget)


def _ids(items: list[Any]) -> Iterator[str]:
    """An unknown item fails the whole source, since it may be a revocation."""
    for item in items:
        if isinstance(item, dict) and item.get("artifact_family") == _OTHER_FAMILY:
            continue
        value = item.get("artifact", item) if isinstance(item, dict) else item
        if isinstance(value, dict):
            _check_signature(value)
            value = value.get("passport_id") or value.get("target_id")
        if not (isinstance(value, str) and re.fullmatch(ID, value)):
            raise ValueError("it lists something that is no revocation")
        yield value


def _check_signature(revocation: Mapping[str, Any]) -> None:
    """Of a capability-passport-revocation.v1, by the key that it names: its issuer's, a proxy's or its subject's."""
    if "signature" not in revocation:
        return
    from rotulus.core.access import signing

    proof = revocation.get("issuer_delegation")
    named = revocation.get("node_id" if revocation.get("signed_by") == "subject" else "issuer/participant_id")
    signer = proof.get("proxy_key") if isinstance(proof, dict) else str(named).partition(":")[2]
    if not signing.is_signed_by(str(signer), revocation):
        raise ValueError("one of its revocations has a wrong signature")
