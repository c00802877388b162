"""Workspaces, the principals that act in them, and the folders that they stand for."""

from typing import NamedTuple


class Workspace(NamedTuple):
    number: int  # its row in this store; 0 for one that does not exist yet
    id: str
    name: str  # unique in the store
    title: str  # the subject of facts about the project; two projects may share it


class Principal(NamedTuple):
    """Who is acting. It is made from a credential and from nothing else."""

    actor: str
    operator: bool = False  # reaches every workspace and record
    workspaces: frozenset[str] = frozenset()
    roles: frozenset[str] = frozenset()
    councils: frozenset[str] = frozenset()
    tasks: frozenset[str] = frozenset()
    read_only: bool = False
    person: bool = True  # an agent may flag a fact, but not approve, reject or forget one
    granted: frozenset[str] = frozenset()  # workspaces of which it may read what all their members may
    credential: str = ""  # the id of the key behind it
    until: int | None = None  # when that key ends
    cleared: bool = False  # for entries: a passport allows the call in hand, or the store is acting on its own rules


class Place(NamedTuple):
    """A project folder on this machine, with what identifies it after a move or in another clone."""

    path: str  # a repository's git folder, which its worktrees share, or a plain folder
    root: str
    stamp: str = ""  # of the git folder: a move keeps it, a copy does not
    first_commit: str = ""
    remotes: tuple[str, ...] = ()
