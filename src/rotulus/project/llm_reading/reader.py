"""Extracting facts from unread transcript passages with the configured model. After a failure they stay unread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput, ModelUnavailable
from rotulus.core.values.records import Classification
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts.code.checkout import Checkout
from rotulus.llm import client, remote_policy
from rotulus.llm.providers import REPLY_TOKENS_MAX, Request
from rotulus.llm.spending import Use, estimate_tokens
from rotulus.project.transcripts.reader import Transcript

if TYPE_CHECKING:
    from rotulus.project.llm_reading.unread import Outcome, Queue

UNREADABLE_IN_A_ROW_MAX = 3
_USUAL_REPLY_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class Estimate:
    passages: int = 0
    requests: int = 0
    tokens: int = 0
    dollars: float | None = None  # None if the price is not known

    def __str__(self) -> str:
        price = "price unknown" if self.dollars is None else f"about {money(self.dollars)}" if self.dollars else "free"
        passages, requests = (
            f"{n:,} {noun}{'s' * (n != 1)}" for n, noun in ((self.passages, "passage"), (self.requests, "request"))
        )
        return f"{passages} in {requests}, about {self.tokens:,} tokens, {price}"


@dataclass(frozen=True, kw_only=True)
class ModelRun:
    model: str
    estimate: Estimate = Estimate()  # of what fits under today's caps
    passages_read: int = 0
    passages_left: int = 0
    facts: int = 0
    dropped: Mapping[str, int]  # the model's facts that were turned away, by reason
    tokens: int = 0
    dollars: float | None = None
    stopped: str = ""  # why passages are left


def money(dollars: float) -> str:
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:.2f}"


def read(
    engine: Engine,
    principal: Principal,
    project: Project,
    found: Sequence[Transcript],
    checkout: Checkout,
    *,
    reread: bool = False,
) -> ModelRun | None:
    """None if no provider is set. An engine that writes nothing gives the estimate, and sends nothing."""
    workspace = project.workspace
    access = client.configured(engine, workspace.name)
    if access is None:
        if reread:
            engine.notice("No provider is set, so no model reads anything again.")
        return None
    from filelock import Timeout

    from rotulus.project.llm_reading.unread import Queue, start_over

    run = ModelRun(model=f"{access.provider} {access.model}".strip(), dropped={})
    lock = client.budget_lock(engine)  # held for the whole run, or two runs would pay for the same passages
    try:
        remote_policy.require(engine, workspace.name, Classification.PERSONAL)  # as all transcripts are
        if engine.lasting:
            lock.acquire(blocking=False)
        if reread:
            start_over(engine, principal, workspace)
        queue = Queue(engine, principal, project, found, run.model)
        run = replace(run, passages_left=queue.left)
        if not queue.left:
            return run
        return _Extraction(engine, client.Client(engine, workspace.name, access), queue).run(run, checkout)
    except Timeout:
        return replace(run, stopped="Another run is using the model.")
    except (ModelUnavailable, InvalidInput) as error:
        return replace(run, stopped=str(error))
    finally:
        lock.release()


class _Extraction:
    """One run through the queue, a batch to a request."""

    def __init__(self, engine: Engine, model: client.Client, queue: "Queue") -> None:
        self._engine, self._model, self._queue = engine, model, queue
        self._budget, self._batches = model.budget, queue.batches(model.provider.batch_chars)

    def run(self, run: ModelRun, checkout: Checkout) -> ModelRun:
        from rotulus.project.llm_reading.unread import Outcome

        run = replace(run, estimate=self._estimate())
        if not self._engine.lasting:
            return run
        if run.estimate.requests:
            self._engine.notice(f"Sending to {run.model}: {run.estimate}.")
        outcome, before, stopped = Outcome(), self._budget.today, ""
        try:
            self._read(checkout, outcome, run.estimate.requests)
        except ModelUnavailable as error:
            stopped = str(error)
        used = self._budget.today.plus(before, -1)
        return replace(
            run,
            passages_read=run.passages_left - self._queue.left,
            passages_left=self._queue.left,
            facts=len(outcome.facts),
            dropped=dict(outcome.dropped),
            tokens=used.tokens,
            dollars=round(used.dollars, 6) if self._model.knows_price else None,
            stopped=stopped,
        )

    def _estimate(self) -> Estimate:
        from rotulus.facts.llm import prompt

        use, passages, requests = Use(), 0, 0
        for batch in self._batches:
            tokens = estimate_tokens(prompt.INSTRUCTIONS + prompt.data(batch))
            if self._budget.cap_exceeded_by(use.plus(self._budget.cost(tokens, REPLY_TOKENS_MAX))):
                break
            use = use.plus(self._budget.cost(tokens, round(tokens * _USUAL_REPLY_SHARE)))
            passages, requests = passages + len(batch), requests + 1
        dollars = round(use.dollars, 6) if self._model.knows_price else None
        return Estimate(passages=passages, requests=requests, tokens=use.tokens, dollars=dollars)

    def _read(self, checkout: Checkout, outcome: "Outcome", expected: int) -> None:
        from rotulus.facts.llm import prompt

        problem, in_a_row = None, 0
        for done, batch in enumerate(self._batches):
            self._engine.progress("Reading passages with the model", done, max(expected, done + 1))
            reply = self._model.ask(Request(prompt.INSTRUCTIONS, self._queue.shown(batch), prompt.SCHEMA))
            answer = prompt.answer(reply.text)
            self._queue.store_answer(batch, answer, checkout, outcome)
            if answer.whole:
                in_a_row = 0
                continue
            problem, in_a_row = client.unusable(reply), in_a_row + 1
            if in_a_row >= UNREADABLE_IN_A_ROW_MAX:
                break
        if problem:
            raise problem
