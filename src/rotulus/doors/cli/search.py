"""`search`."""

import click

from rotulus.doors.cli import render
from rotulus.doors.cli.options import Where, json_option, opened, print_json, time_options, where_options
from rotulus.engine import recall
from rotulus.engine.core import OWNER
from rotulus.engine.views import Hit
from rotulus.model.limits import SEARCH_HITS_MAX
from rotulus.model.records import RecordKind
from rotulus.model.time import Instant

_SHOWN_CHARS = 300


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, SEARCH_HITS_MAX), default=10, show_default=True, help="How many.")
@click.option(
    "--kind", "kinds", multiple=True, type=click.Choice([kind.value for kind in RecordKind]), help="Only these."
)
@click.option("--all", "retired_too", is_flag=True, help="Add superseded and stale facts.")
@time_options
@where_options
@json_option
def search(
    query: tuple[str, ...],
    limit: int,
    kinds: tuple[str, ...],
    retired_too: bool,
    as_of: Instant | None,
    known_at: Instant | None,
    where: Where,
    as_json: bool,
) -> None:
    """Find facts and past turns, best first.

    The query is taken literally: it has no operators. Put `--` before one that starts with a dash.
    """
    with opened(where) as (engine, project):
        hits = recall.search(
            engine,
            OWNER,
            project.workspace,
            " ".join(query),
            limit=limit,
            kinds=kinds,
            retired_too=retired_too,
            as_of=as_of,
            known_at=known_at,
        )
    if as_json:
        print_json(hits)
    else:
        click.echo("\n".join(map(_line, hits)) or "Nothing found.")


def _line(hit: Hit) -> str:
    about = f"{hit.speaker}, {render.day(hit.at)}" if hit.kind == "turn" else hit.state
    return f"{render.short(hit.id)}  {hit.score:.2f}  {hit.kind} ({about}): {render.one_line(hit.text, _SHOWN_CHARS)}"
