"""Any number of memories in natural language, made by recombining the sentences of LoCoMo's turns."""

import random
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import locomo_data

from rotulus import Turn

TURNS_PER_CONVERSATION = 25


def turns(path: Path, seed: int = 0) -> Iterator[Turn]:
    """Without end, and each with a text of its own."""
    said = [turn for sample in locomo_data.load(path) for session in sample.sessions.values() for turn in session]
    sentences = [sentence for turn in said for sentence in re.split(r"(?<=[.!?]) +", turn.text) if len(sentence) > 25]
    chance, number = random.Random(seed), 0
    while True:
        text = " ".join(chance.sample(sentences, 2))[:250]
        at = datetime(2023, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
        yield Turn(id=f"t{number}", speaker=chance.choice(said).speaker, text=text, at=at)
        number += 1


def questions(path: Path, count: int) -> list[str]:
    return random.Random(0).sample([q.text for sample in locomo_data.load(path) for q in sample.questions], count)
