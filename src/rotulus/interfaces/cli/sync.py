"""`sync`."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import click

from rotulus.core.engine import OWNER
from rotulus.core.values.errors import InvalidInput, RotulusError
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, opened, print_json, where_options
from rotulus.project.context import publish
from rotulus.sync import peers, team, transports, views
from rotulus.sync.follower import Follower

REFUSALS_SHOWN_MAX = 5
PENDING_SHOWN_MAX = 20
_TEXT_CHARS = 300

remote_option = click.option("--remote", default="", metavar="NAME|URL", help="A git remote other than origin.")
personal_option = click.option("--personal", is_flag=True, help="Carry your own personal records too, turns included.")


@click.group(invoke_without_command=True)
@remote_option
@personal_option
@click.option("--dry-run", is_flag=True, help="Show exactly what would go, and send nothing.")
@click.option("--follow", is_flag=True, help="Stay, and sync with the server whenever either side changes.")
@where_options
@json_option
def sync(remote: str, personal: bool, dry_run: bool, follow: bool, where: Where, as_json: bool) -> None:
    """Share the project's memory with the team: through its server if it has one, and its git remote otherwise.

    Everyone who can read the remote can read the memory. Branches and the work tree are not touched.
    """
    if command := click.get_current_context().invoked_subcommand:
        if remote or personal or dry_run or follow or any(where) or as_json:
            raise click.UsageError(f"Give the options after `{command}`.")
        return None
    if follow and (remote or personal or dry_run or as_json):
        raise click.UsageError("--follow goes with no other option but the project.")
    if follow:
        return _follow(where)
    with opened(where, create=True) as (engine, project):
        outcome = transports.run(engine, OWNER, project, remote, personal=personal, dry_run=dry_run)
    return show(outcome, dry_run=dry_run, as_json=as_json)


@sync.command()
@remote_option
@personal_option
@where_options
@json_option
def status(remote: str, personal: bool, where: Where, as_json: bool) -> None:
    """Show what waits to be sent, what the server has refused, and the lease. It uses no network."""
    with opened(where, create=True) as (engine, project):
        found = transports.chosen(engine, project, remote, personal=personal).status()
        found = replace(found, conflicts=views.open_conflicts(engine, project.workspace))
    if as_json:
        return print_json(found)
    lines = [f"By {found.way}: {found.where}", f"Last synced: {_moment(found.synced_at)}"]
    lines += [f"Last attempt: {found.error} The next is at {_moment(found.retry_at)}."] if found.error else []
    lines += [f"The lease lasts until {_moment(found.lease_until)}."] if found.lease_until else []
    lines += [found.closed] if found.closed else []
    lines.append(f"{render.count(len(found.pending), 'change')} to send{':' if found.pending else '.'}")
    lines += [_line(one.change, one.text) for one in found.pending[:PENDING_SHOWN_MAX]]
    lines += ["  ... `rotulus sync --dry-run` shows all."] if found.pending[PENDING_SHOWN_MAX:] else []
    if found.dead:
        lines.append("Refused by the server. `rotulus sync retry` sends these again, and `sync discard` undoes them:")
        lines += [f"{_line(one.change, one.text)}\n{'':13}{one.reason}" for one in found.dead]
    return click.echo("\n".join([*lines, *_conflicts(found.conflicts)]))


@sync.command()
@where_options
@json_option
def retry(where: Where, as_json: bool) -> None:
    """Send again what the server has refused."""
    with opened(where, create=True) as (engine, project):
        outcome = transports.replica_of(engine, OWNER, project).retry_dead()
    show(outcome, dry_run=False, as_json=as_json)


@sync.command()
@where_options
@json_option
def discard(where: Where, as_json: bool) -> None:
    """Undo on this machine what the server has refused."""
    with opened(where, create=True) as (engine, project):
        count = transports.replica_of(engine, OWNER, project).discard_dead()
        transports.with_server(engine, project, patient=True)
        publish.refresh(engine, OWNER, project, everywhere=True)
    if as_json:
        return print_json({"discarded": count})
    return click.echo(f"Discarded {render.count(count, 'change')}.")


@sync.command()
@where_options
@json_option
def devices(where: Where, as_json: bool) -> None:
    """List the devices whose events are here, with the ids that the setting sync.trust takes."""
    with opened(where, create=True) as (engine, project):
        found = team.devices(engine, OWNER, project)
    if as_json:
        return print_json(found)
    told = (
        f"{one.id}  {one.name}{' (this one)' if one.this else ''}, {render.count(one.events, 'event')}" for one in found
    )
    return click.echo("\n".join(told))


@sync.group()
def peer() -> None:
    """Other servers, from which `rotulus serve` pulls the community and public spaces."""


@peer.command("add")
@click.argument("url")
@click.option("--key", envvar="ROTULUS_PEER_KEY", required=True, help="A key of theirs with the role peer.")
@click.option("--their-workspace", default="", metavar="NAME", help="If it has another name there.")
@where_options
@json_option
def add_peer(url: str, key: str, their_workspace: str, where: Where, as_json: bool) -> None:
    """Trust a server, and pull from it now. For both directions, its operator adds this one too."""
    with opened(where, create=True) as (engine, project):
        outcome = peers.add(engine, OWNER, project.workspace, url, key, their_workspace)
    show(outcome, dry_run=False, as_json=as_json)


@peer.command("remove")
@click.argument("url")
@where_options
@json_option
def remove_peer(url: str, where: Where, as_json: bool) -> None:
    """Stop pulling from a server. What came from it stays."""
    with opened(where) as (engine, project):
        peers.remove(engine, OWNER, project.workspace, url)
    return print_json({"removed": url}) if as_json else click.echo(f"Removed {url}.")


@peer.command("list")
@where_options
@json_option
def list_peers(where: Where, as_json: bool) -> None:
    """List a workspace's peers, and how the last pull from each went."""
    with opened(where) as (engine, project):
        found = peers.list_peers(engine, OWNER, project.workspace)
    told = (f"{one.url}  {one.workspace}  last pulled: {_moment(one.synced_at)}  {one.error}".strip() for one in found)
    return print_json(found) if as_json else click.echo("\n".join(told) or "No peers.")


