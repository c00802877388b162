"""Ranking in one workspace: read the query, gather candidates, score them, then follow successors and links."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.records import RETIRED, Filter, Record, RecordKind, State
from rotulus.core.values.time import Instant
from rotulus.search import postprocess, recency
from rotulus.search import query as question
from rotulus.search.postprocess import LITERAL_BONUS, STRONG, TOP_HITS_CHECKED, Found, Reason
from rotulus.search.query import Question, Time

if TYPE_CHECKING:
    from rotulus.search.dense import Pending

__all__ = ["STRONG", "Found", "Reason", "search"]

SCANNED_RECORDS_MAX = 5000  # for a query with no letter or digit in it, which no index holds
_EVENT = r"(?i)\b(before|after|since|until) ((?:the|we|our|i|my|they) [^,;?!]{3,80})"


def search(
    reading: ReadTransaction,
    query: str,
    only: Filter,
    limit: int,
    embed: "Callable[[str], Pending] | None",
    *,
    now: Instant | None = None,
    explain: bool = False,
    quick: bool = False,
) -> list[Found]:
    """Best first. Given `now`, the query's words of time are read, and it may find what held then and is retired.

    `embed` starts on a text at once, and only once for each. A `quick` search weighs fewer candidates.
    """
    from rotulus.search import candidates, scoring  # they import NumPy, which most commands can do without

    asked = question.read(reading, query, only, now, embed)
    if not asked.terms and not asked.time:
        return _scan(reading, query, only, limit)
    if now is not None and not asked.time:
        asked = _with_time_of_event(reading, asked, only)
    pools = [candidates.gather(reading, asked, only, limit, embed(asked.gist) if embed else None, quick=quick)]
    left_out = tuple(state for state in RETIRED if only.states and state not in only.states)
    if left_out and not quick and State.ACTIVE in only.states and (not only.kinds or RecordKind.FACT in only.kinds):
        pools += filter(None, [candidates.of_state(reading, asked, only, left_out)])  # they lead to their successors
    found = scoring.hits(reading, asked, pools, only, limit, explain)
    return _postprocessed(reading, asked, found, only, left_out, limit, now)


def _postprocessed(
    reading: ReadTransaction,
    asked: Question,
    found: list[Found],
    only: Filter,
    left_out: tuple[State, ...],
    limit: int,
    now: Instant | None,
) -> list[Found]:
    if now is not None:
        found = [hit._replace(record=recency.with_expiry(hit.record, now)) for hit in found]
    if len(found) > 1 and only.as_of is None and not asked.time and not recency.asks_about_the_past(asked.text):
        found = recency.current_first(reading, found)
    found = postprocess.follow_successors(reading, found, only, left_out, dated=only.as_of is not None)
    found = postprocess.demote_duplicates(found, limit)
    linked = postprocess.linked_facts(reading, found, only, limit - len(found))
    return found + [hit for hit in linked if now is None or recency.with_expiry(hit.record, now).state not in left_out]


def _with_time_of_event(reading: ReadTransaction, asked: Question, only: Filter) -> Question:
    """Date "before the migration" by the record that tells of the migration."""
    lower = asked.text.lower()
    named = any(word in lower for word in ("before ", "after ", "since ", "until ")) and re.search(_EVENT, asked.text)
    if not named:
        return asked
    from rotulus.core.text.dates import EARLIEST, LATEST

    told = [
        hit for hit in search(reading, named[2], only._replace(kinds=()), TOP_HITS_CHECKED, None) if hit.score >= STRONG
    ]
    if not told:
        return asked
    at = told[0].record.valid_from
    earlier = named[1].lower() in ("before", "until")
    return asked._replace(time=Time(EARLIEST, at - 1, by_event=True) if earlier else Time(at, LATEST, by_event=True))


def _scan(reading: ReadTransaction, query: str, only: Filter, limit: int) -> list[Found]:
    numbers = [number for _, number, _ in reading.index.newest(only, SCANNED_RECORDS_MAX)]
    records: dict[int, Record] = reading.records.numbered(numbers, only)
    having = [records[number] for number in numbers if number in records and query.strip() in records[number].text]
    return [Found(record, 0.9, (Reason("literal", 1.0, LITERAL_BONUS),)) for record in having[:limit]]
