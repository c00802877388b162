"""A quick look into the store's file, which tells a hook whether opening the store is worth its time."""

import sqlite3

_WORKSPACES = "SELECT DISTINCT workspace FROM places"


def may_have(path: str, links: list[str], phrases: list[str], errors: list[str]) -> bool:
    """Whether a project has a record under a link, a believed fact with a phrase, or a record with half an error."""
    try:
        connection = sqlite3.connect(path, timeout=0.1)
        try:
            return _has_link(connection, links) or _has_fact(connection, phrases) or _has_most(connection, errors)
        finally:
            connection.close()
    except sqlite3.Error:
        return True


def local_state(path: str, prefix: str) -> list[str] | None:
    """The values under this prefix, in every project and in the personal workspace. None if they cannot be read."""
    sql = (
        f"SELECT value FROM bookmarks WHERE workspace IN ({_WORKSPACES}"
        " UNION SELECT number FROM workspaces WHERE name = '@personal') AND name >= ? AND name < ?"
    )
    try:
        connection = sqlite3.connect(path, timeout=0.1)
        try:
            return [value for (value,) in connection.execute(sql, (prefix, f"{prefix}\U0010ffff"))]
        finally:
            connection.close()
    except sqlite3.Error:
        return None


def _has_link(connection: sqlite3.Connection, links: list[str]) -> bool:
    sql = f"SELECT 1 FROM mentions WHERE workspace IN ({_WORKSPACES}) AND entity IN ({', '.join('?' * len(links))})"
    return connection.execute(f"{sql} LIMIT 1", links).fetchone() is not None


def _has_fact(connection: sqlite3.Connection, phrases: list[str]) -> bool:
    from rotulus.core.text.terms import terms

    groups = [found for phrase in phrases if (found := terms(phrase))]
    query = " OR ".join(
        "(" + " AND ".join(f'"{workspace}f{term}"' for term in group) + ")"
        for (workspace,) in connection.execute(_WORKSPACES)
        for group in groups
    )
    sql = (
        "SELECT 1 FROM lexical CROSS JOIN records r"
        " WHERE lexical MATCH ? AND r.number = lexical.rowid AND r.state IN ('active', 'verified') LIMIT 1"
    )
    return bool(query) and connection.execute(sql, (query,)).fetchone() is not None


def _has_most(connection: sqlite3.Connection, lines: list[str]) -> bool:
    from rotulus.core.text.terms import telling, terms

    workspaces = [workspace for (workspace,) in connection.execute(_WORKSPACES)] if lines else []
    for wanted in (telling(terms(line)) for line in lines):
        counts: dict[int, int] = {}
        for term in wanted:
            query = " OR ".join(f'"{workspace}{letter}{term}"' for workspace in workspaces for letter in "hf")
            for (number,) in connection.execute("SELECT rowid FROM lexical WHERE lexical MATCH ?", (query,)):
                counts[number] = counts.get(number, 0) + 1
        if counts and 2 * max(counts.values()) >= len(wanted):
            return True
    return False
