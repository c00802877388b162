"""The host API's fixed list of statuses, and the status for each error."""

from typing import Any, NamedTuple

from rotulus.core import failures
from rotulus.core.values.errors import InvalidInput, NotFound, Refused, RotulusError, StoreError, Unreachable
from rotulus.core.values.governance import Denied


class Status(NamedTuple):
    http: int
    audit: str = ""  # only the passport check has decisions
    retryable: bool = False


STATUSES = {
    "invalid_request": Status(400),
    "unsupported_op": Status(400),
    "invalid_operator_reason": Status(422),
    "passport_lookup_failed": Status(403, "denied:passport-lookup-failed"),
    "passport_invalid": Status(403, "denied:passport-invalid-signature"),
    "passport_expired": Status(403, "denied:passport-expired"),
    "binding_mismatch": Status(403, "denied:binding-mismatch"),
    "allowed_callers_mismatch": Status(403, "denied:allowed-callers-mismatch"),
    "no_profile_matched": Status(403, "denied:no-profile-matched"),
    "policy_denied": Status(403, "denied:policy-denied"),
    "revocation_stale": Status(503, "denied:revocation-stale", retryable=True),
    "revoked": Status(410, "denied:revoked"),
    "operator_only": Status(403, "denied:operator-only"),
    "classification_missing": Status(400),
    "classification_mismatch": Status(403),
    "declassification_required": Status(403),
    "declassification_scope_expired": Status(403),
    "bound_subjects_not_public": Status(400),
    "quarantined": Status(409),
    "source_tier_immutable": Status(400),
    "space_policy_violation": Status(422),
    "promotion_denied": Status(403),
    "not_found": Status(404),
    "unknown_detector": Status(422),
    "memarium_unavailable": Status(503, retryable=True),
    "storage_unavailable": Status(503, retryable=True),
    "storage_error": Status(500),
    "internal_error": Status(500),
}
_BY_KIND = {
    Refused: "policy_denied",
    NotFound: "not_found",
    InvalidInput: "invalid_request",
    Unreachable: "storage_unavailable",
}


def of(error: RotulusError) -> str:
    if isinstance(error, Denied):
        return error.status
    if isinstance(error, StoreError):
        return "storage_unavailable" if failures.is_transient(error) else "storage_error"
    return next((status for kind, status in _BY_KIND.items() if isinstance(error, kind)), "internal_error")


def error_body(status: str, reason: str, details: dict[str, object]) -> dict[str, Any]:
    row = STATUSES[status]
    beside = {"audit_decision": row.audit, "details": details}
    return {"status": status, "reason": reason, "retryable": row.retryable} | {n: v for n, v in beside.items() if v}
