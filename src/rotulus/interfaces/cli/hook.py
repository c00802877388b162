"""`hook`, and how its plans are shown."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from rotulus.core.engine import OWNER
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, engine_for, json_option, opened, print_json, where_options
from rotulus.project.hooks.agents import AGENTS, GIT
from rotulus.project.install import setup

agent_option = click.option(
    "--agent",
    "names",
    multiple=True,
    type=click.Choice([*AGENTS, GIT]),
    help="Only this one. May be repeated. Default: git and every agent in use.",
)
shared_option = click.option(
    "--shared", is_flag=True, help="Write the project's agent settings, to be committed, in place of your own."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show each line that would change, and write nothing.")
# These commands never ask, but a script that also calls `init` may well say so.
_yes_option: Callable[[Callable[..., None]], Callable[..., None]] = click.option(
    "--yes", "-y", is_flag=True, hidden=True, expose_value=False
)
_DONE = {"create": "created", "update": "updated", "remove": "removed"}


@click.group()
def hook() -> None:
    """Install or remove the hooks of agents and git."""


@hook.command()
@agent_option
@shared_option
@dry_run_option
@_yes_option
@where_options
@json_option
def install(names: tuple[str, ...], shared: bool, dry_run: bool, where: Where, as_json: bool) -> None:
    """Register the hooks and the MCP server, as `init` does, without its first run."""
    with opened(where) as (engine, project):
        plan = setup.plan_install(engine, OWNER, project, names, shared=shared)
    _finish(plan, "Everything is in place already.", dry_run=dry_run, as_json=as_json)


@hook.command()
@agent_option
@click.option("--all", "everywhere", is_flag=True, help="For every project, not this one alone.")
@dry_run_option
@_yes_option
@where_options
@json_option
def uninstall(names: tuple[str, ...], everywhere: bool, dry_run: bool, where: Where, as_json: bool) -> None:
    """Remove the hooks and the MCP server, and nothing else. The store and the context files stay."""
    with opened(where) as (engine, project):
        plan = setup.plan_uninstall(engine, OWNER, project, names, everywhere=everywhere)
    _finish(plan, "There is nothing of Rotulus's to remove.", dry_run=dry_run, as_json=as_json)


@hook.command()
@click.option("--agent", type=click.Choice([*AGENTS, GIT]), required=True, help="Who is calling.")
@click.option("--event", metavar="NAME", help="The event, for an agent that does not name it on standard input.")
@click.option("--home", metavar="DIR", help="In place of ROTULUS_HOME.")
@click.option("--project", metavar="DIR", help="In place of the folder that the event names.")
def run(**_: str | None) -> None:
    """Answer an agent's event, given as JSON on standard input. It always exits with 0."""
    from rotulus.interfaces.hooks import process

    process.run(sys.argv[1:])  # as a rule, `main` has done so before this module is imported


def _finish(plan: setup.Plan, nothing: str, *, dry_run: bool, as_json: bool) -> None:
    changes = plan.changes()
    if not dry_run:
        with engine_for(create=plan.switch == "on") as engine:
            setup.apply(engine, OWNER, plan)
    if as_json:
        print_json({"dry_run": dry_run, "changes": changes, "by_hand": plan.drafts.by_hand})
        return
    lines = change_lines(changes, plan.root, diffs=dry_run, done=not dry_run) or [nothing]
    ending = ["", "Dry run: nothing was written."] if dry_run else []
    click.echo("\n".join([*lines, *manual_step_lines(plan.drafts.by_hand), *ending]))


def change_lines(changes: Sequence[setup.Change], root: Path, *, diffs: bool, done: bool = False) -> list[str]:
    paths = [display_path(change.path, root) for change in changes]
    lines, owner = [], ""
    for change, path in zip(changes, paths, strict=True):
        verb = _DONE[change.change] if done else change.change
        purposes = click.style(", ".join(change.purposes), dim=True)
        named, owner = change.owner if change.owner != owner else "", change.owner
        lines.append(f"  {named:<12} {verb} {path:<{max(map(len, paths))}}  {purposes}")
        lines += [f"      {line}" for line in render.diff(change.diff).splitlines()] if diffs else []
    return lines


def manual_step_lines(steps: Sequence[str]) -> list[str]:
    return ["", click.style("Left for you", bold=True), *(f"  - {step}" for step in steps)] if steps else []


def display_path(path: str | Path, root: Path | None) -> str:
    """Relative to the project, or to the home folder."""
    if root and Path(path).is_relative_to(root):
        return Path(path).relative_to(root).as_posix()
    return (
        f"~/{Path(path).relative_to(Path.home()).as_posix()}" if Path(path).is_relative_to(Path.home()) else str(path)
    )
