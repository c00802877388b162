"""Telling a store's temporary errors from its permanent ones."""

from rotulus.core.store.codec import DamagedRow
from rotulus.core.values.errors import Interrupted, StoreError

_PASSING_IN_SQLITE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
_PASSING_IN_POSTGRES = ("08", "40", "53", "55", "57")  # classes of SQLSTATE


def is_transient(error: StoreError) -> bool:
    if isinstance(error, DamagedRow):
        return False
    cause = error.__cause__
    if name := getattr(cause, "sqlite_errorname", None):
        return bool(name.startswith(_PASSING_IN_SQLITE))
    state = getattr(cause, "sqlstate", None)
    return isinstance(error, Interrupted) or not state or state.startswith(_PASSING_IN_POSTGRES)
