"""Lists that the operator's settings name, of revocations or of passports: a file, a folder or a URL.

Each is read again every so often. One that cannot be read, understood or verified keeps what it last said, and ages.
"""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from rotulus.core.engine import Engine
from rotulus.core.io import proxies
from rotulus.core.io.text_files import to_text
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.time import SECOND, Instant, parse_instant

SIGNED_LIST = "rotulus-signed-list.v1"
REVOCATIONS, PASSPORTS = "revocations", "passports"
URL_SECONDS_MAX = 5
PAGES_MAX = 1000
NEVER = float("inf")
_EMPTY_PAGES_MAX = 3  # in a row; a log may give a new cursor even at its end
_REREAD_SECONDS = 1  # for files, and after a failure
_ASK_AGAIN_SECONDS_MAX = 30
_CLOCK_SKEW = 60 * SECOND


class Source(NamedTuple):
    place: str
    of: str  # REVOCATIONS or PASSPORTS
    signers: frozenset[str] = frozenset()  # if there are any, one of them must have signed the list


class Listed(NamedTuple):
    items: Any = ()  # as the reader's `parse` left them
    at: Instant | None = None  # when it last answered, or when that answer was signed
    tried: Instant | None = None
    problem: str = ""  # why the last try failed
    wait: float = 0  # the seconds that a rate limit asked for

    def age(self, now: Instant) -> float:
        return NEVER if self.at is None else max(now - self.at, 0) / SECOND


class _RateLimited(ValueError):
    def __init__(self, seconds: float) -> None:
        super().__init__("it limits the rate of requests")
        self.seconds = seconds


Parse = Callable[[list[Any], Any], Any]  # given the new items and what it returned last; it may raise ValueError

_known = WeakKeyDictionary[Engine, dict[Source, Listed]]()
_asking = threading.Lock()


def read(engine: Engine, source: Source, parse: Parse, budget: float) -> Listed:
    """What the source says, no more than `budget` seconds ago if that can be had."""
    known, now = _known.setdefault(engine, {}), engine.clock()
    last = known.get(source, Listed())
    usual = _ASK_AGAIN_SECONDS_MAX if _is_url(source.place) and not last.problem else _REREAD_SECONDS
    if last.tried is not None and 0 <= now - last.tried < max(min(budget / 2, usual), last.wait) * SECOND:
        return last
    if not _asking.acquire(blocking=last.age(now) > budget):  # another thread is at it, and this will do meanwhile
        return last
    try:
        if known.get(source, last) is last:
            known[source] = _read_again(engine, source, parse, last)
        return known[source]
    finally:
        _asking.release()


def _read_again(engine: Engine, source: Source, parse: Parse, last: Listed) -> Listed:
    now = engine.clock()
    try:
        items, times = list[Any](), [now]
        for page in _pages_at_url(source) if _is_url(source.place) else _pages_in_files(source):
            items += _items(page, source.of)
            times += [_signed_at(page, source, now)] if source.signers else []
        if source.signers and len(times) == 1:
            raise ValueError("it holds no signed list")
        if source.signers and last.at is not None and min(times) < last.at - SECOND:
            raise ValueError("its list is older than the one that it gave before")
        return Listed(parse(items, last.items), min(times), now)
    except (OSError, ValueError, RecursionError) as error:
        problem = _described(error)
        engine.notice_once(source.of, f"The source of {source.of} cannot be used: {problem}.")
        wait = min(error.seconds, _ASK_AGAIN_SECONDS_MAX * 10) if isinstance(error, _RateLimited) else 0
        return last._replace(tried=engine.clock(), problem=problem, wait=wait)


def _described(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError | UnicodeError | RecursionError):
        return "it is not JSON"
    return (getattr(error, "strerror", None) or str(error)).rstrip(".")


def _is_url(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def _items(page: object, of: str) -> list[Any]:
    """A page is a list, an object that holds one, or a single item."""
    if isinstance(page, dict):
        page = next((page[name] for name in ("items", of) if name in page), [page])
    if not isinstance(page, list):
        raise ValueError("it is not a list")
    return page


def _signed_at(page: object, source: Source, now: Instant) -> Instant:
    from rotulus.core.access import signing

    if not isinstance(page, Mapping) or page.get("schema") != SIGNED_LIST or page.get("of") != source.of:
        raise ValueError(f"it is not a signed list of {source.of}")
    signer = page.get("signer")
    if not isinstance(signer, str) or signer not in source.signers:
        raise ValueError("the setting passports.source-signers does not name its signer")
    if not signing.is_signed_by(signer, page):
        raise ValueError("its signature is wrong")
    with suppress(InvalidInput):
        if (at := parse_instant(str(page.get("issued_at")))) <= now + _CLOCK_SKEW:
            return at
    raise ValueError("its issued_at is no time in the past")


def _pages_in_files(source: Source) -> Iterator[Any]:
    path = Path(source.place).expanduser()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file == path or (file.is_file() and not file.name.startswith(".")):
            yield _in_text(to_text(file.read_bytes()).strip())


def _in_text(text: str) -> Any:
    with suppress(json.JSONDecodeError):  # it may be an object to a line
        if text.startswith(("[", "{")):
            return json.loads(text)
    lines = (line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#"))
    return [json.loads(line) if line.startswith(("[", "{")) else line for line in lines]


def _pages_at_url(source: Source) -> Iterator[Any]:
    import httpx2

    from rotulus.core.io import retry

    cursor, empty_pages = None, 0
    try:
        with proxies.client(source.place, URL_SECONDS_MAX) as client:
            for _ in range(PAGES_MAX):
                reply = client.get(httpx2.URL(source.place).copy_merge_params({"since": cursor} if cursor else {}))
                if reply.status_code == 429:
                    raise _RateLimited(retry.retry_after(reply.headers.get("Retry-After")) or _REREAD_SECONDS)
                if not reply.is_success:
                    raise ValueError(f"it answers {reply.status_code}")
                page = reply.json()
                fields = page if isinstance(page, dict) else {}
                if source.signers and fields.get("since") != cursor:  # so that no page can be left out
                    raise ValueError("it gives another page than the one that was asked for")
                yield page
                earlier, cursor = cursor, fields.get("next")
                empty_pages = 0 if _items(page, source.of) else empty_pages + 1
                if cursor in (None, "", earlier) or (empty_pages == _EMPTY_PAGES_MAX and not source.signers):
                    return
                if not isinstance(cursor, str | int):
                    raise ValueError("its `next` is no cursor")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ValueError("it does not answer") from error
    raise ValueError("its pages do not end")
