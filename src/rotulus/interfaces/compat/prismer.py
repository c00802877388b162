"""Prismer's routes, for its clients: `/local/memory/`, `/local/pkf/` and `/v1/hooks/`. They only translate."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from fastapi import Body, FastAPI, Request, Response
from pydantic.alias_generators import to_camel

from rotulus.core import audit
from rotulus.core.values.errors import InvalidInput, NotFound, RotulusError, Unauthenticated
from rotulus.core.values.limits import PAGE_ITEMS_MAX
from rotulus.core.values.pages import PageType
from rotulus.core.values.records import BELIEVED
from rotulus.interfaces.api import credentials, paging, tools, wiki, wire
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.compat import prismer_pkf
from rotulus.interfaces.http.boundary import principal_of
from rotulus.interfaces.http.errors import HttpError
from rotulus.wiki import queries

MEMORY, PKF, HOOKS = "/local/memory/", "/local/pkf/", "/v1/hooks/"
MANIFEST_PAGES, MANIFEST_PAGES_MAX = 200, 500
SELECTED_MAX, SNIPPET_BYTES = 50, 500
Fields = dict[str, Any]
_Body = Annotated[Fields | None, Body()]
_CODES = {
    "no_credential": "memory_cap_required",
    "unauthenticated": "memory_cap_invalid",
    "refused": "memory_visibility_forbidden",
    "not_found": "memory_page_not_found",
    "invalid_input": "invalid_request",
}


def failure(error: RotulusError, status: int) -> tuple[Fields, int]:
    code = _CODES.get(error.code, error.code)
    details = {
        to_camel(name): json.loads(wire.encode(tools.to_camel_case_json(value)))
        for name, value in error.details.items()
    }
    return {"error": code, "code": code, "message": str(error), **details}, 400 if code == "invalid_json" else status


def add_to(app: FastAPI, target_in: Callable[[Request, str | None], Local]) -> None:
    def target_for(request: Request, named: object) -> Local:
        """A workspace out of the credential's reach is a bad credential, whether or not it exists."""
        target, principal = (
            target_in(request, named if isinstance(named, str) and named else None),
            principal_of(request.scope),
        )
        if target.name and not principal.operator and target.name not in principal.workspaces | principal.granted:
            audit.refused(target.engine, {(principal, "workspace", "refused"): 1}, target.name)
            raise Unauthenticated("The credential is for another workspace.", hint="Use that one's name as the id.")
        return target

    def add(method: str, name: str, act: Callable[[Local, Fields], object]) -> None:
        def endpoint(request: Request, body: _Body = None) -> Response:
            given = dict(request.query_params) | (body or {})
            return _reply(act(target_for(request, given.pop("workspaceId", None)), given | request.path_params))

        def without_body(request: Request) -> Response:
            return endpoint(request)

        chosen = without_body if method == "GET" else endpoint
        app.add_api_route(MEMORY + name, chosen, methods=[method], include_in_schema=False)

    for (method, name), act in _ROUTES.items():
        add(method, name, act)

    @app.post(PKF + "{operation}", include_in_schema=False)
    def pkf_tool(operation: str, body: _Body = None) -> Response:
        return Response(wire.encode(prismer_pkf.run(operation, body or {})), media_type="application/json")

    @app.post(HOOKS + "{event}", include_in_schema=False)
    def hook(request: Request, event: str, body: _Body = None) -> Response:
        """Whatever agent the body names, the credential's is the one who acts."""
        given = (body or {}).get("extra")
        extra, session = given if isinstance(given, dict) else {}, _text(body or {}, "session_id")
        target, asked = target_for(request, extra.get("workspace_id")), _text(extra, "user_message")
        if event not in ("pre_llm_call", "post_llm_call", "post_api_request", "on_session_end"):
            raise HttpError("unknown_hook_event", "There is no such hook.", "Send pre_llm_call or post_llm_call.")
        if target.name is None:
            raise HttpError("unresolved_profile", "No workspace is named.", "Send extra.workspace_id.")
        if event == "pre_llm_call":
            return _reply({"context": wiki.recall_for_turn(target, asked).text})
        if event == "post_llm_call":
            visibility = _text(extra, "visibility") or "workspace"
            wiki.learn_from_turn(target, session, asked, _text(extra, "assistant_response"), visibility=visibility)
        return Response(status_code=204)


