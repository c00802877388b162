"""Putting an occasion into words. The log has only the checksum of its file or command, so known ones are tried."""

from functools import cached_property
from pathlib import Path

from rotulus.core.io import git
from rotulus.core.text import links
from rotulus.core.values.records import Record, RecordKind
from rotulus.project.delivery.at_command import command_name
from rotulus.project.delivery.event import COMMAND, FILE, PROMPT, START
from rotulus.project.delivery.log import checksum
from rotulus.project.delivery.occasion import Occasion


class Subjects:
    def __init__(self, root: Path | None, given: str = "") -> None:
        """`given` is a path or a command line that the caller knows to be meant."""
        self._root, self._given = root, given

    def describe(self, occasion: Occasion, record: Record) -> str:
        if occasion.moment in (START, PROMPT):
            return "at the start of a conversation" if occasion.moment == START else "at a prompt"
        if occasion.moment == FILE:
            own = record.episode.files if record.kind is RecordKind.EPISODE else ()
            path = _by_checksum([self._given, *own]).get(occasion.subject) or self._files.get(occasion.subject)
            return f"at the file `{path}`" if path else "at a file that git does not have"
        name = _by_checksum(self._commands(record)).get(occasion.subject)
        command = f"`{name}`" if name else "a command"
        return f"before {command}" if occasion.moment == COMMAND else f"after {command} failed"

    @cached_property
    def _files(self) -> dict[int, str]:
        listed = git.output(self._root, "ls-files", "-z") if self._root else None
        return _by_checksum((listed or b"").decode(errors="replace").split("\0"))

    def _commands(self, record: Record) -> list[str]:
        """Those that the record quotes or ran, and git's for each kind of work."""
        lines = [self._given, *record.text.split("`")[1::2], *(f"git {name}" for name in links.ACTIVITIES)]
        if record.kind is RecordKind.EPISODE:
            ran = [*record.episode.links, *(failure.trigger for failure in record.episode.failures)]
            lines += [link.partition(" ")[2] for link in ran]
        return [command_name(command) for line in lines for command in links.commands(line)]


def _by_checksum(names: list[str]) -> dict[int, str]:
    return {checksum(name): name for name in names}
