"""The model client. Every request to a language model goes through it, for the caps, the retries and the parsing.

To add a task, write its instructions and a `ListSchema`, and call `ask_for_list`. To reach a model in another way,
give `Client` an object that has the `Provider` protocol.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rotulus.core.engine import Engine
from rotulus.core.io import retry
from rotulus.core.values.errors import InvalidInput, ModelUnavailable
from rotulus.core.values.records import Classification
from rotulus.llm import providers, remote_policy, spending, structured
from rotulus.llm.providers import REPLY_TOKENS_MAX, Access, Attachment, Provider, Reply, Request, TryAgain
from rotulus.llm.spending import Budget, Use, estimate_tokens
from rotulus.llm.structured import ListSchema

if TYPE_CHECKING:
    from filelock import BaseFileLock

_AT_THE_LIMIT_SHARE = 0.9  # servers count a few tokens more or fewer than the limit that they were given


class Client:
    """A provider whose requests are retried and charged to the day's budget. Hold `budget_lock` while using it."""

    def __init__(self, engine: Engine, workspace: str, access: Access, provider: Provider | None = None) -> None:
        if not (access.key.isascii() and access.key.isprintable()):
            raise InvalidInput("The API key has characters that no key has.", hint="Run `rotulus config set api-key`.")
        self.provider = provider or providers.connect(access)
        self.budget = Budget(engine, workspace, spending.prices(access, engine.settings.get("model-price", workspace)))
        self.knows_price = self.budget.prices is not None
        self._last_reported_dollars = 0.0  # agent programs have no list price, but may report what a request cost

    def ask(self, request: Request, *, attempts: int | None = None) -> Reply:
        """The reply's token counts are estimated where the provider gives none."""
        worst = self.budget.cost(estimate_tokens(request.instructions + request.data), request.reply_tokens_max)
        worst = worst._replace(dollars=max(worst.dollars, self._last_reported_dollars))
        if cap := self.budget.cap_exceeded_by(worst):
            raise ModelUnavailable(f"The next request could pass the {cap}.", hint="`rotulus config` can raise it.")
        return retry.call(
            lambda: self._ask_once(request, worst),
            attempts=attempts,
            may_retry=lambda: not self.budget.cap_exceeded_by(worst),
        )

    def _ask_once(self, request: Request, worst: Use) -> Reply:
        """The worst case is charged first, so that a crash or a time-out cannot pass the caps."""
        self.budget.charge(worst)
        try:
            reply = self.provider.ask(request)
        except ModelUnavailable as error:
            if not (isinstance(error, TryAgain) and error.billed):
                self.budget.charge(worst, -1)
            raise
        reply = reply._replace(
            tokens_in=max(reply.tokens_in, 0) or estimate_tokens(request.instructions + request.data),
            tokens_out=max(reply.tokens_out, 0) or estimate_tokens(reply.text),
        )
        used = self.budget.cost(reply.tokens_in, reply.tokens_out)
        if reply.dollars is not None:
            used = used._replace(dollars=reply.dollars)
            self.knows_price, self._last_reported_dollars = True, reply.dollars
        self.budget.charge(used.plus(worst, -1))
        return reply


def configured(engine: Engine, workspace: str) -> Access | None:
    """The workspace's model settings, or None if no provider is set."""
    if engine.settings.get("provider", workspace) in ("none", "off"):
        return None
    names = ("provider", "model", "api-key", "base-url", "agent-command", "model-timeout")
    provider, model, key, url, command, seconds = (engine.settings.get(name, workspace) for name in names)
    return Access(provider, model, key, url, command, float(seconds))


def is_set(engine: Engine, workspace: str) -> bool:
    return configured(engine, workspace) is not None


def budget_lock(engine: Engine) -> "BaseFileLock":
    """Without it, two processes could each stay under the caps and pass them together."""
    from filelock import FileLock

    return FileLock(engine.home / "model.lock", mode=0o600)


def ask_for_list(
    engine: Engine,
    workspace: str,
    instructions: str,
    data: str,
    schema: ListSchema,
    *,
    lent: tuple[Access, Provider] | None = None,
) -> list[Any]:
    """The items of the configured model's reply. The caller checks each, since not every server obeys a schema.

    `lent` is a model to ask in its place, under the same caps.
    """
    with _open(engine, workspace, lent=lent) as client:
        reply = client.ask(Request(instructions, data, schema))
    parsed = structured.parse_list(reply.text, schema)
    if not parsed.complete:
        raise unusable(reply)
    return parsed.items


def converse(engine: Engine, workspace: str, instructions: str, data: str, seconds: float, tokens: int) -> Reply:
    """A reply in prose, within these seconds and tokens. A person is waiting for it, so it is not retried."""
    with _open(engine, workspace, seconds=seconds) as client:
        return client.ask(Request(instructions, data, reply_tokens_max=tokens), attempts=1)


def read_file(engine: Engine, workspace: str, model: str, instructions: str, file: Attachment) -> str:
    """The text that `model`, of the configured provider, writes about an image, audio or a PDF."""
    with _open(engine, workspace, model=model) as client:
        reply = client.ask(Request(instructions, "Here is the file.", attachment=file))
    if reply.cut_off:
        raise unusable(reply, too_long="Split the file into shorter parts, and send those.")
    return reply.text


def unusable(reply: Reply, *, too_long: str = "") -> ModelUnavailable:
    """The error for a reply that is incomplete. `too_long` is the task's own advice for one that hit our limit."""
    if not reply.cut_off:
        hint = "If that goes on, choose a larger model."
        return ModelUnavailable("The model's reply was not JSON of the form that was asked for.", hint=hint)
    if reply.tokens_out < REPLY_TOKENS_MAX * _AT_THE_LIMIT_SHARE:
        message = f"The model's reply was cut off after {reply.tokens_out:,} tokens, by a limit of its server."
        hint = "Raise the server's context length: OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp."
        return ModelUnavailable(message, hint=hint)
    hint = too_long or "A model's thinking counts too: turn that off in its server, or choose a model without it."
    return ModelUnavailable(f"The model's reply was cut off at the limit of {REPLY_TOKENS_MAX:,} tokens.", hint=hint)


@contextmanager
def _open(
    engine: Engine,
    workspace: str,
    *,
    model: str = "",
    seconds: float | None = None,
    lent: tuple[Access, Provider] | None = None,
) -> Iterator[Client]:
    """A client of the configured provider. `seconds` bounds the wait for the lock and the request together."""
    from filelock import Timeout

    access, provider = lent or (configured(engine, workspace), None)
    if access is None:
        raise ModelUnavailable("No provider is set.", hint="Run `rotulus config set provider`.")
    remote_policy.require(engine, workspace, Classification.PERSONAL)
    lock, started = budget_lock(engine), time.monotonic()
    try:
        lock.acquire(timeout=-1 if seconds is None else seconds / 2)
    except Timeout:
        raise ModelUnavailable("The model is busy with other work.", hint="Try again shortly.") from None
    try:
        if seconds is not None:
            access = access._replace(seconds=min(access.seconds, seconds - (time.monotonic() - started)))
        yield Client(engine, workspace, access._replace(model=model or access.model), provider)
    finally:
        lock.release()
