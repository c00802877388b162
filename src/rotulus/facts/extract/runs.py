"""The commands that an agent ran, how each ended, and what made a failed one work."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rotulus.core.text import command_errors, home_paths, links
from rotulus.core.values.episodes import Run
from rotulus.core.values.steps import Action, Call, Step

COMMAND_CHARS_MAX = 160  # a longer command is a script for the occasion, and is kept without its arguments
RETRIES_MAX = 6  # how many commands later a success still counts as the fix


class Recovery(NamedTuple):
    """The run that succeeded after a failure."""

    run: Run
    is_same_command: bool
    after_edit: bool
    between: list[str]  # the commands that succeeded in between


def runs(steps: Iterable[Step]) -> Iterator[tuple[Step, Run]]:
    """Each command with its step. Commands that only look around are left out."""
    has_edited = False
    for step in steps:
        call = step.call
        if call is None or call.declined:
            continue
        if call.action is Action.EDIT and not call.failed:
            has_edited = True
        elif call.action is Action.SHELL:
            if run := _run(call, step.text, has_edited):
                yield step, run
                has_edited = False
            has_edited = has_edited or "sed -i" in call.command or "<<" in call.command


def recovery(failure: Run, later: Sequence[Run]) -> Recovery | None:
    """The first of the later runs that succeeds at the same job, with the same command or a variant of it."""
    failing, between, has_edited = links.commands(failure.command), list[str](), False
    forms = {command.form for command in failing}
    for run in later[:RETRIES_MAX]:
        has_edited = has_edited or run.after_edit
        if run.error:
            continue
        working = links.commands(run.command)
        if forms <= {command.form for command in working} and _arguments(failing) <= _arguments(working):
            before = [" ".join(command.words) for command in working if command.form not in forms]
            return Recovery(run, True, has_edited, between + before[:1] if working[-1].form in forms else between)
        if not has_edited and len(failing) == len(working) == 1 and _is_same_job(failing[0], working[0]):
            return Recovery(run, False, False, between)
        between.append(run.command)
    return None


@lru_cache(maxsize=4096)  # each extractor, and the episodes, ask about the same calls
def _run(call: Call, output: str, after_edit: bool) -> Run | None:
    commands = [command for command in links.commands(call.command) if not command.only_looks]
    if not commands or output.startswith("<tool_use_error>"):
        return None
    line = " && ".join(" ".join(command.words) for command in commands)
    if len(line) > COMMAND_CHARS_MAX or "\n" in line:
        line = " && ".join(" ".join(command.head) for command in commands)[:COMMAND_CHARS_MAX]
    exit_code_is_hidden = call.failed is None or "|" in call.command or ";" in call.command
    failed = call.failed or (exit_code_is_hidden and command_errors.shows_failure(output))
    error = ("\n".join(command_errors.telling_lines(output)) or "(no message)") if failed else ""
    return Run(home_paths.without(line), home_paths.without(error), after_edit)


def _arguments(commands: Sequence[links.Command]) -> set[str]:
    """A commit is the same job whatever its message."""
    return {word for command in commands if not command.activities for word in command.arguments}


def _is_same_job(failing: links.Command, working: links.Command) -> bool:
    """One is the other with words added, or they differ only in how the program is started."""
    old, new = failing.words, working.words
    is_shortened = set(new) < set(old) and (len(new) > 1 or new[0] != old[0])
    return set(old) < set(new) or is_shortened or (old[1:] == new[1:] and (len(old) > 1 or old[0] in new[0]))
