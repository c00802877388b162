"""What hooks do. They act only in a project that the store already knows, and never wait long for it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rotulus.core import extensions, log, workspaces
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import AGENT, Engine
from rotulus.core.values.claims import FactKind
from rotulus.core.values.errors import StoreError
from rotulus.core.values.records import BELIEVED, FACTS, Record
from rotulus.core.values.time import DAY
from rotulus.core.workspaces import Project

PROMPT_FACTS_MAX = 5
PROMPT_BYTES_MAX = 3072
PROMPT_CHARS_MAX = 4000
GIVEN_DAYS_MAX = 30
LOCK_WAIT_SECONDS = 0.3
SERVER_WAIT_SECONDS = 0.5
# Bookmarks: whether the user has turned hooks on or off for the project, and when each agent's last ran.
SWITCH, SEEN = "hooks:switch", "hooks:seen:"
_GIVEN = "hooks:given:"
_CANDIDATES = 20
_OTHER_WAY_SALIENCE = 0.5
_HEADING = "From this project's memory, in case it bears on the request:"


def at_start(home: str, folder: str, agent: str, conversation: str, source: str) -> str:
    """The digest. It and the context file are noted as given, so that no prompt is answered with them again."""
    from rotulus.project.hooks import digest

    with _open(home) as engine:
        project = active(engine, folder)
        if project is None:
            return ""
        continues = source in ("resume", "compact", "fork")
        with suppress(StoreError):  # the replica is a little behind
            extensions.sync_with_server(engine, project, seconds=SERVER_WAIT_SECONDS)
        made = digest.make(engine, AGENT, project, agent, conversation, continues=continues)
        try:
            with engine.gate.write(AGENT, project.workspace) as writing:
                notes = writing.local_state(_GIVEN)
                old = [
                    name for name, note in notes.items() if int(note.split()[0]) < writing.now - GIVEN_DAYS_MAX * DAY
                ]
                kept = _given(writing, conversation) if source == "resume" else set()  # else the agent has lost them
                marks = _note(conversation, writing.now, kept | made.given) | {SEEN + agent: str(writing.now)}
                writing.put_local_state(dict.fromkeys(old) | marks)
        except StoreError as error:
            log.write(home, f"hook {agent}", f"The digest could not be noted as given. {error.message}")
        return made.text


def at_prompt(home: str, folder: str, conversation: str, prompt: str) -> str:
    """The few facts that match the prompt strongly and are new to the conversation. Usually there are none."""
    with _open(home) as engine:
        project = workspaces.known_project(engine, AGENT, Path(folder))
        if project is None or not prompt.strip() or "<rotulus-" in prompt:
            return ""
        with engine.gate.read(AGENT, project.workspace) as reading:
            given, own = _given(reading, conversation), _matches(reading, prompt)
        found = {record.id: record.text for record in own}
        fresh = [fact_id for fact_id in found if fact_id not in given][:PROMPT_FACTS_MAX]
        if not fresh or not _is_on(engine, project):
            return ""
        from rotulus.core.text.delimit import sections
        from rotulus.search import usage

        with engine.gate.write(AGENT, project.workspace) as writing:
            given = _given(writing, conversation)  # a second copy of this hook may have been quicker
            fresh = [fact_id for fact_id in fresh if fact_id not in given]
            while (
                len((text := sections([(_HEADING, (found[fact_id] for fact_id in fresh))])).encode()) > PROMPT_BYTES_MAX
            ):
                fresh.pop()
            writing.put_local_state(_note(conversation, writing.now, given | set(fresh)))
        usage.note(engine, AGENT, project.workspace, fresh)
        return text


def observe(home: str, folder: str, event: str, conversation: str, payload: object, reply: str) -> None:
    """Put an event that has been answered through the observe rules."""
    with _open(home) as engine:
        if project := active(engine, folder):
            extensions.call_answered(engine, project.workspace, f"hook.{event}", payload, conversation, reply)


def ask_for(home: str, kind: str, body: dict[str, str]) -> bool:
    """Queue work on the body's folder, if hooks act there. A store that cannot take it now loses nothing."""
    try:
        with _open(home) as engine:
            return queue(engine, kind, body)
    except StoreError as error:
        from rotulus.core.jobs import spool

        spool.leave(home, kind, body)
        log.write(home, "hook", f"Its work waits in a file. {error}")
        return True


def queue(engine: Engine, kind: str, body: dict[str, str]) -> bool:
    """False if hooks have nothing to do in the body's folder."""
    from rotulus.core import places
    from rotulus.core.jobs import runner

    project = active(engine, body["folder"])
    if project is None or project.root is None:
        return False
    if body.get("after") == "commit" and places.operation(project.root) == "rebase":
        return False
    # An agent's transcript can lag behind its hook, and git is not done with a merge when it calls its own.
    key = body.get("transcript") or f"{project.root} {body.get('after', '')}".strip()
    runner.queue(engine, AGENT, project.workspace, kind, key, body | {"folder": str(project.root)}, delay=0.5)
    return True


def active(engine: Engine, folder: str) -> Project | None:
    project = workspaces.known_project(engine, AGENT, Path(folder))
    return project if project and _is_on(engine, project) else None


def switch(engine: Engine, project: Project) -> str:
    """`on` after `init`, `off` after `hook uninstall`, and empty if the user has said neither."""
    with engine.gate.read(AGENT, project.workspace) as reading:
        return reading.local_state(SWITCH).get(SWITCH, "")


def _open(home: str) -> Engine:
    return Engine.open(Path(home), create=False, wait=LOCK_WAIT_SECONDS)


def _is_on(engine: Engine, project: Project) -> bool:
    return switch(engine, project) != "off" and not (project.root and workspaces.is_excluded(engine, project.root))


def _matches(reading: ReadTransaction, prompt: str) -> list[Record]:
    """One word in common can answer a question, but "proceed" asks for nothing that a fact with that word could add."""
    from rotulus.core.text.terms import content_terms
    from rotulus.search import ranking

    prompt = _ends(prompt)
    asked, needed = set(content_terms(prompt)), 1 if prompt.rstrip().endswith(("?", "？")) else 2
    if len(asked) < needed:
        return []
    found = ranking.search(reading, prompt, FACTS._replace(states=BELIEVED), _CANDIDATES, None)
    strong = (hit.record for hit in found if hit.score >= ranking.STRONG)
    matches = [record for record in strong if len(asked.intersection(content_terms(record.text))) >= needed]
    return [record for record in matches if not any(_is_better_way(other, record) for other in matches)]


def _ends(prompt: str) -> str:
    """What is typed stands at the ends of what is pasted."""
    half = PROMPT_CHARS_MAX // 2
    return prompt if len(prompt) <= PROMPT_CHARS_MAX else f"{prompt[:half]}\n{prompt[1 - half :]}"


def _is_better_way(other: Record, record: Record) -> bool:
    """Beside the project's own command, a second way to do the same would only raise a doubt."""
    one, two = other.fact, record.fact
    same = one.kind is two.kind is FactKind.COMMAND and (one.predicate, one.scope) == (two.predicate, two.scope)
    return same and two.salience < _OTHER_WAY_SALIENCE <= one.salience


def _given(reading: ReadTransaction, conversation: str) -> set[str]:
    name = _GIVEN + conversation[:200]
    return set(reading.local_state(name).get(name, "").split()[1:])


def _note(conversation: str, now: int, given: Iterable[str]) -> dict[str, str | None]:
    return {_GIVEN + conversation[:200]: " ".join([str(now), *sorted(given)])} if conversation else {}
