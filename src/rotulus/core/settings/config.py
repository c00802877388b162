"""Settings: `config.toml` in the home folder, for every workspace or for one."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rotulus.core import home as home_folder
from rotulus.core.settings.definition import Setting
from rotulus.core.settings.governance import GOVERNANCE_SETTINGS
from rotulus.core.settings.llm import MODEL_SETTINGS
from rotulus.core.values.errors import InvalidInput

CONTEXT_FILES = ("agents", "claude", "cursor", "cursorrules", "gemini", "copilot")


def split_list(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip() and item.strip() != "none"]


SETTINGS = {
    "embeddings": Setting(
        "Xenova/all-MiniLM-L6-v2",
        "multilingual, an ONNX model's name or folder, openai:MODEL, gemini:MODEL or ollama:MODEL; or off",
        variable="ROTULUS_EMBEDDINGS",
    ),
    "embeddings-url": Setting(
        "", "Where a remote embedder is, if not at its vendor", variable="ROTULUS_EMBEDDINGS_URL"
    ),
    "embeddings-key": Setting("", "A remote embedder's API key", variable="ROTULUS_EMBEDDINGS_KEY", secret=True),
    "reranker": Setting(
        "Xenova/ms-marco-MiniLM-L-6-v2",
        "The ONNX cross-encoder, by name or folder, for searches that ask to be reranked; or off",
        variable="ROTULUS_RERANKER",
    ),
    **MODEL_SETTINGS,
    "context.files": Setting(
        "agents,claude,cursor",
        f"The context files to write: none, or some of {', '.join(CONTEXT_FILES)}",
        lambda value: bool(value) and set(split_list(value)) <= set(CONTEXT_FILES),
    ),
    "documents.allow-hosts": Setting(
        "none", "Hosts, as NAME or NAME:PORT, that documents are fetched from although their address is not public"
    ),
    "documents.media-model": Setting("", "The provider's model that reads images, audio and scanned PDFs"),
    "connectors.allow-folders": Setting(
        "none",
        "Folders, each starting with / or ~, under which a key may have a connector read",
        lambda value: bool(value) and all(os.path.isabs(os.path.expanduser(item)) for item in split_list(value)),
    ),
    "connectors.key": Setting(
        "",
        "What connectors' secrets are sealed with; made on first use",
        variable="ROTULUS_CONNECTORS_KEY",
        secret=True,
    ),
    "connectors.public-url": Setting(
        "http://localhost:7823",
        "Where a user's browser reaches this server, to come back from signing in to a connector",
        lambda value: value.startswith(("http://", "https://")) and not set(value) & set("?# "),
        variable="ROTULUS_CONNECTORS_PUBLIC_URL",
    ),
    "server.url": Setting("", "The Rotulus server that holds the shared facts", variable="ROTULUS_URL"),
    "server.key": Setting("", "Your key to that server", variable="ROTULUS_KEY", secret=True),
    "server.workspace": Setting("", "The project's workspace on that server, if it has another name there"),
    "sync.remote": Setting("", "The git remote that `sync` uses, if not origin"),
    "sync.auto": Setting(
        "pull",
        "What hooks do with a memory that is shared by git: off, pull, or both",
        lambda value: value in ("off", "pull", "both"),
    ),
    "sync.name": Setting("", "Your name on what you share, if not git's user.name"),
    "sync.trust": Setting(
        "all",
        "The devices whose events are taken from git, files and peers: all, or their ids. ID=agent may not decide",
        lambda value: value == "all" or all(item.startswith("did:key:") for item in split_list(value)),
    ),
    "sync.lease-hours": Setting(
        "72",
        "For `serve`: how many hours a replica may recall without hearing from it",
        lambda value: value.isascii() and value.replace(".", "", 1).isdigit() and 0 < float(value) < 100_000,
    ),
    "oauth.issuer": Setting("", "For `serve`: the OAuth issuer whose tokens it takes", variable="ROTULUS_OAUTH_ISSUER"),
    "oauth.audience": Setting("", "For `serve`: its own URL, as tokens name it", variable="ROTULUS_OAUTH_AUDIENCE"),
    "oauth.jwks-url": Setting(
        "", "For `serve`: the issuer's keys, if it publishes no metadata", variable="ROTULUS_OAUTH_JWKS_URL"
    ),
    "exclude.paths": Setting("none", "Files and folders of a project that are not learned from, as in secrets/,*.env"),
    "exclude.transcripts": Setting("none", "Transcripts that are not read: agents' names, conversations' ids or paths"),
    "exclude.projects": Setting(
        "none",
        "Folders in which Rotulus does nothing, each starting with / or ~",
        lambda value: bool(value) and all(os.path.isabs(os.path.expanduser(item)) for item in split_list(value)),
    ),
    "turns.keep-days": Setting(
        "forever",
        "How many days a conversation's turns are kept: a number, 0 for not at all, or forever. Facts stay",
        lambda value: value == "forever" or (value.isascii() and value.isdigit() and len(value) < 7),
    ),
    **GOVERNANCE_SETTINGS,
}


def default_home() -> Path:
    return Path(home_folder.default())


class Settings:
    def __init__(self, home: Path) -> None:
        self.path = home / "config.toml"
        self._read: tuple[tuple[int, int], dict[str, Any]] | None = None

    def get(self, name: str, workspace: str = "") -> str:
        """From the environment, else the workspace's own table, else the top of the file, else the default."""
        setting = _known(name)
        if setting.variable and (value := os.environ.get(setting.variable, "").strip()):
            return value
        for keys in (_keys(name, workspace), _keys(name, "")):
            found: Any = self._document()
            for key in keys:
                found = found.get(key) if isinstance(found, dict) else None
            if found is not None:
                return self._checked(name, _as_text(found), f" in {self.path}")
        return setting.default

    def is_given(self, name: str) -> bool:
        """Whether the setting has a value, globally or for any workspace."""
        return any(self.get(name, workspace) for workspace in ("", *self.workspaces()))

    def workspaces(self) -> list[str]:
        """The names of the workspaces that have settings of their own."""
        tables = self._document().get("workspaces")
        return list(tables) if isinstance(tables, dict) else []

    def may_give(self, name: str) -> bool:
        """A quick test, False only if the file lacks the setting. It saves a hook importing a TOML parser."""
        text = self._text()
        return name.rpartition(".")[2] in text or "\\u" in text.lower()

    def unknown(self) -> list[str]:
        """The names in the file that are no settings, and so do nothing."""
        top = dict(self._document())
        tables = top.pop("workspaces") if isinstance(top.get("workspaces"), dict) else {}
        found = (name for table in (top, *tables.values()) for name in _names_in(table))
        return [name for name in dict.fromkeys(found) if name not in SETTINGS]

    def set(self, name: str, value: str | None, workspace: str = "") -> None:
        """Write a setting, or remove it with None. Comments and other settings stay."""
        import tomlkit

        _known(name)
        if workspace and name == "exclude.projects":
            raise InvalidInput(f"{name} is not set for one project.", hint="Leave out --project and --workspace.")
        self._document()
        document = tomlkit.parse(self._text())
        *tables, last = _keys(name, workspace)
        table: Any = document
        for key in tables:
            table = table.setdefault(key, tomlkit.table())
            if not isinstance(table, dict):
                raise InvalidInput(f"In {self.path}, {key} is not a table.", hint="Remove that line.")
        if value is None:
            table.pop(last, None)
        else:
            table[last] = self._checked(name, value.strip(), "")
        write_private(self.path, tomlkit.dumps(document))

    def _checked(self, name: str, value: str, where: str) -> str:
        if not SETTINGS[name].check(value):
            raise InvalidInput(f"{value!r} is not a value for {name}{where}.", hint=f"{SETTINGS[name].about}.")
        return value

    def _text(self) -> str:
        from rotulus.core.io.text_files import to_text

        try:
            return to_text(self.path.read_bytes())
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise InvalidInput(
                f"{self.path} cannot be read: {error.strerror}.", hint="Check its permissions."
            ) from error

    def _document(self) -> dict[str, Any]:
        try:
            found = self.path.stat()
        except OSError:
            return {}
        stamp = (found.st_mtime_ns, found.st_ino)
        if self._read is None or self._read[0] != stamp:
            from rotulus.core.text import structured

            try:
                self._read = (stamp, structured.toml(self._text()))
            except ValueError as error:
                raise InvalidInput(f"{self.path} is not valid TOML: {error}.", hint="Correct that line.") from error
        return self._read[1]


