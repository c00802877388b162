"""Retrieval on the coding-memory set in coding_set/: invented projects, with model-labelled questions.

python bench/coding.py [--failures] [--embeddings MODEL]...
"""

import argparse
import os
import tempfile
import tomllib
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from rotulus import Hit, Memory, Turn

SET = Path(__file__).with_name("coding_set")
LIMIT = 5
THRESHOLDS = (0.0, 0.2, 0.3, 0.4, 0.5, 0.6)


class Result(NamedTuple):
    project: str
    kind: str
    ask: str
    answerable: bool
    hits: list[Hit]
    rank: int | None  # of the first answer, from 1; None if there is none, or a wrong record stands above it

    def right(self, within: int = LIMIT, min_score: float = 0.0) -> bool:
        if not self.answerable:
            return all(hit.score < min_score for hit in self.hits)
        return self.rank is not None and self.rank <= within and self.hits[self.rank - 1].score >= min_score


def fill(memory: Memory, project: dict[str, Any]) -> tuple[dict[str, set[str]], datetime]:
    """The set's names for what each fact came from, and a moment between `facts` and `later_facts`."""
    for number, talk in enumerate(project["conversations"]):
        start = datetime.combine(talk["date"], time(9), UTC)
        turns = [
            Turn(id=name, speaker=speaker, text=text, at=start + timedelta(minutes=minute))
            for minute, (name, speaker, text) in enumerate(talk["turns"])
        ]
        memory.add_conversation(f"conversation-{number}", turns)
    for text in project["facts"].values():
        memory.remember(text)
    between = datetime.now(UTC)
    for text in project["later_facts"].values():
        memory.remember(text)
    memory.settle()
    stated = {text: name for name, text in (project["facts"] | project["later_facts"]).items()}
    sources = {
        fact.id: {stated.get(item.quote, item.ref) for item in fact.evidence if item.stance != "ends"}
        for fact in memory.facts(all=True)
    }
    return sources, between


def rank_of_answer(found: list[set[str]], answer: set[str], wrong: set[str]) -> int | None:
    for rank, names in enumerate(found, 1):
        if names & answer:
            return rank
        if names & wrong:
            return None
    return None


def results(path: Path, home: str) -> Iterator[Result]:
    project = tomllib.loads(path.read_text(encoding="utf-8"))
    with Memory.open(home, workspace=path.stem) as memory:
        sources, between = fill(memory, project)
        for kind, questions in project["questions"].items():
            for question in questions:
                day = question.get("as_of")
                as_of = datetime.combine(day, time(), UTC) if isinstance(day, date) else between if day else None
                hits = memory.search(question["ask"], limit=LIMIT, as_of=as_of)
                found = [sources.get(hit.id, {hit.ref}) for hit in hits]
                rank = rank_of_answer(found, set(question.get("answer", ())), set(question.get("wrong", ())))
                yield Result(path.stem, kind, question["ask"], "answer" in question, hits, rank)


def report(every: list[Result]) -> None:
    answerable, unanswerable = ([r for r in every if r.answerable is wanted] for wanted in (True, False))
    print(f"{'kind':16}{'questions':>10}{'first':>8}{f'in {LIMIT}':>8}{'nothing':>9}")
    for kind in dict.fromkeys(result.kind for result in every):
        group = [result for result in every if result.kind == kind]
        first, within = (sum(result.right(rank) for result in group) for rank in (1, LIMIT))
        counts = f"{first:8}{within:8}" if group[0].answerable else f"{within:25}"
        print(f"{kind:16}{len(group):10}{counts}")
    for threshold in THRESHOLDS:
        kept, empty = (sum(r.right(min_score=threshold) for r in group) for group in (answerable, unanswerable))
        print(
            f"min_score {threshold:.1f}: {kept} of {len(answerable)} answers in {LIMIT}, "
            f"{empty} of {len(unanswerable)} unanswerable questions return nothing"
        )


def show_failures(every: list[Result]) -> None:
    for result in sorted((r for r in every if not r.right(1)), key=lambda r: r.kind):
        place = f"answer at {result.rank}" if result.rank else "failed"
        print(f"\n{result.kind}, {result.project}, {place}: {result.ask}")
        for hit in result.hits[: result.rank or 3]:
            print(f"  {hit.score:.2f} {hit.kind} {hit.state}: {hit.text[:100]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--failures", action="store_true", help="list each question whose first hit is not right")
    parser.add_argument("--embeddings", action="append", metavar="MODEL", help="default: the default model, then off")
    options = parser.parse_args()
    for model in options.embeddings or ("Xenova/all-MiniLM-L6-v2", "off"):
        os.environ["ROTULUS_EMBEDDINGS"] = model
        with tempfile.TemporaryDirectory() as home:
            every = [result for path in sorted(SET.glob("*.toml")) for result in results(path, home)]
        print(f"\nembeddings {model}")
        report(every)
        if options.failures:
            show_failures(every)


if __name__ == "__main__":
    main()
