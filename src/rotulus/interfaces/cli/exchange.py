"""`export` and `import`."""

from pathlib import Path

import click

from rotulus.core.engine import OWNER
from rotulus.documents import importer
from rotulus.interfaces.cli import render, sync
from rotulus.interfaces.cli.options import Where, engine_for, json_option, opened, print_json, where_options
from rotulus.sync import files


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--personal", is_flag=True, help="Add what is personal or for some readers only, raw turns included.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and write nothing.")
@where_options
@json_option
def export(file: Path, personal: bool, dry_run: bool, where: Where, as_json: bool) -> None:
    """Write a workspace's shared memory to a file, which `import` merges into any other.

    A name that ends in .gz is compressed.
    """
    with opened(where) as (engine, project):
        outcome = files.export(engine, OWNER, project, file, personal=personal, dry_run=dry_run)
    sync.show(outcome, dry_run=dry_run, as_json=as_json)
    if not (personal or as_json):
        click.echo("What is personal stays out, conversations and documents of applications too: --personal adds it.")


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@where_options
@json_option
def import_file(file: Path, where: Where, as_json: bool) -> None:
    """Merge an export of Rotulus, Supermemory or mem0 into a workspace.

    A damaged file changes nothing, and neither does importing one twice. Another system's users or container tags
    each get a workspace of their own name.
    """
    if (items := importer.read(file)) is not None:
        with engine_for(create=True) as engine:
            into = where.project(engine, create=True).workspace.name if where.folder else where.workspace
            imported = importer.import_items(engine, OWNER, items, into)
        print_json(imported) if as_json else click.echo(_told(imported))
        return
    with engine_for() as engine:
        total = files.check(engine, file)
    with opened(where, create=True) as (engine, project):
        outcome = files.import_file(engine, OWNER, project, file, total)
    sync.show(outcome, dry_run=False, as_json=as_json)


def _told(imported: importer.Imported) -> str:
    memories = f"{imported.memories:,} {'memory' if imported.memories == 1 else 'memories'}"
    places = imported.workspaces[0] if len(imported.workspaces) == 1 else f"{len(imported.workspaces):,} workspaces"
    done = (
        f"Imported {render.count(imported.documents, 'document')} and {memories} from {imported.system} into {places}."
    )
    return "\n".join([done, *(f"Left out {count:,}: {why.rstrip('.')}." for why, count in imported.skipped.items())])
