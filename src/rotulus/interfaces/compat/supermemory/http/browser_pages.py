"""Where a user's browser comes with no key: back from a provider's sign-in, and to choose what a connector syncs.

Each request must bring the token of a connector's single-use link, and can affect that connector alone.
"""

from html import escape
from urllib.parse import parse_qs

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, RedirectResponse

from rotulus.core.engine import Engine
from rotulus.core.values.errors import NotFound, RotulusError, StoreError
from rotulus.core.values.workspaces import Principal
from rotulus.documents.connectors import links, registry, service, sign_in
from rotulus.documents.connectors.providers import RateLimited
from rotulus.documents.connectors.state import PICKER
from rotulus.interfaces.compat.supermemory.http import connectors
from rotulus.interfaces.compat.supermemory.http.caller import Place
from rotulus.interfaces.http import errors

_HEADERS = {"Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'", "Referrer-Policy": "same-origin"}
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]  # all that another route under /v3/connections might take


def add_to(app: FastAPI, engine: Engine) -> None:
    async def endpoint(request: Request) -> Response:
        form = parse_qs((await request.body()).decode(errors="replace"))
        try:
            return await run_in_threadpool(_answer, engine, request, form)
        except StoreError:
            raise
        except RotulusError as error:
            status = 429 if isinstance(error, RateLimited) else errors.status(error)
            return _page("That did not work", f"<p>{escape(str(error))}</p>", 400 if status == 422 else status)

    app.add_api_route(f"{links.PATH}{{page:path}}", endpoint, methods=_METHODS, include_in_schema=False)


def _answer(engine: Engine, request: Request, form: dict[str, list[str]]) -> Response:
    page, _, provider = request.path_params["page"].partition("/")
    if (request.method, page) == ("GET", "callback"):
        outcome = sign_in.finish(engine, provider, request.query_params)
        if outcome.error and not outcome.next_url:
            return _page("You are not signed in", f"<p>{escape(str(outcome.error))}</p>", 400)
        return _leave(outcome.next_url, "You are signed in")
    if request.method in ("GET", "POST") and page == "picker":
        link = links.open_link(engine, request.query_params.get("token", ""), PICKER)
        return _picker(engine, link, form if request.method == "POST" else None)
    raise NotFound("There is no such page.", hint="Check the link.")


def _picker(engine: Engine, link: links.Opened, form: dict[str, list[str]] | None) -> Response:
    """The form carries what is chosen from folder to folder, and nothing changes until it is saved."""
    one = link.connector
    place = engine, Principal(one.maker, workspaces=frozenset([link.workspace.name])), link.workspace
    options = registry.named(one.provider).selectable
    if form is None:
        return _form(place, one.id, {name: one.config[name].split(",") for name in options if name in one.config}, "")
    chosen = {name: form.get(name, []) for name in options}
    if "save" not in form:
        return _form(place, one.id, chosen, form.get("open", [""])[0])
    links.spend(engine, link, PICKER)
    try:
        connectors.select(place, service.get(*place, one.id), chosen)
    except RotulusError:
        links.restore(engine, link, PICKER)
        raise
    return _leave(link.values["return-url"], "Your choice is saved")


def _form(place: Place, id: str, chosen: dict[str, list[str]], parent: str) -> Response:
    found, rows = connectors.resources(place, id, parent), []
    for one in found:
        row = _checkbox(one.option, one.id, one.name, one.id in chosen.get(one.option, ()))
        opener = f' <button name="open" value="{escape(one.id)}">Open</button>' if one.option == "folders" else ""
        rows.append(f"<p>{row}{opener}</p>")
    shown = {one.id for one in found}
    others = [_checkbox(name, one, one, True) for name, ids in chosen.items() for one in ids if one not in shown]
    body = "".join(rows) or "<p>There is nothing here that can be synced.</p>"
    if others:
        body += f"<details><summary>{len(others)} chosen elsewhere</summary>{'<br>'.join(others)}</details>"
    back = ' <button name="open" value="">Back to the top</button>' if parent else ""
    save = '<button name="save" value="yes">Save</button>'
    return _page("Choose what to sync", f'<form method="post"><p>{save}{back}</p>{body}</form>')


def _checkbox(name: str, value: str, label: str, is_checked: bool) -> str:
    checked = " checked" if is_checked else ""
    return f'<label><input type="checkbox" name="{name}" value="{escape(value)}"{checked}> {escape(label)}</label>'


def _leave(url: str, title: str) -> Response:
    return RedirectResponse(url, 303, _HEADERS) if url else _page(title, "<p>You can close this page.</p>")


def _page(title: str, body: str, status: int = 200) -> Response:
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>'
    page = f'<!doctype html><html lang="en">{head}<h1>{title}</h1>{body}</html>'
    return HTMLResponse(page.encode(errors="replace"), status, _HEADERS)
