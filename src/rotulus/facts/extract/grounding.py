"""Which of the paths and symbols that a sentence relies on are in today's code."""

from collections.abc import Iterable
from typing import NamedTuple

from rotulus.core.values.claims import Anchor, AnchorKind
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract.references import ANCHORS_MAX, references


class Grounding(NamedTuple):
    held: tuple[Anchor, ...] = ()  # there today
    lost: tuple[Anchor, ...] = ()  # relied on, and not in the code


def ground(texts: Iterable[str], checkout: Checkout) -> dict[str, Grounding]:
    """A path that the repository never had is not lost: it may be ignored by git, or belong to another program."""
    named = {text: [found.anchor for found in references(text) if found.relied_on] for text in texts}
    if not checkout.has_code:
        return dict.fromkeys(named, Grounding())
    wanted = {anchor for anchors in named.values() for anchor in anchors}
    symbols = {anchor for anchor in wanted if anchor.kind == AnchorKind.SYMBOL}
    there = checkout.symbols(anchor.name for anchor in symbols)
    verdicts = checkout.check(wanted - symbols) | {anchor: anchor.name in there for anchor in symbols}
    return {
        text: Grounding(
            tuple(anchor for anchor in anchors if verdicts[anchor])[:ANCHORS_MAX],
            tuple(anchor for anchor in anchors if verdicts[anchor] is False),
        )
        for text, anchors in named.items()
    }
