"""`facts`, `why` and `remember`."""

import click

from rotulus.doors.cli import render
from rotulus.doors.cli.options import Where, json_option, opened, print_json, time_options, where_options
from rotulus.engine import embedding, facts
from rotulus.engine.core import OWNER
from rotulus.model.claims import FactKind
from rotulus.model.records import FACTS
from rotulus.model.time import Instant

_LINKS = {"successor": "replaced by", "predecessor": "replaces", "similar": "similar to", "entity": "related to"}


@click.command("facts")
@click.option("--all", "every_state", is_flag=True, help="Add candidates, disputes, and retired and rejected facts.")
@click.option(
    "--kind", "kinds", multiple=True, type=click.Choice([kind.value for kind in FactKind]), help="Only these."
)
@time_options
@where_options
@json_option
def list_facts(
    every_state: bool,
    kinds: tuple[str, ...],
    as_of: Instant | None,
    known_at: Instant | None,
    where: Where,
    as_json: bool,
) -> None:
    """List what is believed about the project."""
    with opened(where) as (engine, project):
        found = facts.listed(engine, OWNER, project.workspace, every_state=every_state, as_of=as_of, known_at=known_at)
    found = [fact for fact in found if not kinds or fact.kind in kinds]
    if as_json:
        print_json(found)
    elif found:
        click.echo("\n".join(map(render.fact_line, found)))
    else:
        click.echo("No facts. `rotulus crystallize` learns from the project, and `rotulus remember` from you.")


@click.command()
@click.argument("id")
@where_options
@json_option
def why(id: str, where: Where, as_json: bool) -> None:
    """Show a fact's evidence, history and links.

    The first characters of an ID are enough.
    """
    with opened(where) as (engine, project):
        fact = facts.why(engine, OWNER, project.workspace, id)
    if as_json:
        print_json(fact)
        return
    held = f"from {render.day(fact.valid_from)}" + (f" until {render.day(fact.valid_to)}" if fact.valid_to else "")
    sections = {
        "Evidence": [line for item in fact.evidence for line in render.evidence_lines(item)],
        "In today's code": [
            f"{check.name}: {'not seen' if check.holds is None else 'there' if check.holds else 'gone'}"
            for check in fact.anchors
        ],
        "History": [
            f"{render.day(change.at)}  {render.state(change.state)} {change.reason}" for change in fact.history
        ],
        "Links": [f"{_LINKS[link.kind]:<11}  {render.short(link.id)}  {link.text}" for link in fact.links],
    }
    click.secho(fact.text, bold=True)
    click.echo(f"{fact.id}: {fact.kind}, {fact.state}, confidence {fact.confidence:.2f}, {held}")
    for heading, lines in sections.items():
        if lines:
            click.echo("\n".join(["", heading, *(f"  {line}" for line in lines)]))


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--personal", is_flag=True, help="About you or your machine: never written to a context file.")
@click.option("--override", is_flag=True, help="Believe it although it was rejected or forgotten.")
@where_options
@json_option
def remember(text: tuple[str, ...], personal: bool, override: bool, where: Where, as_json: bool) -> None:
    """Store one sentence as a fact, believed at once."""
    with opened(where, create=True) as (engine, project):
        fact = facts.remember(engine, OWNER, project, " ".join(text), personal=personal, override=override)
        explained = facts.why(engine, OWNER, project.workspace, fact.id)
        embedding.catch_up(engine, OWNER, project.workspace, FACTS)
    if fact.state not in ("active", "verified"):
        click.echo(f"Stored, but {fact.state}: {explained.history[-1].reason}.", err=True)
    if as_json:
        print_json(fact)
        return
    click.echo(render.fact_line(fact))
    for link in explained.links:
        if link.kind == "predecessor":
            click.echo(f"  replaces {render.short(link.id)}  {link.text}")
