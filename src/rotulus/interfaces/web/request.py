"""One request for a page: who asks, in which workspace, with what, and the table of pages."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from anyio import to_thread
from fastapi import FastAPI
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from rotulus.backup.maintenance import Verdict
from rotulus.core import audit
from rotulus.core import workspaces as projects
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import InvalidInput, NotFound, Refused, RotulusError, StoreError
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.facts import browse
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.http import browsers, errors, server_state
from rotulus.interfaces.http.boundary import is_open, principal_of
from rotulus.interfaces.http.limits import BODY_BYTES_MAX
from rotulus.interfaces.web import drafts, rendering
from rotulus.interfaces.web.outcomes import Outcome, Outcomes, Sentence
from rotulus.interfaces.web.sessions import Sessions
from rotulus.project.regeneration import Regenerations

WORKSPACES_SHOWN_MAX, OFFSET_MAX = 30, 100_000
SEEN = "seen"  # a form has this field, as ID:VERSION, for each record that it may change
_Choice = TypeVar("_Choice", bound=StrEnum)
Show = Callable[["PageRequest"], Response]
_PAGES: list[tuple[str, str, Show]] = []


def page(path: str) -> Callable[[Show], Show]:
    """Register a GET. A POST is registered with `actions.action`."""

    def enter(show: Show) -> Show:
        add_route(path, "GET", show)
        return show

    return enter


def add_route(path: str, method: str, show: Show) -> None:
    _PAGES.append((path, method, show))


class Site:
    """What the pages of one server share. `folder` is where it was started, and `workspace` stands in its place."""

    def __init__(
        self,
        engine: Engine,
        sessions: Sessions,
        maintenance: server_state.Maintenance,
        folder: Path | None,
        workspace: str | None,
    ) -> None:
        self.engine, self.sessions, self.maintenance = engine, sessions, maintenance
        self.regenerations, self.outcomes = Regenerations(engine), Outcomes(engine.clock)
        self.last_verdict: Verdict | None = None  # of the Verify button
        self.default = workspace
        self.here: Project | None = None
        if folder and not workspace:
            with suppress(RotulusError, OSError):  # a server works from any folder
                self.settle(projects.in_folder(engine, OWNER, folder, create=False))

    def settle(self, project: Project) -> None:
        if project.workspace.number or (project.root and (project.root / ".git").exists()):
            self.here, self.default = project, project.workspace.name if project.workspace.number else None

    def add_to(self, app: FastAPI) -> None:
        for path, method, show in _PAGES:
            app.router.add_route(path, self._endpoint(show), [method], include_in_schema=False)

    def _endpoint(self, show: Show) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                await request.form(max_part_size=BODY_BYTES_MAX)  # the request keeps it
            except ValueError:  # such as a charset that is no text's
                raise InvalidInput("The form cannot be read.", hint="Send it again, in UTF-8.") from None
            async with request.form() as form:
                return await to_thread.run_sync(PageRequest(self, request, form).answer, show)

        return endpoint


class PageRequest:
    def __init__(self, site: Site, request: Request, form: FormData) -> None:
        self.site, self.engine, self.http, self.form = site, site.engine, request, form
        self.chosen = request.query_params.get("workspace") or None
        self.notices: list[str] = []  # those that the engine gave during this request
        self.seen: dict[str, str] = {}  # in an action, the version that its form saw of each record, by id

    @property
    def principal(self) -> Principal:
        return principal_of(self.http.scope)

    @cached_property
    def workspaces(self) -> list[Workspace]:
        return projects.readable(self.engine, self.principal)

    @cached_property
    def workspace(self) -> Workspace:
        """The chosen one, else that of the server's folder, else the first. One that is new reads as empty."""
        if self.chosen:
            return server_state.project(self.engine, self.principal, self.chosen, create=False).workspace
        site = self.site
        default = next((one for one in self.workspaces if one.name == site.default), None)
        if not default and self.principal.operator and site.here and site.here.root:
            site.settle(here := projects.in_folder(self.engine, self.principal, site.here.root, create=False))
            return here.workspace
        if found := default or next(iter(self.workspaces), None):
            return found
        return Workspace(0, "", min(self.principal.workspaces, default="Rotulus"), "")

    @cached_property
    def project(self) -> Project:
        """The page's project. Only an operator's has a folder."""
        if not self.principal.operator:
            return Project(self.workspace)
        if (workspace := self.workspace) and self.site.here and self.site.here.workspace == workspace:
            return self.site.here
        return Project(workspace, next(iter(projects.folders(self.engine, self.principal, workspace)), None))

    @property
    def at(self) -> tuple[Engine, Principal, Workspace]:
        """The engine, principal and workspace: the first arguments of most features' functions."""
        return self.engine, self.principal, self.workspace

    @property
    def target(self) -> Local:
        """For calling an operation in the page's workspace."""
        workspace = self.workspace
        return Local(
            self.engine, self.principal, lambda _: Project(workspace), self.site.maintenance.embed_soon, workspace.name
        )

    @cached_property
    def counts(self) -> browse.Counts:
        return browse.counts(*self.at)

    def seen_id(self, record_id: str) -> str:
        """The id of a record that an action is about to change. The form must have carried its version."""
        if record_id not in self.seen:
            raise InvalidInput("The form does not say which version it saw.", hint="Open the page again.")
        return record_id

    @cached_property
    def outcome(self) -> Outcome:
        """That of the action which sent the browser to this page."""
        return self.site.outcomes.take(self.principal, self.given("outcome"))

    def notice_sentences(self) -> list[Sentence]:
        """Only an operator is told where the server keeps its files."""
        home = str(self.engine.home)
        shown = home if self.principal.operator else "ROTULUS_HOME"
        return [Sentence(notice.replace(home, shown), True) for notice in self.notices]

    def for_writing(self) -> Project:
        """The project, which is created if it is the server's folder and new to the store."""
        if not self.workspace.number and self.project.root:
            self.site.settle(created := projects.in_folder(self.engine, self.principal, self.project.root, create=True))
            self.__dict__.update(project=created, workspace=created.workspace)
        if not self.workspace.number:
            raise NotFound("There is no workspace yet.", hint="Run `rotulus init` in a project's folder.")
        return self.project

    def given(self, name: str, default: str = "") -> str:
        """A parameter from the path, the form or the query."""
        value = self.http.path_params.get(name) or self.form.get(name) or self.http.query_params.get(name)
        return value.replace("\0", "").replace("\r\n", "\n") if isinstance(value, str) else default

    def every(self, name: str) -> list[str]:
        return [value for value in self.form.getlist(name) if isinstance(value, str)]

    def number(self, name: str, default: int = 0) -> int:
        text = self.given(name) or str(default)
        if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) <= OFFSET_MAX):
            raise InvalidInput(f"`{name}` must be a whole number.", hint=f"Give 0 to {OFFSET_MAX:,}.")
        return int(text)

    def choice(self, name: str, kind: type[_Choice]) -> _Choice | None:
        if (text := self.given(name)) and text not in list(kind):
            raise InvalidInput(f"That is not a `{name}`.", hint=f"Choose from {', '.join(kind)}.")
        return kind(text) if text else None

    def url(self, path: str, /, **query: object) -> str:
        """A URL in the same workspace, unless the query names another."""
        given = {name: value for name, value in ({"workspace": self.chosen} | query).items() if value}
        return f"{path}?{urlencode(given, errors='replace')}" if given else path

    def again(self, **changes: object) -> str:
        """This address, with some of its query changed."""
        return self.url(self.http.url.path, **{**self.http.query_params, "outcome": "", **changes})

    def go(self, path: str, /, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), 303)

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        who = self.principal
        writes = not who.read_only and (who.operator or self.workspace.name in who.workspaces)
        return rendering.html(
            template, status, v=self, url=self.url, section=self.http.url.path.split("/")[1], writes=writes,
            decides=writes and who.person, curates=writes and (who.operator or "orchestrator" in who.roles),
            workspaces=self.workspaces[:WORKSPACES_SHOWN_MAX], in_session=bool(browsers.session(self.http.headers)),
            sentences=[*self.outcome.sentences, *self.notice_sentences()], **values,
        )  # fmt: skip

    def answer(self, show: Show) -> Response:
        path = self.http.url.path
        try:
            with self.engine.collecting_notices(self.notices):
                return self.engine.retrying(lambda: show(self))
        except RotulusError as error:
            if is_open(path):
                raise
            if isinstance(error, Refused) or (isinstance(error, NotFound) and not self.principal.operator):
                action = f"{show.__module__.rpartition('.')[2]}.{show.__name__}"
                workspace = self.chosen or self.workspace.name
                audit.refused(self.engine, {(self.principal, action, error.code): 1}, workspace, self.given("id"))
            is_placed = "workspace" in self.__dict__ and not isinstance(error, StoreError)
            if not (is_placed and browsers.wants_html(path, self.http.headers)):
                raise
            unsent = drafts.of(self.http, self.form) if self.http.method == "POST" else None
            return self.show("failed", errors.status(error), error=error, unsent=unsent)
