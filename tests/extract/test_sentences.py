import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotulus.core.text.sentences import spans


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One. two! Three?", ["One.", "two!", "Three?"]),
        ("Use v1.2 of a.py, e.g. today. Then stop.", ["Use v1.2 of a.py, e.g. today.", "Then stop."]),
        ("At St. Mary's. On Main St. It is far.", ["At St. Mary's.", "On Main St.", "It is far."]),
        ("Acme Inc. and the U.S. Army. Acme Ltd. Bo left.", ["Acme Inc. and the U.S. Army.", "Acme Ltd.", "Bo left."]),
        ("J. R. Ray met Ann B. Lee. Use plan B. Go.", ["J. R. Ray met Ann B. Lee.", "Use plan B.", "Go."]),
        ("Run `a. B` and go test ./... first.", ["Run `a. B` and go test ./... first."]),
        ("# Title\r\n- one\r\n2. two\r\n> three", ["Title", "one", "two", "three"]),
        ("必ず実行する。次は？はい", ["必ず実行する。", "次は？", "はい"]),
        ("```\na. B\n```\nAfter.", ["a. B", "After."]),
        (f"{'word ' * 12}and\nthe rest.\nnext", [f"{'word ' * 12}and\nthe rest.", "next"]),
    ],
)
def test_spans(text, expected):
    assert [text[start:end] for start, end in spans(text)] == expected


@given(st.text(alphabet="aA .!`\n\r-#。\t\u00a0", max_size=90))
def test_spans_are_in_order_and_trimmed(text):
    done = 0
    for start, end in spans(text):
        assert done <= start < end
        assert text[start:end] == text[start:end].strip()
        done = end
