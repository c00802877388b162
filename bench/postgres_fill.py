"""Large PostgreSQL stores for postgres_scale.py, made by multiplying a small one inside the database.

Rotulus stores and embeds each of LoCoMo's sentences as a turn. Every further record joins two of those at random: it
has the text and the terms of both, and the mean of their vectors. Its event has the size of a real one, but the hashes
do not chain, so `verify` refuses these stores.
"""

import re
from pathlib import Path
from typing import Any

import locomo_data
import numpy as np
import psycopg

from rotulus import Memory, Turn
from rotulus.core.store.index_entries import partition, tag
from rotulus.core.store.postgres.lexical import CHUNK_NUMBERS_MAX
from rotulus.search import dense

MAIN = "main"  # the large workspace; the others are user1, user2 and so on
RECORDS_PER_USER, TURNS_PER_CONVERSATION = 100, 25
Connection = psycopg.Connection[Any]
_FIRST_WORKSPACE, _FIRST_NUMBER, _NUMBER_BITS, _TERM_BITS = 100, 1_000_000, 28, 16
_TABLES = ["events", "payloads", "records", "bodies", "tags", "vectors", "lexical"]

_SENTENCES = """
CREATE TEMP TABLE sentences AS SELECT row_number() OVER (ORDER BY r.number) - 1 AS place, r.shape, r.traits, r.length,
    regexp_replace(b.terms, ' ?#.*', '') AS terms, substring(b.terms FROM '#.*') AS speaker_terms,
    btrim((b.body::json -> 'text')::text, '"') AS text, b.body::json #>> '{detail,speaker}' AS speaker,
    v.vector, v.model
FROM records r JOIN bodies b USING (number) JOIN vectors v ON v.record = r.number WHERE r.kind = 'turn'
"""
# In the large workspace, 1% of the conversations are for everyone, 49% for the staff and 50% for the board.
_MADE = f"""
CREATE TEMP VIEW made AS SELECT *, '{{"id":"' || id || '","kind":"turn","key":"c' || talk || '\\nt' || place
    || '","text":"' || text || '","label":["personal","' || visibility || '","Personal"],"state":"active",'
    || '"author":"owner","periods":[[' || at || ',null]],"recorded_at":' || at || ',"detail":{{"ref":"t' || place
    || '","speaker":"' || speaker || '","voice":"human"}},"parent":"c' || talk || '","position":' || position || '}}'
    AS body
FROM (
    SELECT p.*, to_hex(hashint8extended(p.number, 1)) id, p.place / {TURNS_PER_CONVERSATION} talk,
        p.place % {TURNS_PER_CONVERSATION} AS position, 1672531200000000 + p.place * 60000000 AS at,
        CASE WHEN p.workspace > {_FIRST_WORKSPACE} OR p.place / {TURNS_PER_CONVERSATION} % 100 = 0 THEN 'workspace'
            WHEN p.place / {TURNS_PER_CONVERSATION} % 2 = 0 THEN 'role:staff' ELSE 'role:board' END visibility,
        rtrim(a.text, '\\') || ' ' || rtrim(b.text, '\\') AS text, a.speaker,
        concat_ws(' ', a.terms, b.terms, a.speaker_terms) terms,
        a.shape # b.shape shape, a.traits | b.traits traits, a.length + b.length length
    FROM pairs p JOIN sentences a ON a.place = p.a JOIN sentences b ON b.place = p.b) joined
"""
_ROWS = f"""
INSERT INTO records SELECT number, workspace, id, 'turn', visibility, 'personal', 'Personal', 'active',
    'c' || talk || E'\\nt' || place, '', '', 'c' || talk, position,
    (hashint8extended(talk, workspace) & (2 ^ 42 - 1)::int8) << 20 | (position + 8),
    shape, traits, length, at, NULL, at, number, 0 FROM made;
INSERT INTO bodies SELECT number, terms, body FROM made;
INSERT INTO payloads SELECT number, '{{"record":' || body || ',"reason":"","salt":"' || id || id || '"}}' FROM made;
INSERT INTO events SELECT number, workspace, place + 2, id || id, 'record.added.v1', id, 'owner', at, id,
    (id || id)::bytea, (id || id)::bytea FROM made;
INSERT INTO totals SELECT workspace, kind, visibility, state, count(*) FROM records
    WHERE workspace >= {_FIRST_WORKSPACE} GROUP BY 1, 2, 3, 4;
SELECT setval(pg_get_serial_sequence('events', 'number'), max(number)) FROM pairs
"""
# Each also has a key, and a job that is not due for years.
_WORKSPACES = """
INSERT INTO workspaces SELECT {first} + n, md5(n::text), CASE n WHEN 0 THEN '{main}' ELSE 'user' || n END, '',
    1 + CASE WHEN n = 0 THEN {records} WHEN n <= {filled} THEN {each} ELSE 0 END, '' FROM generate_series(0, {users}) n;
CREATE TEMP VIEW added AS SELECT * FROM workspaces WHERE number >= {first};
INSERT INTO events SELECT 100000 + w.number, w.number, 1, w.id, type, device, actor, at, record, digest, e.hash
    FROM added w, events e WHERE e.number = 1;
INSERT INTO payloads SELECT 100000 + w.number, body FROM added w, payloads p WHERE p.number = 1;
INSERT INTO bookmarks SELECT number, E'owner\\nembedded', '{model}' || E'\\n{last}' FROM added;
INSERT INTO jobs (workspace, kind, key, body, state, attempts, due, claim, error, queued_at)
    SELECT number, 'dream', '', '{{}}', 'queued', 0, 4e15, '', '', 0 FROM added;
INSERT INTO keys SELECT left(id, 12), id::bytea, json_build_object('actor', name, 'operator', false, 'read_only', false,
    'person', true, 'workspaces', ARRAY[name], 'roles', '[]'::json, 'councils', '[]'::json, 'tasks', '[]'::json,
    'created', 0, 'expires', NULL) FROM added;
SELECT setval(pg_get_serial_sequence('workspaces', 'number'), max(number)) FROM workspaces
"""
# Metadata in the large workspace, by name: which records have it, with the value "yes".
TAGS = {"half": "place % 2 = 0", "few": "place % 100 = 7", "rare": "place % 2000 = 9", "topic": "a < 300"}


