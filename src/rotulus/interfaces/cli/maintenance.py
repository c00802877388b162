"""`verify`, `rebuild`, `move` and `workspace`."""

import click

from rotulus.backup import maintenance
from rotulus.core import workspaces
from rotulus.core.engine import OWNER
from rotulus.core.values.errors import StoreError
from rotulus.interfaces.api import paging, store
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import (
    Where,
    ask_passphrase,
    engine_for,
    json_option,
    open_store_target,
    print_json,
    where_options,
)

FAULTS_SHOWN_MAX = 10


@click.command()
@where_options
@json_option
def verify(where: Where, as_json: bool) -> None:
    """Check that the ledger is whole, and that the tables agree with it.

    The whole store is checked, whichever project is chosen.
    """
    with open_store_target() as target:
        found = store.verify(target)
    if as_json:
        print_json(found)
    if not found.ok:
        raise StoreError("\n  ".join(["The store is damaged:", *found.faults[:FAULTS_SHOWN_MAX]]), hint=found.remedy)
    if not as_json:
        held = f"{render.count(found.events, 'event')} in {render.count(found.workspaces, 'workspace')}"
        click.echo(f"The store is whole: {held}.")


@click.command()
@where_options
@json_option
def rebuild(where: Where, as_json: bool) -> None:
    """Build every table and index anew from the ledger.

    The whole store is rebuilt, whichever project is chosen.
    """
    with open_store_target() as target:
        events = store.rebuild(target).events
    if as_json:
        print_json({"events": events})
    else:
        click.echo(f"Replayed {render.count(events, 'event')}.")


@click.command()
@json_option
def move(as_json: bool) -> None:
    """Copy the SQLite store into the empty PostgreSQL database that ROTULUS_DATABASE_URL names.

    Stop the server first. The copy is verified, and the file is left as it is.
    """
    with engine_for() as engine:
        found = maintenance.move_into(engine, OWNER, ask_passphrase())
    if as_json:
        print_json(found)
    else:
        held = f"{render.count(found.events, 'event')} in {render.count(found.workspaces, 'workspace')}"
        click.echo(f"Copied and verified {held}. While ROTULUS_DATABASE_URL is set, Rotulus uses the database.")


@click.group()
def workspace() -> None:
    """List or delete workspaces."""


@workspace.command("list")
@json_option
def list_workspaces(as_json: bool) -> None:
    """List the store's workspaces, with their folders."""
    with open_store_target() as target:
        here = workspaces.list_projects(target.engine, OWNER) if isinstance(target, Local) else []
        roots = {space.id: root for space, root in here}
        found = [(space, roots.get(space.id)) for space in paging.all_items(store.list_workspaces, target)]
    if as_json:
        print_json([{"id": space.id, "name": space.name, "folder": root} for space, root in found])
    else:
        click.echo("\n".join(f"{space.name:<24} {root or ''}".rstrip() for space, root in found) or "No workspaces.")


@workspace.command("delete")
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def delete_workspace(name: str, yes: bool, as_json: bool) -> None:
    """Erase all that a workspace holds. Its context files stay as they are."""
    with open_store_target(name) as target:
        if not yes:
            click.confirm(f"Erase every record of {name}, for good?", abort=True, err=True)
        purged = store.delete_workspace(target).purged
    if as_json:
        print_json({"deleted": name, "purged": purged})
    else:
        click.echo(f"Deleted {name}.")
