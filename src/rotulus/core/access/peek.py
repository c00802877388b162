"""The one look at the store that needs no principal: whether anything may be there. It shows no record."""

import os

from rotulus.core.home import GUARD_STATE, KEYS_FILE, STORE_FILE, database_url
from rotulus.core.store.sqlite import peek


def may_have(home: str, links: list[str], phrases: list[str], errors: list[str]) -> bool:
    """Whether the store may have a match. Also True if there is no quick way to tell, as on PostgreSQL."""
    return not _is_plain_file(home) or peek.may_have(os.path.join(home, STORE_FILE), links, phrases, errors)


def guard_patterns(home: str) -> list[str] | None:
    """The stored patterns of all guards. None if they cannot be read quickly."""
    return peek.local_state(os.path.join(home, STORE_FILE), f"owner\n{GUARD_STATE}") if _is_plain_file(home) else None


def _is_plain_file(home: str) -> bool:
    return not (database_url() or os.path.exists(os.path.join(home, KEYS_FILE)))
