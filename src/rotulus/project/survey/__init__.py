"""The stack and the commands of a project, from its files and their history."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from rotulus.core.values.claims import Claim
from rotulus.facts.code.history import History
from rotulus.facts.code.worktree import WorkingTree
from rotulus.project.survey.commands import command_claims
from rotulus.project.survey.stack import stack_claims
from rotulus.project.survey.timeline import Progress, Timeline

__all__ = ["Survey", "survey"]


class Survey(NamedTuple):
    claims: list[Claim]
    commits: int  # how many HEAD's history has
    notices: list[str]  # what was skipped or could not be known


def survey(root: Path, progress: Progress = lambda done, total: None) -> Survey:
    """All that HEAD's history and the work tree say. The same files and commits always give the same claims."""
    tree = WorkingTree(root)
    with ExitStack() as stack:
        history = stack.enter_context(History(root)) if tree.in_git else None
        timeline = Timeline(tree, history)
        timeline.replay(progress)
    claims = [*stack_claims(timeline, tree), *command_claims(timeline, tree)]
    notices = [*(history.notices if history else ()), *tree.notices]
    return Survey(claims, len(history.commits) if history else 0, list(dict.fromkeys(notices)))
