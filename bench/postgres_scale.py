"""PostgreSQL with a million records in one workspace and 100,000 users: search, recall, a server, disk and erasing.

python bench/postgres_scale.py LOCOMO.json URL [--records 1000000] [--users 100000] [--filled 10000] [--only PART...]

URL is that of a throwaway PostgreSQL, as `scripts/postgres start FOLDER` prints it. The databases `sentences`, `small`
and `large` are made there, once. A million records take a minute of processor time and 3 GB.
"""

import argparse
import itertools
import os
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import mean, median, quantiles

import corpus
import httpx2
import numpy as np
import postgres_fill as fill
import psycopg
from server import Server, key_for

from rotulus import Memory
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.records import Filter
from rotulus.core.values.workspaces import Principal
from rotulus.search import dense, embedding, service

SMALL_RECORDS, QUESTIONS, NARROWED_QUESTIONS, NEAREST = 10_000, 100, 30, 10
PARTS = ("disk", "search", "recall", "server", "erasing")


def reader(*roles: str) -> Principal:
    return Principal("reader", workspaces=frozenset([fill.MAIN]), roles=frozenset(roles))


# Who asks, the metadata that is asked for, and the same as a condition of the exact scan.
CASES = {
    "no filter": (OWNER, "", "TRUE"),
    "rule, 50%": (reader("staff"), "", "visibility <> 'role:board'"),
    "rule, 1%": (reader(), "", "visibility = 'workspace'"),
    "filter, 50%": (OWNER, "half", "TRUE"),
    "filter by subject, 5%": (OWNER, "topic", "TRUE"),
    "filter, 1%": (OWNER, "few", "TRUE"),
    "filter, 0.05%": (OWNER, "rare", "TRUE"),
}


class Databases:
    def __init__(self, server: str) -> None:
        self._server = server

    def url(self, name: str) -> str:
        return f"{self._server}{'&' if '?' in self._server else '?'}dbname={name}"

    def connect(self, name: str) -> fill.Connection:
        return psycopg.connect(self.url(name), autocommit=True, options="-c search_path=rotulus")

    def choose(self, name: str) -> None:
        os.environ["ROTULUS_DATABASE_URL"] = self.url(name)

    def engine(self, name: str) -> Engine:
        self.choose(name)
        return Engine.open()

    def create(self, name: str, template: str) -> bool:
        """False if it is there already."""
        with psycopg.connect(self._server, autocommit=True) as connection:
            if connection.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
                return False
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return True


def disk(databases: Databases, questions: list[str]) -> None:
    with databases.connect("large") as connection:
        [(records,)] = connection.execute("SELECT sum(records) FROM totals")
        tables = "SELECT relname, pg_total_relation_size(oid) FROM pg_class WHERE relkind = 'r' AND relnamespace = %s"
        sizes = dict(connection.execute(f"{tables}::regnamespace ORDER BY 2 DESC", ["rotulus"]).fetchall())
    parts = ", ".join(f"{name} {size / 1e6:.0f}" for name, size in sizes.items() if size > 5e6)
    total = sum(sizes.values())
    print(f"disk: {total / 1e6:.0f} MB for {records:,} records, {total / float(records):.0f} bytes each ({parts})")


def ask(engine: Engine, principal: Principal, name: str, question: str, metadata: str = "") -> None:
    workspace = engine.gate.workspace(principal, name, create=False)
    options = service.Options(metadata={metadata: "yes"} if metadata else None)
    service.search_in(engine, principal, [workspace], question, options)


def in_turns(searches: dict[str, Callable[[str], None]], questions: list[str]) -> None:
    """Each question is put to each in turn, in two rounds. The first of them is the yardstick."""
    times = defaultdict[str, list[float]](list)
    for question, (name, search) in itertools.product(questions * 2, searches.items()):
        started = time.perf_counter()
        search(question)
        times[name].append((time.perf_counter() - started) * 1000)
    yardstick = median(next(iter(times.values()))[len(questions) :])
    for name, taken in times.items():
        cold, warm = taken[: len(questions)], taken[len(questions) :]
        print(
            f"  {name}: {median(warm):.1f} ms (×{median(warm) / yardstick:.2f}), 95th percentile"
            f" {quantiles(warm, n=20)[-1]:.0f}; first round {median(cold):.1f}, first search {cold[0]:.0f}"
        )


