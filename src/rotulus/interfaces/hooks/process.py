"""A hook's process. Whatever is broken, it ends with 0 and in time: to an agent, 2 means "block the user"."""

import _thread
import gc
import json
import os
import sys
import time
from collections.abc import Callable

from rotulus.core import home, log

DEADLINE_SECONDS = 1.4
PAYLOAD_BYTES_MAX = 64 << 20


class Call:
    """One run of a hook."""

    def __init__(self, words: list[str]) -> None:
        self.agent, self.project = _option(words, "--agent"), _option(words, "--project")
        self.event = _option(words, "--event")
        self.home = _option(words, "--home") or home.default()
        self.doing = "starting"
        self.rescue: Callable[[], None] | None = None  # saves the work if time runs out
        self.afterwards: Callable[[], None] | None = None  # what the reply does not wait for

    def complain(self, message: str) -> None:
        if not log.write(self.home, f"hook {self.agent}".strip(), message):
            os.write(2, f"rotulus: {message}\n".encode(errors="replace"))

    def payload(self) -> dict[str, object]:
        """Some callers never close standard input, so a whole JSON object ends the reading too."""
        self.doing, data = "waiting for the event on standard input", bytearray()
        while len(data) <= PAYLOAD_BYTES_MAX:
            chunk = os.read(0, 1 << 20)
            data += chunk
            if not chunk or data[-64:].rstrip(b" \t\r\n\0").endswith(b"}"):
                found = _parsed(bytes(data))
                if isinstance(found, dict):
                    return found
                if not chunk:
                    break
        from rotulus.core.values.errors import InvalidInput

        raise InvalidInput(f"Standard input held no JSON object of at most {PAYLOAD_BYTES_MAX >> 20} MiB.")


def run(words: list[str]) -> None:
    """Run the hook and exit at once. A normal shutdown would take a tenth of its time, and has nothing to save."""
    try:
        gc.disable()
        call = Call(words)
        _thread.start_new_thread(_watch, (call,))
        try:
            from rotulus.interfaces.hooks import events

            reply = events.answer(call)
            call.doing = "replying"
            sys.stdout.write(reply)
            sys.stdout.flush()
            if call.afterwards:
                call.doing = "observing"
                call.afterwards()
        except Exception as error:
            call.complain(log.cause(error))
    finally:
        os._exit(0)


def _watch(call: Call) -> None:
    try:
        time.sleep(DEADLINE_SECONDS)
        call.complain(f"{log.OUT_OF_TIME} after {DEADLINE_SECONDS} s, while {call.doing}.")
        if call.rescue:
            call.rescue()
    finally:
        os._exit(0)


def _option(words: list[str], name: str) -> str:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word == name or word.startswith(f"{name}="):
            return word.partition("=")[2] or following
    return ""


def _parsed(data: bytes) -> object:
    try:
        return json.loads(data.decode(json.detect_encoding(data), "replace"), strict=False)
    except (ValueError, RecursionError):
        return None
