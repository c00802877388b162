"""Which parts of a project import which, from the import lines of Python, JavaScript, Go, Rust and the JVM."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.paths import folder_of

FILES_PER_PART_MAX = 200
_HEAD_CHARS = 8000

_PYTHON = re.compile(r"^[ \t]*(?:from ([\w.]+) import \(?\s*([\w, ]*)|import ([\w.]+))", re.M)
_SCRIPT = re.compile(r"""(?:\bfrom|\bimport|\brequire)[ (]+["']([^"'\n]+)["']""")
_GO = re.compile(r'^(?:import)?[ \t]+(?:[\w.]+ )?"([\w-]+\.[^"\n]+)"$', re.M)
_RUST = re.compile(r"^[ \t]*(?:pub )?use (\w+)::(\w*)", re.M)
_JVM = re.compile(r"^import (?:static )?([\w.]+)", re.M)


def between(
    checkout: Checkout, parts: Sequence[str], sources: Sequence[str], aliases: Mapping[str, str]
) -> dict[str, tuple[str, ...]]:
    """For each part, the others that it imports. `aliases` are package names, with the part that each stands for."""
    stems = {part[:-1] if part.endswith("/") else part.rpartition(".")[0]: part for part in parts}
    files: defaultdict[str, list[str]] = defaultdict(list)
    for path in sources:
        if part := _part_of(path.rpartition(".")[0], stems):
            files[part].append(path)
    found = {}
    for part, paths in files.items():
        named = {name for path in paths[:FILES_PER_PART_MAX] for name in _imported_paths(path, checkout, aliases)}
        others = {_part_of(name, stems) for name in named} - {"", part}
        found[part] = tuple(sorted(other for other in others if not part.startswith(other)))
    return found


def _part_of(path: str, stems: Mapping[str, str]) -> str:
    while path and path not in stems:
        path = folder_of(path)
    return stems.get(path, "")


def _imported_paths(path: str, checkout: Checkout, aliases: Mapping[str, str]) -> Iterable[str]:
    """The paths in the project that the file's imports may mean, without their extensions."""
    text, extension = checkout.read(path)[:_HEAD_CHARS], path.rpartition(".")[2]
    above = ["/".join(path.split("/")[:depth]) for depth in range(path.count("/") + 1)]
    source_root = next((root for root in reversed(above) if root.rpartition("/")[2] == "src"), "")
    if extension == "py":
        return _python_imports(text, above, checkout)
    if extension == "go":
        return _go_imports(text, above, checkout)
    if extension == "rs":
        return _rust_imports(text, source_root, aliases)
    if extension in ("java", "kt", "scala"):
        return [posixpath.join(root, name.replace(".", "/")) for name in _JVM.findall(text) for root in above]
    return _javascript_imports(text, folder_of(path), source_root, aliases)


def _python_imports(text: str, above: Sequence[str], checkout: Checkout) -> Iterator[str]:
    for module, members, whole in _PYTHON.findall(text):
        dots = len(module) - len(module.lstrip("."))
        roots = above[-dots:][:1] if dots else [root for root in above if not checkout.read(f"{root}/__init__.py")]
        names = [f"{module[dots:]}.{m.split()[0]}" for m in members.split(",") if m.strip()] or [module or whole]
        yield from (posixpath.join(root, *filter(None, name.split("."))) for root in roots for name in names)


def _go_imports(text: str, above: Sequence[str], checkout: Checkout) -> Iterator[str]:
    root = next((root for root in reversed(above) if checkout.read(posixpath.join(root, "go.mod"))), "")
    if module := re.search(r"^module (\S+)", checkout.read(posixpath.join(root, "go.mod")), re.M):
        inside = (name for name in _GO.findall(text) if name.startswith(f"{module[1]}/"))
        yield from (posixpath.join(root, name[len(module[1]) + 1 :]) for name in inside)


def _rust_imports(text: str, source_root: str, aliases: Mapping[str, str]) -> Iterator[str]:
    for crate, member in _RUST.findall(text):
        other = aliases.get(crate) or aliases.get(crate.replace("_", "-"), "")
        yield posixpath.join(source_root, member) if crate == "crate" else other[:-1]


def _javascript_imports(text: str, folder: str, source_root: str, aliases: Mapping[str, str]) -> Iterator[str]:
    for name in (re.sub(r"\.[cm]?[jt]sx?$", "", name) for name in _SCRIPT.findall(text)):
        if name.startswith("."):
            yield posixpath.normpath(posixpath.join(folder, name))
        elif name.startswith(("@/", "~/")):
            yield posixpath.join(source_root, name[2:])
        else:
            segments = 2 if name.startswith("@") else 1  # @scope/package
            yield aliases.get("/".join(name.split("/")[:segments]), "")[:-1]
