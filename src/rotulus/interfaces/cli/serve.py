"""`serve` and `worker`."""

import signal
import socket
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rotulus.core.engine import OWNER
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.limits import REQUESTS_PER_SECOND
from rotulus.interfaces.cli.options import engine_for

if TYPE_CHECKING:
    from rotulus.interfaces.http.boundary import Boundary

PORT = 7823
STOP_SECONDS_MAX = 30


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=PORT, show_default=True, help="0 takes any free one.")
@click.option("--allow-host", "names", multiple=True, metavar="NAME", help="A name by which clients reach it.")
@click.option(
    "--rate",
    type=click.FloatRange(0.1),
    default=REQUESTS_PER_SECOND,
    show_default=True,
    help="Requests a second for each key.",
)
@click.option("--no-worker", is_flag=True, help="Leave embedding, extraction and dreams to `rotulus worker`.")
@click.option(
    "--dream-every", type=click.FloatRange(0), default=0, metavar="HOURS", help="Consolidate each wiki so often."
)
@click.option(
    "--mcp",
    "tools",
    type=click.Choice(["project", "wiki", "supermemory"]),
    default="project",
    show_default=True,
    help="The tool set at /mcp. Each is also at /mcp/NAME.",
)
def serve(
    host: str, port: int, tools: str, names: tuple[str, ...], rate: float, no_worker: bool, dream_every: float
) -> None:
    """Serve the store over HTTP and MCP, with the web pages. Every request needs a key."""
    from rotulus.core import credentials
    from rotulus.interfaces.http import app, hosts, telemetry
    from rotulus.search import embedding

    with engine_for(create=True, serves=True) as engine, bound(host, port) as listener:
        telemetry.export_traces()
        embedding.embedder(engine, download=True)
        engine.progress = lambda *_: None
        served = app.build(
            engine, host=host, allowed_hosts=names, rate=rate, works=not no_worker, dream_hours=dream_every,
            tools=tools, folder=Path.cwd(),
        )  # fmt: skip
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        click.echo(f"Serving on {url}, with MCP at /mcp.")
        if not credentials.has_keys(engine, OWNER):
            click.echo("There is no key yet: `rotulus token create --actor NAME --workspace NAME` makes one.")
        if not hosts.is_loopback(host):
            click.echo("Keys cross the network in the clear unless a proxy adds TLS.")
        telemetry.log_as_json()
        run(served, listener)


def run(served: "Boundary", listener: socket.socket) -> None:
    import uvicorn

    settings = uvicorn.Config(
        served, log_config=None, access_log=False, server_header=False, proxy_headers=False, ws="none",
        lifespan="on", timeout_keep_alive=75, timeout_graceful_shutdown=STOP_SECONDS_MAX,
    )  # fmt: skip
    _until_stopped()  # uvicorn raises the signal again when it has finished, which would skip the closing
    uvicorn.Server(settings).run([listener])


@click.command()
def worker() -> None:
    """Do the jobs that servers have queued, until it is stopped. Any number can share a database."""
    from rotulus.interfaces.http import server_state

    with engine_for(create=True, serves=True) as engine:
        stopped = _until_stopped()
        with server_state.Maintenance(engine, works=True):
            while not stopped.wait(1):
                pass


def _until_stopped() -> threading.Event:
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    return stopped


def bound(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InvalidInput(f"It cannot listen on {host}:{port}: {cause}.", hint="Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
