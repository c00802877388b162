"""Reading an event's fields, which each agent names in its own way."""

import json
import os
import sys

from rotulus.project.hooks.agents import EDIT, RUN, Agent

_PATH_FIELDS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file")
_OUTPUT_FIELDS = ("stdout", "stderr", "output", "llmContent", "textResultForLlm")
_PATCH_HEADINGS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_EXIT_CODE_MARKS = ("\nExit Code: ", "exit code ", "Process exited with code ")
OUTPUT_CHARS_MAX = 20_000


class ToolCall:
    def __init__(self, kind: str, arguments: object, folder: str) -> None:
        self.kind = kind
        self.folder = os.path.join(folder, text(arguments, "dir_path", "workdir", "cwd", "working_directory"))
        self.command = text(arguments, "command") if kind == RUN else ""
        self.paths = tuple(filter(None, [text(arguments, *_PATH_FIELDS)]))
        self.replaced = text(arguments, "old_string", "oldString", "old_str")  # the code that an edit replaces
        patch = arguments if isinstance(arguments, str) else text(arguments, "command", "patchText", "input", "patch")
        if (kind == EDIT and not self.paths) or ("apply_patch" in self.command and "*** Begin Patch" in patch):
            self._read_patch(patch)

    def _read_patch(self, patch: str) -> None:
        lines = patch.splitlines()
        self.paths = tuple(line.partition(": ")[2].strip() for line in lines if line.startswith(_PATCH_HEADINGS))
        self.replaced = "\n".join(line for line in lines if line.startswith(("@@", "-", " ")))


class Payload:
    def __init__(self, agent: Agent, fields: dict[str, object]) -> None:
        self.agent, self.fields = agent, fields
        self.event = self.text("hook_event_name", "agent_action_name")
        # The id that the agent's transcript has too. A subagent's events carry its parent's.
        self.conversation = self.text("conversation_id", "session_id", "sessionId")
        self.subagent = self.text("agent_id", "agentName")

    def text(self, *names: str) -> str:
        return text(self.fields, *names)

    @property
    def project_folder(self) -> str:
        """Where the conversation began, if the agent tells: it may since have looked into another project."""
        root = self._window_folder()
        return root or os.environ.get(self.agent.folder_variable, "") or self.text("cwd") or os.getcwd()

    def _window_folder(self) -> str:
        """Of an editor window's folders, the one that the call works in, or else the first."""
        given = self.fields.get("workspace_roots")
        roots = [_native(root) for root in given if isinstance(root, str)] if isinstance(given, list) else []
        if len(roots) > 1:
            arguments = self._structured("tool_input", "toolArgs")
            path = text(arguments, "file_path", "path", "working_directory") or self.text("cwd")
            path = os.path.join(os.path.normpath(os.path.join(self.text("cwd") or roots[0], path)), "")
            holding = (root for root in roots if path.startswith(os.path.join(os.path.normpath(root), "")))
            return max(holding, key=len, default=roots[0])
        return roots[0] if roots else ""

    @property
    def transcript(self) -> str:
        return self.text("transcript_path", "transcriptPath") or text(self.fields.get("tool_info"), "transcript_path")

    @property
    def is_from_system(self) -> bool:
        """Whether the prompt is the agent's own notice, such as that a background task has ended."""
        return self.text("source") == "system" or self.text("prompt").startswith("<task-notification>")

    @property
    def is_unattended(self) -> bool:
        return self.text("permission_mode") in ("bypassPermissions", "dontAsk")

    def tool_call(self) -> ToolCall | None:
        """None for a tool that neither runs a command nor touches a file."""
        folder, name = self.text("cwd") or self.project_folder, self.text("tool_name", "toolName")
        if not name and self.text("command"):  # Cursor's event for a shell command
            return ToolCall(RUN, {"command": self.text("command")}, folder)
        if name not in self.agent.tools:
            return None
        return ToolCall(self.agent.tools[name], self._structured("tool_input", "toolArgs"), folder)

    def outcome(self) -> tuple[str, bool | None]:
        """Both ends of a command's output, and whether its exit code tells of a failure; None if it is not known."""
        result = self._structured("tool_response", "tool_output", "toolResult")
        error = result.get("error") if isinstance(result, dict) else None
        parts = [self.text("error"), *(text(result, name) for name in _OUTPUT_FIELDS), text(error, "message")]
        output = _cleaned(result) if isinstance(result, str) else "\n".join(filter(None, parts))
        half = OUTPUT_CHARS_MAX // 2
        output = output if len(output) <= OUTPUT_CHARS_MAX else f"{output[:half]}\n{output[-half:]}"
        if error:
            return output, True
        if isinstance(result, dict) and isinstance(result.get("exitCode"), int):
            return output, result["exitCode"] != 0
        if isinstance(result, dict) and "stdout" in result:  # Claude Code has another event for a failure
            return output, False
        return output, _reported_failure(output)

    def _structured(self, *names: str) -> object:
        """The first name is Claude Code's. Under the others, an object may come as a string of JSON."""
        value = next((self.fields[name] for name in names if name in self.fields), None)
        if isinstance(value, str) and value.startswith("{") and names[0] not in self.fields:
            try:
                return json.loads(value)
            except ValueError:
                return value
        return value


def text(fields: object, *names: str) -> str:
    """The first of these fields that holds text."""
    for name in names:
        if isinstance(fields, dict) and isinstance(value := fields.get(name), str) and value:
            return _cleaned(value)
    return ""


def _native(root: str) -> str:
    """On Windows, Cursor writes a slash before the drive."""
    return root.lstrip("/") if sys.platform == "win32" and root[2:3] == ":" else root


def _cleaned(value: str) -> str:
    return value.encode(errors="replace").decode().replace("\0", "")


def _reported_failure(output: str) -> bool | None:
    """Some agents write the exit code into the output, at its start or its end."""
    ends = f"{output[:200]}\n{output[-300:]}"
    for mark in _EXIT_CODE_MARKS:
        code = ends.rpartition(mark)[2][:1] if mark in ends else ""
        if code.isdigit():
            return code != "0"
    return None
