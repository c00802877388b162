"""Any server that speaks OpenAI's chat completions."""

import base64
import json
import os
import time
from typing import Any
from urllib.parse import urlsplit

from rotulus.core.io import proxies
from rotulus.core.values.errors import ModelUnavailable
from rotulus.llm.providers import Access, Attachment, Reply, Request, TryAgain, refusal, timed_out

URLS = {
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "ollama": "http://localhost:11434/v1",
    "llama.cpp": "http://localhost:8080/v1",
    "lmstudio": "http://localhost:1234/v1",
}
RESPONSE_BYTES_MAX = 4 << 20
_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "openrouter": "OPENROUTER_API_KEY"}


class OpenAiCompatible:
    def __init__(self, access: Access) -> None:
        if not access.model and access.provider != "llama.cpp":
            raise ModelUnavailable("No model is named.", hint="Name one with `rotulus config set model NAME`.")
        if not access.url and access.provider in _KEY_VARIABLES:  # a vendor's key goes to that vendor alone
            access = access._replace(key=access.key or os.environ.get(_KEY_VARIABLES[access.provider], "").strip())
            if not access.key:
                raise ModelUnavailable(f"{access.provider} needs a key.", hint="Run `rotulus config set api-key`.")
        url = urlsplit((access.url or URLS[access.provider]).rstrip("/").removesuffix("/chat/completions"))
        self._url = url._replace(path=f"{url.path.rstrip('/') or '/v1'}/chat/completions").geturl()
        self._access, self._host = access, url.hostname
        # Servers differ in what they accept. These change when one refuses an option.
        self._formats = ["json_schema", "json_object"]
        self._takes_temperature = True
        # OpenAI's reasoning models refuse `max_tokens`, and other servers may ignore its successor.
        self._limit_name = "max_completion_tokens" if access.provider == "openai" and not access.url else "max_tokens"

    def ask(self, request: Request) -> Reply:
        while True:
            body = self._body(request)
            status, text, retry_after = self._post(body)
            if status == 200:
                return _reply(text)
            if status not in (400, 422) or not self._drop_refused_option(body, text):
                raise refusal(self._access, status, _reason(text), retry_after)

    def _body(self, request: Request) -> dict[str, Any]:
        attached = request.attachment
        content = [{"type": "text", "text": request.data}, _part(attached)] if attached else request.data
        messages = [{"role": "system", "content": request.instructions}, {"role": "user", "content": content}]
        body = {"model": self._access.model, "messages": messages, self._limit_name: request.reply_tokens_max}
        if self._takes_temperature:
            body["temperature"] = 0
        if request.schema and self._formats:
            response_format: dict[str, Any] = {"type": self._formats[0]}
            if self._formats[0] == "json_schema":
                schema = request.schema.as_json_schema()
                response_format["json_schema"] = {"name": request.schema.name, "strict": True, "schema": schema}
            body["response_format"] = response_format
        return body

    def _drop_refused_option(self, body: dict[str, Any], complaint: str) -> bool:
        """False if the request has no option left to change."""
        if "max_completion_tokens" in complaint and "max_tokens" in body:
            self._limit_name, self._takes_temperature = "max_completion_tokens", False
        elif "temperature" in complaint and "temperature" in body:
            self._takes_temperature = False
        elif "response_format" in body:
            del self._formats[0]
        else:
            return False
        return True

    def _post(self, body: dict[str, Any]) -> tuple[int, str, str | None]:
        import httpx2

        access, content = self._access, b""
        headers = {"Authorization": f"Bearer {access.key}"} if access.key else {}
        deadline = time.monotonic() + access.seconds
        try:
            with (
                proxies.client(self._url, access.seconds) as client,
                client.stream("POST", self._url, json=body, headers=headers) as response,
            ):
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline:
                        raise timed_out(access)
                    if len(content) > RESPONSE_BYTES_MAX:
                        break
        except httpx2.TimeoutException:
            raise timed_out(access) from None
        except (httpx2.ConnectError, httpx2.InvalidURL) as error:
            hint = "Check that its server is running, and base-url in `rotulus config`."
            raise ModelUnavailable(f"{self._host} cannot be reached: {error}.", hint=hint) from None
        except httpx2.HTTPError as error:
            raise TryAgain(f"The connection to {self._host} broke: {type(error).__name__}.", billed=True) from None
        return response.status_code, content.decode(errors="replace"), response.headers.get("retry-after")


def _part(attached: Attachment) -> dict[str, Any]:
    coded, (family, _, kind) = base64.b64encode(attached.data).decode(), attached.media_type.partition("/")
    if family == "audio":
        return {"type": "input_audio", "input_audio": {"data": coded, "format": kind.replace("mpeg", "mp3")}}
    url = f"data:{attached.media_type};base64,{coded}"
    if family == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": "document.pdf", "file_data": url}}


def _reply(text: str) -> Reply:
    """A body of another shape is an empty reply, which the caller takes as malformed."""
    try:
        body = json.loads(text)
        choice, usage = body["choices"][0], body.get("usage") or {}
        content = choice["message"].get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        tokens_in, tokens_out = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
        return Reply(str(content), tokens_in, tokens_out, cut_off=choice.get("finish_reason") == "length")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Reply("")


def _reason(text: str) -> str:
    try:
        error = json.loads(text)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return text
