"""One measurement of one system, inside that system's environment. peers.py starts it.

python peers_probe.py SYSTEM STORE JOB.json RESULT.json
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peers_systems import SYSTEMS, Item, System

Json = dict[str, Any]
ADDING_SECONDS_MAX = 8  # a slow system's rate is known by then


def clocks() -> tuple[float, float]:
    """Wall time, and the processor time of all threads and finished children."""
    spent = os.times()
    return time.perf_counter(), time.process_time() + spent.children_user + spent.children_system


def since(start: tuple[float, float]) -> dict[str, float]:
    wall, cpu = clocks()
    return {"wall": wall - start[0], "cpu": cpu - start[1]}


def conversations_of(job: Json) -> dict[str, list[Item]]:
    return {name: [Item(*item) for item in items] for name, items in job["conversations"].items()}


def build(system: System, job: Json) -> Json:
    system.fill(conversations_of(job))
    return {}


def recall(system: System, job: Json) -> Json:
    build(system, job)
    ids: dict[str, list[str]] = {}
    for items in conversations_of(job).values():
        for item in items:
            ids[item.id] = [item.id]
            ids.setdefault(item.line, []).append(item.id)
    return {"found": [[ref for hit in system.search(text) for ref in ids[hit]] for text in job["questions"]]}


def ingest(system: System, job: Json) -> Json:
    conversations = conversations_of(job)
    first = Item(*job["warm_up"])
    system.add("warm-up", first)
    system.settle()
    system.search(first.text)
    start = clocks()
    added = []
    if job["bulk"]:
        system.add_many(conversations)
        added = [item for items in conversations.values() for item in items]
    else:
        for name, item in ((name, item) for name, items in conversations.items() for item in items):
            system.add(name, item)
            added.append(item)
            if time.perf_counter() - start[0] > ADDING_SECONDS_MAX:
                break
    findable = since(start)
    # An approximate index misses one now and then.
    if not any({item.id, item.line} & set(system.search(item.text)) for item in added[:-4:-1]):
        raise RuntimeError("None of the last three memories that were added can be found.")
    system.settle()
    return {"count": len(added), "findable": findable, "embedded": since(start) if system.embeds_later else findable}


def search(system: System, job: Json) -> Json:
    for text in job["warm_up"]:
        system.search(text)
    times, embeddings, hits = [], [], 0
    system.embed_query(job["warm_up"][0])
    for text in job["questions"]:
        start = clocks()
        hits += len(system.search(text))
        times.append(since(start))
        start = clocks()
        if system.embed_query(text):
            embeddings.append(since(start))
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    alone = {clock: statistics.median(t[clock] for t in embeddings) for clock in ("wall", "cpu") if embeddings}
    return {
        **({"embedding": alone} if alone else {}),
        "median": {clock: statistics.median(t[clock] for t in times) for clock in ("wall", "cpu")},
        "p95": {clock: statistics.quantiles([t[clock] for t in times], n=20)[-1] for clock in ("wall", "cpu")},
        "hits": hits / len(times),
        "resident": int(status["VmRSS"].split()[0]) * 1024,
        "peak": int(status["VmHWM"].split()[0]) * 1024,
    }


PROBES: dict[str, Callable[[System, Json], Json]] = {p.__name__: p for p in (build, recall, ingest, search)}


def main(name: str, store: str, job_file: str, result_file: str) -> None:
    job = json.loads(Path(job_file).read_bytes())
    system = SYSTEMS[name](Path(store))
    try:
        result = PROBES[job["probe"]](system, job)
    finally:
        system.close()
    Path(result_file).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
