"""word_counter is a real ONNX model of three nodes. It scores a pair 40 for each "courier" in its second text."""

from pathlib import Path

import pytest

COUNTER = Path(__file__).with_name("word_counter")
TEXTS = ["Parcel delivery is free.", "A courier brings each parcel to the door on most weekdays."]


@pytest.fixture
def parcels(memory, monkeypatch, tmp_path):
    monkeypatch.setenv("ROTULUS_EMBEDDINGS", str(tmp_path / "no embedder"))
    monkeypatch.setenv("ROTULUS_RERANKER", str(COUNTER))
    for text in TEXTS:
        memory.remember(text)


def test_only_a_search_that_asks_is_reranked(parcels, memory):
    plain, reranked = memory.search("parcel delivery"), memory.search("parcel delivery", rerank=True, explain=True)
    assert [hit.text for hit in plain] == TEXTS
    assert [hit.text for hit in reranked] == TEXTS[::-1]
    assert [hit.score for hit in reranked] == [hit.score for hit in plain]
    assert [hit.text for hit in memory.search("parcel delivery", rerank=True, limit=1)] == TEXTS[1:]


def test_a_reranker_that_cannot_be_had_costs_no_search(parcels, found, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("ROTULUS_RERANKER", str(tmp_path / "nothing"))
    assert found("parcel delivery", rerank=True) == found("parcel delivery", rerank=True) == TEXTS
    assert caplog.text.count("not reranked") == 1
