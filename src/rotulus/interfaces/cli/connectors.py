"""`connector`: documents that follow a folder, a repository, a website or a service."""

import os
import re
import sys
from typing import Any

import click

from rotulus.core.values.errors import InvalidInput, SourceError
from rotulus.documents.connectors.service import Connector
from rotulus.interfaces.api import connectors
from rotulus.interfaces.api.target import Local, Target
from rotulus.interfaces.cli import connector_sign_in, render
from rotulus.interfaces.cli.options import Where, json_option, open_store_target, open_target, print_json, where_options

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def _seconds(context: click.Context, option: click.Parameter, value: str | None) -> int | None:
    if value in (None, "never"):
        return None if value is None else 0
    if not (found := re.fullmatch(r"([0-9]{1,9})([dhms]?)", value or "")):
        raise click.BadParameter("Write it as 30s, 15m, 6h, 1d or never.")
    return int(found[1]) * _UNITS[found[2] or "s"]


_pairs = click.argument("pairs", nargs=-1, metavar="[OPTION=VALUE]...")
_every = click.option(
    "--every", metavar="TIME", callback=_seconds, help="How often a server syncs it, as 15m; or never."
)
_limit = click.option("--limit", type=int, help="The most documents that it adds.")


@click.group()
def connector() -> None:
    """Keep documents level with a folder, a repository, a website, S3, GitHub, Notion or Google Drive."""


@connector.command()
@json_option
def providers(as_json: bool) -> None:
    """List the kinds of source, each with its options."""
    with open_store_target() as target:
        found = connectors.list_connector_providers(target)
    if as_json:
        return print_json(found)
    for one in found:
        click.echo(f"{one.name} (every {_span(one.every)})")
        for option in one.options:
            marks = ", ".join((["required"] if option.required else []) + (["secret"] if option.secret else []))
            click.echo(f"  {option.name:18} {option.about}" + (f" ({marks})" if marks else ""))
    return None


@connector.command()
@click.argument("provider")
@_pairs
@_every
@_limit
@click.option("--learn", is_flag=True, help="Its documents are by or about the person: draw memories from them.")
@where_options
@json_option
def add(provider: str, pairs: tuple[str, ...], where: Where, as_json: bool, **options: Any) -> None:
    """Add one, and sync it. The value - is asked for, or read from standard input, as a secret should be.

    With no token, GitHub, Notion and Google Drive give a link for signing in.
    """
    with open_target(where, create=True, embed=True) as target:
        added = connectors.add_connector(target, provider, config=_config(target, pairs), **options, wait=True)
        if added.pending:
            added = connector_sign_in.sign_in_and_sync(target, added)
    _report([added], added if as_json else None)


@connector.command("sign-in")
@click.argument("id")
@where_options
@json_option
def sign_in(id: str, where: Where, as_json: bool) -> None:
    """Sign in again, after access has expired or was revoked, and sync. Its documents stay."""
    with open_target(where, embed=True) as target:
        done = connector_sign_in.sign_in_and_sync(target, connectors.sign_in_connector(target, id))
    _report([done], done if as_json else None)


@connector.command()
@click.argument("provider")
@_pairs
@json_option
def client(provider: str, pairs: tuple[str, ...], as_json: bool) -> None:
    """Show or set the OAuth client through which users sign in: client-id=ID client-secret=-"""
    with open_store_target(create=True) as target:
        found = connectors.change_connector_client(target, provider, config=_config(target, pairs))
    state = f"The client is {found.client_id}." if found.client_id else "No client is set."
    print_json(found) if as_json else click.echo(f"{state} Its redirect URI must be {found.redirect_uri}")


@connector.command()
@click.argument("id")
@_pairs
@_every
@_limit
@where_options
@json_option
def change(id: str, pairs: tuple[str, ...], where: Where, as_json: bool, **options: Any) -> None:
    """Change its options, and sync it. An empty value takes an option away."""
    with open_target(where, embed=True) as target:
        changed = connectors.change_connector(target, id, config=_config(target, pairs), **options, wait=True)
    _report([changed], changed if as_json else None)


@connector.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@where_options
@json_option
def sync(ids: tuple[str, ...], where: Where, as_json: bool) -> None:
    """Sync these now, or all of the workspace's."""
    with open_target(where, embed=True) as target:
        asked = ids or [one.id for one in connectors.list_connectors(target) if not one.pending]
        done = [connectors.sync_connector(target, id, wait=True) for id in asked]
    _report(done, done if as_json else None)


@connector.command("list")
@where_options
@json_option
def list_connectors(where: Where, as_json: bool) -> None:
    """List them, each with its last sync."""
    with open_target(where) as target:
        found = connectors.list_connectors(target)
    print_json(found) if as_json else click.echo(_lines(found))


@connector.command()
@click.argument("id")
@click.option("--keep-documents", is_flag=True, help="Leave its documents, which then no longer follow the source.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@where_options
@json_option
def remove(id: str, keep_documents: bool, yes: bool, where: Where, as_json: bool) -> None:
    """Remove it with its secrets and its documents."""
    with open_target(where) as target:
        if not yes and not keep_documents:
            shown = _lines([connectors.get_connector(target, id)])
            click.confirm(f"{shown}\nRemove it, and erase its documents?", abort=True, err=True)
        gone = connectors.remove_connector(target, id, keep_documents=keep_documents)
    told = f"Removed {id}, and deleted {render.count(gone.documents_deleted, 'document')}."
    print_json(gone) if as_json else click.echo(told)


def _config(target: Target, pairs: tuple[str, ...]) -> dict[str, str]:
    config = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise click.UsageError("Write each option as OPTION=VALUE. `rotulus connector providers` lists them.")
        if value == "-":
            value = click.prompt(name, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
        if name in ("path", "repository") and value and isinstance(target, Local) and not re.search("://|@.*:", value):
            value = os.path.abspath(os.path.expanduser(value))
            if not os.path.isdir(value):
                raise InvalidInput(f"{value} is not a folder.", hint=f"Check {name}=.")
        config[name] = value
    return config


def _report(synced: list[Connector], as_json: object) -> None:
    click.echo(_lines(synced)) if as_json is None else print_json(as_json)
    if failed := [one.id for one in synced if one.runs and one.runs[0].status == "failed"]:
        is_refused = any(one.signed_in_at and one.runs[0].code == "unauthenticated" for one in synced if one.runs)
        hint = f"`rotulus connector {'sign-in' if is_refused else 'change'}` can mend it."
        raise SourceError(f"The sync of {', '.join(failed)} failed.", hint=hint)


def _lines(found: list[Connector]) -> str:
    lines = []
    for one in found:
        config = " ".join(f"{name}={value}" for name, value in one.config.items())
        schedule = f"every {_span(one.every)} while a server runs" if one.every else "on request"
        lines.append(f"{one.id}  {one.provider} {config} ({render.count(one.documents, 'document')}; {schedule})")
        if one.pending:
            lines.append(f"  Nobody has signed in yet: rotulus connector sign-in {one.id}")
        for run in one.runs[:1]:
            counts = {"added": run.added, "updated": run.updated, "deleted": run.deleted, "failed": run.failed}
            told = [f"{n:,} {what}" for what, n in (counts | {"over the limit": run.over_limit}).items() if n]
            lines.append(f"  {run.started:%Y-%m-%d %H:%M} UTC, {run.status}: {', '.join(told) or 'no change'}")
            if run.error:
                lines.append(f"  {run.error}")
            lines += [f"  {item.name}: {item.error}" for item in run.failures]
    return "\n".join(lines) or "There are no connectors."


def _span(seconds: int) -> str:
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if seconds % size == 0)
