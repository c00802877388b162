"""The end of `init`: offering a model that reads the project's episodes in the background."""

from collections.abc import Callable

import click

from rotulus.core.engine import OWNER, Engine
from rotulus.core.workspaces import Project
from rotulus.interfaces.cli import render
from rotulus.project.llm_reading import offers, reader


def make(engine: Engine, project: Project, say: Callable[[str], None], *, may_ask: bool) -> bool:
    """Whether the user chose a model. Only a typed number chooses one."""
    need, found = offers.need(engine, OWNER, project), offers.found()
    if need:
        say(f"\n{need}")
    if not found:
        if need:
            say("No agent program or local model was found. `rotulus config set provider NAME` names an API.")
        return False
    say("\nA model can read past work for facts, now and in the background. It is sent redacted episodes.")
    for number, offer in enumerate(found, 1):
        say(f"  {number}. {_described(engine, project, offer)}")
    tokens, dollars = (engine.settings.get(name, project.workspace.name) for name in ("token-cap", "spending-cap"))
    say(f"It stops for the day at {int(tokens):,} tokens, or at ${float(dollars):.2f} where the price is known.")
    chosen = _choice(len(found)) if may_ask else 0
    if chosen:
        offers.accept(engine, project, found[chosen - 1])
    else:
        say("None was chosen, and nothing was spent. To choose one, run `rotulus init` without --yes.")
    return bool(chosen)


def _described(engine: Engine, project: Project, offer: offers.Offer) -> str:
    estimate = reader.estimate_all(engine, OWNER, project, offer.provider)
    size = f"{render.count(estimate.passages, 'episode')} so far, about {estimate.tokens:,} tokens"
    if offer.model:
        return f"{offer.provider} {offer.model}: {size}, free and on this machine"
    return f"{offer.provider}: {size}, from your plan or key"


def _choice(count: int) -> int:
    try:
        return int(click.prompt("Which one? 0 for none", default=0, type=click.IntRange(0, count), err=True))
    except click.Abort:
        return 0
