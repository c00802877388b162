"""`facts`, `why` and `remember`."""

import os
import re
from datetime import datetime
from pathlib import Path

import click

from rotulus.core.values.claims import FactKind
from rotulus.core.values.errors import NotFound
from rotulus.core.values.records import RecordKind
from rotulus.facts.service import Explanation
from rotulus.interfaces.api import episodes, facts, paging
from rotulus.interfaces.api.target import Local, Target
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.episodes import show_history
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, time_options, where_options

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
    as_of: datetime | None,
    known_at: datetime | None,
    where: Where,
    as_json: bool,
) -> None:
    """List what is believed about the project."""
    with open_target(where) as target:
        found = paging.all_items(facts.list_facts, target, all=every_state, as_of=as_of, known_at=known_at)
    found = [fact for fact in found if not kinds or fact.kind in kinds]
    if as_json:
        print_json(found)
    elif found:
        click.echo("\n".join(map(render.fact_line, found)))
    else:
        click.echo("No facts. `rotulus crystallize` learns from the project, and `rotulus remember` from you.")


@click.command()
@click.argument("id", nargs=-1, required=True, metavar="ID|PATH[:LINE]|SYMBOL|WORDS")
@click.option("--limit", type=click.IntRange(1, 200), default=20, show_default=True, help="Of a history's episodes.")
@where_options
@json_option
def why(id: tuple[str, ...], limit: int, where: Where, as_json: bool) -> None:
    """Show a fact's evidence, or the history of a file, a line, a symbol or a subject.

    The first characters of an ID are enough. It may be a fact's, a turn's or an episode's.
    """
    subject = " ".join(id)
    with open_target(where) as target:
        fact = _explained(target, subject)
        history = None if fact else episodes.get_history(target, _from_project_root(target, subject), limit=limit)
    if as_json:
        print_json(fact or history)
    elif history:
        show_history(history)
    elif fact:
        _show_fact(fact)


def _from_project_root(target: Target, subject: str) -> str:
    """A path is typed relative to the current folder, which may be below the project's."""
    path = re.sub(r":\d+(?:-\d+)?$", "", subject)
    root = target.project(False).root if isinstance(target, Local) and os.path.exists(path) else None
    whole = Path(os.path.abspath(path))
    if root is None or not whole.is_relative_to(root):
        return subject
    return whole.relative_to(root).as_posix() + subject[len(path) :]


def _explained(target: Target, subject: str) -> Explanation | None:
    """The explanation of a fact or turn. None if the subject is not the id of one."""
    if not subject.strip() or subject.strip().lower().strip("0123456789abcdef"):
        return None
    try:
        found = facts.why(target, subject)
    except NotFound:
        return None
    return None if found.kind == RecordKind.EPISODE else found


def _show_fact(fact: Explanation) -> None:
    if fact.kind == RecordKind.TURN:
        click.echo(_turn(fact))
        return
    held = f"from {render.day(fact.valid_from)}" + (f" until {render.day(fact.valid_to)}" if fact.valid_to else "")
    sections = {
        "Evidence": render.evidence(fact.evidence),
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


def _turn(turn: Explanation) -> str:
    about = f"{turn.id}: turn, said by {turn.subject} on {render.day(turn.valid_from)}, in conversation {turn.scope}"
    learned = [f"  {render.short(link.id)}  {render.state(link.state)} {link.text}" for link in turn.links]
    lines = map(render.plain, [*turn.text.expandtabs().splitlines(), "", about])
    return "\n".join([*lines, *(["", "Learned from it", *learned] if learned else [])])


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--personal", is_flag=True, help="About you or your machine: never written to a context file.")
@click.option("--visibility", default="workspace", metavar="WHO", help="Who may read it on a server, as in role:ops.")
@click.option("--override", is_flag=True, help="Believe it although it was rejected or forgotten.")
@where_options
@json_option
def remember(
    text: tuple[str, ...], personal: bool, visibility: str, override: bool, where: Where, as_json: bool
) -> None:
    """Store one sentence as a fact, believed at once."""
    with open_target(where, create=True, embed=True) as target:
        fact = facts.remember(target, " ".join(text), personal=personal, visibility=visibility, override=override)
        explained = facts.why(target, fact.id)
    if fact.state not in ("active", "verified"):
        click.echo(f"Stored, but {fact.state}: {explained.history[-1].reason}.", err=True)
    if as_json:
        print_json(fact)
        return
    click.echo(render.fact_line(fact))
    for link in explained.links:
        if link.kind == "predecessor":
            click.echo(f"  replaces {render.short(link.id)}  {link.text}")
