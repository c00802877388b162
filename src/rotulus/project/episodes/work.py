"""Summing up an agent's tool calls, so that they can be stored with the turn that follows them."""

from collections.abc import Iterable

from rotulus.core.text import home_paths, links
from rotulus.core.values.episodes import Run, Work
from rotulus.core.values.steps import Action, Call, Step
from rotulus.project.episodes import errors

FILES_PER_TURN_MAX = 100
RUNS_PER_TURN_MAX = 40
COMMAND_CHARS_MAX = 160  # a longer command is a script for the occasion, and is stored without its arguments


def before_each_turn(steps: Iterable[Step]) -> dict[str, Work]:
    """By the id of the turn. The steps are screened, and of one conversation."""
    found: dict[str, Work] = {}
    edited, runs, folder, has_edited = dict[str, None](), list[Run](), "", False
    for step in steps:
        call = step.call
        if call is None:
            if step.text.strip() and (edited or runs):
                files = tuple(map(home_paths.without, edited))[:FILES_PER_TURN_MAX]
                found[step.id] = Work(home_paths.without(folder), files, tuple(runs[-RUNS_PER_TURN_MAX:]))
                edited, runs = {}, []
        elif call.action is Action.EDIT and not (call.failed or call.declined):
            edited |= dict.fromkeys(call.paths)
            folder, has_edited = step.folder, True
        elif call.action is Action.SHELL and not call.declined:
            if run := _run(call, step.text, has_edited):
                runs.append(run)
                has_edited = False
            has_edited = has_edited or "sed -i" in call.command or "<<" in call.command
    return found


def _run(call: Call, output: str, after_edit: bool) -> Run | None:
    commands = [command for command in links.commands(call.command) if not command.only_looks]
    if not commands or output.startswith("<tool_use_error>"):
        return None
    line = " && ".join(" ".join(command.words) for command in commands)
    if len(line) > COMMAND_CHARS_MAX or "\n" in line:
        line = " && ".join(" ".join(command.head) for command in commands)[:COMMAND_CHARS_MAX]
    exit_code_is_hidden = call.failed is None or "|" in call.command or ";" in call.command
    failed = call.failed or (exit_code_is_hidden and errors.shows_failure(output))
    error = ("\n".join(errors.telling_lines(output)) or "(no message)") if failed else ""
    return Run(home_paths.without(line), home_paths.without(error), after_edit)
