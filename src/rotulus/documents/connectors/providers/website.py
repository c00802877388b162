"""The pages that can be reached by links from one, under its folder, as far as robots.txt allows."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from html.parser import HTMLParser
from typing import ClassVar
from urllib.parse import unquote, urlsplit

from protego import Protego

from rotulus.core.io import web
from rotulus.core.io.text_files import to_text
from rotulus.core.values.documents import Unreadable
from rotulus.core.values.errors import Refused, SourceError, Unreachable
from rotulus.documents.connectors.providers import Item, Known, Option, RateLimited, Reach, Source, http
from rotulus.documents.formats import html

DEPTH, DEPTH_MAX = 3, 20
LINKS_MAX = 5000  # of one page
DELAY_SECONDS_MAX = 30.0
_ATTEMPTS = 3
_USER_AGENT = "rotulus"
_NO_PAGE = re.compile(
    r"(?i)\.(png|jpe?g|gif|webp|svg|ico|avif|css|m?js|json|xml|woff2?|ttf|mp[34]|wav|webm|mov|zip|gz|tgz|xz|dmg|exe)$"
)
_READABLE = re.compile(
    r"(?i)$|text/|application/(xhtml|pdf|rtf|epub|vnd\.(openxmlformats|oasis\.opendocument|ms-excel))"
)


class Website(Source):
    options: ClassVar = {
        "url": Option("The first page. Only pages under its folder are taken", required=True),
        "depth": Option(f"How many links are followed from it. Default: {DEPTH}"),
    }
    every = 86_400

    def __init__(self, config: Mapping[str, str]) -> None:
        super().__init__(config)
        self._start, self._depth = _whole(config["url"]), self.number("depth", DEPTH, DEPTH_MAX)
        self._within = _folder(self._start)
        self._robots: dict[str, _Robots] = {}  # by origin

    def items(self, reach: Reach) -> Iterator[Item]:
        self._robots.clear()
        waiting, met, taken = deque([(self._start, 0)]), {self._start}, set[str]()
        for _ in range(2 * reach.limit):  # a calendar has links without end
            if not waiting:
                return
            url, depth = waiting.popleft()
            rules = self._robots_for(reach, url)
            if not rules.allows(url):
                if not depth:
                    raise Refused("The site's robots.txt does not allow that page.", hint="Nothing was read.")
                continue
            reach.wait(rules.delay)
            if (page := self._page(reach, url, is_first=not depth)) is None:
                continue
            item, links = page
            if item and item.key not in taken:
                taken.add(item.key)
                met.add(item.key)
                yield item
            new = [link for link in links if link not in met and self._is_within(link)] if depth < self._depth else []
            met.update(new)
            waiting.extend((link, depth + 1) for link in new)
        self.gap = self.gap or ("The site has more pages than the limit allows." if waiting else "")

    def _robots_for(self, reach: Reach, url: str) -> "_Robots":
        if (origin := _origin(url)) not in self._robots:
            self._robots[origin] = _Robots(reach, origin)
        return self._robots[origin]

    def _page(self, reach: Reach, url: str, *, is_first: bool) -> tuple[Item | None, list[str]] | None:
        known = reach.known(url)
        asked = known.note["if"] if known and known.version and known.note else {}
        try:
            answer = http.request(reach, url, headers=asked, attempts=_ATTEMPTS)
        except (Unreachable, Unreadable, Refused) as error:
            if is_first or isinstance(error, RateLimited):
                raise
            if known or isinstance(error, Unreachable):
                self.gap = f"{url}: {error.message}"
            return _as_it_was(url, known) if known else None
        return self._from_answer(reach, url, answer, is_first=is_first)

    def _from_answer(
        self, reach: Reach, url: str, answer: web.Fetched, *, is_first: bool
    ) -> tuple[Item | None, list[str]] | None:
        known = reach.known(url)
        if answer.status == 304 and known:
            return _as_it_was(url, known)
        if answer.status != 200 and is_first:
            raise SourceError(f"The first page answered {answer.status}.", hint="Nothing was deleted. Check the URL.")
        final, kind = _whole(answer.url), answer.headers.get("content-type", "")
        if is_first and not self._is_within(final):  # as from http to https, or to www
            self._within = _folder(final)
        if answer.status in (401, 403) and known:
            self.gap = f"{url} answered {answer.status}."
            return _as_it_was(url, known)
        if answer.status != 200 or not self._is_within(final) or not _READABLE.match(kind):
            return None
        if not self._robots_for(reach, final).allows(final):  # a redirect led to it
            return None
        return self._read(final, answer, kind)

    def _read(self, url: str, answer: web.Fetched, kind: str) -> tuple[Item | None, list[str]]:
        found = _Links(answer.url, answer.headers.get("x-robots-tag", ""))
        if "html" in kind.lower() or not kind:
            html.feed(found, to_text(answer.body))
        links = [] if "nofollow" in found.robots else list(filter(self._is_within, found.links))[:LINKS_MAX]
        names = {"If-None-Match": "etag", "If-Modified-Since": "last-modified"}
        note = {"if": {ask: answer.headers[name] for ask, name in names.items() if name in answer.headers}}
        item = Item(
            url, sha256(answer.body).hexdigest(), partial(bytes, answer.body), url=url, media_type=kind,
            name=unquote(urlsplit(url).path).rpartition("/")[2], note={**note, "links": links},
        )  # fmt: skip
        return None if "noindex" in found.robots else item, links

    def _is_within(self, url: str) -> bool:
        return url == self._start or f"{url.partition('?')[0]}/".startswith(self._within)


class _Links(HTMLParser):
    def __init__(self, url: str, robots: str) -> None:
        super().__init__()
        self._base, self.robots, self.links = url, robots.lower(), dict[str, None]()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "meta" and given.get("name", "").lower() in ("robots", "rotulus"):
            self.robots += given.get("content", "").lower().replace("none", "noindex nofollow")
        elif tag in ("a", "base") and "href" in given and "nofollow" not in given.get("rel", ""):
            with suppress(Unreadable):
                url = _whole(given["href"].strip(), self._base)
                if tag == "base":
                    self._base = url
                elif not _NO_PAGE.search(urlsplit(url).path):
                    self.links[url] = None


class _Robots:
    """A site's robots.txt. A site that has none allows everything."""

    def __init__(self, reach: Reach, origin: str) -> None:
        answer = http.request(reach, f"{origin}/robots.txt", attempts=_ATTEMPTS)
        self._rules = Protego.parse(to_text(answer.body) if answer.status == 200 else "")
        delay = self._rules.crawl_delay(_USER_AGENT) or 0.0
        self.delay = min(delay, DELAY_SECONDS_MAX) if delay > 0 else 0.0

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, _USER_AGENT)


def _as_it_was(url: str, known: Known) -> tuple[Item, list[str]]:
    def unread() -> bytes:
        raise Unreachable("The page could not be fetched.")

    return Item(url, known.version, unread, url=url, note=known.note), (known.note or {}).get("links", [])


def _whole(url: str, base: str = "") -> str:
    found = web.parsed(url, web.parsed(base) if base else None)
    return f"{found.scheme}://{found.netloc.decode()}{found.raw_path.decode()}"


def _origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def _folder(url: str) -> str:
    """A last part with no dot in it is taken for a folder."""
    above, _, last = url.partition("?")[0].rpartition("/")
    return f"{above}/{last}/" if last and "." not in last else f"{above}/"
