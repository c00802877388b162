"""Anthropic, Gemini and the other providers that Pydantic AI knows. It comes with the extra `llm`."""

import asyncio
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from rotulus.core import extras
from rotulus.core.io import proxies
from rotulus.core.values.errors import ModelUnavailable
from rotulus.llm.providers import Access, Reply, Request, TryAgain, refusal, shown, timed_out

if TYPE_CHECKING:
    from httpx2 import AsyncClient
    from pydantic_ai.models import Model

_NAMES = {"gemini": "google"}
_SDK_GRACE_SECONDS = 10  # so that our own deadline is the one that ends a request


class PydanticAiProvider:
    def __init__(self, access: Access) -> None:
        if not access.model:
            raise ModelUnavailable("No model is named.", hint="Name one with `rotulus config set model NAME`.")
        self._access, self._name = access, _NAMES.get(access.provider, access.provider)
        self._is_local = proxies.is_local(self._model().base_url or "")  # the SDK's own variables can set it too

    def ask(self, request: Request) -> Reply:
        from pydantic_ai import exceptions

        access = self._access
        try:
            return asyncio.run(asyncio.wait_for(self._ask(request), access.seconds))
        except (TimeoutError, exceptions.ModelTimeoutError):
            raise timed_out(access) from None
        except exceptions.ModelHTTPError as error:
            retry_after = (error.headers or {}).get("retry-after")
            raise refusal(access, error.status_code, _reason(error.body), retry_after) from None
        except exceptions.ModelConnectionError as error:
            raise TryAgain(f"{access.provider} cannot be reached: {shown(access, str(error))}") from None
        except ModelUnavailable:
            raise
        except (exceptions.UserError, NotImplementedError) as error:  # such as a kind of file that it does not take
            message = f"{access.provider} cannot be sent this request: {shown(access, str(error))}"
            raise ModelUnavailable(message, hint="Choose another model or provider.") from None
        except Exception:  # a vendor's SDK raises what it likes on a body that it cannot read
            return Reply("")

    async def _ask(self, request: Request) -> Reply:
        from pydantic_ai.direct import model_request
        from pydantic_ai.messages import BinaryContent, ModelRequest, UserPromptPart

        attached, data = request.attachment, request.data
        content = [data, BinaryContent(attached.data, media_type=attached.media_type)] if attached else data
        message = ModelRequest([UserPromptPart(content)], instructions=request.instructions)  # type: ignore[arg-type]
        direct = proxies.direct_async_client(self._access.seconds + _SDK_GRACE_SECONDS) if self._is_local else None
        async with direct or nullcontext(), self._model(direct) as model:  # connections belong to this event loop
            response = await model_request(model, [message], model_settings={"max_tokens": request.reply_tokens_max})
        usage, cut_off = response.usage, response.finish_reason == "length"
        return Reply(response.text or "", usage.input_tokens, usage.output_tokens, cut_off=cut_off)

    def _model(self, client: "AsyncClient | None" = None) -> "Model":
        access = self._access
        try:
            from pydantic_ai.exceptions import UserError
            from pydantic_ai.models import infer_model
        except ImportError:
            hint = extras.how_to_install("llm")
            raise ModelUnavailable(f"The provider {access.provider} needs Pydantic AI.", hint=hint) from None
        try:
            return infer_model(f"{self._name}:{access.model}", partial(self._provider, client))
        except (ImportError, UserError, ValueError, TypeError) as error:
            hint = "Check provider, api-key and base-url in `rotulus config`; docs/models.md lists the providers."
            raise ModelUnavailable(
                f"{access.provider} cannot be used: {shown(access, str(error))}", hint=hint
            ) from None

    def _provider(self, client: "AsyncClient | None", name: str) -> Any:
        from pydantic_ai.providers import infer_provider_class

        # A vendor's key from the environment goes to that vendor alone.
        key = self._access.key or ("none" if self._access.url else "")
        options = {"api_key": key, "base_url": self._access.url, "http_client": client}
        given = {option: value for option, value in options.items() if value}
        provider = infer_provider_class(name)(**given)
        if hasattr(provider.client, "max_retries"):
            provider.client.max_retries = 0  # the caller retries, and counts each attempt against the cap
        return provider


def prices(access: Access) -> tuple[float, float] | None:
    """Dollars for a million tokens in and out, from the list that comes with Pydantic AI. Nothing is fetched."""
    try:
        from genai_prices import Usage, calc_price

        usage = Usage(input_tokens=1000, output_tokens=1000)
        price = calc_price(usage, access.model, provider_id=_NAMES.get(access.provider, access.provider))
    except (ImportError, LookupError):
        return None
    return float(price.input_price) * 1000, float(price.output_price) * 1000


def _reason(body: object) -> str:
    error = body.get("error", body) if isinstance(body, dict) else body
    return str(error.get("message", error) if isinstance(error, dict) else error or "")
