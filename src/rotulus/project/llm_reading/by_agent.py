"""Learning with the agent that the user already has: it is handed passages, and hands back facts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import FACTS
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts.llm.passages import Passage
from rotulus.facts.llm.prompt import GUIDANCE, Finding
from rotulus.project import branch_tips, crystallize
from rotulus.project.context import publish
from rotulus.project.llm_reading import unread
from rotulus.project.transcripts import ingest
from rotulus.search import embedding

__all__ = ["GUIDANCE", "Batch", "Finding", "Learning"]

BATCH_CHARS_MAX = 12_000


@dataclass(frozen=True, kw_only=True)
class Batch:
    id: str
    passages: str  # delimited, as data
    left: int  # unread passages after these


class Learning:
    """One agent's way through a project's unread passages. A batch that gets no answer stays unread."""

    def __init__(self, engine: Engine, principal: Principal, project: Project) -> None:
        self._engine, self._principal, self._project = engine, principal, project
        # What needs no model comes first, so that the agent's facts meet those drawn from the same words.
        checkout = branch_tips.checkout(engine, principal, project)
        found = crystallize.catch_up(engine, principal, project, (), checkout, ingest.Tally())[0]
        self._queue = unread.Queue(engine, principal, project, found, "agent")
        self._out: tuple[str, list[Passage]] | None = None

    def next_batch(self) -> Batch | None:
        batch = next(iter(self._queue.batches(BATCH_CHARS_MAX)), None)
        if batch is None:
            return None
        self._out = (os.urandom(3).hex(), batch)
        return Batch(id=self._out[0], passages=self._queue.shown(batch), left=self._queue.left - len(batch))

    def answer(self, batch_id: str, findings: Sequence[Finding]) -> unread.Outcome:
        if self._out is None or self._out[0] != batch_id:
            raise InvalidInput(f"The batch {batch_id[:20]!r} is not the one that is out.", hint="Ask for a new one.")
        engine, principal, project = self._engine, self._principal, self._project
        outcome, checkout = unread.Outcome(), branch_tips.checkout(engine, principal, project)
        self._queue.store_answer(self._out[1], unread.answered(findings), checkout, outcome)
        self._out = None
        if outcome.facts:
            crystallize.recheck(engine, principal, project, checkout)
            embedding.catch_up(engine, principal, project.workspace, FACTS)
            publish.refresh(engine, principal, project)
        return outcome
