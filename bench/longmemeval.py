"""Retrieval on LongMemEval (Wu et al., 2025), by session and by turn. docs/benchmarks.md has the method.

python bench/longmemeval.py LONGMEMEVAL.json [--all-turns] [--first N]
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from rotulus import Memory, Turn
from rotulus.core.values.limits import TURN_CHARS_MAX

DEPTHS = {"session": (5, 10), "turn": (5, 10, 50)}
HITS = 200  # enough turns to name ten sessions
READ_CHARS = 1 << 24


class Instance(NamedTuple):
    kind: str
    question: str
    asked_at: datetime
    abstention: bool
    sessions: list[list[Turn]]
    session_of: dict[str, str]  # by turn
    evidence: set[str]  # turns


def entries(path: Path) -> Iterator[Any]:
    """The items of a JSON list, one at a time: the largest file has gigabytes."""
    decoder = json.JSONDecoder()
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(READ_CHARS).lstrip()
        if not text.startswith("["):
            raise ValueError("it is not a JSON list")
        text = text[1:]
        while not (text := text.lstrip(", \t\r\n")).startswith("]"):
            try:
                entry, end = decoder.raw_decode(text)
            except json.JSONDecodeError as error:
                if not (more := file.read(READ_CHARS)):
                    raise ValueError(f"its JSON is damaged or cut short ({error.msg})") from None
                text += more
            else:
                yield entry
                text = text[end:]


def moment(text: str) -> datetime:
    """From `2023/05/20 (Sat) 02:21`, in any locale."""
    return datetime.strptime(re.sub(r" *\(\w+\)", "", text), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)


def instance(entry: dict[str, Any], *, all_turns: bool) -> Instance:
    """Rotulus is given numbers for ids, because the data's own say which sessions hold the answer."""
    sessions, session_of, evidence = [], {}, set()
    dates = [moment(date) for date in entry["haystack_dates"]]
    history = zip(dates, entry["haystack_session_ids"], entry["haystack_sessions"], strict=True)
    for number, (at, name, said) in enumerate(sorted(history, key=lambda session: session[0])):
        turns = []
        for position, turn in enumerate(said):
            if all_turns or turn["role"] == "user":
                ref = f"{number}-{position}"
                turns.append(Turn(id=ref, speaker=turn["role"], text=turn["content"][:TURN_CHARS_MAX], at=at))
                session_of[ref] = name
                if turn.get("has_answer"):
                    evidence.add(ref)
        sessions.append(turns)
    asked_at = max([moment(entry["question_date"]), *dates])  # so that `as_of` hides no session
    abstention = str(entry["question_id"]).endswith("_abs")
    return Instance(entry["question_type"], entry["question"], asked_at, abstention, sessions, session_of, evidence)


def found_turns(case: Instance) -> list[str]:
    with tempfile.TemporaryDirectory() as home, Memory.open(home, workspace="history") as memory:
        for number, turns in enumerate(case.sessions):
            memory.add_conversation(str(number), turns)
        memory.settle()
        return [hit.ref for hit in memory.search(case.question, limit=HITS, kinds=["turn"], as_of=case.asked_at)]


def scores(case: Instance, turns: Sequence[str]) -> dict[str, float]:
    """Sessions rank by their best turn."""
    levels = {
        "session": (
            list(dict.fromkeys(case.session_of[ref] for ref in turns)),
            {case.session_of[ref] for ref in case.evidence},
        ),
        "turn": (list(turns), case.evidence),
    }
    measured = {}
    for level, (ranked, wanted) in levels.items():
        for depth in DEPTHS[level]:
            among = wanted.intersection(ranked[:depth])
            measured[f"{level} recall_any@{depth}"] = float(bool(among))
            measured[f"{level} recall_all@{depth}"] = float(among == wanted)
    return measured


def evaluate(path: Path, *, all_turns: bool, first: int | None) -> dict[str, Any]:
    by_kind: dict[str, list[dict[str, float]]] = defaultdict(list)
    left_out = Counter({"abstention": 0, "no evidence": 0})
    for number, entry in enumerate(islice(entries(path), first), 1):
        try:
            case = instance(entry, all_turns=all_turns)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"its item {number} is not a LongMemEval question ({error!r})") from None
        if case.abstention or not case.evidence:
            left_out["abstention" if case.abstention else "no evidence"] += 1
            continue
        measured = scores(case, found_turns(case))
        for kind in ("all", case.kind):
            by_kind[kind].append(measured)
        if number % 25 == 0:
            print(f"{number} questions", file=sys.stderr)
    if not by_kind:
        raise ValueError("it has no question with evidence")
    means = {
        kind: {"questions": len(group)} | {name: round(mean(each[name] for each in group), 4) for name in group[0]}
        for kind, group in by_kind.items()
    }
    return {"recall": means, "left out": left_out}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="LONGMEMEVAL.json")
    parser.add_argument("--all-turns", action="store_true", help="store and score the assistant's turns too")
    parser.add_argument("--first", type=int, metavar="N", help="read only so many questions")
    options = parser.parse_args()
    try:
        result = evaluate(options.data, all_turns=options.all_turns, first=options.first)
    except (OSError, ValueError) as error:
        sys.exit(f"{options.data} cannot be used: {error}. Give a file of xiaowu0162/longmemeval-cleaned.")
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
