"""Choosing the workspace to act in, by folder or by name."""

from pathlib import Path
from typing import NamedTuple

from rotulus.engine.core import Engine
from rotulus.model.errors import NotFound
from rotulus.model.limits import WORKSPACE_NAME_CHARS_MAX
from rotulus.model.workspaces import Place, Principal, Workspace
from rotulus.sources import places


class Project(NamedTuple):
    """A workspace, with the folder in which its code is read and its context files are written, if it has one."""

    workspace: Workspace
    root: Path | None = None


def in_folder(engine: Engine, principal: Principal, folder: Path, *, create: bool) -> Project:
    """Without `create`, a project that is not in the store reads as an empty one."""
    known = engine.gate.places(principal)
    location = places.locate(folder, known=known)
    settled = places.unchanged(location, known)
    if settled and not create:
        return Project(known[settled], location.root)
    place = places.describe(location)
    same = settled or places.recognise(place, known)
    workspace, title = known[same] if same else None, _title(location.main_root)
    if create and place != same:
        workspace = engine.gate.settle_in(principal, _with_marks_of(place, same), workspace, title)
    return Project(workspace or Workspace(0, "", title, title), location.root)


def named(engine: Engine, principal: Principal, name: str, *, create: bool) -> Project:
    workspace = engine.gate.workspace(principal, name, create=create)
    if workspace is None:
        raise NotFound(f"There is no workspace {name!r}.", hint="`rotulus workspace list` shows those there are.")
    return Project(workspace, next(iter(folders(engine, principal, workspace)), None))


def listed(engine: Engine, principal: Principal) -> list[Project]:
    workspaces = engine.gate.workspaces(principal)
    return [Project(found, next(iter(folders(engine, principal, found)), None)) for found in workspaces]


def folders(engine: Engine, principal: Principal, workspace: Workspace, *, former_too: bool = False) -> list[Path]:
    """The workspace's work trees on this machine; on request, also where it was before it moved."""
    known = engine.gate.places(principal) if principal.operator else {}
    found: list[Path] = []
    for place in (place for place in known if known[place] == workspace):
        root = Path(place.root)
        if not root.is_dir():
            found += [root] if former_too else []
        elif places.unchanged(location := places.locate(root, known=known), [place]):
            found += [tree for tree in places.work_trees(location) if former_too or tree.is_dir()]
    return list(dict.fromkeys(found))


def _with_marks_of(place: Place, same: Place | None) -> Place:
    """An unborn or orphan branch does not make a repository forget its first commit."""
    return place._replace(first_commit=place.first_commit or same.first_commit) if same else place


def _title(root: Path) -> str:
    name = "".join(letter for letter in root.name.removesuffix(".git") if letter.isprintable()).strip()
    return name[: WORKSPACE_NAME_CHARS_MAX - 10] or "project"
