"""`recap`, and how a history is shown."""

from collections.abc import Iterable

import click

from rotulus.interfaces.api import episodes
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, where_options
from rotulus.project.episodes import views


@click.command()
@click.option("--limit", type=click.IntRange(1, 20), default=3, show_default=True, help="How many conversations.")
@where_options
@json_option
def recap(limit: int, where: Where, as_json: bool) -> None:
    """Say where work stopped, in the latest conversations with any agent."""
    with open_target(where) as target:
        found = episodes.get_recap(target, limit=limit)
    if as_json:
        print_json(found)
    elif found.stops:
        _show(views.recap_lines(found))
    else:
        click.echo("No conversation is stored. `rotulus crystallize` reads the project's transcripts.")


def show_history(history: views.History) -> None:
    if history.earlier:
        click.echo(f"{history.earlier} more are left out; --limit shows them.\n")
    _show(views.history_lines(history))


def _show(parts: Iterable[tuple[str, list[str]]]) -> None:
    for heading, lines in parts:
        click.secho(render.plain(heading), bold=True)
        click.echo("".join(f"  {render.plain(line)}\n" for line in lines))
