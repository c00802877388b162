"""The wiki's tree and links, within a scope, without reading any page's text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rotulus.core.store.backend import Session
from rotulus.core.store.scope import Scope, batches, condition, marks
from rotulus.core.values.pages import Relation
from rotulus.core.values.records import BELIEVED, Filter, State
from rotulus.core.values.time import Instant

SUMMARY_CHARS = 160
_COLUMNS = "r.id, p.key, p.path, p.type, p.title, p.summary, p.version, p.updated, r.state, r.visibility"
_STANDING = Filter(states=BELIEVED)
_READABLE = Filter(states=(*BELIEVED, State.SUPERSEDED))


class Heading(NamedTuple):
    id: str
    key: str
    path: str
    type: str
    title: str
    summary: str
    version: int
    updated: Instant
    state: str
    visibility: str


def put(session: Session, workspace: int, number: int, record: dict[str, Any]) -> None:
    page = record["detail"]
    first_line = next((line for line in record["text"].splitlines() if line.strip()[:1] not in ("", "#")), "")
    summary = " ".join((page.get("description") or first_line).split())[:SUMMARY_CHARS]
    row = (number, workspace, record["key"], page["path"], page["type"], page["title"], summary)
    session.run("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, page["version"], page["updated"]))
    links = {(workspace, target, relation, number) for relation, target, *_ in page.get("links", ())}
    links |= {(workspace, source, "source", number) for source in page.get("sources", ())}
    session.run_many("INSERT INTO page_links VALUES (?, ?, ?, ?)", links)


class Pages:
    def __init__(self, session: Session, scope: Scope) -> None:
        self._session, self._scope = session, scope

    def of_type(self, type: str, limit: int, after: str = "", *, superseded_too: bool = False) -> list[Heading]:
        """In the order of their keys."""
        allowed = condition(self._scope, _READABLE if superseded_too else _STANDING, lead=False)
        sql = (
            f"SELECT {_COLUMNS} FROM pages p CROSS JOIN records r WHERE p.workspace = ? AND p.type = ? AND p.key > ?"
            f" AND r.number = p.record AND {allowed.sql} ORDER BY p.key LIMIT {limit:d}"
        )
        values = (self._scope.workspace.number, type, after, *allowed.values)
        return list(map(Heading._make, self._session.rows(sql, values)))

    def with_keys(self, keys: Sequence[str]) -> dict[str, Heading]:
        allowed, found = condition(self._scope, _READABLE, lead=False), dict[str, Heading]()
        for batch in batches(keys):
            sql = (
                f"SELECT {_COLUMNS} FROM pages p CROSS JOIN records r WHERE p.workspace = ?"
                f" AND p.key IN ({marks(batch)}) AND r.number = p.record AND {allowed.sql}"
            )
            rows = self._session.rows(sql, (self._scope.workspace.number, *batch, *allowed.values))
            found.update((row[1], Heading._make(row)) for row in rows)
        return found

    def linking_to(
        self, target: str, limit: int, relations: Sequence[str] = tuple(Relation)
    ) -> list[tuple[str, Heading]]:
        """The pages that still stand and have such a link, each with its relation, oldest first."""
        allowed = condition(self._scope, _STANDING, lead=False)
        sql = (
            f"SELECT l.relation, {_COLUMNS} FROM page_links l CROSS JOIN records r CROSS JOIN pages p"
            f" WHERE l.workspace = ? AND l.target = ? AND l.relation IN ({marks(relations)}) AND r.number = l.record"
            f" AND p.record = r.number AND {allowed.sql} ORDER BY l.relation, l.record LIMIT {limit:d}"
        )
        rows = self._session.rows(sql, (self._scope.workspace.number, target, *relations, *allowed.values))
        return [(relation, Heading._make(rest)) for relation, *rest in rows]

    def is_taken(self, key: str) -> bool:
        """Whether any page has this path, even a hidden one. Paths are unique, and this reveals nothing more."""
        sql = "SELECT 1 FROM pages WHERE workspace = ? AND key = ?"
        return bool(self._session.rows(sql, (self._scope.workspace.number, key)))
