"""Rotulus's errors, in the form that reaches an agent with their message."""

from collections.abc import Iterator
from contextlib import contextmanager

from mcp.server.mcpserver.exceptions import ToolError

from rotulus.core.values.errors import RotulusError


@contextmanager
def as_tool_errors() -> Iterator[None]:
    try:
        yield
    except RotulusError as error:
        raise ToolError(str(error)) from error
