"""LoCoMo (Maharana et al., 2024), as turns and as questions with the evidence that its authors labelled."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from rotulus import Memory, Turn

CATEGORIES = {1: "several turns", 2: "time", 3: "inference", 4: "one turn"}


class Question(NamedTuple):
    text: str
    evidence: frozenset[str]
    category: int


class Sample(NamedTuple):
    name: str
    sessions: dict[str, list[Turn]]
    questions: list[Question]

    def add_to(self, memory: Memory) -> None:
        for name, turns in self.sessions.items():
            memory.add_conversation(name, turns)
        memory.settle()


def load(path: Path) -> list[Sample]:
    return [_sample(raw) for raw in json.loads(path.read_text(encoding="utf-8"))]


def _sample(raw: dict[str, Any]) -> Sample:
    talk, sessions = raw["conversation"], {}
    for name, said in talk.items():
        if isinstance(said, list):
            at = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            sessions[name] = [
                Turn(id=turn["dia_id"], speaker=turn["speaker"], text=_text(turn), at=at) for turn in said
            ]
    ids = {turn.id for turns in sessions.values() for turn in turns}
    labelled = (
        Question(
            item["question"],
            frozenset(ids.intersection(re.findall(r"D\d+:\d+", str(item["evidence"])))),
            item["category"],
        )
        for item in raw["qa"]
    )
    return Sample(raw["sample_id"], sessions, [q for q in labelled if q.evidence and q.category in CATEGORIES])


def _text(turn: dict[str, Any]) -> str:
    return f"{turn['text']} [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else turn["text"]
