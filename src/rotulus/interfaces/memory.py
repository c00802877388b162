"""The Python API."""

import base64
import copy
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from rotulus.core import leases, workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.erase import retention
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.limits import BATCH_ITEMS_MAX
from rotulus.core.views import Fact, Hit, Turn
from rotulus.documents.queries import Document
from rotulus.facts.service import Explanation
from rotulus.interfaces.api import documents, facts, paging
from rotulus.interfaces.api.search import search
from rotulus.interfaces.api.target import Local, Remote, Target
from rotulus.interfaces.memory_people import People
from rotulus.interfaces.memory_wiki import Wiki
from rotulus.people.background_learning import BackgroundLearning
from rotulus.project.context import publish as context
from rotulus.sync import transports

if TYPE_CHECKING:
    from rotulus.project.crystallize import Run

StrPath = str | os.PathLike[str]
WAITS_FOR_SAVES = WeakKeyDictionary[ExitStack, Callable[["Memory"], object]]()  # by store or connection


class Memory(People, Wiki):
    """One workspace, in a store or on a server. Threads may share it. Failures are `RotulusError`s."""

    def __init__(self, target: Target, here: Local | None, resources: ExitStack) -> None:
        """Use `Memory.open` or `Memory.connect`."""
        self._target, self._here, self._resources = target, here, resources
        self._shared = resources  # of the `Memory` that was opened, which those made by `in_workspace` lean on

    @classmethod
    def open(cls, home: StrPath | None = None, *, workspace: str | None = None, project: StrPath | None = None) -> Self:
        """Open the store in `home` (default: ROTULUS_HOME), at a workspace by name or by its project's folder.

        With neither, it is the project around the current folder. What does not exist yet is created.
        """
        if workspace is not None and project is not None:
            raise InvalidInput("Both a workspace and a project were given.", hint="Give one of them.")
        with ExitStack() as resources:
            here = _opened(resources, home, workspace, project)
            here.engine.is_client = False
            if closed := leases.why_closed(here.engine, here.workspace):
                here.engine.notice(closed)
            return cls(here, here, resources.pop_all())

    @classmethod
    def connect(cls, url: str, key: str, *, workspace: str | None = None, project: StrPath | None = None) -> Self:
        """Use a server, at the named workspace or the key's only one. `project` is the folder for `crystallize`."""
        from rotulus.core.server_client import Server
        from rotulus.interfaces.api.store import open_workspace

        with ExitStack() as resources:
            target = Remote(Server(url, key, workspace))
            resources.callback(target.server.close)
            target.server.workspace = open_workspace(target).name
            if project is None:
                return cls(target, None, resources.pop_all())
            here = _opened(resources, None, None, project)
            here.engine.server = target.server

            def changed() -> None:
                transports.with_server(here.engine, here.project(False), patient=True)
                context.refresh(here.engine, OWNER, here.project(False))

            return cls(target._replace(changed=changed), here, resources.pop_all())

    def in_workspace(self, name: str) -> Self:
        """Another workspace, such as one user's, on the same store or connection. It lasts until this one is closed."""
        from rotulus.interfaces.api.store import open_workspace

        target: Target
        if isinstance(self._target, Remote):
            target = Remote(copy.copy(self._target.server))
            target.server.workspace = name
            open_workspace(target)
        else:
            project = workspaces.named(self._target.engine, OWNER, name, create=True)
            target = self._target._replace(project=lambda create: project, name=name)
        other = type(self)(target, target if isinstance(target, Local) else None, ExitStack())
        other._shared = self._shared
        return other

    def remember(
        self,
        text: str,
        *,
        personal: bool = False,
        visibility: str = "workspace",
        metadata: Mapping[str, Any] | None = None,
        override: bool = False,
    ) -> Fact:
        """Store one sentence, believed at once. `override` brings back what was rejected or forgotten."""
        return facts.remember(
            self._target, text, personal=personal, visibility=visibility, metadata=metadata, override=override
        )

    def add_conversation(self, conversation: str, turns: Iterable[Turn], *, visibility: str = "workspace") -> int:
        """Append turns to a conversation, and count the new ones. An id that it already has corrects that turn.

        What they teach is there for the next call. Other processes see it a moment later, or after `settle`.
        """
        given = list(turns)
        if odd := [type(turn).__name__ for turn in given if not isinstance(turn, Turn)]:
            hint = 'Make each as `rotulus.Turn(id="1", speaker=message["role"], text=message["content"])`.'
            raise InvalidInput(f"A turn must be a Turn, and not of the type {odd[0]}.", hint=hint)
        size = BATCH_ITEMS_MAX if isinstance(self._target, Remote) else len(given) + 1
        batches = (given[start : start + size] for start in range(0, len(given) or 1, size))
        return sum(facts.add_turns(self._target, conversation, batch, visibility=visibility).added for batch in batches)

    def add_document(
        self,
        content: str | bytes | None = None,
        *,
        url: str = "",
        ref: str = "",
        title: str = "",
        name: str = "",
        format: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        at: datetime | None = None,
        learn: bool | None = None,
        append: bool = False,
        visibility: str = "workspace",
        wait: bool = True,
    ) -> Document:
        """Add a text, a file's bytes or a URL. A known `ref` changes that document. docs/documents.md has the rest."""
        if not isinstance(content, str | bytes | None):
            hint = "For a file, give `path.read_bytes(), name=path.name`."
            raise InvalidInput(f"The content must be str or bytes, and not {type(content).__name__}.", hint=hint)
        coded = base64.b64encode(content).decode() if isinstance(content, bytes) else None
        return documents.add_document(
            self._target, text=None if isinstance(content, bytes) else content, base64=coded, url=url, ref=ref,
            title=title, name=name, format=format, metadata=metadata, at=at, learn=learn, append=append,
            visibility=visibility, wait=wait,
        )  # fmt: skip

    def document(self, id: str) -> Document:
        """A document with its status and its text, by its id or its `ref`."""
        return documents.get_document(self._target, id)

    def documents(self) -> list[Document]:
        """Oldest first, without their text."""
        return paging.all_items(documents.list_documents, self._target)

    def delete_document(self, id: str) -> None:
        """Erase a document, with the memories that rested on it alone."""
        documents.delete_document(self._target, id)

    def settle(self) -> None:
        """Return when all queued indexing and extraction is done. What was added is found by its words even before."""
        self._wait_for_saves()
        facts.settle(self._target)

    def search(
        self,
        query: str | Sequence[str],
        *,
        limit: int = 10,
        kinds: Sequence[str] | None = None,
        all: bool = False,
        as_of: datetime | None = None,
        known_at: datetime | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        metadata: Mapping[str, Any] | None = None,
        min_score: float = 0.0,
        max_bytes: int | None = None,
        max_tokens: int | None = None,
        explain: bool = False,
        rerank: bool = False,
    ) -> list[Hit]:
        """The best records first, up to `limit` for each query. docs/search.md explains the options."""
        return search(
            self._target, query, limit=limit, kinds=[kinds] if isinstance(kinds, str) else kinds or (), all=all,
            as_of=as_of, known_at=known_at, since=since, until=until, metadata=metadata,
            min_score=min_score, max_bytes=max_bytes, max_tokens=max_tokens, explain=explain, rerank=rerank,
        )  # fmt: skip

    def facts(
        self, *, all: bool = False, as_of: datetime | None = None, known_at: datetime | None = None
    ) -> list[Fact]:
        """Active and verified facts; with `all`, those in every state."""
        return paging.all_items(facts.list_facts, self._target, all=all, as_of=as_of, known_at=known_at)

    def why(self, id: str) -> Explanation:
        """A fact with its anchors, history and links; or a turn, linked to the facts that were learned from it."""
        return facts.why(self._target, id)

    def reject(self, id: str) -> Fact:
        """Mark a fact as wrong, so that restating it does not bring it back."""
        return facts.reject(self._target, id)

    def forget(self, id: str) -> None:
        """Erase a fact and the quotes of it, or a turn and what it alone taught, from every file of the store."""
        facts.forget(self._target, id)

    def context(self) -> str:
        """The block that context files hold."""
        return facts.get_context(self._target).block

    def crystallize(self, *, transcripts: Sequence[StrPath] = (), dry_run: bool = False) -> "Run":
        """Learn from the project's history and transcripts, and write its context files."""
        from rotulus.project import crystallize

        if self._here is None:
            raise InvalidInput("A server cannot read your project.", hint="Give `project` to `Memory.connect`.")
        self._learn_now()
        paths = [Path(path) for path in ([transcripts] if isinstance(transcripts, str) else transcripts)]
        return crystallize.run(self._here.engine, OWNER, self._here.project(True), paths, dry_run=dry_run)

    def govern(self, op: str, request: Mapping[str, Any] | None = None, *, plugin: str = "") -> dict[str, Any]:
        """One op of the host API. A `plugin` in this process may do only what the passport for that name allows."""
        from rotulus.interfaces.api import governance

        if not plugin:
            return governance.govern(self._target, op, request)
        if not isinstance(self._target, Local):
            raise InvalidInput("A plugin runs beside its store.", hint="On a server, use a key that has a passport.")
        from rotulus.interfaces.api import governed

        return governed.run_as_plugin(self._target, plugin, op, request or {})

    def delete_workspace(self) -> None:
        """Erase the workspace with all that it holds, as when a user leaves. `in_workspace` starts a new one."""
        from rotulus.interfaces.api import store

        self._wait_for_saves()
        store.delete_workspace(self._target)

    def _wait_for_saves(self) -> None:
        """For the turns that a middleware has still to save in this workspace."""
        if wait := WAITS_FOR_SAVES.get(self._shared):
            wait(self)

    def _learn_now(self) -> None:
        if self._here and self._here.background:
            self._here.background.learn(self._here.workspace, wait=True)

    def close(self) -> None:
        """Let go of the store or the connection. Leaving a `with` block does it too."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _opened(resources: ExitStack, home: StrPath | None, workspace: str | None, folder: StrPath | None) -> Local:
    engine = resources.enter_context(Engine.open(None if home is None else Path(home).expanduser()))
    if workspace is not None:
        project = workspaces.named(engine, OWNER, workspace, create=True)
    else:
        project = workspaces.in_folder(engine, OWNER, Path(folder or "."), create=True)
    with engine.unless_busy():
        if retention.is_set(engine, project.workspace) and retention.expire(engine, OWNER, project.workspace):
            engine.purge()
    background = BackgroundLearning(engine)
    resources.callback(background.close)
    return Local(engine, OWNER, lambda create: project, background.soon, project.workspace.name, background)
