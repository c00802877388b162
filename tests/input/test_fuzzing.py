"""However an ordinary file is damaged, its parser reads it or refuses it."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.parsers import PARSERS, parsed

TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|\w+|\s+|.', re.S)
JUNK = [
    "",
    "null",
    "true",
    "-1",
    "1e999",
    "NaN",
    "9" * 5000,
    "[]",
    "{}",
    "[[]]",
    '{"a": 1}',
    '[{"a": []}]',
    '""',
    '"\\ud800"',
]
JUNK += [
    '"\\u0000"',
    '"9999-12-31T23:59:59-23:59"',
    "0000-00-00",
    "2025-02-30",
    "\0",
    "\r",
    "\x85",
    "\u2028",
    "\ufeff",
    "İ",
    "²",
]
JUNK += ["&a", "*a", "!!set", "<<", "? ", "<![", "&#" + "9" * 5000, "&#xD800;", "\\", *"()[]{}<>\"'`:=,#$%*-\n\t"]
NESTS = [
    ("[", "]"),
    ('{"a":', "}"),
    ("{a=", "}"),
    ("(", ")"),
    ("<b>", "</b>"),
    ("<w:r>", "</w:r>"),
    ("- ", ""),
    ("sh ", ""),
]

edits = st.tuples(
    st.integers(0, 10_000),
    st.integers(0, 3),
    st.sampled_from(JUNK) | st.text(max_size=4) | st.integers(0, 10_000),
)


def edited(text, changes):
    """Each change puts a text, or a copy of some other tokens, in the place of a few."""
    tokens = TOKEN.findall(text)
    for place, removed, new in changes:
        place %= len(tokens) + 1
        tokens[place : place + removed] = (
            [new] if isinstance(new, str) else (tokens or [""])[new % (len(tokens) or 1) :][:6]
        )
    return "".join(tokens).encode(errors="surrogatepass")


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_file_is_read_or_refused(name, tmp_path, effort):
    assert not isinstance(parsed(name, PARSERS[name].sample.encode(), tmp_path), Exception)

    @settings(
        max_examples=10 * effort,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(edits, min_size=1, max_size=4))
    def read(changes):
        parsed(name, edited(PARSERS[name].sample, changes), tmp_path)

    read()


@pytest.mark.parametrize("name", PARSERS)
def test_deep_nesting_is_read_or_refused(name, tmp_path, effort):
    tokens = TOKEN.findall(PARSERS[name].sample)
    values = [place for place, token in enumerate(tokens) if token[0] == '"' or token.isalnum()]
    for number, (opening, closing) in enumerate(NESTS):
        for place in values[number :: max(1, len(values) // effort)]:
            nested = opening * 1200 + tokens[place] + closing * 1200
            parsed(name, "".join([*tokens[:place], nested, *tokens[place + 1 :]]).encode(), tmp_path)
