"""Entries, labels, approvals and passports. Their requests and replies are the host API's."""

from collections.abc import Mapping
from typing import Any

from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local


@operation("POST", "/governed")
def govern(target: Local, op: str, request: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Carry out one operation on entries, labels, approvals or the crisis space."""
    from rotulus.governance import calls

    reply = calls.carry_out(
        target.engine, target.principal, lambda create: target.project(create).workspace, op, request or {}
    )
    if op in calls.SEARCHABLE:
        target.embed_soon(target.principal._replace(cleared=True), target.workspace)
    return reply


@operation("POST", "/passports")
def manage_passports(target: Local, op: str, request: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Sign, issue, install, list, revoke or delegate passports."""
    from rotulus.governance import calls

    return calls.on_passports(target.engine, target.principal, op, request or {})
