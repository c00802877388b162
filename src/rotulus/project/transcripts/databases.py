"""Reading the SQLite files of an agent that may be running, without changing them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rotulus.core.values.errors import SourceError
from rotulus.project.transcripts import files

if TYPE_CHECKING:
    from sqlite3 import Connection

_BUSY_SECONDS = 1


def is_database(path: Path) -> bool:
    return files.head(path, 16).startswith("SQLite format 3")


@contextmanager
def opened(path: Path) -> Iterator["Connection"]:
    import sqlite3

    # A read-only connection would still create the side files of a WAL database that its owner has closed.
    at_rest = not any(Path(f"{path}{side}").exists() for side in ("-wal", "-journal"))
    address = f"{path.absolute().as_uri()}?mode=ro{'&immutable=1' if at_rest else ''}"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        raise SourceError(f"{path} cannot be read: {error}.", hint="Try again once the agent is idle.") from error


def tables(database: "Connection") -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
