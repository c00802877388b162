"""What encryption adds to a search, and how long converting, backing up and restoring take.

python bench/encryption.py LOCOMO.json [--records 10000]

A store is filled with turns made of LoCoMo's sentences and embedded, and a copy of it is encrypted. LoCoMo's
questions are then put to the two in turn: in one process, and each in a store that was just opened.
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
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import corpus
import locomo_data

from rotulus import Memory
from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.search import service as recall

QUESTIONS = 300


def timed(home: Path, *words: str) -> float:
    started, variables = time.perf_counter(), os.environ | {"ROTULUS_HOME": str(home)}
    subprocess.run([sys.executable, "-m", "rotulus", *words], env=variables, check=True, capture_output=True)
    return time.perf_counter() - started


def main(data: Path, records: int) -> None:
    asked = [question.text for sample in locomo_data.load(data) for question in sample.questions][:QUESTIONS]
    os.environ["ROTULUS_PASSPHRASE"], times = (
        "a passphrase to measure with",
        defaultdict[tuple[str, str], list[float]](list),
    )
    with tempfile.TemporaryDirectory() as made, ExitStack() as stack:
        homes, turns = {name: Path(made, name) for name in ("plain", "encrypted")}, corpus.turns(data)
        with Memory.open(homes["plain"], workspace="w") as memory:
            for start in range(0, records, corpus.TURNS_PER_CONVERSATION):
                memory.add_conversation(f"c{start}", itertools.islice(turns, corpus.TURNS_PER_CONVERSATION))
            memory.settle()
        shutil.copytree(*homes.values())
        megabytes = (homes["plain"] / "rotulus.db").stat().st_size / 1e6
        print(f"Encrypting {megabytes:.0f} MB: {timed(homes['encrypted'], 'encrypt', '--passphrase'):.1f} s")
        print(f"Backing up: {timed(homes['encrypted'], 'backup', f'{made}/kept'):.1f} s")
        print(f"Restoring: {timed(Path(made, 'restored'), 'restore', f'{made}/kept'):.1f} s")
        engines = {name: stack.enter_context(Engine.open(home)) for name, home in homes.items()}

        def search(how: str, name: str, engine: Engine, question: str) -> None:
            workspace = workspaces.named(engine, OWNER, "w", create=False).workspace
            started = time.perf_counter()
            recall.search_in(engine, OWNER, [workspace], question, recall.Options(), lambda *_: None)
            times[how, name].append(time.perf_counter() - started)

        for question, name in itertools.product(asked, homes):
            search("Warm", name, engines[name], question)
        for question, name in itertools.product(asked[: QUESTIONS // 10], homes):
            with Engine.open(homes[name]) as engine:
                engine.embedders, engine.brief = engines[name].embedders, True
                search("Just opened", name, engine, question)
    for how in ("Warm", "Just opened"):
        plain, encrypted = (median(times[how, name]) * 1000 for name in homes)
        print(
            f"{how}: {plain:.1f} ms plain, {encrypted:.1f} ms encrypted, {encrypted / plain - 1:+.0%} (target: +50%)."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, default=10_000)
    given = parser.parse_args()
    main(given.data, given.records)