def store_sentences(data: Path) -> None:
    """Through Rotulus, into the database that the environment names."""
    said = [turn for sample in locomo_data.load(data) for session in sample.sessions.values() for turn in session]
    speakers = {part: turn.speaker for turn in said for part in re.split(r"(?<=[.!?]) +", turn.text) if len(part) > 25}
    turns = [Turn(id=f"t{n}", speaker=speaker, text=text) for n, (text, speaker) in enumerate(speakers.items())]
    with Memory.open(workspace="sentences") as memory:
        for start in range(0, len(turns), TURNS_PER_CONVERSATION):
            memory.add_conversation(f"c{start}", turns[start : start + TURNS_PER_CONVERSATION])
        memory.settle()


def multiply(connection: Connection, records: int, users: int, filled: int) -> None:
    """Add a workspace of `records`, and `users` more, of which `filled` have a hundred records each."""
    connection.execute(
        "SET search_path = rotulus; SET maintenance_work_mem = '1GB'; SET work_mem = '256MB'; SET jit = off;"
        " SET synchronous_commit = off; SET max_parallel_maintenance_workers = 0"
    )
    connection.execute(_SENTENCES)
    sentences = connection.execute(
        "SELECT terms, speaker_terms, vector, model FROM sentences ORDER BY place"
    ).fetchall()
    pairs, model = _pairs(records, filled, len(sentences)), sentences[0][3]
    index_statements = _drop_indexes(connection)
    connection.execute("CREATE TEMP TABLE pairs (number int8, workspace int8, place int8, a int8, b int8)")
    with connection.cursor().copy("COPY pairs FROM STDIN") as copy:
        for start in range(0, len(pairs), 50_000):
            for row in pairs[start : start + 50_000].tolist():
                copy.write_row(row)
    sizes = {"records": records, "users": users, "filled": filled, "each": RECORDS_PER_USER}
    workspaces = _WORKSPACES.format(first=_FIRST_WORKSPACE, main=MAIN, model=model, last=pairs[-1, 0], **sizes)
    connection.execute(f"ANALYZE pairs, sentences; {workspaces}; {_MADE}; {_ROWS}".encode())
    for name, chosen in TAGS.items():
        columns = f"number, '{tag(name)}', '{tag('yes')}', workspace, 'yes'"
        connection.execute(
            f"INSERT INTO tags SELECT {columns} FROM pairs WHERE workspace = {_FIRST_WORKSPACE} AND {chosen}".encode()
        )
    _add_vectors(connection, pairs, [vector for _, _, vector, _ in sentences], model)
    _add_terms(connection, pairs, [(terms.split(), (speaker or "").split()) for terms, speaker, _, _ in sentences])
    for statement in index_statements:
        connection.execute(statement.encode())
    connection.execute("VACUUM ANALYZE")


