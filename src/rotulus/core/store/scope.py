"""The reader's rule and a filter, as the condition that every query of records starts from."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, TypeVar

from rotulus.core.store.backend import Clause
from rotulus.core.store.index_entries import WITHHELD, readable_by, spelled, tag
from rotulus.core.values.conditions import Condition, Group, Test
from rotulus.core.values.records import Filter, RecordKind
from rotulus.core.values.workspaces import Workspace

_VALUES_PER_QUERY = 500
_T = TypeVar("_T")


class Scope(NamedTuple):
    """What one principal may read of one workspace. Only the gate makes these."""

    workspace: Workspace
    visibilities: frozenset[str] | None  # None for all of them
    leased: bool = True  # False once a replica's lease is over
    actor: str | None = None  # other actors' unshared facts and private quotes are hidden; None hides neither

    def sees(self, audience: str) -> bool:
        """`audience` is a visibility, or what `index_entries.audience` makes of one."""
        visibility, *private_to = audience.split("\n")
        if private_to and self.actor is not None and self.actor not in private_to:
            return False
        return self.visibilities is None or visibility in self.visibilities


def marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values)) or "NULL"


def batches(values: Sequence[_T]) -> Iterator[Sequence[_T]]:
    for start in range(0, len(values), _VALUES_PER_QUERY):
        yield values[start : start + _VALUES_PER_QUERY]


def condition(scope: Scope, only: Filter, *, lead: bool = True) -> Clause:
    """True of the rows of `records r` that the reader may see and the filter asks for.

    Without `lead` it only tests rows: the query has a better way to them than any index that this could choose.
    """
    parts = [Clause("r.workspace = ?", (scope.workspace.number,))]
    if scope.visibilities is not None:
        parts.append(_among("r.visibility", sorted(scope.visibilities)))
    if scope.actor is not None and (not only.kinds or RecordKind.FACT in only.kinds):
        parts.append(_not_withheld_from(scope.actor, scope.workspace.number))
    if not scope.leased:
        parts.append(Clause("r.leased = 0"))
    if only.visibility:
        parts.append(Clause("r.visibility = ?", (only.visibility,)))
    if only.kinds:
        parts.append(_among("r.kind", only.kinds))
    if only.parent:
        parts.append(Clause("r.parent = ? AND r.parent <> ''", (only.parent,)))
    if only.as_of is not None or only.known_at is not None:
        parts.append(_at_the_time(only))
    elif only.states:
        parts.append(_among("r.state", only.states))
    if only.since is not None:
        parts.append(Clause("r.valid_from >= ?", (only.since,)))
    if only.until is not None:
        parts.append(Clause("r.valid_from <= ?", (only.until,)))
    for name, values in only.metadata:
        tagged = _among("t.value", [tag(value) for value in values])
        sql = f"FROM tags t WHERE t.workspace = ? AND t.name = ? AND {tagged.sql}"
        sql = f"r.number IN (SELECT t.record {sql})" if lead else f"EXISTS (SELECT 1 {sql} AND t.record = r.number)"
        parts.append(Clause(sql, (scope.workspace.number, tag(name), *tagged.values)))
    if only.where is not None:
        parts.append(_meeting(only.where))
    found = _all(parts)
    return found if lead else Clause(f"({found.sql}) IS TRUE", found.values)


def by_metadata(scope: Scope, only: Filter) -> Clause:
    """The same condition, for which the filter's first metadata is the only way to the rows."""
    way = Clause("r.workspace = ?", (scope.workspace.number,))
    for name, values in only.metadata[:1]:
        tagged = f"SELECT record FROM tags WHERE workspace = ? AND name = ? AND value IN ({marks(values)})"
        # With a limit, PostgreSQL cannot turn it into a test of each record.
        way = Clause(f"r.number IN ({tagged} LIMIT {1 << 62})", (*way.values, *map(tag, (name, *values))))
    return _all([way, condition(scope, only._replace(metadata=only.metadata[1:]), lead=False)])


def _not_withheld_from(actor: str, workspace: int) -> Clause:
    listed = "EXISTS (SELECT 1 FROM mentions w WHERE w.workspace = ? AND w.entity = ? AND w.record = r.number)"
    sql = f"(r.kind <> 'fact' OR NOT {listed} OR {listed})"
    return Clause(sql, (workspace, WITHHELD, workspace, readable_by(actor)))


def _meeting(where: Condition) -> Clause:
    if isinstance(where, Group):
        parts = [_meeting(part) for part in where.parts] or [Clause("TRUE" if where.every else "FALSE")]
        sql = (" AND " if where.every else " OR ").join(part.sql for part in parts)
        return Clause(f"({sql})", tuple(value for part in parts for value in part.values))
    column, text = "t.spelled", spelled(where.value)
    if where.any_case:
        column, text = "coalesce(t.folded, t.spelled)", text.casefold()
    if where.test is Test.EQUALS:
        test = Clause(f"{column} = ?", (text,))
    elif where.test is Test.STARTS:
        test = Clause(f"substr({column}, 1, {len(text):d}) = ?", (text,))
    elif where.test is Test.CONTAINS:  # the one way to say it that both databases take literally
        test = Clause(f"replace({column}, ?, '') <> {column}", (text,)) if text else Clause("TRUE")
    else:
        test = Clause(f"t.amount {where.test.value} ?", (float(where.value),))
    exists = "NOT EXISTS" if where.negated else "EXISTS"
    sql = f"{exists} (SELECT 1 FROM tags t WHERE t.record = r.number AND t.name = ? AND {test.sql})"
    return Clause(sql, (tag(where.name), *test.values))


def _at_the_time(only: Filter) -> Clause:
    """A fact has a span for each of its periods, as known between two revisions. Other records have two dates."""
    span, plain = [Clause("s.record = r.number")], [Clause("r.kind <> 'fact'")]
    if only.states:
        span.append(_among("s.state", only.states))
        plain.append(_among("r.state", only.states))
    if only.as_of is not None:
        span.append(Clause("s.valid_from <= ? AND (s.valid_to IS NULL OR s.valid_to > ?)", (only.as_of,) * 2))
        plain.append(Clause("r.valid_from <= ?", (only.as_of,)))
    if only.known_at is None:
        span.append(Clause("s.known_to IS NULL"))
    else:
        span.append(Clause("s.known_from <= ? AND (s.known_to IS NULL OR s.known_to > ?)", (only.known_at,) * 2))
        plain.append(Clause("r.recorded_at <= ?", (only.known_at,)))
    of_span, of_plain = _all(span), _all(plain)
    sql = f"(({of_plain.sql}) OR EXISTS (SELECT 1 FROM spans s WHERE {of_span.sql}))"
    return Clause(sql, of_plain.values + of_span.values)


def _among(column: str, values: Sequence[str]) -> Clause:
    return Clause(f"{column} IN ({marks(values)})", tuple(values))


def _all(parts: Sequence[Clause]) -> Clause:
    return Clause(" AND ".join(part.sql for part in parts), tuple(value for part in parts for value in part.values))
