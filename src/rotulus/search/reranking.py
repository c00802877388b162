"""A second ranking of the best hits, by a cross-encoder that reads the query together with each text."""

import math
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rotulus.core.engine import Engine
from rotulus.core.values.errors import ModelUnavailable
from rotulus.core.values.records import Record, TurnDetail
from rotulus.search import embedding
from rotulus.search.embedders import Choice
from rotulus.search.postprocess import SPREAD, Found, Reason

if TYPE_CHECKING:
    from rotulus.search.embedders.onnx import OnnxModel

RERANKED_MAX = 15
TOKENS_MAX = 384
_QUERY_CHARS_MAX = 400
_WEIGHT = 0.3  # of the model's logit, beside the sum of the signals

_loading = threading.Lock()
_models: dict[str, "OnnxModel"] = {}
_failed_at: dict[str, float] = {}


def rerank(engine: Engine, query: str, found: Sequence[Found]) -> list[Found]:
    """The same hits in a better order, or as they were if there is no reranker. Each place keeps its score."""
    best = found[:RERANKED_MAX]
    if len(best) < 2:
        return list(found)
    try:
        model = _model(engine)
        if model is None:
            return list(found)
        logits = [_logit(model, query, hit.record) for hit in best]
    except ModelUnavailable as error:
        engine.notice_once("reranker", f"{error.message} Hits are not reranked. Check the setting `reranker`.")
        return list(found)
    engine.notice_once("reranker", "")
    totals = [SPREAD * math.log(hit.score) + _WEIGHT * logit for hit, logit in zip(best, logits, strict=True)]
    reranked = []
    for place, index in enumerate(sorted(range(len(best)), key=totals.__getitem__, reverse=True)):
        reason = Reason("reranker", logits[index], _WEIGHT * logits[index])
        reranked.append(best[index]._replace(score=best[place].score, reasons=(*best[index].reasons, reason)))
    return [*reranked, *found[RERANKED_MAX:]]


def _logit(model: "OnnxModel", query: str, record: Record) -> float:
    """One pair at a time: on a processor, padding a batch costs more than it saves."""
    speaker = record.detail.speaker if isinstance(record.detail, TurnDetail) else ""
    text = f"{speaker}: {record.text}" if speaker else record.text
    output, _ = model.run([(query[:_QUERY_CHARS_MAX], text[: TOKENS_MAX * 8])])
    if output.size != 1:
        raise ModelUnavailable(f"The model {model.name} is not a cross-encoder.", hint="Choose one that is.")
    return float(output.item())


def _model(engine: Engine) -> "OnnxModel | None":
    """None when it is off, while another thread downloads it, and for a while after that has failed."""
    setting = engine.settings.get("reranker")
    if setting == "off" or not embedding.is_on(engine):
        return None
    lately_failed = time.monotonic() - _failed_at.get(setting, -math.inf) < embedding.RETRY_SECONDS
    if setting not in _models and not lately_failed and _loading.acquire(timeout=2):
        try:
            from rotulus.search.embedders.onnx import OnnxModel

            if setting not in _models:
                _models[setting] = OnnxModel(Choice(setting, download=True), TOKENS_MAX)
        except ModelUnavailable:
            _failed_at[setting] = time.monotonic()
            raise
        finally:
            _loading.release()
    return _models.get(setting)
