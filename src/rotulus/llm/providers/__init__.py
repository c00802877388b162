"""The ways of reaching a language model. Each takes instructions and data, and gives back text."""

from typing import NamedTuple, Protocol

from rotulus.core.io import retry_after as pacing
from rotulus.core.text.secrets import redact
from rotulus.core.values.errors import ModelUnavailable

REPLY_TOKENS_MAX = 4000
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
    attachment: Attachment | None = None  # goes with each request, whose answer is then prose
    prose_tokens: int = 0  # if given, the answer is prose too, of this length at most


class Reply(NamedTuple):
    text: str
    tokens_in: int = 0  # 0 where the provider does not say
    tokens_out: int = 0
    dollars: float | None = None


class Provider(Protocol):
    batch_chars: int  # how much of the passages goes into one request

    def ask(self, instructions: str, data: str) -> Reply:
        """Raises ModelUnavailable, or TryAgain if the trouble may pass."""


class TryAgain(ModelUnavailable):
    """A time-out, a rate limit or a server's fault."""

    def __init__(self, message: str, *, hint: str = "", wait: float | None = None, billed: bool = False) -> None:
        super().__init__(message, hint=hint)
        self.wait = wait  # the seconds that the server asked for
        self.billed = billed  # the model may have done the work


def connect(access: Access) -> Provider:
    from rotulus.llm.providers import openai_compatible, programs

    if access.provider in programs.PROVIDERS:
        if access.attachment:
            raise ModelUnavailable(f"{access.provider} cannot be sent a file.", hint="Set an API as the provider.")
        return programs.Program(access)
    if access.provider in openai_compatible.URLS:
        return openai_compatible.OpenAiCompatible(access)
    from rotulus.llm.providers import pydantic_ai

    return pydantic_ai.PydanticAiProvider(access)


def timed_out(access: Access) -> TryAgain:
    hint = "`rotulus config set model-timeout SECONDS` allows longer."
    return TryAgain(f"{access.provider} gave no answer in {access.seconds:g} seconds.", hint=hint, billed=True)


def refusal(access: Access, status: int, detail: str, retry_after: str | None) -> ModelUnavailable:
    message = f"{access.provider} answered {status}: {shown(access, detail)}"
    if status in (408, 409, 429) or status >= 500:
        return TryAgain(message, wait=pacing.retry_after(retry_after))
    setting = "api-key" if status in (401, 403) else "model and base-url"
    return ModelUnavailable(message, hint=f"Check {setting} in `rotulus config`.")


def shown(access: Access, detail: str) -> str:
    """A provider's own words, which may repeat the key, fit to be shown in a line."""
    detail = detail.replace(access.key, "[redacted]") if access.key else detail
    line = " ".join("".join(c if c.isprintable() else " " for c in redact(detail[-20_000:])).split())
    return (line[:_DETAIL_CHARS].rstrip(".") or "no reason was given") + "."
