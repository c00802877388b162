"""Limits on the size and rate of requests."""

import threading
import time
from collections.abc import Hashable

import anyio
from pydantic_core import from_json
from starlette.types import Message, Receive

from rotulus.core.values.errors import InvalidInput
from rotulus.interfaces.http.errors import HttpError

BODY_BYTES_MAX = 16 << 20
BODY_SECONDS_MAX = 60
NESTING_MAX = 32
BURST_SECONDS = 10  # a credential that has been quiet may send this many seconds' requests at once


async def body(receive: Receive, announced: str, most: int = BODY_BYTES_MAX) -> bytes:
    """The whole body. What is too large is refused before it is read."""
    size = f"{most >> 20} MiB" if most >> 20 else f"{most >> 10} KiB"
    too_large = HttpError("too_large", f"The body has more than {size}.", "Send it in parts.")
    if announced.isdigit() and int(announced) > most:
        raise too_large
    data, more = bytearray(), True
    with anyio.move_on_after(BODY_SECONDS_MAX):
        while more and (message := await receive())["type"] == "http.request":
            data += message.get("body", b"")
            more = message.get("more_body", False)
            if len(data) > most:
                raise too_large
    if more:
        raise HttpError("too_slow", f"The body did not arrive within {BODY_SECONDS_MAX} seconds.", "Send it again.")
    return bytes(data)


def replayed(data: bytes, receive: Receive) -> Receive:
    """A channel that gives a body which was read already, and then whatever follows."""
    unread = [{"type": "http.request", "body": data}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


def check_json(data: bytes) -> None:
    too_deep = InvalidInput(f"The body is nested more than {NESTING_MAX} deep.", hint="Flatten it.")
    try:
        level = [from_json(data, allow_inf_nan=False)]
    except ValueError as error:
        if "recursion" in str(error):
            raise too_deep from None
        raise HttpError("invalid_json", f"The body is not JSON: {error}.", "Send JSON, in UTF-8.") from None
    for _ in range(NESTING_MAX + 1):
        if not (holders := [item for item in level if isinstance(item, dict | list)]):
            return
        level = [item for holder in holders for item in (holder.values() if isinstance(holder, dict) else holder)]
    raise too_deep


class Rate:
    """A token bucket for each credential, in this process."""

    def __init__(self, per_second: float) -> None:
        self._per_second, self._lock = per_second, threading.Lock()
        self._full_at: dict[Hashable, float] = {}
        self._swept_at = time.monotonic()

    def spend(self, credential: Hashable) -> None:
        with self._lock:
            now = time.monotonic()
            if now - self._swept_at > BURST_SECONDS:
                self._full_at, self._swept_at = {who: at for who, at in self._full_at.items() if at > now}, now
            full_at = max(self._full_at.get(credential, now), now) + 1 / self._per_second
            if full_at - now > BURST_SECONDS + 1e-6:
                message = f"This credential has sent more than {self._per_second:g} requests a second."
                raise HttpError("too_often", message, "Wait a second, or send several turns or queries in one.")
            self._full_at[credential] = full_at
