"""Where the latest conversations stopped. The note names turns and holds no text, so what is erased leaves it too."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.steps import Step, Voice
from rotulus.core.values.time import DAY, Instant

_BOOKMARK = "stops"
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
    return [Stop._make(fields) for fields in json.loads(reading.local_state(_BOOKMARK).get(_BOOKMARK, "[]"))]


def after(stops: Sequence[Stop], steps: Sequence[Step], reader: str, now: Instant) -> list[Stop]:
    """The stops, once these steps of one conversation are known too."""
    from rotulus.facts.extract import looks_injected

    said = [step for step in steps if not step.subagent and step.text.strip() and step.at < now + DAY]
    asked = [step for step in said if step.voice in (Voice.HUMAN, Voice.PLAN)]
    old = next((stop for stop in stops if said and stop.conversation == said[-1].conversation), None)
    if not (asked or old) or (old and old.at > said[-1].at):
        return list(stops)
    if not old and len(stops) == _STOPS_MAX and said[-1].at < stops[-1].at:
        return list(stops)
    full = next((step for step in reversed(asked) if len(step.text) >= _REQUEST_CHARS_MIN), None)
    request = full or (None if old else asked[-1])
    reply = next((step for step in reversed(said) if step.voice is not Voice.TOOL), None)
    last = said[-1]
    new = Stop(
        *(last.at, old.began if old else said[0].at, last.conversation, reader, last.branch),
        request=("" if looks_injected(request.text) else request.id) if request else old.request if old else "",
        reply=reply.id if reply and reply.voice is Voice.AGENT and not looks_injected(reply.text) else "",
    )
    return sorted([new, *(stop for stop in stops if stop is not old)], reverse=True)[:_STOPS_MAX]


def bookmark(stops: Sequence[Stop]) -> dict[str, str]:
    return {_BOOKMARK: json.dumps(stops)}
