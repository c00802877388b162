"""Our hooks and our MCP server in an agent's settings. Whatever else is there stays as it is."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from rotulus.core.text import structured
from rotulus.core.values.errors import InvalidInput
from rotulus.project.hooks.agents import AGENTS, EXIT
from rotulus.project.install import jsonc
from rotulus.project.install.file_edits import Draft, Drafts
from rotulus.project.install.jsonc import Key
from rotulus.project.install.program import Program
from rotulus.project.transcripts.locations import agent_home, app_settings

_SERVER = "rotulus"
_WORD = r"""(?:[^\s'";&|]|'[^']*'|"[^"]*")++"""
_OUR_HOOK = re.compile(
    rf"(?=.*rotulus(?:\.exe)?['\"]? hook run )(?:& )?{_WORD}(?: -P -m rotulus)? hook run --agent [\w-]+"
    rf"(?: --home {_WORD})?(?: \|\| true)?",
    re.I,
)
_OUR_ARGUMENTS = re.compile(r"(?:-P -m rotulus )?mcp(?: --project \$\{workspaceFolder\})?")
_PROGRAMS = {"claude-code": "claude", "cursor": "cursor-agent"}
_TIMEOUT_SECONDS, _EXIT_TIMEOUT_SECONDS = 5, 3  # Codex allows no more at exit
_MEND = "Nothing was changed. Correct the file, or leave this agent out by naming the others with --agent."


class Files(NamedTuple):
    hooks: Path
    mcp: Path | None


class Present(NamedTuple):
    commands: dict[str, str]  # by event
    server: bool
    disabled: bool  # the user has turned all hooks off in the agent


def is_in_use(name: str) -> bool:
    desktop = name == "cursor" and (app_settings() / "Cursor").is_dir()
    return desktop or _user_folder(name).is_dir() or shutil.which(_PROGRAMS.get(name, name)) is not None


def has_plugin(name: str, root: Path) -> bool:
    """Whether Rotulus's plugin is on in Claude Code, which brings the hooks and the server with it."""
    if name != "claude-code":
        return False
    own, shared = files(name, None).hooks, files(name, root).hooks
    enabled: dict[str, Any] = {}
    for path in (own, shared, shared.with_name("settings.local.json")):
        enabled.update(_members(_document(_draft(Drafts(), name, path)).get("enabledPlugins"), dict))
    return any(plugin.partition("@")[0] == _SERVER and is_on is True for plugin, is_on in enabled.items())


def files(name: str, root: Path | None) -> Files:
    """The project's own, which get committed; with no root, the user's."""
    agent = AGENTS[name]
    folder = root / agent.folder if root else _user_folder(name)
    if name == "claude-code":
        mcp = root / ".mcp.json" if root else agent_home("CLAUDE_CONFIG_DIR") / agent.mcp_file
        return Files(folder / agent.hooks_file, mcp)
    return Files(folder / agent.hooks_file, folder / agent.mcp_file if agent.mcp_file else None)


def connect(drafts: Drafts, name: str, where: Files, program: Program) -> None:
    hooks = _draft(drafts, name, where.hooks)
    _put_hooks(hooks, name, program.hook(name))
    if where.mcp:
        _put_server(_draft(drafts, name, where.mcp), _server(name, program))


def disconnect(drafts: Drafts, name: str, where: Files) -> None:
    hooks = _draft(drafts, name, where.hooks)
    while found := next(_our_hooks(_document(hooks)), None):
        _remove(hooks, found[0], "hooks")
    if where.mcp:
        draft = _draft(drafts, name, where.mcp)
        if _is_our_server(_servers(draft).get(_SERVER)):
            _remove(draft, (_table(draft), _SERVER), "MCP server")


def present(name: str, where: Files) -> Present:
    drafts = Drafts()
    settings = _document(_draft(drafts, name, where.hooks))
    other = _draft(drafts, name, where.mcp) if where.mcp else None
    switches = (
        settings.get("disableAllHooks") is True,
        _at(settings, ("hooksConfig", "enabled")) is False,
        other is not None and name == "codex" and _at(_document(other), ("features", "hooks")) is False,
    )
    commands = {str(path[1]): hook["command"] for path, hook in _our_hooks(settings)}
    return Present(commands, other is None or _SERVER in _servers(other), any(switches))


def _user_folder(name: str) -> Path:
    if name == "gemini":
        return agent_home("GEMINI_CLI_HOME") / ".gemini"
    if name == "windsurf":
        return Path.home() / ".codeium" / "windsurf"
    variable = {"claude-code": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}.get(name, "")
    return agent_home(variable, AGENTS[name].folder)


def _draft(drafts: Drafts, name: str, path: Path) -> Draft:
    return drafts.of(path, AGENTS[name].title, 0o600 if path.name == ".claude.json" else 0o644)


def _put_hooks(draft: Draft, name: str, command: str) -> None:
    agent = AGENTS[name]
    if name == "cursor" and "version" not in _document(draft):
        _put(draft, ("version",), 1, "hooks")
    _expect(draft, ("hooks",), dict)
    for event, moment in agent.events.items():
        listed = _expect(draft, ("hooks", event), list)
        ours = [(path, hook) for path, hook in _our_hooks(_document(draft)) if path[1] == event]
        for path, _ in reversed(ours[1:]):
            _remove(draft, path, "hooks")
        if not ours:
            hook = _hook(name, command, _EXIT_TIMEOUT_SECONDS if moment == EXIT else _TIMEOUT_SECONDS)
            _put(draft, ("hooks", event, len(listed)), hook if agent.flat else {"hooks": [hook]}, "hooks")
        elif ours[0][1]["command"] != command:
            _put(draft, (*ours[0][0], "command"), command, "hooks")


def _hook(name: str, command: str, seconds: int) -> dict[str, object]:
    if name == "windsurf":
        return {"command": command, "show_output": False}
    if name == "cursor":
        return {"command": command, "timeout": seconds}
    if name == "gemini":
        return {"name": "rotulus", "type": "command", "command": command, "timeout": seconds * 1000}
    return {"type": "command", "command": command, "timeout": seconds}


def _our_hooks(settings: dict[str, Any]) -> Iterator[tuple[tuple[Key, ...], dict[str, Any]]]:
    """A command that the user has built around ours is theirs."""
    for event, listed in _members(settings.get("hooks"), dict):
        for index, entry in _members(listed, list):
            grouped = [(("hooks", place), hook) for place, hook in _members(_at(entry, ("hooks",)), list)]
            alone: list[tuple[tuple[Key, ...], Any]] = [((), entry)]
            for inner, hook in grouped or alone:
                if _OUR_HOOK.fullmatch(str(_at(hook, ("command",)))):
                    yield ("hooks", event, index, *inner), hook


def _server(name: str, program: Program) -> dict[str, Any]:
    # Cursor does not start a server in the project's folder.
    project = ["--project", "${workspaceFolder}"] if name == "cursor" else []
    kind = {"type": "stdio"} if name in ("claude-code", "cursor") else {}
    environment = {"env": {"ROTULUS_HOME": program.home}} if program.home else {}
    return {**kind, "command": program.words[0], "args": [*program.words[1:], "mcp", *project], **environment}


def _put_server(draft: Draft, server: dict[str, Any]) -> None:
    """One that the user has set up in their own way is left alone, and so is what they have added to ours."""
    path, held = (_table(draft), _SERVER), _servers(draft).get(_SERVER)
    if held is None:
        _put(draft, path, server, "MCP server")
    elif _is_our_server(held):
        for inner in (("command",), ("args",), ("env", "ROTULUS_HOME")):
            if (value := _at(server, inner)) and _at(held, inner) != value:
                _expect(draft, (*path, *inner[:-1]), dict)
                _put(draft, (*path, *inner), value, "MCP server")


def _is_our_server(server: object) -> bool:
    arguments = " ".join(str(word) for _, word in _members(_at(server, ("args",)), list))
    ours = Path(str(_at(server, ("command",)))).stem.lower() == "rotulus" or arguments.startswith("-P")
    return ours and bool(_OUR_ARGUMENTS.fullmatch(arguments))


def _servers(draft: Draft) -> dict[str, Any]:
    servers: dict[str, Any] = _expect(draft, (_table(draft),), dict)
    return servers


def _table(draft: Draft) -> str:
    return "mcp_servers" if draft.path.suffix == ".toml" else "mcpServers"


def _document(draft: Draft) -> dict[str, Any]:
    is_toml = draft.path.suffix == ".toml"
    try:
        found = structured.toml(draft.text) if is_toml else jsonc.parse(draft.text) if draft.text.strip() else {}
    except ValueError as error:
        raise InvalidInput(f"{draft.path} is not valid {'TOML' if is_toml else 'JSON'}: {error}.", hint=_MEND) from None
    if not isinstance(found, dict):
        raise InvalidInput(f"{draft.path} does not hold a JSON object.", hint=_MEND)
    return found


def _expect(draft: Draft, path: Sequence[str], shape: type) -> Any:
    """What is at the path, which may be absent but not of another shape."""
    parent = _at(_document(draft), path[:-1]) or {}
    found = parent.get(path[-1], shape())
    if not isinstance(found, shape):
        wanted = "a list" if shape is list else "a table of names"
        raise InvalidInput(f"In {draft.path}, {'.'.join(path)} is not {wanted}.", hint=_MEND)
    return found


def _put(draft: Draft, path: Sequence[Key], value: Any, purpose: str) -> None:
    if draft.path.suffix != ".toml":
        draft.edit(jsonc.put(draft.text if draft.text.strip() else "{}\n", path, value), purpose)
    elif len(path) == 2 and not re.search(rf"^\s*{path[0]}\s*=", draft.text, re.M):
        gap = "" if not draft.text else "\n" if draft.text.endswith("\n") else "\n\n"
        added = gap + tomlkit.dumps({str(path[0]): {path[1]: value}})
        draft.edit(draft.text + added.replace("\n", "\r\n" if "\r\n" in draft.text else "\n"), purpose)
    else:
        document = tomlkit.parse(draft.text)
        table: Any = document
        for key in path[:-1]:
            table = table.setdefault(key, tomlkit.inline_table())
        table[path[-1]] = value
        draft.edit(tomlkit.dumps(document), purpose)
    if _at(_document(draft), path) != value:
        raise InvalidInput(f"{draft.path} is laid out in a way that cannot be edited safely.", hint=_MEND)


def _remove(draft: Draft, path: Sequence[Key], purpose: str) -> None:
    """With it go the containers that held nothing else, and the file if nothing is left of it."""
    if draft.path.suffix == ".toml":
        draft.edit(_without_table(draft.text, path), purpose)
        _document(draft)
        return
    text = jsonc.remove(draft.text, path)
    while path := path[:-1]:
        shorter = jsonc.remove(text, path)
        if _at(jsonc.parse(text), path) or text.count("/") != shorter.count("/"):  # or a comment would go too
            break
        text = shorter
    is_empty = "".join(text.split()) in ("{}", '{"version":1}') and not draft.path.is_symlink()
    draft.edit("" if is_empty else text, purpose)


def _without_table(text: str, path: Sequence[Key]) -> str:
    """By its lines where it has a heading, as tomlkit takes a table's last comments, which introduce the next."""
    heading = rf"^[ \t]*\[{path[0]}\.{path[1]}(?:\.[^\]\n]+)?\][^\n]*\n"
    shorter = re.sub(
        rf"(?:^\r?\n)?{heading}(?:(?:[ \t]*(?:#[^\n]*)?\r?\n)*[ \t]*[^\s#\[][^\n]*\n?)*", "", text, flags=re.M
    )
    document: Any = tomlkit.parse(text)
    del document[path[0]][path[1]]
    try:
        same = {path[0]: {}} | structured.toml(shorter) == {path[0]: {}} | document.unwrap()
    except ValueError:
        same = False
    return shorter if same else tomlkit.dumps(document)


def _at(value: Any, path: Sequence[Key]) -> Any:
    for key in path:
        value = dict(_members(value, list if isinstance(key, int) else dict)).get(key)
    return value


def _members(value: Any, shape: type) -> list[tuple[Any, Any]]:
    if not isinstance(value, shape):
        return []
    return list(value.items() if isinstance(value, dict) else enumerate(value))  # type: ignore[arg-type]
