"""`backup` and `restore`."""

import sys
from datetime import datetime

import click

from rotulus.backup import backups
from rotulus.core.engine import OWNER
from rotulus.core.settings.config import default_home
from rotulus.interfaces.cli import progress, render
from rotulus.interfaces.cli.options import ask_passphrase, engine_for, json_option, print_json


@click.command()
@click.argument("place")
@json_option
def backup(place: str, as_json: bool) -> None:
    """Write a verified copy of the whole store into the folder PLACE, or to s3://BUCKET/PREFIX.

    The store stays in use meanwhile.
    """
    with engine_for() as engine:
        made = backups.make(engine, OWNER, place)
        if engine.may_have_server():
            engine.notice("This is a backup of this machine's store. A server's is made on the server.")
    held = f"{render.count(made.events or 0, 'event')} in {render.count(made.workspaces or 0, 'workspace')}"
    secrecy = (
        "It is encrypted as the store is." if made.encrypted else "It is not encrypted, and holds all that is personal."
    )
    return print_json(made) if as_json else click.echo(f"Backed up and verified {held}: {made.place}\n{secrecy}")


@click.command()
@click.argument("place")
@click.option("--yes", is_flag=True, help="Do not ask before undoing what is newer than the backup.")
@json_option
def restore(place: str, yes: bool, as_json: bool) -> None:
    """Put the store back as it was in the backup at PLACE, or in the newest in that folder.

    What the store has forgotten since stays forgotten, and its keys and passports stay as they are now.
    """
    from rotulus.backup.restore import Restore

    def agree(created: datetime, undone: int) -> None:
        if yes:
            return
        loss = f"undoes {render.count(undone, 'later event')}" if undone else "sets the damaged store aside"
        click.echo(f"Restoring the backup of {created:%Y-%m-%d %H:%M} UTC {loss}.", err=True)
        if not sys.stdin.isatty():
            raise click.UsageError("Nothing was changed. Add --yes to go ahead.")
        click.confirm("Go ahead?", abort=True, err=True)

    with progress.on_terminal() as told:
        done = Restore(default_home().absolute(), place, ask_passphrase(), told).run(agree)
    if as_json:
        return print_json(done)
    held = f"{render.count(done.events, 'event')} in {render.count(done.workspaces, 'workspace')}"
    lines = [f"Restored and verified {held}, as of {done.created_at:%Y-%m-%d %H:%M} UTC."]
    if done.set_aside:
        lines.append(f"The damaged store is at {done.set_aside}. Delete it when you no longer need it.")
    return click.echo("\n".join(lines))
