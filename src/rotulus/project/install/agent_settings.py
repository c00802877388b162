"""Our hooks and our MCP server in an agent's settings. Whatever else is there stays as it is."""

import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from rotulus.core.text import structured
from rotulus.core.values.errors import InvalidInput
from rotulus.project.hooks.agents import AGENTS
from rotulus.project.install import entries, jsonc, opencode
from rotulus.project.install.file_edits import Draft, Drafts
from rotulus.project.install.jsonc import Key
from rotulus.project.install.program import Program
from rotulus.project.transcripts.locations import agent_home, app_settings

_SERVER = "rotulus"
_OUR_ARGUMENTS = re.compile(r"(?:-P -m rotulus )?mcp(?: --project \$\{workspaceFolder\})?")
_PROGRAMS = {"claude-code": "claude", "cursor": "cursor-agent"}
_MEND = "Nothing was changed. Correct the file, or leave this agent out by naming the others with --agent."


class Files(NamedTuple):
    hooks: Path
    mcp: Path | None


class Present(NamedTuple):
    commands: dict[str, str]  # by event
    server: bool
    outdated: bool  # another version wrote what is there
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
    if name == "copilot" and root:
        return Files(folder / agent.hooks_file, folder / "mcp.json")
    return Files(folder / agent.hooks_file, folder / agent.mcp_file if agent.mcp_file else None)


def connect(drafts: Drafts, name: str, where: Files, program: Program) -> None:
    hooks = _draft(drafts, name, where.hooks)
    if name == opencode.NAME:
        opencode.connect(hooks, program)
        return
    _put_hooks(hooks, name, program)
    if where.mcp:
        _put_server(_draft(drafts, name, where.mcp), entries.server(name, program))


def disconnect(drafts: Drafts, name: str, where: Files) -> None:
    hooks = _draft(drafts, name, where.hooks)
    if name == opencode.NAME:
        opencode.disconnect(hooks)
        return
    while found := next(_our_hooks(_document(hooks)), None):
        _remove(hooks, found[0], "hooks")
    if where.mcp:
        draft = _draft(drafts, name, where.mcp)
        if _is_our_server(_servers(draft).get(_SERVER)):
            _remove(draft, (*_table(draft), _SERVER), "MCP server")


def present(name: str, where: Files) -> Present:
    drafts = Drafts()
    if name == opencode.NAME:
        words, is_current = opencode.installed(_draft(drafts, name, where.hooks))
        commands = dict.fromkeys(AGENTS[name].events, shlex.join(words)) if words else {}
        return Present(commands, bool(words), bool(words) and not is_current, False)
    settings = _document(_draft(drafts, name, where.hooks))
    other = _draft(drafts, name, where.mcp) if where.mcp else None
    switches = (
        settings.get("disableAllHooks") is True,
        _at(settings, ("hooksConfig", "enabled")) is False,
        other is not None and name == "codex" and _at(_document(other), ("features", "hooks")) is False,
    )
    commands = {str(path[1]): entries.our_command(hook) for path, hook in _our_hooks(settings)}
    server = _servers(other).get(_SERVER) if other else None
    outdated = _has_old_hooks(settings, name) or (_is_our_server(server) and _lacks_variables(server, name))
    return Present(commands, other is None or server is not None, outdated, any(switches))


def _has_old_hooks(settings: dict[str, Any], name: str) -> bool:
    for path, _ in _our_hooks(settings):
        if path[1] not in AGENTS[name].events or _needs_matcher(settings, name, path):
            return True
    return False


def _lacks_variables(server: object, name: str) -> bool:
    passed = [*(_at(server, ("env_vars",)) or ()), *(_at(server, ("env",)) or ())]
    return any(variable not in passed for variable in entries.passed_variables(name))


def _user_folder(name: str) -> Path:
    if name == "gemini":
        return agent_home("GEMINI_CLI_HOME") / ".gemini"
    if name == "windsurf":
        return Path.home() / ".codeium" / "windsurf"
    if name == "copilot":
        return agent_home("COPILOT_HOME", ".copilot")
    if name == opencode.NAME:
        return agent_home("XDG_CONFIG_HOME", ".config") / "opencode"
    variable = {"claude-code": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}.get(name, "")
    return agent_home(variable, AGENTS[name].folder)


def _draft(drafts: Drafts, name: str, path: Path) -> Draft:
    return drafts.of(path, AGENTS[name].title, 0o600 if path.name == ".claude.json" else 0o644)


