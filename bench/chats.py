"""Retrieval on chats as people write them, with the configured embedder: the share of the evidence in ten hits.

python bench/chats.py LOCOMO.json MOLWENI.json IRC.txt [--rerank]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

import chat_data
from locomo_data import Sample

from rotulus import Memory


def recalls(memory: Memory, sample: Sample, **options: bool) -> list[float]:
    """A message counts by its speaker and text, since Molweni's dialogues overlap and search gives a repeat once."""
    said = {turn.id: (turn.speaker, turn.text) for turns in sample.sessions.values() for turn in turns}
    shares = []
    for question in sample.questions:
        found = {said[hit.ref] for hit in memory.search(question.text, limit=10, kinds=["turn"], **options)}
        shares.append(mean(said[ref] in found for ref in question.evidence))
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("locomo", "molweni", "irc"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rerank", action="store_true")
    options = parser.parse_args()
    for name, samples in chat_data.every_set(options.locomo, options.molweni, options.irc).items():
        shares = []
        for sample in samples:
            with tempfile.TemporaryDirectory() as home, Memory.open(home, workspace=sample.name) as memory:
                sample.add_to(memory)
                shares += recalls(memory, sample, rerank=options.rerank)
        print(f"{name}: recall@10 {mean(shares):.3f} over {len(shares)} questions")


if __name__ == "__main__":
    main()
