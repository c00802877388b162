"""`reject` and `forget`."""

import sys

import click

from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.records import RecordKind
from rotulus.facts import corrections
from rotulus.interfaces.api import facts, governance
from rotulus.interfaces.api.target import Target
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, where_options


@click.command()
@click.argument("id")
@where_options
@json_option
def reject(id: str, where: Where, as_json: bool) -> None:
    """Mark a fact as wrong.

    It leaves the context files, and restating it does not bring it back. Its evidence stays, for `why`.
    """
    with open_target(where) as target:
        fact = facts.reject(target, id)
    if as_json:
        print_json(fact)
    else:
        click.echo(render.fact_line(fact))


@click.command()
@click.argument("id")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option(
    "--approval", metavar="ID", help="For an entry: the approval by which it goes. Default: any, or your own."
)
@click.option("--reason", metavar="TEXT", help="For an entry: why. The public and crisis spaces record it.")
@where_options
@json_option
def forget(id: str, yes: bool, approval: str | None, reason: str | None, where: Where, as_json: bool) -> None:
    """Erase a fact and the quotes of it, a turn, or an entry, for good.

    A turn takes along the facts that rest on it alone, and an episode its turns.
    The agents' own transcripts and the repository's history are not Rotulus's to change, and keep their copies.
    """
    with open_target(where) as target:
        kind = ""
        try:
            kind = facts.why(target, id).kind
        except NotFound:
            if _forget_entry(target, {"id": id, "governance_ref": approval, "reason": reason}, yes, as_json):
                return
        else:
            if not yes:
                _confirm(
                    facts.reach(target, id), is_turn=kind == RecordKind.TURN, is_episode=kind == RecordKind.EPISODE
                )
        done = facts.forget(target, id)
    if as_json:
        print_json(done)
    elif kind == RecordKind.EPISODE:
        along = f"{render.count(done.turns, 'turn')} and {render.count(len(done.facts), 'fact')}"
        click.echo(f"Erased the episode, with {along}.")
    elif kind == RecordKind.TURN:
        others = f", and passages of {render.count(done.turns - 1, 'other turn')}" if done.turns > 1 else ""
        click.echo(f"Erased the turn, with {render.count(len(done.facts), 'fact')}{others}.")
    else:
        click.echo(
            f"Erased {render.count(len(done.facts), 'fact')}, and passages of {render.count(done.turns, 'turn')}."
        )
    for place in () if as_json else done.unreached:
        click.echo(place, err=True)


def _forget_entry(target: Target, request: dict[str, str | None], yes: bool, as_json: bool) -> bool:
    """Forget an entry. False if there is no such entry."""
    from rotulus.interfaces.cli import entries

    try:
        [item] = governance.govern(target, "get_entry", {"id": request["id"]}).values()
    except (NotFound, InvalidInput, Refused):
        return False
    if not yes:
        click.echo(f"This erases, for good, with what was promoted from it:\n  {entries.line(item)}", err=True)
        _ask_first()
    done = governance.govern(target, "forget", request)
    entries.say(done, as_json, f"Erased {render.count(len(done['forgotten']), 'record')}.")
    return True


def _confirm(reach: corrections.Reach, *, is_turn: bool, is_episode: bool) -> None:
    quoted = [f"  > {render.one_line(passage, 150)}" for passage in reach.passages]
    whole = max(reach.turns, 1) if is_episode else int(is_turn)  # these passages come first
    lines = ["This erases, for good:", *quoted[:whole], *(f"  {render.fact_line(fact)}" for fact in reach.facts)]
    changed = [f"  {one.kind} {one.id[:8]}  {render.one_line(one.name, 100)}" for one in reach.others]
    lines += [line for line, one in zip(changed, reach.others, strict=True) if one.erased]
    reworded = [line for line, one in zip(changed, reach.others, strict=True) if not one.erased]
    if (turns := reach.turns - whole) > 0:
        reworded.insert(0, f"  {render.count(turns, 'turn')}")
    if reworded:
        lines += ["and these passages:", *quoted[whole:], "of:", *reworded]
    click.echo("\n".join(lines), err=True)
    _ask_first()


def _ask_first() -> None:
    if not sys.stdin.isatty():
        raise click.UsageError("Nothing was erased. Add --yes to go ahead.")
    click.confirm("Go ahead?", abort=True, err=True)
