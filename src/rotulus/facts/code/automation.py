"""CI, hook, task and compose files. They are scanned by line: parsing every past version as YAML would be slow."""

import re
from functools import lru_cache

from rotulus.core.text.names import lookup, mentions
from rotulus.facts.code import signs
from rotulus.facts.code.signs import FileSigns, Sign, Strength

_KEYED = re.compile(r"([\w.-]+):(?:\s+|$)(.*)")
_COMMAND_KEYS = frozenset(
    {"run", "script", "command", "commands", "cmd", "entry", "sh", "bash", "pwsh", "install", "before_script"}
)
_ACTIONS = {
    "golangci-lint-action": "golangci-lint", "ruff-action": "Ruff", "psf/black": "Black", "setup-uv": "uv",
    "pre-commit/action": "pre-commit", "prek-action": "prek", "goreleaser-action": "GoReleaser", "clippy": "Clippy",
    "install-poetry": "Poetry", "setup-pdm": "PDM", "setup-biome": "Biome", "staticcheck-action": "Staticcheck",
    "codeql-action/analyze": "CodeQL", "cargo-deny-action": "cargo-deny", "release-please-action": "release-please",
    "pyright-action": "Pyright",
}  # fmt: skip
_CARGO_COMMANDS = {"clippy": "Clippy", "fmt": "rustfmt"}
_SERVICE_ROLES = frozenset({"database", "cache", "search engine", "message broker", "vector store", "object store"})
_IMAGES = {"postgis": "PostgreSQL", "pgvector": "PostgreSQL", "cp-kafka": "Kafka", "redis-stack": "Redis"}


def ci(text: str, path: str) -> FileSigns:
    return FileSigns(frozenset(sign for line in text.split("\n") for sign in _line(line, Strength.DECLARED)))


def task_file(text: str, path: str) -> FileSigns:
    return FileSigns(frozenset(sign for line in text.split("\n") for sign in _line(line, Strength.SCRIPTED)))


def recipes(text: str, path: str) -> FileSigns:
    """A makefile or justfile, whose commands are its indented lines."""
    return task_file("\n".join(line for line in text.split("\n") if line[:1] in (" ", "\t")), path)


@lru_cache(maxsize=1 << 15)
def _line(line: str, strength: Strength) -> tuple[Sign, ...]:
    content = line.strip().removeprefix("- ").strip()
    if keyed := _KEYED.fullmatch(content):
        key, content = keyed.groups()
        if key == "uses":
            named = [name for action, name in _ACTIONS.items() if action in content]
            return tuple(s for name in named for s in signs.tool(name, strength, content.partition("@")[0]))
        if key == "command" and content in _CARGO_COMMANDS:
            return tuple(signs.tool(_CARGO_COMMANDS[content], strength, keyed[0]))
        if key not in _COMMAND_KEYS:
            return ()
    elif " " not in content and line.lstrip().startswith("- "):
        # An item of one word may be a command, but also a job's name, a label or a branch.
        strength = Strength.SCRIPTED
    content = re.sub(r"^(?:sh|bat|run =) +(?=['\"])", "", content)
    quoted = content[:1] in ("'", '"') and content.endswith(content[0])
    return tuple(signs.commands(content[1:-1] if quoted else content, strength))


def pre_commit(text: str, path: str) -> FileSigns:
    found = signs.tool("pre-commit", Strength.DECLARED)
    for hook in re.split(r"(?m)^(?=[ \t-]*id:)", text)[1:]:
        hook_id = hook.partition(":")[2].partition("\n")[0].partition("#")[0].strip(" '\"")
        entry = re.search(r"(?m)^[ \t]*entry:.*", hook)
        run = _line(entry[0], Strength.DECLARED) if entry else ()
        found += run or _hook(hook_id)  # a local hook's id can outlive its tool
    return FileSigns(frozenset(found))


def _hook(hook_id: str) -> list[Sign]:
    entity = lookup(hook_id) or lookup(
        re.sub(r"[-_](check|format|lint|ci|jupyter|system|docker|full|fix)$", "", hook_id)
    )
    return [Sign(entity, Strength.DECLARED, f"id: {hook_id}")] if entity and entity.roles[0] in signs.TOOL_ROLES else []


def compose(text: str, path: str) -> FileSigns:
    found: list[Sign] = []
    for image in re.findall(r"""(?m)^[ \t]+image:\s*['"]?([^\s'"]+)""", text):
        name = re.split("[:@]", image.rpartition("/")[2])[0]
        entity = lookup(_IMAGES.get(name, name))
        if name == "server":  # mcr.microsoft.com/mssql/server
            entity = next((mention.entity for mention in mentions(image.replace("/", " "))), None)
        if entity and entity.roles[0] in _SERVICE_ROLES:
            found.append(Sign(entity, Strength.DECLARED, image.partition(":")[0], shipped="test" not in path))
    return FileSigns(frozenset(found))
