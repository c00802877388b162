"""Any server that speaks OpenAI's chat completions."""

import base64
import json
import os
import time
from typing import Any
from urllib.parse import urlsplit

from rotulus.core.values.errors import ModelUnavailable
from rotulus.facts.llm.prompt import SCHEMA
from rotulus.llm.providers import REPLY_TOKENS_MAX, Access, Attachment, Reply, TryAgain, refusal, timed_out

URLS = {
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "ollama": "http://localhost:11434/v1",
    "llama.cpp": "http://localhost:8080/v1",
    "lmstudio": "http://localhost:1234/v1",
}
RESPONSE_BYTES_MAX = 4 << 20
_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "openrouter": "OPENROUTER_API_KEY"}
# Servers differ in what they accept. Each is tried when the one before it is refused.
_OPTIONS: tuple[dict[str, Any], ...] = (
    {"response_format": {"type": "json_schema", "json_schema": {"name": "facts", "strict": True, "schema": SCHEMA}}},
    {"response_format": {"type": "json_object"}},
    {},
)


class OpenAiCompatible:
    batch_chars = 6000  # with the instructions and the reply, within the 4,096 tokens that local servers start with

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
        self._options = list(_OPTIONS[-1:] if access.attachment or access.prose_tokens else _OPTIONS)
        self._limits: dict[str, Any] = {"max_tokens": access.prose_tokens or REPLY_TOKENS_MAX, "temperature": 0}

    def ask(self, instructions: str, data: str) -> Reply:
        attached = self._access.attachment
        content = [{"type": "text", "text": data}, _part(attached)] if attached else data
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": content}]
        while True:
            body = {"model": self._access.model, "messages": messages, **self._limits, **self._options[0]}
            status, text, retry_after = self._post(body)
            if status == 200:
                return _reply(text)
            if status not in (400, 422) or not self._adapt(text):
                raise refusal(self._access, status, _reason(text), retry_after)

    def _adapt(self, complaint: str) -> bool:
        if "max_completion_tokens" in complaint and "max_tokens" in self._limits:
            self._limits = {"max_completion_tokens": self._limits["max_tokens"]}
        elif "temperature" in complaint and "temperature" in self._limits:
            del self._limits["temperature"]
        elif len(self._options) > 1:
            del self._options[0]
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
                httpx2.Client(timeout=access.seconds, trust_env=not is_local(self._url)) as client,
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


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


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
        content, usage = body["choices"][0]["message"]["content"] or "", body.get("usage") or {}
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        return Reply(str(content), int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Reply("")


def _reason(text: str) -> str:
    try:
        error = json.loads(text)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return text