def show(outcome: views.Outcome, *, dry_run: bool, as_json: bool) -> None:
    """Print the result, then fail if anything was refused."""
    if as_json:
        print_json(outcome)
    else:
        click.echo("\n".join([*(_would_go(outcome) if dry_run else [_summary(outcome)]), *outcome.notes]))
        for line in _conflicts(outcome.conflicts):
            click.echo(line)
    if outcome.refused:
        reasons = list(dict.fromkeys(one.message for one in outcome.refused))[:REFUSALS_SHOWN_MAX]
        told = "\n  ".join([f"{render.count(len(outcome.refused), 'event')} refused:", *reasons])
        raise InvalidInput(told, hint="All the others were taken.")


def _conflicts(found: Sequence[views.PageConflict]) -> Iterator[str]:
    if found:
        yield f"{render.count(len(found), 'edit')} of the wiki could not be merged:"
        yield from (f"  {one.id}  {one.path}, by {one.by}" for one in found[:PENDING_SHOWN_MAX])
        if found[PENDING_SHOWN_MAX:]:
            yield "  ... --json shows all."
        yield "`rotulus wiki load ID` shows one, and `rotulus wiki curate accept|decline --page-id ID` decides."


def _summary(outcome: views.Outcome) -> str:
    sent, received = (render.count(count, "event") for count in (outcome.sent, outcome.received))
    if outcome.way == "export":
        return f"Wrote {sent} to {outcome.where}."
    if outcome.way in ("import", "peer"):
        return f"Took in {received} from {outcome.where}." if outcome.received else f"{outcome.where} has nothing new."
    if outcome.sent or outcome.received:
        return f"Synced with {outcome.where}: sent {sent}, received {received}."
    return f"Up to date with {outcome.where}."


def _would_go(outcome: views.Outcome) -> Iterator[str]:
    count = render.count(len(outcome.outgoing), "event")
    yield f"{count} would go to {outcome.where}{':' if outcome.outgoing else '.'}"
    for one in outcome.outgoing:
        yield _line(one.change, one.text)
        yield from _quotes([quote for quote in one.quotes if quote != one.text])
    yield "Dry run: nothing was sent. --json shows every byte."


def _line(change: str, text: str) -> str:
    return f"  {change:<10} {render.one_line(text, _TEXT_CHARS)}".rstrip()


def _quotes(quotes: Sequence[str]) -> list[str]:
    return [f"{'':13}> {render.one_line(quote, 2 * _TEXT_CHARS)}" for quote in quotes]


def _moment(moment: datetime | None) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S") if moment else "never"


def _follow(where: Where) -> None:
    with opened(where, create=True) as (engine, project):
        transports.replica_of(engine, OWNER, project)

        def tell(news: views.Outcome | RotulusError) -> None:
            if isinstance(news, RotulusError):
                click.echo(str(news), err=True)
            elif news.sent or news.received:
                publish.refresh(engine, OWNER, project, everywhere=True)
                click.echo(_summary(news))

        engine.progress = lambda *_: None
        click.echo("Following the server. Ctrl-C ends it.")
        with Follower(engine, project, tell):
            forever = threading.Event()
            while not forever.wait(1):
                pass
