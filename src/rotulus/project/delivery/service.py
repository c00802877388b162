"""Answering one moment of a conversation, within its task's budget. A task lasts from one prompt to the next."""

import os
from contextlib import suppress

from rotulus.core.engine import Engine
from rotulus.core.jobs import launch
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.project.delivery import lookups
from rotulus.project.delivery.event import COMMAND, ERROR, FILE, PROMPT, Event
from rotulus.project.delivery.log import Log, checksum
from rotulus.project.delivery.memory import Memory
from rotulus.project.delivery.message import Message
from rotulus.project.delivery.task import Task

TASK_BYTES_MAX = 2990
# How much of that may be spent once a moment has had its answer. The later moments are the more certain to matter.
_TASK_BYTES_AT = {PROMPT: 2200, FILE: 2600, COMMAND: 2900, ERROR: TASK_BYTES_MAX}
_READ_BYTES_MAX = 1400  # for one file
_USEFUL_BYTES_MIN = 150
_LOCK_WAIT_SECONDS = 0.5


def answer(engine: Engine, principal: Principal, project: Project, event: Event) -> str:
    """What to tell the agent, which is usually nothing. It is noted as told."""
    log = Log(str(engine.home), event.conversation, event.subagent)
    os.makedirs(log.folder, mode=0o700, exist_ok=True)
    # An agent makes several calls at once, and a hook may be installed twice.
    with launch.lock(log.folder, f"{log.name}.lock", _LOCK_WAIT_SECONDS) as alone:
        if not alone:
            return ""
        log.reload()
        message = _empty_message(event, log)
        if message.bytes_max < _USEFUL_BYTES_MIN:
            return ""
        with engine.gate.read(principal, project.workspace) as reading:
            noted = _fill(message, Memory(reading, event.conversation), project, event, log)
        text = message.text
        if text:
            noted |= {"workspace": project.workspace.id, "bytes": len(text.encode()) + 1}
            noted |= {"facts": [fact.id for fact in message.facts], "episodes": [e.record.id for e in message.briefs]}
            noted |= {"quotes": [checksum(line.text) for line in message.quotes], "briefs": message.log_entries()}
        with suppress(OSError):  # on a full disk it may be told again
            log.add(moment=event.moment, **noted)
    if message.facts:
        from rotulus.search import usage

        usage.note(engine, principal, project.workspace, [fact.id for fact in message.facts])
    return text


def preview(engine: Engine, principal: Principal, project: Project, event: Event, task: str = "") -> Message:
    """What a new conversation would be told, if its prompt was `task`. Nothing is logged, spent or counted as used."""
    log = Log(str(engine.home), "")  # without a conversation, it is kept in memory alone
    with engine.gate.read(principal, project.workspace) as reading:
        memory = Memory(reading, "")
        if task and event.moment != PROMPT:
            prompt = Event(PROMPT, "", text=task)
            log.add(moment=PROMPT, **_fill(_empty_message(prompt, log), memory, project, prompt, log))
        message = _empty_message(event, log)
        _fill(message, memory, project, event, log)
    return message


def _empty_message(event: Event, log: Log) -> Message:
    room = _TASK_BYTES_AT[event.moment] - (0 if event.moment == PROMPT else log.task_bytes)
    return Message(log, min(room, _READ_BYTES_MAX) if event.moment == FILE and not event.edits else room)


def _fill(message: Message, memory: Memory, project: Project, event: Event, log: Log) -> dict[str, object]:
    """Gives what the log should keep beside the message."""
    if event.moment == PROMPT:
        from rotulus.project.delivery import at_prompt

        return at_prompt.tell(message, memory, Task(log.entries), event.text)
    files = {path: inside for path in event.paths if (inside := _inside(project, event.folder, path))}
    looked_up = _fill_for_files(message, memory, files, event, log) if files else []
    if event.commands:
        from rotulus.project.delivery import at_command

        if event.moment == ERROR:
            at_command.after_failure(message, memory, event.commands, event.text)
        for command in event.commands if event.moment == COMMAND else ():
            if (known := lookups.of_command(command).checksum) not in log.looked_up:
                at_command.before(message, memory, command)
                looked_up.append(known)
    return {"looked_up": looked_up, "files": list(map(checksum, files.values()))}


def _fill_for_files(message: Message, memory: Memory, files: dict[str, str], event: Event, log: Log) -> list[int]:
    """`files` has each path as the agent gave it, and as it is within the project."""
    from rotulus.project.delivery import at_file

    symbols = [name for name in lookups.edited_symbols(event) if lookups.of_symbol(name).checksum not in log.looked_up]
    looked_up = [lookups.of_symbol(name).checksum for name in symbols]
    for path, inside in files.items():
        known = lookups.of_file(path, event.edits).checksum
        if symbols or known not in log.looked_up:
            at_file.tell(message, memory, Task(log.entries), inside, symbols, edits=event.edits)
        looked_up.append(known)
    return looked_up


def _inside(project: Project, folder: str, path: str) -> str:
    """The path within the project; nothing if it lies elsewhere."""
    if project.root is None:
        return "" if folder or os.path.isabs(path) else path.removeprefix("./")
    whole, root = os.path.realpath(os.path.join(folder or project.root, path)), os.path.realpath(project.root)
    return whole[len(root) + 1 :].replace(os.sep, "/") if whole.startswith(root + os.sep) else ""
