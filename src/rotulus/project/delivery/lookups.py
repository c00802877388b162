"""What a tool call is looked up by, and the quick look that tells whether the store can have anything for it.

Most tool calls get no answer. To find that out must not cost the time that opening the store takes.
"""

import re

from rotulus.core.text import links, triggers
from rotulus.project.delivery.event import COMMAND, ERROR, Event, path_endings
from rotulus.project.delivery.log import Log, checksum

SYMBOLS_MAX = 6
_EDIT_CHARS_READ = 2000
_DEFINED = r"\b(?:def|class|function|func|fn|struct|interface|enum|type|const) +(?:\([^)]*\) *)?(\w{4,80})"


class Lookup:
    """One file, definition or command."""

    def __init__(self, name: str, links: list[str], phrases: list[str]) -> None:
        self.checksum = checksum(name)
        self.links = links  # of episodes
        self.phrases = phrases  # a fact about it has all the terms of one of these


def of_file(path: str, edits: bool) -> Lookup:
    """A file such as `useCart.ts` also stands for the symbol that it is named after."""
    name = path.rpartition("/")[2]
    return Lookup(
        f"{'edit' if edits else 'read'} {path}",
        [*map(links.file, path_endings(path)), links.symbol(name.partition(".")[0])],
        [name, *triggers.path_phrases(path)],
    )


def of_symbol(name: str) -> Lookup:
    return Lookup(f"symbol {name}", [links.symbol(name)], [])


def of_command(command: links.Command) -> Lookup:
    found = [*map(links.failed, command.forms), *map(links.activity, command.activities)]
    phrases = [phrase for name in command.activities for phrase in links.ACTIVITIES[name]]
    return Lookup(
        f"command {command.form}", found, [" ".join(command.head[:2]), *phrases, *triggers.command_phrases(command)]
    )


def edited_symbols(event: Event) -> list[str]:
    code = event.text[:_EDIT_CHARS_READ] if event.moment not in (COMMAND, ERROR) else ""
    return list(dict.fromkeys(re.findall(_DEFINED, code)))[:SYMBOLS_MAX] if code else []


def may_be_answered(home: str, event: Event, log: Log) -> bool:
    """False if the store surely has nothing new for this call. It reads no record, so it needs no principal."""
    if event.moment == ERROR:
        return bool(event.commands) and _may_know_error(home, event)
    found = [
        *(of_file(path, event.edits) for path in event.paths),
        *map(of_symbol, edited_symbols(event)),
        *map(of_command, event.commands),
    ]
    found = [lookup for lookup in found if lookup.checksum not in log.looked_up]
    if not found:
        return False
    from rotulus.core.access import peek

    phrases = [phrase for lookup in found for phrase in lookup.phrases]
    return peek.may_have(home, [link for lookup in found for link in lookup.links], phrases, [])


def _may_know_error(home: str, event: Event) -> bool:
    from rotulus.core.access import peek
    from rotulus.core.text import command_errors

    failed = [links.failed(form) for command in event.commands for form in command.forms]
    return peek.may_have(home, failed, [], command_errors.telling_lines(event.text, command_errors.COMPARED_LINES_MAX))
