"""Rotulus beside mem0, MemPalace and basic-memory, each in its own environment. docs/benchmarks.md has the method.

python bench/peers.py LOCOMO.json FOLDER [--systems NAME...] [--stages STAGE...] [--memories N] [--rounds N]

FOLDER keeps the environments, the stores and each system's recall. For the times, the systems take turns over several
rounds. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import corpus
import locomo_data
import peers_report
from peers_install import SETUPS, Place, install, size
from peers_systems import Item

from rotulus import Turn

Json = dict[str, Any]
HERE = Path(__file__).resolve().parent
SEARCHES, WARM_UPS, COLD_STARTS = 100, 10, 5
ADDED = 500
# Peers have no fields for a speaker and a date. Recall is measured with each way of writing them, and the best counts.
LINES = {"speaker": "{turn.speaker}: {turn.text}", "dated": "{turn.speaker} ({turn.at:%-d %B %Y}): {turn.text}"}


class Task(NamedTuple):
    place: Place
    data: Path
    memories: int


def item(turn: Turn, line: str = LINES["speaker"]) -> Item:
    assert turn.at
    return Item(plain(turn.id), turn.speaker, turn.text, turn.at.isoformat(), line.format(turn=turn))


def plain(name: str) -> str:
    """An id that can be a file's name in every system."""
    return name.lower().replace(":", "-")


def conversations(turns: Iterable[Turn], start: int, count: int) -> dict[str, list[Item]]:
    grouped: dict[str, list[Item]] = {}
    for number, turn in enumerate(islice(turns, start, start + count), start):
        grouped.setdefault(f"c{number // corpus.TURNS_PER_CONVERSATION}", []).append(item(turn))
    return grouped


def run(place: Place, command: Sequence[str | Path]) -> str:
    done = subprocess.run(
        command, env=place.environment(), cwd=place.home, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    (place.folder / "last.log").write_text(done.stdout + done.stderr)
    if done.returncode:
        sys.exit(f"{place.name} failed; all its output is in {place.folder / 'last.log'}.\n{done.stderr[-2000:]}")
    return done.stdout


def probe(place: Place, name: str, **job: object) -> Json:
    job_file, result_file = place.folder / "job.json", place.folder / "result.json"
    job_file.write_text(json.dumps({"probe": name, **job}))
    run(place, [place.bin / "python", HERE / "peers_probe.py", place.setup.system, place.store, job_file, result_file])
    return dict(json.loads(result_file.read_bytes()))


def reset(place: Place, *, filled: bool) -> None:
    """A store is always used at one path, because some systems record it."""
    if place.store.exists():
        shutil.rmtree(place.store)
    if filled:
        shutil.copytree(place.built, place.store)
        os.sync()
    else:
        place.store.mkdir()


def build(task: Task) -> Json:
    place = task.place
    reset(place, filled=False)
    probe(place, "build", conversations=conversations(corpus.turns(task.data), 0, task.memories))
    if place.built.exists():
        shutil.rmtree(place.built)
    place.store.rename(place.built)
    return {"bytes": size(place.built)}


def recall(task: Task) -> Json:
    found = {}
    for way, line in list(LINES.items())[: 1 if task.place.name == "rotulus" else None]:
        shares = []
        for sample in locomo_data.load(task.data):
            reset(task.place, filled=False)
            sessions = {name: [item(turn, line) for turn in turns] for name, turns in sample.sessions.items()}
            result = probe(task.place, "recall", conversations=sessions, questions=[q.text for q in sample.questions])
            for question, refs in zip(sample.questions, result["found"], strict=True):
                shares.append(statistics.mean(plain(ref) in refs for ref in question.evidence))
        found[way] = statistics.mean(shares)
    return {"best": max(found.values()), "by_line": found, "questions": len(shares)}


def ingest(task: Task) -> Json:
    added = conversations(corpus.turns(task.data), task.memories, ADDED)
    warm_up = item(next(islice(corpus.turns(task.data), task.memories + ADDED, None)))
    rates = {}
    for way in ("single", "bulk"):
        reset(task.place, filled=True)
        rates[way] = probe(task.place, "ingest", conversations=added, warm_up=warm_up, bulk=way == "bulk")
    return rates


def search(task: Task) -> Json:
    place = task.place
    reset(place, filled=True)
    questions = corpus.questions(task.data, WARM_UPS + SEARCHES)
    warm = probe(place, "search", warm_up=questions[:WARM_UPS], questions=questions[WARM_UPS:])
    script: list[str | Path] = [place.bin / "python", HERE / "peers_systems.py", place.setup.system, place.store]
    return warm | {"cold": cold_start(place, place.setup.command or script, questions[: COLD_STARTS + 1])}


def cold_start(place: Place, command: Sequence[str | Path], questions: list[str]) -> dict[str, float]:
    """The first run only fills the system's file cache."""
    walls, cpus = [], []
    for question in questions:
        wall, cpu = time.perf_counter(), _children_cpu()
        output = run(place, [*command, question])
        walls.append(time.perf_counter() - wall)
        cpus.append(_children_cpu() - cpu)
        if len(output.splitlines()) < 2:
            sys.exit(f"{place.name} found nothing from a cold start: {output!r}")
    return {"wall": statistics.median(walls[1:]), "cpu": statistics.median(cpus[1:])}


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


TIMED = {"search": search, "ingest": ingest}
STAGES = (*TIMED, "recall")


def prepared(task: Task, stages: list[str]) -> Json:
    """Install the system and fill its store. Gives its results so far, which hold no time from an earlier run."""
    place = task.place
    before = json.loads(place.results.read_bytes()) if place.results.exists() else {}
    installed = install(place)
    same = before.get("memories") == task.memories and before["install"]["version"] == installed["version"]
    results = {name: before[name] for name in ("build", "recall") if same and name in before}
    results |= {"memories": task.memories, "install": installed}
    is_built = place.name != "rotulus" and "build" in results and place.built.exists()
    if set(stages) & set(TIMED) and not is_built:
        results["build"] = announced(build, task)
    if "recall" in stages:
        results["recall"] = announced(recall, task)
    place.results.write_text(json.dumps(results, indent=1))
    return results


def announced(step: Callable[[Task], Json], task: Task) -> Json:
    print(f"{task.place.name}: {step.__name__}", file=sys.stderr, flush=True)
    return step(task)


def medians(rounds: Sequence[Any]) -> Any:
    """Of results of one shape, the median of each number."""
    if isinstance(rounds[0], dict):
        return {key: medians([one[key] for one in rounds]) for key in rounds[0]}
    return statistics.median(rounds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="LOCOMO.json")
    parser.add_argument("work", type=Path, metavar="FOLDER")
    parser.add_argument("--systems", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--memories", type=int, default=10_000)
    options = parser.parse_args()
    if not options.data.is_file():
        parser.error(f"{options.data} is not a file. Give LoCoMo's JSON, from snap-research/locomo.")
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    tasks = {name: Task(Place(work, name), options.data, options.memories) for name in options.systems}
    results = {name: prepared(task, options.stages) for name, task in tasks.items()}
    for stage in (stage for stage in options.stages if stage in TIMED):
        rounds = [{name: announced(TIMED[stage], task) for name, task in tasks.items()} for _ in range(options.rounds)]
        for name in tasks:
            results[name][stage] = medians([one[name] for one in rounds])
    return 0 if peers_report.show(results) else 1


if __name__ == "__main__":
    sys.exit(main())
