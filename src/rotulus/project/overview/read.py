"""A project's description, parts and entry points, taken from its manifests, READMEs and module comments."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rotulus.core.text import sentences, structured
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.parsed import json_table
from rotulus.facts.code.paths import folder_of, is_foreign, join, name_of
from rotulus.facts.code.worktree import WorkingTree
from rotulus.project.overview import imports
from rotulus.project.overview.values import Overview, Part

PARTS_MAX = 30
ENTRY_POINTS_MAX = 6
_DESCRIPTION_CHARS, _ABOUT_CHARS = 300, 140
_DEPTH_MAX = 6
_MODULES_SHOWN_MAX = 12  # a package of no more files than this is described file by file
_CHILDREN_MAX = 20
_NAMES_SHOWN_MAX = 3
_MAIN_SHARE = 0.4

_CONTAINERS = frozenset({"src", "packages", "apps", "crates", "libs", "services", "modules", "cmd", "internal", "pkg"})
_MANIFESTS = {
    "pyproject.toml": (("project",), ("tool", "poetry")),
    "package.json": ((),),
    "Cargo.toml": (("package",), ("workspace", "package")),
    "composer.json": ((),),
}
_USUAL = {
    r"_*(tests?|specs?|e2e)_*": "Tests",
    r"docs?|documentation": "Documentation",
    r"scripts?|tools|hack": "Scripts for development",
    r"examples?|samples?|demos?": "Examples",
    r"bench(es|marks?)?": "Benchmarks",
    r"migrations": "Database migrations",
    r"assets|static|public|resources|media": "Static files",
}
_TEST_FILE = re.compile(r"(^|/)(_*(tests?|specs?|e2e)_*/|test_[^/]*$)|[._](test|spec)\.\w+$")
_PLACEHOLDER = "Add your description here"  # as `uv init` leaves it
_INDEX_FILES = ("__init__.py", "doc.go", "mod.rs", "lib.rs", "src/lib.rs", "index.ts", "index.js")
_MODULE_COMMENT = re.compile(
    r'\A(?:\s*#.*\n)*\s*r?"""(?s:(.+?))"""|\A((?:\s*//!.*\n)+)|^// (Package \w+ .*\n(?://.*\n)*)', re.M
)
_DEFINITION = re.compile(
    r"^(?:export (?:default )?(?:async )?(?:class|function|const)|class|(?:async )?def|func"
    r"|pub (?:async )?(?:fn|struct))"
    r" ([A-Za-z]\w*)",
    re.M,
)
_MAINS = re.compile(r"(^|/)(main\.(go|rs|py)|__main__\.py|manage\.py|Program\.cs)$")


def read(checkout: Checkout, excluded: Callable[[str], bool]) -> Overview:
    if checkout.root is None:
        return Overview()
    sources = WorkingTree(checkout.root).sources
    own = [path for path in sources if not _TEST_FILE.search(path) and not excluded(path)]
    paths = _part_paths(checkout, checkout.root, own, excluded)
    sizes = {path: sum(source.startswith(path) for source in own) for path in paths}
    paths = sorted(sorted(paths, key=lambda path: -sizes[path])[:PARTS_MAX])
    aliases = {name: path for path in paths if isinstance(name := _manifest(checkout, path[:-1]).get("name"), str)}
    used = imports.between(checkout, [path for path in paths if sizes[path]], own, aliases)
    parts = (Part(path, _about(checkout, path, own), used.get(path, ())) for path in paths)
    return Overview(
        _description(checkout, "", _DESCRIPTION_CHARS),
        tuple(dict.fromkeys(_entry_points(checkout, own)))[:ENTRY_POINTS_MAX],
        tuple(part for part in parts if part.about or part.imports),
    )


def _part_paths(checkout: Checkout, root: Path, own: Sequence[str], excluded: Callable[[str], bool]) -> list[str]:
    """The top-level folders, divided where they are large, and the top-level modules of a small project."""
    tops = sorted(f"{entry.name}/" for entry in root.iterdir() if entry.is_dir() and checkout.find(entry.name))
    tops = [top for top in tops if top[:-1] in checkout.find(top) and not top.startswith(".") and not excluded(top)]
    paths = [part for top in tops for part in _split_folder(top, own, 0)]
    modules = _modules("", own)
    if 1 < len(modules) <= _MODULES_SHOWN_MAX and len(own) < 2 * len(modules):
        paths += modules
    return paths


def _split_folder(folder: str, own: Sequence[str], depth: int) -> list[str]:
    """The folder, or its own parts if it only gathers them or holds much of the code."""
    inside = [path for path in own if path.startswith(folder)]
    gathers = name_of(folder[:-1]) in _CONTAINERS or len(inside) > _MAIN_SHARE * len(own)
    if not inside or not gathers or depth >= _DEPTH_MAX or _conventional_purpose(folder) or is_foreign(folder[:-1]):
        return [folder]
    children = sorted({folder + rest.partition("/")[0] + "/" for p in inside if "/" in (rest := p[len(folder) :])})
    modules = _modules(folder, inside)
    if not children and not 1 < len(modules) <= _MODULES_SHOWN_MAX:
        return [folder]
    if len(children) > _CHILDREN_MAX:  # the largest stand for the rest
        children.sort(key=lambda child: -sum(path.startswith(child) for path in inside).bit_length())
        return [folder, *children[:_CHILDREN_MAX]]
    few = len(modules) <= _MODULES_SHOWN_MAX and len(modules) + len(children) <= PARTS_MAX // 2
    return [
        *(modules if few else [folder]),
        *(part for child in children for part in _split_folder(child, own, depth + 1)),
    ]


def _modules(folder: str, own: Sequence[str]) -> list[str]:
    direct = (path for path in own if folder_of(path) == folder[:-1])
    return [path for path in direct if not re.search(r"^__|^\.|\.config\.|\.d\.ts$|^setup\.py$", name_of(path))]


def _conventional_purpose(folder: str) -> str:
    return next((about for name, about in _USUAL.items() if re.fullmatch(name, name_of(folder[:-1]), re.I)), "")


def _about(checkout: Checkout, path: str, own: Sequence[str]) -> str:
    """In the project's own words if it has any; otherwise what a file defines, or a folder's largest files."""
    if not path.endswith("/"):
        source = checkout.read(path)
        defined = list(dict.fromkeys(_DEFINITION.findall(source)))
        return _comment(source) or _list_names("defines", defined)
    description = _conventional_purpose(path) or _description(checkout, path[:-1], _ABOUT_CHARS)
    description = description or next(
        filter(None, (_comment(checkout.read(path + opener)) for opener in _INDEX_FILES)), ""
    )
    if description:
        return description
    inside = [source for source in own if source.startswith(path)][: imports.FILES_PER_PART_MAX]
    inside.sort(key=lambda source: -len(checkout.read(source)).bit_length())  # coarse, so that an edit seldom shows
    return _list_names("holds", [source.removeprefix(path) for source in inside])


def _list_names(verb: str, names: Sequence[str]) -> str:
    shown = ", ".join(f"`{name}`" for name in sorted(names[:_NAMES_SHOWN_MAX]))
    return f"{verb} {shown}{' and more' if len(names) > _NAMES_SHOWN_MAX else ''}" if names else ""


def _description(checkout: Checkout, folder: str, chars: int) -> str:
    description = _manifest(checkout, folder).get("description")
    is_written = isinstance(description, str) and len(description.split()) > 2 and description != _PLACEHOLDER
    if is_written and (fitted := _sentences(str(description), chars)):
        return fitted
    readmes = (checkout.read(join(folder, name)) for name in ("README.md", "README.rst", "readme.md", "README"))
    text = re.sub(r"(?s)```.*?```|<!--.*?-->|\A---\n.*?\n---\n", "", next(filter(None, readmes), "")[:8000])
    for paragraph in re.split(r"\n\s*\n", re.sub(r"(?m)^#.*|^.*\n[=-]{3,}$", "", text)):
        prose = re.sub(r"!\[[^\]]*\]\([^)]*\)|<[^<>]*>|\*\*", "", paragraph)
        prose = re.sub(r"\[([^\]]*)\][(\[][^)\]]*[)\]]", r"\1", prose).strip().removeprefix("> ")
        if len(prose.encode()) > 25 and prose[0] not in "-*|[.:" and not prose.endswith(":") and "|" not in prose:
            return _sentences(prose, chars)
    return ""


def _comment(source: str) -> str:
    found = _MODULE_COMMENT.search(source[:4000])
    text = re.sub(r"(?m)^\s*//!?", "", found[found.lastindex or 0]).strip() if found else ""
    return _sentences(re.split(r"\n\s*\n", text)[0], _ABOUT_CHARS)


def _sentences(text: str, chars: int) -> str:
    """As many whole sentences as fit."""
    text = " ".join(text.split())
    return text[: max((end for _, end in sentences.spans(text) if end <= chars), default=0)]


def _manifest(checkout: Checkout, folder: str) -> dict[str, Any]:
    """The tables that describe the package in this folder, as one."""
    found: defaultdict[str, Any] = defaultdict(dict)
    for name, tables in reversed(_MANIFESTS.items()):
        text = checkout.read(join(folder, name))
        try:
            document = (structured.toml if name.endswith(".toml") else json_table)(text) if text else {}
        except (ValueError, RecursionError):
            continue
        for keys in tables:
            table: Any = document
            for key in keys:
                table = table.get(key) if isinstance(table, dict) else None
            if isinstance(table, dict):
                found |= table | ({"scripts": None} if name.endswith(".json") else {})  # those are tasks
    return dict(found)


def _entry_points(checkout: Checkout, own: Sequence[str]) -> Iterator[str]:
    manifest = _manifest(checkout, "")
    programs = manifest.get("scripts") or manifest.get("bin")
    programs = {manifest.get("name", ""): programs} if isinstance(programs, str) else programs
    if isinstance(programs, dict):
        yield from (f"`{name}` (`{target}`)" for name, target in programs.items() if isinstance(target, str))
    for path in own:
        is_command = re.fullmatch(r"cmd/[^/]+/[^/]+\.go", path) and "\nfunc main()" in checkout.read(path)
        if is_command or (_MAINS.search(path) and path.count("/") <= 3):
            yield f"`{path}`"
