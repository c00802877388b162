"""OpenCode has plugins in place of hooks. Ours is one file, which also registers the MCP server."""

import json
import re
from pathlib import Path
from typing import Any

from rotulus.core.values.errors import InvalidInput
from rotulus.project.hooks.agents import AGENTS
from rotulus.project.install.file_edits import Draft
from rotulus.project.install.program import Program

NAME = "opencode"
_SETTINGS = re.compile(r"^const SETTINGS = (\{.*\})\r?$", re.MULTILINE)
_PURPOSE = "hooks, MCP server"


def connect(draft: Draft, program: Program) -> None:
    if draft.text and not _is_ours(draft):
        raise InvalidInput(f"{draft.path} is not Rotulus's plugin.", hint="Nothing was changed. Rename that file.")
    environment = {"environment": {"ROTULUS_HOME": program.home}} if program.home else {}
    server = {"type": "local", "command": [*program.words, "mcp"], **environment}
    draft.edit(_plugin({"hook": program.hook_words(NAME), "server": server}), _PURPOSE)


def disconnect(draft: Draft) -> None:
    if _is_ours(draft):
        draft.edit("", _PURPOSE)


def installed(draft: Draft) -> tuple[list[str], bool]:
    """The words of the plugin's hook command, if there is a plugin, and whether it is this version's."""
    found = _SETTINGS.search(draft.text) if _is_ours(draft) else None
    if found is None:
        return [], False
    try:
        settings = json.loads(found[1])
        return settings["hook"], _plugin(settings).splitlines() == draft.text.splitlines()
    except (ValueError, KeyError):
        raise InvalidInput(f"In {draft.path}, SETTINGS cannot be read.") from None


def _is_ours(draft: Draft) -> bool:
    return draft.text.startswith("// Written by `rotulus hook install`")


def _plugin(settings: dict[str, Any]) -> str:
    template = Path(__file__).with_name("opencode_plugin.js").read_text(encoding="utf-8")
    line = f"const SETTINGS = {json.dumps(settings | {'tools': list(AGENTS[NAME].tools)})}"
    return _SETTINGS.sub(lambda _: line, template)
