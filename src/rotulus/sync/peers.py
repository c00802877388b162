"""Replication between servers: each pulls from the peers that its operator has named."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from rotulus.core import status_facts
from rotulus.core.access import rules
from rotulus.core.access.egress import Route, Surface
from rotulus.core.engine import OWNER, Engine
from rotulus.core.server_client import Server
from rotulus.core.settings import spaces
from rotulus.core.settings.config import write_private
from rotulus.core.values.errors import InvalidInput, NotFound, RotulusError
from rotulus.core.values.time import SECOND
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.sync import cursors, team, views
from rotulus.sync.exchange import Exchange, Refusal, Transport

FILE = "peers.json"
EVERY_SECONDS = 5
SUCCEEDED, FAILED = "replication-succeeded", "replication-failed"
_ANSWER_SECONDS_MAX = 60.0


class _Peer(NamedTuple):
    workspace: str
    url: str
    key: str
    theirs: str  # the workspace's name there

    @property
    def name(self) -> str:
        return f"peer:{self.url} {self.theirs}"


@dataclass(frozen=True, kw_only=True)
class Peer:
    url: str
    workspace: str  # its name there
    synced_at: datetime | None
    error: str


def add(engine: Engine, principal: Principal, workspace: Workspace, url: str, key: str, theirs: str) -> views.Outcome:
    """Add a peer. It is saved only if a first pull works."""
    rules.require_operator(principal, "add a peer")
    peer = _Peer(workspace.name, Server(url, key, theirs).url, key.strip(), theirs or workspace.name)
    outcome = _pull(engine, workspace, peer)
    _keep(engine, [*(one for one in _every(engine) if one[:2] != peer[:2]), peer])
    return outcome


def remove(engine: Engine, principal: Principal, workspace: Workspace, url: str) -> None:
    """Remove a peer. The records that came from it stay."""
    rules.require_operator(principal, "remove a peer")
    known = _every(engine)
    left = [peer for peer in known if (peer.workspace, peer.url) != (workspace.name, url.rstrip("/"))]
    if left == known:
        raise NotFound(f"{url} is no peer of {workspace.name}.", hint="`rotulus sync peer list` shows those there are.")
    _keep(engine, left)


def list_peers(engine: Engine, principal: Principal, workspace: Workspace) -> list[Peer]:
    rules.require_operator(principal, "list peers")
    own = [
        (peer, cursors.read(engine, workspace, peer.name))
        for peer in _every(engine)
        if peer.workspace == workspace.name
    ]
    return [
        Peer(url=peer.url, workspace=peer.theirs, synced_at=cursors.moment(note, "at"), error=note.get("error", ""))
        for peer, note in own
    ]


def pull_due(engine: Engine) -> list[Workspace]:
    """Pull from each peer that was not asked lately. Returns the workspaces that changed."""
    changed = []
    for peer in _every(engine):
        workspace = engine.gate.workspace(OWNER, peer.workspace, create=False)
        note, now = cursors.read(engine, workspace, peer.name) if workspace else {}, engine.clock()
        if workspace and cursors.is_due(note, now) and not 0 <= now - note.get("at", 0) < EVERY_SECONDS * SECOND:
            try:
                changed += [workspace] if _pull(engine, workspace, peer).received else []
            except RotulusError as error:
                cursors.write(engine, workspace, peer.name, cursors.failed(note, error, engine.clock()))
                if note.get("error") != str(error):
                    fields = {"peer": peer.url, "code": error.code, "reason": error.message}
                    status_facts.append(engine, OWNER, workspace, FAILED, fields, subject=peer.url)
    return changed


def _pull(engine: Engine, workspace: Workspace, peer: _Peer) -> views.Outcome:
    exchange = Exchange(engine, workspace, Transport(peer.name, Route(Surface.REPLICATION), entries=True))
    policies, members = spaces.terms(engine, workspace.name).policies, team.members(engine, workspace.name)
    sender = members._replace(
        principal=members.principal._replace(cleared=True),
        spaces=frozenset(space for space, policy in policies.items() if policy.replicates),
        sealed=frozenset(space for space, policy in policies.items() if policy.sealed),
    )
    before, server = (
        cursors.read(engine, workspace, peer.name),
        Server(peer.url, peer.key, peer.theirs, _ANSWER_SECONDS_MAX),
    )
    page: dict[str, Any] = {"next": before.get("cursor", ""), "until": "", "more": True}
    page["access"] = before.get("access", "") if before.get("stamp") == exchange.stamp else ""
    taken, refused = 0, list[Refusal]()
    try:
        while page["more"] and not engine.stopping.is_set():
            asked = {"after": page["next"], "until": page["until"], "access": page["access"]}
            page = server.call("POST", "/sync/pull", body=json.dumps(asked).encode())
            intake = exchange.receive(page["events"], sender)
            taken, refused = taken + intake.taken, refused + intake.refused
            reached = {"cursor": page["next"], "access": page["access"], "stamp": exchange.stamp}
            cursors.write(engine, workspace, peer.name, reached | cursors.succeeded(engine.clock()))
    finally:
        server.close()
    if taken or refused or before.get("error") or not before:
        fields = {"peer": peer.url, "events": taken, "refused": len(refused)}
        status_facts.append(engine, OWNER, workspace, SUCCEEDED, fields, subject=peer.url)
    return views.Outcome(way="peer", where=peer.url, received=taken, refused=tuple(refused))


def _every(engine: Engine) -> list[_Peer]:
    path = engine.home / FILE
    try:
        return [_Peer(**fields) for fields in json.loads(path.read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError) as error:
        raise InvalidInput(f"{path} cannot be read.", hint="Remove it, and add the peers again.") from error


def _keep(engine: Engine, peers: list[_Peer]) -> None:
    write_private(engine.home / FILE, json.dumps([peer._asdict() for peer in peers], indent=2))
