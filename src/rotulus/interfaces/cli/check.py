"""`check`."""

import sys

import click

from rotulus.core.engine import OWNER
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, opened, print_json, where_options
from rotulus.project.context import check as context_check


@click.command()
@where_options
@json_option
def check(where: Where, as_json: bool) -> None:
    """Exit 1 if a context file is out of date.

    That is, if its block is, or if a line of your own names a path, script or tool that is gone, or a model found
    that later work contradicts it. It changes nothing and needs no store, so it suits CI and pre-commit.
    `<!-- rotulus-ignore -->` on a line, or above it, excuses it.
    """
    with opened(where) as (engine, project):
        report = context_check.run(engine, OWNER, project)
    files = render.count(len(report.files), "context file")
    if as_json:
        print_json(report)
    elif report.ok:
        click.echo(
            f"Checked {files}: nothing is out of date." if report.files else "There is no context file to check."
        )
    else:
        for problem in report.problems:
            click.echo(f"{click.style(f'{problem.file}:{problem.line}', bold=True)}: {render.plain(problem.message)}")
            if problem.diff:
                click.echo(render.diff(problem.diff))
    if not report.ok:
        click.echo(f"Checked {files}: {render.count(len(report.problems), 'problem')}.", err=True)
        sys.exit(1)
