"""What git still knows of branches that were deleted."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from rotulus.core.io import git
from rotulus.core.values.time import DAY, SECOND, Instant

_LEFT = re.compile(r"checkout: moving from (\S+) to ")
_COMMITS_READ_MAX = 20_000
_SQUASHED_WITHIN = 7 * DAY


class DeletedBranches:
    def __init__(self, root: Path, seen: Mapping[str, str]) -> None:
        """`seen` has the tips that branches had in earlier runs."""
        self._root, self._seen = root, seen

    def last_tip(self, branch: str) -> str | None:
        """Its last commit, if that is known and git still has it."""
        tip = self._left.get(branch) or self._seen.get(branch)
        return tip if tip and git.lines(self._root, "cat-file", "-t", tip) else None

    def is_named_by_merge(self, branch: str) -> bool:
        return re.search(rf"""[ '"/]{re.escape(branch)}(?:['" ]|$)""", self._merges, re.M) is not None

    def has_commit_soon_after(self, at: Instant) -> bool:
        """Whether HEAD has a commit that could be the squashed work of that time."""
        return any(at <= written <= at + _SQUASHED_WITHIN for written in self._times)

    @cached_property
    def _times(self) -> list[Instant]:
        return [int(at or 0) * SECOND for at in git.lines(self._root, "log", f"-{_COMMITS_READ_MAX}", "--format=%at")]

    @cached_property
    def _left(self) -> dict[str, str]:
        """The commit at which each branch was last left, from the reflog, which is newest first."""
        entries = [line.partition(" ") for line in git.lines(self._root, "log", "-g", "--format=%H %gs", "HEAD", "--")]
        moves = ((_LEFT.match(entry[2]), before[0]) for entry, before in pairwise(entries))
        return dict(reversed([(move[1], tip) for move, tip in moves if move]))

    @cached_property
    def _merges(self) -> str:
        return "\n".join(git.lines(self._root, "log", f"-{_COMMITS_READ_MAX}", "--merges", "--format=%s"))
