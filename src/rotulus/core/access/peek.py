"""The one look at the store that needs no principal: whether anything may be there. It shows no record."""

import os

from rotulus.core.home import GUARD_STATE, KEYS_FILE, STORE_FILE, database_url
from rotulus.core.store.sqlite import peek


def may_have(home: str, links: list[str], phrases: list[str], errors: list[str]) -> bool:
    """True also when that cannot be told quickly, as for PostgreSQL or an encrypted store."""
    return not _is_plain_file(home) or peek.may_have(os.path.join(home, STORE_FILE), links, phrases, errors)


def guard_patterns(home: str) -> list[str] | None:
    """Those of all guards, as they are stored. None when that cannot be told quickly."""
    return peek.local_state(os.path.join(home, STORE_FILE), f"owner\n{GUARD_STATE}") if _is_plain_file(home) else None


def _is_plain_file(home: str) -> bool:
    return not (database_url() or os.path.exists(os.path.join(home, KEYS_FILE)))
