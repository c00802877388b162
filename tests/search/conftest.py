import itertools
from datetime import UTC, datetime

import pytest

from rotulus import Turn


@pytest.fixture
def say(memory):
    """Adds a conversation of its own. A turn is a text, or a speaker and a text."""
    numbers = itertools.count()

    def add(*said, on="2026-01-15", metadata=None):
        at, name = datetime.fromisoformat(on).replace(tzinfo=UTC), f"c{next(numbers)}"
        pairs = [("user", one) if isinstance(one, str) else one for one in said]
        turns = [
            Turn(id=f"{name}.{place}", speaker=speaker, text=text, at=at, metadata=metadata or {})
            for place, (speaker, text) in enumerate(pairs)
        ]
        memory.add_conversation(name, turns)

    return add


@pytest.fixture
def found(memory):
    return lambda query, **options: [hit.text for hit in memory.search(query, **options)]
