"""Splitting a conversation into stretches of work on one subject, by shared words and files."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from rotulus.core.text.terms import GENERIC_TERMS, content_terms
from rotulus.core.values.records import Record
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import SECOND

EXCHANGES_MAX = 24
PAUSE_MAX = 12 * 3600 * SECOND  # after a longer pause a new episode starts, so that each quote has the right date
LOOK_AHEAD = 3  # exchanges; an aside does not end a subject if the talk returns to it this soon
_REQUEST_TERMS_MIN = 4  # "yes" and "commit it" continue the work
_SHARED_TERMS_MIN = 0.3
_SHARED_TERMS_MIN_AFTER_COMMIT = 0.55
_TAKEN_UP_TERMS_MIN = 2  # in a discussion, a message with this many terms of the last exchange goes on with it
_OPENS_AS_ANSWER = re.compile(r"\w+(?: \w+)?(?:[,.!]| [-—–]) ")  # "No, ...", "Not quite — ..."
_QUESTION_CHARS = 120
_CHARS_COMPARED = 1500


class Exchange:
    """What the user said or approved, and the agent's turns up to the user's next."""

    def __init__(self, first: Record) -> None:
        self.turns = [first]

    @property
    def prompt(self) -> Record | None:
        return self.turns[0] if self.turns[0].turn.voice is not Voice.AGENT else None

    @property
    def reply(self) -> Record | None:
        """The agent's last turn, in which it tells the outcome."""
        own = (turn for turn in reversed(self.turns) if turn.turn.voice is Voice.AGENT and not turn.turn.subagent)
        return next(own, None)

    @cached_property
    def prompt_terms(self) -> set[str]:
        return _terms(self.prompt)

    @cached_property
    def terms(self) -> set[str]:
        return self.prompt_terms | _terms(self.reply)

    @cached_property
    def edited(self) -> set[str]:
        return {path for turn in self.turns if turn.turn.work for path in turn.turn.work.edited}

    @property
    def commits(self) -> bool:
        runs = (run for turn in self.turns if turn.turn.work for run in turn.turn.work.runs)
        return any("git commit" in run.command and not run.error for run in runs)


def stretches(turns: Sequence[Record]) -> Iterator[list[Exchange]]:
    """`turns` are those of one conversation, in order."""
    exchanges: list[Exchange] = []
    for turn in turns:
        if exchanges and turn.turn.voice is Voice.AGENT:
            exchanges[-1].turns.append(turn)
        else:
            exchanges.append(Exchange(turn))
    start = 0
    for index in range(1, len(exchanges)):
        if _starts_a_subject(exchanges[start:index], exchanges[index : index + LOOK_AHEAD]):
            yield exchanges[start:index]
            start = index
    if exchanges:
        yield exchanges[start:]


def _starts_a_subject(before: Sequence[Exchange], after: Sequence[Exchange]) -> bool:
    last, new = before[-1], after[0]
    if len(before) >= EXCHANGES_MAX or new.turns[0].valid_from - last.turns[-1].valid_from > PAUSE_MAX:
        return True
    if len(new.prompt_terms) < _REQUEST_TERMS_MIN:
        return False
    if not last.commits and last.reply and _asks(last.reply):
        return False
    known = set().union(*(exchange.terms for exchange in before))
    if len(known) < _REQUEST_TERMS_MIN:
        return False
    if last.commits:
        return _share(new.terms, known) < _SHARED_TERMS_MIN_AFTER_COMMIT
    edited = set().union(*(exchange.edited for exchange in before))
    if new.edited and edited:
        return 2 * len(new.edited & edited) < len(new.edited) and _share(new.terms, known) < 2 * _SHARED_TERMS_MIN
    answers = len(new.prompt_terms & last.terms) >= _TAKEN_UP_TERMS_MIN or _OPENS_AS_ANSWER.match(new.turns[0].text)
    if answers and not edited:
        return False
    return _share(set().union(*(exchange.terms for exchange in after)), known) < _SHARED_TERMS_MIN


def _asks(reply: Record) -> bool:
    return any(mark in reply.text[-_QUESTION_CHARS:] for mark in "?？")


def _share(terms: set[str], known: set[str]) -> float:
    return len(terms & known) / max(min(len(terms), len(known)), _REQUEST_TERMS_MIN)


def _terms(turn: Record | None) -> set[str]:
    return set(content_terms(turn.text[:_CHARS_COMPARED])) - GENERIC_TERMS if turn else set()
