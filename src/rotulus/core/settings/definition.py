"""The type that describes one setting."""

import re
from collections.abc import Callable
from typing import NamedTuple


class Setting(NamedTuple):
    default: str
    about: str
    check: Callable[[str], bool] = bool
    variable: str = ""  # the environment variable that overrides it
    secret: bool = False


def like(pattern: str, default: str, about: str, variable: str = "") -> Setting:
    """A setting whose values must match a pattern."""
    return Setting(default, about, lambda value: bool(re.fullmatch(pattern, value, re.A)), variable)
