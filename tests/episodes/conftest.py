import uuid

import pytest

from rotulus.project.delivery import lookups
from rotulus.project.delivery.event import COMMAND, ERROR, FILE, PROMPT, Event
from rotulus.project.delivery.log import Log
from rotulus.project.hooks import handlers

FEES = "billing/fees.py"
CODE = "def late_fee(invoice):\n    days = overdue_days(invoice)\n    return min(days * 40, 1500)\n"
REPORT = "Customers complain that the late fee on an overdue invoice is far too high. Please fix late_fee."


class Listener:
    """A new conversation, whose moments go to the hooks' handlers."""

    def __init__(self, store, root, conversation=None, subagent=""):
        self.store, self.root = str(store), root
        self.conversation, self.subagent = conversation or str(uuid.uuid4()), subagent

    def prompt(self, text):
        return self._at(PROMPT, text=text)

    def read(self, path):
        return self._at(FILE, paths=(str(self.root / path),))

    def edit(self, path, replaced=""):
        return self._at(FILE, paths=(str(self.root / path),), edits=True, text=replaced)

    def run(self, command):
        return self._at(COMMAND, command=command)

    def fail(self, command, output):
        return self._at(ERROR, command=command, text=output)

    def _at(self, moment, **fields):
        event = Event(moment, self.conversation, subagent=self.subagent, **fields)
        log = Log(self.store, self.conversation, self.subagent)
        if moment != PROMPT and not lookups.may_be_answered(self.store, event, log):
            return ""
        return handlers.at_moment(self.store, str(self.root), event)


@pytest.fixture
def listener(store_folder, repo):
    return lambda *names, **options: Listener(store_folder, repo.path, *names, **options)


@pytest.fixture
def fees(repo, transcript):
    """A conversation that settles the late fee piece by piece, and its commit."""
    repo.commit("Add billing", {FEES: "def late_fee(invoice):\n    pass\n", "README.md": "Shop\n"}, on="2025-05-01")
    talk = transcript(on="2025-06-01")
    talk.human("An overdue invoice needs a late fee. Can you implement late_fee?")
    talk.agent("I can charge two percent of the invoice for each overdue week. Shall I do that?")
    talk.human("No, the late fee must be a flat 40 cents for each overdue day, because percentages upset large buyers.")
    talk.agent("Then it is flat. Should the late fee have a ceiling?")
    talk.human("Yes, cap the late fee at 1500 cents for each invoice, since the regulator forbids more than that.")
    talk.edit(repo.path / FEES).agent("The late fee is now charged for each overdue day, up to its cap.")
    repo.commit("Charge a fee", {FEES: CODE}, on="2025-06-01")
    return talk


@pytest.fixture
def report():
    return REPORT
