"""The parts of replies that both API versions share."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from rotulus.documents.queries import Document
from rotulus.interfaces.compat.supermemory.http.requests import OWN, Fields
from rotulus.people.memories import Remembered

_TITLE_CHARS = 80


def moment(at: datetime) -> str:
    return at.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def times(created: datetime, updated: datetime) -> Fields:
    return {"createdAt": moment(created), "updatedAt": moment(updated)}


def metadata(stored: Mapping[str, Any]) -> Fields:
    return {name: value for name, value in stored.items() if not name.startswith(OWN)}


def buckets(descriptions: Mapping[str, str]) -> list[Fields]:
    return [{"key": name, "description": about} for name, about in descriptions.items()]


def described(document: Document) -> Fields:
    kind = document.format if document.format in ("pdf", "image", "audio") else "webpage" if document.url else "text"
    return {
        "title": document.title or document.name or document.summary[:_TITLE_CHARS] or None,
        "type": kind,
        "summary": document.summary or None,
        "metadata": metadata(document.metadata),
    }


def dreaming_status(document: Document) -> str:
    return "dreaming" if document.learn and document.status in ("queued", "extracting") else "done"


def memory(one: Remembered) -> Fields:
    return {
        "id": one.id,
        "memory": one.text,
        "metadata": metadata(one.metadata),
        "isStatic": one.static,
        "isInference": one.inferred,
        "isLatest": one.latest,
        "isForgotten": one.expired,
        "version": one.version,
    }


def entry(one: Remembered) -> Fields:
    """A memory, as v3 and v4 show it."""
    return memory(one) | {
        "parentMemoryId": one.parent,
        "rootMemoryId": one.root,
        "sourceCount": len(one.sources),
        "documentIds": one.sources,
        "forgetAfter": one.expires and moment(one.expires),
        "forgetReason": one.reason or None,
        **times(one.created_at, one.updated_at),
    }
