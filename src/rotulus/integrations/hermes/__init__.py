"""Rotulus as Hermes's memory provider. `rotulus host install hermes` copies this folder into Hermes's plugins."""

import json
import uuid
from typing import Any
from urllib.parse import quote

from agent.memory_provider import MemoryProvider
from hermes_constants import get_hermes_home

from .link import Link


class RotulusProvider(MemoryProvider):  # type: ignore[misc]
    name = "rotulus"

    def __init__(self) -> None:
        # Not beside this file: a gateway imports it once, and serves several profiles.
        self._link = Link.from_folder(get_hermes_home() / "rotulus")
        self._session, self._writes = "", True
        self._tools: list[dict[str, Any]] | None = None

    def is_available(self) -> bool:
        return self._link is not None

    def initialize(self, session_id: str, **about: Any) -> None:
        self._session = session_id
        self._writes = (about.get("agent_context") or "primary") == "primary"  # no person speaks in any other
        if self._link:
            self._link.send_waiting()

    def on_session_switch(self, new_session_id: str, **_: Any) -> None:
        self._session = new_session_id

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        """Hermes routes calls by the first answer, so it never changes."""
        if self._tools is None:
            self._tools = [
                {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}
                for tool in (self._link.tools() if self._link else ())
            ]
        return self._tools

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **_: Any) -> str:
        assert self._link  # without one, no tool was offered
        answer = self._link.call(f"/local/memory/tools/{quote(tool_name, safe='')}", args)
        return json.dumps(answer, ensure_ascii=False)

    def system_prompt_block(self) -> str:
        return str(self._link.peek("/local/memory/digest").get("text") or "") if self._link else ""

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        if not self._link or not query.strip():
            return ""
        asked = self._event(session_id, user_message=query)
        return str(self._link.peek("/v1/hooks/pre_llm_call", asked).get("context") or "")

    def sync_turn(self, user_content: str, assistant_content: str, *, session_id: str = "") -> None:
        said = {"user_message": user_content, "assistant_response": assistant_content, "trace_id": uuid.uuid4().hex}
        self._post("/v1/hooks/post_llm_call", self._event(session_id, **said))

    def on_memory_write(self, action: str, target: str, content: str, metadata: dict[str, Any] | None = None) -> None:
        old = {"old_text": metadata["old_text"]} if metadata and metadata.get("old_text") else {}
        self._post("/local/memory/mirror", {"action": action, "target": target, "content": content, "metadata": old})

    def shutdown(self) -> None:
        if self._link:
            self._link.finish()

    def _event(self, session_id: str, **extra: str) -> dict[str, Any]:
        workspace = self._link.workspace if self._link else None
        return {"session_id": session_id or self._session, "extra": {"workspace_id": workspace, **extra}}

    def _post(self, path: str, body: dict[str, Any]) -> None:
        if self._link and self._writes:
            self._link.post(path, body)


def register(ctx: Any) -> None:
    ctx.register_memory_provider(RotulusProvider())
