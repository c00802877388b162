"""`demo`."""

import tempfile
from pathlib import Path

import click

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.interfaces.cli import demo_story, render
from rotulus.interfaces.cli.crystallize import summary
from rotulus.project import crystallize
from rotulus.project.context import publish


@click.command()
def demo() -> None:
    """Watch a small project's block change over three sessions.

    It all happens in a temporary folder, with a store of its own.
    """
    with tempfile.TemporaryDirectory(prefix="rotulus-demo-", ignore_cleanup_errors=True) as temporary:
        folder, transcripts = Path(temporary, "linkbox"), Path(temporary, "transcripts")
        with Engine.open(Path(temporary, "home")) as engine:
            engine.settings.set("embeddings", "off")  # the block does not need them, so nothing is downloaded
            engine.notice = lambda message: None  # type: ignore[method-assign]  # of a store that is thrown away
            before = ""
            for number, session in enumerate(demo_story.SESSIONS, 1):
                click.secho(f"\n=== Session {number}: {session.title} ===", bold=True)
                click.echo("\n".join(f"{role:>9}: {text}" for role, text in session.turns))
                demo_story.play(session, folder, transcripts)
                project = workspaces.in_folder(engine, OWNER, folder, create=True)
                click.secho("\n$ rotulus crystallize", bold=True)
                click.echo("\n".join(summary(crystallize.run(engine, OWNER, project, [transcripts]))))
                after = (folder / "AGENTS.md").read_text(encoding="utf-8")
                click.echo("\n" + render.diff(publish.diff(before, after, "AGENTS.md, before", "AGENTS.md, after")))
                before = after
    click.secho("\n=== AGENTS.md, as the next agent finds it ===", bold=True)
    click.echo(f"{before}\nNow run `rotulus crystallize` in a repository of your own.")
