"""`guard`."""

import re

import click

from rotulus.core.engine import OWNER
from rotulus.core.values.errors import InvalidInput
from rotulus.facts import service as facts
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, opened, print_json, where_options
from rotulus.project.guards import proposals, service
from rotulus.project.guards.patterns import COMMAND, PATH, READ, Pattern
from rotulus.project.guards.service import Guard

_VERBS = {COMMAND: "running", PATH: "changing", READ: "reading or changing"}
_ID = re.compile(r"[0-9a-fA-F-]{4,}")


@click.group()
def guard() -> None:
    """Hold an agent's commands and edits that would break a rule."""


@guard.command()
@click.argument("rule")
@click.option("--command", "commands", multiple=True, metavar="WORDS", help="A command, such as 'git push main'.")
@click.option("--path", "paths", multiple=True, metavar="GLOB", help="Files that are not to be changed.")
@click.option("--read", "secrets", multiple=True, metavar="GLOB", help="Files that are not to be read either.")
@where_options
@json_option
def add(
    rule: str, commands: tuple[str, ...], paths: tuple[str, ...], secrets: tuple[str, ...], where: Where, as_json: bool
) -> None:
    """Guard a RULE: the id of a fact, or a sentence to remember.

    The options may be repeated. Without one, the patterns are taken from the rule's words.
    """
    given = {COMMAND: commands, PATH: paths, READ: secrets}
    is_id = bool(_ID.fullmatch(rule))
    with opened(where, create=not is_id) as (engine, project):
        text = facts.why(engine, OWNER, project.workspace, rule).text if is_id else rule
        wanted = [Pattern(kind, one) for kind in given for one in given[kind]] or proposals.propose(text)
        if not wanted:
            raise InvalidInput("The rule's words name no command or path.", hint="Give --command, --path or --read.")
        wanted = [service.checked(pattern, project) for pattern in wanted]
        rule_id = rule if is_id else facts.remember(engine, OWNER, project, text).id
        made = service.add(engine, OWNER, project, rule_id, wanted)
    _show(made, "Guarded", as_json)


@guard.command("list")
@where_options
@json_option
def list_guards(where: Where, as_json: bool) -> None:
    """List the guards that are in force here."""
    with opened(where) as (engine, project):
        found = service.list_guards(engine, OWNER, project.workspace)
    if as_json:
        print_json([_fields(one) for one in found])
    else:
        click.echo("\n".join(map(describe, found)) or "Nothing is guarded. `rotulus guard add` makes a guard.")


@guard.command()
@click.argument("rule_id", metavar="ID")
@where_options
@json_option
def remove(rule_id: str, where: Where, as_json: bool) -> None:
    """Lift a guard. Its rule stays."""
    with opened(where) as (engine, project):
        lifted = service.remove(engine, OWNER, project.workspace, rule_id)
    _show(lifted, "Lifted", as_json)


def describe(one: Guard) -> str:
    lines = [f"    {_VERBS[pattern.kind]} {pattern.text}" for pattern in one.patterns]
    return "\n".join([f"{render.short(one.id)}  {render.one_line(one.rule, 110)}", *lines])


def _show(one: Guard, verb: str, as_json: bool) -> None:
    if as_json:
        print_json(_fields(one))
    else:
        click.echo(f"{verb} {describe(one)}")


def _fields(one: Guard) -> dict[str, object]:
    return one._asdict() | {"patterns": [vars(pattern) for pattern in one.patterns]}
