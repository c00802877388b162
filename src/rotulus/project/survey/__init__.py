"""The stack and the commands of a project, from its files and their history."""

from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from rotulus.core.values.claims import Claim
from rotulus.facts.code.history import History
from rotulus.facts.code.worktree import WorkingTree
from rotulus.project.survey import checkpoint
from rotulus.project.survey.commands import command_claims
from rotulus.project.survey.stack import stack_claims
from rotulus.project.survey.timeline import Progress, Replay, Steps, Timeline

__all__ = ["Survey", "survey"]


class Survey(NamedTuple):
    claims: list[Claim]
    commits: int  # how many HEAD's history has
    notices: list[str]  # what was skipped or could not be known


def survey(root: Path, progress: Progress = lambda done, total: None, *, may_save: bool = False) -> Survey:
    """All that HEAD's history and the work tree say. The same files and commits always give the same claims."""
    tree = WorkingTree(root)
    saved = checkpoint.of(root) if tree.in_git else None
    history, start, steps = _history(root, saved.load() if saved else None) if tree.in_git else (None, Replay(), [])
    with history or nullcontext():
        timeline = Timeline(tree, history, start)
        timeline.replay(steps, progress, saved.save if saved and may_save else None)
    claims = [*stack_claims(timeline, tree), *command_claims(timeline, tree)]
    notices = [*(history.notices if history else ()), *tree.notices]
    return Survey(claims, timeline.commits, list(dict.fromkeys(notices)))


def _history(root: Path, saved: Replay | None) -> tuple[History, Replay, Steps]:
    """Where to start and the steps from there: the saved replay if the mainline passes through it, or the beginning."""
    if saved:
        history = History(root, saved.head)
        if steps := history.continuation():
            return history, saved, steps
    history = History(root)
    return history, Replay(), history.mainline()
