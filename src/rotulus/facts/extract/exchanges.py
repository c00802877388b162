"""A conversation as exchanges: what the human said, and the work that followed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.limits import QUOTE_CHARS_MAX
from rotulus.core.values.steps import Action, Step, Voice
from rotulus.facts.extract.wording import PUSHBACK

_CONCESSION = re.compile(
    r"\W*(?:(?:ah|yes|oh)\W+)?(?:you(?:['’]re| are) (?:\w+ )?(?:right|correct)|good (?:catch|point)|my (?:mistake"
    r"|bad)|sorry|fair\b|understood)",
    re.I,
)


class Exchange(NamedTuple):
    prompt: Step | None  # the human's turn or the approved plan; None if the steps begin after it
    steps: list[Step]

    def edited(self) -> list[str]:
        return [path for step in self.steps if step.call and is_edit(step) for path in step.call.paths]

    def replies(self) -> list[Step]:
        return [step for step in self.steps if step.voice == Voice.AGENT and not step.subagent]

    def corrects(self) -> bool:
        """Whether the human began it by pushing back, or the agent by granting that the human was right."""
        if self.prompt is None or self.prompt.voice != Voice.HUMAN:
            return False
        conceded = any(_CONCESSION.match(reply.text) for reply in self.replies()[:1])
        return conceded or self.prompt.interrupts or bool(PUSHBACK.match(self.prompt.text))


def exchanges(steps: Sequence[Step]) -> list[Exchange]:
    found: list[Exchange] = []
    for step in steps:
        if step.voice in (Voice.HUMAN, Voice.PLAN) and not step.subagent:
            found.append(Exchange(step, []))
        elif found:
            found[-1].steps.append(step)
        else:
            found.append(Exchange(None, [step]))
    return found


def is_edit(step: Step) -> bool:
    call = step.call
    return call is not None and call.action == Action.EDIT and not call.failed and not call.declined


def evidence(step: Step, quote: str, weight: float) -> Evidence:
    quote = quote[:QUOTE_CHARS_MAX]
    return Evidence(Source.TURN, step.id, quote, step.at, step.voice, weight, step.conversation, branch=step.branch)
