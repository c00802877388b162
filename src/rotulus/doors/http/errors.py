"""The one shape of an error, and the status of each."""

from dataclasses import dataclass

from starlette.responses import JSONResponse

from rotulus.model.errors import RotulusError, StoreError

STATUSES = {
    "unauthenticated": 401,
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


def response(error: RotulusError, *, to_operator: bool = False) -> JSONResponse:
    """Where the store lies is for an operator alone to know."""
    if isinstance(error, StoreError) and not to_operator:
        error = StoreError("The store cannot be used just now.", hint="Try again shortly.")
    status = STATUSES.get(error.code, 500)
    headers = {"Retry-After": "1" if status == 429 else "5"} if status in (429, 503) else {}
    told = {"code": error.code, "message": error.message, "hint": error.hint}
    return JSONResponse({"error": told}, status, headers)
