"""The view of what is revoked: the store's own list, a file's and a directory's, and how old that view is."""

import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rotulus.core.access.egress import Revocations
from rotulus.core.access.passport_registry import InstalledPassport
from rotulus.core.engine import Engine
from rotulus.core.io import proxies
from rotulus.core.io.text_files import to_text
from rotulus.core.settings.config import split_list
from rotulus.core.values.time import SECOND, Instant

DIRECTORY_SECONDS_MAX = 5
DIRECTORY_PAGES_MAX = 1000
_REREAD_SECONDS = 1  # for files, and after a failure
_ASK_AGAIN_SECONDS_MAX = 30
_NEVER = float("inf")
ID = r"(?:passport:capability|delegation:key):\S+|[0-9a-f]{16}"


class _Read(NamedTuple):
    ids: frozenset[str] = frozenset()
    at: Instant | None = None  # when it last answered
    tried: Instant | None = None


class LocalPolicy(NamedTuple):
    """The settings of passports."""

    issuers: frozenset[str]
    denied: frozenset[str]
    auto_issued: frozenset[str]
    subjects: dict[str, str]
    sources: tuple[str, ...]
    budget: float


_policies = WeakKeyDictionary[Engine, tuple[object, LocalPolicy]]()
_known = WeakKeyDictionary[Engine, dict[str, _Read]]()
_asking = threading.Lock()


def local_policy(engine: Engine) -> LocalPolicy:
    """Every call by passport asks, so the settings are read again only when their file has changed."""
    try:
        found = os.stat(engine.settings.path)
        stamp: object = found.st_mtime_ns, found.st_ino
    except OSError:
        stamp = None
    known = _policies.get(engine)
    if known is None or known[0] != stamp:
        names = ("issuers", "deny", "auto-issue", "subjects", "revocations-file", "directory", "freshness")
        *lists, subjects, file, directory, seconds = (engine.settings.get(f"passports.{name}") for name in names)
        issuers, denied, auto_issued = (frozenset(split_list(value)) for value in lists)
        bound = {name.strip(): key for name, _, key in (pair.partition("=") for pair in split_list(subjects))}
        policy = LocalPolicy(issuers, denied, auto_issued, bound, tuple(filter(None, (file, directory))), int(seconds))
        known = _policies[engine] = stamp, policy
    return known[1]


def view(
    engine: Engine, held: InstalledPassport | None = None, local: LocalPolicy | None = None, wanted: float = _NEVER
) -> Revocations:
    """What is revoked. An unreadable source keeps its last answer; one that never answered is stale."""
    ids, age = (held or engine.gate.passports.held()).revoked, 0.0
    local = local or local_policy(engine)
    for source in local.sources:
        read, at = _fresh(engine, source, min(wanted, local.budget))
        ids = ids | read.ids if ids else read.ids
        age = max(age, _NEVER if read.at is None else (at - read.at) / SECOND)
    return Revocations(ids, age, local.budget)


def _fresh(engine: Engine, source: str, budget: float) -> tuple[_Read, Instant]:
    known, is_url, at = _known.setdefault(engine, {}), source.startswith(("http://", "https://")), engine.clock()
    read = known.get(source, _Read())
    pause = min(budget / 2, _ASK_AGAIN_SECONDS_MAX if is_url and read.at == read.tried else _REREAD_SECONDS)
    if read.tried is not None and 0 <= at - read.tried < pause * SECOND:
        return read, at
    is_usable = read.at is not None and at - read.at <= budget * SECOND
    if not _asking.acquire(blocking=not is_usable):  # another thread is at it, and this view will do meanwhile
        return read, at
    try:
        if known.get(source, read) == read:
            try:
                # A file that is being written anew is empty or cut short for a moment, and that takes nothing back.
                known[source] = _Read(read.ids.union(_asked(source) if is_url else _in_files(source)), at, at)
            except (OSError, ValueError, RecursionError) as error:
                known[source] = read._replace(tried=engine.clock())
                engine.notice_once("revocations", f"A source of revocations cannot be read ({type(error).__name__}).")
        return known[source], at
    finally:
        _asking.release()


def _in_files(source: str) -> Iterator[str]:
    path = Path(source).expanduser()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file == path or (file.is_file() and not file.name.startswith(".")):
            yield from _in_text(to_text(file.read_bytes()).strip())


def _in_text(text: str) -> Iterator[str]:
    with suppress(json.JSONDecodeError):  # it may be an object to a line
        if text.startswith(("[", "{")):
            return _in_json(json.loads(text))
    lines = (line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#"))
    return _in_json([json.loads(line) if line.startswith("{") else line for line in lines])


def _asked(url: str) -> Iterator[str]:
    import httpx2

    cursor = None
    try:
        with proxies.client(url, DIRECTORY_SECONDS_MAX) as client:
            for _ in range(DIRECTORY_PAGES_MAX):
                address = httpx2.URL(url).copy_merge_params({"since": cursor}) if cursor else url
                page = client.get(address).raise_for_status().json()
                found = list(_in_json(page))
                yield from found
                earlier, cursor = cursor, page.get("next") if isinstance(page, dict) else None
                if not found or cursor in (None, "", earlier):
                    return
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise OSError("the directory does not answer") from error
    raise ValueError("the directory's pages do not end")


def _in_json(value: object) -> Iterator[str]:
    """Parse a source. An unknown item fails the whole source, since it may be a revocation."""
    if isinstance(value, dict):
        value = next((value[key] for key in ("passport_id", "target_id", "revocations", "items") if key in value), None)
    if isinstance(value, list):
        for item in value:
            yield from _in_json(item)
    elif isinstance(value, str) and re.fullmatch(ID, value):
        yield value
    else:
        raise ValueError("not a revocation")
