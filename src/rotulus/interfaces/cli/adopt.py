"""`adopt`."""

from contextlib import nullcontext
from pathlib import Path

import click

from rotulus.core.engine import OWNER
from rotulus.core.io.text_files import printable_name
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.hook import display_path
from rotulus.interfaces.cli.options import Where, engine_for, json_option, print_json, where_options
from rotulus.project.adopt import service as adoption


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show what would be learned, and store nothing.")
@where_options
@json_option
def adopt(paths: tuple[Path, ...], dry_run: bool, where: Where, as_json: bool) -> None:
    """Learn from hand-written context files and agents' memory files.

    With no PATHS, from the project's AGENTS.md, CLAUDE.md and other rule files, and from Claude Code's memory of it.
    """
    with engine_for(create=not dry_run) as real, real.rehearsal() if dry_run else nullcontext(real) as engine:
        project = where.project(engine, create=True)
        files = adoption.adopt(engine, OWNER, project, paths)
    if as_json:
        print_json({"dry_run": dry_run, "files": files})
        return
    for file in files:
        counts = [render.count(len(file.facts), "new fact")]
        counts += [f"{file.known:,} known before"] if file.known else []
        counts += [f"{render.count(file.passed_over, 'sentence')} passed over"] if file.passed_over else []
        kept = " (personal: never published)" if file.personal else ""
        name = printable_name(display_path(file.path, project.root))
        click.echo(f"{click.style(name, bold=True)}{kept}: {', '.join(counts)}")
        click.echo("".join(f"  {render.fact_line(fact)}\n" for fact in file.facts))
    if not files:
        click.echo("No hand-written context file or memory file was found. Name one: `rotulus adopt FILE`.")
    elif dry_run:
        click.echo("Dry run: nothing was stored.")
    elif any(file.facts for file in files):
        click.echo("`rotulus reject ID` takes one back.")
