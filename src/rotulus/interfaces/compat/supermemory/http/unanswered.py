"""The user's last message, for a client that saves only the assistant's answer, as Mastra's processor does.

Such a client sends the message as the `q` of a profile request just before. It is held briefly in this process's
memory, and is stored only if the same key then saves an answer, with no user's message, under the same container tag.
"""

import threading
from collections import OrderedDict

from rotulus.core.values.time import SECOND, Instant
from rotulus.interfaces.compat.supermemory.http.caller import Caller

HELD_SECONDS = 300
HELD_MAX = 2000
HELD_CHARS_MAX = 20_000

_held: OrderedDict[tuple[str, str, str], tuple[Instant, str]] = OrderedDict()  # oldest first
_lock = threading.Lock()


def note(caller: Caller, tag: str, question: str) -> None:
    now, key = caller.engine.clock(), _key(caller, tag)
    with _lock:
        _held.pop(key, None)
        if len(question) <= HELD_CHARS_MAX:
            _held[key] = now + HELD_SECONDS * SECOND, question
        while _held and (len(_held) > HELD_MAX or next(iter(_held.values()))[0] < now):
            _held.popitem(last=False)


def get(caller: Caller, tag: str) -> str:
    with _lock:
        until, question = _held.get(_key(caller, tag), (0, ""))
    return question if until > caller.engine.clock() else ""


def drop(caller: Caller, tag: str, question: str) -> None:
    """Forget it once its turn is saved, unless a later message has taken its place."""
    with _lock:
        if _held.get(_key(caller, tag), (0, ""))[1] == question:
            _held.pop(_key(caller, tag), None)


def _key(caller: Caller, tag: str) -> tuple[str, str, str]:
    return caller.principal.actor, caller.principal.credential, tag
