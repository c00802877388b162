"""The JSON form of errors, and the HTTP status of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from starlette.responses import JSONResponse

from rotulus.core.values.errors import RotulusError, StoreError
from rotulus.core.values.governance import Denied

STATUSES = {
    "unauthenticated": 401,
    "no_credential": 401,
    "invalid_json": 422,
    "page_conflict": 409,
    "proposal_stale": 409,
    "pkf_route_not_found": 404,
    "pkf_source_too_large": 413,
    **dict.fromkeys(("pkf_source_required", "pkf_query_required", "pkf_sid_count_invalid"), 400),
    "unknown_hook_event": 404,
    "unresolved_profile": 422,
    "refused": 403,
    "not_found": 404,
    "wrong_method": 405,
    "too_slow": 408,
    "conflict": 409,
    "too_large": 413,
    "invalid_input": 422,
    "too_often": 429,
    "store": 503,
    "unreachable": 503,
    "model_unavailable": 503,
}
_ONE_CODE = {
    "no_credential": "unauthenticated",
    "invalid_json": "invalid_input",
}  # only other protocols tell them apart


@dataclass(frozen=True, kw_only=True)
class Error:
    code: str
    message: str
    hint: str


@dataclass(frozen=True, kw_only=True)
class Failure:
    error: Error


class HttpError(RotulusError):
    """A failure that only HTTP has."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(message, hint=hint)
        self.code = code


FAULT = RotulusError("The server failed.", hint="Its log says where.")


# By how a path starts: another protocol's way of telling an error, given it and its usual status.
Shapes = Mapping[tuple[str, ...], Callable[[RotulusError, int], tuple[object, int]]]


def status(error: RotulusError) -> int:
    codes = (error.code, *(getattr(kind, "code", "") for kind in type(error).__mro__))
    return next((STATUSES[code] for code in codes if code in STATUSES), 500)


def without_store_details(error: RotulusError) -> RotulusError:
    """Hide a store error's details, such as its location, from all but operators."""
    if isinstance(error, StoreError):
        return StoreError("The store cannot be used just now.", hint="Try again shortly.")
    return error


def response(error: RotulusError, path: str, shapes: Shapes, *, to_operator: bool = False) -> JSONResponse:
    error = error if to_operator else without_store_details(error)
    number = status(error)
    headers = {"Retry-After": "1" if number == 429 else "5"} if number in (429, 503) else {}
    for starts, shape in shapes.items():
        if path.startswith(starts):
            return JSONResponse(*shape(error, number), headers)
    code = _ONE_CODE.get(error.code, error.code)
    by_rule = {"status": error.status, "details": error.details} if isinstance(error, Denied) else {}
    told = {"code": code, "message": error.message, "hint": error.hint, **by_rule}
    return JSONResponse({"error": told}, number, headers)
