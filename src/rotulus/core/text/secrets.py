"""Removing secrets from text before it is stored, logged or sent to a model."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from rotulus.core.jobs import native_calls

REDACTED = "[redacted]"

_SHORTEST_CHARS = 7  # a name, a sign and a value
_CONTEXT_BYTES = 100
_JUDGED_BYTES = 1000  # the start of a value tells what it is
_ENGINE_BYTES = 64 * 2**20


def redact(text: str) -> str:
    """The text with each secret replaced by `[redacted]`. Redacting the result again changes nothing."""
    if len(text) < _SHORTEST_CHARS:
        return text
    original = data = text.encode(errors="surrogatepass")
    # A secret that ran into another can come to light only when the other is gone.
    with native_calls.finished_before_exit():
        while spans := sorted(_secrets(data)):
            data = _replaced(data, spans)
    return text if data is original else data.decode(errors="surrogatepass")


def _secrets(data: bytes) -> Iterator[tuple[int, int]]:
    """One pass tells which rules could match, and in most text none can."""
    for number in _all_rules().Match(data) or ():
        pattern, judge = _rule(number)
        for match in pattern.finditer(data):
            start, end = match.span(match.lastindex)
            value = data[start : min(end, start + _JUDGED_BYTES)]
            if judge(data[max(start - _CONTEXT_BYTES, 0) : start], value, data[end : end + _CONTEXT_BYTES]):
                yield start, end


def _replaced(data: bytes, spans: list[tuple[int, int]]) -> bytes:
    pieces, done = [], -1
    for start, end in spans:
        if start > done:
            pieces += [data[max(done, 0) : start], REDACTED.encode()]
        done = max(done, end)
    return b"".join([*pieces, data[done:]])


def _options() -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # bytes as they are: faster, and no text is invalid
    options.max_mem = _ENGINE_BYTES
    return options


@cache
def _all_rules() -> Any:
    import re2

    from rotulus.core.text.secret_rules import RULES

    rules = re2.Set.SearchSet(_options())
    for rule in RULES:
        rules.Add((rule.sign or rule.pattern).encode())
    rules.Compile()
    return rules


@cache
def _rule(number: int) -> tuple[Any, Any]:
    import re2

    from rotulus.core.text.secret_rules import RULES
    from rotulus.core.text.secret_values import Found

    pattern, is_secret, _ = RULES[number]

    def judge(*parts: bytes) -> bool:
        found = Found(*(part.decode(errors="replace") for part in parts))
        return REDACTED not in found.value and is_secret(found)

    return re2.compile(pattern.encode(), _options()), judge