def _reply(result: object) -> Response:
    return Response(wire.encode(tools.to_camel_case_json(result)), media_type="application/json")


def _text(fields: Mapping[str, Any], name: str) -> str:
    return value if isinstance(value := fields.get(name), str) else ""


def _number(fields: Fields, name: str, default: int) -> int:
    given = str(fields.get(name, default))
    if not (given.isascii() and given.isdigit() and len(given) < 10):
        raise InvalidInput(f"{name} is not a whole number.", hint="Leave it out for the default.")
    return int(given)


def _renamed(fields: Fields, **names: str) -> Fields:
    return {names.get(name, name): value for name, value in fields.items()}


def _call(name: str, target: Local, fields: Fields) -> Any:
    """Their clients also send what a credential decides here, and what serves only their own replica."""
    tool = tools.named(f"memory_{name}")
    return tool.call(target, {name: value for name, value in fields.items() if name in tool.schema["properties"]})


def _search(target: Local, fields: Fields) -> object:
    fields = {"query": ""} | _renamed(fields, q="query", topK="limit")
    if "queries" in fields:
        try:
            fields["queries"] = json.loads(fields["queries"])
        except (ValueError, RecursionError):
            raise InvalidInput("queries is not JSON.", hint="Send a list of strings.") from None
    if "pageType" in fields:
        fields["pageType"] = fields["pageType"].split(",")
    return _call("search", target, fields)


def _browse(target: Local, fields: Fields) -> object:
    found = _call("browse", target, _renamed(fields, q="query"))
    hubs = [tools.to_camel_case_json(hub) | {"updatedAt": _milliseconds(hub.updated_at)} for hub in found.hubs]
    return tools.to_camel_case_json(found) | {
        "hubs": hubs,
        "hubsByRecent": sorted(hubs, key=lambda hub: -hub["updatedAt"]),
    }


def _write(target: Local, fields: Fields) -> object:
    if isinstance(who := fields.get("visibility"), dict):
        name = next(filter(None, (_text(who, key) for key in ("imUserId", "slug", "id"))), "")
        fields["visibility"] = f"{_text(who, 'kind') or '?'}:{name}".removesuffix(":")
    if isinstance(source := fields.pop("deliverableSource", None), dict):
        fields |= {"assetId": source.get("assetId"), "assetHash": source.get("contentHash")}
    return _call("write", target, fields)


def _curate(target: Local, fields: Fields) -> object:
    done = _call("curate", target, fields)
    return {"ok": True, "op": done.op, "data": done} | ({"candidates": done.candidates} if done.candidates else {})


def _list(target: Local, fields: Fields) -> object:
    if (type := fields.get("pageType")) not in (None, *wiki.Type.__args__):  # type: ignore[attr-defined]
        raise InvalidInput("There is no such type of page.", hint="Leave pageType out for all.")
    limit = min(max(_number(fields, "limit", paging.PAGE_ITEMS), 1), PAGE_ITEMS_MAX)
    found = wiki.list_pages(target, page_type=type, cursor=fields.get("cursor"), limit=limit)
    return {
        "pages": [tools.to_camel_case_json(page) | {"id": page.page_id} for page in found.items],
        "next": found.next,
    }


def _conflicts(target: Local, fields: Fields) -> object:
    found = wiki.memory_curate(target, "candidates", kind="conflicts", limit=_number(fields, "limit", 50)).candidates
    return {
        "pages": [
            tools.to_camel_case_json(one) | {"id": one.page_id} for kind in (found or {}).values() for one in kind.items
        ]
    }


def _mirror(target: Local, fields: Fields) -> object:
    told = fields.get("metadata")
    old = _text(told, "old_text") if isinstance(told, dict) else ""
    action, content, note = fields.get("action", "add"), _text(fields, "content"), _text(fields, "target") or "memory"
    return {"ok": True, "path": wiki.mirror_note(target, action, content, target=note, old_text=old).path}


