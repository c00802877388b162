"""Whether devices converge, and what a small sync costs as a workspace grows.

python bench/sync.py simulate [--seeds 1000]
python bench/sync.py cost LOCOMO.json [--sizes 10000 100000]

`cost` fills a store of each size with facts made of LoCoMo's sentences, copies it for a teammate and a server, and
syncs them all. Then it gets ten new facts, and the time is that of its sync and the teammate's together: through a
bare repository, and through the server. The sizes take turns. Embeddings are off.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from typing import Any

import corpus
from server import Server, key_for

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.server_client import Server as Client
from rotulus.core.values.claims import Claim, Evidence, FactKind, Source
from rotulus.core.values.records import FACTS, new_id
from rotulus.core.values.steps import Voice
from rotulus.facts.reconcile import Reconciler
from rotulus.sync import files
from rotulus.sync.git import GitSync
from rotulus.sync.replica import Replica

NEW_EVENTS = 10
ROUNDS = 15
sys.path.append(str(Path(__file__).parent.parent / "tests"))


def one_seed(seed: int) -> tuple[str, int]:
    """What went wrong, if anything did, and how many crashes there were."""
    from support.simulation import simulate

    with tempfile.TemporaryDirectory() as folder:
        try:
            return "", simulate(seed, Path(folder)).crashes
        except Exception as error:
            return f"seed {seed}: {error!r}", 0


def simulate_all(first: int, seeds: int) -> None:
    with ProcessPoolExecutor() as pool:
        ended = list(pool.map(one_seed, range(first, first + seeds), chunksize=10))
    faults = [fault for fault, _ in ended if fault]
    print(*faults, f"{seeds - len(faults)} of {seeds} seeds converged and lost nothing.", sep="\n")
    print(f"{sum(crashes for _, crashes in ended)} transactions were cut off by a crash.")
    sys.exit(bool(faults))


class Store:
    def __init__(self, stack: ExitStack, folder: Path, name: str) -> None:
        self.engine = stack.enter_context(Engine.open(folder, database=""))
        self.project = workspaces.named(self.engine, OWNER, name, create=True)

    def count(self) -> int:
        with self.engine.gate.read(OWNER, self.project.workspace) as reading:
            return reading.index.total(FACTS)

    def learn(self, texts: Iterator[str], count: int) -> None:
        wanted = self.count() + count
        while missing := wanted - self.count():
            with self.engine.gate.write(OWNER, self.project.workspace) as writing:
                reconciler = Reconciler(writing)
                for text in itertools.islice(texts, min(missing, 1000)):
                    said = Evidence(Source.DIRECT, new_id(), text, writing.now, Voice.HUMAN)
                    reconciler.absorb(Claim(FactKind.NOTE, text, "", "says", text[:40], (said,)))
                reconciler.settle()


def prepared(stack: ExitStack, folder: Path, texts: Iterator[str], size: int) -> dict[str, tuple[Store, list[Any]]]:
    """For each way, the store that writes, and the two sides that sync, level with each other."""
    with ExitStack() as first:
        writer = Store(first, folder / "writer", "w")
        writer.learn(texts, size)
        started = time.perf_counter()
        files.export(writer.engine, OWNER, writer.project, folder / "all.jsonl")
        print(f"Signing and exporting {size} facts: {time.perf_counter() - started:.0f} s", flush=True)
    for name in ("git", "replica", "server"):
        shutil.copytree(folder / "writer", folder / name)
    writer, by_git, by_server = (Store(stack, folder / name, "w") for name in ("writer", "git", "replica"))
    subprocess.run(["git", "init", "-q", "--bare", remote := str(folder / "remote.git")], check=True)
    os.environ["ROTULUS_HOME"] = str(folder / "server")
    key, server = (
        key_for("team", "--workspace=w"),
        stack.enter_context(closing(Server(folder / "log", "--rate=100000"))),
    )
    client = stack.enter_context(closing(Client(server.url, key, "w")))
    ways: dict[str, list[Any]] = {"git": [GitSync(one.engine, one.project, remote) for one in (writer, by_git)]}
    ways["server"] = [Replica(one.engine, one.project, client) for one in (writer, by_server)]
    for side in itertools.chain(*ways.values()):
        side.run()
    return {way: (writer, sides) for way, sides in ways.items()}


def cost(data: Path, sizes: list[int]) -> None:
    texts, times = (turn.text for turn in corpus.turns(data)), defaultdict[tuple[str, int], list[float]](list)
    with tempfile.TemporaryDirectory() as made, ExitStack() as stack:
        stores = {size: prepared(stack, Path(made, str(size)), texts, size) for size in sizes}
        for way, number, size in itertools.product(("git", "server"), range(ROUNDS + 1), sizes):
            writer, (sender, receiver) = stores[size][way]
            writer.learn(texts, NEW_EVENTS)
            started, sent, received = time.perf_counter(), sender.run().sent, receiver.run().received
            # The first round also carries what the other way left, and a repeated sentence adds an event.
            if number and sent == received == NEW_EVENTS:
                times[way, size].append(time.perf_counter() - started)
    for way in ("git", "server"):
        small, large = (median(times[way, size]) for size in (sizes[0], sizes[-1]))
        print(f"By {way}: {small * 1000:.0f} ms and {large * 1000:.0f} ms, x{large / small:.2f} (target: at most 2).")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    simulating, costing = commands.add_parser("simulate"), commands.add_parser("cost")
    simulating.add_argument("--seeds", type=int, default=1000)
    simulating.add_argument("--first", type=int, default=0)
    costing.add_argument("data", type=Path)
    costing.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    given = parser.parse_args()
    os.environ["ROTULUS_EMBEDDINGS"] = "off"
    simulate_all(given.first, given.seeds) if given.command == "simulate" else cost(given.data, given.sizes)
