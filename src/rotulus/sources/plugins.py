"""Plugins, the built-in ones too, found by their entry points."""

import logging
from functools import cache
from typing import Any

_log = logging.getLogger(__name__)


@cache
def load(group: str) -> dict[str, Any]:
    """What each entry point of the group names, by its name. A plugin that cannot be imported costs only itself."""
    from importlib.metadata import entry_points

    plugins = {}
    for entry in entry_points(group=group):
        try:
            plugins[entry.name] = entry.load()
        except Exception as error:  # a plugin's import can raise anything
            _log.warning("The plugin %s (%s) could not be loaded and is left out: %r", entry.name, group, error)
    return plugins
