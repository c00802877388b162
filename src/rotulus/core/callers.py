"""What a server keeps about its callers between requests: replies to repeat, settings and upload tokens."""

from collections.abc import Callable
from typing import Any

from rotulus.core.engine import Engine
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal


def once(
    engine: Engine,
    principal: Principal,
    key: str,
    request: str,
    workspace: int,
    act: Callable[[], str],
    *,
    keep: bool,
) -> str:
    """Call `act` once for this idempotency key. The same request gets the same reply again, if `keep` is set."""
    return engine.gate.replies(principal).once(key, request, workspace, act, keep=keep)


def caller_value(engine: Engine, principal: Principal, name: str) -> Any:
    """What `set_caller_value` stored for this actor, or None."""
    return engine.gate.notes.own(principal, name)


def set_caller_value(engine: Engine, principal: Principal, name: str, value: object) -> None:
    engine.gate.notes.put_own(principal, name, value)


def create_upload_token(engine: Engine, principal: Principal, workspace: str) -> tuple[str, Instant]:
    """A token with which one file can be added to the workspace, and when it expires."""
    return engine.gate.notes.allow_upload(principal, workspace)


def redeem_upload_token(engine: Engine, token: str) -> Principal:
    """Spend the token, and return the principal who may upload with it."""
    return engine.gate.notes.use_upload(token)
