"""Giving a table new files while it is read and written, since `VACUUM FULL` locks it for as long as that takes.

A trigger notes the key of each row that changes. The table is copied and indexed in another schema, the noted rows
are copied again until few are left, and the copy takes the table's place. Others wait only while the trigger is added
and while the tables are exchanged, and neither takes longer for a larger table.

Names come from the catalogue or from this package, so they are put into statements as they are.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from rotulus.core.store.backend import EVERY_WORKSPACE
from rotulus.core.store.postgres.migrations import SCHEMA
from rotulus.core.store.postgres.session import LOCKS

Connection = psycopg.Connection[Any]
# Every reader takes this first. It comes before the snapshot, so none from before an exchange can read the new table.
READERS_LOCK = "LOCK format IN ACCESS SHARE MODE"
SCRATCH = f"{SCHEMA}_rewrite"
_FIRST_PAUSE_SECONDS, _PAUSE_SECONDS_MAX = 0.05, 1.0  # for which others are held up while running transactions end
_RETRY_SECONDS = 0.02
_LEFT_FOR_THE_EXCHANGE_MAX = 100  # changed rows
_CATCH_UPS_MAX = 20

_KEY = """
SELECT string_agg(quote_ident(a.attname), ', ') FROM pg_index i JOIN pg_attribute a
ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey) WHERE i.indrelid = %s::regclass AND i.indisprimary
"""
_INDEXES = """
SELECT quote_ident(c.conname), pg_get_constraintdef(c.oid), pg_get_indexdef(i.indexrelid)
FROM pg_index i LEFT JOIN pg_constraint c ON c.conindid = i.indexrelid AND c.conrelid = i.indrelid
WHERE i.indrelid = %s::regclass
"""
_SETTINGS = """
SELECT relowner::regrole::text, array_to_string(reloptions, ', '),
    (SELECT quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace)
FROM pg_class WHERE oid = %s::regclass
"""
_GRANTS = """
SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END, a.is_grantable
FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = %s::regclass
"""
_SEQUENCE = """
SELECT pg_get_serial_sequence(attrelid::regclass::text, attname) FROM pg_attribute
WHERE attrelid = %s::regclass AND attidentity <> ''
"""
_HAS_ADDITIONS = """
SELECT c.relrowsecurity OR c.relreplident <> 'd'
    OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL)
    OR EXISTS (SELECT FROM pg_publication_tables WHERE schemaname = current_schema() AND tablename = c.relname)
    OR EXISTS (SELECT FROM pg_depend d WHERE d.refobjid = c.oid AND d.refclassid = 'pg_class'::regclass
        AND d.classid <> ALL ('{pg_class, pg_type, pg_constraint, pg_attrdef}'::regclass[]))
FROM pg_class c WHERE c.oid = %s::regclass
"""
# VACUUM keeps a deleted row for as long as any transaction began before the deletion.
_IS_SEEN_BY_NONE = """
SELECT NOT EXISTS (
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
    AND backend_type = 'client backend' AND (age(backend_xmin) >= age(%(mark)s::xid8::xid)
        OR age(backend_xid) >= age(%(mark)s::xid8::xid)))
    AND (NOT %(anywhere)s OR pg_snapshot_xmin(pg_current_snapshot()) > %(mark)s::xid8)
"""


class Blocked(Exception):
    """Another's long transaction is in the way."""


