"""Requests that a hook could not put in the queue, as the store was locked or time was up. The worker moves them."""

import json
import os
import zlib

from rotulus.core.home import write_private

_FOLDER = "spool"


def leave(home: "str | os.PathLike[str]", kind: str, body: dict[str, str]) -> None:
    """Save a request to a file. A repeat overwrites it, so a broken store does not fill the disk."""
    note = json.dumps({"kind": kind, "body": body})
    write_private(os.path.join(home, _FOLDER, f"{zlib.crc32(note.encode()):08x}.json"), note)


def files(home: "str | os.PathLike[str]") -> list[str]:
    try:
        return sorted(entry.path for entry in os.scandir(os.path.join(home, _FOLDER)) if entry.name.endswith(".json"))
    except OSError:
        return []


def read(file: str) -> tuple[str, dict[str, str]] | None:
    try:
        with open(file, "rb") as opened:
            note = json.load(opened)
        return str(note["kind"]), {"folder": str(note["body"]["folder"])} | note["body"]
    except (OSError, ValueError, TypeError, KeyError):
        return None
