"""Searching."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from rotulus.core import workspaces
from rotulus.core.values.time import optional_instant
from rotulus.core.views import Hit
from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local
from rotulus.search import service as recall


@operation("POST", "/search", writes=False)
def search(
    target: Local,
    query: str | Sequence[str],
    *,
    limit: int = 10,
    kinds: Sequence[str] = (),
    all: bool = False,
    all_workspaces: bool = False,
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
    """The best records first, up to `limit` for each query."""
    held, known, first, last = map(optional_instant, (as_of, known_at, since, until))
    options = recall.Options(
        limit, kinds, all, held, known, first, last, metadata, min_score, max_bytes, max_tokens, explain, rerank=rerank
    )
    searched = workspaces.readable(target.engine, target.principal) if all_workspaces else [target.workspace]
    return recall.search_in(target.engine, target.principal, searched, query, options, target.embed_soon)
