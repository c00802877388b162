"""Keys, capabilities and grants, and turning what a caller presents into a principal."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from rotulus.core import extensions
from rotulus.core import workspaces as projects
from rotulus.core.access.credentials import CAPABILITY_PREFIX, KEY_PREFIX
from rotulus.core.access.key_values import UPLOAD_PREFIX
from rotulus.core.engine import Engine
from rotulus.core.values import credentials as stored
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.time import Instant, is_instant, to_datetime
from rotulus.core.values.workspaces import Principal

if TYPE_CHECKING:
    from rotulus.core.access.oauth import Issuer


@dataclass(frozen=True, kw_only=True)
class Rights:
    actor: str
    operator: bool
    workspaces: tuple[str, ...]
    roles: tuple[str, ...]
    councils: tuple[str, ...]
    tasks: tuple[str, ...]
    read_only: bool
    agent: bool


@dataclass(frozen=True, kw_only=True)
class Key(Rights):
    id: str
    created_at: datetime
    expires: datetime | None
    revoked: datetime | None


@dataclass(frozen=True, kw_only=True)
class NewKey(Key):
    key: str  # shown this once


@dataclass(frozen=True, kw_only=True)
class Capability:
    capability: str
    expires: datetime


@dataclass(frozen=True, kw_only=True)
class Grant:
    reader: str
    source: str


class Authenticator:
    """Turns a bearer token into a principal, for every interface of a server."""

    def __init__(self, engine: Engine) -> None:
        self._gate, self._credentials = engine.gate, engine.gate.credentials()
        self.issuer: Issuer | None = None
        if url := engine.settings.get("oauth.issuer"):
            from rotulus.core.access import oauth

            self.issuer = oauth.Issuer(
                url, engine.settings.get("oauth.audience"), engine.settings.get("oauth.jwks-url")
            )

    @property
    def resource(self) -> str:
        """This server's URL, as OAuth knows it; empty without OAuth."""
        return self.issuer.audience if self.issuer else ""

    def principal(self, token: str, renewing: bool = False, uploading: bool = False) -> Principal:
        if uploading and token.startswith(UPLOAD_PREFIX):
            return self._gate.notes.use_upload(token)
        if self.issuer and not token.startswith((KEY_PREFIX, CAPABILITY_PREFIX)):
            named = self.issuer.principal(token)
            return self._gate.retrying(lambda: self._credentials.for_oauth_subject(named))
        return self._gate.retrying(lambda: self._credentials.principal(token, renewing=renewing))


def rights(principal: Principal) -> Rights:
    return Rights(
        actor=principal.actor,
        operator=principal.operator,
        workspaces=tuple(sorted(principal.workspaces)),
        roles=tuple(sorted(principal.roles)),
        councils=tuple(sorted(principal.councils)),
        tasks=tuple(sorted(principal.tasks)),
        read_only=principal.read_only,
        agent=not principal.person,
    )


def create_key(engine: Engine, by: Principal, wanted: Principal, expires: Instant | None) -> NewKey:
    """Create a key, and any workspace that it names."""
    if not wanted.operator and not wanted.workspaces:
        raise InvalidInput("The key would reach nothing.", hint="Name a workspace, or make it an operator's.")
    if expires is not None and expires <= engine.clock():
        raise InvalidInput("The key would have expired already.", hint="Give a time to come.")
    if expires is not None and not is_instant(expires):
        raise InvalidInput("The key's expiry is too far off.", hint="Leave it out for a key that does not expire.")
    credentials = engine.gate.credentials()
    credentials.check_key(by, wanted)
    for name in wanted.workspaces:
        projects.named(engine, by, name, create=True)
    key, secret = credentials.create_key(by, wanted, expires)
    return NewKey(**vars(_to_view(key)), key=secret)


def keys(engine: Engine, by: Principal, after: str = "", limit: int | None = None) -> list[Key]:
    """Oldest first, from the one whose `cursor_of` follows `after`."""

    def follows(key: stored.Key) -> bool:
        return not after or cursor_of(to_datetime(key.created), key.id) > after

    return [_to_view(key) for key in engine.gate.credentials().keys(by, follows, limit)]


def cursor_of(created_at: datetime, key_id: str) -> str:
    return f"{created_at:%Y%m%d%H%M%S%f}{key_id}"


def has_keys(engine: Engine, by: Principal) -> bool:
    return engine.gate.credentials().has_keys(by)


def revoke(engine: Engine, by: Principal, key_id: str) -> Key:
    key = engine.gate.credentials().revoke(by, key_id)
    extensions.access_revoked(engine, "key", key.id)
    return _to_view(key)


def mint(engine: Engine, by: Principal, wanted: Principal, seconds: int) -> Capability:
    token, ends = engine.gate.credentials().mint(by, wanted, seconds)
    return Capability(capability=token, expires=to_datetime(ends))


def grants(engine: Engine, by: Principal) -> Iterable[Grant]:
    return [Grant(reader=reader, source=source) for reader, source in engine.gate.credentials().grants(by)]


def set_grant(engine: Engine, by: Principal, grant: Grant, *, granted: bool) -> Grant:
    reader, source = (projects.named(engine, by, name, create=False).workspace for name in (grant.reader, grant.source))
    engine.gate.credentials().set_grant(by, reader, source, granted=granted)
    if not granted:
        extensions.access_revoked(engine, "grant", f"{reader.id} {source.id}")
    return grant


def _to_view(key: stored.Key) -> Key:
    expires, revoked = (None if at is None else to_datetime(at) for at in (key.expires, key.revoked))
    held = vars(rights(key.principal))
    return Key(**held, id=key.id, created_at=to_datetime(key.created), expires=expires, revoked=revoked)
