"""The pages that a Notion connection has been given, as Markdown."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, ClassVar
from urllib.parse import quote, urlencode

from rotulus.core.values.errors import NotFound, SourceError
from rotulus.documents.connectors.providers import Item, OAuth, Option, Reach, Source, http

API_VERSION = "2025-09-03"
PAGE_ITEMS = 100
NESTING_MAX = 30
_UNSETTLED = timedelta(minutes=2)  # a page's time of change is given to the minute
_OPENINGS = {f"heading_{level}": "#" * (level + 1) + " " for level in range(1, 5)}
_OPENINGS |= {"bulleted_list_item": "- ", "numbered_list_item": "1. ", "quote": "> ", "callout": "> "}
_NOT_OPENED = ("child_page", "child_database", "unsupported")  # pages of their own, and what the API has no form for


class Notion(Source):
    options: ClassVar = {
        "token": Option("The token of a connection that the pages are shared with. Default: sign in", secret=True),
        "api-url": Option("Default: https://api.notion.com", fixed=True),
    }
    oauth = OAuth(
        "https://api.notion.com/v1/oauth/authorize",
        "https://api.notion.com/v1/oauth/token",
        {"owner": "user"},
        pkce=False,
        basic_json=True,
        headers={"Notion-Version": API_VERSION},
    )

    def items(self, reach: Reach) -> Iterator[Item]:
        seen = set()
        for page in self._paged(reach, "search", {"filter": {"property": "object", "value": "page"}}):
            seen.add(page["id"])
            yield from self._item(reach, page)
        for missing in set(reach.notes()) - seen:  # search is not promised to find every page
            try:
                page = self._ask(reach, f"pages/{quote(missing, safe='')}")
            except NotFound:
                continue
            yield from self._item(reach, page)

    def _item(self, reach: Reach, page: dict[str, Any]) -> Iterator[Item]:
        if "last_edited_time" not in page:  # only its id is given, as to a connection that may not read content
            self.gap = "Notion names pages whose content the connection may not read."
            return
        if page.get("in_trash") or page.get("archived"):
            return
        title = "".join(_value(one) for one in page.get("properties", {}).values() if one["type"] == "title")
        changed = page["last_edited_time"]
        version = changed if datetime.fromisoformat(changed) < datetime.now(UTC) - _UNSETTLED else ""
        read = partial(self._read, reach, page, title)
        yield Item(
            page["id"], version, read, title=title, url=page.get("url", ""), media_type="text/markdown", note=page["id"]
        )

    def _read(self, reach: Reach, page: dict[str, Any], title: str) -> bytes:
        values = {name: _value(one) for name, one in page.get("properties", {}).items() if one["type"] != "title"}
        parts = [f"# {title}" * bool(title), "\n".join(f"{name}: {value}" for name, value in values.items() if value)]
        return "\n\n".join(filter(None, [*parts, *self._blocks(reach, page["id"], 0)])).encode(errors="replace")

    def _blocks(self, reach: Reach, parent: str, depth: int) -> Iterator[str]:
        blocks = self._paged(reach, f"blocks/{quote(parent, safe='')}/children")
        for block in (block for block in blocks if "type" in block):
            yield _markdown(block)
            if block.get("has_children") and block["type"] not in _NOT_OPENED and depth < NESTING_MAX:
                try:
                    inner = list(self._blocks(reach, block["id"], depth + 1))
                except NotFound:  # a synced block whose original is not shared
                    continue
                yield from ["\n".join(inner)] if block["type"] == "table" else inner

    def _paged(self, reach: Reach, path: str, body: dict[str, Any] | None = None) -> Iterator[dict[str, Any]]:
        paging: dict[str, Any] = {"page_size": PAGE_ITEMS}
        while True:
            found = self._ask(reach, path, body | paging) if body else self._ask(reach, f"{path}?{urlencode(paging)}")
            yield from found["results"]
            if body and (found.get("request_status") or {}).get("type") == "incomplete":
                self.gap = "Notion says that its search has more results than it gives."
            if not found["has_more"]:
                return
            if found["next_cursor"] in (None, paging.get("start_cursor")):
                raise SourceError("Notion's pages of results do not advance.", hint="It will be asked again.")
            paging["start_cursor"] = found["next_cursor"]

    def _ask(self, reach: Reach, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        headers = {"Content-Type": "application/json", "Notion-Version": API_VERSION}
        url = f"{self.config.get('api-url', 'https://api.notion.com').rstrip('/')}/v1/{path}"
        sent = json.dumps(body).encode() if body else None
        answer = http.authorized(reach, reach.grant or http.FixedToken(self.config["token"]), url, headers, body=sent)
        found = http.as_json(answer)
        if answer.status == 401:
            raise http.refused_token(reach, "Notion")
        if answer.status != 200:
            kind = NotFound if answer.status == 404 else SourceError
            raise kind(f"Notion answered {answer.status}: {str(found.get('message', 'no reason'))[:200]}")
        return found


def _text(parts: list[dict[str, Any]]) -> str:
    return "".join(part.get("plain_text", "") for part in parts)


def _markdown(block: dict[str, Any]) -> str:
    kind = block["type"]
    body = block.get(kind) or {}
    words = next(filter(None, map(body.get, ("rich_text", "caption", "title", "name", "expression"))), "")
    text = words if isinstance(words, str) else _text(words)  # a page's title is a string, and a meeting's is not
    if kind == "table_row":
        return f"| {' | '.join(map(_text, body['cells']))} |"
    if kind == "code":
        return f"```{body.get('language', '')}\n{text}\n```"
    if kind == "to_do":
        return f"- [{'x' if body.get('checked') else ' '}] {text}"
    return f"{_OPENINGS.get(kind, '')}{text} {body.get('url', '')}".strip() if text or "url" in body else ""


def _value(held: Any) -> str:
    """A property of a database's row, in words."""
    if isinstance(held, list):
        return _text(held) if all("plain_text" in one for one in held) else ", ".join(filter(None, map(_value, held)))
    if not isinstance(held, dict):
        return "" if held is None else str(held)
    if held.get("prefix") and held.get("number") is not None:
        return f"{held['prefix']}-{held['number']}"
    if "lat" in held:
        return ", ".join(held[part] for part in ("name", "address") if held.get(part))
    if "name" in held or "start" in held:
        return " to ".join(str(held[part]) for part in ("name", "start", "end") if held.get(part))
    return _value(held.get(held.get("type"), held.get("number")))
