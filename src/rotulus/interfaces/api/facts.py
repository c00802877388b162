"""Stating facts and conversations, and reading and correcting what is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rotulus.core.jobs import runner
from rotulus.core.values.time import optional_instant
from rotulus.core.views import Fact, Turn
from rotulus.facts import corrections
from rotulus.facts import service as facts
from rotulus.facts.corrections import Forgotten, Reach
from rotulus.facts.service import Explanation
from rotulus.interfaces.api.paging import PAGE_ITEMS, Page
from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local
from rotulus.project.context import publish
from rotulus.search import embedding


@dataclass(frozen=True, kw_only=True)
class Added:
    added: int


@dataclass(frozen=True, kw_only=True)
class Settled:
    embedded: bool  # False if embeddings are off, or the model cannot be had


@dataclass(frozen=True, kw_only=True)
class Context:
    block: str


@operation("POST", "/facts")
def remember(
    target: Local,
    text: str,
    *,
    personal: bool = False,
    visibility: str = "workspace",
    metadata: Mapping[str, Any] | None = None,
    override: bool = False,
    paths: Sequence[str] = (),
    commands: Sequence[str] = (),
    quote: str = "",
) -> Fact:
    """Store one sentence, believed at once. `override` brings back what was rejected or forgotten.

    An agent is told it at these `paths` and `commands`. A `quote` of the user's is checked against the transcripts.
    """
    project = target.project(True)
    fact = facts.remember(
        target.engine, target.principal, project, text,
        personal=personal, visibility=visibility, metadata=metadata, override=override,
        paths=paths, commands=commands, quote=quote,
    )  # fmt: skip
    target.embed_soon(target.principal, project.workspace)
    return fact


@operation("POST", "/turns")
def add_turns(target: Local, conversation: str, turns: Sequence[Turn], *, visibility: str = "workspace") -> Added:
    """Append turns to a conversation, and learn from them. An id that it already has corrects that turn."""
    from rotulus.people import conversations  # its extractors take longer to import than most commands to run

    workspace = target.project(True).workspace
    added = conversations.add(
        target.engine, target.principal, workspace, conversation, turns, visibility, later=target.background
    )
    target.embed_soon(target.principal, workspace)
    return Added(added=added)


@operation("POST", "/settle")
def settle(target: Local) -> Settled:
    """Return when every document is finished and every record embedded."""
    from rotulus.documents import jobs as document_jobs
    from rotulus.people import llm_reader

    document_jobs.settle(target.engine, target.principal, target.workspace)
    llm_reader.hurry(target.engine, target.workspace)
    runner.settle(target.engine, target.workspace, (runner.TURNS, llm_reader.JOB))
    return Settled(embedded=embedding.settle(target.engine, target.principal, target.workspace))


@operation("GET", "/facts")
def list_facts(
    target: Local,
    *,
    all: bool = False,
    as_of: datetime | None = None,
    known_at: datetime | None = None,
    cursor: str | None = None,
    limit: int = PAGE_ITEMS,
) -> Page[Fact]:
    """Active and verified facts; with `all`, those in every state."""
    found, following = facts.list_facts(
        target.engine, target.principal, target.workspace, every_state=all,
        as_of=optional_instant(as_of), known_at=optional_instant(known_at), after=cursor, limit=limit,
    )  # fmt: skip
    return Page(items=found, next=following)


@operation("GET", "/facts/{id}")
def why(target: Local, id: str) -> Explanation:
    """A fact with its anchors, history and links; or a turn, linked to the facts that were learned from it."""
    project = target.project(False)
    return facts.why(target.engine, target.principal, project.workspace, id, project.root)


@operation("POST", "/facts/{id}/reject")
def reject(target: Local, id: str, *, expected_version: str = "") -> Fact:
    """Mark a fact as wrong, so that restating it does not bring it back."""
    with target.expecting(id, expected_version):
        return corrections.reject(target.engine, target.principal, target.project(False), id)


@operation("POST", "/facts/{id}/flag")
def flag(target: Local, id: str, reason: str = "") -> Fact:
    """Make a fact disputed, until a person decides."""
    return corrections.flag(target.engine, target.principal, target.project(False), id, reason)


@operation("GET", "/facts/{id}/reach")
def reach(target: Local, id: str) -> Reach:
    """What forgetting a fact or a turn would erase."""
    return corrections.reach(target.engine, target.principal, target.project(False), id)


@operation("DELETE", "/facts/{id}")
def forget(target: Local, id: str, *, expected_version: str = "") -> Forgotten:
    """Erase a fact and the quotes of it, or a turn and the facts that rest on it alone."""
    with target.expecting(id, expected_version):
        return corrections.forget(target.engine, target.principal, target.project(False), id)


@operation("GET", "/context")
def get_context(target: Local) -> Context:
    """The block that context files hold."""
    return Context(block=publish.text(target.engine, target.principal, target.workspace))
