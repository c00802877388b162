"""What one more step costs in a large store, against a small one. It exits with 1 if a ratio misses its target.

python bench/increments.py FOLDER [conversation|commit|hooks|close|forget]...

FOLDER keeps the stores, which are filled once with made-up input. The two sizes take turns, so that both meet the same
load. Embeddings are off. Times are of the processor, except that a writer's wait is by the clock.
"""

import argparse
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import hooks
from hooks import Author, Installation

from rotulus import Memory, Turn

PROGRAM = shutil.which("rotulus", path=sysconfig.get_path("scripts")) or "rotulus"
GIT = ("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com")
PACKAGES = ("react", "express", "zod", "vitest", "eslint", "prettier", "typescript", "pg", "redis", "vite")


class Row(NamedTuple):
    name: str
    small: float
    large: float
    ratio_max: float


def in_turns(small: Callable[[], float], large: Callable[[], float], runs: int) -> tuple[float, float]:
    """The medians, after one run of each that is not counted."""
    pairs = [(small(), large()) for _ in range(runs + 1)][1:]
    return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)


def with_conversations(folder: Path, count: int) -> Installation:
    scratch = folder / f"conversations-{count}"
    if not scratch.exists():
        hooks.write_history(scratch / "shop", scratch / hooks.TRANSCRIPTS, count)
    return Installation(PROGRAM, scratch, "store")


def crystallize(one: Installation) -> float:
    return one.timed([PROGRAM, "crystallize", "--project", str(one.project)])[0]


def conversation(folder: Path) -> Iterator[Row]:
    def one_more(one: Installation) -> float:
        transcripts = one.project.parent / hooks.TRANSCRIPTS
        Author(one.project).converse(transcripts, len(os.listdir(transcripts)))
        return crystallize(one)

    small, large = (partial(one_more, with_conversations(folder, count)) for count in (200, 2000))
    yield Row("One more conversation, after 200 and 2,000", *in_turns(small, large, 7), 1.2)


def hook(folder: Path) -> Iterator[Row]:
    def run(one: Installation, case: hooks.Case) -> float:
        seconds, _, reply = one.hook(case)
        if case.expected not in reply:
            sys.exit(f"{case.name}: the hook gave the wrong reply in {one.home}: {reply!r}")
        return seconds

    small, large = (with_conversations(folder, count) for count in (15, 2000))
    for one in (small, large):
        one.run("guard", "add", "Never push to main.")
        print(one.records(), file=sys.stderr)
    for few, many in zip(hooks.cases(small.project), hooks.cases(large.project), strict=True):
        yield Row(f"Hook: {few.name}", *in_turns(partial(run, small, few), partial(run, large, many), 15), 1.3)


