"""Values that belong to no workspace: each actor's own, the operators' shared ones, and upload tokens."""

import os
import re
from collections.abc import Callable
from typing import Any

from rotulus.core.access import rules
from rotulus.core.store import credentials, key_values
from rotulus.core.store.backend import Backend
from rotulus.core.store.digests import sha256
from rotulus.core.values.errors import Refused, Unauthenticated
from rotulus.core.values.time import SECOND, Instant
from rotulus.core.values.workspaces import Principal

UPLOAD_PREFIX = "rtu_"
UPLOAD_SECONDS = 120
_UPLOAD = re.compile(rf"{UPLOAD_PREFIX}([0-9a-f]{{16}})_[0-9a-f]{{48}}")


class KeyValues:
    def __init__(self, backend: Backend, clock: Callable[[], Instant]) -> None:
        self._backend, self._clock = backend, clock

    def own(self, principal: Principal, name: str) -> Any:
        with self._backend.read() as session:
            return key_values.get(session, f"own {name} {principal.actor}")

    def put_own(self, principal: Principal, name: str, value: object) -> None:
        """Store a value for this actor. A read-only principal may do so too."""
        with self._backend.write(0) as session:
            key_values.put(session, f"own {name} {principal.actor}", value)

    def common(self, name: str) -> Any:
        """A value that an operator has set for every workspace. Anyone may read it."""
        with self._backend.read() as session:
            return key_values.get(session, f"common {name}")

    def put_common(self, principal: Principal, name: str, value: object) -> None:
        rules.require_operator(principal, "change what holds for every workspace")
        rules.require_writer(principal)
        with self._backend.write(0) as session:
            key_values.put(session, f"common {name}", value)

    def allow_upload(self, principal: Principal, workspace: str) -> tuple[str, Instant]:
        """A token with which one file can be added there, and when it ends. Only its digest is kept."""
        rules.require_writer(principal)
        if not rules.reaches(principal, workspace):
            raise Refused("A grant allows only reading.", hint="Write to a workspace of your own.")
        now = self._clock()
        until = min(now + UPLOAD_SECONDS * SECOND, principal.until or 1 << 62)
        token = f"{UPLOAD_PREFIX}{until:016x}_{os.urandom(24).hex()}"
        with self._backend.write(0) as session:
            key_values.drop_between(session, "upload 0", f"upload {now:016x}")
            key_values.put(session, _upload_name(token), [principal.actor, principal.credential, workspace])
        return token, until

    def use_upload(self, token: str) -> Principal:
        """Spend the token, and return a principal for its one workspace. A failed upload spends it too."""
        parts = _UPLOAD.fullmatch(token)
        with self._backend.read() as session:  # so that a made-up token holds up no writer
            found = parts and int(parts[1], 16) > self._clock() and key_values.get(session, _upload_name(token))
        if found:
            with self._backend.write(0) as session:
                found = key_values.get(session, _upload_name(token))
                key_values.put(session, _upload_name(token), None)
                key = credentials.key(session, found[1]) if found else None
            if found and not (key and key[0].revoked is not None):
                return Principal(found[0], workspaces=frozenset([found[2]]), person=False, credential=found[1])
        raise Unauthenticated("The upload token is unknown, used or expired.", hint="Prepare the upload again.")


def _upload_name(token: str) -> str:
    return f"upload {token.split('_')[1]} {sha256(token.encode()).hex()}"
