"""A connection that runs a short statement with one blocking call of libpq, through the driver's low-level interface.

A search makes some twenty short queries. A cursor gives up the interpreter's lock several times for each, and in a
server with many threads that costs more than the queries do. What may wait for a lock or take long still goes through
a cursor, which Ctrl-C can interrupt.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import Any

import psycopg
from psycopg import abc, pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq.abc import PGresult

from rotulus.core.store.backend import Row

PREPARED_MAX = 250  # statements of one connection; the one that was used longest ago makes room
_SUCCESSES = (pq.ExecStatus.TUPLES_OK, pq.ExecStatus.COMMAND_OK)


class Connection(psycopg.Connection[Any]):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._names_by_statement: dict[tuple[bytes, tuple[int, ...]], bytes] = {}
        self._statement_numbers = count()

    def query(self, sql: bytes, values: Sequence[object]) -> list[Row]:
        """Run one statement, which is prepared at its first use."""
        adapter = self._adapter
        dumped: Any = adapter.dump_sequence(values, [PyFormat.AUTO] * len(values))
        name = self._prepare(sql, adapter.types or ())
        result = self._checked(self.pgconn.exec_prepared(name, dumped, adapter.formats, pq.Format.BINARY))
        if not result.ntuples:
            return []
        adapter.set_pgresult(result)
        try:
            return adapter.load_rows(0, result.ntuples, tuple)
        finally:
            adapter.set_pgresult(None)

    def command(self, sql: bytes) -> None:
        """Run statements that have no values and no result."""
        self._checked(self.pgconn.exec_(sql))

    @cached_property
    def _adapter(self) -> abc.Transformer:
        return Transformer(self)

    def _prepare(self, sql: bytes, types: tuple[int, ...]) -> bytes:
        names = self._names_by_statement
        if (name := names.pop((sql, types), None)) is None:
            if len(names) >= PREPARED_MAX:
                self.command(b"DEALLOCATE " + names.pop(next(iter(names))))
            name = b"rotulus_%d" % next(self._statement_numbers)
            self._checked(self.pgconn.prepare(name, sql, types))
        names[sql, types] = name
        return name

    def _checked(self, result: PGresult) -> PGresult:
        if result.status in _SUCCESSES:
            return result
        if self.closed:
            raise psycopg.OperationalError(result.get_error_message())
        raise psycopg.errors.error_from_result(result)
