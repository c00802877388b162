"""One tool and one prompt, by which the agent reads past sessions for Rotulus."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel

from rotulus.core.engine import Engine
from rotulus.core.text import delimit
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.interfaces.mcp import skill
from rotulus.interfaces.mcp.errors import as_tool_errors

if TYPE_CHECKING:
    from rotulus.project.llm_reading.by_agent import Learning


class Fact(BaseModel):
    quote: str
    text: str
    kind: str = "note"
    important: bool = False
    everywhere: bool = True
    action: str = "add"
    ids: list[str] = []
    paths: list[str] = []
    commands: list[str] = []


def add_to(server: MCPServer, engine: Engine, agent: Principal, project: Callable[[bool], Project]) -> None:
    learning: Learning | None = None
    one_at_a_time = threading.Lock()

    @server.tool(annotations=ToolAnnotations(destructive_hint=False, open_world_hint=False), structured_output=False)
    def learn_from_passages(batch: str = "", facts: list[Fact] = []) -> str:  # noqa: B006 - a schema's default
        """Only when asked to learn from past sessions. Call with no arguments for a batch of episodes; then with its
        id and the facts that you found, for the next."""
        from rotulus.project.llm_reading.by_agent import GUIDANCE, Finding, Learning

        nonlocal learning
        with one_at_a_time, as_tool_errors():
            if not batch and not facts:
                learning, said = Learning(engine, agent, project(True)), GUIDANCE
            elif learning is None:
                raise InvalidInput("No batch is out.", hint="Call this with no arguments first.")
            else:
                taken = learning.answer(batch, [Finding(**fact.model_dump()) for fact in facts])
                kept = ", ".join(f"{number} {state}" for state, number in Counter(taken.facts.values()).items())
                dropped = [f'Dropped "{delimit.escape(one.text[:80])}": {one.why}.' for one in taken.dropped]
                if any(one.is_mendable for one in taken.dropped):
                    dropped.append(f"To mend any, call again with the batch {batch} and those facts alone.")
                said = "\n".join([f"Kept: {kept or 'none'}.", *dropped])
            out = learning.next_batch()
        if out is None:
            return f"{said} No episodes are left." if batch else "No episodes are left to read."
        closing = f'Answer with batch="{out.id}" and your facts, even if there are none. {out.left} episodes follow.'
        return f"<rotulus-learn>\n{said}\n{out.episodes}\n{closing}\n</rotulus-learn>"

    @server.prompt()
    def learn() -> str:
        """Read the best episodes of past sessions, and add what lasts to the project's memory."""
        return skill.body()
