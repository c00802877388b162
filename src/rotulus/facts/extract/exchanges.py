"""Evidence that quotes a step of a conversation."""

from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.limits import QUOTE_CHARS_MAX
from rotulus.core.values.steps import Step

REPEATED = 0.4  # the weight of what is believed once two conversations show it
SUGGESTED = 0.2  # the weight of what only a person can make believed, however often it is said


def evidence(step: Step, quote: str, weight: float, rule: str = "") -> Evidence:
    """`rule` names the rule that picked these words."""
    quote, origin = quote[:QUOTE_CHARS_MAX], step.conversation
    return Evidence(Source.TURN, step.id, quote, step.at, step.voice, weight, origin, branch=step.branch, rule=rule)
