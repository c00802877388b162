"""Embedders behind an HTTP API: OpenAI's and those that copy it, Gemini's and Ollama's."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

import httpx2
import numpy as np
from numpy.typing import NDArray

from rotulus.core.io import proxies, retry
from rotulus.core.values.errors import ModelUnavailable
from rotulus.llm.providers import TryAgain, checked_url
from rotulus.search.embedders import Choice, measured_baseline

# OpenAI takes 8,192 tokens a text and 300,000 a request, and a token is a byte or more. Gemini takes 100 texts.
TEXT_BYTES_MAX = 6000  # of a longer text, the start is embedded
TEXTS_PER_REQUEST_MAX = 32
QUERY_SECONDS_MAX, BATCH_SECONDS_MAX = 10.0, 120.0


_OF_THE_TEXT = (400, 413, 422)


class TextRefused(ModelUnavailable, ValueError):
    """The service refused the request, perhaps for one text in it."""


class _Remote:
    local = False
    plugin: str
    vendor_url: str
    key_variable = ""

    def __init__(self, choice: Choice) -> None:
        self._model, self._url = choice.model, checked_url(choice.url or self.vendor_url, "embeddings-url").rstrip("/")
        self.name = f"{self.plugin}:{choice.model}"
        # A vendor's key is never sent to another host than the vendor's.
        self._key = choice.key or ("" if choice.url else os.environ.get(self.key_variable, ""))
        if self.key_variable and not self._key and not choice.url:
            raise ModelUnavailable(f"{self.name} needs a key.", hint="Run `rotulus config set embeddings-key KEY`.")
        self._client = proxies.client(self._url, BATCH_SECONDS_MAX)

    @cached_property
    def baseline(self) -> float:
        return measured_baseline(self)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        texts = [text.encode(errors="replace")[:TEXT_BYTES_MAX].decode(errors="ignore") or " " for text in texts]
        rows: list[Any] = []
        try:
            for start in range(0, len(texts), TEXTS_PER_REQUEST_MAX):
                rows += self._vectors(texts[start : start + TEXTS_PER_REQUEST_MAX], query)
            vectors = np.array(rows, np.float32)
            if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
                raise ValueError
        except TextRefused:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            hint = "Check the settings embeddings and embeddings-url."
            raise ModelUnavailable(f"{self.name} did not reply with a vector for each text.", hint=hint) from error
        unit: NDArray[np.float32] = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return unit

    def _vectors(self, texts: list[str], query: bool) -> list[Any]:
        raise NotImplementedError

    def _post(self, path: str, body: dict[str, Any], query: bool, header: str = "") -> Any:
        """Someone waits for a query, so that is tried once."""
        headers = {header: self._key} if header else {"Authorization": f"Bearer {self._key}"}
        seconds = QUERY_SECONDS_MAX if query else BATCH_SECONDS_MAX
        request = partial(self._post_once, path, body, headers if self._key else {}, seconds)
        return retry.call(request, attempts=1 if query else None)

    def _post_once(self, path: str, body: dict[str, Any], headers: dict[str, str], seconds: float) -> Any:
        try:
            reply = self._client.post(self._url + path, json=body, headers=headers, timeout=seconds)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            message = f"{self.name} cannot be reached ({type(error).__name__})."
            raise ModelUnavailable(message, hint="Check the network, and the setting embeddings-url.") from error
        if reply.is_success:
            return reply.json()
        hints = {401: "Check embeddings-key.", 403: "Check embeddings-key.", 404: "Check the model's name."}
        message = f"{self.name} answered {reply.status_code}."
        hint = hints.get(reply.status_code, "It is tried again later.")
        if retry.is_temporary(reply.status_code):
            raise TryAgain(message, hint=hint, wait=retry.retry_after(reply.headers.get("Retry-After")))
        raise (TextRefused if reply.status_code in _OF_THE_TEXT else ModelUnavailable)(message, hint=hint)


class OpenAiEmbedder(_Remote):
    plugin, vendor_url, key_variable = "openai", "https://api.openai.com/v1", "OPENAI_API_KEY"

    def _vectors(self, texts: list[str], query: bool) -> list[Any]:
        reply = self._post("/embeddings", {"model": self._model, "input": texts}, query)
        # Some servers give no index, and keep the order. Some leave out only an index of 0.
        return [item["embedding"] for item in sorted(reply["data"], key=lambda item: item.get("index") or 0)]


class GeminiEmbedder(_Remote):
    plugin, vendor_url, key_variable = "gemini", "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"

    def _vectors(self, texts: list[str], query: bool) -> list[Any]:
        name = self._model.removeprefix("models/")
        # The first generation takes a task type. The second ignores that, and is told its task in the text.
        if "gemini-embedding-2" in name:
            texts = [("task: search result | query: " if query else "title: none | text: ") + text for text in texts]
        task = {"taskType": "RETRIEVAL_QUERY" if query else "RETRIEVAL_DOCUMENT"} if "-00" in name else {}
        requests = [{"model": f"models/{name}", "content": {"parts": [{"text": text}]}, **task} for text in texts]
        reply = self._post(
            f"/models/{quote(name, safe='')}:batchEmbedContents", {"requests": requests}, query, "x-goog-api-key"
        )
        return [item["values"] for item in reply["embeddings"]]


class OllamaEmbedder(_Remote):
    plugin, vendor_url = "ollama", "http://localhost:11434"

    def _vectors(self, texts: list[str], query: bool) -> list[Any]:
        return list(self._post("/api/embed", {"model": self._model, "input": texts}, query)["embeddings"])
