"""Signing in to a connector: OAuth's authorization-code flow, with PKCE where the provider has it."""

import base64
import secrets
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import AGENT, Engine
from rotulus.core.text import screen
from rotulus.core.values.errors import InvalidInput, RotulusError, SourceError, Unreachable
from rotulus.core.values.workspaces import Workspace
from rotulus.documents.connectors import clients, grants, links, picker, registry, state
from rotulus.documents.connectors.state import GRANT, SIGN_IN, ConnectorState


class Outcome(NamedTuple):
    next_url: str  # where the browser goes now, if anywhere
    error: RotulusError | None = None


def create_link(
    engine: Engine, writing: WriteTransaction, workspace: Workspace, one: ConnectorState, return_url: str
) -> None:
    client = clients.require(engine, one.provider)
    client.require_same_urls(one.config)
    token, redirect_uri = links.new_token(engine, workspace, one.id), links.redirect_uri(engine, one.provider)
    query = {"client_id": client.config["client-id"], "redirect_uri": redirect_uri, "response_type": "code"}
    query |= {**client.oauth.parameters, "state": token}
    values = {"token": token, "return-url": return_url, "redirect_uri": redirect_uri}
    if client.oauth.pkce:
        values["code_verifier"] = secrets.token_urlsafe(48)
        challenge = base64.urlsafe_b64encode(sha256(values["code_verifier"].encode()).digest()).decode().rstrip("=")
        query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
    url = _with_query(client.config.get("authorize-url", client.oauth.authorize_url), query)
    links.save(engine, writing, one.id, SIGN_IN, values | {"url": url})


def finish(engine: Engine, provider: str, query: Mapping[str, str]) -> Outcome:
    """Take the provider's redirect, store the grant and queue a sync. Without a valid state, nothing is done.

    If the provider cannot give tokens just now, this raises, and the same redirect may be sent again.
    """
    link = links.open_link(engine, query.get("state", ""), SIGN_IN)
    if link.connector.provider != provider:
        raise InvalidInput("This link is for another provider.", hint="Check the client's redirect URI.")
    links.spend(engine, link, SIGN_IN)
    return_url = link.values["return-url"]
    try:
        grant = _exchange_code(engine, link, query)
    except (Unreachable, SourceError) as error:
        links.restore(engine, link, SIGN_IN)
        kind = type(error) if isinstance(error, Unreachable) else Unreachable
        raise kind(error.message, hint="Nothing is lost: load this page again in a minute.") from None
    except RotulusError as error:
        code = "access_denied" if query.get("error") == "access_denied" else "sign_in_failed"
        return Outcome(return_url and _with_query(return_url, {"error": code}), error)
    with engine.gate.write(AGENT, link.workspace) as writing:
        one = state.get(writing, link.connector.id)
        state.put_part(writing, one.id, GRANT, grant)
        one.pending, one.sealed = False, ""  # the grant replaces a token that was given as an option
        state.queue_sync_after_change(writing, one)
        selectable = registry.named(provider).selectable
        if one.config.get("sync-scope") == "selected" and not any(name in one.config for name in selectable):
            return Outcome(picker.save_link(engine, writing, link.workspace, one.id, return_url).url)
    return Outcome(return_url)


def _exchange_code(engine: Engine, link: links.Opened, query: Mapping[str, str]) -> dict[str, Any]:
    from rotulus.documents.connectors.providers import token_endpoint

    if "error" in query or not query.get("code"):
        cause = screen.text(query.get("error", "no code"))[:60]
        raise InvalidInput(f"Access was not granted: {cause}.", hint="Sign in again, and allow it.")
    client = clients.require(engine, link.connector.provider)
    client.require_same_urls(link.connector.config)
    fields = {"grant_type": "authorization_code", "code": query["code"]}
    fields |= {name: link.values[name] for name in ("redirect_uri", "code_verifier") if name in link.values}
    reply = token_endpoint.request(grants.single_attempt(engine), client.oauth, client.config, fields)
    needed = client.oauth.needed_scope
    if needed and needed not in str(reply.get("scope", needed)).split():
        raise InvalidInput("Permission to read was not granted.", hint="Sign in again, and tick its box.")
    account = screen.text(str(reply.get("workspace_name") or ""))[:200] or None
    return grants.stored_tokens(engine, reply) | {"client": client.identity, "at": engine.clock(), "account": account}


def _with_query(url: str, query: Mapping[str, str]) -> str:
    from rotulus.core.io import web

    return str(web.parsed(url).copy_merge_params(dict(query)))
