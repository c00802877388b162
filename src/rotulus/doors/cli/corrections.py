"""`reject` and `forget`."""

import sys

import click

from rotulus.doors.cli import render
from rotulus.doors.cli.options import Where, json_option, opened, print_json, where_options
from rotulus.engine import corrections
from rotulus.engine.core import OWNER


@click.command()
@click.argument("id")
@where_options
@json_option
def reject(id: str, where: Where, as_json: bool) -> None:
    """Mark a fact as wrong.

    It leaves the context files, and restating it does not bring it back. Its evidence stays, for `why`.
    """
    with opened(where) as (engine, project):
        fact = corrections.reject(engine, OWNER, project, id)
    if as_json:
        print_json(fact)
    else:
        click.echo(render.fact_line(fact))


@click.command()
@click.argument("id")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@where_options
@json_option
def forget(id: str, yes: bool, where: Where, as_json: bool) -> None:
    """Erase a fact, and the quotes of it, for good.

    The agents' own transcripts and the repository's history are not Rotulus's to change, and keep their copies.
    """
    with opened(where) as (engine, project):
        if not yes:
            _confirm(corrections.reach(engine, OWNER, project, id))
        done = corrections.forget(engine, OWNER, project, id)
    if as_json:
        print_json(done)
    else:
        click.echo(
            f"Erased {render.count(len(done.facts), 'fact')}, and passages of {render.count(done.turns, 'turn')}."
        )


def _confirm(reach: corrections.Reach) -> None:
    lines = ["This erases, for good:", *(f"  {render.fact_line(fact)}" for fact in reach.facts)]
    if reach.turns:
        lines.append(f"and these passages of {render.count(reach.turns, 'turn')}:")
        lines += [f"  > {render.one_line(passage, 150)}" for passage in reach.passages]
    click.echo("\n".join(lines), err=True)
    if not sys.stdin.isatty():
        raise click.UsageError("Nothing was erased. Add --yes to go ahead.")
    click.confirm("Go ahead?", abort=True, err=True)
