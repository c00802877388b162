"""`verify`, `rebuild` and `workspace`."""

import click

from rotulus.doors.cli import render
from rotulus.doors.cli.options import Where, engine_for, json_option, print_json, where_options
from rotulus.engine import projects, upkeep
from rotulus.engine.core import OWNER
from rotulus.model.errors import StoreError

FAULTS_SHOWN_MAX = 10


@click.command()
@where_options
@json_option
def verify(where: Where, as_json: bool) -> None:
    """Check that the ledger is whole, and that the tables agree with it.

    The whole store is checked, whichever project is chosen.
    """
    with engine_for() as engine:
        found = upkeep.verify(engine, OWNER)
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
    with engine_for() as engine:
        events = upkeep.rebuild(engine, OWNER)
    if as_json:
        print_json({"events": events})
    else:
        click.echo(f"Replayed {render.count(events, 'event')}.")


@click.group()
def workspace() -> None:
    """List or delete workspaces."""


@workspace.command("list")
@json_option
def list_workspaces(as_json: bool) -> None:
    """List the store's workspaces, with their folders."""
    with engine_for() as engine:
        found = projects.listed(engine, OWNER)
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
    with engine_for() as engine:
        project = projects.named(engine, OWNER, name, create=False)
        if not yes:
            click.confirm(f"Erase every record of {name}, for good?", abort=True, err=True)
        purged = upkeep.delete_workspace(engine, OWNER, project.workspace)
    if as_json:
        print_json({"deleted": name, "purged": purged})
    else:
        click.echo(f"Deleted {name}.")
