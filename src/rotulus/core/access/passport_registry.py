"""The passports and revocations that the store holds."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rotulus.core.access import rules
from rotulus.core.store import audit, passports
from rotulus.core.store.backend import Backend
from rotulus.core.values.credentials import Entry
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal


class InstalledPassport(NamedTuple):
    version: str
    passports: list[tuple[list[str], dict[str, Any]]]  # each with the callers that it was installed for
    revoked: frozenset[str]
    seed: bytes = b""  # of the store's own signing key


class PassportRegistry:
    def __init__(self, backend: Backend, clock: Callable[[], Instant]) -> None:
        self._backend, self._clock = backend, clock
        self._held = InstalledPassport("", [], frozenset())

    def held(self) -> InstalledPassport:
        """The current passports and revocations, so that a revocation applies at once. For checks, not for display."""
        held = self._held
        if passports.version_now(self._backend) != held.version:
            with self._backend.read() as session:
                version = passports.version(session)
                seed = passports.issuer_seed(session, create=False)
                held = self._held = InstalledPassport(
                    version, passports.list_passports(session), passports.revoked(session), seed
                )
        return held

    def issuer_seed(self, by: Principal) -> bytes:
        rules.require_operator(by, "use the store's signing key")
        with self._backend.read() as session:
            if seed := passports.issuer_seed(session, create=False):
                return seed
        with self._backend.write(0) as session:
            return passports.issuer_seed(session, create=True)

    def install(self, by: Principal, callers: list[str], document: dict[str, Any]) -> None:
        rules.require_operator(by, "install a passport")
        rules.require_writer(by)
        with self._backend.write(0) as session:
            passports.put(session, document["passport_id"], callers, document)
            audit.add(session, [self._done(by, "passport.installed", document["passport_id"])])

    def revoke(self, by: Principal, revoked_id: str) -> None:
        rules.require_operator(by, "revoke a passport")
        rules.require_writer(by)
        with self._backend.write(0) as session:
            passports.revoke(session, revoked_id, self._clock())
            audit.add(session, [self._done(by, "passport.revoked", revoked_id)])

    def _done(self, by: Principal, action: str, subject: str) -> Entry:
        return Entry(self._clock(), 0, by.actor, by.credential, action, "done", subject)
