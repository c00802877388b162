"""Removing secrets from text before it is stored, logged or sent to a model."""

import re

REDACTED = "[redacted]"

_TOKENS = re.compile(r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|sk-[A-Za-z0-9_-]{20,}|AKIA[A-Z0-9]{16}|xox[abprs]-[\w-]{10,})")
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)")


def redact(text: str) -> str:
    """The text with each secret replaced by `[redacted]`."""
    return _URL_PASSWORD.sub(rf"\1{REDACTED}", _TOKENS.sub(REDACTED, text))
