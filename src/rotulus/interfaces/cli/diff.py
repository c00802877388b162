"""`diff`."""

from datetime import datetime, timedelta

import click

from rotulus.core.values.time import DAY, Instant, to_datetime
from rotulus.interfaces.api.review import get_diff
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, to_instant, where_options
from rotulus.project.context import diff as context_diff
from rotulus.project.context.diff import AfterRun

Point = Instant | AfterRun | None
_RUN_DIGITS_MAX = 7  # eight make a date


def _point(context: click.Context, option: click.Parameter, value: str | None) -> Point:
    if value is not None and value.isascii() and value.isdecimal() and len(value) <= _RUN_DIGITS_MAX:
        return AfterRun(int(value))
    at = to_instant(context, option, value)
    is_first_day = option.name == "since" and len((value or "").strip()) <= len("2026-03-02")
    return at - DAY if at is not None and is_first_day else at


@click.command()
@click.option(
    "--since",
    metavar="DATE|RUN",
    callback=_point,
    help="From the start of that day (UTC), or the end of that run. Default: the start of the last run.",
)
@click.option("--until", metavar="DATE|RUN", callback=_point, help="To the end of that day or run. Default: now.")
@where_options
@json_option
def diff(since: Point, until: Point, where: Where, as_json: bool) -> None:
    """Show the facts added, retired and changed, and the block's diff.

    Runs of `crystallize` that changed something are numbered from 1.
    """
    with open_target(where) as target:
        found = get_diff(
            target, since=_moment(since), until=_moment(until), since_run=_run(since), until_run=_run(until)
        )
    if as_json:
        print_json(found)
        return
    start = found.since and found.since + timedelta(microseconds=1)  # the span begins just after `since`
    span = f"From {_time(start, 'the beginning')} to {_time(found.until, 'now')}"
    basis = ", by when each fact held" if found.basis == "valid" else ""
    click.echo(f"{span}{basis} ({render.count(found.runs, 'run')} so far).")
    sections = {
        "Added": [f"+ {render.fact_line(fact)}" for fact in found.added],
        "Retired": [f"- {render.fact_line(fact)}" for fact in found.retired],
        "Changed": [f"~ {render.fact_line(fact)}\n      was: {_was(fact)}" for fact in found.changed],
    }
    for heading, lines in sections.items():
        if lines:
            click.echo(
                "\n".join(["", click.style(f"{heading} {len(lines):,}:", bold=True), *(f"  {x}" for x in lines)])
            )
    if found.block:
        click.echo(f"\n{render.diff(found.block)}")
    else:
        click.echo("\nThe block is unchanged." if any(sections.values()) else "Nothing changed.")


def _moment(point: Point) -> datetime | None:
    return to_datetime(point) if isinstance(point, int) else None


def _run(point: Point) -> int | None:
    return point.number if isinstance(point, AfterRun) else None


def _time(moment: datetime | None, otherwise: str) -> str:
    return moment.strftime("%Y-%m-%d %H:%M UTC") if moment else otherwise


def _was(fact: context_diff.Changed) -> str:
    told = {
        **fact.was,
        **({"pinned": "pinned" if fact.was["pinned"] else "not pinned"} if "pinned" in fact.was else {}),
    }
    return "; ".join(map(str, told.values()))
