"""`token`, `grant` and `audit`."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from rotulus.core.credentials import Key
from rotulus.core.values.limits import PAGE_ITEMS_MAX
from rotulus.interfaces.api import credentials, paging, store
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import json_option, open_store_target, print_json, to_moment, to_start

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def expiry(context: click.Context, option: click.Parameter, value: str | None) -> datetime | None:
    if span := re.fullmatch(r"([0-9]{1,6})([smhd])", value or ""):
        return datetime.now(UTC) + timedelta(**{_UNITS[span[2]]: int(span[1])})
    return to_moment(context, option, value)


@click.group()
def token() -> None:
    """Create, list or revoke the keys to a server."""


@token.command("create")
@click.option("--actor", required=True, metavar="NAME", help="Whom the key stands for.")
@click.option("--workspace", "workspaces", multiple=True, metavar="NAME", help="One that it reaches; it is created.")
@click.option("--role", "roles", multiple=True, metavar="NAME", help="Lets it see and write role:NAME.")
@click.option("--council", "councils", multiple=True, metavar="NAME", help="Likewise for council:NAME.")
@click.option("--task", "tasks", multiple=True, metavar="NAME", help="Likewise for task:NAME.")
@click.option("--operator", is_flag=True, help="It reaches every workspace and record, and manages keys.")
@click.option("--read-only", is_flag=True, help="It changes nothing.")
@click.option("--agent", is_flag=True, help="It may state and flag facts, but not approve, reject or forget them.")
@click.option("--expires", metavar="DATE|30d|12h", callback=expiry, help="When it ends. Default: never.")
@json_option
def create_token(as_json: bool, **wanted: Any) -> None:
    """Print a new key. It is stored hashed, so it cannot be shown again."""
    with open_store_target(create=True) as target:
        made = credentials.create_key(target, **wanted)
    if as_json:
        print_json(made)
    else:
        click.echo(made.key)


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the keys, without their secrets."""
    with open_store_target() as target:
        keys = paging.all_items(credentials.list_keys, target)
    if as_json:
        print_json(keys)
    else:
        click.echo("\n".join(map(_key_line, keys)) or "No keys. `rotulus token create` makes one.")


@token.command("revoke")
@click.argument("id")
@json_option
def revoke_token(id: str, as_json: bool) -> None:
    """End a key at once, with the capabilities that it minted. ID is its id, or the key itself."""
    with open_store_target() as target:
        key = credentials.revoke_key(target, id.split("_")[1] if id.count("_") == 2 else id)
    if as_json:
        print_json(key)
    else:
        click.echo(_key_line(key))


@click.group()
def grant() -> None:
    """Let one workspace read another."""


@grant.command("add")
@click.argument("reader")
@click.argument("source")
@json_option
def add_grant(reader: str, source: str, as_json: bool) -> None:
    """Let the members of READER read what all members of SOURCE may."""
    with open_store_target() as target:
        done = credentials.add_grant(target, reader, source)
    print_json(done) if as_json else click.echo(f"{reader} may read {source}.")


@grant.command("revoke")
@click.argument("reader")
@click.argument("source")
@json_option
def revoke_grant(reader: str, source: str, as_json: bool) -> None:
    """End a grant at once."""
    with open_store_target() as target:
        done = credentials.revoke_grant(target, reader, source)
    print_json(done) if as_json else click.echo(f"{reader} may not read {source}.")


@grant.command("list")
@json_option
def list_grants(as_json: bool) -> None:
    """List the grants."""
    with open_store_target() as target:
        grants = paging.all_items(credentials.list_grants, target)
    if as_json:
        print_json(grants)
    else:
        click.echo("\n".join(f"{one.reader} may read {one.source}" for one in grants) or "No grants.")


@click.command()
@click.option("--workspace", metavar="NAME", help="Only this one. Default: all.")
@click.option("--actor", metavar="NAME", help="Only what they did.")
@click.option("--subject", metavar="ID", help="Only what concerns this record or key, by its whole id.")
@click.option("--since", metavar="DATE", callback=to_start, help="From the start of that day (UTC).")
@click.option("--refused", is_flag=True, help="Only refusals.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="The most to list.")
@json_option
def audit(workspace: str | None, limit: int, as_json: bool, **only: Any) -> None:
    """Show writes and refusals, newest first. The log holds no remembered text."""
    with open_store_target(workspace) as target:
        page = store.list_audit(target, limit=min(limit, PAGE_ITEMS_MAX), **only)
        entries = list(page.items)
        while page.next and len(entries) < limit:
            page = store.list_audit(target, limit=min(limit - len(entries), PAGE_ITEMS_MAX), cursor=page.next, **only)
            entries += page.items
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        what = " ".join(filter(None, (entry.action.removesuffix(".v1"), entry.subject)))
        outcome = "" if entry.outcome == "done" else f"  REFUSED: {entry.outcome}"
        times = f" ({entry.times:,} times)" if entry.times > 1 else ""
        who = f"{entry.actor or '-':<12}  {entry.workspace or '-':<12}"
        click.echo(f"{entry.at:%Y-%m-%d %H:%M:%S}  {who}  {what}{outcome}{times}")
    if not entries:
        click.echo("No entries.")


def _key_line(key: Key) -> str:
    groups = {"role": key.roles, "council": key.councils, "task": key.tasks}
    parts = ["operator" if key.operator else " ".join(key.workspaces)]
    parts += [f"{kind}:{name}" for kind, names in groups.items() for name in names]
    parts += (["read-only"] if key.read_only else []) + (["agent"] if key.agent else [])
    parts += [f"until {render.day(key.expires)}"] if key.expires else []
    parts += [f"revoked {render.day(key.revoked)}"] if key.revoked else []
    return f"{key.id}  {key.actor:<16}  {', '.join(parts)}"
