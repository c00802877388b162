"""Formatting records for the terminal."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

import click

from rotulus.core.views import Evidence, Fact

ID_CHARS = 8
_COLOURS = {"verified": "green", "active": "green", "candidate": "yellow", "disputed": "yellow", "quarantined": "red"}


def short(record_id: str) -> str:
    return click.style(record_id[:ID_CHARS], dim=True)


def state(name: str) -> str:
    return click.style(f"{name:<11}", fg=_COLOURS.get(name), dim=name not in _COLOURS)


def day(moment: datetime) -> str:
    return moment.date().isoformat()


def one_line(text: str, chars: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= chars else line[: chars - 1] + "…"


def plain(text: str) -> str:
    """Remove control characters, so that text from a file cannot control the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def fact_line(fact: Fact) -> str:
    ended = click.style(f" (until {day(fact.valid_to)})", dim=True) if fact.valid_to else ""
    return f"{short(fact.id)}  {fact.kind:<10} {state(fact.state)} {fact.text}{ended}"


def evidence(items: Iterable[Evidence]) -> list[str]:
    """The same words from the same kind of source are shown once, with a count."""
    alike: dict[Evidence, list[Evidence]] = {}
    for item in items:
        ref = "" if item.source == "turn" else item.ref
        alike.setdefault(replace(item, at=datetime.min.replace(tzinfo=UTC), ref=ref, record=None), []).append(item)
    lines = []
    for first, *more in alike.values():
        heading, *quote = evidence_lines(first)
        lines += [f"{heading}, {len(more) + 1} times up to {day(more[-1].at)}" if more else heading, *quote]
    return lines


def evidence_lines(item: Evidence) -> list[str]:
    where = {"turn": f"said by the {item.voice}", "direct": f"given to remember by the {item.voice}"}.get(item.source)
    if item.voice == "plan":
        where = "in an approved plan"
    elif item.voice == "tool":
        where = "seen in a tool's run"
    where = f"{where}, from {one_line(item.by, 100)}" if where and item.by else where
    heading = f"{day(item.at)}  {where or f'{item.source} {item.ref}'}"
    if item.commit_subject and item.commit_subject != item.quote:
        heading += f" ({one_line(item.commit_subject, 100)})"
    if item.stance == "ends":
        heading += ", which ended it"
    quote = [f"            > {one_line(item.quote, 400)}"] if item.quote else []
    return [heading, *quote, *([f"            rule: {one_line(item.rule, 100)}"] if item.rule else [])]


def diff(text: str) -> str:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    return "\n".join(click.style(line, fg=colours.get(line[:1])) for line in text.splitlines())
