"""`mcp`."""

import os
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

import click

from rotulus.core.engine import AGENT, Engine
from rotulus.interfaces.api.target import Local, for_project
from rotulus.interfaces.cli.options import Where, where_options
from rotulus.people.background_learning import BackgroundLearning


@click.command()
@click.option("--skill", is_flag=True, help="Print the skill that has an agent learn from past sessions, and exit.")
@click.option("--wiki", is_flag=True, help="Add the five tools of the wiki.")
@click.option("--supermemory", is_flag=True, help="Serve Supermemory's tools instead, for memory about a person.")
@where_options
def mcp(skill: bool, wiki: bool, supermemory: bool, where: Where) -> None:
    """Serve the project's memory to an agent, by MCP over standard input and output."""
    if skill:
        from rotulus.interfaces.mcp.skill import text

        click.echo(text(), nl=False)
        return
    from rotulus.interfaces.mcp.server import build

    if supermemory and (wiki or where[0]):
        raise click.UsageError(
            "--supermemory goes with neither --wiki nor --project. --workspace names its first space."
        )
    if not any(where) and (folder := os.environ.get("CLAUDE_PROJECT_DIR")):
        where = Where(Path(folder), None)
    with Engine.open() as engine, closing(BackgroundLearning(engine)) as learning:
        # The project is looked up on every call, since the folder can become one while the agent runs.
        here = Local(engine, AGENT, lambda create: where.project(engine, create=create), learning.soon, where.workspace)
        if supermemory:
            from rotulus.interfaces.compat.supermemory.mcp import ToolSet

            ToolSet(lambda _: here).run("stdio")
            return
        with _following(here):
            build(lambda _: for_project(here), here, wiki=wiki).run("stdio")


def _following(here: Local) -> AbstractContextManager[object]:
    if here.name or not here.engine.may_have_server():
        return nullcontext()
    from rotulus.sync.follower import Follower

    return Follower(here.engine, here.project(False))
