"""A pool of connections to a database that many processes share."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakValueDictionary

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import Int8BinaryDumper
from psycopg_pool import ConnectionPool

from rotulus.core.store import copy as copying
from rotulus.core.store import waiting
from rotulus.core.store.backend import EVERY_WORKSPACE, Backend, Row, Session, telling
from rotulus.core.store.postgres import migrations, purge
from rotulus.core.store.postgres.connection import Connection
from rotulus.core.store.postgres.rewrite import READERS_LOCK
from rotulus.core.store.postgres.session import LOCKS, Caches, PostgresSession
from rotulus.core.store.sqlite.backend import LOCK_WAIT_SECONDS_MAX, PURGE_WAIT_SECONDS_MAX, SqliteBackend
from rotulus.core.values.errors import Interrupted, InvalidInput, StoreError

CONNECTIONS_MAX = 10  # of one process
CONNECT_SECONDS_MAX = 10
_BEGIN_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {READERS_LOCK}"

# Each query is written for one plan: from an index to a few rows. Statistics, which lag behind a growing table and
# know nothing of workspaces, could only lead the planner away from it. Nor is it planned again for
# each set of values, which takes longer than to run it.
_SETTINGS = f"""
SET search_path = {migrations.SCHEMA}, public; SET jit = off; SET enable_seqscan = off; SET enable_hashjoin = off;
SET enable_mergejoin = off; SET enable_material = off; SET join_collapse_limit = 1; SET random_page_cost = 1.1;
SET max_parallel_workers_per_gather = 0; SET plan_cache_mode = force_generic_plan; SET client_min_messages = error;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_HINTS = {  # by SQLSTATE
    "25006": "It is read-only, as a standby is. Set ROTULUS_DATABASE_URL to the primary.",
    "42501": "Make the user its owner, or grant it CREATE on the database and all on the schema rotulus.",
    "53100": "Free some space on its disk, then try again.",
    "55P03": "Another process is writing to it. Try again when that has finished.",
}