class Rewriter:
    """Only one may be at work in a database. `wait_seconds` is how long it waits for another's transaction."""

    def __init__(self, connection: Connection, wait_seconds: float) -> None:
        self._connection, self._wait = connection, wait_seconds

    def can_copy(self, table: str) -> bool:
        """False if the operator has added what a copy would lack, such as a view, a trigger or a publication."""
        return not self.value(_HAS_ADDITIONS, [table])

    def copy(self, table: str) -> None:
        key, new = self.value(_KEY, [table]), f"{SCRATCH}.{table}"
        self._note_changes(table, key)
        self._fill(table, new)
        for _ in range(_CATCH_UPS_MAX):
            if self._catch_up(table, new, key) <= _LEFT_FOR_THE_EXCHANGE_MAX:
                break
        self._run(f"ANALYZE {new}")
        for pause in self._pauses():
            self._catch_up(table, new, key)
            with self._alone(pause, table, new) as is_alone:
                if is_alone:
                    self._catch_up(table, new, key)
                    for (sequence,) in self._connection.execute(_SEQUENCE, [table]).fetchall():
                        next_number = f"nextval('{sequence}')"
                        self._run(f"SELECT setval(pg_get_serial_sequence('{new}', 'number'), {next_number}, false)")
                    # Deleting large files takes long, so that is done once the others have gone on.
                    self._run(f"CREATE SCHEMA {SCRATCH}_old; ALTER TABLE {table} SET SCHEMA {SCRATCH}_old")
                    self._run(f"ALTER TABLE {new} SET SCHEMA {SCHEMA}")
                    break
        self.clean_up()

    def vacuum(self, table: str) -> None:
        """`VACUUM FULL`, which does not keep others queuing behind it while it waits for its lock."""
        for pause in self._pauses():
            try:
                with self._lock_timeout(pause):
                    self._run(f"VACUUM (FULL, ANALYZE) {table}")
                return
            except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
                continue

    def clean_up(self) -> None:
        """Remove what a copy has left, whether it ended or was cut off."""
        self._run(f"DROP SCHEMA IF EXISTS {SCRATCH}_old CASCADE")
        noting = "SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgfoid = to_regproc(%s)"
        for (table,) in self._connection.execute(noting, [f"{SCRATCH}.note"]).fetchall():
            for pause in self._pauses():
                with self._alone(pause, table) as is_alone:
                    if is_alone:
                        self._run(f"DROP TRIGGER note ON {table}")
                        break
        self._run(f"DROP SCHEMA IF EXISTS {SCRATCH} CASCADE")

    def outlast_transactions(self, *, anywhere: bool = False) -> None:
        """Wait for the database's running transactions, and with `anywhere` for the whole server's writers too."""
        mark, deadline = self.value("SELECT pg_current_xact_id()::text"), time.monotonic() + self._wait
        while not self.value(_IS_SEEN_BY_NONE, {"mark": mark, "anywhere": anywhere}):
            if time.monotonic() > deadline:
                raise Blocked
            time.sleep(_RETRY_SECONDS)

    def value(self, query: str, values: Any = None) -> Any:
        return self._connection.execute(query.encode(), values).fetchall()[0][0]

    def _note_changes(self, table: str, key: str) -> None:
        old, new = (", ".join(f"{row}.{column}" for column in key.split(", ")) for row in ("OLD", "NEW"))
        self._run(
            f"""CREATE SCHEMA {SCRATCH};
            CREATE TABLE {SCRATCH}.changed AS SELECT {key} FROM {table} WITH NO DATA;
            CREATE FUNCTION {SCRATCH}.note() RETURNS trigger LANGUAGE plpgsql
            SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$ BEGIN
                IF TG_OP <> 'INSERT' THEN INSERT INTO {SCRATCH}.changed VALUES ({old}); END IF;
                IF TG_OP <> 'DELETE' THEN INSERT INTO {SCRATCH}.changed VALUES ({new}); END IF;
                RETURN NULL;
            END $$"""
        )
        for pause in self._pauses():
            with self._alone(pause, table) as is_alone:
                if is_alone:
                    events = f"AFTER INSERT OR UPDATE OR DELETE ON {table}"
                    self._run(f"CREATE TRIGGER note {events} FOR EACH ROW EXECUTE FUNCTION {SCRATCH}.note()")
                    break

    def _fill(self, table: str, new: str) -> None:
        [(owner, options, space)] = self._connection.execute(_SETTINGS, [table]).fetchall()
        kept = (f" WITH ({options})" if options else "") + (f" TABLESPACE {space}" if space else "")
        self._run(f"CREATE TABLE {new} (LIKE {table} INCLUDING ALL EXCLUDING INDEXES){kept}")
        self._run(f"INSERT INTO {new} SELECT * FROM {table}")
        for name, constraint, index in self._connection.execute(_INDEXES, [table]).fetchall():
            of_new = index.replace(f" ON {SCHEMA}.{table} ", f" ON {new} ")
            self._run(f"ALTER TABLE {new} ADD CONSTRAINT {name} {constraint}" if constraint else of_new)
        for privilege, grantee, may_grant in self._connection.execute(_GRANTS, [table]).fetchall():
            self._run(f"GRANT {privilege} ON {new} TO {grantee}" + (" WITH GRANT OPTION" if may_grant else ""))
        self._run(f"GRANT ALL ON SCHEMA {SCRATCH} TO {owner}; ALTER TABLE {new} OWNER TO {owner}")

    def _catch_up(self, table: str, new: str, key: str) -> int:
        """Copy the noted rows again, and count them. One snapshot holds both the notes and the rows."""
        is_alone = self._connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE
        with self._connection.transaction():
            if not is_alone:
                self._run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            self._run(f"DELETE FROM {new} WHERE ctid = ANY (ARRAY({_noted_rows('ctid', new, key)}))")
            self._run(f"INSERT INTO {new} {_noted_rows('*', table, key)}")
            return self._connection.execute(f"DELETE FROM {SCRATCH}.changed".encode()).rowcount

    def _pauses(self) -> Iterator[float]:
        """For each try at a lock, how long to hold others up. No try is made while a long transaction runs."""
        pause, deadline = _FIRST_PAUSE_SECONDS, time.monotonic() + self._wait + 2 * _PAUSE_SECONDS_MAX
        while time.monotonic() < deadline:
            self.outlast_transactions()
            yield pause
            pause = min(2 * pause, _PAUSE_SECONDS_MAX)
        raise Blocked

    @contextmanager
    def _alone(self, pause: float, *tables: str) -> Iterator[bool]:
        """A transaction beside which no other runs, or False if the running ones did not end within `pause`."""
        names, is_alone = ", ".join(tables), True
        with self._connection.transaction():
            self._run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            self._run(f"LOCK {names} IN SHARE UPDATE EXCLUSIVE MODE")  # ends an autovacuum, and holds up nobody else
            try:
                with self._connection.transaction():
                    self._run(
                        f"SET LOCAL lock_timeout = {int(pause * 1000)};"
                        f" SELECT pg_advisory_xact_lock({LOCKS}, {EVERY_WORKSPACE}); LOCK format, {names}"
                    )
            except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
                is_alone = False
            yield is_alone

    @contextmanager
    def _lock_timeout(self, seconds: float) -> Iterator[None]:
        usual = self.value("SHOW lock_timeout")
        self._run(f"SET lock_timeout = {int(seconds * 1000)}")
        try:
            yield
        finally:
            self.value("SELECT set_config('lock_timeout', %s, false)", [usual])

    def _run(self, statements: str) -> None:
        self._connection.execute(statements.encode())


def _noted_rows(columns: str, table: str, key: str) -> str:
    """A query that goes from each note to its row, whatever the statistics say."""
    same = " AND ".join(f"t.{column} = c.{column}" for column in key.split(", "))
    found = f"SELECT t.{columns} FROM {table} t WHERE {same} OFFSET 0"
    return f"SELECT found.* FROM (SELECT DISTINCT * FROM {SCRATCH}.changed) c, LATERAL ({found}) found"
