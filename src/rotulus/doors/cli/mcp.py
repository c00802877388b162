"""`mcp`."""

import os
from pathlib import Path

import click

from rotulus.doors.cli.options import Where, where_options
from rotulus.engine.core import Engine


@click.command()
@where_options
def mcp(where: Where) -> None:
    """Serve the project's memory to an agent, by MCP over standard input and output."""
    from rotulus.doors.mcp.server import build

    if not any(where) and (folder := os.environ.get("CLAUDE_PROJECT_DIR")):
        where = Where(Path(folder), None)
    with Engine.open() as engine:
        build(engine, lambda create: where.project(engine, create=create)).run("stdio")
