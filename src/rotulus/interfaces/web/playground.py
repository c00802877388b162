"""`/playground`: what would be injected for a message or told by a hook, and why; and a chat with a model."""

import os
from contextlib import ExitStack
from typing import Any

from starlette.responses import Response

from rotulus.core import credentials
from rotulus.core.values.errors import ModelUnavailable
from rotulus.core.values.records import personal
from rotulus.core.values.workspaces import Principal
from rotulus.core.views import Turn
from rotulus.interfaces.web.actions import Done, action
from rotulus.interfaces.web.outcomes import Sentence
from rotulus.interfaces.web.rendering import counted
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.llm import client as models
from rotulus.people import conversations, injection, playground
from rotulus.project.delivery import briefs


@page("/playground")
def inspect(request: PageRequest) -> Response:
    values = dict(request.outcome.values)
    request.form = values.pop("form", request.form)
    if "injected" not in values and (request.given("q") or request.given("mode")):
        values["injected"] = _injected(request)
    return _shown(request, **values)


@action("/playground", unversioned="It stores only new turns, and only on request.")
def chat(request: PageRequest) -> Done:
    """The page holds the conversation, which is stored only if that is ticked, and then for its author alone."""
    request.chosen = request.given("workspace") or None
    earlier = list(zip(("user", "assistant") * len(said := request.every("said")), said, strict=False))
    message, is_loop = request.given("q").strip(), request.given("way") == "tools"
    if not message or request.given("do") != "chat":
        return Done("/playground#result", values={"form": request.form, "said": earlier})
    saves, injected = bool(request.given("save")) and not request.given("as"), None if is_loop else _injected(request)
    try:
        answer = playground.chat(
            *request.at, [*earlier, ("user", message)],
            block=injected.block if injected else "", tools=_tools(request, saves) if is_loop else None,
        )  # fmt: skip
    except ModelUnavailable as error:
        return Done("/playground", values={"form": request.form, "said": earlier, "error": error})
    exchange = [("user", message), ("assistant", answer.text or "(no answer)")]
    sentences = []
    if saves and not is_loop:
        turns = [Turn(id=os.urandom(8).hex(), speaker=speaker, text=text) for speaker, text in exchange]
        added = conversations.add(*request.at, "playground", turns, personal(request.principal.actor).visibility)
        sentences.append(Sentence(f"Stored {counted(added, 'turn')}, for you alone."))
        request.site.maintenance.embed_soon(request.principal, request.workspace)
    values = {"form": request.form, "said": [*earlier, *exchange], "injected": injected, "answer": answer}
    return Done("/playground", sentences=sentences, values=values)


@page("/playground/hooks")
def preview(request: PageRequest) -> Response:
    request.form = request.outcome.values.get("form", request.form)
    moment, subject, found = request.given("moment", "prompt"), request.given("q"), None
    if subject.strip():
        at = request.engine, request.principal, request.project
        found = briefs.preview(*at, moment, subject, request.given("output"), request.given("task"))
    return request.show("preview", found=found, moment=moment)


@action("/playground/hooks", unversioned="It stores nothing. It is a POST so that no address holds what was pasted.")
def ask_for_preview(request: PageRequest) -> Done:
    return Done("/playground/hooks#result", values={"form": request.form})


def _reader(request: PageRequest) -> Principal:
    if actor := request.given("as").strip():
        return playground.as_agent(*request.at, actor, request.given("roles").replace(",", " ").split())
    return request.principal


def _injected(request: PageRequest) -> injection.Injection:
    reader = _reader(request)._replace(read_only=True)  # so that trying it out does not count as recalling
    return injection.compose(
        request.engine, reader, request.workspace, request.given("mode", "full"), request.given("q")
    )


def _tools(request: PageRequest, saves: bool) -> playground.Tools:
    from rotulus.interfaces.memory import Memory
    from rotulus.interfaces.memory_tools import ToolSet

    target = request.target._replace(principal=_reader(request)._replace(person=False, read_only=not saves))
    tools = ToolSet(
        Memory(target, None, ExitStack()), read_only=not saves, visibility=personal(request.principal.actor).visibility
    )
    return playground.Tools([tool["function"] for tool in tools.chat], tools.call)


def _shown(request: PageRequest, **values: Any) -> Response:
    engine, who, workspace = request.at
    keys = credentials.keys(engine, who) if who.operator else []
    return request.show(
        "playground",
        actors=sorted({key.actor for key in keys if not key.revoked}),
        has_model=models.is_set(engine, workspace.name),
        modes=injection.MODES,
        limits=playground,
        **{"injected": None, "said": [], "answer": None, "error": None} | values,
    )
