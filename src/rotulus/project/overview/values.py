"""A project's description, entry points and parts, for the full style of the block."""

from typing import NamedTuple


class Part(NamedTuple):
    path: str  # a folder's ends in /
    about: str = ""
    imports: tuple[str, ...] = ()  # the paths of other parts


class Overview(NamedTuple):
    description: str = ""
    entry_points: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
