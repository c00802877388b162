"""`search`."""

from typing import Any

import click

from rotulus.core.values.limits import SEARCH_HITS_MAX
from rotulus.core.values.records import RecordKind
from rotulus.core.views import Hit
from rotulus.interfaces.api.search import search as find
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import (
    Where,
    json_option,
    open_target,
    print_json,
    time_options,
    to_moment,
    to_start,
    where_options,
)
from rotulus.search import service as recall

_CITATION_CHARS = 700
_SHOWN_CHARS = 300


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, equals, value in (pair.partition("=") for pair in given):
        if not name or not equals:
            raise click.BadParameter("Write NAME=VALUE.")
        found.setdefault(name, []).append(value)
    return found


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--also", multiple=True, metavar="QUERY", help="Another query, answered in the same list.")
@click.option("--limit", type=click.IntRange(1, SEARCH_HITS_MAX), default=10, show_default=True, help="For each query.")
@click.option(
    "--kind", "kinds", multiple=True, type=click.Choice([kind.value for kind in RecordKind]), help="Only these."
)
@click.option("--all", is_flag=True, help="Add superseded and stale facts.")
@click.option("--all-projects", is_flag=True, help="Search every workspace, and name the one that each hit is from.")
@click.option("--since", metavar="DATE", callback=to_start, help="Only what happened on that day (UTC) or later.")
@click.option("--until", metavar="DATE", callback=to_moment, help="Only what happened on that day or earlier.")
@time_options
@click.option("--metadata", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="Only records that have this.")
@click.option("--min-score", type=click.FloatRange(0, 1), default=0.0, help="From 0 to 1; 0.5 is a strong match.")
@click.option("--max-bytes", type=click.IntRange(1), help="Fit the hits' texts into this many bytes.")
@click.option("--max-tokens", type=click.IntRange(1), help="Fit them into this many tokens, by a cautious estimate.")
@click.option("--explain", is_flag=True, help="Show what each hit's rank rests on.")
@click.option("--rerank", is_flag=True, help="Order the best hits again with a local model, which is slower.")
@where_options
@json_option
def search(
    query: tuple[str, ...], also: tuple[str, ...], all_projects: bool, where: Where, as_json: bool, **options: Any
) -> None:
    """Find facts, episodes and past turns, best first.

    The query has no operators. It may name a speaker or a time, such as "last March". Put `--` before one that starts
    with a dash.
    """
    if all_projects and any(where):
        raise click.UsageError("Give --all-projects, or one project or workspace, not both.")
    with open_target(where) as target:
        hits = find(target, [" ".join(query), *also], all_workspaces=all_projects, **options)
        is_new = isinstance(target, Local) and not hits and not all_projects and not target.workspace.number
    if as_json:
        print_json(hits)
    else:
        click.echo("\n".join(line for hit in hits for line in _lines(hit, all_projects)) or "Nothing found.")
    if not as_json and any(hit.kind == "episode" for hit in hits):
        click.echo("`rotulus why WORDS` tells the episodes on a subject in order, with their outcomes.", err=True)
    if is_new:
        click.echo(
            "This folder has no memory yet. `rotulus init` makes one; --all-projects searches the others.", err=True
        )


def _shown(hit: Hit) -> str:
    """On one line. A table's rows are parted by slashes."""
    if not hit.columns:
        return recall.excerpt(" ".join(hit.text.split()), hit.query, _SHOWN_CHARS)
    rows = recall.excerpt(hit.text, hit.query, _SHOWN_CHARS, hit.columns).split("\n")
    return " / ".join(" ".join(row.split()) for row in rows)


def _lines(hit: Hit, with_workspace: bool) -> list[str]:
    about = f"{hit.speaker}, {render.day(hit.at)}" if hit.kind == "turn" else hit.state
    about = render.day(hit.at) if hit.kind == "episode" else about
    about = f"{hit.ref}, {about}" if hit.kind == "page" else about
    about = f"of {hit.document}" if hit.document else about
    about += f", {render.one_line(render.plain(hit.citation), _CITATION_CHARS)}" if hit.citation else ""
    place = f"[{hit.workspace}] " if with_workspace else ""
    text = _shown(hit)
    reasons = ", ".join(
        f"{reason.signal} {reason.points:+.2f}" if reason.points else f"{reason.signal} ×{reason.value:.2f}"
        for reason in hit.reasons
    )
    line = f"{render.short(hit.id)}  {hit.score:.2f}  {place}{hit.kind} ({about}): {text}"
    return [line, click.style(f"{'':16}{reasons}", dim=True)] if reasons else [line]
