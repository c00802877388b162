"""What models have used today, for all projects together, and whether one more request fits under the caps."""

import json
from typing import NamedTuple

from rotulus.core.engine import Engine
from rotulus.core.io import proxies
from rotulus.core.settings.config import write_private
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.time import iso
from rotulus.llm.providers import Access

_BYTES_PER_TOKEN = 3  # on the safe side for English, and right for most other scripts


class Use(NamedTuple):
    tokens: int = 0
    dollars: float = 0.0

    def plus(self, other: "Use", times: int = 1) -> "Use":
        return Use(self.tokens + times * other.tokens, self.dollars + times * other.dollars)


class Budget:
    """For one process at a time: the caller holds the lock. A day is a day in UTC."""

    def __init__(self, engine: Engine, workspace: str, prices: tuple[float, float] | None) -> None:
        self._path, self._day = engine.home / "spending.json", iso(engine.clock())[:10]
        self.prices = prices  # dollars for a million tokens in and out
        try:
            tokens, dollars = (engine.settings.get(name, workspace) for name in ("token-cap", "spending-cap"))
            self._cap = Use(int(tokens), float(dollars))
            held = json.loads(self._path.read_text(encoding="utf-8"))
            self.today = Use(int(held["tokens"]), float(held["dollars"])) if held["day"] == self._day else Use()
        except FileNotFoundError:
            self.today = Use()
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InvalidInput(f"{self._path} cannot be read.", hint="Delete it to count from zero.") from error

    def cost(self, tokens_in: int, tokens_out: int) -> Use:
        price_in, price_out = self.prices or (0.0, 0.0)
        return Use(tokens_in + tokens_out, (tokens_in * price_in + tokens_out * price_out) / 1e6)

    def cap_exceeded_by(self, use: Use) -> str:
        """The cap that this much more would pass, in words; empty if there is none."""
        total = self.today.plus(use)
        if total.tokens > self._cap.tokens:
            return f"token-cap of {self._cap.tokens:,} a day"
        return f"spending-cap of ${self._cap.dollars:.2f} a day" if total.dollars > self._cap.dollars else ""

    def charge(self, use: Use, times: int = 1) -> None:
        self.today = self.today.plus(use, times)
        write_private(self._path, json.dumps({"day": self._day, **self.today._asdict()}))


def prices(access: Access, setting: str) -> tuple[float, float] | None:
    """Dollars for a million tokens in and out, or None if unknown. `setting` is the value of model-price."""
    from rotulus.llm.providers import openai_compatible, programs, pydantic_ai

    if setting:
        price_in, price_out = map(float, setting.split(","))
        return price_in, price_out
    if access.provider in programs.PROVIDERS:
        return None
    url = openai_compatible.URLS.get(access.provider, "")
    return (0.0, 0.0) if proxies.is_local(url) else pydantic_ai.prices(access)


def estimate_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN
