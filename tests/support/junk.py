"""Requests that are right in all but one field, for every route, tool and page of a server."""

import copy
import json
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import quote, urlencode

from pydantic.json_schema import GenerateJsonSchema
from support import governed

from rotulus.interfaces.api import governed as governed_ops
from rotulus.interfaces.api import table
from rotulus.interfaces.api.tools import tools as wiki_tools
from rotulus.interfaces.compat.supermemory import http
from rotulus.interfaces.http.browsers import is_page

# None of these is an address, or a path that leaves the current folder.
TEXTS = ["", " ", "\0", "a\0b", *"\n%'\"\\*-:{İ٣²", "%00", "{0}", "[[", "😀\u202e"]
TEXTS += ["x" * 300, "é" * 3000, "-1", "9" * 19, "9" * 5000, "1e999", "NaN", "null", "[]", "[[1]]", '{"a": "\\ud800"}']
TEXTS += ['["\\ud800"]', '{"a": NaN}', "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9999-12-31", "role:"]
TEXTS += ["".join(chr(0x4E00 + n * 7919 % 20_000) for n in range(2500))]  # too long for an index, even packed
VALUES = [*TEXTS, None, True, 0, -1, 0.5, 2**31, 2**63 - 1, 2**63, -(2**63) - 1, 10**400, 1e308, -1e308, [], {}]
VALUES += [
    [None],
    [[]],
    [{}],
    ["\0"],
    [2**63],
    {"\0": "\0"},
    {"": ""},
    {"a": 10**400},
    {"a": {"b": [None]}},
    {'a."b': 1},
]
PAGE_FIELDS = """about activity actor as as_of at changes code content cursor do expected fact find from hub id kind
    mode name offset other path q record said state subject tab text title to type undo version way
    workspace""".split()  # noqa: SIM905
_FIXED = ("url", "destination", "source", "config", "provider")  # these could send the server elsewhere
_PRISMER = """q queries topK limit pageType cursor maxBytes visibility target metadata action kind deliverableSource
    workspaceId session_id""".split()  # noqa: SIM905


class Target(NamedTuple):
    name: str
    schema: dict  # of all that it is given
    send: Callable  # takes that, and gives the response


class _Lenient(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema, error_info):
        return {}


class Junk:
    def __init__(self, server, folder):
        self.server, self.folder, self.key = server, str(folder), server.key("root", (), operator=True)
        self.count, self.ids = 0, {}

    def targets(self):
        document = self.server.call(self.key, "GET", "/openapi.json")
        for path, methods in document["paths"].items():
            for method, described in methods.items():
                parameters = [one for one in described.get("parameters", ()) if one["in"] != "header"]
                schema = _object(
                    {p["name"]: p["schema"] for p in parameters}, [p["name"] for p in parameters if p["required"]]
                )
                body = described.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
                schema, body = _inlined(schema, document), _inlined(body, document)
                in_url = set(schema["properties"])
                whole = _object(
                    schema["properties"] | body.get("properties", {}), schema["required"] + body.get("required", [])
                )
                if not path.endswith("/news"):  # it waits for as long as it is asked to
                    yield self._route(method.upper(), path, whole, in_url)
        for route in http.ROUTES:
            yield self._route(route.method, route.path.replace(":path", ""), _schema(route.asked), set())
        for path in governed_ops.GOVERNED, governed_ops.PASSPORTS:
            for op, row in table.ops(path).items():
                yield Target(f"{path[1:]} {op}", _schema(row.shape), self._wrapping(path[1:], op))
        yield from self._others()

    def _others(self):
        fields = {name: one for tool in wiki_tools().values() for name, one in tool.schema["properties"].items()}
        turn = _object(_untyped(("user_message", "assistant_response", "workspace_id", "visibility")), [])
        for route in self.server.app.routes:
            method = min(route.methods)
            if route.path.startswith("/mcp/"):
                for tool in self.server.mcp(self.key, "tools/list", {}, route.path)["tools"]:
                    schema = _inlined(tool["inputSchema"], tool["inputSchema"])
                    yield Target(f"{route.path} {tool['name']}", schema, self._calling(route.path, tool["name"]))
            elif route.path.startswith("/local/") and "{" not in route.path:
                schema = _object(_inlined(fields, {}) | _untyped(_PRISMER), ["path", "content", "q", "workspaceId"])
                yield self._route(method, route.path, schema, set())
            elif route.path.startswith("/v1/hooks/"):
                for event in ("pre_llm_call", "post_llm_call"):
                    yield self._route(
                        method, f"/v1/hooks/{event}", _object({"extra": turn, "session_id": {}}, []), set()
                    )
            elif route.path.startswith("/v1/"):
                yield self._route(method, route.path, _object({"op": {}, "request": {}, "id": {}}, []), set())
            elif is_page(route.path) and route.path not in ("/constitution/regenerate", "/openapi.json"):
                schema = _object(_untyped(PAGE_FIELDS), ["id", "path", "text", "content"])
                yield self._route(method, route.path, schema, set())

    def requests(self, target):
        """Each is the place of a field, and a wrong value for it."""
        places = [place for place in _places(target.schema) if place[0] not in _FIXED]
        return [(place, value) for place in places for value in VALUES]

    def send(self, target, place=(), value=None):
        return target.send(self._filled(target.schema, target.name, "", place, value))

    def plant(self):
        """Something of each kind, for requests to name."""
        call, at = self.server.call, {"workspace": "shop"}
        self.count += 1
        said = {"text": f"The stall {self.count} opens at nine."}
        self.ids = {"fact": call(self.key, "POST", "facts", said, **at)["id"]}
        self.ids["document"] = call(self.key, "POST", "documents", {"text": said["text"]}, **at)["id"]
        self.ids["memor"] = call(self.key, "POST", "memories", said, **at)["id"]
        page = {"path": "notes", "content": f"## Hours\n\n{said['text']}", "parent_hub_path": "INDEX"}
        self.server.request(self.key, "POST", "wiki/pages", page, **at)
        entry = call(self.key, "POST", "governed", {"op": "write_entry", "request": governed.entry()}, **at)
        self.ids["governed"] = entry["entry"]["id"] if "entry" in entry else entry["id"]

    def _filled(self, schema, target, name, place, value):
        if place == () and name:
            return value
        schema = _chosen(schema)
        if "properties" in schema and (place or name not in _WHOLE):
            wanted = [
                *schema.get("required", ()),
                *(place or ())[:1],
                *(n for n in schema["properties"] if n in _USEFUL),
            ]
            inner = {n: place[1:] if place and place[0] == n else None for n in wanted}
            return {n: self._filled(schema["properties"].get(n, {}), target, n, at, value) for n, at in inner.items()}
        if schema.get("type") == "array":
            return [self._filled(schema.get("items", {}), target, name, place and place[1:], value)]
        if name in ("id", "ids", "into", "document"):
            return next((self.ids[kind] for kind in self.ids if kind in target), self.ids["fact"])
        named = {"provider": "folder", "config": {"path": self.folder}, "destination": self.folder} | _WHOLE
        if name in named or "enum" in schema or "const" in schema:
            return named.get(name) or schema.get("const") or schema["enum"][0]
        if re.fullmatch(r"(?i)workspace(_?id)?|namespace|containerTags?", name):
            return "shop"
        text = "2026-03-02T10:00:00Z" if schema.get("format") == "date-time" else "notes"
        return {"integer": 1, "number": 0.5, "boolean": True, "object": {}}.get(schema.get("type"), text)

    def _route(self, method, path, schema, in_url):
        def send(given):
            at = re.sub(r"\{(\w+)\}", lambda name: quote(_spelled(given.pop(name[1], "x")), safe="") or "x", path)
            query = {name: given.pop(name) for name in list(given) if name in in_url or method == "GET"}
            query = urlencode({name: _spelled(value) for name, value in ({"workspace": "shop"} | query).items()})
            url = at if path.startswith(http.PREFIXES) and method != "GET" else f"{at}?{query}"
            if path.startswith(http.PREFIXES):
                url = url.replace("?workspace=shop", "?")
            if is_page(path):
                form = urlencode({name: _spelled(value) for name, value in given.items()})
                return self._sent(method, url, form, "application/x-www-form-urlencoded")
            return self._sent(method, url, json.dumps(given) if given else None)

        return Target(f"{method} {path}", schema, send)

    def _wrapping(self, path, op):
        return lambda given: self._sent(
            "POST", f"/api/v1/{path}?workspace=shop", json.dumps({"op": op, "request": given})
        )

    def _calling(self, path, tool):
        def send(given):
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": given}}
            return self._sent("POST", f"{path}?workspace=shop", json.dumps(body))

        return send

    def _sent(self, method, url, body, media_type="application/json"):
        headers = {
            "Authorization": f"Bearer {self.key}",
            "Content-Type": media_type,
            "MCP-Protocol-Version": "2025-06-18",
        }
        headers["Accept"] = "application/json, text/event-stream"
        return self.server._http.request(method, self.server.url + url, content=body, headers=headers, timeout=30)


_WHOLE = {"classification": governed.label(), "payload": governed.plain("A note."), "space": "public"}
_USEFUL = (
    "workspace",
    "containerTag",
    "id",
    "text",
    "content",
    "query",
    "path",
    "classification",
    "config",
    "pageId",
    "workspaces",
)


def _spelled(value):
    return value[:5000] if isinstance(value, str) else json.dumps(value)


def _untyped(names):
    return {name: {} for name in names}


def _object(properties, required):
    return {"type": "object", "properties": properties, "required": required}


def _schema(model):
    schema = model.model_json_schema(schema_generator=_Lenient)
    return _inlined(schema, schema)


def _inlined(schema, root, depth=0):
    if isinstance(schema, list):
        return [_inlined(one, root, depth) for one in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        found = root
        for name in schema["$ref"].split("/")[1:]:
            found = found.get(name, {})
        return _inlined(found, root, depth + 1) if depth < 4 else {}
    return {name: _inlined(one, root, depth) for name, one in schema.items() if name != "$defs"}


def _chosen(schema):
    return _chosen(schema["anyOf"][0]) if isinstance(schema, dict) and "anyOf" in schema else dict(schema or {})


def _places(schema):
    schema = _chosen(schema)
    inner = schema.get("properties") or ({0: schema["items"]} if "items" in schema else {})
    for name, one in inner.items():
        yield (name,)
        yield from ((name, *place) for place in _places(one))


def one_wrong(value):
    """Each copy of some JSON that has one of VALUES in one place, as a function that makes it."""
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    yield from (partial(copy.deepcopy, wrong) for wrong in VALUES)
    for key, part in inner:
        yield from (partial(_with, value, key, make) for make in one_wrong(part))


def _with(holder, key, make):
    changed = copy.copy(holder)
    changed[key] = make()
    return changed
