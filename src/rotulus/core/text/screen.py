"""The filter for all text that is stored, logged or sent to a model."""

import re
from bisect import bisect
from collections.abc import Mapping
from typing import Any

from rotulus.core.text.secrets import redact
from rotulus.core.values.claims import Claim
from rotulus.core.values.limits import FACT_CHARS_MAX, QUOTE_CHARS_MAX, TURN_CHARS_MAX
from rotulus.core.values.steps import Step

_MARGIN_CHARS = 10_000
_PRIVATE_TAG = re.compile(r"<(/?)private\s*>", re.I)
_OWN_OUTPUT = re.compile(
    r"<!-- rotulus:begin -->.*?(?:<!-- rotulus:end -->|\Z)|<(rotulus[\w-]*)[^<>]{0,200}>.*?(?:</\1>|\Z)", re.S
)
# Terminal escapes, controls, half characters, and the marks that hide text or turn it around.
_UNSEEN = re.compile(
    "\x1b\\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u200b\u202a-\u202e\u2066-\u2069\ufeff"
    "\U000e0000-\U000e007f]"
)


def text(raw: str) -> str:
    """Remove secrets, text marked as private, Rotulus's own output and invisible characters."""
    clean = _UNSEEN.sub("", raw)
    if "<" in clean:
        clean = _OWN_OUTPUT.sub("", _without_private(clean))
    return redact(clean)


def document(raw: str) -> str:
    """As `text`, for a file. Logs and code have lone `<private>` tags, so only a pair hides text."""
    clean = _UNSEEN.sub("", raw)
    if "<" in clean:
        clean = _OWN_OUTPUT.sub("", _without_private_pairs(clean))
    return redact(clean)


def _without_private_pairs(raw: str) -> str:
    """Each closing tag ends the nearest open one. `<Private>` is a component's name."""
    kept, opened, done = list[str](), list[int](), 0
    for tag in (tag for tag in _PRIVATE_TAG.finditer(raw) if "Private" not in tag[0]):
        if not tag[1]:
            kept.append(raw[done : tag.start()])
            opened.append(len(kept))
            done = tag.start()
        elif opened:
            del kept[opened.pop() :]
            done = tag.end()
    return "".join(kept) + raw[done:]


def _without_private(raw: str) -> str:
    """Spans nest. An unclosed one runs to the end, and a lone closing tag, whose opening was cut, from the start."""
    tags = list(_PRIVATE_TAG.finditer(raw))
    fences = [fence.start() for fence in re.finditer("```", raw)] if tags else []
    last_closing = max((tag.start() for tag in tags if tag[1]), default=-1)
    kept, done, depth = list[str](), 0, 0
    for tag in tags:
        quoted = raw[tag.start() - 1 : tag.start()] == "`" or bisect(fences, tag.start()) % 2 == 1
        if not tag[1] and (not quoted or tag.start() < last_closing):
            kept += [] if depth else [raw[done : tag.start()]]
            depth += 1
        elif tag[1] and (depth or not quoted):
            kept, depth, done = kept if depth else [], max(depth - 1, 0), tag.end()
    return "".join(kept) + ("" if depth else raw[done:])


def step(raw: Step) -> Step:
    call = raw.call._replace(command=text(raw.call.command)) if raw.call and raw.call.command else raw.call
    return raw._replace(text=_ends_of(raw.text) if len(raw.text) > TURN_CHARS_MAX else text(raw.text), call=call)


def _ends_of(raw: str) -> str:
    """Screened with a margin, so that the cut cannot leave half a secret that is no longer recognised."""
    raw, kept = _without_private(raw), TURN_CHARS_MAX // 2 - 10
    if len(raw) <= TURN_CHARS_MAX:
        return text(raw)
    wider = kept + _MARGIN_CHARS
    return f"{text(raw[:wider])[:kept]}\n[…]\n{text(raw[-wider:])[-kept:]}"


def claim(raw: Claim) -> Claim:
    return raw._replace(
        text=shorten(" ".join(text(raw.text).split()), FACT_CHARS_MAX),
        subject=text(raw.subject),
        predicate=text(raw.predicate) if raw.about else raw.predicate,
        # A memory's slot is made of its words, which may be parts of a secret.
        slot="" if raw.about and any(text(item.quote) != item.quote for item in raw.evidence) else raw.slot,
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