def _put_hooks(draft: Draft, name: str, program: Program) -> None:
    agent = AGENTS[name]
    if name in ("cursor", "copilot") and "version" not in _document(draft):
        _put(draft, ("version",), 1, "hooks")
    _expect(draft, ("hooks",), dict)
    for event in agent.events:
        _put_hook(draft, name, event, entries.hook(name, event, program))
    for path, _ in reversed(list(_our_hooks(_document(draft)))):
        if path[1] not in agent.events:
            _remove(draft, path, "hooks")


def _put_hook(draft: Draft, name: str, event: str, hook: dict[str, Any]) -> None:
    listed, matcher = _expect(draft, ("hooks", event), list), entries.matcher(name, event)
    ours = [(path, held) for path, held in _our_hooks(_document(draft)) if path[1] == event]
    if not ours:
        entry = ({"matcher": matcher} if matcher else {}) | (hook if AGENTS[name].flat else {"hooks": [hook]})
        _put(draft, ("hooks", event, len(listed)), entry, "hooks")
        return
    for path, _ in reversed(ours[1:]):
        _remove(draft, path, "hooks")
    path, held = ours[0]
    for field in entries.COMMAND_FIELDS:
        if field in hook and held.get(field) != hook[field]:
            _put(draft, (*path, field), hook[field], "hooks")
        elif field in held and field not in hook:
            _remove(draft, (*path, field), "hooks")
    if _needs_matcher(_document(draft), name, path):
        _put(draft, (*path[:3], "matcher"), matcher, "hooks")


def _needs_matcher(settings: dict[str, Any], name: str, path: Sequence[Key]) -> bool:
    """The matcher of a group that has the user's hooks too is theirs."""
    entry, wanted = _at(settings, path[:3]), entries.matcher(name, str(path[1]))
    return bool(wanted) and len(entry.get("hooks", ())) <= 1 and entry.get("matcher") != wanted


def _our_hooks(settings: dict[str, Any]) -> Iterator[tuple[tuple[Key, ...], dict[str, Any]]]:
    for event, listed in _members(settings.get("hooks"), dict):
        for index, entry in _members(listed, list):
            grouped = [(("hooks", place), hook) for place, hook in _members(_at(entry, ("hooks",)), list)]
            alone: list[tuple[tuple[Key, ...], Any]] = [((), entry)]
            for inner, hook in grouped or alone:
                if entries.our_command(hook):
                    yield ("hooks", event, index, *inner), hook


def _put_server(draft: Draft, server: dict[str, Any]) -> None:
    """One that the user has set up in their own way is left alone, and so is what they have added to ours."""
    path, held = (*_table(draft), _SERVER), _servers(draft).get(_SERVER)
    if held is None:
        _put(draft, path, server, "MCP server")
    if not _is_our_server(held):
        return
    wanted: dict[tuple[str, ...], Any] = {("command",): server["command"], ("args",): server["args"]}
    for variable, value in server.get("env", {}).items():
        if variable == "ROTULUS_HOME" or variable not in _expect(draft, (*path, "env"), dict):
            wanted["env", variable] = value
    if "env_vars" in server:
        listed = _expect(draft, (*path, "env_vars"), list)
        wanted["env_vars",] = [*listed, *(variable for variable in server["env_vars"] if variable not in listed)]
    for inner, value in wanted.items():
        if _at(held, inner) != value:
            _expect(draft, (*path, *inner[:-1]), dict)
            _put(draft, (*path, *inner), value, "MCP server")


def _is_our_server(server: object) -> bool:
    arguments = " ".join(str(word) for _, word in _members(_at(server, ("args",)), list))
    ours = Path(str(_at(server, ("command",)))).stem.lower() == "rotulus" or arguments.startswith("-P")
    return ours and bool(_OUR_ARGUMENTS.fullmatch(arguments))


def _servers(draft: Draft) -> dict[str, Any]:
    servers: dict[str, Any] = _expect(draft, _table(draft), dict) if _table(draft) else _document(draft)
    return servers


def _table(draft: Draft) -> tuple[str, ...]:
    """Where the servers are listed. Copilot CLI also takes a project's at the top of the file, with no table."""
    if draft.path.suffix == ".toml":
        return ("mcp_servers",)
    top = _document(draft) if draft.path.match(".github/mcp.json") else {}
    has_servers = any(_at(server, ("command",)) or _at(server, ("url",)) for server in top.values())
    return () if has_servers and "mcpServers" not in top else ("mcpServers",)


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
        left = _at(jsonc.parse(text), path)
        is_used = left and not (isinstance(left, dict) and list(left) == ["matcher"])
        if is_used or text.count("/") != shorter.count("/"):  # or a comment would go too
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
