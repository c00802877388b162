"""Retrieval on LoCoMo: the share of each question's evidence turns among the first ten found.

python bench/locomo.py LOCOMO.json
"""

import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import locomo_data

from rotulus import Memory


def recalls(samples: list[locomo_data.Sample], home: str) -> dict[int, list[float]]:
    found = defaultdict(list)
    for sample in samples:
        with Memory.open(home, workspace=f"{sample.name} {os.environ['ROTULUS_EMBEDDINGS']}") as memory:
            sample.add_to(memory)
            for question in sample.questions:
                refs = {hit.ref for hit in memory.search(question.text, limit=10, kinds=["turn"])}
                found[question.category].append(len(refs & question.evidence) / len(question.evidence))
    return found


def main(path: Path) -> None:
    samples = locomo_data.load(path)
    for model in (os.environ.get("ROTULUS_EMBEDDINGS") or "Xenova/all-MiniLM-L6-v2", "off"):
        os.environ["ROTULUS_EMBEDDINGS"] = model
        with tempfile.TemporaryDirectory() as home:
            found = recalls(samples, home)
        shares = [share for category in found.values() for share in category]
        parts = ", ".join(f"{name} {mean(found[number]):.3f}" for number, name in locomo_data.CATEGORIES.items())
        print(f"embeddings {model}: recall@10 {mean(shares):.3f} over {len(shares)} questions ({parts})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
