"""`told`."""

import click

from rotulus.core.engine import OWNER
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, opened, print_json, where_options
from rotulus.project.delivery import briefs


@click.command()
@click.option("--not-helpful", "to_stop", metavar="KEY", help="Stop telling this brief at that moment.")
@click.option("--undo", "to_resume", metavar="KEY", help="Tell a stopped brief again.")
@click.option("--stopped", is_flag=True, help="List the briefs that are stopped.")
@click.option("--moment", type=click.Choice(briefs.MOMENTS), help="Only those told at this kind of moment.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="How many briefs.")
@where_options
@json_option
def told(
    to_stop: str | None,
    to_resume: str | None,
    stopped: bool,
    moment: str | None,
    limit: int,
    where: Where,
    as_json: bool,
) -> None:
    """List what agents were told, when and why, and stop what did not help."""
    if to_stop and to_resume:
        raise click.UsageError("Give --not-helpful or --undo, not both.")
    with opened(where) as (engine, project):
        if key := to_stop or to_resume:
            found = [briefs.set_stopped(engine, OWNER, project, key, is_stopped=bool(to_stop))]
        elif stopped:
            found = [one for one in briefs.stopped(engine, OWNER, project) if moment in (None, one.moment)][:limit]
        else:
            found = briefs.told(engine, OWNER, project, limit, moment=moment or "")
    if as_json:
        print_json(found)
    elif key:
        click.echo(render.plain(briefs.standing(found[0])))
    else:
        nothing = "No brief is stopped." if stopped else "No hook has told an agent anything lately."
        click.echo("\n".join(map(_lines, found)) or nothing)


def _lines(brief: briefs.Brief) -> str:
    heading = f"{brief.key}  {brief.at:%Y-%m-%d %H:%M} UTC, {brief.occasion}{' (stopped)' if brief.stopped else ''}"
    shared = f" Words in common: {', '.join(brief.words)}." if brief.words else ""
    return "\n    ".join(map(render.plain, [heading, brief.text, *brief.quotes, f"Why: {brief.why}.{shared}"]))
