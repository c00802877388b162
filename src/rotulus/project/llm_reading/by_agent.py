"""Learning with the agent that the user already has: it is handed episodes, and hands back facts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import FACTS
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import rechecks
from rotulus.facts.llm import prompt
from rotulus.facts.llm.material import EpisodeText, Material
from rotulus.facts.llm.prompt import GUIDANCE, Finding
from rotulus.project import branch_tips, crystallize
from rotulus.project.context import publish
from rotulus.project.llm_reading import unread
from rotulus.project.transcripts import ingest
from rotulus.search import embedding

__all__ = ["GUIDANCE", "Batch", "Finding", "Learning"]

BATCH_CHARS_MAX = 24_000


@dataclass(frozen=True, kw_only=True)
class Batch:
    id: str
    episodes: str  # delimited, as data
    left: int  # unread episodes after these


class _Handed(NamedTuple):
    id: str
    unread: list[EpisodeText]
    material: Material


class Learning:
    """One agent's way through a project's unread episodes. A batch that gets no answer stays unread."""

    def __init__(self, engine: Engine, principal: Principal, project: Project) -> None:
        self._engine, self._principal, self._project = engine, principal, project
        # What needs no model comes first, so that the agent's facts meet those drawn from the same words.
        crystallize.catch_up(
            engine, principal, project, (), branch_tips.checkout(engine, principal, project), ingest.Tally()
        )
        self._queue = unread.Queue(engine, principal, project, "agent", BATCH_CHARS_MAX)
        self._out: _Handed | None = None
        self._answered: _Handed | None = None

    def next_batch(self) -> Batch | None:
        batch = next(iter(self._queue.batches()), None)
        if batch is None:
            return None
        self._out = _Handed(os.urandom(3).hex(), batch, self._queue.material(batch))
        return Batch(id=self._out.id, episodes=prompt.data(self._out.material), left=self._queue.left - len(batch))

    def answer(self, batch_id: str, findings: Sequence[Finding]) -> unread.Outcome:
        """The last batch that was answered can be answered again, to mend the facts that were dropped."""
        handed = next((one for one in (self._out, self._answered) if one and one.id == batch_id), None)
        if handed is None:
            raise InvalidInput(f"The batch {batch_id[:20]!r} is not the one that is out.", hint="Ask for a new one.")
        engine, principal, project = self._engine, self._principal, self._project
        checkout = branch_tips.checkout(engine, principal, project)
        answer = prompt.Answer(list(findings[: prompt.FACTS_PER_REPLY_MAX]), whole=True)
        outcome = self._queue.store_answer(handed.unread, handed.material, answer, checkout)
        self._out, self._answered = None, handed._replace(unread=[])
        if outcome.facts:
            rechecks.recheck(engine, principal, project.workspace, checkout)
            embedding.catch_up(engine, principal, project.workspace, FACTS)
            publish.refresh(engine, principal, project)
        return outcome
