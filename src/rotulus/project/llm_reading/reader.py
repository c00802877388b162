"""Having the configured model read the unread episodes. After a failure they stay unread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput, ModelUnavailable
from rotulus.core.values.records import Classification
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts.code.checkout import Checkout
from rotulus.llm import client, providers, remote_policy
from rotulus.llm.providers import REPLY_TOKENS_MAX, Request
from rotulus.llm.spending import Budget, Use, estimate_tokens

if TYPE_CHECKING:
    from rotulus.facts.llm.material import EpisodeText, Material
    from rotulus.project.llm_reading.unread import Outcome, Queue

UNREADABLE_IN_A_ROW_MAX = 3
_USUAL_REPLY_SHARE = 0.2
_HELD_FACTS_SHARE = 0.1  # what held facts and context lines usually add to a request


@dataclass(frozen=True, kw_only=True)
class Estimate:
    passages: int = 0  # episodes, here and in ModelRun
    requests: int = 0
    tokens: int = 0
    dollars: float | None = None  # None if the price is not known

    def __str__(self) -> str:
        price = "price unknown" if self.dollars is None else f"about {money(self.dollars)}" if self.dollars else "free"
        passages, requests = (
            f"{n:,} {noun}{'' if n == 1 else 's'}"
            for n, noun in ((self.passages, "episode"), (self.requests, "request"))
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
    stopped: str = ""  # why episodes are left


def money(dollars: float) -> str:
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:.2f}"


def read(
    engine: Engine,
    principal: Principal,
    project: Project,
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
    lock = client.budget_lock(engine)  # held for the whole run, or two runs would pay for the same episodes
    try:
        remote_policy.require(engine, workspace.name, Classification.PERSONAL)  # as all transcripts are
        if engine.lasting:
            lock.acquire(blocking=False)
        if reread:
            start_over(engine, principal, workspace)
        chars = int(engine.settings.get("model-batch", workspace.name) or providers.batch_chars(access.provider))
        queue = Queue(engine, principal, project, run.model, chars)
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


def estimate_all(engine: Engine, principal: Principal, project: Project, provider: str) -> Estimate:
    """What it would take this provider to read the unread episodes, whatever the caps. Nothing is sent."""
    from rotulus.project.llm_reading.unread import Queue

    batches = Queue(engine, principal, project, provider, providers.batch_chars(provider)).batches()
    tokens = round(sum(map(_tokens, batches)) * (1 + _USUAL_REPLY_SHARE))
    return Estimate(passages=sum(map(len, batches)), requests=len(batches), tokens=tokens)


def _tokens(batch: Sequence["EpisodeText"]) -> int:
    from rotulus.facts.llm import prompt
    from rotulus.facts.llm.material import Material

    episodes = estimate_tokens(prompt.data(Material(tuple(batch), {}, {})))
    return estimate_tokens(prompt.INSTRUCTIONS) + round(episodes * (1 + _HELD_FACTS_SHARE))


def _within_caps(batches: Sequence[Sequence["EpisodeText"]], budget: Budget, *, knows_price: bool) -> Estimate:
    use, episodes, requests = Use(), 0, 0
    for batch in batches:
        tokens = _tokens(batch)
        if budget.cap_exceeded_by(use.plus(budget.cost(tokens, REPLY_TOKENS_MAX))):
            break
        use = use.plus(budget.cost(tokens, round(tokens * _USUAL_REPLY_SHARE)))
        episodes, requests = episodes + len(batch), requests + 1
    dollars = round(use.dollars, 6) if knows_price else None
    return Estimate(passages=episodes, requests=requests, tokens=use.tokens, dollars=dollars)


class _Extraction:
    """One run through the queue, a batch to a request."""

    def __init__(self, engine: Engine, model: client.Client, queue: "Queue") -> None:
        self._engine, self._model, self._queue = engine, model, queue
        self._budget, self._batches = model.budget, queue.batches()

    def run(self, run: ModelRun, checkout: Checkout) -> ModelRun:
        from rotulus.project.llm_reading.unread import Outcome

        run = replace(run, estimate=_within_caps(self._batches, self._budget, knows_price=self._model.knows_price))
        if not self._engine.lasting:
            return run
        if run.estimate.requests:
            self._engine.notice(f"Sending to {run.model}: {run.estimate}.")
        outcome, before, stopped = Outcome(), self._budget.today, ""
        try:
            self._read(checkout, outcome, run.estimate.requests)
            self._ask_to_mend(checkout, outcome)
        except ModelUnavailable as error:
            stopped = str(error)
        used = self._budget.today.plus(before, -1)
        return replace(
            run,
            passages_read=run.passages_left - self._queue.left,
            passages_left=self._queue.left,
            facts=len(outcome.facts),
            dropped=outcome.reasons,
            tokens=used.tokens,
            dollars=round(used.dollars, 6) if self._model.knows_price else None,
            stopped=stopped,
        )

    def _read(self, checkout: Checkout, outcome: "Outcome", expected: int) -> None:
        problem, in_a_row = None, 0
        for done, batch in enumerate(self._batches):
            self._engine.progress("Reading episodes with the model", done, max(expected, done + 1))
            failure = self._ask(batch, self._queue.material(batch), checkout, outcome)
            problem, in_a_row = failure or problem, in_a_row + 1 if failure else 0
            if in_a_row >= UNREADABLE_IN_A_ROW_MAX:
                break
        if problem:
            raise problem

    def _ask_to_mend(self, checkout: Checkout, outcome: "Outcome") -> None:
        """One more request tells the model why facts were dropped, beside the episodes that they came from."""
        from rotulus.core.text import gist

        episodes = [episode for batch in self._batches for episode in batch]
        told, sources, room = [], dict[str, "EpisodeText"](), self._queue.chars
        for dropped in (one for one in outcome.dropped if one.is_mendable):
            words = gist.of(f"{dropped.quote} {dropped.text}").words
            source = max(episodes, key=lambda episode: len(words & gist.of(episode.text).words))
            size = 0 if source.id in sources else len(source.text)
            if size <= room or not sources:
                told.append(dropped)
                sources[source.id], room = source, room - size
        if told:
            material = self._queue.material(list(sources.values()))._replace(dropped=tuple(told))
            self._ask((), material, checkout, outcome)

    def _ask(
        self, batch: Sequence["EpisodeText"], material: "Material", checkout: Checkout, outcome: "Outcome"
    ) -> ModelUnavailable | None:
        """Gives what was wrong with the reply, if it was not whole."""
        from rotulus.facts.llm import prompt

        reply = self._model.ask(Request(prompt.INSTRUCTIONS, prompt.data(material), prompt.SCHEMA))
        answer = prompt.answer(reply.text)
        taken = self._queue.store_answer(batch, material, answer, checkout)
        outcome.facts |= taken.facts
        outcome.dropped += taken.dropped
        return None if answer.whole else client.unusable(reply)
