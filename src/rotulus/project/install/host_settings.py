"""Where Hermes and OpenClaw keep their settings, and the edits that make Rotulus their memory."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from rotulus.core.io.text_files import to_text
from rotulus.core.values.errors import InvalidInput
from rotulus.project.install import json5, yaml_text
from rotulus.project.install.file_edits import Draft

NAME = "rotulus"
_PURPOSE = "choice of memory"


class Hermes:
    name, title, plugins = "hermes", "Hermes", "plugins"

    def __init__(self, home: Path | None) -> None:
        self.home = home or self._active_profile()
        self.config = self.home / "config.yaml"

    def chosen(self, draft: Draft) -> str | None:
        try:
            document = yaml_text.parse(draft.text)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)  # its message would quote the line, which may hold a key
            raise _unreadable(draft, f"is not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from None
        return _name(draft, _table(draft, document, ["memory"]).get("provider"), "memory.provider")

    def connect(self, draft: Draft, folder: Path) -> list[str]:
        with self._editing(draft, f"set memory.provider to {NAME}"):
            draft.edit(yaml_text.put(draft.text, "memory", "provider", NAME), _PURPOSE)
        return []

    def disconnect(self, draft: Draft, former: str | None) -> None:
        if self.chosen(draft) != NAME:
            return
        with self._editing(draft, "remove memory.provider"):
            if former is None:
                draft.edit(yaml_text.remove(draft.text, "memory", "provider"), _PURPOSE)
            else:
                draft.edit(yaml_text.put(draft.text, "memory", "provider", former), _PURPOSE)

    @contextmanager
    def _editing(self, draft: Draft, by_hand: str) -> Iterator[None]:
        try:
            yield
        except yaml_text.UnsupportedYaml:
            hint = f"Nothing was changed. In that file, {by_hand}; then run this again."
            raise InvalidInput(f"{draft.path} cannot be edited without changing other settings.", hint=hint) from None

    @staticmethod
    def _active_profile() -> Path:
        windows = (_variable("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "hermes"
        root = _variable("HERMES_HOME") or (windows if sys.platform == "win32" else Path.home() / ".hermes")
        with suppress(OSError, ValueError):
            profile = to_text((root / "active_profile").read_bytes()).strip()
            if profile not in ("", "default") and (root / "profiles" / profile).is_dir():
                return root / "profiles" / profile
        return root


class OpenClaw:
    name, title, plugins = "openclaw", "OpenClaw", "extensions"

    def __init__(self, home: Path | None) -> None:
        profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
        usual = ".openclaw" if profile.lower() in ("", "default") else f".openclaw-{profile}"
        self.home = home or _variable("OPENCLAW_STATE_DIR") or (_variable("OPENCLAW_HOME") or Path.home()) / usual
        self.config = (None if home else _variable("OPENCLAW_CONFIG_PATH")) or self.home / "openclaw.json"

    def chosen(self, draft: Draft) -> str | None:
        return _name(draft, self._at(draft, "plugins", "slots").get("memory"), "plugins.slots.memory")

    def connect(self, draft: Draft, folder: Path) -> list[str]:
        entry = ("plugins", "entries", NAME)
        self._put(draft, ("plugins", "slots", "memory"), NAME)
        self._put(draft, (*entry, "enabled"), True)
        self._put(draft, (*entry, "hooks", "allowConversationAccess"), True)
        self._put(draft, (*entry, "config", "folder"), str(folder))
        # For its dreaming, OpenClaw would load its own memory as well, whose memory_search hides the wiki's.
        self._put(draft, (*entry, "config", "dreaming", "enabled"), False)
        plugins = self._at(draft, "plugins")
        if (allowed := _names(plugins.get("allow"))) and NAME not in allowed:  # an empty list allows all
            draft.edit(json5.put(draft.text, ("plugins", "allow", len(allowed)), NAME), _PURPOSE)
        hooks, listed = self._at(draft, *entry, "hooks"), _names(self._at(draft, "tools").get("allow"))
        obstacles = {
            "plugins.enabled is false: turn it on.": plugins.get("enabled") is False,
            f"plugins.deny names {NAME}: take it out.": NAME in _names(plugins.get("deny")),
            f"plugins.entries.{NAME}.hooks.allowPromptInjection is false: turn it on, for the digest and recall.": (
                hooks.get("allowPromptInjection") is False
            ),
            f"tools.allow is a closed list: add {NAME} to it.": listed and not {NAME, "group:plugins", "*"} & {*listed},
            f"other files are included: if one has plugins.allow, add {NAME} to it.": (
                "$include" in plugins or "$include" in self._at(draft)
            ),
        }
        return [f"In {draft.path}, {step}" for step, holds in obstacles.items() if holds]

    def disconnect(self, draft: Draft, former: str | None) -> None:
        if self.chosen(draft) == NAME and former is not None:
            self._put(draft, ("plugins", "slots", "memory"), former)
        elif self.chosen(draft) == NAME:
            self._remove(draft, ("plugins", "slots", "memory"))
        self._remove(draft, ("plugins", "entries", NAME))
        allowed = _names(self._at(draft, "plugins").get("allow"))
        if NAME in allowed and len(allowed) > 1:  # an empty list would allow all
            draft.edit(json5.remove(draft.text, ("plugins", "allow", allowed.index(NAME))), _PURPOSE)

    def _at(self, draft: Draft, *path: str) -> dict[str, Any]:
        try:
            return _table(draft, json5.parse(draft.text) if draft.text.strip() else {}, path, nullable=False)
        except (json.JSONDecodeError, RecursionError) as error:
            raise _unreadable(draft, f"is not valid JSON5 at line {getattr(error, 'lineno', 1)}") from None

    def _put(self, draft: Draft, path: Sequence[str], value: object) -> None:
        if self._at(draft, *path[:-1]).get(path[-1]) != value:
            draft.edit(json5.put(draft.text if draft.text.strip() else "{}\n", path, value), _PURPOSE)

    def _remove(self, draft: Draft, path: Sequence[str]) -> None:
        """With the objects that it leaves empty."""
        if path[-1] in self._at(draft, *path[:-1]):
            draft.edit(json5.remove(draft.text, path), _PURPOSE)
            if len(path) > 1 and not self._at(draft, *path[:-1]):
                self._remove(draft, path[:-1])


Host = Hermes | OpenClaw
HOSTS: dict[str, type[Host]] = {"hermes": Hermes, "openclaw": OpenClaw}


def _variable(name: str) -> Path | None:
    value = os.environ.get(name, "").strip()
    return Path(value).expanduser().absolute() if value else None


def _table(draft: Draft, value: Any, path: Sequence[str], *, nullable: bool = True) -> dict[str, Any]:
    for depth in range(len(path) + 1):
        value = {} if value is None and nullable else value
        if not isinstance(value, dict):
            raise _unreadable(draft, f"does not hold names with values at {'.'.join(path[:depth]) or 'its top'}")
        value = value.get(path[depth], {}) if depth < len(path) else value
    return dict(value)


def _name(draft: Draft, value: object, place: str) -> str | None:
    if value is not None and not isinstance(value, str):
        raise _unreadable(draft, f"does not hold a name at {place}")
    return value


def _names(value: object) -> list[str]:
    return [str(name) for name in value] if isinstance(value, list) else []


def _unreadable(draft: Draft, fault: str) -> InvalidInput:
    return InvalidInput(f"{draft.path} {fault}.", hint="Nothing was changed. Mend it, and run this again.")
