from datetime import UTC, datetime

import pytest

from rotulus.core.values.claims import BELIEF, SUGGESTIONS
from rotulus.core.values.steps import Action, Call, Step, Voice
from rotulus.core.values.time import SECOND, to_instant
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract import claims


class Talk:
    """A conversation, built step by step, that began on the morning of 1 June 2025."""

    def __init__(self, name="c1", folder="/home/ana/shop"):
        self.name, self.folder, self.steps = name, folder, []

    def say(self, voice, text, call=None, **fields):
        number = len(self.steps)
        at = to_instant(datetime(2025, 6, 1, 9, tzinfo=UTC)) + number * SECOND
        self.steps.append(Step(f"{self.name}-{number}", self.name, voice, text, at, call, folder=self.folder, **fields))
        return self

    def human(self, text, **fields):
        return self.say(Voice.HUMAN, text, **fields)

    def agent(self, text, **fields):
        return self.say(Voice.AGENT, text, **fields)

    def plan(self, text):
        return self.say(Voice.PLAN, text)

    def shell(self, command, output="", *, failed=False):
        return self.say(Voice.TOOL, output, Call(Action.SHELL, "Bash", command, failed=failed))

    def edit(self, path):
        return self.say(Voice.TOOL, "", Call(Action.EDIT, "Edit", paths=(f"{self.folder}/{path}",), failed=False))

    def claims(self, repo=None):
        found = claims(self.steps, Checkout(repo and repo.path))
        by_id = {step.id: step for step in self.steps}
        for claim in found:
            assert 0 < len(claim.text) <= 300
            for item in claim.evidence:
                step = by_id[item.ref]
                assert item.quote and item.quote in (step.call.command if step.call else step.text)
                assert (item.voice, item.at) == (step.voice, step.at)
                assert item.origin in (self.name, SUGGESTIONS)
        return found

    def believed(self, repo=None):
        return [claim for claim in self.claims(repo) if claim.evidence[0].weight >= BELIEF]

    def published(self, repo=None):
        kept = (claim for claim in self.believed(repo) if claim.salience >= 0.5)
        return [claim.text for claim in kept if not claim.personal and not claim.suspect]


@pytest.fixture
def talk():
    return Talk()


@pytest.fixture
def other_talk():
    return Talk("c2")
