"""Anthropic's memory tool, with its files kept as documents. No path ever reaches a file system."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool

from rotulus.core.values.errors import NotFound, RotulusError
from rotulus.integrations.core import resolve_memory
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory

ROOT = "/memories"
_EMPTY = "(empty)"  # a document needs some text


class RotulusMemoryTool(BetaAbstractMemoryTool):
    def __init__(self, memory: Memory | AsyncMemory | None = None, *, workspace: str | None = None) -> None:
        super().__init__()
        self._memory = resolve_memory(memory, workspace)

    def execute(self, command: Any) -> Any:
        try:
            return super().execute(command)
        except RotulusError as error:
            raise ToolError(str(error)) from error

    def view(self, command: Any) -> str:
        path = _checked(command.path)
        if (text := self._read(path)) is None:
            files = self._files(path, must_exist=path != ROOT)
            return "\n".join([f"Files in {path}:", *files]) if files else f"{path} is empty."
        lines = text.splitlines()
        first, last = command.view_range or (1, -1)
        shown = list(enumerate(lines, 1))[max(first, 1) - 1 : None if last == -1 else last]
        return "\n".join([f"{path}, with line numbers:", *(f"{number:6}\t{line}" for number, line in shown)])

    def create(self, command: Any) -> str:
        path = _checked(command.path)
        self._require_free(path, may_be_a_file=True)
        self._write(path, command.file_text)
        return f"Wrote {path}."

    def str_replace(self, command: Any) -> str:
        path, text = self._file(command.path)
        if (count := text.count(command.old_str) if command.old_str else 0) != 1:
            raise ToolError(f"old_str must stand exactly once in {path}, and it stands there {count} times.")
        self._write(path, text.replace(command.old_str, command.new_str or ""))
        return f"Changed {path}."

    def insert(self, command: Any) -> str:
        path, text = self._file(command.path)
        lines = text.splitlines()
        if not 0 <= command.insert_line <= len(lines):
            raise ToolError(f"insert_line must be from 0 to {len(lines)}.")
        lines.insert(command.insert_line, command.insert_text.removesuffix("\n"))
        self._write(path, "\n".join(lines) + "\n")
        return f"Changed {path}."

    def delete(self, command: Any) -> str:
        if (path := _checked(command.path)) == ROOT:
            raise ToolError(f"{ROOT} itself cannot be deleted.")
        for file in self._files(path):
            self._memory.delete_document(file)
        return f"Deleted {path}."

    def rename(self, command: Any) -> str:
        old, new = _checked(command.old_path), _checked(command.new_path)
        if f"{new}/".startswith(f"{old}/"):
            raise ToolError(f"{old} cannot be moved into itself.")
        self._require_free(new, may_be_a_file=False)
        for file in self._files(old):
            self._write(new + file.removeprefix(old), self._file(file)[1])
            self._memory.delete_document(file)
        return f"Renamed {old} to {new}."

    def clear_all_memory(self) -> str:
        for file in self._files(ROOT, must_exist=False):
            self._memory.delete_document(file)
        return f"{ROOT} is empty."

    def _files(self, path: str, *, must_exist: bool = True) -> list[str]:
        """The file at the path, or those under it."""
        refs = (document.ref or "" for document in self._memory.documents())
        found = sorted(ref for ref in refs if f"{ref}/".startswith(f"{path}/"))
        if must_exist and not found:
            raise ToolError(f"{path} does not exist.")
        return found

    def _require_free(self, path: str, *, may_be_a_file: bool) -> None:
        for file in self._files(ROOT, must_exist=False):
            if file.startswith(f"{path}/") or path.startswith(f"{file}/") or (file == path and not may_be_a_file):
                raise ToolError(f"{file} is in the way of {path}.")
        if path == ROOT:
            raise ToolError(f"{ROOT} is a folder.")

    def _file(self, given: str) -> tuple[str, str]:
        if (text := self._read(path := _checked(given))) is None:
            raise ToolError(f"There is no file {path}.")
        return path, text

    def _read(self, path: str) -> str | None:
        try:
            text = self._memory.document(path).content or ""
        except NotFound:
            return None
        return "" if text == _EMPTY else text

    def _write(self, path: str, text: str) -> None:
        """They are the model's own words, so no memory about the user is learned from them."""
        self._memory.add_document(text if text.strip() else _EMPTY, ref=path, title=path, format="text", learn=False)


def _in_a_thread(name: str) -> Callable[..., Coroutine[Any, Any, Any]]:
    async def call(self: "AsyncRotulusMemoryTool", *command: Any) -> Any:
        return await asyncio.to_thread(getattr(self._tool, name), *command)

    return call


class AsyncRotulusMemoryTool(BetaAsyncAbstractMemoryTool):
    def __init__(self, memory: Memory | AsyncMemory | None = None, *, workspace: str | None = None) -> None:
        super().__init__()
        self._tool = RotulusMemoryTool(memory, workspace=workspace)

    execute, clear_all_memory = _in_a_thread("execute"), _in_a_thread("clear_all_memory")
    view, create, insert = _in_a_thread("view"), _in_a_thread("create"), _in_a_thread("insert")
    str_replace, delete, rename = _in_a_thread("str_replace"), _in_a_thread("delete"), _in_a_thread("rename")


def _checked(path: str) -> str:
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if not path.startswith("/") or parts[:1] != [ROOT[1:]] or ".." in parts or "\\" in path:
        raise ToolError(f"A path must lie under {ROOT}.")
    return "/" + "/".join(parts)
