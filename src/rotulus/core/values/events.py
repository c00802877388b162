"""Events: the ledger's entries. Names are stored, so they never change; a new shape takes a new version."""

from enum import StrEnum
from typing import Any, NamedTuple

from rotulus.core.values.time import Instant

Payload = dict[str, Any]


class EventType(StrEnum):
    WORKSPACE_CREATED = "workspace.created.v1"
    WORKSPACE_DELETED = "workspace.deleted.v1"  # erases every earlier payload
    RECORD_ADDED = "record.added.v1"
    RECORD_REVISED = "record.revised.v1"
    EVIDENCE_ADDED = "evidence.added.v1"
    EVIDENCE_WITHDRAWN = "evidence.withdrawn.v1"
    LINK_ADDED = "link.added.v1"
    PAYLOADS_ERASED = "payloads.erased.v1"
    TOMBSTONE_ADDED = "tombstone.added.v1"
    TOMBSTONE_LIFTED = "tombstone.lifted.v1"
    RUN_FINISHED = "run.finished.v1"
    SETTING_CHANGED = "setting.changed.v1"
    SHARED_ADDED = "shared.added.v1"  # a signed event that travels: made here, or received


class Event(NamedTuple):
    """A header, which holds no remembered text and is never erased, and its payload unless that was."""

    number: int  # its row in this store
    sequence: int  # its place in the workspace's chain, from 1
    id: str
    type: str
    device: str
    actor: str
    at: Instant
    record: str
    payload: Payload | None


class LinkKind(StrEnum):
    SIMILAR = "similar"
    ENTITY = "entity"
    SUCCESSOR = "successor"
    PREDECESSOR = "predecessor"