def search(databases: Databases, questions: list[str]) -> None:
    chance = random.Random(0)
    with databases.engine("small") as small, databases.engine("large") as large, databases.connect("large") as sql:
        [(filled,)] = sql.execute(f"SELECT count(*) FROM totals WHERE records = {fill.RECORDS_PER_USER}")
        searches = {"10,000 alone": partial(ask, small, OWNER, fill.MAIN)}
        searches["a user"] = lambda question: ask(large, OWNER, f"user{chance.randrange(1, filled)}", question)
        searches["the large workspace"] = partial(ask, large, OWNER, fill.MAIN)
        print("search")
        in_turns(searches, questions)
        for case, (principal, metadata, _) in list(CASES.items())[1:]:
            sides = {"10,000 alone": small, "the large workspace": large}
            print(f" {case}")
            asking = {name: partial(ask, one, principal, fill.MAIN, metadata=metadata) for name, one in sides.items()}
            in_turns(asking, questions[:NARROWED_QUESTIONS])


def recall(databases: Databases, questions: list[str]) -> None:
    """The share of the ten nearest allowed vectors, by an exact scan, that are among those which a search reads."""
    with databases.engine("large") as engine, databases.connect("large") as sql:
        model, workspace = embedding.embedder(engine), engine.gate.workspace(OWNER, fill.MAIN, create=False)
        queries = model.embed(questions, query=True)
        numbers, similarities = [], []
        with sql.transaction(), sql.cursor("scan", binary=True) as cursor:
            cursor.execute("SELECT record, vector FROM vectors WHERE workspace = %s", [workspace.number])
            while rows := cursor.fetchmany(20_000):
                numbers += [number for number, _ in rows]
                similarities.append(queries @ dense.unpack([vector for _, vector in rows], queries.shape[1]).T)
        exact = np.concatenate(similarities, axis=1)
        for case, (principal, metadata, visible) in CASES.items():
            tagged = f"number IN (SELECT record FROM tags WHERE name = '{fill.tag(metadata)}')" if metadata else "TRUE"
            listed = f"SELECT array_agg(number) FROM records WHERE workspace = %s AND {visible} AND {tagged}"
            is_allowed = np.isin(numbers, sql.execute(listed, [workspace.number], binary=True).fetchone()[0])
            only, shares = Filter(metadata=((metadata, ("yes",)),) if metadata else ()), []
            for query, row in zip(queries, exact, strict=True):
                with engine.gate.read(principal, workspace) as reading:
                    found = reading.index.near(model.name, dense.pack(query), only, 3 * NEAREST)
                tenth = np.partition(row[is_allowed], -NEAREST)[-NEAREST]
                read = dense.unpack([vector for _, _, vector in found], len(query)) @ query
                shares.append(min((read >= tenth - 1e-6).sum(), NEAREST) / NEAREST)
            print(f"recall, {case}: {mean(shares):.3f}")


