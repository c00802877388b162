"""`doctor`."""

import os
import sys
from pathlib import Path

import click

from rotulus import doctor as checks
from rotulus.core.engine import OWNER
from rotulus.core.values.errors import StoreError
from rotulus.core.values.health import NOTE, OK, PROBLEM, Finding
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, opened, print_json, where_options

_SIGNS = {OK: ("ok", "green"), NOTE: ("--", "yellow"), PROBLEM: ("!!", "red")}


@click.command()
@click.option("--retry", is_flag=True, help="First run the jobs that have failed or are waiting.")
@click.option("--accept-loss", is_flag=True, help="Stop reporting the writes that the store has lost so far.")
@where_options
@json_option
def doctor(retry: bool, accept_loss: bool, where: Where, as_json: bool) -> None:
    """Check the store, transcripts, hooks, models and jobs, and say what mends each problem.

    It exits with 1 if there is a problem.
    """
    try:
        with opened(where) as (engine, project):
            if accept_loss:
                checks.accept_loss(engine, OWNER)
            if retry:
                checks.retry(engine, OWNER)
            report = checks.examine(engine, OWNER, project)
    except StoreError as error:
        report = {"Store": [checks.failure(error)]}
    problems = sum(finding.status == PROBLEM for findings in report.values() for finding in findings)
    if as_json:
        found = [{"section": name.lower(), **vars(finding)} for name in report for finding in report[name]]
        print_json({"ok": not problems, "findings": found})
    else:
        click.echo("\n".join(_lines(report)).replace(f" {Path.home()}{os.sep}", f" ~{os.sep}"))
    if problems:
        click.echo(f"{render.count(problems, 'problem')} found.", err=True)
        sys.exit(1)
    if not as_json:
        click.echo("No problems found.")


def _lines(report: dict[str, list[Finding]]) -> list[str]:
    lines = []
    for section, findings in report.items():
        for index, finding in enumerate(findings):
            sign, colour = _SIGNS[finding.status]
            heading = click.style(f"{'' if index else section:<12}", bold=True)
            lines.append(f"{heading} {click.style(sign, fg=colour)}  {finding.text}")
            if finding.remedy:
                remedy = f"Run: {finding.remedy}" if finding.remedy.startswith("rotulus ") else finding.remedy
                lines.append(f"{'':<17}{click.style(remedy, fg='cyan')}")
    return [*lines, ""]
