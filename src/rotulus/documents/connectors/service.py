"""Adding, showing, changing and removing connectors. The shapes here are public: fields are added, never changed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import AGENT, Engine
from rotulus.core.jobs import runner
from rotulus.core.values.errors import InvalidInput, Unauthenticated
from rotulus.core.values.jobs import FAILED
from rotulus.core.values.records import new_id
from rotulus.core.values.time import SECOND, to_datetime
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.documents import jobs as document_jobs
from rotulus.documents import storage as documents
from rotulus.documents.connectors import clients, links, registry, sign_in, state
from rotulus.documents.connectors.links import BrowserLink
from rotulus.documents.connectors.state import JOB, ConnectorState
from rotulus.facts import service as facts

LIMIT, LIMIT_MAX = 10_000, 1_000_000
EVERY_SECONDS_MAX = 366 * 86_400
KEYS_EVERY_SECONDS_MIN = 10
CONNECTORS_MAX = 100
_POLL_SECONDS = 0.05


@dataclass(frozen=True, kw_only=True)
class FailedItem:
    name: str
    document: str  # its `ref`
    error: str


@dataclass(frozen=True, kw_only=True)
class Run:
    id: str
    scheduled: bool
    status: str  # running, done or failed
    started: datetime
    ended: datetime | None
    added: int
    updated: int
    deleted: int
    failed: int
    over_limit: int
    failures: list[FailedItem]
    error: str | None  # why it failed; or, of one that is done, why nothing was deleted
    code: str | None


@dataclass(frozen=True, kw_only=True)
class Connector:
    id: str
    provider: str
    config: dict[str, str]  # without its secrets
    maker: str
    every: int
    limit: int
    learn: bool
    documents: int
    created_at: datetime
    succeeded: datetime | None
    queued: bool
    runs: list[Run]  # newest first
    labels: dict[str, Any]  # added to its documents' metadata
    pending: bool  # nobody has signed in to it yet, so it does not sync
    account: str | None  # who signed in, if the provider says
    signed_in_at: datetime | None
    sign_in: BrowserLink | None  # an unused link, shown only to those who may change the connector


def add(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    provider: str,
    config: Mapping[str, str],
    *,
    every: int | None = None,
    limit: int | None = None,
    learn: bool = False,
    labels: Mapping[str, Any] | None = None,
    return_url: str = "",
) -> Connector:
    """Its first sync is queued; or, if it needs a sign-in, it is pending until a user has followed its link."""
    rules.require_writer(principal)
    is_pending = registry.needs_sign_in(provider, config)
    if is_pending:
        config = {**clients.require(engine, provider).source_urls, **config}
    usual = registry.named(provider).every
    one = ConnectorState(
        id=new_id(), provider=provider, config={}, maker=principal.actor, every=usual if every is None else every,
        limit=LIMIT if limit is None else limit, learn=learn, created=engine.clock(), pending=is_pending,
        asked=not is_pending, labels=dict(facts.checked_metadata(labels)),
    )  # fmt: skip
    _configure(engine, principal, workspace, one, config)
    with engine.gate.write(principal, workspace) as writing:
        _drop_abandoned(writing)
        if len(state.list_states(writing)) >= CONNECTORS_MAX:
            raise InvalidInput(f"A workspace has {CONNECTORS_MAX} connectors at most.", hint="Remove one.")
        state.save(writing, one)
        if is_pending:
            sign_in.create_link(engine, writing, workspace, one, return_url)
        else:
            writing.queue(JOB, one.id, {})
        return _view(engine, writing, one)


def start_sign_in(
    engine: Engine, principal: Principal, workspace: Workspace, id: str, return_url: str = ""
) -> Connector:
    """Give it a new link for signing in, in place of any other. Its documents and its grant stay meanwhile."""
    with engine.gate.write(principal, workspace) as writing:
        one = state.get_own(writing, id)
        sign_in.create_link(engine, writing, workspace, one, return_url)
        return _view(engine, writing, one)


def list_connectors(engine: Engine, principal: Principal, workspace: Workspace) -> list[Connector]:
    with engine.gate.read(principal, workspace) as reading:
        found = state.list_states(reading) if rules.reaches(principal, workspace.name) else []
        return [_view(engine, reading, one) for one in found]


def get(engine: Engine, principal: Principal, workspace: Workspace, id: str) -> Connector:
    with engine.gate.read(principal, workspace) as reading:
        return _view(engine, reading, state.get(reading, id if rules.reaches(principal, workspace.name) else ""))


def change(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    id: str,
    config: Mapping[str, str],
    *,
    every: int | None = None,
    limit: int | None = None,
) -> Connector:
    """An option that is left out stays, and an empty one goes. A sync is queued."""
    with engine.gate.write(principal, workspace) as writing:
        one, secrets = state.get_own(writing, id), dict[str, str]()
        for name, option in registry.named(one.provider).options.items():
            if option.fixed and config.get(name, one.config.get(name)) != one.config.get(name):
                raise InvalidInput(f"{name} cannot be changed.", hint="Add another connector, and remove this one.")
        with suppress(Unauthenticated):  # then they must be given again
            secrets = state.unseal(engine, one.sealed)
        one.every, one.limit = one.every if every is None else every, one.limit if limit is None else limit
        _configure(engine, principal, workspace, one, {**one.config, **secrets, **config})
        if registry.needs_sign_in(one.provider, secrets | dict(config)) and not (
            one.pending or state.part(writing, id, state.GRANT)
        ):
            raise InvalidInput(f"{one.provider} needs the option token.", hint="Give one, or sign in.")
        one.pending = one.pending and registry.needs_sign_in(one.provider, config)
        state.queue_sync_after_change(writing, one)
        return _view(engine, writing, one)


def sync(engine: Engine, principal: Principal, workspace: Workspace, id: str) -> Connector:
    """Queue one now. If one is running, it follows that."""
    with engine.gate.write(principal, workspace) as writing:
        one = state.get(writing, id)
        if one.pending:
            raise InvalidInput("Nobody has signed in to the connector yet.", hint=f"rotulus connector sign-in {id}")
        one.asked = True
        state.save(writing, one)
        writing.queue(JOB, one.id, {})
        return _view(engine, writing, one)


def wait_for_sync(engine: Engine, principal: Principal, workspace: Workspace, id: str) -> Connector:
    """Run the requested sync and process its documents, or wait for the worker that is doing so."""
    rules.require_writer(principal)
    while not engine.stopping.is_set():
        one = get(engine, principal, workspace, id)
        if one.pending or (not one.queued and one.runs[0].status != "running"):
            break
        if not runner.work(engine, AGENT, workspace, (JOB,)):
            if not any(job.key == id and job.state != FAILED for job in runner.list_jobs(engine, AGENT, workspace)):
                break
            engine.stopping.wait(_POLL_SECONDS)
    document_jobs.settle(engine, principal, workspace)
    return get(engine, principal, workspace, id)


def remove(engine: Engine, principal: Principal, workspace: Workspace, id: str, *, keep_documents: bool = False) -> int:
    """Remove a connector, and return how many documents were deleted with it."""
    with engine.gate.write(principal, workspace) as writing:
        refs = list(state.items(writing, state.get_own(writing, id).id))
        gone = {} if keep_documents else documents.delete_in(writing, refs)
        state.drop(writing, id)
        writing.queue(JOB, id, {})  # which finds it gone, and so ends its schedule
    documents.purge_deleted(engine)
    return len(gone)


def _drop_abandoned(writing: WriteTransaction) -> None:
    """Remove the connectors that nobody signed in to in time. They have no documents."""
    for one in state.list_states(writing):
        is_old = one.created + links.LINK_SECONDS * SECOND < writing.now
        if one.pending and is_old and not links.is_live(writing, one.id, state.SIGN_IN, writing.now):
            state.drop(writing, one.id)


def _configure(
    engine: Engine, principal: Principal, workspace: Workspace, one: ConnectorState, config: Mapping[str, str]
) -> None:
    given = {name: value.strip() for name, value in config.items() if value.strip()}
    source = registry.create_source(one.provider, given)
    shown = {name: value for name, value in given.items() if not source.options[name].secret}
    if shown != one.config:
        one.trusted = registry.is_trusted(principal)
    if not one.trusted:
        registry.require_allowed(engine, source, workspace.name)
    least = 1 if one.trusted else KEYS_EVERY_SECONDS_MIN
    if one.every and not least <= one.every <= EVERY_SECONDS_MAX:
        raise InvalidInput("`every` is out of range.", hint=f"Give {least} seconds to a year, or 0 for never.")
    if not 1 <= one.limit <= LIMIT_MAX:
        raise InvalidInput("The limit is out of range.", hint=f"Give 1 to {LIMIT_MAX:,} documents.")
    one.config, one.sealed = shown, state.seal(engine, {name: given[name] for name in given.keys() - shown.keys()})


def _view(engine: Engine, reading: ReadTransaction, one: ConnectorState) -> Connector:
    reader, grant = reading.principal, state.part(reading, one.id, state.GRANT)
    may_change = not reader.read_only and (reader.operator or reader.actor == one.maker)
    return Connector(
        id=one.id, provider=one.provider, config=one.config, maker=one.maker, every=one.every, limit=one.limit,
        learn=one.learn, documents=len(state.items(reading, one.id)), created_at=to_datetime(one.created),
        succeeded=to_datetime(one.succeeded) if one.succeeded else None, queued=one.asked,
        runs=list(map(_run, one.runs)), labels=one.labels, pending=one.pending, account=grant.get("account"),
        signed_in_at=to_datetime(grant["at"]) if grant else None,
        sign_in=links.current(engine, reading, one.id, state.SIGN_IN) if may_change else None,
    )  # fmt: skip


def _run(run: dict[str, Any]) -> Run:
    read: dict[str, Any] = {name: run[name] and to_datetime(run[name]) for name in ("started", "ended")}
    read["failures"] = [FailedItem(**one) for one in run["failures"]]
    return Run(**run | read)