def server(databases: Databases, questions: list[str], seconds: int = 20) -> None:
    """Eight clients search and write in the large workspace and as users, while the server's timers run."""
    databases.choose("large")
    operator, member = key_for("admin", "--operator"), key_for("ana", "--workspace", fill.MAIN, "--role", "staff")
    with closing(Server(Path(os.environ["ROTULUS_HOME"], "log"), "--dream-every", "24")) as served:

        def call(key: str, method: str, path: str, body: object = None) -> float:
            started, headers = time.perf_counter(), {"Authorization": f"Bearer {key}"}
            http.request(method, served.url + path, json=body, headers=headers).raise_for_status()
            return (time.perf_counter() - started) * 1000

        def client(number: int) -> int:
            chance, done = random.Random(number), 0
            while time.monotonic() < until:
                key, name = (member, fill.MAIN) if number % 2 else (operator, f"user{chance.randrange(1, 1000)}")
                text = chance.choice(questions)
                turns = {"conversation": "new", "turns": [{"id": os.urandom(8).hex(), "speaker": "a", "text": text}]}
                path, body = ("search", {"query": text}) if done % 4 else ("turns", turns)
                call(key, "POST", f"/api/v1/{path}?workspace={name}", body)
                done += 1
            return done

        with httpx2.Client(timeout=120) as http, ThreadPoolExecutor(8) as pool:
            until = time.monotonic() + seconds
            print(f"server: {sum(pool.map(client, range(8)))} requests")
            for path in ("/api/v1/workspaces", "/api/v1/audit", "/api/v1/keys", "/metrics"):
                print(f"  an operator's {path}: {call(operator, 'GET', path):.0f} ms")
        status = Path(f"/proc/{served.process.pid}/status").read_text()
        print(f"  at most {int(status.partition('VmHWM:')[2].split()[0]) * 1024 / 1e6:.0f} MB of memory")


def keep_asking(engine: Engine, forgetting: Future[None], kind: str) -> dict[str, list[float]]:
    """The times in ms of a read or a write, twenty a second: up to its commit, and with it."""
    workspace, times = engine.gate.workspace(OWNER, fill.MAIN, create=False), defaultdict(list)
    while not forgetting.done():
        began = time.perf_counter()
        with getattr(engine.gate, kind)(OWNER, workspace) as transaction:
            transaction.index.postings([["zebra"]], Filter(), 1)
            if kind == "write":
                transaction.put_setting("count", began)
                times["a write, before its commit"].append((time.perf_counter() - began) * 1000)
        times[f"a {kind}"].append((time.perf_counter() - began) * 1000)
        time.sleep(0.05)
    return times


def erasing(databases: Databases, questions: list[str]) -> None:
    """How long others' reads and writes take while one fact is forgotten."""
    for name in ("small", "large"):
        with (
            databases.engine(name) as engine,
            Memory.open(workspace="sentences") as memory,
            ThreadPoolExecutor() as pool,
        ):
            fact = memory.remember(f"The vault is {os.urandom(4).hex()}.")
            started, forgetting = time.monotonic(), pool.submit(memory.forget, fact.id)
            reads, writes = pool.map(partial(keep_asking, engine, forgetting), ("read", "write"))
            forgetting.result()
            seconds = time.monotonic() - started
        with databases.connect(name) as sql:
            [(size, is_due)] = sql.execute(
                "SELECT pg_database_size(current_database()), EXISTS (SELECT FROM meta WHERE name = 'purge-due')"
            )
        print(f"erasing in {size / 1e6:.0f} MB {'was put off after' if is_due else 'took'} {seconds:.0f} s")
        for kind, taken in (reads | writes).items():
            slow = quantiles(taken, n=20, method="inclusive")[-1]
            print(f"  {kind}: at most {max(taken):.0f} ms, 95th percentile {slow:.0f}, of {len(taken)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("url")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--filled", type=int, default=10_000, help="how many users have their hundred records")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    databases = Databases(options.url)
    with tempfile.TemporaryDirectory() as home:
        os.environ["ROTULUS_HOME"] = home
        if databases.create("sentences", "template0"):
            databases.choose("sentences")
            fill.store_sentences(options.data)
        sizes = {"small": (SMALL_RECORDS, 0, 0), "large": (options.records, options.users, options.filled)}
        for name, size in sizes.items():
            if databases.create(name, "sentences"):
                with databases.connect(name) as connection:
                    fill.multiply(connection, *size)
        for part in options.only:
            globals()[part](databases, corpus.questions(options.data, QUESTIONS))


if __name__ == "__main__":
    main()
