"""`review`: by flags, as a list, or a key for each fact on a terminal."""

import sys
from collections.abc import Callable
from functools import partial

import click

from rotulus.core import views
from rotulus.facts.review import Item
from rotulus.interfaces.api import facts, paging, wiki
from rotulus.interfaces.api import review as queue
from rotulus.interfaces.api.target import Target
from rotulus.interfaces.cli import render, review_terminal
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, where_options

_Action = Callable[..., views.Fact]
# By option: its help, the names of its values, and what it does.
OFFERED_MAX = 20
_OPTIONS: dict[str, tuple[str, str, _Action]] = {
    "edit": ("Accept it in these words.", "ID TEXT", queue.edit),
    "merge": ("It says the same as INTO, which is kept and accepted.", "ID INTO", queue.merge),
    "accept": ("Believe it. In a dispute, it wins.", "ID", queue.accept),
    "both": (
        "Believe it beside the fact that it seems to contradict.",
        "ID",
        partial(queue.accept, beside_rivals=True),
    ),
    "reject": ("Mark it as wrong, for good.", "ID", facts.reject),
    "pin": ("Accept it, and put it first in the block.", "ID", queue.pin),
    "unpin": ("Let it take its turn in the block again.", "ID", partial(queue.pin, pinned=False)),
    "personal": (
        "Make it your preference in every project.",
        "ID",
        partial(review_terminal.answer_offer, personal=True),
    ),
    "not-personal": (
        "Do not offer it as a personal preference again.",
        "ID",
        partial(review_terminal.answer_offer, personal=False),
    ),
}


def _decisions(command: Callable[..., None]) -> Callable[..., None]:
    for name, (about, values, _) in reversed(_OPTIONS.items()):
        command = click.option(f"--{name}", multiple=True, nargs=len(values.split()), metavar=values, help=about)(
            command
        )
    return command


@click.command()
@_decisions
@click.option("--list", "listing", is_flag=True, help="List what waits, and ask nothing.")
@click.option("--all", "everything", is_flag=True, help=f"Offer all that waits, not only the best {OFFERED_MAX}.")
@where_options
@json_option
def review(
    listing: bool, everything: bool, where: Where, as_json: bool, **decisions: tuple[str | tuple[str, str], ...]
) -> None:
    """Decide on candidates and disputes, with their evidence.

    On a terminal, a key decides each. Options decide without asking; they may be repeated, and work on any fact.
    """
    asked = [
        (action, (given,) if isinstance(given, str) else given)
        for name, (_, _, action) in _OPTIONS.items()
        for given in decisions[name.replace("-", "_")]
    ]
    if asked and listing:
        raise click.UsageError("Give --list or decisions, not both.")
    with open_target(where, embed=True) as target:
        if asked:
            for _, values in asked:  # a mistyped id stops it before anything is decided
                if facts.why(target, values[0]).kind == "turn":
                    raise click.UsageError(f"{values[0]} is a turn, and only facts are reviewed.")
            done = []
            for action, values in asked:
                done.append(action(target, *values))
                if not as_json:
                    click.echo(render.fact_line(done[-1]))
            if as_json:
                print_json(done)
            return
        items = paging.all_items(queue.list_waiting, target)
        if as_json:
            print_json(items)
            return
        _show_queue(target, items, everything=everything, listing=listing)


def _show_queue(target: Target, items: list[Item], *, everything: bool, listing: bool) -> None:
    """Go through the facts on a terminal, or else list them."""
    pages = _waiting_in_wiki(target)
    items, rest = (items, []) if everything else (items[:OFFERED_MAX], items[OFFERED_MAX:])
    if not items:
        click.echo("No fact waits for you." if pages else "Nothing waits for you.")
    elif listing or not (sys.stdin.isatty() and sys.stdout.isatty()):
        click.echo("\n\n".join(review_terminal.card(item) for item in items))
        click.echo(f"\n{render.count(len(items), 'fact')} to decide: on a terminal, or with --accept ID, --reject ID.")
    else:
        review_terminal.review_each(target, items)
    if rest:
        click.echo(f"`rotulus review --all` also offers the other {len(rest):,}.")
    if pages:
        click.echo(f"In the wiki, {pages}: `rotulus wiki curate candidates` lists them.")


def _waiting_in_wiki(target: Target) -> str:
    """What `dream` leaves for review, counted by kind."""
    found = wiki.memory_curate(target, "candidates", limit=1).candidates or {}
    return ", ".join(f"{kind}: {listed.total:,}" for kind, listed in found.items() if listed.total)
