"""Noticing a rewind in a transcript from which the agent deletes what was rewound."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.steps import Step
from rotulus.project.transcripts.reader import Skipped


class StepIds:
    """The ids of one transcript's steps, in order. They are kept in local state from one reading to the next."""

    def __init__(self, reading: ReadTransaction, transcript_key: str) -> None:
        self._key = f"steps-of-{transcript_key}"
        self._before = reading.local_state(self._key).get(self._key, "").split()
        self._now: list[str] = []
        self._has_skipped = False

    def noting(self, skipped: Skipped) -> Skipped:
        """The callback to give the reader, so that a broken file is not taken for an emptied one."""

        def skip(reason: str) -> None:
            self._has_skipped = True
            skipped(reason)

        return skip

    def follow(self, steps: Iterable[Step], withdrawn: set[str]) -> Iterator[Step]:
        """Pass on all the transcript's steps, then add to `withdrawn` those that are gone from its end.

        A step that is gone from before one that remains was not rewound: an agent may trim a long history.
        """
        for step in steps:
            self._now.append(step.id)
            yield step
        if self._has_skipped and not self._now:
            self._now = self._before
        remaining = set(self._now)
        withdrawn.update(takewhile(lambda step_id: step_id not in remaining, reversed(self._before)))

    def as_local_state(self) -> dict[str, str]:
        return {self._key: " ".join(self._now)}
