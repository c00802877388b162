"""`init`."""

from collections.abc import Sequence
from functools import partial

import click

from rotulus.core.engine import OWNER
from rotulus.interfaces.cli import hook, model_offer, render
from rotulus.interfaces.cli.crystallize import summary
from rotulus.interfaces.cli.options import Where, engine_for, json_option, opened, print_json, where_options
from rotulus.project import crystallize
from rotulus.project.install import setup
from rotulus.sync import transports


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. No model is chosen, so nothing new is spent.")
@hook.dry_run_option
@hook.agent_option
@hook.shared_option
@where_options
@json_option
def init(yes: bool, dry_run: bool, names: tuple[str, ...], shared: bool, where: Where, as_json: bool) -> None:
    """Connect your agents and git to this project's memory, and fill it.

    It shows what it will change and asks first. Running it again changes only what is missing.
    """
    with opened(where) as (engine, project):
        plan = setup.plan_install(engine, OWNER, project, (*names, "git") if names else (), shared=shared)
        files = setup.context_paths(engine, project, plan)
    changes, run = plan.changes(), None
    asks = bool(changes) and not (yes or dry_run)
    say = partial(click.echo, err=as_json)
    if asks or not as_json:
        say("\n".join(_proposal(plan, changes, files, diffs=dry_run)))
    if asks:
        _confirm()
    if not dry_run:
        with engine_for(create=True) as engine:
            project = setup.apply(engine, OWNER, plan)
            setup.choose_context_files(engine, project, plan)
            if (team := transports.by_git(engine, project, first=True)) and team.received:
                say(f"\nTook in the team's memory from {team.where}. `rotulus sync` shares yours.")
            run = crystallize.run(engine, OWNER, project)
            if not as_json:
                say("\n".join(["", *summary(run)]))
            if run.model is None and model_offer.make(engine, project, say, may_ask=not (yes or as_json)):
                say("\n".join(["", *summary(crystallize.run(engine, OWNER, project))]))
    if as_json:
        planned = {"dry_run": dry_run, "project": plan.root, "agents": plan.agents, "changes": changes}
        print_json(planned | {"by_hand": plan.drafts.by_hand, "run": run})
    elif run:
        ready = "Done. From now on it learns as you work. `rotulus doctor` checks; `rotulus hook uninstall` undoes."
        say("\n".join([*hook.manual_step_lines(plan.drafts.by_hand), "", ready]))
    else:
        say("\n".join([*hook.manual_step_lines(plan.drafts.by_hand), "", "Dry run: nothing was written."]))


def _confirm() -> None:
    try:
        agreed = click.confirm("\nGo ahead?", default=True, err=True)
    except click.Abort:
        raise click.ClickException("There was no answer, so nothing was changed. --yes goes ahead unasked.") from None
    if not agreed:
        raise click.Abort


def _proposal(plan: setup.Plan, changes: Sequence[setup.Change], files: Sequence[str], *, diffs: bool) -> list[str]:
    lines = [f"Setting up Rotulus for {hook.display_path(plan.root, None)}", "", click.style("Agents", bold=True)]
    for agent in plan.agents:
        found = (
            f"{render.count(agent.transcripts, 'transcript')} here" if agent.transcripts else "no transcripts here yet"
        )
        lines.append(f"  {agent.title:<12} {found}{'' if agent.connected else '; read without hooks'}")
    if not plan.agents:
        lines.append("  None was found. Run this again when you have one, or name it with --agent.")
    lines += ["", click.style("Changes", bold=True)]
    lines += hook.change_lines(changes, plan.root, diffs=diffs) or ["  None: everything is in place."]
    lines += ["", click.style("Then", bold=True), "  Learn from git and the transcripts."]
    return lines + ([f"  Keep a marked block in {', '.join(files)}. Your own text there stays."] if files else [])
