"""`host`."""

import json
import sys
from pathlib import Path

import click

from rotulus.core.engine import OWNER
from rotulus.interfaces.api import tools
from rotulus.interfaces.cli import hook
from rotulus.interfaces.cli.options import Where, engine_for, json_option, opened, print_json, where_options
from rotulus.interfaces.cli.serve import PORT
from rotulus.project.install import host_posts, hosts
from rotulus.project.install.host_settings import HOSTS

_host_argument = click.argument("name", type=click.Choice(list(HOSTS)))
_home_option = click.option(
    "--folder",
    "home",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    callback=lambda context, option, folder: folder and folder.expanduser().absolute(),
    help="The host's folder, or one of its profiles. Default: the one that it would use.",
)


@click.group()
def host() -> None:
    """Make Rotulus the memory of Hermes or OpenClaw."""


@host.command()
@_host_argument
@_home_option
@click.option("--url", metavar="URL", help=f"The server. Default: http://127.0.0.1:{PORT}.")
@click.option("--key", metavar="KEY", help="A key to that server; - reads it from standard input. Default: a new one.")
@click.option("--actor", metavar="NAME", help="Whom a new key stands for. Default: the host's name.")
@click.option("--role", "roles", multiple=True, metavar="NAME", help="One for a new key; orchestrator may curate.")
@hook.dry_run_option
@where_options
@json_option
def install(
    name: str,
    home: Path | None,
    url: str | None,
    key: str | None,
    actor: str | None,
    roles: tuple[str, ...],
    dry_run: bool,
    where: Where,
    as_json: bool,
) -> None:
    """Copy the plugin into the host, give it a key, and choose it in the host's settings.

    Running it again updates the plugin, and keeps what you do not name anew.
    """
    key = sys.stdin.readline() if key == "-" else key

    def project_name() -> str:
        with opened(Where(where.folder, None), create=not dry_run and key is None) as (_, project):
            return project.workspace.name

    workspace = project_name() if where.folder else where.workspace
    wish, usual = (
        hosts.Options(url=url, key=key, workspace=workspace, actor=actor, roles=roles),
        f"http://127.0.0.1:{PORT}",
    )
    with engine_for() as engine:
        plan = hosts.plan_install(
            engine, OWNER, HOSTS[name](home), wish, usual_url=usual, usual_workspace=project_name, tools=_tools()
        )
    _finish(plan, "Everything is in place already.", installed=True, dry_run=dry_run, as_json=as_json)


@host.command()
@_host_argument
@_home_option
@hook.dry_run_option
@json_option
def uninstall(name: str, home: Path | None, dry_run: bool, as_json: bool) -> None:
    """Remove the plugin, revoke the key that was made for it, and bring back the host's former memory.

    What it remembered stays in the store.
    """
    with engine_for() as engine:
        plan = hosts.plan_uninstall(engine, OWNER, HOSTS[name](home))
    _finish(plan, "There is nothing of Rotulus's to remove.", installed=False, dry_run=dry_run, as_json=as_json)


@host.command(hidden=True)
def screen() -> None:
    """For the plugins: remove secrets and private text from the posts on standard input."""
    click.echo(json.dumps(host_posts.screened(sys.stdin.buffer.read())))


def _tools() -> list[dict[str, object]]:
    return [
        {"name": n, "description": tool.description, "inputSchema": tool.schema} for n, tool in tools.tools().items()
    ]


def _finish(plan: hosts.Plan, nothing: str, *, installed: bool, dry_run: bool, as_json: bool) -> None:
    changes = plan.changes()
    if not dry_run:
        with engine_for(create=plan.new_key is not None) as engine:
            hosts.apply(engine, OWNER, plan)
    told = {part: plan.connection.get(part) for part in ("url", "workspace", "actor")}
    if as_json:
        keys = {"new_key": plan.new_key is not None, "revoked_key": plan.old_key}
        print_json({"dry_run": dry_run, **told, **keys, "changes": changes, "by_hand": plan.drafts.by_hand})
        return
    lines = hook.change_lines(changes, Path.cwd(), diffs=dry_run, done=not dry_run) or [nothing]
    if plan.old_key:
        lines.append(
            f"Its {'former ' if installed else ''}key {plan.old_key} {'would be' if dry_run else 'is'} revoked."
        )
    if installed and told["actor"]:
        lines += ["", "{} remembers as {actor}, in the workspace {workspace} at {url}.".format(plan.host.title, **told)]
    ending = ["", "Dry run: nothing was written."] if dry_run else []
    click.echo("\n".join([*lines, *hook.manual_step_lines(plan.drafts.by_hand), *ending]))
