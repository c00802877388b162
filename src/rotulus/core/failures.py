"""Telling a failure that may pass from one that will not."""

from rotulus.core.store.codec import DamagedRow
from rotulus.core.values.errors import Interrupted, StoreError

_PASSING_IN_SQLITE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
_PASSING_IN_POSTGRES = ("08", "40", "53", "55", "57")  # classes of SQLSTATE


def may_pass(error: StoreError) -> bool:
    if isinstance(error, DamagedRow):
        return False
    cause = error.__cause__
    if name := getattr(cause, "sqlite_errorname", None):
        return bool(name.startswith(_PASSING_IN_SQLITE))
    state = getattr(cause, "sqlstate", None)
    return isinstance(error, Interrupted) or not state or state.startswith(_PASSING_IN_POSTGRES)
