"""The policies of the four spaces, the order of tiers, and a refusal that says which rule made it."""

from collections.abc import Iterable
from typing import NamedTuple

from rotulus.core.values.errors import Refused
from rotulus.core.values.records import Classification, Space

TIERS = (Classification.PERSONAL, Classification.COMMUNITY, Classification.PUBLIC)  # strictest first
TIER_OF_SPACE = {
    Space.PERSONAL: Classification.PERSONAL,
    Space.COMMUNITY: Classification.COMMUNITY,
    Space.PUBLIC: Classification.PUBLIC,
    Space.CRISIS: Classification.PERSONAL,
}
CRISIS_KEEP_DAYS_MIN = 365


def strictest(tiers: Iterable[Classification]) -> Classification:
    return min(tiers, key=TIERS.index)


def is_stricter(tier: Classification, other: Classification) -> bool:
    return TIERS.index(tier) < TIERS.index(other)


class SpacePolicy(NamedTuple):
    sealed: bool  # it takes entries as sealed envelopes only
    keep_days: int | None  # None for ever
    replicates: bool
    anonymised: bool  # what is promoted into it loses addresses and the names of its subjects
    forgetting: str  # immediate, approval, tombstone or restricted
    cache_seconds_max: int


class Denied(Refused):
    """A refusal. Programs should check `status`, which is from a fixed list, and `details`, not the message."""

    def __init__(self, status: str, message: str, hint: str = "", **details: object) -> None:
        super().__init__(message, hint=hint)
        self.status, self.details = status, details
