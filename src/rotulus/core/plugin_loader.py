"""Plugins, the built-in ones too, found by their entry points."""

import logging
import os
import sys
from collections.abc import Iterator
from functools import cache, reduce
from importlib import import_module
from typing import Any

_log = logging.getLogger(__name__)


@cache
def load(group: str) -> dict[str, Any]:
    """What each entry point of the group names, by its name. A plugin that cannot be imported costs only itself."""
    plugins = {}
    for name, target in _entry_points(group).items():
        module, _, attributes = target.partition("[")[0].partition(":")
        try:
            plugins[name] = reduce(getattr, attributes.replace(".", " ").split(), import_module(module.strip()))
        except Exception as error:  # a plugin's import can raise anything
            _log.warning("The plugin %s (%s) could not be loaded and is left out: %r", name, group, error)
    return plugins


def _entry_points(group: str) -> dict[str, str]:
    """Importing importlib.metadata would be a third of a run with nothing new, so it is kept for zipped installs."""
    found: dict[str, str] = {}
    for text in _declarations():
        section = text.partition(f"[{group}]\n")[2].partition("\n[")[0]
        for name, equals, target in (line.partition("=") for line in section.splitlines()):
            if equals and not name.startswith(("#", "[")):
                found.setdefault(name.strip(), target.strip())
    if found:
        return found
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=group)}


def _declarations() -> list[str]:
    texts = []
    for path in _metadata_folders():
        try:
            with open(os.path.join(path, "entry_points.txt"), encoding="utf-8", errors="replace") as file:
                texts.append(file.read())
        except OSError:
            continue
    return texts


def _metadata_folders() -> Iterator[str]:
    for folder in filter(os.path.isdir, sys.path):
        try:
            names = sorted(os.listdir(folder))
        except OSError:
            continue
        yield from (os.path.join(folder, name) for name in names if name.endswith((".dist-info", ".egg-info")))