def manifest(number: int) -> str:
    """Its versions rise, and now and then a package comes or goes."""
    chance = random.Random(number // 400)
    packages = {name: f"^1.{number}.0" for name in PACKAGES if chance.random() < 0.8}
    return json.dumps({"name": "shop", "scripts": {"test": "vitest run"}, "dependencies": packages}, indent=2)


def message(author: Author, *, explains: bool) -> str:
    body = f"\n\nWe {author.prose(8)} instead of {author.prose(4)}, because {author.prose(12)}." if explains else ""
    return f"Change {author.prose(4)}{body}"


def with_commits(folder: Path, count: int) -> Installation:
    """One commit in ten explains itself, and one in twenty changes package.json."""
    scratch = folder / f"commits-{count}"
    if not scratch.exists():
        project = scratch / "shop"
        (scratch / hooks.TRANSCRIPTS).mkdir(parents=True)
        author, lines = Author(project), []
        for number in range(count):
            text = message(author, explains=number % 10 == 3)
            path = "package.json" if number % 20 == 0 else author.files[number * 7 % len(author.files)]
            content = manifest(number) if number % 20 == 0 else author.prose(40)
            lines += [
                "commit refs/heads/main",
                f"committer Bench <bench@example.com> {1_600_000_000 + number * 3600} +0000",
            ]
            lines += [f"data {len(text)}", text, f"M 100644 inline {path}", f"data {len(content)}", content]
        subprocess.run([*GIT, "init", "-q", "-b", "main", project], check=True)
        subprocess.run([*GIT, "fast-import", "--quiet"], cwd=project, input="\n".join(lines), text=True, check=True)
        subprocess.run([*GIT, "reset", "-q", "--hard"], cwd=project, check=True)
        Author(project).converse(scratch / hooks.TRANSCRIPTS, 0)
    return Installation(PROGRAM, scratch, "store")


def commit(folder: Path) -> Iterator[Row]:
    def one_more(one: Installation, path: str) -> float:
        with (one.project / path).open("a") as file:
            file.write("\n")
        text = f"{message(Author(one.project), explains=True)} See {time.time_ns()}."
        subprocess.run([*GIT, "commit", "-qm", text, path], cwd=one.project, check=True)
        return crystallize(one)

    small, large = (with_commits(folder, count) for count in (2000, 20_000))
    for name, path in (("source", Author(folder).files[7]), ("a manifest", "package.json")):
        times = in_turns(partial(one_more, small, path), partial(one_more, large, path), 7)
        yield Row(f"One more commit to {name}, after 2,000 and 20,000", *times, 1.2)


def close(folder: Path) -> Iterator[Row]:
    def after(users: int) -> float:
        with tempfile.TemporaryDirectory(dir=folder) as home, Memory.open(home, workspace="app") as memory:
            for user in range(users):
                said = Turn(id="1", speaker="user", text=f"I am allergic to peanuts, and my seat is {user}.")
                memory.in_workspace(f"user-{user}").add_conversation("chat", [said])
            started = time.process_time()
            memory.close()
            return time.process_time() - started

    after(20)
    yield Row("close() after writing for 100 and 10,000 users", after(100), after(10_000), 2)


def filled_to(folder: Path, megabytes: int) -> Path:
    """Long turns in many workspaces."""
    home, author = folder / f"store-{megabytes}", Author(folder)
    with Memory.open(home, workspace="app") as memory:
        while (size := (home / "rotulus.db").stat().st_size) < megabytes * 1_000_000:
            turns = [Turn(id=str(number), speaker="assistant", text=author.prose(1500)) for number in range(200)]
            memory.in_workspace(f"user-{size}").add_conversation("chat", turns)
    return home


def longest_wait(home: Path) -> float:
    """Of a writer that takes the write lock every 10 ms, while a fact is forgotten."""
    waits, stop = [], threading.Event()

    def write() -> None:
        with closing(sqlite3.connect(home / "rotulus.db", timeout=600, isolation_level=None)) as store:
            while not stop.wait(0.01):
                started = time.perf_counter()
                store.executescript("BEGIN IMMEDIATE; COMMIT")
                waits.append(time.perf_counter() - started)

    with Memory.open(home, workspace="app") as memory:
        fact = memory.remember(f"The vault is called zanzibar{time.time_ns()}.")
    writer, started = threading.Thread(target=write), time.perf_counter()
    writer.start()
    forget = [PROGRAM, "forget", fact.id, "--yes", "--json", "--workspace", "app"]
    reply = subprocess.run(forget, env=os.environ | {"ROTULUS_HOME": str(home)}, capture_output=True, check=True).stdout
    stop.set()
    writer.join()
    print(f"{home.name}: forgetting took {time.perf_counter() - started:.1f} s", file=sys.stderr)
    if (
        not json.loads(reply)["purged"]
        or subprocess.run(["grep", "-rqa", "anzibar", home], check=False).returncode != 1
    ):
        sys.exit(f"The fact is still in {home}.")
    return max(waits)


def forget(folder: Path) -> Iterator[Row]:
    small, large = (partial(longest_wait, filled_to(folder, megabytes)) for megabytes in (100, 1000))
    yield Row("A writer's longest wait for `forget`, in 100 MB and 1 GB", *in_turns(small, large, 3), 2)


MEASURES = {"conversation": conversation, "commit": commit, "hooks": hook, "close": close, "forget": forget}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("measures", nargs="*", default=list(MEASURES))
    options = parser.parse_args()
    os.environ["ROTULUS_EMBEDDINGS"] = "off"
    options.folder.mkdir(parents=True, exist_ok=True)
    missed = False
    for name in options.measures:
        for row in MEASURES[name](options.folder.resolve()):
            ratio = row.large / row.small
            missed |= ratio > row.ratio_max
            verdict = f"target {row.ratio_max}" + (", missed" if ratio > row.ratio_max else "")
            print(
                f"{row.name:<60}{row.small * 1000:7.0f} ms{row.large * 1000:7.0f} ms {ratio:5.2f}  {verdict}",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
