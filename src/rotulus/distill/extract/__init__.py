"""Turning what was said and done into claims, with no model.

An extractor is a plugin in the entry point group `rotulus.extractors`: a function like `claims`, which is given
consecutive, redacted steps of one conversation and today's code. It must give the same claims for the same input.
"""

from collections.abc import Callable, Iterable, Sequence

from rotulus.distill.extract.signs import looks_injected
from rotulus.distill.extract.statements import statement
from rotulus.model.claims import Claim
from rotulus.model.steps import Step
from rotulus.sources import plugins
from rotulus.sources.checkout import Checkout

__all__ = ["Extractor", "claims", "looks_injected", "statement"]

Extractor = Callable[[Sequence[Step], Checkout], Iterable[Claim]]


def claims(steps: Sequence[Step], checkout: Checkout) -> list[Claim]:
    """What every extractor finds in consecutive steps of one conversation."""
    extractors: Iterable[Extractor] = plugins.load("rotulus.extractors").values()
    return [claim for extract in extractors for claim in extract(steps, checkout)]
