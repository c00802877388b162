"""Copying a whole store, from either kind of database to either."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from rotulus.core.store.backend import EVERY_WORKSPACE, Backend, Row, Session
from rotulus.core.store.index_entries import partition
from rotulus.core.store.scope import marks
from rotulus.core.values.errors import StoreError

# Every table but the lexical index and the vectors, which each database keeps in its own way.
TABLES = (
    *("meta", "workspaces", "events", "payloads", "records", "bodies", "totals", "tags", "spans", "evidence"),
    *(
        "mentions",
        "links",
        "pages",
        "page_links",
        "shared",
        "handles",
        "voided",
        "tombstones",
        "runs",
        "settings",
        "places",
        "bookmarks",
        "jobs",
        "keys",
        "grants",
        "passports",
        "revocations",
        "audit",
        "replies",
    ),
)
_NUMBERED = ("workspaces", "events", "jobs", "audit")
_BATCH_ROWS = 2000


def copy(source: Backend, target: Backend, *, vectors: bool, progress: Callable[[int], None] | None = None) -> None:
    """Copy one snapshot of the source into the empty target, in one transaction."""
    if faults := source.faults():  # met later, it would read as the target's
        raise StoreError(f"The store is damaged: {faults[0]}.", hint="Nothing was copied. Run `rotulus doctor`.")
    with source.read() as old, target.write(EVERY_WORKSPACE) as new:
        if new.rows("SELECT 1 FROM workspaces UNION ALL SELECT 1 FROM keys LIMIT 1"):
            raise StoreError("The target already holds a store.", hint="Give an empty database. Nothing was copied.")
        fill(old, new, TABLES, vectors=vectors, progress=progress)


def fill(
    old: Session, new: Session, tables: Sequence[str], *, vectors: bool, progress: Callable[[int], None] | None
) -> None:
    """The new store's lexical index and vectors are empty."""
    done = 0

    def batches(sql: str) -> Iterator[list[Row]]:
        nonlocal done
        rows = old.stream(sql)
        while batch := list(islice(rows, _BATCH_ROWS)):
            yield batch
            done += len(batch)
            if progress:
                progress(done)

    for table in tables:
        new.run(f"DELETE FROM {table}")
        for batch in batches(f"SELECT * FROM {table}"):
            new.run_many(f"INSERT INTO {table} VALUES ({marks(batch[0])})", batch)
    for batch in batches("SELECT number, workspace, kind, terms FROM records JOIN bodies USING (number) ORDER BY 1"):
        for number, workspace, kind, terms in batch:
            new.index(number, partition(workspace, kind), terms)
    for batch in batches("SELECT workspace, model, record, vector FROM vectors") if vectors else ():
        _put_vectors(new, batch)
    new.filled((*TABLES, "lexical", "vectors"), _NUMBERED)


def _put_vectors(session: Session, rows: list[Row]) -> None:
    groups = defaultdict[tuple[int, str], dict[int, bytes]](dict)
    for workspace, model, record, vector in rows:
        groups[workspace, model][record] = vector
    for (workspace, model), vectors in groups.items():
        session.put_vectors(workspace, model, vectors)
