"""`ui`."""

import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import click

from rotulus.core.values.errors import InvalidInput
from rotulus.interfaces.cli import serve
from rotulus.interfaces.cli.options import Where, engine_for, where_options


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help=f"Default: {serve.PORT}, or any free one if that is taken.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@where_options
def ui(where: Where, port: int | None, no_browser: bool) -> None:
    """See, check and correct what is known, in your browser. It serves until you press Ctrl-C."""
    from rotulus.interfaces.http import app

    try:
        listener = serve.bound("127.0.0.1", serve.PORT if port is None else port)
    except InvalidInput:
        if port is not None:
            raise
        listener = serve.bound("127.0.0.1", 0)
    with listener, engine_for(create=True, serves=True) as engine:
        where.project(engine, create=False)  # a workspace that does not exist is told of here
        engine.progress = lambda *_: None
        served = app.build(engine, folder=where.folder or Path.cwd(), workspace=where.workspace)

        def link() -> str:
            return f"http://127.0.0.1:{listener.getsockname()[1]}/signin?code={served.sessions.link()}"

        click.echo(f"This link signs you in, once:\n\n  {(first := link())}\n")
        if sys.stdin and sys.stdin.isatty():
            click.echo("Enter gives another link, and Ctrl-C stops.")
            threading.Thread(target=_on_request, args=(link,), daemon=True).start()
        if not no_browser:  # a browser that runs in the terminal would hold the server up
            threading.Thread(target=webbrowser.open, args=(first,), daemon=True).start()
        serve.run(served, listener)


def _on_request(link: Callable[[], str]) -> None:
    with open(
        sys.stdin.fileno(), "rb", buffering=0, closefd=False
    ) as typed:  # unbuffered, so no lock outlives the exit
        while typed.readline():
            click.echo(f"  {link()}")
