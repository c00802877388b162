"""Turning what was said and done into claims, with no model.

An extractor is a plugin in the entry point group `rotulus.extractors`: a function like `claims`, which is given
consecutive, redacted steps of one conversation and today's code. It must give the same claims for the same input.
"""

from collections.abc import Callable, Iterable, Sequence

from rotulus.core import plugin_loader, set_aside
from rotulus.core.values.claims import BELIEF, Claim
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract.exchanges import REPEATED, evidence
from rotulus.facts.extract.signs import looks_injected
from rotulus.facts.extract.statements import statement

__all__ = ["Extractor", "claims", "claims_of", "looks_injected", "statement"]

Extractor = Callable[[Sequence[Step], Checkout], Iterable[Claim]]


def claims_of(step: Step, text: str, *, quote: str = "", sure: bool = True) -> list[Claim]:
    """For a plugin: `text` as a fact that rests on these words of the step. Unless it is `sure`, it is proposed."""
    quote = quote or text
    if step.voice is Voice.TOOL or quote not in step.text or len(text) > FACT_CHARS_MAX:
        return []
    return statement(text, evidence(step, quote, BELIEF if sure else REPEATED, "a plugin"))


def claims(steps: Sequence[Step], checkout: Checkout) -> list[Claim]:
    """What every extractor finds in consecutive steps of one conversation."""
    extractors: dict[str, Extractor] = plugin_loader.load("rotulus.extractors")
    return [claim for name, extract in extractors.items() for claim in _found_by(name, extract, steps, checkout)]


def _found_by(name: str, extract: Extractor, steps: Sequence[Step], checkout: Checkout) -> list[Claim]:
    """A step on which the extractor fails teaches nothing, and the others still do."""
    found, failed = set_aside.in_halves(steps, lambda some: list(extract(some, checkout)))
    if failed:
        which = set_aside.names([step.id for step, _ in failed])
        set_aside.tell(f"the turns on which the extractor {name} fails ({which})", failed[0][1])
    return [claim for some in found for claim in some]
