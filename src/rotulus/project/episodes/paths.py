"""Turning the paths in a transcript, which may come from another machine, into paths of the repository."""

from collections.abc import Iterable


class Paths:
    def __init__(self, known: Iterable[str]) -> None:
        """`known` are the repository's files, today and in the history that matters."""
        self._by_name: dict[str, list[str]] = {}
        for path in dict.fromkeys(known):
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)

    def edited(self, recorded: str, folder: str) -> str:
        """The longest known path in which the recorded one ends. A file at the top must be in the working folder."""
        recorded, folder = recorded.replace("\\", "/").removeprefix("./"), folder.replace("\\", "/")
        is_absolute = recorded.startswith(("/", "~")) or recorded[1:2] == ":"
        whole = recorded if is_absolute else f"{folder}/{recorded}"
        found = max((path for path in self._named(whole) if whole.endswith(f"/{path}")), key=len, default="")
        if found and ("/" in found or not folder or f"{folder}/".startswith(whole.removesuffix(found))):
            return found
        return "" if is_absolute else self.named(recorded)

    def named(self, name: str, among: Iterable[str] = ()) -> str:
        """The one file that a name in prose can stand for: of those being worked on, or else of all."""
        name = name.removeprefix("./")
        found = [path for path in self._named(name) if f"/{path}".endswith(f"/{name}") or name.endswith(f"/{path}")]
        found = [path for path in among if path in found] or found
        return name if name in found else found[0] if len(found) == 1 else ""

    def _named(self, path: str) -> list[str]:
        return self._by_name.get(path.rpartition("/")[2], [])
