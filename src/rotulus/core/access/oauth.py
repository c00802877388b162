"""Bearer tokens from an OAuth issuer, checked by issuer, audience and the keys that it publishes."""

import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2
import jwt

from rotulus.core.access.credentials import NAME_CHARS_MAX, not_accepted
from rotulus.core.io import proxies
from rotulus.core.values.errors import InvalidInput, Unreachable
from rotulus.core.values.time import SECOND
from rotulus.core.values.workspaces import Principal

KEYS_KEPT_SECONDS = 300
ASKED_APART_SECONDS = 5  # so that made-up key ids cannot have the issuer flooded
ANSWER_SECONDS_MAX = 5
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_SECONDS = 30


class Issuer:
    def __init__(self, url: str, audience: str, jwks_url: str) -> None:
        if not all(given.startswith(("https://", "http://")) for given in (url, audience)):
            hint = "The audience is the URL at which clients reach this server."
            raise InvalidInput("oauth.issuer and oauth.audience must both be URLs.", hint=hint)
        self.url, self.audience, self._jwks_url = url, audience, jwks_url
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._read_at = self._asked_at = float("-inf")
        self._asking = threading.Lock()

    def principal(self, token: str) -> Principal:
        """The principal for a token, with the rights that its scopes give. It is never an operator."""
        try:
            header, unchecked = jwt.get_unverified_header(token), jwt.decode(token, options={"verify_signature": False})
            if header.get("alg") not in _ALGORITHMS or unchecked.get("iss") != self.url:
                raise not_accepted()
            claims = jwt.decode(
                token, self._key(header.get("kid")).key, _ALGORITHMS, {"require": ["exp", "sub"]},
                audience=self.audience, issuer=self.url, leeway=_CLOCK_SKEW_SECONDS,
            )  # fmt: skip
        except (jwt.PyJWTError, TypeError, ValueError, RecursionError):  # a key of another type is a TypeError
            raise not_accepted() from None
        if not claims["sub"].isprintable() or not 0 < len(claims["sub"]) <= 2 * NAME_CHARS_MAX:
            raise not_accepted()
        told = claims.get("scope") or claims.get("scp") or ""
        scopes = [str(scope) for scope in told] if isinstance(told, list) else str(told).split()

        def named(kind: str) -> frozenset[str]:
            start = f"rotulus:{kind}:"
            return frozenset(s.removeprefix(start) for s in scopes if s.startswith(start) and s.isprintable())

        return Principal(
            "oauth:" + claims["sub"].replace("%", "%25").replace("/", "%2F"),
            workspaces=named("workspace"),
            roles=named("role"),
            councils=named("council"),
            tasks=named("task"),
            read_only="rotulus:write" not in scopes,
            person="rotulus:review" in scopes,
            until=int(claims["exp"]) * SECOND,
        )

    def _key(self, name: str | None) -> jwt.PyJWK:
        if name not in self._keys or time.monotonic() - self._read_at > KEYS_KEPT_SECONDS:
            with self._asking:
                if time.monotonic() - self._asked_at > ASKED_APART_SECONDS:
                    try:
                        self._keys = self._published()
                        self._read_at = self._asked_at = time.monotonic()
                    except (httpx2.HTTPError, httpx2.InvalidURL, jwt.PyJWTError, ValueError, LookupError, TypeError):
                        self._asked_at = time.monotonic()
                unsure = name not in self._keys or time.monotonic() - self._read_at > KEYS_KEPT_SECONDS
                if unsure and self._read_at < self._asked_at:
                    raise Unreachable("The OAuth issuer's keys cannot be read.", hint="Try again shortly.")
        if (key := self._keys.get(name)) is None:
            raise not_accepted()
        return key

    def _published(self) -> dict[str | None, jwt.PyJWK]:
        with proxies.client(self.url, ANSWER_SECONDS_MAX) as client:
            url = self._jwks_url or self._metadata(client)["jwks_uri"]
        with proxies.client(url, ANSWER_SECONDS_MAX) as client:
            keys = jwt.PyJWKSet(client.get(url).raise_for_status().json()["keys"]).keys
        return {key.key_id: key for key in keys} | ({None: keys[0]} if len(keys) == 1 else {})

    def _metadata(self, client: httpx2.Client) -> Any:
        """RFC 8414 puts its name before the issuer's path, and OpenID Connect after."""
        parts = urlsplit(self.url.rstrip("/"))
        origin = f"{parts.scheme}://{parts.netloc}"
        for path in (
            f"/.well-known/oauth-authorization-server{parts.path}",
            f"{parts.path}/.well-known/openid-configuration",
        ):
            with suppress(httpx2.HTTPStatusError, ValueError):
                found = client.get(origin + path).raise_for_status().json()
                if found["issuer"] == self.url:
                    return found
        raise LookupError("no metadata")
