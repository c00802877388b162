"""Choosing the workspace to act in, by folder or by name."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rotulus.core import places
from rotulus.core.engine import Engine
from rotulus.core.io.text_files import printable_name
from rotulus.core.settings.config import split_list as items
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.limits import WORKSPACE_NAME_CHARS_MAX
from rotulus.core.values.workspaces import Place, Principal, Workspace

REPLACED_ANOTHER = "replaced another project"  # noted in a workspace whose folder an unrelated one had before
_MAIN_TIP = "main tip"


class Project(NamedTuple):
    """A workspace, with the folder in which its code is read and its context files are written, if it has one."""

    workspace: Workspace
    root: Path | None = None


def in_folder(engine: Engine, principal: Principal, folder: Path, *, create: bool) -> Project:
    """Without `create`, a project that is not in the store reads as an empty one."""
    known = engine.gate.places(principal)
    location = places.locate(folder, known=known)
    if create and is_excluded(engine, location.root):
        hint = "`rotulus config get exclude.projects` shows the list, and `config set` changes it."
        raise Refused(f"{location.root} is excluded, so nothing is stored for it.", hint=hint)
    if create and (spelled := printable_name(str(location.root))) != str(location.root):
        raise InvalidInput(f"The name of the folder {spelled} is not in UTF-8.", hint="Rename it.")
    unchanged = places.unchanged(location, known)
    if unchanged and not create:
        return Project(known[unchanged], location.root)
    first_commit = unchanged.first_commit if unchanged else ""
    if unchanged and first_commit:
        tip = _noted_tip(engine, principal, known[unchanged])
        first_commit = first_commit if places.still_begins_with(location, first_commit, tip) else ""
    place = places.describe(location, first_commit)
    same = unchanged or places.recognise(place, known)
    if same and not unchanged and _lacks_its_work(engine, principal, known[same], same, place, location):
        if create:
            engine.notice(
                f"This repository began as the one that was at {same.root} did, but lacks its commits, so it gets a "
                "workspace of its own. If they are one project, `rotulus export --personal --workspace "
                f"{known[same].name} FILE` and `rotulus import FILE` bring its memory here."
            )
        same = None
    workspace, title = known[same] if same else None, _title(location.main_root)
    if create and place != same:
        workspace = engine.gate.link_folder(principal, _with_marks_of(place, same), workspace, title)
        if not same and any(other.root == place.root for other in known):
            _note(engine, principal, workspace, REPLACED_ANOTHER, "1")
        note_main_tip(engine, principal, Project(workspace, location.root))
    return Project(workspace or Workspace(0, "", title, title), location.root)


def note_main_tip(engine: Engine, principal: Principal, project: Project) -> None:
    """Save the main branch's tip, to tell this repository from other clones of its template once it is gone."""
    if project.root:
        _note(engine, principal, project.workspace, _MAIN_TIP, places.main_tip(places.locate(project.root)))


def _lacks_its_work(
    engine: Engine, principal: Principal, workspace: Workspace, known: Place, place: Place, location: places.Location
) -> bool:
    """Whether a repository that is gone had commits that this one lacks, as two clones of one starter do."""
    is_gone = known.path == place.path or not os.path.exists(known.path)
    if not is_gone or known.stamp == place.stamp or not known.first_commit:
        return False
    tip = _noted_tip(engine, principal, workspace)
    return bool(tip and not places.has_commit(location, tip))


def _noted_tip(engine: Engine, principal: Principal, workspace: Workspace) -> str:
    with engine.gate.read(principal, workspace) as reading:
        return reading.local_state(_MAIN_TIP).get(_MAIN_TIP, "")


def _note(engine: Engine, principal: Principal, workspace: Workspace, name: str, value: str) -> None:
    with engine.gate.read(principal, workspace) as reading:
        is_noted = reading.local_state(name).get(name, "") == value
    if not is_noted:
        with engine.gate.write(principal, workspace) as writing:
            writing.put_local_state({name: value})


def known_project(engine: Engine, principal: Principal, folder: Path) -> Project | None:
    """The project, if the store knows this folder or knew it before a move. Unknown folders never start git.

    A submodule that is not known by itself belongs to the project around it.
    """
    if not os.path.isdir(folder):
        return None
    known = engine.gate.places(principal)
    location = places.locate(folder, known=known)
    if not places.is_known_location(location, known):
        outer = places.superproject(location)
        return known_project(engine, principal, outer.root) if outer and not is_excluded(engine, folder) else None
    unchanged = places.unchanged(location, known)
    project = (
        Project(known[unchanged], location.root) if unchanged else in_folder(engine, principal, folder, create=False)
    )
    return project if project.workspace.number else None


def is_excluded(engine: Engine, folder: Path) -> bool:
    """Whether the folder, or the repository of which it is a work tree, lies in one that the user has excluded."""
    if not engine.settings.may_give("exclude.projects"):
        return False
    patterns = [os.path.expanduser(item) for item in items(engine.settings.get("exclude.projects"))]
    if not patterns:
        return False
    from fnmatch import fnmatch

    patterns += map(os.path.realpath, list(patterns))
    starts = [folder, folder.resolve(), places.locate(folder).main_root] if os.path.isdir(folder) else [folder]
    around = {str(parent) for start in starts for parent in (start, *start.parents)}
    return any(pattern in around or fnmatch(name, pattern) for name in around for pattern in patterns)


def named(engine: Engine, principal: Principal, name: str, *, create: bool) -> Project:
    workspace = engine.gate.workspace(principal, name, create=create)
    if workspace is None:
        raise NotFound(f"There is no workspace {name!r}.", hint="`rotulus workspace list` shows those there are.")
    return Project(workspace, next(iter(folders(engine, principal, workspace)), None))


def find(engine: Engine, principal: Principal, name: str, *, create: bool) -> Workspace | None:
    """None if it does not exist yet. Raises NotFound if the principal may not read a workspace of that name."""
    return engine.gate.workspace(principal, name, create=create)


def readable(engine: Engine, principal: Principal, after: str = "", limit: int = 1 << 62) -> list[Workspace]:
    """In the order of their names, from the one that follows `after`."""
    return engine.gate.workspaces(principal, after, limit)


def each(engine: Engine, principal: Principal, having: str = "") -> Iterator[Workspace]:
    """Every workspace, for an operator; or those that have a record of the kind `having`."""
    return engine.gate.each_workspace(principal, having)


def list_projects(engine: Engine, principal: Principal) -> list[Project]:
    placed = set(engine.gate.places(principal).values())
    return [
        Project(found, next(iter(folders(engine, principal, found)), None) if found in placed else None)
        for found in engine.gate.workspaces(principal)
    ]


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
    """Keep the known first commit when the repository is on an unborn or orphan branch."""
    return place._replace(first_commit=place.first_commit or same.first_commit) if same else place


def _title(root: Path) -> str:
    name = "".join(letter for letter in root.name.removesuffix(".git") if letter.isprintable()).strip()
    return name[: WORKSPACE_NAME_CHARS_MAX - 10] or "project"
