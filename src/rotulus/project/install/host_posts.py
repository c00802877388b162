"""Screening the posts that a host's plugin could not send, before it keeps them on disk.

The plugins have no dependencies, so they run `rotulus host screen` for this. It does what the server would have done.
"""

import json
from typing import Any

from rotulus.core.text import off_record, screen
from rotulus.core.values.errors import InvalidInput

_MIRROR = "/local/memory/mirror"


def screened(posts: bytes) -> list[dict[str, Any]]:
    """The posts of a JSON list, without secrets and private text. A turn that is off the record is left out."""
    try:
        return [post for post in json.loads(posts) if _screen(post)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        hint = "A host's plugin runs this command. Run `rotulus host install` again to bring that up to date."
        raise InvalidInput("Standard input holds no list of posts.", hint=hint) from None


def _screen(post: dict[str, Any]) -> bool:
    """Screen the post in place, and return whether it is to be kept."""
    body = post["body"]
    if post["path"] == _MIRROR:
        body["content"] = screen.document(body["content"] or "")
        body["metadata"] = {name: screen.document(text) for name, text in body["metadata"].items()}
        return True
    turn = body["extra"]
    if off_record.request((turn["user_message"] or "").strip()):
        return False
    for name in ("user_message", "assistant_response"):
        turn[name] = screen.text(turn[name] or "")
    return True
