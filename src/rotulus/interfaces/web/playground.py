"""`/playground`: what would be injected for a message and why, and a chat with the configured model."""

import os
from contextlib import ExitStack
from typing import Any

from starlette.responses import Response

from rotulus.core import credentials
from rotulus.core.values.errors import ModelUnavailable
from rotulus.core.values.workspaces import Principal
from rotulus.core.views import Turn
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.llm import client as models
from rotulus.people import conversations, injection, playground


@page("/playground")
def inspect(visit: PageRequest) -> Response:
    is_asked = bool(visit.given("q") or visit.given("mode"))
    return _shown(visit, injected=_injected(visit) if is_asked else None)


@page("/playground", "POST")
def chat(visit: PageRequest) -> Response:
    """The page holds the conversation, and nothing of it is stored unless that is ticked."""
    visit.chosen = visit.given("workspace") or None
    earlier = list(zip(("user", "assistant") * len(said := visit.every("said")), said, strict=False))
    message, is_loop = visit.given("q").strip(), visit.given("way") == "tools"
    if not message or visit.given("do") != "chat":
        return _shown(visit, said=earlier, injected=_injected(visit))
    saves, injected = bool(visit.given("save")) and not visit.given("as"), None if is_loop else _injected(visit)
    try:
        answer = playground.chat(
            *visit.at, [*earlier, ("user", message)],
            block=injected.block if injected else "", tools=_tools(visit, saves) if is_loop else None,
        )  # fmt: skip
    except ModelUnavailable as error:
        return _shown(visit, said=earlier, injected=injected, error=error)
    exchange = [("user", message), ("assistant", answer.text or "(no answer)")]
    if saves and not is_loop:
        turns = [Turn(id=os.urandom(8).hex(), speaker=speaker, text=text) for speaker, text in exchange]
        conversations.add(*visit.at, "playground", turns, "workspace")
        visit.site.chores.embed_soon(visit.principal, visit.workspace)
    return _shown(visit, said=[*earlier, *exchange], injected=injected, answer=answer)


def _reader(visit: PageRequest) -> Principal:
    if actor := visit.given("as").strip():
        return playground.as_agent(*visit.at, actor, visit.given("roles").replace(",", " ").split())
    return visit.principal


def _injected(visit: PageRequest) -> injection.Injection:
    reader = _reader(visit)._replace(read_only=True)  # so that trying it out does not count as recalling
    return injection.compose(visit.engine, reader, visit.workspace, visit.given("mode", "full"), visit.given("q"))


def _tools(visit: PageRequest, saves: bool) -> playground.Tools:
    from rotulus.interfaces.memory import Memory
    from rotulus.interfaces.memory_tools import ToolSet

    target = visit.target._replace(principal=_reader(visit)._replace(person=False, read_only=not saves))
    tools = ToolSet(Memory(target, None, ExitStack()), read_only=not saves)
    return playground.Tools([tool["function"] for tool in tools.chat], tools.call)


def _shown(visit: PageRequest, **values: Any) -> Response:
    engine, who, workspace = visit.at
    keys = credentials.keys(engine, who) if who.operator else []
    return visit.show(
        "playground",
        actors=sorted({key.actor for key in keys if not key.revoked}),
        has_model=models.is_set(engine, workspace.name),
        modes=injection.MODES,
        limits=playground,
        **{"injected": None, "said": [], "answer": None, "error": None} | values,
    )
