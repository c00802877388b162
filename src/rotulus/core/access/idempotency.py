"""Carrying a request out once, however often its sender repeats it."""

import json
from collections.abc import Callable

from rotulus.core.access import rules
from rotulus.core.store import idempotency
from rotulus.core.store.backend import Backend
from rotulus.core.store.digests import sha256
from rotulus.core.values.errors import IN_PROGRESS, Conflict, InvalidInput
from rotulus.core.values.time import DAY, SECOND, Instant
from rotulus.core.values.workspaces import Principal

KEPT = DAY
ABANDONED_AFTER = 30 * SECOND


class IdempotentReplies:
    def __init__(self, backend: Backend, principal: Principal, clock: Callable[[], Instant]) -> None:
        self._backend, self._principal, self._clock = backend, principal, clock

    def once(self, key: str, request: str, workspace: int, act: Callable[[], str], *, keep: bool) -> str:
        """Call `act`, or return its saved reply if this is a repeat. An erasure in `workspace` deletes the reply."""
        rules.require_writer(self._principal)
        who = self._principal  # a reply is for those who may see exactly what its first reader might
        rights = [who.credential, who.actor, sorted(who.workspaces), sorted(rules.visibilities(who) or ())]
        key, request = (sha256(json.dumps([rights, text]).encode()).hex() for text in (key, request))
        with self._backend.write(0, flush=False) as session:
            now = self._clock()
            idempotency.drop_older(session, now - KEPT)
            if kept := idempotency.get(session, key):
                if kept.request and kept.request != request:
                    raise InvalidInput("This idempotency key came with another request.", hint="Use a new key.")
                if kept.body:
                    return kept.body
                if kept.body == "":
                    raise Conflict("It was carried out, and its reply is not kept.", hint="Do not send it again.")
                if kept.at > now - ABANDONED_AFTER:
                    raise Conflict(IN_PROGRESS, hint="Send it again in a moment.")
            idempotency.begin(session, key, workspace, request, now)
        try:
            body = act()
        except Exception:
            with self._backend.write(0, flush=False) as session:
                idempotency.drop(session, key)
            raise
        with self._backend.write(0, flush=False) as session:
            idempotency.finish(session, key, body if keep else "")
        return body
