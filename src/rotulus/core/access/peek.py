"""The one look at the store that needs no principal: whether anything may be there. It shows no record."""

import os

from rotulus.core.home import KEYS_FILE, STORE_FILE, database_url
from rotulus.core.store.sqlite import peek


def may_have(home: str, links: list[str], phrases: list[str]) -> bool:
    """True also when that cannot be told quickly, as for PostgreSQL or an encrypted store."""
    if database_url() or os.path.exists(os.path.join(home, KEYS_FILE)):
        return True
    return peek.may_have(os.path.join(home, STORE_FILE), links, phrases)
