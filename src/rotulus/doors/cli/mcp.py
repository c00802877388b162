"""`mcp`."""

import os
from pathlib import Path

import click

from rotulus.doors.cli.options import Where, where_options
from rotulus.engine.core import Engine


@click.command()
@click.option("--skill", is_flag=True, help="Print the skill that has an agent learn from past sessions, and exit.")
@where_options
def mcp(skill: bool, where: Where) -> None:
    """Serve the project's memory to an agent, by MCP over standard input and output."""
    if skill:
        from rotulus.doors.mcp.skill import text

        click.echo(text(), nl=False)
        return
    from rotulus.doors.mcp.server import build

    if not any(where) and (folder := os.environ.get("CLAUDE_PROJECT_DIR")):
        where = Where(Path(folder), None)
    with Engine.open() as engine:
        build(engine, lambda create: where.project(engine, create=create)).run("stdio")
