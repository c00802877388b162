"""The Python door."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rotulus.engine import context, embedding, facts, projects, recall
from rotulus.engine.core import OWNER, Engine
from rotulus.engine.facts import Explanation
from rotulus.engine.projects import Project
from rotulus.engine.views import Fact, Hit, Turn
from rotulus.model.errors import InvalidInput
from rotulus.model.time import Instant, to_instant

if TYPE_CHECKING:
    from rotulus.engine.crystallize import Run

StrPath = str | os.PathLike[str]


class Memory:
    """One workspace of a store, for its owner. Threads may share it. Failures are `RotulusError`s."""

    def __init__(self, engine: Engine, project: Project) -> None:
        """Use `Memory.open`."""
        self._engine, self._principal, self._project = engine, OWNER, project
        self._background = embedding.Background(engine)

    @classmethod
    def open(cls, home: StrPath | None = None, *, workspace: str | None = None, project: StrPath | None = None) -> Self:
        """Open the store in `home` (default: ROTULUS_HOME), at a workspace by name or by its project's folder.

        With neither, it is the project around the current folder. What does not exist yet is created.
        """
        if workspace is not None and project is not None:
            raise InvalidInput("Both a workspace and a project were given.", hint="Give one of them.")
        engine = Engine.open(None if home is None else Path(home).expanduser())
        try:
            if workspace is not None:
                return cls(engine, projects.named(engine, OWNER, workspace, create=True))
            return cls(engine, projects.in_folder(engine, OWNER, Path(project or "."), create=True))
        except BaseException:
            engine.close()
            raise

    def remember(
        self, text: str, *, personal: bool = False, metadata: Mapping[str, Any] | None = None, override: bool = False
    ) -> Fact:
        """Store one sentence, believed at once. `override` brings back what was rejected or forgotten."""
        fact = facts.remember(
            self._engine, self._principal, self._project, text, personal=personal, metadata=metadata, override=override
        )
        self._background.soon(self._principal, self._project.workspace)
        return fact

    def add_conversation(self, conversation: str, turns: Iterable[Turn]) -> int:
        """Append turns to a conversation, and count the new ones. An id that it already has corrects that turn."""
        from rotulus.engine import conversations

        added = conversations.add(self._engine, self._principal, self._project.workspace, conversation, turns)
        self._background.soon(self._principal, self._project.workspace)
        return added

    def settle(self) -> None:
        """Return when all queued indexing and extraction is done. What was added is found by its words even before."""
        self._background.settle(self._principal, self._project.workspace)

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
    ) -> list[Hit]:
        """The best records first, up to `limit` for each query. docs/search.md explains the options."""
        times = map(_instant, (as_of, known_at, since, until))
        options = recall.Options(limit, kinds or (), all, *times)  # type: ignore[arg-type]
        options = options._replace(
            metadata=metadata, min_score=min_score, max_bytes=max_bytes, max_tokens=max_tokens, explain=explain
        )
        workspaces = [self._project.workspace]
        return recall.search_in(self._engine, self._principal, workspaces, query, options, self._background.soon)

    def facts(
        self, *, all: bool = False, as_of: datetime | None = None, known_at: datetime | None = None
    ) -> list[Fact]:
        """Active and verified facts; with `all`, those in every state."""
        workspace = self._project.workspace
        return facts.listed(
            self._engine,
            self._principal,
            workspace,
            every_state=all,
            as_of=_instant(as_of),
            known_at=_instant(known_at),
        )

    def why(self, id: str) -> Explanation:
        """A fact with its anchors, history and links."""
        return facts.why(self._engine, self._principal, self._project.workspace, id)

    def reject(self, id: str) -> Fact:
        """Mark a fact as wrong, so that restating it does not bring it back."""
        from rotulus.engine import corrections

        return corrections.reject(self._engine, self._principal, self._project, id)

    def forget(self, id: str) -> None:
        """Erase a fact, and the quotes of it, from every file of the store."""
        from rotulus.engine import corrections

        corrections.forget(self._engine, self._principal, self._project, id)

    def context(self) -> str:
        """The block that context files hold."""
        return context.text(self._engine, self._principal, self._project.workspace)

    def crystallize(self, *, transcripts: Sequence[StrPath] = (), dry_run: bool = False) -> "Run":
        """Learn from the project's history and transcripts, and write its context files."""
        from rotulus.engine import crystallize

        paths = [Path(path) for path in ([transcripts] if isinstance(transcripts, str) else transcripts)]
        return crystallize.run(self._engine, self._principal, self._project, paths, dry_run=dry_run)

    def close(self) -> None:
        self._background.close()
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _instant(moment: datetime | None) -> Instant | None:
    return None if moment is None else to_instant(moment)
