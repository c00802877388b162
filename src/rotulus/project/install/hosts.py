"""Planning and making the changes of `host install` and `host uninstall`."""

import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rotulus.core import credentials
from rotulus.core.engine import Engine
from rotulus.core.server_client import Server
from rotulus.core.values.errors import InvalidInput, RotulusError, Unreachable
from rotulus.core.values.workspaces import Principal
from rotulus.project.install import program
from rotulus.project.install.file_edits import Draft, Drafts
from rotulus.project.install.host_settings import NAME, Host
from rotulus.project.install.setup import Change

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CHECK_SECONDS = 10.0
_KEY_TO_COME = "(a new key)"
_STATE = {
    "connection.json": "server and key",
    "tools.json": "tools, until the server gives its own",
    "mirrored.json": "what was mirrored",
    "outbox": "unsent posts",
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """What is not given stays as it was installed."""

    url: str | None = None
    key: str | None = None
    workspace: str | None = None
    actor: str | None = None
    roles: Sequence[str] = ()


@dataclass
class Plan:
    host: Host
    drafts: Drafts
    connection: dict[str, Any]  # what connection.json is to hold
    new_key: Principal | None = None
    old_key: str | None = None  # the id of one to revoke
    discarded: dict[Path, str] = field(default_factory=dict)  # files and folders, with what they are

    def changes(self) -> list[Change]:
        """Only the host's settings are shown line by line: the rest is Rotulus's own, and holds the key."""
        edits = [
            (d.path, d.change, tuple(d.purposes), d.diff() if d.path == self.host.config else "")
            for d in self.drafts.changed()
        ]
        edits += [(path, "remove", (what,), "") for path, what in self.discarded.items()]
        return [Change(path=str(p), owner=self.host.title, change=c, purposes=why, diff=d) for p, c, why, d in edits]


def plan_install(
    engine: Engine,
    principal: Principal,
    host: Host,
    wish: Options,
    *,
    usual_url: str,
    usual_workspace: Callable[[], str],
    tools: Sequence[Mapping[str, Any]],
) -> Plan:
    """Plan the installation. The host uses `tools` until it has fetched the server's own list."""
    drafts, folder = Drafts(), host.home / NAME
    config, file = drafts.of(host.config, host.title, 0o600), _connection_file(drafts, host)
    chosen, before = host.chosen(config), _read(file)
    plan = Plan(host, drafts, before | ({} if chosen == NAME else {"replaced": chosen}))
    held = _own_key(engine, principal, before)
    if wish.key is not None:
        _take_key(plan, wish)
    elif wish != Options() or not before.get("key") or before.get("key_id"):
        _make_key(engine, plan, wish, held, usual_url, usual_workspace)
    plan.old_key = held.id if held and plan.connection["key"] != before["key"] else None
    if any(before.get(part) not in (None, plan.connection.get(part)) for part in ("workspace", "actor")):
        plan.discarded = _present({folder / name: _STATE[name] for name in ("outbox", "mirrored.json")})

    for source in sorted((resources.files("rotulus.integrations") / host.name).iterdir(), key=lambda s: s.name):
        if source.is_file():
            copy = drafts.of(host.home / host.plugins / NAME / source.name, host.title)
            copy.edit(source.read_text(encoding="utf-8"), "plugin")
    if not (saved := drafts.of(folder / "tools.json", host.title, 0o600)).text:
        saved.edit(json.dumps(tools, indent=2), _STATE["tools.json"])
    plan.connection["screen"] = [*program.installed(engine.home).words, "host", "screen"]
    file.edit(_spelled(plan.connection), _STATE["connection.json"])
    drafts.by_hand += host.connect(config, folder)

    if chosen not in (None, "", "none", NAME):
        drafts.by_hand.append(f"{host.title} has one memory, so {chosen} is now off. Uninstalling brings it back.")
    if plan.connection.get("key_id"):
        port = "" if plan.connection["url"] == usual_url else f" --port {urlsplit(plan.connection['url']).port or 80}"
        drafts.by_hand.append(f"Keep `rotulus serve{port}` running. Without it, {host.title} works with no memory.")
    if not host.home.is_dir():
        drafts.by_hand.append(f"{host.home} was not there: set up {host.title}, or name its folder with --folder.")
    elif drafts.changed():
        drafts.by_hand.append(f"Restart {host.title}, if it is running.")
    return plan


def plan_uninstall(engine: Engine, principal: Principal, host: Host) -> Plan:
    drafts, folder = Drafts(), host.home / NAME
    before = _read(_connection_file(drafts, host))
    host.disconnect(drafts.of(host.config, host.title), before.get("replaced"))
    held = _own_key(engine, principal, before)
    waiting = len(list(folder.glob("outbox/*.json")))
    kept = _STATE | {"outbox": f"unsent posts: {waiting}"}  # by name, since the folder may hold something else too
    discarded = _present({host.home / host.plugins / NAME: "plugin"} | {folder / n: what for n, what in kept.items()})
    if before.get("key") and not before.get("key_id"):
        drafts.by_hand.append(f"Revoke its key on {before.get('url')}, unless something else uses it.")
    if discarded:
        drafts.by_hand.append(f"Restart {host.title}, if it is running.")
    return Plan(host, drafts, before, None, held.id if held else None, discarded)


def apply(engine: Engine, principal: Principal, plan: Plan) -> None:
    """The host's settings never name a plugin that is not there: they are written after it, and before its removal."""
    file, made = _connection_file(plan.drafts, plan.host), None
    if plan.new_key:
        made = credentials.create_key(engine, principal, plan.new_key, None)
        plan.connection |= {"key": made.key, "key_id": made.id}
        file.text = _spelled(plan.connection)
    try:
        with suppress(OSError):  # writing it says what is wrong
            if file.change:
                file.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            file.path.chmod(0o600)
        for draft in sorted(plan.drafts.changed(), key=lambda d: (d.path == plan.host.config, d is file)):
            draft.write()
            made = None if draft is file else made
    finally:
        if made:  # nobody holds it
            credentials.revoke(engine, principal, made.id)
    if plan.old_key:
        credentials.revoke(engine, principal, plan.old_key)
    for path in plan.discarded:
        try:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        except OSError as error:
            raise InvalidInput(f"{path} cannot be removed: {error.strerror}.", hint="Remove it by hand.") from error
    with suppress(OSError):  # if it is empty
        file.path.parent.rmdir()


def _require_local_server(url: str, team_server: Server | None) -> None:
    if team_server or urlsplit(url).hostname not in _LOOPBACK:
        url = team_server.url if team_server else url
        hint = f"Give --url {url} and --key, with a key from `rotulus token create --agent` there."
        raise InvalidInput(f"{url} would not accept a key from this machine's store.", hint=hint)


def _make_key(
    engine: Engine,
    plan: Plan,
    wish: Options,
    held: credentials.Key | None,
    usual_url: str,
    usual_workspace: Callable[[], str],
) -> None:
    before = plan.connection
    if before.get("key") and not before.get("key_id") and not wish.url:
        hint = f"Give --url and --key again. For this machine's store, give --url {usual_url} alone."
        raise InvalidInput(f"{plan.host.title} has a key to {before.get('url')}, which was not made here.", hint=hint)
    before = before if before.get("key_id") else {}
    url = Server(wish.url or before.get("url") or usual_url, _KEY_TO_COME, None).url
    workspace = wish.workspace or before.get("workspace") or usual_workspace()
    _require_local_server(url, None if wish.url or before else engine.server_of(workspace))
    actor = wish.actor or before.get("actor") or plan.host.name
    roles = sorted({role for role in wish.roles or before.get("roles", ()) if role})
    plan.connection |= {"url": url, "workspace": workspace, "actor": actor, "roles": roles}
    if not held or (held.actor, held.workspaces, list(held.roles)) != (actor, (workspace,), roles):
        plan.new_key = Principal(actor, False, frozenset([workspace]), frozenset(roles), person=False)
        plan.connection |= {"key": _KEY_TO_COME, "key_id": _KEY_TO_COME}


def _take_key(plan: Plan, wish: Options) -> None:
    if not wish.url or wish.actor or wish.roles:
        raise InvalidInput("--key goes with --url, and has its own actor and roles.", hint="Give those two alone.")
    key, say = (wish.key or "").strip(), plan.drafts.by_hand.append
    with closing(Server(wish.url, key, None, _CHECK_SECONDS)) as server:
        same = plan.connection.get("key") == key
        for part in () if same else ("key_id", "workspace", "actor", "roles"):
            plan.connection.pop(part, None)
        plan.connection |= {"url": server.url, "key": key} | ({"workspace": wish.workspace} if wish.workspace else {})
        if server.url.startswith("http:") and urlsplit(server.url).hostname not in _LOOPBACK:
            say(f"The key and every turn travel to {server.url} unencrypted: use https.")
        try:
            rights = server.call("GET", "/me")
        except Unreachable as error:
            say(f"{error.message} Run this again when it does, to have the key checked.")
            return
    reached, named = rights["workspaces"], plan.connection.get("workspace")
    if not (named or len(reached) == 1) or (named and named not in reached and not rights["operator"]):
        reach = "every workspace" if rights["operator"] else ", ".join(reached)
        raise InvalidInput(f"The key reaches {reach}.", hint="Name the one for this host with --workspace.")
    plan.connection |= {"workspace": named or reached[0], "actor": rights["actor"], "roles": rights["roles"]}
    if rights["operator"] or not rights["agent"]:
        say("This key has more rights than an agent needs. Make one with `rotulus token create --agent`.")


def _own_key(engine: Engine, principal: Principal, connection: Mapping[str, Any]) -> credentials.Key | None:
    """The key that an earlier run made, if it still works."""
    with suppress(RotulusError):
        if connection.get("key_id"):
            engine.gate.credentials().principal(str(connection.get("key")))
            return next((key for key in credentials.keys(engine, principal) if key.id == connection["key_id"]), None)
    return None


def _connection_file(drafts: Drafts, host: Host) -> Draft:
    return drafts.of(host.home / NAME / "connection.json", host.title, 0o600)


def _read(file: Draft) -> dict[str, Any]:
    """It is Rotulus's own, so a broken one is made anew."""
    with suppress(ValueError):
        if isinstance(found := json.loads(file.text), dict):
            return found
    return {}


def _spelled(connection: Mapping[str, Any]) -> str:
    return json.dumps(connection, indent=2, sort_keys=True) + "\n"


def _present(paths: Mapping[Path, str]) -> dict[Path, str]:
    return {path: what for path, what in paths.items() if os.path.lexists(path)}
