"""Shared events: the ledger's events that sync sends. Each is one device's signed statement about one subject.

They carry no clock and no counter. Each names the events that it follows, so a set of them means the same in any order.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from rotulus.core.values.events import Payload

FORGETTING, ENDING = "forget", "end"  # the kinds of event that are about no kind of record
# The parts of a fact, which devices write one at a time. Any other record is written whole.
WORDING, VERDICT, PINNED, SALIENCE, CHECK = "wording", "verdict", "pinned", "salience", "check:"
WHOLE = "whole"
SYNC_CURSOR = "sync:way:"  # the prefix of the local state that says how far each transport has synced


class Fate(StrEnum):
    """What the erasure of a record means for its shared events."""

    DELETED = "deleted"  # they are void everywhere
    REWRITTEN = "rewritten"  # they are void, and what is left of the record is stated anew
    EXPIRED = "expired"  # this store does not take them again; other stores keep theirs
    DROPPED = "dropped"  # they may come again


class Shared(NamedTuple):
    """A shared event as one store holds it."""

    id: str  # a digest of the body
    body: Payload  # what its device signed
    signature: str
    by: str  # its author, as the way by which it came vouches
    visibility: str  # here: a person's private records have another name on their server
    via: str = ""  # the way by which it came; empty if it was made here
    leased: bool = False  # it came from this replica's server
    secret: str = ""  # salts the digests of its private quotes; for a `forget` event, the key of its sealed digests
    words: Sequence[str] = ()  # the quotes of which its body has digests. Once it has a record, that alone keeps them
    record: str = ""
    number: int = 0

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def holder_secret(self) -> str:
        """What only a store that has the event can know. Its id does not give it away."""
        from hashlib import sha256

        return sha256(f"rotulus-holder-1\n{self.signature}".encode()).hexdigest()


class Lease(NamedTuple):
    """How long a replica may recall what its server sent."""

    until: int
    reason: str = ""  # why it ended early
