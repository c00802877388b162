"""The server on both stores: what HTTP adds to a search, recall, and load with and without faults.

python bench/server.py LOCOMO.json [--stores sqlite postgres] [--records 10000] [--seconds 60]

PostgreSQL is started by scripts/postgres, with its default durability. All traffic stays on this machine.
"""

import argparse
import itertools
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median, quantiles
from urllib.parse import parse_qs, urlsplit

import corpus
import httpx2
import locomo_data

from rotulus import Memory

CLIENTS = 32
WORKSPACES = 4
POSTGRES = Path(__file__).parent.parent / "scripts" / "postgres"
ROTULUS = [sys.executable, "-m", "rotulus"]


class Server:
    def __init__(self, log: Path, *options: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url, self._log, self._options = f"http://127.0.0.1:{self._port}", log, options
        self._start()

    def _start(self) -> None:
        with self._log.open("a") as log:
            command = [*ROTULUS, "serve", "--port", str(self._port), *self._options]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        for _ in range(600):
            try:
                httpx2.get(f"{self.url}/healthz", timeout=60)
                return
            except httpx2.TransportError:
                time.sleep(0.1)
        raise SystemExit(f"The server did not start: {self._log.read_text()[-500:]}")

    def kill_and_start(self) -> None:
        self.process.kill()
        self.process.wait()
        self._start()

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


@dataclass
class Tally:
    statuses: Counter[int] = field(default_factory=Counter)  # 0: no answer
    written: list[tuple[str, str]] = field(default_factory=list)  # each acknowledged write's workspace and rare word
    times: dict[str, list[float]] = field(default_factory=lambda: {"search": [], "write": []})


def processor_seconds(pids: list[int]) -> float:
    """What these processes and their children have used, by Linux's /proc. Elsewhere it is 0."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has ended
            fields = stat.read_text().rpartition(")")[2].split()
            if int(stat.parent.name) in pids or int(fields[1]) in pids:
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def database_pids() -> list[int]:
    """That of the PostgreSQL which scripts/postgres started, if the store is there."""
    folders = parse_qs(urlsplit(os.environ.get("ROTULUS_DATABASE_URL", "")).query).get("host", [])
    return [int(Path(folder, "data", "postmaster.pid").read_text().split()[0]) for folder in folders]


def key_for(actor: str, *rights: str) -> str:
    return subprocess.check_output([*ROTULUS, "token", "create", "--actor", actor, *rights], text=True).strip()


def recall(samples: list[locomo_data.Sample]) -> float:
    shares = []
    for sample in samples:
        with Memory.open(workspace=sample.name) as memory:
            sample.add_to(memory)
            for question in sample.questions:
                refs = {hit.ref for hit in memory.search(question.text, kinds=["turn"])}
                shares.append(len(refs & question.evidence) / len(question.evidence))
    return mean(shares)


def fill(data: Path, records: int) -> None:
    turns = corpus.turns(data)
    with Memory.open(workspace="w0") as memory:
        for start in range(0, records, corpus.TURNS_PER_CONVERSATION):
            memory.add_conversation(f"c{start}", itertools.islice(turns, corpus.TURNS_PER_CONVERSATION))
        memory.settle()


def in_turns(memories: list[Memory], questions: list[str]) -> list[float]:
    """For each, the median search of a second round in ms. They take turns, so that other load falls on all alike."""
    times: dict[Memory, list[float]] = {memory: [] for memory in memories}
    for question, memory in itertools.product(questions * 2, times):
        started = time.perf_counter()
        memory.search(question)
        times[memory].append((time.perf_counter() - started) * 1000)
    return [median(taken[len(questions) :]) for taken in times.values()]


def overhead(server: Server, questions: list[str]) -> None:
    key = key_for("reader", "--workspace", "w0")
    with Memory.open(workspace="w0") as local, Memory.connect(server.url, key) as remote:
        direct, over_http = in_turns([local, remote], questions)
    print(
        f"  a search takes {direct:.1f} ms, and {over_http:.1f} over HTTP:"
        f" {over_http - direct:+.1f} ms, {over_http / direct - 1:+.0%} (target: 3 ms or 30%)"
    )


def against_sqlite(data: Path, records: int, questions: list[str]) -> None:
    """The same records on both databases, and each question put to both in turn."""
    with store("postgres") as (home, _):
        url = os.environ.pop("ROTULUS_DATABASE_URL")
        fill(data, records)
        with Memory.open(home, workspace="w0") as on_sqlite:
            os.environ["ROTULUS_DATABASE_URL"] = url
            subprocess.run([*ROTULUS, "move"], capture_output=True, check=True)
            with Memory.open(home, workspace="w0") as on_postgres:
                sqlite, postgres = in_turns([on_sqlite, on_postgres], questions)
    print(f"a search takes {sqlite:.1f} ms on SQLite and {postgres:.1f} on PostgreSQL: ×{postgres / sqlite:.2f}")


def client(number: int, key: str, urls: list[str], texts: list[str], until: float, name: str) -> Tally:
    """Three searches to one write, with no pause. After a failure it turns to the next server."""
    chance, tally, servers = random.Random(number), Tally(), itertools.cycle(urls[number % len(urls) :] + urls)
    with httpx2.Client(headers={"Authorization": f"Bearer {key}"}, timeout=120) as http:
        url = next(servers)
        for step in itertools.takewhile(lambda _: time.monotonic() < until, itertools.count()):
            word, text = f"{name}{chance.randrange(10**15)}", chance.choice(texts)
            turn = {
                "conversation": f"{name}{number}",
                "turns": [{"id": word, "speaker": "a", "text": f"{text} {word}"}],
            }
            writes = [("facts", {"text": f"Crate {word} is on the shelf."}), ("turns", turn)]
            path, body = chance.choice(writes) if (step + number) % 4 == 0 else ("search", {"query": text})
            started = time.perf_counter()
            try:
                status = http.post(f"{url}/api/v1/{path}", json=body).status_code
            except httpx2.TransportError:
                status = 0
            tally.statuses[status] += 1
            if status != 200:
                url = next(servers)
                time.sleep(0.25)
                continue
            tally.times["search" if path == "search" else "write"].append((time.perf_counter() - started) * 1000)
            if path != "search":
                tally.written.append((f"w{number % WORKSPACES}", word))
    return tally


def load(
    name: str, keys: list[str], servers: list[Server], texts: list[str], seconds: int, faults: list[Callable[[], None]]
) -> None:
    started, urls = time.monotonic(), [server.url for server in servers]
    pids = [server.process.pid for server in servers] + database_pids()
    used_before = processor_seconds(pids)
    with ThreadPoolExecutor(CLIENTS) as pool:
        running = [pool.submit(client, n, key, urls, texts, started + seconds, name) for n, key in enumerate(keys)]
        for place, fault in enumerate(faults, 1):
            time.sleep(max(started + seconds * place / (len(faults) + 1) - time.monotonic(), 0))
            fault()
        tallies = [one.result() for one in running]
    used = 0 if faults else processor_seconds(pids) - used_before
    statuses = sum((tally.statuses for tally in tallies), Counter[int]())
    written, missing = [write for tally in tallies for write in tally.written], 0
    for workspace in {workspace for workspace, _ in written}:
        os.environ["ROTULUS_EMBEDDINGS"] = "off"
        with Memory.open(workspace=workspace) as memory:
            words = (word for place, word in written if place == workspace)
            missing += sum(not any(word in hit.text for hit in memory.search(word, all=True)) for word in words)
        del os.environ["ROTULUS_EMBEDDINGS"]
    taken = {kind: [ms for tally in tallies for ms in tally.times[kind]] for kind in ("search", "write")}
    per_core = f", {statuses[200] / used:.0f} for each processor-second of servers and database" if used else ""
    print(
        f"  {name}: {statuses[200] / seconds:.0f} requests a second{per_core};"
        f" {sum(count for status, count in statuses.items() if status >= 500)} answered 5xx,"
        f" {statuses[0]} got no answer,"
        f" {missing} of {len(written)} acknowledged writes are missing; statuses {dict(statuses)}; "
        + ", ".join(f"{kind} {median(ms):.0f} ms (95%: {quantiles(ms, n=20)[-1]:.0f})" for kind, ms in taken.items())
    )


@contextmanager
def store(kind: str) -> Iterator[tuple[Path, list[Callable[[], None]]]]:
    """A home folder, and the faults that its store can have."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as database, ExitStack() as stack:
        os.environ["ROTULUS_HOME"] = home
        os.environ.pop("ROTULUS_DATABASE_URL", None)

        def control(verb: str) -> str:
            return subprocess.check_output([POSTGRES, verb, database], text=True).strip()

        def crash() -> None:
            control("restart")

        if kind == "postgres":
            os.environ["ROTULUS_DATABASE_URL"] = control("start")
            stack.callback(control, "stop")
        yield Path(home), [crash] if kind == "postgres" else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--stores", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    questions = corpus.questions(options.data, 200)
    if len(options.stores) == 2:
        against_sqlite(options.data, options.records, questions)
    for kind in options.stores:
        with store(kind) as (home, faults), ExitStack() as stack:
            print(f"{kind}\n  LoCoMo recall@10 {recall(locomo_data.load(options.data)):.3f}")
            fill(options.data, options.records)
            servers = [Server(home / "log") for _ in range(2)]
            for server in servers:
                stack.callback(server.close)
            overhead(servers[0], questions)
            keys = [key_for(f"agent{n}", "--workspace", f"w{n % WORKSPACES}") for n in range(CLIENTS)]
            load("calm", keys, servers, questions, options.seconds, [])
            load("faults", keys, servers, questions, options.seconds, [servers[0].kill_and_start, *faults])
            memory = httpx2.get(f"{servers[1].url}/metrics", headers={"Authorization": f"Bearer {keys[0]}"}).text
            for line in (line for line in memory.splitlines() if line.startswith("process_resident_memory_bytes")):
                print(f"  a server holds {float(line.split()[1]) / 1e6:.0f} MB")
            print(
                "  " + subprocess.run([*ROTULUS, "verify"], capture_output=True, text=True, check=True).stdout.strip()
            )


if __name__ == "__main__":
    main()
