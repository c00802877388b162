"""The ways of reaching a language model. A provider sends one request, once; `llm.client` does everything else."""

from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

from rotulus.core.io import retry
from rotulus.core.text.secrets import redact
from rotulus.core.values.documents import Unreadable
from rotulus.core.values.errors import ModelUnavailable
from rotulus.llm.structured import ListSchema

REPLY_TOKENS_MAX = 4000
BATCH_CHARS = 36_000
SMALL_BATCH_CHARS = 5000  # with the instructions and the reply, within the 4,096 tokens that local servers start with
_LOCAL_SERVERS = ("ollama", "llama.cpp", "lmstudio")
_DETAIL_CHARS = 300


class Attachment(NamedTuple):
    """An image, audio or a PDF."""

    data: bytes
    media_type: str


class Access(NamedTuple):
    """The settings that say which model, and how to reach it."""

    provider: str
    model: str = ""
    key: str = ""
    url: str = ""
    command: str = ""
    seconds: float = 120.0


class Request(NamedTuple):
    instructions: str  # they describe the reply's form too, for providers that take no schema
    data: str
    schema: ListSchema | None = None  # None asks for prose
    attachment: Attachment | None = None
    reply_tokens_max: int = REPLY_TOKENS_MAX


class Reply(NamedTuple):
    text: str
    tokens_in: int = 0  # 0 where the provider does not say
    tokens_out: int = 0
    dollars: float | None = None
    cut_off: bool = False  # the model stopped at a limit on tokens, not because it had finished


class Provider(Protocol):
    def ask(self, request: Request) -> Reply:
        """Raises ModelUnavailable, or TryAgain if the trouble may pass."""


class TryAgain(ModelUnavailable, retry.Retryable):
    """A time-out, a rate limit or a server's fault."""

    def __init__(self, message: str, *, hint: str = "", wait: float | None = None, billed: bool = False) -> None:
        super().__init__(message, hint=hint)
        self.wait = wait
        self.billed = billed  # the model may have done the work


def connect(access: Access) -> Provider:
    from rotulus.llm.providers import openai_compatible, programs

    if access.provider in programs.PROVIDERS:
        return programs.Program(access)
    if access.url:
        access = access._replace(url=checked_url(access.url, "base-url"))
    if access.provider in openai_compatible.URLS:
        return openai_compatible.OpenAiCompatible(access)
    from rotulus.llm.providers import pydantic_ai

    return pydantic_ai.PydanticAiProvider(access)


def checked_url(url: str, setting: str) -> str:
    """The URL that a setting gives for a model's server. The error does not quote it, since it may hold a password."""
    from rotulus.core.io import web

    try:
        urlsplit(url)
        web.parsed(url.strip()).raw_host.decode().encode("idna")
    except (Unreadable, ValueError):
        hint = f"Give one as in `rotulus config set {setting} http://localhost:11434`."
        raise ModelUnavailable(f"{setting} is not a web address.", hint=hint) from None
    return url.strip()


def batch_chars(provider: str) -> int:
    """How many characters of episodes go into one request, unless `model-batch` is set."""
    return SMALL_BATCH_CHARS if provider in _LOCAL_SERVERS else BATCH_CHARS


def timed_out(access: Access) -> TryAgain:
    hint = "`rotulus config set model-timeout SECONDS` allows longer."
    return TryAgain(f"{access.provider} gave no answer in {access.seconds:g} seconds.", hint=hint, billed=True)


def refusal(access: Access, status: int, detail: str, retry_after: str | None) -> ModelUnavailable:
    message = f"{access.provider} answered {status}: {shown(access, detail)}"
    if retry.is_temporary(status) or status == 409:
        return TryAgain(message, wait=retry.retry_after(retry_after))
    setting = "api-key" if status in (401, 403) else "model, base-url and model-batch"
    return ModelUnavailable(message, hint=f"Check {setting} in `rotulus config`.")


def shown(access: Access, detail: str) -> str:
    """A provider's error message as one short line, with the key and other secrets redacted."""
    detail = detail.replace(access.key, "[redacted]") if access.key else detail
    line = " ".join("".join(c if c.isprintable() else " " for c in redact(detail[-20_000:])).split())
    return (line[:_DETAIL_CHARS].rstrip(".") or "no reason was given") + "."
