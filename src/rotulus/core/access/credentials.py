"""Keys and capabilities: how they are made, and the one way in which they become a principal."""

import heapq
import hmac
import os
import re
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter

from rotulus.core.access import rules
from rotulus.core.store import audit, credentials
from rotulus.core.store.backend import Backend, Session
from rotulus.core.store.digests import sha256
from rotulus.core.values.credentials import Entry, Key
from rotulus.core.values.errors import InvalidInput, NotFound, Refused, Unauthenticated
from rotulus.core.values.time import SECOND, Instant
from rotulus.core.values.workspaces import Principal, Workspace

KEY_PREFIX, CAPABILITY_PREFIX = "rtk_", "rtc_"
CAPABILITY_SECONDS_MAX = 3600
RENEWAL_GRACE_SECONDS = 900  # for clients that renew only once they have been refused
NAME_CHARS_MAX = 128
NAMES_MAX = 100  # of each kind, in one credential
_KEY = re.compile(rf"{KEY_PREFIX}([0-9a-f]{{12}})_([0-9a-f]{{48}})")
_GROUPS = ("roles", "councils", "tasks")


class Credentials:
    def __init__(self, backend: Backend, clock: Callable[[], Instant]) -> None:
        self._backend, self._clock = backend, clock

    def principal(self, token: str, *, renewing: bool = False) -> Principal:
        """The principal for a credential. It is never cached, so a revocation applies at once in every process."""
        with self._backend.read() as session:
            if token.startswith(CAPABILITY_PREFIX):
                grace = RENEWAL_GRACE_SECONDS * renewing
                return _with_grants(session, self._of_capability(session, token.removeprefix(CAPABILITY_PREFIX), grace))
            parts = _KEY.fullmatch(token)
            found = credentials.key(session, parts[1]) if parts else None
            if not parts or not found or not hmac.compare_digest(found[1], sha256(parts[2].encode())):
                raise not_accepted()
            return _with_grants(session, self._of_key(found[0]))

    def for_oauth_subject(self, principal: Principal) -> Principal:
        """The principal for a subject that an OAuth issuer has authenticated."""
        with self._backend.read() as session:
            return _with_grants(session, principal)

    def check_key(self, by: Principal, wanted: Principal) -> None:
        _require_keeper(by, "create a key")
        _check_names(wanted, reserved=":/")

    def create_key(self, by: Principal, wanted: Principal, expires: Instant | None) -> tuple[Key, str]:
        self.check_key(by, wanted)
        key, secret = Key(os.urandom(6).hex(), wanted, self._clock(), expires), os.urandom(24).hex()
        with self._backend.write(0) as session:
            credentials.add_key(session, key, sha256(secret.encode()))
            self._note(session, by, "key.created", key.id)
        return key, f"{KEY_PREFIX}{key.id}_{secret}"

    def keys(self, by: Principal, wanted: Callable[[Key], bool] = bool, limit: int | None = None) -> list[Key]:
        """Oldest first. With a limit, no more than that are held in memory."""
        rules.require_operator(by, "list the keys")
        with self._backend.read() as session:
            found, age = filter(wanted, credentials.keys(session)), attrgetter("created", "id")
            return sorted(found, key=age) if limit is None else heapq.nsmallest(limit, found, key=age)

    def has_keys(self, by: Principal) -> bool:
        rules.require_operator(by, "list the keys")
        with self._backend.read() as session:
            return credentials.has_keys(session)

    def revoke(self, by: Principal, key_id: str) -> Key:
        """Revoke a key, and with it the capabilities that it minted."""
        _require_keeper(by, "revoke a key")
        with self._backend.write(0) as session:
            credentials.revoke(session, key_id, self._clock())
            if (found := credentials.key(session, key_id)) is None:
                raise NotFound("There is no such key.", hint="`rotulus token list` shows their ids.")
            self._note(session, by, "key.revoked", key_id)
        return found[0]

    def mint(self, by: Principal, wanted: Principal, seconds: int) -> tuple[str, Instant]:
        """Return a capability and its expiry. It has no more rights than its minter, and ends with the key."""
        import jwt

        _check_names(wanted, reserved="")
        if not 1 <= seconds <= CAPABILITY_SECONDS_MAX:
            raise InvalidInput(f"A capability lasts 1 to {CAPABILITY_SECONDS_MAX} seconds.", hint="Renew it in time.")
        [workspace] = wanted.workspaces
        within = wanted.actor == by.actor or wanted.actor.startswith(f"{by.actor}/")
        within &= rules.reaches(by, workspace) and all(getattr(wanted, name) <= getattr(by, name) for name in _GROUPS)
        if not (by.operator or within) or (by.read_only and not wanted.read_only):
            hint = f"Name {by.actor} or {by.actor}/NAME, and only a workspace, roles, councils and tasks that you hold."
            raise Refused("A capability cannot be wider than the credential that mints it.", hint=hint)
        ends = min(filter(None, (self._clock() + seconds * SECOND, by.until)))
        claims = {"sub": wanted.actor, "ws": workspace, "ro": wanted.read_only, "exp": ends // SECOND}
        claims |= {"key": by.credential, "until": by.until} | {name: sorted(getattr(wanted, name)) for name in _GROUPS}
        with self._backend.write(0) as session:
            token = jwt.encode(claims, credentials.signing_secret(session, create=True), "HS256")
            self._note(session, by, "capability.minted", wanted.actor)
        return CAPABILITY_PREFIX + token, ends // SECOND * SECOND

    def grants(self, by: Principal) -> list[tuple[str, str]]:
        rules.require_operator(by, "list the grants")
        with self._backend.read() as session:
            return credentials.grants(session)

    def granted_to(self, reader: Workspace) -> frozenset[str]:
        """The names of the workspaces that this one may read."""
        with self._backend.read() as session:
            return credentials.granted_to(session, [reader.name])

    def set_grant(self, by: Principal, reader: Workspace, source: Workspace, *, granted: bool) -> None:
        _require_keeper(by, "change a grant")
        with self._backend.write(0) as session:
            credentials.set_grant(session, reader, source, granted=granted)
            self._note(session, by, "grant.added" if granted else "grant.revoked", reader.name, source.number)

    def _of_key(self, key: Key) -> Principal:
        if key.revoked is not None or (key.expires is not None and key.expires <= self._clock()):
            raise not_accepted()
        return key.principal._replace(until=key.expires)

    def _of_capability(self, session: Session, token: str, grace: int) -> Principal:
        import jwt

        claims = None
        if secret := credentials.signing_secret(session, create=False):
            with suppress(jwt.PyJWTError):
                claims = jwt.decode(token, secret, ["HS256"], options={"verify_exp": False})
        if claims is None or min((claims["exp"] + grace) * SECOND, claims["until"] or 1 << 63) <= self._clock():
            raise not_accepted()
        if minter := credentials.key(session, claims["key"]):
            self._of_key(minter[0])
        roles, councils, tasks = (frozenset(claims[name]) for name in _GROUPS)
        principal = Principal(claims["sub"], False, frozenset([claims["ws"]]), roles, councils, tasks)
        return principal._replace(read_only=claims["ro"], person=False, credential=claims["key"], until=claims["until"])

    def _note(self, session: Session, by: Principal, action: str, subject: str, workspace: int = 0) -> None:
        audit.add(session, [Entry(self._clock(), workspace, by.actor, by.credential, action, "done", subject)])


def not_accepted() -> Unauthenticated:
    return Unauthenticated("The credential is unknown, expired or revoked.", hint="Ask the operator for a new one.")


def _with_grants(session: Session, principal: Principal) -> Principal:
    if principal.operator or not principal.workspaces:
        return principal
    return principal._replace(granted=credentials.granted_to(session, principal.workspaces))


def _require_keeper(principal: Principal, action: str) -> None:
    rules.require_operator(principal, action)
    rules.require_writer(principal)
    if not principal.person:
        raise Refused(f"Only a person may {action}.", hint="Use a key that was made without --agent.")


def _check_names(principal: Principal, *, reserved: str) -> None:
    """Refuse reserved characters: a slash marks an agent under a key, and a colon an OAuth subject."""
    groups = [getattr(principal, name) for name in _GROUPS]
    if any(len(group) > NAMES_MAX for group in (*groups, principal.workspaces)):
        raise InvalidInput("The credential names too much.", hint=f"Give up to {NAMES_MAX} names of each kind.")
    for name in (principal.actor, *(name for group in groups for name in group)):
        if not 0 < len(name) <= NAME_CHARS_MAX or not name.isprintable() or name != name.strip():
            hint = f"Use 1 to {NAME_CHARS_MAX} printable characters, with no space at either end."
            raise InvalidInput(f"{name[:40]!r} cannot be a name.", hint=hint)
    if set(reserved) & set(principal.actor):
        raise InvalidInput("A key's actor cannot have a colon or a slash in its name.", hint="Choose another.")
