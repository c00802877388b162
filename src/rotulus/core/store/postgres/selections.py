"""The records that a narrow filter or reader's rule allows, kept by the process.

With such a list, a search of a large workspace passes over most records without asking the database. It can name too
many, so the database still tests each record that is returned or counted.
"""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotulus.core.store.backend import Clause, Session

KEPT_BYTES_MAX, KEPT_MAX = 32_000_000, 256
_CHANGES_MAX = 2000  # after more, the list is made again

_LAST_EVENT = "SELECT number, id FROM events WHERE workspace = ? ORDER BY sequence DESC LIMIT 1"
# The event is missing after a restore or a rollback, and the list then tells nothing.
_CHANGED = f"""
SELECT EXISTS (SELECT FROM events WHERE number = ? AND id = ?), ARRAY (
    SELECT number FROM records WHERE workspace = ? AND changed > ? ORDER BY changed LIMIT {_CHANGES_MAX})
"""


class _Selection(NamedTuple):
    numbers: NDArray[np.int64]
    last_event: tuple[int, str]  # the number and id of the workspace's last event when the list was made


SelectionCache = dict[Clause, _Selection]
_cache_lock = threading.Lock()


def selected(session: Session, cache: SelectionCache, workspace: int, condition: Clause) -> NDArray[np.int64]:
    """Ascending numbers, among which are those of all the records that meet the condition."""
    if known := cache.get(condition):
        [(is_there, changed)] = session.rows(_CHANGED, (*known.last_event, workspace, known.last_event[0]))
        if is_there and len(changed) < _CHANGES_MAX:
            _keep(cache, condition, known)
            return np.union1d(known.numbers, changed) if changed else known.numbers
    numbers = numbers_where(session, condition)
    for last_event in session.rows(_LAST_EVENT, (workspace,)):
        _keep(cache, condition, _Selection(numbers, last_event))
    return numbers


def numbers_where(session: Session, condition: Clause) -> NDArray[np.int64]:
    sql = f"SELECT string_agg(int8send(r.number), '') FROM records r WHERE {condition.sql}"
    return np.sort(np.frombuffer(session.rows(sql, condition.values)[0][0] or b"", ">i8").astype(np.int64))


def _keep(cache: SelectionCache, condition: Clause, selection: _Selection) -> None:
    with _cache_lock:
        cache.pop(condition, None)
        cache[condition] = selection
        size = sum(kept.numbers.nbytes for kept in cache.values())
        while size > KEPT_BYTES_MAX or len(cache) > KEPT_MAX:
            size -= cache.pop(next(iter(cache))).numbers.nbytes
