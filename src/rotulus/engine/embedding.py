"""Giving records their vectors, and linking facts that are alike."""

import time
from collections.abc import Sequence

from rotulus.engine.core import Engine
from rotulus.model.errors import ModelUnavailable
from rotulus.model.records import FACTS, Filter, Record, RecordKind
from rotulus.model.workspaces import Principal, Workspace
from rotulus.recall import embedders
from rotulus.recall.embedders import Embedder

LINKS_PER_FACT_MAX = 5
_LINK_COSINE_MIN = 0.6
_BATCH_RECORDS = 128


def embedder(engine: Engine, *, download: bool = False) -> Embedder | None:
    """The configured embedder. Without one, search is lexical, which is said once."""
    setting = engine.settings.get("embeddings")
    if setting.lower() in ("off", "0", "false", "none"):
        engine.notice_once("embeddings", "Embeddings are off, so search matches words, not meanings.")
        return None
    if setting not in engine.embedders:
        try:
            engine.embedders[setting] = embedders.load(setting, download=download and engine.lasting)
        except ModelUnavailable as error:
            engine.notice_once("embeddings", f"{error} Until then, search matches words, not meanings.")
            return None
    engine.notice_once("embeddings", "")
    return engine.embedders[setting]


def catch_up(
    engine: Engine, principal: Principal, workspace: Workspace, only: Filter, seconds: float = float("inf")
) -> int:
    """Embed what has no vector of the configured model, newest first, and count what is left when time is up."""
    model = embedder(engine, download=True) if engine.lasting else None
    if model is None:
        return 0
    deadline = time.monotonic() + seconds
    with engine.gate.read(principal, workspace) as reading:
        waiting = reading.index.unembedded(model.name, only)
    for done in range(0, len(waiting), _BATCH_RECORDS):
        if time.monotonic() > deadline:
            return len(waiting) - done
        engine.progress("Embedding", done, len(waiting))
        _embed(engine, principal, workspace, model, waiting[done : done + _BATCH_RECORDS])
    return 0


def _embed(engine: Engine, principal: Principal, workspace: Workspace, model: Embedder, numbers: Sequence[int]) -> None:
    from rotulus.recall import dense

    with engine.gate.read(principal, workspace) as reading:
        records = reading.records.numbered(numbers)
    if not records:
        return
    vectors = model.embed([record.text for record in records.values()])
    facts = {row: number for row, number in enumerate(records) if records[number].kind is RecordKind.FACT}
    with engine.gate.write(principal, workspace) as writing:
        writing.put_vectors(
            model.name, {n: (records[n].text, dense.pack(v)) for n, v in zip(records, vectors, strict=True)}
        )
        near = dense.nearest(writing, model.name, vectors[list(facts)], FACTS, LINKS_PER_FACT_MAX + 1) if facts else []
        for number, cosines in zip(facts.values(), near, strict=True):
            alike: dict[int, Record] = writing.records.numbered([n for n in cosines if cosines[n] >= _LINK_COSINE_MIN])
            if (itself := alike.pop(number, None)) and alike:
                writing.link(itself.id, {other.id: round(cosines[n], 3) for n, other in alike.items()})
