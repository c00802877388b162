"""Keys, grants and the audit log's entries, as the store keeps them."""

from typing import NamedTuple

from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal


class Key(NamedTuple):
    """An API key, without its secret."""

    id: str
    principal: Principal
    created: Instant
    expires: Instant | None = None
    revoked: Instant | None = None


class Entry(NamedTuple):
    """Something that was done or refused. It holds names and ids, and no remembered text."""

    at: Instant
    workspace: int  # 0 for none
    actor: str
    credential: str
    action: str
    outcome: str  # done, or the code of the refusal
    subject: str = ""  # the id of a record or key, or a name
    times: int = 1
