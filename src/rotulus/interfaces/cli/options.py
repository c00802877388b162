"""What commands share: the choice of project, `--json`, dates, and opening the engine."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, wraps
from pathlib import Path
from typing import Any, NamedTuple

import click

from rotulus.core import views, workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import InvalidInput, NotFound, StoreError
from rotulus.core.values.time import Instant, parse_instant, to_datetime
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.interfaces.api import target as targets
from rotulus.interfaces.api.target import Local, Remote, Target
from rotulus.interfaces.cli import progress

_WAITING = "Another process is writing to the store. Waiting for it, two minutes at most."

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value and nothing else.")


class Where(NamedTuple):
    folder: Path | None
    workspace: str | None

    def project(self, engine: Engine, *, create: bool) -> Project:
        if self.workspace is not None and not create and engine.server_of(self.workspace):
            found = workspaces.find(engine, OWNER, self.workspace, create=False)
            return Project(found or Workspace(0, "", self.workspace, self.workspace))
        if self.workspace is not None:
            return workspaces.named(engine, OWNER, self.workspace, create=create)
        return workspaces.in_folder(engine, OWNER, self.folder or Path.cwd(), create=create)


def where_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--project` and `--workspace`, which the command gets as `where`."""

    @click.option(
        "--project",
        "folder",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="DIR",
        help="The project's folder. Default: the repository around the current folder.",
    )
    @click.option("--workspace", metavar="NAME", help="A workspace by name, in place of a folder.")
    @wraps(command)
    def with_where(*args: Any, folder: Path | None, workspace: str | None, **kwargs: Any) -> None:
        if folder is not None and workspace is not None:
            raise click.UsageError("Give --project or --workspace, not both.")
        command(*args, where=Where(folder, workspace), **kwargs)

    return with_where


def to_instant(context: click.Context, option: click.Parameter, value: str | None) -> Instant | None:
    try:
        return None if value is None else parse_instant(value)
    except InvalidInput as error:
        raise click.BadParameter(str(error)) from None


def to_moment(context: click.Context, option: click.Parameter, value: str | None) -> datetime | None:
    instant = to_instant(context, option, value)
    return None if instant is None else to_datetime(instant)


def to_start(context: click.Context, option: click.Parameter, value: str | None) -> datetime | None:
    """A bare date stands for the start of that day."""
    moment = to_moment(context, option, value)
    is_day = moment and len((value or "").strip()) <= len("2026-03-02")
    return moment.replace(hour=0, minute=0, second=0, microsecond=0) if moment and is_day else moment


def time_options(command: Callable[..., None]) -> Callable[..., None]:
    as_of = click.option("--as-of", metavar="DATE", callback=to_moment, help="What held at the end of that day (UTC).")
    known = click.option("--known-at", metavar="DATE", callback=to_moment, help="What the store said at that time.")
    return as_of(known(command))


def ask_passphrase() -> Callable[[], str] | None:
    """For an encrypted store, if there is a person to ask."""
    if sys.stdin is None or not sys.stdin.isatty():
        return None
    return lambda: str(click.prompt("Passphrase or recovery key", hide_input=True, err=True))


@contextmanager
def engine_for(*, create: bool = False, serves: bool = False) -> Iterator[Engine]:
    """Only a command that stores something creates the store. One that `serves` has no one waiting at it."""
    with Engine.open(create=create, ask=ask_passphrase()) as engine, progress.on_terminal() as engine.progress:
        if not serves:
            engine.on_lock_wait(lambda: click.echo(_WAITING, err=True))
        try:
            yield engine
        except NotFound:  # it may be the second try of a deletion that was cut short before it had cleaned the files
            with suppress(StoreError), engine.unless_busy():
                engine.purge()
            raise


@contextmanager
def opened(where: Where, *, create: bool = False) -> Iterator[tuple[Engine, Project]]:
    with engine_for(create=create) as engine:
        yield engine, where.project(engine, create=create)


@contextmanager
def open_target(where: Where, *, create: bool = False, embed: bool = False) -> Iterator[Target]:
    """The project's server if it has one, and the store otherwise. With `embed`, facts get vectors at once."""
    from rotulus.core.values.records import FACTS
    from rotulus.search import embedding
    from rotulus.search import service as recall

    with engine_for(create=create) as engine:

        def at_once(principal: Principal, workspace: Workspace) -> None:
            embedding.catch_up(engine, principal, workspace, FACTS)

        engine.brief = not embed
        project = cache(lambda create: where.project(engine, create=create))
        soon = at_once if embed else recall.by_the_worker(engine)
        if create and where.workspace is None and engine.may_have_server():
            project(True)
            project.cache_clear()
        target = targets.for_project(Local(engine, OWNER, project, soon, where.workspace))
        with _synced_with_server(target):
            yield target


@contextmanager
def _synced_with_server(target: Target) -> Iterator[None]:
    """A replica pulls before a command, and pushes what it wrote."""
    if isinstance(target, Remote) or not target.engine.may_have_server():
        yield
        return
    from rotulus.sync import transports

    with transports.synced_with_server(target.engine, target.project(False)):
        yield


@contextmanager
def open_store_target(workspace: str | None = None, *, create: bool = False) -> Iterator[Target]:
    """For a command on the whole store: the server that is set for all workspaces, or else this machine's."""
    with engine_for(create=create) as engine:
        if server := engine.server_of(""):
            server.workspace = workspace
            yield Remote(server)
        else:
            where = Where(None, workspace)
            yield Local(engine, OWNER, lambda create: where.project(engine, create=create), lambda *_: None, workspace)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, default=views.to_json, ensure_ascii=False, indent=2))
