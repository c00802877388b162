"""The wiki's tool set."""

from collections.abc import Callable
from typing import Any

from anyio import to_thread
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, InputRequiredResult, TextContent, Tool, ToolAnnotations

from rotulus.interfaces.api import tools, wire
from rotulus.interfaces.api.target import Target
from rotulus.interfaces.mcp.errors import as_tool_errors


class WithWiki(MCPServer):
    """A server that has the five tools beside those that are added to it."""

    target_for: Callable[[Any], Target]

    async def list_tools(self) -> list[Tool]:
        own = [
            Tool(
                name=name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=ToolAnnotations(read_only_hint=not tool.operation.writes, open_world_hint=False),
            )
            for name, tool in tools.tools().items()
        ]
        return [*await super().list_tools(), *own]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        if name not in tools.tools():
            return await super().call_tool(name, arguments, context)

        def call() -> str:
            with as_tool_errors():
                return wire.encode(
                    tools.to_camel_case_json(tools.named(name).call(self.target_for(context), arguments))
                )

        return CallToolResult(content=[TextContent(type="text", text=await to_thread.run_sync(call))])
