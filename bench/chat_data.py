"""Chats as people write them, in LoCoMo's form: two sets of real messages, and LoCoMo cut into short ones."""

import json
import re
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from locomo_data import Question, Sample, load

from rotulus import Turn
from rotulus.core.text.terms import content_terms

_AT = datetime(2020, 1, 1, tzinfo=UTC)
_IRC_LINES = 1050  # the questions are about these
_ONE_TURN, _SEVERAL_TURNS = 4, 1


def every_set(locomo_path: Path, molweni_path: Path, irc_path: Path) -> dict[str, list[Sample]]:
    samples = load(locomo_path)
    return {
        "LoCoMo": samples,
        "bursts": in_bursts(samples, locomo_path),
        "Molweni": molweni(molweni_path),
        "IRC": irc(irc_path),
    }


def irc(path: Path) -> list[Sample]:
    """One evening of a Linux channel (Elsner and Charniak, 2008), as one conversation."""
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n")[:_IRC_LINES]
    turns = [
        Turn(id=str(number), speaker=said[1], text=said[2], at=_AT)
        for number, line in enumerate(lines, 1)
        if (said := re.match(r"\[[\d:]+\] <(\w+)> (.*\S)", line))
    ]
    labels = tomllib.loads(Path(__file__).with_name("irc_questions.toml").read_text(encoding="utf-8"))
    questions = [
        Question(text, frozenset(map(str, numbers)), _SEVERAL_TURNS if len(numbers) > 1 else _ONE_TURN)
        for text, numbers in labels.items()
    ]
    return [Sample("irc", {"evening": turns}, questions)]


def molweni(path: Path) -> list[Sample]:
    """Molweni (Li et al., 2020), all dialogues in one workspace, with the first four answerable questions of each."""
    sessions, questions = {}, []
    for number, dialogue in enumerate(json.loads(path.read_text(encoding="utf-8"))["data"]["dialogues"]):
        turns = [
            Turn(id=f"{number}:{place}", speaker=said["speaker"], text=said["text"], at=_AT)
            for place, said in enumerate(dialogue["edus"])
        ]
        sessions[str(number)] = turns
        for item in [item for item in dialogue["qas"] if item["answers"]][:4]:
            evidence = _turn_at(turns, item["answers"][0]["answer_start"])
            questions.append(Question(item["question"], frozenset([evidence]), _ONE_TURN))
    return [Sample("molweni", sessions, questions)]


def _turn_at(turns: list[Turn], offset: int) -> str:
    """The offset counts in the dialogue written as "speaker: text speaker: text"."""
    for turn in turns:
        offset -= len(f"{turn.speaker}: {turn.text} ")
        if offset < 0:
            break
    return turn.id


def in_bursts(samples: list[Sample], path: Path) -> list[Sample]:
    """Each sentence as a message. Of an evidence turn, the one most like the answer and the question counts."""
    raw: list[dict[str, Any]] = json.loads(path.read_text(encoding="utf-8"))
    answers = {item["question"]: str(item.get("answer", "")) for one in raw for item in reversed(one["qa"])}
    return [_in_bursts(sample, answers) for sample in samples]


def _in_bursts(sample: Sample, answers: dict[str, str]) -> Sample:
    pieces = {
        turn.id: [
            Turn(id=f"{turn.id}.{place}", speaker=turn.speaker, text=text.removesuffix("."), at=turn.at)
            for place, text in enumerate(re.split(r"(?<=[.!?])\s+", turn.text.strip()))
            if text.removesuffix(".")
        ]
        for turns in sample.sessions.values()
        for turn in turns
    }

    def best(question: str, turn_id: str) -> str:
        answer, asked = set(content_terms(answers[question])), set(content_terms(question))

        def overlap(piece: Turn) -> tuple[int, int]:
            held = set(content_terms(piece.text))
            return 2 * len(held & answer) + len(held & asked), len(held)

        return max(pieces[turn_id], key=overlap).id

    sessions = {name: [one for turn in turns for one in pieces[turn.id]] for name, turns in sample.sessions.items()}
    questions = [q._replace(evidence=frozenset(best(q.text, one) for one in q.evidence)) for q in sample.questions]
    return Sample(f"{sample.name} in bursts", sessions, questions)
