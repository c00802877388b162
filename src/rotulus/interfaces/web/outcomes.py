"""What an action did, in sentences, and keeping that for the page that the browser is sent to next."""

import secrets
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from rotulus.core.engine import Engine
from rotulus.core.values.records import RecordKind
from rotulus.core.values.time import SECOND, Instant
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import browse
from rotulus.project.context import on_disk

KEPT_SECONDS, KEPT_PER_CREDENTIAL_MAX = 30 * 60, 20
_FACTS_NAMED_MAX = 3  # more are counted


class Sentence(NamedTuple):
    text: str
    is_problem: bool = False


class Outcome(NamedTuple):
    sentences: Sequence[Sentence] = ()
    values: Mapping[str, Any] = {}  # for the next page's template


class Outcomes:
    """They live in the server's process. Each is given only to the principal whose action it was."""

    def __init__(self, clock: Callable[[], Instant]) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._kept: dict[tuple[str, str, str], tuple[Instant, Outcome]] = {}

    def keep(self, principal: Principal, outcome: Outcome) -> str:
        """Returns the token for `take`."""
        token, now, owner = secrets.token_hex(6), self._clock(), (principal.actor, principal.credential)
        with self._lock:
            own = [key for key in self._kept if key[:2] == owner]
            oldest = own[: max(len(own) + 1 - KEPT_PER_CREDENTIAL_MAX, 0)]
            self._kept = {key: kept for key, kept in self._kept.items() if kept[0] > now and key not in oldest}
            self._kept[*owner, token] = now + KEPT_SECONDS * SECOND, outcome
        return token

    def take(self, principal: Principal, token: str) -> Outcome:
        """Its sentences are given once, as they may be untrue later. Its values stay, for the Back button."""
        key = principal.actor, principal.credential, token
        with self._lock:
            until, outcome = self._kept.get(key, (0, Outcome()))
            if until <= self._clock():
                return Outcome()
            self._kept[key] = until, outcome._replace(sentences=())
        return outcome


def describe(
    engine: Engine, principal: Principal, project: Project, ids: Sequence[str], seen: Mapping[str, str]
) -> list[Sentence]:
    """How these records stand now, and those that the form had seen and that are different now."""
    found = browse.with_reasons(engine, principal, project.workspace, [*ids, *seen])
    found = [(row, reason) for row, reason in found if row.id in ids or row.version != seen[row.id]]
    facts = [(row, reason) for row, reason in found if row.kind == RecordKind.FACT]
    sentences = [Sentence(_of_other(row)) for row, _ in found if row.kind != RecordKind.FACT]
    return sentences + _of_facts(facts, on_disk.read(engine, principal, project)) if facts else sentences


def _of_facts(facts: Sequence[tuple[browse.Row, str]], file: on_disk.AgentsFile | None) -> list[Sentence]:
    in_file = file.fact_ids if file else set()

    def place(row: browse.Row, pronoun: str) -> str:
        if file is None or file.problem:
            return ""
        if row.id in in_file:
            return f" AGENTS.md has {pronoun}."
        return f" AGENTS.md has no line for {pronoun}."

    if len(facts) <= _FACTS_NAMED_MAX:
        texts = [f"“{row.text}” is {_state(row)}: {reason}.{place(row, 'it')}" for row, reason in facts]
    else:
        counts = Counter((_state(row), place(row, "them")) for row, _ in facts)
        texts = [f"{count} of the {len(facts)} facts: {state}.{where}" for (state, where), count in counts.items()]
    return [*map(Sentence, texts), *([Sentence(file.problem, True)] if file and file.problem else [])]


def _state(row: browse.Row) -> str:
    readers = "" if row.visibility == "workspace" else f"for {row.visibility} only"
    return ", ".join(filter(None, (row.state, "pinned" if row.pinned else "", readers)))


def _of_other(row: browse.Row) -> str:
    return f"The {row.kind} “{row.what}” is {_state(row)}."
