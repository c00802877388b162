"""An application's own client of OpenAI's or Anthropic's SDK, as the model that reads for memories."""

import asyncio
import inspect
import threading
from contextlib import suppress
from typing import Any

from rotulus.core.values.errors import ModelUnavailable
from rotulus.llm.providers import Access, Reply, Request, TryAgain, refusal, timed_out

_LOOP_SECONDS_MAX = 2.0  # an event loop that takes longer to answer is blocked, perhaps by waiting for this request


class SdkProvider:
    """An async client's requests run in the event loop that its calls came from, since its connections live there."""

    batch_chars = 8000

    def __init__(self, client: Any, model: str, seconds: float) -> None:
        self._client, self._is_anthropic = client, not hasattr(client, "chat")
        self.access = Access("anthropic" if self._is_anthropic else "openai", model, seconds=seconds)
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()

    def ask(self, request: Request) -> Reply:
        client = self._client.with_options(max_retries=0, timeout=self.access.seconds)
        try:
            return self._messages(client, request) if self._is_anthropic else self._chat(client, request)
        except ModelUnavailable:
            raise
        except Exception as error:  # each SDK has its own classes, with the same names and fields
            if status := getattr(error, "status_code", None):
                retry_after = getattr(error, "response").headers.get("retry-after")  # noqa: B009
                raise refusal(self.access, status, str(error), retry_after) from None
            if "Timeout" in type(error).__name__:
                raise timed_out(self.access) from None
            raise TryAgain(f"The request to {self.access.provider} failed: {type(error).__name__}.") from None

    def _messages(self, client: Any, request: Request) -> Reply:
        reply = self._result(
            client.messages.create(
                model=self.access.model,
                max_tokens=request.reply_tokens_max,
                system=request.instructions,
                messages=[{"role": "user", "content": request.data}],
            )
        )
        text = "".join(part.text for part in reply.content if part.type == "text")
        return Reply(text, reply.usage.input_tokens, reply.usage.output_tokens, None, reply.stop_reason == "max_tokens")

    def _chat(self, client: Any, request: Request) -> Reply:
        messages = [{"role": "system", "content": request.instructions}, {"role": "user", "content": request.data}]
        asked: dict[str, Any] = {"max_completion_tokens": request.reply_tokens_max}
        if request.schema:
            schema = {"name": request.schema.name, "strict": True, "schema": request.schema.as_json_schema()}
            asked["response_format"] = {"type": "json_schema", "json_schema": schema}
        try:
            reply = self._result(client.chat.completions.create(model=self.access.model, messages=messages, **asked))
        except Exception as error:
            if getattr(error, "status_code", None) not in (400, 422):
                raise
            plain = {"max_tokens": request.reply_tokens_max}  # what every compatible server takes
            reply = self._result(client.chat.completions.create(model=self.access.model, messages=messages, **plain))
        choice, usage = reply.choices[0], reply.usage
        tokens_in, tokens_out = (usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)
        return Reply(choice.message.content or "", tokens_in, tokens_out, None, choice.finish_reason == "length")

    def _result(self, called: Any) -> Any:
        if not inspect.iscoroutine(called):
            return called
        if self._loop is None or not self._loop.is_running():
            return asyncio.run(called)
        is_free = threading.Event()
        self._loop.call_soon_threadsafe(is_free.set)
        if not is_free.wait(_LOOP_SECONDS_MAX):
            called.close()
            hint = "In a coroutine, await `AsyncMemory`'s `settle` and `close`."
            raise ModelUnavailable("The client's event loop is blocked.", hint=hint)
        return asyncio.run_coroutine_threadsafe(called, self._loop).result(self.access.seconds)
