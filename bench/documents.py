"""How well files are read, and at what cost.

python bench/documents.py questions FOLDER   how many questions have their answer in the first three hits, rightly cited
python bench/documents.py size               peak memory, and what ten times the pages, rows or appends cost

FOLDER holds the files that document_questions.jsonl names. docs/benchmarks.md says where they come from.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import openpyxl
from support import files

from rotulus import Hit, Memory

QUESTIONS = Path(__file__).with_name("document_questions.jsonl")
FOUND_MIN, MEGABYTES_MAX, RATIO_MAX = 90, 500, 12
# A child's peak memory counts that of the process that started it, so the store is used from a small one.
ADD = """
import resource, sys, time
from pathlib import Path
from rotulus import Memory
with Memory.open(sys.argv[1], workspace="bench") as memory:
    memory.add_document("Warm up.", learn=False)
    start = time.process_time()
    added = memory.add_document(Path(sys.argv[2]).read_bytes(), learn=False)
    assert added.status == "done", added.error
    own, reader = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(time.process_time() - start + reader.ru_utime + reader.ru_stime, (own.ru_maxrss + reader.ru_maxrss) / 1024)
"""


def is_right(hit: Hit, asked: dict[str, Any]) -> bool:
    has_answer = asked["answer"].lower() in " ".join(hit.text.lower().split())
    in_place = all(getattr(hit, name) == asked.get(name) for name in ("page", "slide", "sheet"))
    return has_answer and in_place and hit.name == asked["file"] and asked.get("heading", "") in (hit.heading or "")


def questions(folder: Path) -> bool:
    every = [json.loads(line) for line in QUESTIONS.read_text(encoding="utf-8").splitlines()]
    names, found = sorted({asked["file"] for asked in every}), 0
    with tempfile.TemporaryDirectory() as home, Memory.open(home, workspace="bench") as memory:
        for name in names:
            added = memory.add_document((folder / name).read_bytes(), name=name, learn=False)
            if added.error or added.warning:
                print(f"{name}: {added.error or added.warning}")
        for asked in every:
            hits = memory.search(asked["question"], limit=3)
            if any(is_right(hit, asked) for hit in hits):
                found += 1
            else:
                print(f"Missed: {asked['question']} Got: {[hit.citation for hit in hits]}")
    print(f"{found} of {len(every)} questions over {len(names)} files")
    return found >= FOUND_MIN


def pdf(pages: int) -> bytes:
    line = "On day {} the ferry carried {} people across the sound, and came back before the evening tide."
    return files.pdf(*([(40, 750 - 15 * n, line.format(page, page * n)) for n in range(45)] for page in range(pages)))


def sheet(rows: int) -> bytes:
    book, data = openpyxl.Workbook(write_only=True), io.BytesIO()
    orders = book.create_sheet("Orders")
    orders.append(["Order", "Customer", "City", "Item", "Count", "Price", "State", "Note"])
    for n in range(rows):
        orders.append([n, f"Customer {n % 977}", f"City {n % 53}", f"Item {n % 311}", n % 9, n / 8, "sent", "on time"])
    book.save(data)
    return data.getvalue()


def added(data: bytes) -> tuple[float, float]:
    """The processor seconds, and the peak megabytes of the store's process and the reader's together."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "file").write_bytes(data)
        printed = subprocess.check_output([sys.executable, "-c", ADD, f"{home}/store", f"{home}/file"])
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes


def appended(count: int, *, learn: bool) -> float:
    with tempfile.TemporaryDirectory() as home, Memory.open(home, workspace="bench") as memory:
        memory.add_document("I like tea.", learn=learn)
        start = time.process_time()
        for n in range(count):
            text = f"user: How late is ferry {n} today?\nassistant: Ferry {n} is {n % 17} minutes late."
            memory.add_document(text, ref="log", append=True, learn=learn)
        return time.process_time() - start


def size() -> bool:
    os.environ.setdefault("ROTULUS_EMBEDDINGS", "off")
    met = []
    makers: dict[str, tuple[Callable[[int], bytes], int]] = {"pages": (pdf, 500), "rows": (sheet, 100_000)}
    for unit, (make, count) in makers.items():
        (few, _), (many, megabytes) = added(make(count // 10)), added(make(count))
        print(f"{count:,} {unit}: {megabytes:.0f} MB, {many:.1f} s, {many / few:.1f} times a tenth of them")
        met.append(megabytes < MEGABYTES_MAX and many / few <= RATIO_MAX)
    for learn in (False, True):
        ratio = appended(300, learn=learn) / appended(30, learn=learn)
        print(f"300 appends, learn={learn}: {ratio:.1f} times 30")
        met.append(ratio <= RATIO_MAX)
    return all(met)


if __name__ == "__main__":
    if sys.argv[1:2] not in (["questions"], ["size"]):
        sys.exit(__doc__)
    sys.exit(not (questions(Path(sys.argv[2])) if sys.argv[1] == "questions" else size()))
