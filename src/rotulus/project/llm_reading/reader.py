"""Having the configured model read the best unread passages, within the caps. Whatever fails, nothing is lost."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput, ModelUnavailable
from rotulus.core.values.records import Classification
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.facts.code.checkout import Checkout
from rotulus.llm import providers, remote_policy
from rotulus.llm.providers import REPLY_TOKENS_MAX, Access, Attachment, Provider, Reply, TryAgain
from rotulus.llm.spending import Budget, Use
from rotulus.project.transcripts.reader import Transcript

if TYPE_CHECKING:
    from rotulus.project.llm_reading.unread import Queue, Taken

ATTEMPTS_MAX = 3
RETRY_WAIT_SECONDS_MAX = 60.0
UNREADABLE_IN_A_ROW_MAX = 3
_BYTES_PER_TOKEN = 3  # on the safe side for English, and right for most other scripts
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
    access = _access(engine, workspace.name)
    if access is None:
        if reread:
            engine.notice("No provider is set, so no model reads anything again.")
        return None
    from filelock import FileLock, Timeout

    from rotulus.project.llm_reading.unread import Queue, start_over

    run = ModelRun(model=f"{access.provider} {access.model}".strip(), dropped={})
    lock = FileLock(engine.home / "model.lock", mode=0o600)  # two runs would pay twice, and could pass the caps
    try:
        remote_policy.require(engine, workspace.name, Classification.PERSONAL)  # transcripts are
        if engine.lasting:
            lock.acquire(blocking=False)
        if reread:
            start_over(engine, principal, workspace)
        queue = Queue(engine, principal, project, found, run.model)
        run = replace(run, passages_left=queue.left)
        return _Reading(engine, workspace, access, queue).run(run, checkout) if queue.left else run
    except Timeout:
        return replace(run, stopped="Another run is using the model.")
    except (ModelUnavailable, InvalidInput) as error:
        return replace(run, stopped=str(error))
    finally:
        lock.release()


def is_set(engine: Engine, workspace: str) -> bool:
    return _access(engine, workspace) is not None


def ask(
    engine: Engine, workspace: str, instructions: str, data: str, tier: Classification = Classification.PERSONAL
) -> str:
    """One answer of the configured model, within the caps. `tier` is the strictest of what the data holds."""
    from filelock import FileLock

    if (access := _access(engine, workspace)) is None:
        raise ModelUnavailable("No provider is set.", hint="Run `rotulus config set provider`.")
    remote_policy.require(engine, workspace, tier)
    with FileLock(engine.home / "model.lock", mode=0o600):
        return _Metered(engine, workspace, access).ask(instructions, data).text


def converse(
    engine: Engine, workspace: str, instructions: str, data: str, seconds: float, tokens: int
) -> tuple[str, int]:
    """One answer in prose, and its tokens. Someone waits for it, so it is tried once, and within these limits too."""
    from filelock import FileLock, Timeout

    if (access := _access(engine, workspace)) is None:
        raise ModelUnavailable("No provider is set.", hint="Run `rotulus config set provider`.")
    remote_policy.require(engine, workspace, Classification.PERSONAL)
    deadline = time.monotonic() + seconds
    try:
        with FileLock(engine.home / "model.lock", mode=0o600, timeout=seconds / 2):
            access = access._replace(seconds=min(access.seconds, deadline - time.monotonic()), prose_tokens=tokens)
            reply = _Metered(engine, workspace, access).ask(instructions, data, is_once=True)
    except Timeout:
        raise ModelUnavailable("The model is busy with other work.", hint="Try again shortly.") from None
    return reply.text, max(reply.tokens_out, 0) or _tokens(reply.text)


def read_file(engine: Engine, workspace: str, model: str, instructions: str, file: Attachment) -> str:
    """What another model of the configured provider makes of an image, audio or a PDF, within the caps."""
    from filelock import FileLock

    if (access := _access(engine, workspace)) is None:
        raise ModelUnavailable("No provider is set.", hint="Run `rotulus config set provider`.")
    remote_policy.require(engine, workspace, Classification.PERSONAL)
    with FileLock(engine.home / "model.lock", mode=0o600):
        metered = _Metered(engine, workspace, access._replace(model=model, attachment=file))
        return metered.ask(instructions, "Here is the file.").text


def _access(engine: Engine, workspace: str) -> Access | None:
    if engine.settings.get("provider", workspace) in ("none", "off"):
        return None
    names = ("provider", "model", "api-key", "base-url", "agent-command", "model-timeout")
    provider, model, key, url, command, seconds = (engine.settings.get(name, workspace) for name in names)
    return Access(provider, model, key, url, command, float(seconds))


class _Metered:
    """A model, each of whose answers is charged to the day's budget."""

    def __init__(self, engine: Engine, workspace: str, access: Access) -> None:
        if not (access.key.isascii() and access.key.isprintable()):
            raise InvalidInput("The API key has characters that no key has.", hint="Run `rotulus config set api-key`.")
        self._provider: Provider = providers.connect(access)
        self._budget = Budget(engine, workspace, _prices(access, engine.settings.get("model-price", workspace)))
        self._priced = self._budget.prices is not None
        self._reported = 0.0  # the dollars that the provider said its last answer cost

    def ask(self, instructions: str, data: str, is_once: bool = False) -> Reply:
        most = self._budget.cost(_tokens(instructions + data), REPLY_TOKENS_MAX)
        most, attempt = most._replace(dollars=max(most.dollars, self._reported)), 0
        if cap := self._budget.cap_against(most):
            raise ModelUnavailable(f"The next request could pass the {cap}.", hint="`rotulus config` can raise it.")
        while True:
            attempt += 1
            try:
                return self._paid_for(instructions, data, most)
            except TryAgain as error:
                wait = 2.0 ** (attempt - 1) if error.wait is None else error.wait
                is_last = is_once or attempt == ATTEMPTS_MAX
                if is_last or wait > RETRY_WAIT_SECONDS_MAX or self._budget.cap_against(most):
                    raise
                time.sleep(wait)

    def _paid_for(self, instructions: str, data: str, most: Use) -> Reply:
        """The most that a request can cost is charged first, so that a crash or a time-out cannot pass the caps."""
        budget, tokens = self._budget, _tokens(instructions + data)
        budget.charge(most)
        try:
            reply = self._provider.ask(instructions, data)
        except ModelUnavailable as error:
            if not (isinstance(error, TryAgain) and error.billed):
                budget.charge(most, -1)
            raise
        used = budget.cost(max(reply.tokens_in, 0) or tokens, max(reply.tokens_out, 0) or _tokens(reply.text))
        if reply.dollars is not None:
            used, self._priced, self._reported = used._replace(dollars=reply.dollars), True, reply.dollars
        budget.charge(used.plus(most, -1))
        return reply


