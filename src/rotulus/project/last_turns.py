"""Where the latest conversations stopped. The note names turns and holds no text, so what is erased leaves it too."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.steps import Step, Voice
from rotulus.core.values.time import DAY, Instant

_STATE_KEY = "stops"
_STOPS_MAX = 3
_REQUEST_CHARS_MIN = 25  # "yes" and "commit it" do not tell what the work was


class Stop(NamedTuple):
    at: Instant
    began: Instant
    conversation: str
    reader: str
    branch: str
    request: str  # the keys of two turns
    reply: str


def latest(reading: ReadTransaction) -> list[Stop]:
    """Newest first."""
    return [Stop._make(fields) for fields in json.loads(reading.local_state(_STATE_KEY).get(_STATE_KEY, "[]"))]


def after(stops: Sequence[Stop], steps: Sequence[Step], reader: str, now: Instant) -> list[Stop]:
    """The stops, once these steps of one conversation are known too."""
    said = [step for step in steps if not step.subagent and step.text.strip() and step.at < now + DAY]
    if not said:
        return list(stops)
    last = said[-1]
    earlier = next((stop for stop in stops if stop.conversation == last.conversation), None)
    asked = [step for step in said if step.voice in (Voice.HUMAN, Voice.PLAN)]
    if earlier and earlier.at > last.at:
        return list(stops)
    is_too_old = len(stops) == _STOPS_MAX and last.at < stops[-1].at
    if not earlier and (is_too_old or not asked):
        return list(stops)
    began = earlier.began if earlier else said[0].at
    new = Stop(last.at, began, last.conversation, reader, last.branch, _request(asked, earlier), _reply(said))
    return sorted([new, *(stop for stop in stops if stop is not earlier)], reverse=True)[:_STOPS_MAX]


def _request(asked: Sequence[Step], earlier: Stop | None) -> str:
    """The last request that tells what the work was; or else the one known before; or else the last of any length."""
    for step in reversed(asked):
        if len(step.text) >= _REQUEST_CHARS_MIN:
            return _key_if_quotable(step)
    return earlier.request if earlier else _key_if_quotable(asked[-1])


def _reply(said: Sequence[Step]) -> str:
    """Only if the agent had the last word."""
    last = next((step for step in reversed(said) if step.voice is not Voice.TOOL), None)
    return _key_if_quotable(last) if last and last.voice is Voice.AGENT else ""


def _key_if_quotable(step: Step) -> str:
    from rotulus.facts.extract import looks_injected

    return "" if looks_injected(step.text) else step.id


def as_local_state(stops: Sequence[Stop]) -> dict[str, str]:
    return {_STATE_KEY: json.dumps(stops)}
