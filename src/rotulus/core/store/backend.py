"""The interface that a database implements. Everything above it is SQL that SQLite and PostgreSQL both run."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, Protocol

Row = tuple[Any, ...]
EVERY_WORKSPACE = -1
SILENT_WAIT_SECONDS = 3.0
LOST_WRITES = "lost writes"  # in the table meta, until a restore or until the owner accepts the loss


class Clause(NamedTuple):
    sql: str
    values: tuple[object, ...] = ()


class Allowed(NamedTuple):
    """The records of a workspace that a reader's rule and a filter allow, as conditions on `records r`."""

    workspace: int
    test: Clause  # for rows that the query has another way to
    way: Clause  # the same, for an index to lead to the rows
    narrowing: Clause | None  # a way to them and more, by only the parts that may allow few: one for a whole search


class Session(Protocol):
    """One transaction. Placeholders are `?`."""

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Row]: ...

    def stream(self, sql: str, values: Sequence[object] = ()) -> Iterator[Row]: ...

    def run(self, sql: str, values: Sequence[object] = ()) -> None: ...

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def insert(self, sql: str, values: Sequence[object]) -> int:
        """Insert one row into a table with a generated `number`, and return that number."""

    def among(self, column: str, numbers: Sequence[int]) -> Clause:
        """True if the column holds one of the numbers, of which there may be a few hundred."""

    def filled(self, tables: Sequence[str], numbered: Sequence[str]) -> None:
        """Called after a bulk copy, so that generated numbers in the `numbered` tables continue from the last."""

    def index(self, number: int, partition: str, terms: str) -> None:
        """Make a record findable by its space-separated terms, within one partition of the lexical index."""

    def unindex(self, number: int, partition: str, terms: str) -> None: ...

    def clear_index(self) -> None: ...

    def matching(
        self, partitions: Sequence[str], groups: Sequence[Sequence[str]], columns: str, allowed: Allowed, limit: int
    ) -> list[Row]:
        """Columns of `records r`, newest first, of the allowed records that have all the terms of any one group."""

    def frequencies(self, partitions: Sequence[str], terms: Sequence[str], allowed: Allowed | None) -> list[int]:
        """For each term, how many allowed records have it; None allows all. Otherwise thousands may be an estimate."""

    def held(self, partitions: Sequence[str], terms: Sequence[str], allowed: Allowed) -> list[bool]:
        """For each term, whether some allowed record has it."""

    def put_vectors(self, workspace: int, model: str, vectors: Mapping[int, bytes]) -> None:
        """Keep each record's vector, a signed byte for each number, in place of any that it had."""

    def near(self, model: str, vector: bytes, allowed: Allowed, total: int, limit: int) -> list[Row]:
        """The seat, shape and vector of allowed records, among which the `limit` nearest are all but sure to be.

        At most `total` are allowed.
        """


@contextmanager
def telling(tell: Callable[[], None] | None) -> Iterator[None]:
    """Call `tell` if the block, which takes a lock, is still waiting after a few seconds."""
    if tell is None:
        yield
        return
    timer = threading.Timer(SILENT_WAIT_SECONDS, tell)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class Backend(Protocol):
    on_wait: Callable[[], None] | None  # told when a write has waited for a lock

    def read(self) -> AbstractContextManager[Session]:
        """A consistent snapshot, which never blocks a writer."""

    def query_once(self, sql: str) -> list[Row]:
        """Run one query outside any transaction."""

    def write(self, workspace: int, *, flush: bool = True) -> AbstractContextManager[Session]:
        """A transaction that excludes other writers to this workspace; 0 stands for the tables that all share.

        With `flush` it is on the disk when the block ends. Without, it gets there with the next one that is.
        """

    def lost_writes(self) -> int:
        """How many flushed transactions the database is known to have lost."""

    def purge(self) -> bool:
        """Remove deleted data from the database's files. False if a reader is in the way."""

    def faults(self) -> list[str]:
        """Damage that the database finds in itself."""

    def rehearsal(self) -> "Backend":
        """A backend for dry runs: the same data, where writes are discarded."""

    def close(self) -> None: ...