class _Reading(_Metered):
    def __init__(self, engine: Engine, workspace: Workspace, access: Access, queue: "Queue") -> None:
        super().__init__(engine, workspace.name, access)
        self._engine, self._queue, self._batches = engine, queue, queue.batches(self._provider.batch_chars)

    def run(self, run: ModelRun, checkout: Checkout) -> ModelRun:
        from rotulus.project.llm_reading.unread import Taken

        run = replace(run, estimate=self._estimate())
        if not self._engine.lasting:
            return run
        if run.estimate.requests:
            self._engine.notice(f"Sending to {run.model}: {run.estimate}.")
        taken, before, stopped = Taken(), self._budget.today, ""
        try:
            self._read(checkout, taken, run.estimate.requests)
        except ModelUnavailable as error:
            stopped = str(error)
        used = self._budget.today.plus(before, -1)
        return replace(
            run,
            passages_read=run.passages_left - self._queue.left,
            passages_left=self._queue.left,
            facts=len(taken.facts),
            dropped=dict(taken.dropped),
            tokens=used.tokens,
            dollars=round(used.dollars, 6) if self._priced else None,
            stopped=stopped,
        )

    def _estimate(self) -> Estimate:
        from rotulus.facts.llm import prompt

        use, passages, requests = Use(), 0, 0
        for batch in self._batches:
            tokens = _tokens(prompt.INSTRUCTIONS + prompt.data(batch))
            if self._budget.cap_against(use.plus(self._budget.cost(tokens, REPLY_TOKENS_MAX))):
                break
            use = use.plus(self._budget.cost(tokens, round(tokens * _USUAL_REPLY_SHARE)))
            passages, requests = passages + len(batch), requests + 1
        dollars = round(use.dollars, 6) if self._priced else None
        return Estimate(passages=passages, requests=requests, tokens=use.tokens, dollars=dollars)

    def _read(self, checkout: Checkout, taken: "Taken", expected: int) -> None:
        from rotulus.facts.llm import prompt

        unreadable, in_a_row = 0, 0
        for done, batch in enumerate(self._batches):
            self._engine.progress("Reading passages with the model", done, max(expected, done + 1))
            answer = prompt.answer(self.ask(prompt.INSTRUCTIONS, self._queue.shown(batch)).text)
            self._queue.take_in(batch, answer, checkout, taken)
            unreadable, in_a_row = unreadable + (not answer.whole), 0 if answer.whole else in_a_row + 1
            if in_a_row >= UNREADABLE_IN_A_ROW_MAX:
                break
        if unreadable:
            message = f"{unreadable} of the model's replies {'was' if unreadable == 1 else 'were'} cut off or not JSON."
            raise ModelUnavailable(message, hint="If that goes on, choose a larger model.")


def _prices(access: Access, setting: str) -> tuple[float, float] | None:
    from rotulus.llm.providers import openai_compatible, programs, pydantic_ai

    if setting:
        price_in, price_out = map(float, setting.split(","))
        return price_in, price_out
    if access.provider in programs.PROVIDERS:
        return None
    url = openai_compatible.URLS.get(access.provider, "")
    return (0.0, 0.0) if openai_compatible.is_local(url) else pydantic_ai.prices(access)


def _tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN
