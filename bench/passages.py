"""Finding the paragraph that answers a question, on XQuAD, with the configured embedder.

python bench/passages.py xquad.LANGUAGE.json... [--paragraphs N] [--rerank]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import mean

from rotulus import Memory


def measure(path: Path, count: int, rerank: bool) -> None:
    """Each paragraph is a document, and its last question is asked."""
    articles = json.loads(path.read_text(encoding="utf-8"))["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]][:count]
    with tempfile.TemporaryDirectory() as home, Memory.open(home, workspace="passages") as memory:
        documents = [memory.add_document(paragraph["context"], learn=False).id for paragraph in paragraphs]
        memory.settle()
        for is_reranked in (False, True) if rerank else (False,):
            first, in_three, started = [], [], time.process_time()
            for paragraph, document in zip(paragraphs, documents, strict=True):
                hits = memory.search(paragraph["qas"][-1]["question"], kinds=["chunk"], limit=3, rerank=is_reranked)
                first.append(document in [hit.document for hit in hits[:1]])
                in_three.append(document in [hit.document for hit in hits])
            spent = (time.process_time() - started) / len(paragraphs)
            name = f"{path.name}{', reranked' * is_reranked}"
            print(f"{name}: first {mean(first):.3f}, in three {mean(in_three):.3f}, {spent * 1000:.0f} ms a search")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--paragraphs", type=int, default=240)
    parser.add_argument("--rerank", action="store_true")
    options = parser.parse_args()
    for file in options.files:
        measure(file, options.paragraphs, options.rerank)
