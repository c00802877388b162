"""`archive`."""

import json
from pathlib import Path
from typing import Any

import click

from rotulus.core.engine import OWNER
from rotulus.core.io.text_files import to_text
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.governance import TIER_OF_SPACE
from rotulus.core.values.records import Space
from rotulus.interfaces.cli import entries, render
from rotulus.interfaces.cli.options import Where, engine_for, json_option, print_json, where_options

SCOPES = click.Choice(["private-retained", "federation-vault", "public-vault"])


@click.group()
def archive() -> None:
    """Pack chosen records, hand them off for keeping, and get them back."""


@archive.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--space", type=entries.SPACES, help="Without ids: only this space's records.")
@click.option(
    "--scope", type=SCOPES, default="private-retained", show_default=True, help="Who will be able to read it."
)
@click.option("--topic", "topic_class", help="The topic that a declassification must name.")
@where_options
@json_option
def create(where: Where, as_json: bool, **request: Any) -> None:
    """Make an archive of these records, or of all that may go where the scope says."""
    reply = entries.ask(where, "archive", **request)
    left_out = (f"Left out {count:,}: {why}." for why, count in reply["manifest"]["left_out"].items())
    packed = f"Packed {render.count(len(reply['packages']), 'record')} as {reply['backup_id']}."
    entries.say(reply, as_json, packed, *left_out)


@archive.command("list")
@json_option
def list_archives(as_json: bool) -> None:
    """List the archives and backups that were made here."""
    from rotulus.backup import backups

    with engine_for() as engine:
        found = backups.list_backups(engine, OWNER)
    told = (
        f"{one.id}  {one.workspace or 'the whole store':<20} {render.count(one.packages, 'package')}  {one.place}"
        for one in found
    )
    return print_json(found) if as_json else click.echo("\n".join(told) or "None yet.")


@archive.command()
@click.argument("backup_id", metavar="ARCHIVE")
@where_options
@json_option
def show(backup_id: str, where: Where, as_json: bool) -> None:
    """List an archive's packages."""
    reply = entries.ask(where, "archive_show", backup_id=backup_id)
    told = (
        f"{one['package/id']}  {one['classification']['effective_tier']:<9}  {one['provenance/refs'][0]}"
        for one in reply["packages"]
    )
    entries.say(reply, as_json, *told)


@archive.command()
@click.argument("backup_id", metavar="ARCHIVE")
@click.argument("destination")
@click.option("--archivist", metavar="NODE", help="Check the packages against this archivist's advertisement.")
@where_options
@json_option
def handoff(where: Where, as_json: bool, **request: Any) -> None:
    """Copy an archive to DESTINATION: a folder, s3://BUCKET/PREFIX, or the URL of a Rotulus server as archivist."""
    reply = entries.ask(where, "archive_handoff", **request)
    entries.say(reply, as_json, f"Handed {render.count(len(reply['submitted']), 'package')} to {reply['destination']}.")


@archive.command()
@click.argument("backup_id", metavar="ARCHIVE")
@click.argument("destination", metavar="URL")
@where_options
@json_option
def withdraw(where: Where, as_json: bool, **request: Any) -> None:
    """Have the archivist at URL erase an archive."""
    reply = entries.ask(where, "archive_withdraw", create=True, **request)
    entries.say(reply, as_json, f"{reply['destination']} no longer holds {reply['backup_id']}.")


@archive.command()
@click.argument("package_id", metavar="PACKAGE")
@click.option("--from", "source", metavar="PLACE", help="Default: where its archive was handed off to.")
@where_options
@json_option
def retrieve(where: Where, as_json: bool, **request: Any) -> None:
    """Take a package's record in again."""
    reply = entries.ask(where, "archive_retrieve", create=True, **request)
    response = reply["response"]
    if as_json or reply["id"]:
        entries.say(reply, as_json, f"{reply['id']} is here, from the {reply['source']}.")
    if not reply["id"]:
        raise NotFound(f"The package is {response['status']}. {response['reason/text']}")


@archive.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--space", type=entries.SPACES, default="community", show_default=True, help="Where it is kept.")
@entries.community_option
@where_options
@json_option
def accept(file: Path, space: str, community_id: str | None, where: Where, as_json: bool) -> None:
    """Keep an archivist's advertisement, a knowledge artifact or a learning outcome, from a file of JSON."""
    try:
        document = json.loads(to_text(file.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{file} cannot be read as JSON: {error}.") from error
    label = entries.label(space, TIER_OF_SPACE[Space(space)])
    request = {"space": space, "community_id": community_id, "classification": label, "document": document}
    reply = entries.ask(where, "accept_document", create=True, **request)
    entries.say(reply, as_json, entries.line(reply["fact"]))


@archive.command()
@where_options
@json_option
def archivists(where: Where, as_json: bool) -> None:
    """List the latest advertisement of each archivist."""
    reply = entries.ask(where, "archivists")
    told = [
        f"{one.get('archivist/node-id')}  {', '.join(one.get('accepted/scopes', ()))}" for one in reply["archivists"]
    ]
    entries.say(reply, as_json, *(render.one_line(line, 200) for line in told or ["None yet."]))
