"""Asking an OAuth token endpoint for tokens, by an authorization code or a refresh token (RFC 6749)."""

import base64
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from rotulus.core.values.errors import SourceError, Unauthenticated
from rotulus.documents.connectors.providers import OAuth, Reach, http

_CLIENT_ERRORS = ("invalid_client", "unauthorized_client", "incorrect_client_credentials", "redirect_uri_mismatch")


def request(reach: Reach, oauth: OAuth, client: Mapping[str, str], fields: Mapping[str, str]) -> dict[str, Any]:
    """The reply, which has an `access_token`. `client` has client-id, client-secret and perhaps token-url."""
    headers = {"Accept": "application/json", **oauth.headers}
    if oauth.basic_json:
        pair = base64.b64encode(f"{client['client-id']}:{client['client-secret']}".encode()).decode()
        headers |= {"Authorization": f"Basic {pair}", "Content-Type": "application/json"}
        body = json.dumps(fields)
    else:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        body = urlencode({**fields, "client_id": client["client-id"], "client_secret": client["client-secret"]})
    answer = http.request(reach, client.get("token-url", oauth.token_url), headers=headers, body=body.encode())
    found = http.as_json(answer)
    token = found.get("access_token")
    if answer.status == 200 and token and isinstance(token, str) and token.isascii() and token.isprintable():
        return found
    cause = str(found.get("error") or found.get("code") or "")[:60]  # GitHub sends its errors with status 200
    if cause in _CLIENT_ERRORS or answer.status == 401:
        hint = "Check the client's id, secret and redirect URI."
        raise Unauthenticated(f"The provider does not accept the OAuth client: {cause or answer.status}.", hint=hint)
    if cause:
        raise Unauthenticated(f"The grant has expired or was revoked: {cause}.", hint="Sign in again.")
    raise SourceError(f"The provider answered {answer.status} with no token.", hint="Try again later.")
