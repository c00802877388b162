"""`memories` and `profile`."""

from datetime import datetime

import click

from rotulus.interfaces.api import memories, paging
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, to_moment, where_options
from rotulus.people.memories import Remembered

_expires_option = click.option("--expires", metavar="DATE", callback=to_moment, help="Its last day (UTC), or a time.")


@click.group("memories")
def group() -> None:
    """What is known about the people of a workspace."""


@group.command("list")
@click.option("--all", "every", is_flag=True, help="Add those that were replaced or have expired.")
@click.option("--source", default="", metavar="ID", help="Only those of this document or conversation.")
@where_options
@json_option
def list_memories(every: bool, source: str, where: Where, as_json: bool) -> None:
    """List the memories, oldest first."""
    with open_target(where) as target:
        found = paging.all_items(memories.list_memories, target, all=every, source=source)
    if as_json:
        print_json(found)
    else:
        click.echo("\n".join(map(_line, found)) or "No memories. Conversations and documents give them, as does `add`.")


@group.command()
@click.argument("text")
@click.option("--static/--dynamic", default=None, help="Whether it lasts. Default: as its words show.")
@_expires_option
@where_options
@json_option
def add(text: str, static: bool | None, expires: datetime | None, where: Where, as_json: bool) -> None:
    """Store one sentence about a person."""
    with open_target(where, create=True, embed=True) as target:
        _show(memories.add_memory(target, text, static=static, expires=expires), as_json)


@group.command()
@click.argument("id")
@click.argument("text")
@_expires_option
@where_options
@json_option
def update(id: str, text: str, expires: datetime | None, where: Where, as_json: bool) -> None:
    """Replace a memory by a new version."""
    with open_target(where, embed=True) as target:
        _show(memories.update_memory(target, id, text, expires=expires), as_json)


@group.command()
@click.argument("id")
@where_options
@json_option
def show(id: str, where: Where, as_json: bool) -> None:
    """Show a memory with its relations. `why` shows its evidence."""
    with open_target(where) as target:
        memory, related = memories.get_memory(target, id), memories.related_memories(target, id)
    if as_json:
        print_json({**vars(memory), "related": related})
    else:
        click.echo("\n".join([_line(memory), *(f"  {r.place} ({r.relation}): {_line(r.memory)}" for r in related)]))


@group.command()
@click.argument("name")
@click.argument("description", required=False)
@click.option("--remove", is_flag=True, help="Remove the bucket. Its memories stay.")
@where_options
def bucket(name: str, description: str | None, remove: bool, where: Where) -> None:
    """Add a bucket to the profile, or describe it anew."""
    if remove == (description is not None):
        raise click.UsageError("Give a DESCRIPTION or --remove.")
    with open_target(where, create=True) as target:
        held = memories.change_buckets(target, changes={name: description}).buckets
    click.echo("\n".join(f"{name}: {about}" for name, about in held.items()))


@click.command()
@click.option("--limit", type=int, help="The most lines in each list.")
@where_options
@json_option
def profile(limit: int | None, where: Where, as_json: bool) -> None:
    """Show what lasts about a workspace's people, what is recent, and each bucket."""
    with open_target(where) as target:
        found = memories.get_profile(target, buckets=list(memories.list_buckets(target).buckets), limit=limit)
    if as_json:
        print_json(found)
        return
    parts = {"Static": found.static, "Dynamic": found.dynamic} | {f"Bucket {n}": v for n, v in found.buckets.items()}
    shown = [
        "\n".join([title, *(f"  {line.id[:8]}  {line.text}{' (inferred)' if line.inferred else ''}" for line in lines)])
        for title, lines in parts.items()
        if lines
    ]
    click.echo("\n\n".join(shown) or "No memories. Conversations and documents give them, as does `memories add`.")


def _show(memory: Remembered, as_json: bool) -> None:
    if as_json:
        print_json(memory)
    else:
        click.echo(_line(memory))


def _line(memory: Remembered) -> str:
    marks = (["inferred"] if memory.inferred else []) + ([f"version {memory.version}"] if memory.version > 1 else [])
    marks += ["replaced"] if not memory.latest else []
    marks += [f"{'expired' if memory.expired else 'expires'} {render.day(memory.expires)}"] if memory.expires else []
    return f"{memory.id[:8]}  {memory.aspect:<12}  {memory.text}" + (f"  ({', '.join(marks)})" if marks else "")
