"""The occasion of a brief, and the briefs that the user has stopped for it. A brief is one fact or episode, as told."""

from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction

STOPPED = "not helpful:"  # the owner's local state: this, an occasion and a record's id; its value is the time


class Occasion(NamedTuple):
    moment: str
    subject: int = 0  # the checksum of a file's path or a command's form; 0 at a start or a prompt

    @property
    def state_prefix(self) -> str:
        return f"{STOPPED}{self.moment}:{self.subject}:"


def stopped_ids(reading: ReadTransaction, occasion: Occasion) -> set[str]:
    """The ids of the records that are not to be told on this occasion."""
    return {name.rpartition(":")[2] for name in reading.local_state(occasion.state_prefix, of_owner=True)}
