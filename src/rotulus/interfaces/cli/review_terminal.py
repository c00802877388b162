"""Reviewing on a terminal: one fact at a time, one key each. Every decision is saved as it is made."""

import shutil
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from rotulus.core.values.errors import InvalidInput, NotFound, RotulusError
from rotulus.core.views import Fact
from rotulus.facts import preferences
from rotulus.facts.review import Item
from rotulus.interfaces.api import facts, paging, review
from rotulus.interfaces.api.target import Remote, Target
from rotulus.interfaces.cli import guard, render
from rotulus.project.guards import proposals
from rotulus.project.guards import service as guards
from rotulus.project.guards.patterns import COMMAND, PATH, READ, Pattern

EVIDENCE_SHOWN_MAX = 3
_KEYS = {"a": "accept", "e": "edit", "r": "reject", "m": "merge", "p": "pin", "g": "guard"}
_OFFER_KEYS = {"a": "accept for every project", "r": "reject the offer"}
_ALWAYS = {"s": "skip", "q": "quit"}


def card(item: Item) -> str:
    projects = f" ({', '.join(item.projects)})" if item.projects else ""
    lines = [f"{render.short(item.id)}  {item.kind}, {item.state}: {item.reason}{projects}", *_fact(item)]
    for rival in item.rivals:
        lines += [f"  against {render.short(rival.id)}:", *_fact(rival)]
    lines += [f"  similar to {render.short(other.id)}: {render.one_line(other.text, 100)}" for other in item.similar]
    return "\n".join(lines)


def review_each(target: Target, items: Sequence[Item]) -> None:
    decided = 0
    with suppress(KeyboardInterrupt, EOFError):
        for number, item in enumerate(items, 1):
            if not _still_waits(target, item):
                continue
            click.echo(f"\n{click.style(f'[{number}/{len(items)}]', bold=True)} {card(item)}")
            decided += _decide(target, item)
    left = len(paging.all_items(review.list_waiting, target))
    click.echo(f"\nDecided {decided:,}; {left:,} still waiting.")


def answer_offer(target: Target, fact_id: str, *, personal: bool) -> Fact:
    if isinstance(target, Remote):
        hint = f"State it with `rotulus remember --personal --workspace {preferences.WORKSPACE}`."
        raise InvalidInput("Preferences for every project are kept on your own machine.", hint=hint)
    answer = preferences.make_personal if personal else preferences.decline
    return answer(target.engine, target.principal, target.project(False), fact_id)


def _fact(fact: Fact) -> list[str]:
    width = min(shutil.get_terminal_size().columns, 120) - 1
    lines = [
        click.style(line, bold=True)
        for line in textwrap.wrap(fact.text, width, initial_indent="  ", subsequent_indent="  ")
    ]
    lines += [f"    {line}" for item in fact.evidence[-EVIDENCE_SHOWN_MAX:] for line in render.evidence_lines(item)]
    more = len(fact.evidence) - EVIDENCE_SHOWN_MAX
    return lines + ([f"    and {more} more: `rotulus why {fact.id[: render.ID_CHARS]}`"] if more > 0 else [])


def _still_waits(target: Target, item: Item) -> bool:
    """To decide one side of a dispute settles the other."""
    try:
        state = facts.why(target, item.id).state
    except NotFound:
        return False
    return item.question == "personal" or state == item.state


def _decide(target: Target, item: Item) -> bool:
    """False if it was skipped. Quitting is EOFError, as it is from the keyboard."""
    keys = _OFFER_KEYS if item.question == "personal" else {**_KEYS, **({"b": "both hold"} if item.rivals else {})}
    keys = {**keys, **_ALWAYS}
    while True:
        click.echo("  " + "  ".join(f"[{key}]{name[1:]}" for key, name in keys.items()) + " ", nl=False)
        while (key := click.getchar().lower()) not in keys:
            if not key:
                raise EOFError
        click.echo(key)
        if key == "q":
            raise EOFError
        if key == "s":
            return False
        try:
            if fact := _act(target, item, key):
                click.echo(f"  -> {render.fact_line(fact)}")
                return True
        except RotulusError as error:
            click.echo(f"  {error}")


def _act(target: Target, item: Item, key: str) -> Fact | None:
    if item.question == "personal":
        return answer_offer(target, item.id, personal=key == "a")
    if key == "e":
        text = _typed("  New wording (empty to go back): ", item.text)
        return review.edit(target, item.id, text) if text else None
    if key == "m":
        into = _other(item)
        return review.merge(target, item.id, into) if into else None
    if key == "g":
        return _guard(target, item)
    if key in "ab":
        return review.accept(target, item.id, beside_rivals=key == "b")
    return review.pin(target, item.id) if key == "p" else facts.reject(target, item.id)


def _guard(target: Target, item: Item) -> Fact | None:
    """Accept the rule, and guard it with the patterns that are proposed or with one that is typed."""
    if isinstance(target, Remote):
        raise InvalidInput("Guards are kept on your own machine.", hint="Run this in the project's folder.")
    wanted = proposals.propose(item.text)
    click.echo("".join(f"  Proposed: {pattern.kind} {pattern.text}\n" for pattern in wanted), nl=False)
    default = "Enter takes these; q goes back" if wanted else "empty to go back"
    answer = _typed(f"  Guard `{COMMAND} WORDS`, `{PATH} GLOB` or `{READ} GLOB` ({default}): ", "")
    if answer == "q" or not (answer or wanted):
        return None
    if answer:
        kind, _, text = answer.partition(" ")
        wanted = [Pattern(kind, text) if kind in (COMMAND, PATH, READ) else Pattern(COMMAND, answer)]
    project = target.project(False)
    wanted = [guards.checked(pattern, project) for pattern in wanted]
    fact = review.accept(target, item.id)
    click.echo(f"  Guarded {guard.describe(guards.add(target.engine, target.principal, project, fact.id, wanted))}")
    return fact


def _other(item: Item) -> str:
    others = [(other.id, other.text) for other in item.rivals] + [(other.id, other.text) for other in item.similar]
    for number, (_, text) in enumerate(others, 1):
        click.echo(f"  {number}. {render.one_line(text, 110)}")
    answer = _typed(f"  Merge into ({'a number or ' if others else ''}an id; empty to go back): ", "")
    return {str(number): fact_id for number, (fact_id, _) in enumerate(others, 1)}.get(answer, answer)


def _typed(prompt: str, start: str) -> str:
    """Where Python has line editing, the line starts with the old text."""
    try:
        readline: Any = import_module("readline")
    except ImportError:
        return input(prompt).strip()
    readline.set_startup_hook(lambda: readline.insert_text(start))
    try:
        return input(prompt).strip()
    finally:
        readline.set_startup_hook()
