"""What our hooks and our MCP server look like in each agent's settings."""

import re
import shlex
import sys
from typing import Any

from rotulus.core.settings.config import SETTINGS
from rotulus.project.hooks.agents import AGENTS, EXIT
from rotulus.project.install.program import PORTABLE, Program

# The fields of a hook that say how to start Rotulus. The others are the user's to change.
COMMAND_FIELDS = ("command", "args", "commandWindows", "bash", "powershell")
_TIMEOUT_SECONDS, _EXIT_TIMEOUT_SECONDS = 5, 3  # Codex allows no more at exit
_WORD = r"""(?:[^\s'";&|]|'[^']*'|"[^"]*")++"""
_OUR_HOOK = re.compile(
    rf"(?=.*rotulus(?:\.exe)?['\"]? hook run )(?:& )?{_WORD}(?: -P -m rotulus)? hook run --agent [\w-]+"
    rf"(?: --event \w+)?(?: --home {_WORD})?(?: \|\| true|; exit 0)?",
    re.I,
)
# Gemini CLI and Copilot CLI keep from a server the variables that they take for unsafe, and Codex all but a few.
_SECRET_VARIABLES = (
    "ROTULUS_DATABASE_URL",
    "ROTULUS_PASSPHRASE",
    *(setting.variable for setting in SETTINGS.values() if setting.variable and setting.secret),
)
_VARIABLES = (
    *("ROTULUS_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "HF_HOME"),
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),  # the way to the keyring
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"),
    *_SECRET_VARIABLES,
    *(setting.variable for setting in SETTINGS.values() if setting.variable and not setting.secret),
)


def hook(name: str, event: str, program: Program) -> dict[str, Any]:
    agent = AGENTS[name]
    seconds = _EXIT_TIMEOUT_SECONDS if agent.events[event].moment == EXIT else _TIMEOUT_SECONDS
    words = program.hook_words(name, "" if agent.names_event else event)
    command = program.hook(name)
    if name == "windsurf":
        return {"command": command, "show_output": False}
    if name == "cursor":
        return {"command": command, "timeout": seconds}
    if name == "gemini":
        return {"name": "rotulus", "type": "command", "command": command, "timeout": seconds * 1000}
    if name == "copilot":
        shells = {"bash": program.for_sh(words), "powershell": program.for_powershell(words)}
        return {"type": "command", **shells, "timeoutSec": seconds}
    fields: dict[str, Any] = {"type": "command", "command": command}
    if name == "codex" and (sys.platform == "win32" or program == PORTABLE):
        fields["commandWindows"] = program.for_windows(words)
    elif sys.platform == "win32" and program != PORTABLE:  # Claude Code would choose between Git Bash and PowerShell
        fields |= {"command": words[0], "args": words[1:]}
    return fields | {"timeout": seconds}


def matcher(name: str, event: str) -> str:
    """The tools for which the event is to fire; empty if it is not a tool's."""
    tools = "|".join(AGENTS[name].tools_of(event))
    return f"^({tools})$" if tools and name in ("gemini", "cursor") else tools  # these two search within a name


def our_command(entry: object) -> str:
    """The command line of a hook, if it is ours. One that the user has built around ours is theirs."""
    if not isinstance(entry, dict):
        return ""
    line = str(entry.get("command") or entry.get("bash"))
    if isinstance(entry.get("args"), list):
        line = shlex.join([line, *map(str, entry["args"])])
    return line if _OUR_HOOK.fullmatch(line) else ""


def server(name: str, program: Program) -> dict[str, Any]:
    project = ["--project", "${workspaceFolder}"] if name == "cursor" else []  # it does not start a server there
    fields: dict[str, Any] = {"type": "stdio"} if name in ("claude-code", "cursor", "copilot") else {}
    fields |= {"command": program.words[0], "args": [*program.words[1:], "mcp", *project]}
    if name == "copilot":
        fields["tools"] = ["*"]
    if name == "codex":
        fields["env_vars"] = passed_variables(name)
    # Only the names are written, and the agent fills in the values.
    environment = {variable: f"${{{variable}:-}}" for variable in passed_variables(name) if name != "codex"}
    environment |= {"ROTULUS_HOME": program.home} if program.home else {}
    return fields | ({"env": environment} if environment else {})


def passed_variables(name: str) -> list[str]:
    """The variables that the agent gives to our server only if its settings name them."""
    return list({"codex": _VARIABLES, "gemini": _SECRET_VARIABLES, "copilot": _SECRET_VARIABLES}.get(name, ()))
