"""Searching."""

from collections.abc import Sequence

from rotulus.engine import embedding, views
from rotulus.engine.core import Engine
from rotulus.model.errors import InvalidInput
from rotulus.model.limits import QUERY_CHARS_MAX, SEARCH_HITS_MAX
from rotulus.model.records import BELIEVED, RETIRED, Filter, RecordKind, State
from rotulus.model.time import Instant
from rotulus.model.workspaces import Principal, Workspace
from rotulus.recall import search as lanes


def search(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    query: str,
    *,
    limit: int = 10,
    kinds: Sequence[str] = (),
    retired_too: bool = False,
    as_of: Instant | None = None,
    known_at: Instant | None = None,
) -> list[views.Hit]:
    """Best first. Disputed facts are among them, and retired ones on request or for a date."""
    if not 1 <= limit <= SEARCH_HITS_MAX:
        raise InvalidInput(f"The limit {limit} is out of range.", hint=f"Ask for 1 to {SEARCH_HITS_MAX} results.")
    if len(query) > QUERY_CHARS_MAX:
        raise InvalidInput("The query is too long.", hint=f"Keep it to {QUERY_CHARS_MAX} characters.")
    if not query.strip():
        return []
    states = (*BELIEVED, State.DISPUTED, *(RETIRED if retired_too or as_of is not None else ()))
    only = Filter(kinds=_kinds(kinds), states=states, as_of=as_of, known_at=known_at)
    query, model = query.encode(errors="replace").decode(), embedding.embedder(engine)
    with engine.gate.read(principal, workspace) as reading:
        return [views.hit(*found) for found in lanes.search(reading, query, only, limit, model)]


def _kinds(kinds: Sequence[str]) -> tuple[RecordKind, ...]:
    try:
        return tuple(map(RecordKind, [kinds] if isinstance(kinds, str) else kinds))
    except ValueError as error:
        raise InvalidInput(f"{error}.", hint=f"Choose from {', '.join(RecordKind)}.") from None
