"""Looking for what is wrong, and naming the command that mends it. Looking changes nothing."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from rotulus.backup import encryption_health, maintenance
from rotulus.core import log, workspaces
from rotulus.core.engine import STORE_FILE, Engine
from rotulus.core.home import database_url
from rotulus.core.io import git
from rotulus.core.jobs import runner, spool, worker
from rotulus.core.settings import config as settings
from rotulus.core.values.errors import ModelUnavailable, RotulusError
from rotulus.core.values.health import NOTE, OK, PROBLEM, Finding
from rotulus.core.values.jobs import FAILED, RUNNING, Job
from rotulus.core.values.records import BELIEVED, FACTS, TURNS, State
from rotulus.core.values.time import DAY, SECOND, iso
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.documents.connectors import health as connector_health
from rotulus.governance import passport_source
from rotulus.project.hooks import handlers
from rotulus.project.hooks.agents import AGENTS
from rotulus.project.install import agent_settings, git_hooks, program
from rotulus.project.install.setup import title
from rotulus.project.transcripts import ingest
from rotulus.search import embedders, embedding, languages
from rotulus.sync import health as sync_health

QUICK = ("Sync", "Jobs", "Log")  # the sections whose cost does not grow with the store
LOG_LINES_MAX = 3
_STORE_PARTS = (".db", ".db-wal")
_OVERDUE = 60 * SECOND
_PRIVACY_SETTINGS = ("exclude.paths", "exclude.transcripts", "exclude.projects", "turns.keep-days")


Check = Callable[[Engine, Principal, Project], Iterable[Finding]]


def examine(
    engine: Engine, principal: Principal, project: Project, sections: Iterable[str] = ()
) -> dict[str, list[Finding]]:
    report: dict[str, list[Finding]] = {}
    for section in sections or CHECKS:
        findings = report[section] = []
        try:
            findings.extend(CHECKS[section](engine, principal, project))
        except (RotulusError, OSError) as error:
            findings.append(failure(error))
        except (ValueError, LookupError, TypeError) as error:
            text = f"Something in the store cannot be read: {log.cause(error)}"
            findings.append(Finding(PROBLEM, text, maintenance.recovery(engine)))
    return report


def failure(error: Exception) -> Finding:
    if isinstance(error, RotulusError):
        return Finding(PROBLEM, error.message, error.hint)
    return Finding(PROBLEM, log.cause(error), "Check its permissions.")


def retry(engine: Engine, principal: Principal) -> None:
    """Give failed jobs their attempts again, and do what waits, here and now."""
    runner.retry_failed(engine, principal)
    worker.drain(engine, principal._replace(person=False))
    if runner.seconds_to_next(engine, principal) is not None:
        worker.start(engine)


def accept_loss(engine: Engine, principal: Principal) -> None:
    """Stop reporting the writes that the store has lost so far."""
    engine.gate.accept_loss(principal)


def _store(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    if not engine.lasting:
        yield Finding(NOTE, f"There is none yet in {engine.home}.", "rotulus init")
        return
    name, found = "The database" if database_url() else engine.home / STORE_FILE, engine.gate.examine(principal)
    if found.ledger_faults:
        yield Finding(PROBLEM, f"{name} is damaged: {found.ledger_faults[0]}.", maintenance.recovery(engine))
        return
    if lost := maintenance.loss(engine, principal):
        yield Finding(PROBLEM, f"{lost}.", maintenance.AFTER_A_LOSS)
        return
    held = _count(len(engine.gate.workspaces(principal)), "workspace")
    if found.projection_faults:
        yield Finding(PROBLEM, f"The ledger is whole, but in {found.projection_faults[0]}.", "rotulus rebuild")
    elif database_url():
        yield Finding(OK, f"PostgreSQL answers: {held}.")
    else:
        size = sum(part.stat().st_size for part in engine.home.glob(f"{STORE_FILE}*") if part.suffix in _STORE_PARTS)
        yield Finding(OK, f"{name} is sound: {held}, {size / 1e6:.1f} MB.")
    if found.projection_faults is None:
        yield Finding(OK, "Its ledger is whole. `rotulus verify` also compares the tables with it.")
    if found.is_purge_due and not database_url():
        yield Finding(NOTE, "Text that was erased may still be in its files.", "rotulus verify")


def _project(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    workspace = project.workspace
    if project.root and workspaces.is_excluded(engine, project.root):
        yield Finding(NOTE, f"{project.root} is excluded.", "rotulus config unset exclude.projects")
    elif not workspace.number and database_url():
        yield Finding(OK, "This folder is no project of the store's. `--workspace NAME` looks at one.")
    elif not workspace.number:
        yield Finding(NOTE, f"Nothing is known of {project.root} yet.", "rotulus init")
    else:
        with engine.gate.read(principal, workspace) as reading:
            facts, turns = reading.records.counts(FACTS), reading.records.counts(TURNS).total()
        believed = _count(sum(facts[state] for state in BELIEVED), "fact")
        yield Finding(OK, f"{workspace.name}: {believed} believed, {_count(turns, 'turn')} kept.")
        if waiting := facts[State.DISPUTED] + facts[State.QUARANTINED]:
            yield Finding(NOTE, f"{_count(waiting, 'fact')} disputed or quarantined.", "rotulus review")
    for name in engine.settings.unknown():
        text = f"{engine.settings.path} has {name}, which is no setting and does nothing."
        yield Finding(PROBLEM, text, "Correct it: `rotulus config` lists the settings.")
    for name in _PRIVACY_SETTINGS:
        if (value := engine.settings.get(name, workspace.name)) != settings.SETTINGS[name].default:
            yield Finding(OK, f"{name} = {value}")
    if project.root:
        git.require(project.root)


def _transcripts(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    tally = ingest.Tally()
    found = ingest.find(engine, principal, project, (), tally)
    unread = Counter(transcript.reader for transcript in ingest.unread(engine, principal, project, found))
    for reader, number in Counter(transcript.reader for transcript in found).items():
        if unread[reader]:
            text = f"{title(reader)}: {number:,} found, {unread[reader]:,} not read to the end."
            yield Finding(NOTE, text, "rotulus crystallize")
        else:
            yield Finding(OK, f"{title(reader)}: {number:,} found, all read.")
    for reason, number in tally.skipped.items():
        yield Finding(NOTE, f"Skipped {number:,}: {reason}.")
    if not found and project.root and not database_url():
        yield Finding(NOTE, "No agent has any for this folder.", "rotulus crystallize --transcripts PATH")


def _hooks(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    if project.root is None:
        return
    if handlers.switch(engine, project) == "off":
        yield Finding(NOTE, "They are off in this project.", "rotulus hook install")
        return
    for name in AGENTS:
        try:
            yield from _agent(engine, principal, project, name)
        except RotulusError as error:
            yield Finding(PROBLEM, error.message, "Correct the file, then run `rotulus hook install`.")
    command = git_hooks.command(project.root)
    if command == "":
        yield Finding(NOTE, "git: not connected.", "rotulus hook install --agent git")
    elif command and not program.can_start(command):
        yield Finding(PROBLEM, "git: its hook runs a Rotulus that is gone.", "rotulus hook install --agent git")
    elif command:
        yield Finding(OK, "git: after a commit or a merge.")


def _agent(engine: Engine, principal: Principal, project: Project, name: str) -> Iterator[Finding]:
    agent, install = AGENTS[name], f"rotulus hook install --agent {name}"
    own, shared = (agent_settings.present(name, agent_settings.files(name, root)) for root in (None, project.root))
    commands = shared.commands | own.commands
    lacking = [event for event in agent.events if event not in commands]
    lacking += [] if own.server or shared.server else ["the MCP server"]
    if not commands and project.root and agent_settings.has_plugin(name, project.root):
        yield Finding(OK, f"{agent.title}: hooks and MCP server, by the plugin.")
    elif not commands:
        if agent_settings.is_in_use(name):
            yield Finding(NOTE, f"{agent.title}: in use, and not connected.", install)
    elif not all(map(program.can_start, commands.values())):
        yield Finding(PROBLEM, f"{agent.title}: its hooks run a Rotulus that cannot be found.", install)
    elif lacking or own.outdated or shared.outdated:
        is_shared = shared.outdated or not own.commands
        what = f"lacks {', '.join(lacking)}" if lacking else "its settings are from another version of Rotulus"
        yield Finding(PROBLEM, f"{agent.title}: {what}.", install + (" --shared" if is_shared else ""))
    elif own.disabled or shared.disabled:
        yield Finding(PROBLEM, f"{agent.title}: its settings turn all hooks off.", "Turn them on there.")
    else:
        yield _connected_agent(engine, principal, project, name)


def _connected_agent(engine: Engine, principal: Principal, project: Project, name: str) -> Finding:
    """Report whether an agent with correct settings has run in this project."""
    agent = AGENTS[name]
    with engine.gate.read(principal, project.workspace) as reading:
        seen = reading.local_state(handlers.SEEN).get(handlers.SEEN + name)
    if not project.workspace.number:
        return Finding(NOTE, f"{agent.title}: connected, but idle in this project.", "rotulus init")
    if name == "codex" and not seen:
        return Finding(NOTE, "Codex: connected, but its hooks have not run here.", "In Codex, trust them with /hooks.")
    last = f"; last started here on {iso(int(seen))[:10]}" if seen else ""
    return Finding(OK, f"{agent.title}: {'hooks and MCP server' if agent.tools else 'hook'}{last}.")


def _embeddings(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    if not embedding.is_on(engine):
        by_variable = "ROTULUS_EMBEDDINGS" in os.environ
        remedy = "Unset ROTULUS_EMBEDDINGS to turn them on." if by_variable else "rotulus config unset embeddings"
        yield Finding(NOTE, "They are off, so search matches words, not meanings.", remedy)
        return
    setting, url, key = (engine.settings.get(name) for name in ("embeddings", "embeddings-url", "embeddings-key"))
    try:
        embedders.load(setting, download=False, url=url, key=key)
    except ModelUnavailable as error:
        yield Finding(NOTE, f"{error.message} Until then, search matches words, not meanings.", error.hint)
    else:
        yield Finding(OK, f"{setting}.")
    if setting == embedders.DEFAULT_MODEL and project.workspace.number:
        with engine.gate.read(principal, project.workspace) as reading:
            is_multilingual = languages.is_multilingual(reading)
        if is_multilingual:
            text = "Much of the text here is not in English, which is all that this model reads."
            yield Finding(NOTE, text, "rotulus config set embeddings multilingual")


def _model(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    from rotulus.llm import providers
    from rotulus.project.llm_reading import offers

    names = ("provider", "model", "api-key", "base-url", "agent-command")
    provider, model, key, url, command = (engine.settings.get(name, project.workspace.name) for name in names)
    if provider in ("none", "off"):
        if need := offers.need(engine, principal, project):
            yield Finding(NOTE, f"None is set. {need}", "rotulus init")
        else:
            yield Finding(OK, "None is set, so facts are learned by rules and from what your agent records.")
        return
    providers.connect(providers.Access(provider, model, key, url, command, 1.0))  # raises if a part is missing
    yield Finding(OK, f"{provider}, {model or 'with its default model'}: set up, and not called by this check.")


def _jobs(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    found = runner.list_jobs(engine, principal)
    for job in (job for job in found if job.state == FAILED):
        text = f"{job.kind} for {job.workspace.name} failed {_count(job.attempts, 'time')}: {job.error}"
        yield Finding(PROBLEM, text, "rotulus doctor --retry")
    waiting = [job for job in found if job.state != FAILED and job.kind not in runner.ENDLESS]
    yield _queue_status(engine, waiting)
    for job in (job for job in waiting if job.error):
        yield Finding(NOTE, f"{job.kind} for {job.workspace.name} will be tried again: {job.error}")


def _queue_status(engine: Engine, waiting: list[Job]) -> Finding:
    alive, left = worker.running(engine.home), len(spool.files(engine.home))
    running = sum(job.state == RUNNING for job in waiting)
    is_served = any(job.state == RUNNING and job.due > engine.clock() for job in waiting)  # by a server, perhaps
    if not (alive or is_served) and (left or any(job.due < engine.clock() - _OVERDUE for job in waiting)):
        return Finding(PROBLEM, f"{len(waiting) + left:,} queued, and no worker is running.", "rotulus doctor --retry")
    if waiting or alive:
        queued = f"{len(waiting) - running + left:,} queued, {running:,} running."
        return Finding(OK, f"{queued} The worker is at it, and ends when they are done." if alive else queued)
    return Finding(OK, "None is queued." if database_url() else "None is queued, and no worker is running.")


def _log(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    recent = [line for line in log.lines(engine.home) if line >= iso(engine.clock() - DAY)]
    if not recent:
        yield Finding(OK, "No hook or job has had trouble in the last day.")
        return
    yield Finding(NOTE, f"{_count(len(recent), 'line')} from the last day in {engine.home / log.LOG_FILE}. The latest:")
    yield from (Finding(NOTE, line) for line in recent[-LOG_LINES_MAX:])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


# Each section's check. One that raises is itself a problem, and the others still run.
CHECKS: dict[str, Check] = {
    "Store": _store,
    "Encryption": encryption_health.findings,
    "Project": _project,
    "Sync": sync_health.findings,
    "Passports": passport_source.findings,
    "Transcripts": _transcripts,
    "Hooks": _hooks,
    "Embeddings": _embeddings,
    "Model": _model,
    "Connectors": connector_health.findings,
    "Jobs": _jobs,
    "Log": _log,
}
