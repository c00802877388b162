"""Summing up an agent's tool calls, so that they can be stored with the turn that follows them."""

from collections.abc import Sequence

from rotulus.core.text import home_paths
from rotulus.core.values.episodes import Run, Work
from rotulus.core.values.steps import Action, Step
from rotulus.facts.extract.runs import runs as runs_in

FILES_PER_TURN_MAX = 100
RUNS_PER_TURN_MAX = 40


def before_each_turn(steps: Sequence[Step]) -> dict[str, Work]:
    """By the id of the turn. The steps are screened, and of one conversation."""
    found: dict[str, Work] = {}
    edited, runs, folder = dict[str, None](), list[Run](), ""
    run_of_step = {id(step): run for step, run in runs_in(steps)}
    for step in steps:
        call = step.call
        if call is None:
            if step.text.strip() and (edited or runs):
                files = tuple(map(home_paths.without, edited))[:FILES_PER_TURN_MAX]
                found[step.id] = Work(home_paths.without(folder), files, tuple(runs[-RUNS_PER_TURN_MAX:]))
                edited, runs = {}, []
        elif call.action is Action.EDIT and not (call.failed or call.declined):
            edited |= dict.fromkeys(call.paths)
            folder = step.folder
        elif run := run_of_step.get(id(step)):
            runs.append(run)
    return found
