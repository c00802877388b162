"""`with_memory`: a client of OpenAI's or Anthropic's SDK that recalls before each call and saves after it.

Every way of calling a model in either SDK ends in the client's `post`, so that is the one place to stand.
"""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any, TypeVar, Unpack

from rotulus.core.values.errors import InvalidInput
from rotulus.integrations import dialects
from rotulus.integrations.core import Bridge, Message, Options
from rotulus.integrations.sdk_provider import SdkProvider
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory

_Client = TypeVar("_Client")


def with_memory(
    client: _Client,
    memory: Memory | AsyncMemory | None = None,
    *,
    learn: bool | str = False,
    **options: Unpack[Options],
) -> _Client:
    """A copy of the client, of the same class and on the same connections. docs/middleware.md has the options.

    With `learn`, the client's own model decides what is remembered: the one that a call names, or the one named here.
    """
    if not all(callable(getattr(type(client), name, None)) for name in ("copy", "post")):
        hint = "Give an OpenAI, AsyncOpenAI, Anthropic or AsyncAnthropic client."
        raise InvalidInput(f"A client of the type {type(client).__name__} cannot be given a memory.", hint=hint)
    bridge = Bridge(memory, options)
    wrapped: _Client = _copy(client, bridge, _lender(client, bridge, learn), {})
    return wrapped


def _lender(client: Any, bridge: Bridge, learn: bool | str) -> Callable[[str], None]:
    """A function that is given each call's model, and makes the client the workspace's model if that was asked for."""
    if not learn:
        return lambda model: None
    target = bridge.memory._target
    if not isinstance(target, Local):
        hint = "Leave out `learn`, and set a provider on the server."
        raise InvalidInput("A server cannot use this process's client as its model.", hint=hint)
    name, plain = target.workspace.name, type(client).copy(client)  # a copy made by its class has no memory
    seconds = float(target.engine.settings.get("model-timeout", name))

    def lend(model: str) -> None:
        provider = SdkProvider(plain, learn if isinstance(learn, str) else model, seconds)
        target.engine.lent_models[name] = (provider.access, provider)

    if isinstance(learn, str):
        lend(learn)
    return lend


def _copy(client: Any, bridge: Bridge, lend: Callable[[str], None], changes: Mapping[str, Any]) -> Any:
    kind = type(client)
    copied = kind.copy(client, **changes)
    send = kind.post.__get__(copied)

    def post(path: str, **request: Any) -> Any:
        if (call := _Call.of(bridge, path, request)) is None:
            return send(path, **request)
        lend(request["body"].get("model", ""))
        return send(path, **call.request(bridge.recall(call.messages)))

    async def post_async(path: str, **request: Any) -> Any:
        if (call := _Call.of(bridge, path, request)) is None:
            return await send(path, **request)
        lend(request["body"].get("model", ""))
        return await send(path, **call.request(await bridge.arecall(call.messages)))

    copied.post = post_async if inspect.iscoroutinefunction(send) else post
    copied.copy = copied.with_options = lambda **more: _copy(copied, bridge, lend, more)
    return copied


class _Call:
    def __init__(self, bridge: Bridge, dialect: dialects.Dialect, request: Mapping[str, Any]) -> None:
        self._bridge, self._dialect, self._request = bridge, dialect, request
        self._is_saved = False
        # The SDK's stand-ins for "not given" may still be in the body.
        self._body = {k: v for k, v in request["body"].items() if type(v).__name__ not in ("Omit", "NotGiven")}
        for name in ("messages", "input", "system"):
            if isinstance(self._body.get(name), Iterator | tuple):
                self._body[name] = list(self._body[name])
        self.messages = dialect.asked(self._body)

    @classmethod
    def of(cls, bridge: Bridge, path: str, request: Mapping[str, Any]) -> "_Call | None":
        dialect = dialects.at(path)
        return cls(bridge, dialect, request) if dialect and isinstance(request.get("body"), Mapping) else None

    def request(self, block: str) -> dict[str, Any]:
        options = dict(self._request.get("options") or {})
        parser: Callable[[Any], Any] = options.get("post_parser") or (lambda reply: reply)
        options["post_parser"] = lambda reply: parser(self._watched(reply))
        return {**self._request, "body": self._dialect.with_block(self._body, block), "options": options}

    def _watched(self, reply: Any) -> Any:
        if not self._request.get("stream"):
            self._save(self._dialect.answer(reply))
        elif isinstance(events := getattr(reply, "_iterator", None), AsyncIterator):
            reply._iterator = self._passed_on_async(events)
        elif events is not None:
            reply._iterator = self._passed_on(events)
        return reply

    def _passed_on(self, events: Any) -> Iterator[Any]:
        streamed = dialects.Streamed()
        try:
            for event in events:
                self._save(streamed.take(event))
                yield event
        finally:
            self._save([])  # half an answer is not kept, but what the user said is
            events.close()

    async def _passed_on_async(self, events: Any) -> AsyncIterator[Any]:
        streamed = dialects.Streamed()
        try:
            async for event in events:
                self._save(streamed.take(event))
                yield event
        finally:
            self._save([])
            await events.aclose()

    def _save(self, answer: list[Message] | None) -> None:
        if answer is not None and not self._is_saved:
            self._is_saved = True
            self._bridge.answered(self.messages, answer)
