"""The audit log: the ledger's event headers, merged with a table of refusals and other actions."""

from collections.abc import Iterable
from heapq import merge
from itertools import islice
from typing import NamedTuple

from rotulus.core.store.backend import Session
from rotulus.core.values.credentials import Entry
from rotulus.core.values.time import Instant

_END = (1 << 63) - 1


class Query(NamedTuple):
    workspace: int | None = None
    actor: str | None = None
    subject: str | None = None
    since: Instant | None = None
    refused: bool = False


class Mark(NamedTuple):
    """A cursor: for each table, the number below which rows are still to be read."""

    events: int = _END
    audit: int = _END


def add(session: Session, entries: Iterable[Entry]) -> None:
    sql = f"INSERT INTO audit ({', '.join(Entry._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    session.run_many(sql, entries)


def page(session: Session, query: Query, mark: Mark, limit: int) -> tuple[list[Entry], Mark | None]:
    """One page, newest first, and the cursor of the next page if there is one."""
    headers = (
        "(SELECT number, at, workspace, actor, '' AS credential, type AS action, 'done' AS outcome,"
        " record AS subject, 1 AS times FROM events) headers"
    )
    tests = {"workspace = ?": query.workspace, "actor = ?": query.actor, "subject = ?": query.subject}
    tests |= {"at >= ?": query.since, "outcome <> ?": "done" if query.refused else None}
    given = {test: value for test, value in tests.items() if value is not None}

    def rows(name: str, table: str) -> list[tuple[str, int, Entry]]:
        where = " AND ".join(["number < ?", *given])
        sql = f"SELECT * FROM {table} WHERE {where} ORDER BY number DESC LIMIT {limit + 1:d}"
        found = session.rows(sql, (getattr(mark, name), *given.values()))
        return [(name, number, Entry._make(entry)) for number, *entry in found]

    both = [] if query.refused else rows("events", headers), rows("audit", "audit")
    newest = list(islice(merge(*both, key=lambda row: row[2].at, reverse=True), limit))
    following = mark._replace(**{name: number for name, number, _ in newest})
    return [entry for _, _, entry in newest], following if sum(map(len, both)) > limit else None