class PostgresBackend:
    def __init__(
        self, url: str, *, wait: float = LOCK_WAIT_SECONDS_MAX, steps: Sequence[str] = migrations.STEPS
    ) -> None:
        try:
            parts = conninfo_to_dict(url)
            for host in str(parts.get("host", "")).split(","):
                if not host.startswith(("/", "@")):  # those are sockets
                    host.encode("idna")
        except (psycopg.Error, UnicodeError):  # its message would quote the password
            raise StoreError("The database's URL cannot be read.", hint="Write postgresql://USER@HOST/NAME.") from None
        self.name, self._wait = f"The database {parts.get('dbname', '')} at {parts.get('host', 'this machine')}", wait
        self.on_wait: Callable[[], None] | None = None
        self._caches = Caches()
        options: dict[str, Any] = {"autocommit": True, "client_encoding": "UTF8", "application_name": "rotulus"}
        options["connect_timeout"] = parts.get("connect_timeout", CONNECT_SECONDS_MAX)
        with self._translated(), Connection.connect(url, **options) as connection:
            self._configure(connection)
            migrations.migrate(connection, self.name, steps)
        logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
        self._pool = ConnectionPool(
            url, connection_class=Connection, kwargs=options, min_size=1, max_size=CONNECTIONS_MAX,
            configure=self._configure, open=True, timeout=CONNECT_SECONDS_MAX, reconnect_timeout=3, num_workers=2,
        )  # fmt: skip
        # Writers to one workspace queue here, where in the database each would hold a connection while it waits.
        self._queues, self._finding_queue = WeakValueDictionary[int, threading.Lock](), threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._transaction(_BEGIN_READ) as session:
            yield session

    def query_once(self, sql: str) -> list[Row]:
        with self.read() as session:
            return session.rows(sql)

    @contextmanager
    def write(self, workspace: int, *, flush: bool = True) -> Iterator[Session]:
        """The lock comes before any row number is drawn, so within a workspace numbers follow the order of commits."""
        whole = f"pg_advisory_xact_lock{'' if workspace == EVERY_WORKSPACE else '_shared'}({LOCKS}, {EVERY_WORKSPACE})"
        begin = ["BEGIN ISOLATION LEVEL READ COMMITTED"]
        if not flush:
            begin.append("SET LOCAL synchronous_commit = off")
        if (limit := waiting.limit()) is not None:
            begin.append(f"SET LOCAL lock_timeout = {max(int(limit * 1000), 1)}")
        begin.append(f"SELECT {whole}, pg_advisory_xact_lock({LOCKS}, {workspace:d})")
        with self._turn(workspace), ExitStack() as begun:
            with telling(self.on_wait):
                session = begun.enter_context(self._transaction("; ".join(begin)))
            yield session

    def lost_writes(self) -> int:
        return 0

    def purge(self) -> bool:
        if waiting.limit() is not None:
            with self.write(EVERY_WORKSPACE):  # raises if a writer is in the way
                pass
        with self._translated(), self._pool.connection() as connection:
            return purge.rewrite_tables(connection, min(self._wait, PURGE_WAIT_SECONDS_MAX))

    def faults(self) -> list[str]:
        return []

    def rehearsal(self) -> Backend:
        """A copy in a temporary file, since a transaction that is held open would stop every writer."""
        copy = SqliteBackend()
        copying.copy(self, copy, vectors=False)
        return copy

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _turn(self, workspace: int) -> Iterator[None]:
        with self._finding_queue:
            queue = self._queues.setdefault(workspace, threading.Lock())
        if not queue.acquire(timeout=waiting.limit() or self._wait):
            if waiting.limit() is not None:
                raise waiting.Busy
            raise StoreError(f"{self.name} is busy: another write did not end in {self._wait:g} s.", hint="Try again.")
        try:
            yield
        finally:
            queue.release()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        with self._translated():
            connection, may_be_kept = self._begun(begin), False
            try:
                session = PostgresSession(connection, self._caches)
                yield session
                session.finish()
                may_be_kept = begin != _BEGIN_READ
                connection.command(b"COMMIT")
            except BaseException as error:
                if not connection.closed:
                    connection.rollback()
                elif isinstance(error, psycopg.Error) and not may_be_kept:
                    raise Interrupted(f"{self.name} closed the connection.", hint="Try again.") from error
                raise
            finally:
                self._pool.putconn(connection)

    def _begun(self, begin: str) -> Connection:
        """After the database has restarted, every idle connection is dead, and is passed over here."""
        while True:
            connection = self._pool.getconn()
            try:
                run = connection.command if begin == _BEGIN_READ else connection.execute  # a write may wait long
                run(begin.encode())
                return connection
            except psycopg.Error:
                was_dead = connection.closed
                connection.close()
                self._pool.putconn(connection)
                if not was_dead:
                    raise

    def _configure(self, connection: Connection) -> None:
        connection.prepare_threshold = None  # or the driver would drop the connection's own statements at a rollback
        connection.adapters.register_dumper(int, Int8BinaryDumper)  # one prepared statement, whatever a number's size
        connection.execute(f"{_SETTINGS}; SET lock_timeout = {int(self._wait * 1000)}".encode())

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg.errors.ProgramLimitExceeded as error:  # it would fail again, so it must not read as an outage
            hint = "Nothing was stored. Use shorter ids and names, or split the text."
            raise InvalidInput("An id, a name or a text is too long for PostgreSQL to index.", hint=hint) from error
        except psycopg.Error as error:
            if isinstance(error, psycopg.errors.LockNotAvailable) and waiting.limit() is not None:
                raise waiting.Busy from error
            cause = error.diag.message_primary or str(error).strip().partition("\n")[0]
            hint = "Run `rotulus doctor`."
            if isinstance(error, psycopg.OperationalError):
                hint = "Check that it runs and that ROTULUS_DATABASE_URL is right, then try again."
            hint = _HINTS.get(error.sqlstate or "", hint)
            raise StoreError(f"{self.name} cannot be used: {cause}.", hint=hint) from error
