"""Removing the details that identify a person from a text."""

import re
from collections.abc import Sequence

from rotulus.core.text.home_paths import HOME

_POINTERS = (
    (r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}", "[email]"),
    (HOME.pattern, "~"),
    (r"(?<![\w+])(?:\+\d(?:[ ().-]{0,2}\d){7,14}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{3,4})(?!\w|[.-]\d)", "[phone]"),
    (r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\w|\.\d)", "[address]"),
)


def anonymize(text: str, names: Sequence[str]) -> str:
    """Without email and IPv4 addresses, phone numbers, home folders and these names. `nym:ana` stands for `ana` too."""
    for pattern, mark in _POINTERS:
        text = re.sub(pattern, mark, text)
    spellings = {spelling for name in names for spelling in (name, name.rpartition(":")[2]) if len(spelling) > 1}
    for spelling in sorted(spellings, key=len, reverse=True):
        text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(spelling)}(?![A-Za-z0-9])", "[someone]", text, flags=re.I)
    return text
