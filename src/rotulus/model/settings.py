"""What a setting is."""

from collections.abc import Callable
from typing import NamedTuple


class Setting(NamedTuple):
    default: str
    about: str
    check: Callable[[str], bool] = bool
    variable: str = ""  # the environment variable that overrides it
    secret: bool = False
