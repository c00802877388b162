"""The two routes for entries, labels, approvals and passports.

Their operations are in `governed`, which is slow to import and so is loaded on first use.
"""

from collections.abc import Mapping
from typing import Any

from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local


@operation("POST", "/governed")
def govern(target: Local, op: str, request: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Carry out one operation on entries, labels, approvals or the crisis space."""
    from rotulus.interfaces.api import governed

    return governed.run(target, op, request or {})


@operation("POST", "/passports")
def manage_passports(target: Local, op: str, request: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Sign, issue, install, list, revoke or delegate passports."""
    from rotulus.interfaces.api import governed

    return governed.on_passports(target.engine, target.principal, op, request or {})