def _refresh(target: Local, fields: Fields) -> object:
    renewed = credentials.renew_capability(target)
    return {"cap": renewed.capability, "exp": int(renewed.expires.timestamp() * 1000)}


def _stats(target: Local, fields: Fields) -> object:
    return {"workspaceId": target.workspace.name, "pageCount": len(paging.all_items(wiki.list_pages, target))}


def _tools(target: Local, fields: Fields) -> object:
    listed = [
        {"name": n, "description": one.description, "inputSchema": one.schema} for n, one in tools.tools().items()
    ]
    return {"tools": listed}


def _nothing_to_do(target: Local, fields: Fields) -> object:
    """There is no replica to flush, bring up to date or empty, and no one to send events to."""
    return {"ok": True}


def _manifest(target: Local, fields: Fields) -> object:
    """The pages from which a host's own model chooses what to recall."""
    query, type = (_text(fields, "q") or _text(fields, "query")).strip(), fields.get("pageType")
    types = [PageType(type)] if type in tuple(PageType) else list(PageType)
    limit = min(max(_number(fields, "limit", MANIFEST_PAGES), 1), MANIFEST_PAGES_MAX)
    found = queries.manifest(target.engine, target.principal, target.workspace, query, types, limit + 1)
    entries = [
        {"path": one.path, "title": one.title, "pageType": one.page_type, "description": one.snippet or None}
        | {"mtimeMs": _milliseconds(one.updated_at)}
        for one in found[:limit]
    ]
    return {"workspaceId": target.workspace.name, "query": query, "entries": entries, "truncated": len(found) > limit}


def _finalize(target: Local, fields: Fields) -> object:
    """The start of each page that was chosen from the manifest. A path that leads to none is passed over."""
    chosen, size = fields.get("paths"), _number(fields, "snippetMaxBytes", SNIPPET_BYTES) or SNIPPET_BYTES
    if not isinstance(chosen, list) or len(chosen) > SELECTED_MAX:
        raise InvalidInput("paths is not a list of paths.", hint=f"Send up to {SELECTED_MAX} from the manifest.")
    results = []
    for path in dict.fromkeys(one for one in chosen if isinstance(one, str) and one and one.isprintable()):
        with suppress(NotFound):
            loaded = wiki.memory_load(target, path)
            page, snippet = loaded.page, loaded.content.encode()[:size].decode(errors="ignore")
            if page.state in BELIEVED:
                named = {"pageId": page.id, "path": page.path, "uri": page.uri, "title": page.title}
                results.append(named | {"snippet": snippet, "mtimeMs": _milliseconds(page.updated_at)})
    return {"workspaceId": target.workspace.name, "results": results}


def _milliseconds(moment: datetime | None) -> int:
    return int(moment.timestamp() * 1000) if moment else 0


_ROUTES: dict[tuple[str, str], Callable[[Local, Fields], object]] = {
    ("GET", "search"): _search,
    ("GET", "load"): lambda target, fields: _call("load", target, fields),
    ("GET", "place-context"): _browse,
    ("POST", "write"): _write,
    ("GET", "health"): lambda target, fields: _curate(target, fields | {"op": "candidates"}),
    ("POST", "curate"): _curate,
    ("POST", "delete"): lambda target, fields: _curate(target, fields | {"op": "delete"}),
    ("GET", "list"): _list,
    ("GET", "conflicts"): _conflicts,
    ("POST", "mirror"): _mirror,
    ("POST", "cap/refresh"): _refresh,
    ("GET", "digest"): lambda target, fields: wiki.get_digest(target, max_bytes=_number(fields, "maxBytes", 8192)),
    ("GET", "stats"): _stats,
    ("GET", "tools"): _tools,
    ("POST", "tools/{tool}"): lambda target, fields: tools.named(fields.pop("tool")).call(target, fields),
    **{("POST", name): _nothing_to_do for name in ("flush", "sync", "invalidate", "observability/emit")},
    ("GET", "recall/manifest"): _manifest,
    ("POST", "recall/finalize"): _finalize,
}
