"""What all text passes before it is stored, logged or sent to a model."""

import re
from collections.abc import Mapping
from typing import Any

from rotulus.model.claims import Claim
from rotulus.model.limits import FACT_CHARS_MAX, QUOTE_CHARS_MAX, TURN_CHARS_MAX
from rotulus.model.steps import Step
from rotulus.text.secrets import redact

_MARGIN_CHARS = 10_000
# An unclosed tag hides the rest of the text: whoever opened it wanted it kept out.
_PRIVATE = re.compile(r"(?<!`)<private>.*?(?:</private>|\Z)|<private>.*?</private>", re.I | re.S)
_OWN_OUTPUT = re.compile(
    r"<!-- rotulus:begin -->.*?(?:<!-- rotulus:end -->|\Z)|<(rotulus[\w-]*)[^<>]{0,200}>.*?(?:</\1>|\Z)", re.S
)
# Terminal escapes, controls, half characters, and the marks that hide text or turn it around.
_UNSEEN = re.compile(
    "\x1b\\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u200b\u202a-\u202e\u2066-\u2069\ufeff"
    "\U000e0000-\U000e007f]"
)


def text(raw: str) -> str:
    """Without secrets, what is marked private, Rotulus's own output, or characters that a reader cannot see."""
    clean = _UNSEEN.sub("", raw)
    if "<" in clean:
        clean = _OWN_OUTPUT.sub("", _PRIVATE.sub("", clean))
    return redact(clean)


def step(raw: Step) -> Step:
    call = raw.call._replace(command=text(raw.call.command)) if raw.call and raw.call.command else raw.call
    return raw._replace(text=_ends_of(raw.text) if len(raw.text) > TURN_CHARS_MAX else text(raw.text), call=call)


def _ends_of(raw: str) -> str:
    """Screened with a margin, so that the cut cannot leave half a secret that is no longer recognised."""
    raw, kept = _PRIVATE.sub("", raw), TURN_CHARS_MAX // 2 - 10
    if len(raw) <= TURN_CHARS_MAX:
        return text(raw)
    wider = kept + _MARGIN_CHARS
    return f"{text(raw[:wider])[:kept]}\n[…]\n{text(raw[-wider:])[-kept:]}"


def claim(raw: Claim) -> Claim:
    return raw._replace(
        text=shorten(" ".join(text(raw.text).split()), FACT_CHARS_MAX),
        subject=text(raw.subject),
        object=text(raw.object),
        evidence=tuple(item._replace(quote=text(item.quote)[:QUOTE_CHARS_MAX]) for item in raw.evidence),
    )


def metadata(raw: Any, name: str = "") -> Any:
    """A value is screened beside its name, which is often all that shows it to be a secret."""
    if isinstance(raw, Mapping):
        return {text(str(key)): metadata(value, str(key)) for key, value in raw.items()}
    if isinstance(raw, list | tuple):
        return [metadata(value, name) for value in raw]
    if not isinstance(raw, str):
        return raw
    clean, opening = text(raw), f'{name}: "'
    named = redact(f'{opening}{clean}"')
    return named[len(opening) :].removesuffix('"') if named.startswith(opening) else clean


def shorten(sentence: str, limit: int) -> str:
    return sentence if len(sentence) <= limit else sentence[: limit - 1].rsplit(" ", 1)[0] + "…"
