"""`crystallize`."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import click

from rotulus.core.engine import OWNER
from rotulus.core.views import Fact
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.context import file_changes, style_option
from rotulus.interfaces.cli.options import Where, engine_for, json_option, print_json, where_options
from rotulus.project import crystallize as job
from rotulus.project.llm_reading.reader import ModelRun, money

FACTS_SHOWN_MAX = 12


@click.command()
@click.option(
    "--transcripts",
    "paths",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Read this file or folder as the project's transcripts, in place of finding them. May be repeated.",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Show how the context files would change, and what a model would cost. Write and send nothing.",
)
@style_option
@click.option("--no-model", is_flag=True, help="Send nothing to a model, even if a provider is set.")
@click.option("--reread", is_flag=True, help="Have the model read episodes that a model has read before.")
@where_options
@json_option
def crystallize(
    paths: tuple[Path, ...], dry_run: bool, style: str | None, no_model: bool, reread: bool, where: Where, as_json: bool
) -> None:
    """Learn from git and transcripts, and write the context files.

    Only what is new since the last run is read, and only the marked block of a file changes.
    """
    if no_model and reread:
        raise click.UsageError("Give --no-model or --reread, not both.")
    with engine_for(create=not dry_run) as real, real.rehearsal() if dry_run else nullcontext(real) as engine:
        project = where.project(engine, create=True)
        run = job.run(engine, OWNER, project, paths, style=style, use_model=not no_model, reread=reread)
    if run.model and run.model.stopped:
        click.echo(f"{run.model.stopped} A later run goes on from here.", err=True)
    if as_json:
        print_json(run)
    else:
        click.echo("\n".join(summary(run)))


def summary(run: job.Run) -> list[str]:
    read = [render.count(run.commits, "commit")] if run.commits else []
    if run.transcripts_read:
        read.append(f"{render.count(run.transcripts_read, 'transcript')} ({render.count(run.turns, 'new turn')})")
    lines = [f"{run.workspace}: read {' and '.join(read)}." if read else f"{run.workspace}: nothing new to read."]
    if run.commits and not run.transcripts_found:
        lines.append("No agent's transcripts were found for this folder; --transcripts names some.")
    lines += [f"Skipped {number:,}: {reason}." for reason, number in run.skipped.items()]
    lines += _model(run.model, dry_run=run.dry_run) if run.model else []
    lines += _facts("Learned", "+", run.learned) + _facts("Retired", "-", run.retired)
    if run.held:
        lines += ["", f"{render.count(run.held, 'fact')} given to your agent only: `rotulus review` can publish them."]
    if run.waiting and (run.learned or run.turns):
        lines += ["", f"{render.count(run.waiting, 'fact')} not believed yet: `rotulus review` goes through them."]
    if run.offers:
        said = render.count(run.offers, "preference")
        lines += ["", f"You have stated {said} in other projects too: `rotulus review` can make that personal."]
    return [*lines, "", *file_changes(run.files, dry_run=run.dry_run)]


def _model(run: ModelRun, *, dry_run: bool) -> list[str]:
    if dry_run and run.passages_left:
        later = run.passages_left - run.estimate.passages
        waiting = f" {later:,} more would wait for a later run." if later else ""
        return [f"Would send to {run.model}: {run.estimate}.{waiting}"]
    if not run.tokens:
        return [f"{render.count(run.passages_left, 'episode')} not read by {run.model}."] if run.passages_left else []
    cost = f"{run.tokens:,} tokens" + (f", {money(run.dollars)}" if run.dollars else "")
    left = f"; {run.passages_left:,} left" if run.passages_left else ""
    return [
        f"{run.model} read {render.count(run.passages_read, 'episode')} and found {render.count(run.facts, 'fact')}"
        f" ({cost}){left}.",
        *(f"Dropped {number:,} of its facts: {reason}." for reason, number in run.dropped.items()),
    ]


def _facts(heading: str, sign: str, facts: Sequence[Fact]) -> list[str]:
    if not facts:
        return []
    lines = ["", click.style(f"{heading} {render.count(len(facts), 'fact')}:", bold=True)]
    for fact in facts[:FACTS_SHOWN_MAX]:
        ended = f" ({fact.state}, {render.day(fact.valid_to)})" if fact.valid_to else ""
        lines.append(f"  {sign} {render.short(fact.id)}  {render.one_line(fact.text, 150)}{ended}")
    return lines + ([f"  and {len(facts) - FACTS_SHOWN_MAX:,} more"] if len(facts) > FACTS_SHOWN_MAX else [])