def _pairs(records: int, filled: int, sentences: int) -> np.ndarray:
    """Each record's number, workspace, place there and two sentences. The workspaces' conversations are mixed."""
    chance, size = np.random.default_rng(0), TURNS_PER_CONVERSATION
    owners = np.repeat(np.arange(filled + 1), [records // size] + [RECORDS_PER_USER // size] * filled)
    talks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    mixed = chance.permutation(owners)
    talk_of = np.empty_like(talks)
    talk_of[np.argsort(mixed, kind="stable")] = talks
    places = (talk_of[:, None] * size + np.arange(size)).ravel()
    numbers = _FIRST_NUMBER + np.arange(len(places))
    first, second = chance.integers(0, sentences, (2, len(places)))
    return np.column_stack([numbers, _FIRST_WORKSPACE + mixed.repeat(size), places, first, second])


def _drop_indexes(connection: Connection) -> list[str]:
    """Returns the statements that make them again, which is far quicker than keeping them up during the load."""
    rows = connection.execute(
        "SELECT i.indrelid::regclass::text, i.indexrelid::regclass::text, pg_get_indexdef(i.indexrelid),"
        " pg_get_constraintdef(c.oid) FROM pg_index i LEFT JOIN pg_constraint c ON c.conindid = i.indexrelid"
        " WHERE i.indrelid = ANY (%s::regclass[])",
        [_TABLES],
    ).fetchall()
    for table, name, _, constraint in rows:
        connection.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}" if constraint else f"DROP INDEX {name}")
    return [f"ALTER TABLE {table} ADD CONSTRAINT {name} {kind}" if kind else made for table, name, made, kind in rows]


def _add_vectors(connection: Connection, pairs: np.ndarray, vectors: list[bytes], model: str) -> None:
    known = dense.unpack(vectors, len(vectors[0]))
    with connection.cursor().copy("COPY vectors (record, workspace, model, vector) FROM STDIN BINARY") as copy:
        copy.set_types(["int8", "int8", "text", "bytea"])
        for some in np.array_split(pairs, len(pairs) // 2000):
            sums = known[some[:, 3]] + known[some[:, 4]]
            packed = np.rint(sums * (127 / np.abs(sums).max(axis=1))[:, None]).astype(np.int8)
            for (number, workspace), vector in zip(some[:, :2].tolist(), packed, strict=True):
                copy.write_row((number, workspace, model, vector.tobytes()))


def _add_terms(connection: Connection, pairs: np.ndarray, sentences: list[tuple[list[str], list[str]]]) -> None:
    terms = sorted({term for words, speaker in sentences for term in words + speaker})
    ids = {term: place for place, term in enumerate(terms)}
    with_speakers = [[ids[term] for term in words + speaker] for words, speaker in sentences]
    without = [[ids[term] for term in words] for words, _ in sentences]
    keys = np.concatenate([_keys(pairs, pairs[:, 3], with_speakers), _keys(pairs, pairs[:, 4], without)])
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) > 0]
    owners, numbers = keys >> _NUMBER_BITS, keys & (1 << _NUMBER_BITS) - 1
    runs = np.flatnonzero(np.diff(owners, prepend=-1))
    within = np.arange(len(keys)) - runs.repeat(np.diff(runs, append=len(keys)))
    starts = np.flatnonzero(within % CHUNK_NUMBERS_MAX == 0)
    lengths = np.diff(starts, append=len(keys))
    distances = (numbers - numbers[starts].repeat(lengths)).astype(">u4").tobytes()
    chunks = np.column_stack([owners[starts], numbers[starts], 4 * starts, 4 * (starts + lengths)])
    with connection.cursor().copy("COPY lexical FROM STDIN BINARY") as copy:
        copy.set_types(["text", "int8", "bytea"])
        for some in np.array_split(chunks, len(chunks) // 50_000 + 1):
            for owner, first, start, end in some.tolist():
                workspace, term = divmod(owner, 1 << _TERM_BITS)
                copy.write_row((partition(workspace, "turn") + terms[term], first, distances[start:end]))


def _keys(pairs: np.ndarray, chosen: np.ndarray, terms: list[list[int]]) -> np.ndarray:
    """For each term of each record's chosen sentence, its workspace, the term and its number in one integer."""
    sizes, flat = np.array([len(some) for some in terms]), np.array([term for some in terms for term in some])
    counts = sizes[chosen]
    offsets = (sizes.cumsum() - sizes)[chosen] - (counts.cumsum() - counts)
    held = flat[offsets.repeat(counts) + np.arange(counts.sum())]
    return (pairs[:, 1] << _TERM_BITS + _NUMBER_BITS | pairs[:, 0]).repeat(counts) | held << _NUMBER_BITS