def write_private(path: Path, text: str, *, sync: bool = True) -> None:
    """Replace a file of the home folder whole, readable by the user alone."""
    try:
        home_folder.write_private(path, text, sync=sync)
    except OSError as error:
        hint = "Check its folder's permissions and free space, or set ROTULUS_HOME to another."
        raise InvalidInput(f"{path} cannot be written: {error.strerror}.", hint=hint) from error


def _known(name: str) -> Setting:
    if name not in SETTINGS:
        from difflib import get_close_matches

        near = " or ".join(get_close_matches(name, SETTINGS) or [one for one in SETTINGS if name and name in one][:3])
        hint = (f"Did you mean {near}? " if near else "") + "`rotulus config` lists them all."
        raise InvalidInput(f"There is no setting {name!r}.", hint=hint)
    return SETTINGS[name]


def _keys(name: str, workspace: str) -> list[str]:
    return [*(("workspaces", workspace) if workspace else ()), *name.split(".")]


def _names_in(table: object, within: str = "") -> Iterator[str]:
    if not isinstance(table, dict):
        yield within.removesuffix(".") or "workspaces"
        return
    for key, value in table.items():
        yield from _names_in(value, f'{within}"{key}".' if "." in key else f"{within}{key}.")


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return (",".join(map(str, value)) or "none") if isinstance(value, list) else str(value)
