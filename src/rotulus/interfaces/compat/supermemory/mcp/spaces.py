"""The caller of a tool, the spaces that it may reach, and its active space."""

from rotulus.core import callers
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.records import Order
from rotulus.documents import jobs, queries
from rotulus.documents.queries import Document
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.compat.supermemory.http import replies
from rotulus.interfaces.compat.supermemory.http.caller import DEFAULT_TAG, Caller, Place
from rotulus.interfaces.compat.supermemory.http.requests import Fields
from rotulus.interfaces.compat.supermemory.mcp.table import Scoped
from rotulus.people import document_context, memories

SPACES_MAX = 200
_ACTIVE = "active space"


class Call(Caller):
    def __init__(self, target: Local, origin: str) -> None:
        """`origin` is the server's URL. Over a pipe there is none, and no worker either."""
        super().__init__(target)
        self.origin, self._default = origin, target.name or DEFAULT_TAG

    def space(self, asked: Scoped | None = None) -> str:
        """An active space that is out of reach is an error: another in its place would get what was meant for it."""
        if named := {asked.namespace, asked.container_tag} - {None} if asked else set():
            if len(named) > 1:
                raise InvalidInput("namespace and containerTag differ.", hint="Give one of them.")
            return str(named.pop())
        if (active := callers.caller_value(self.engine, self.principal, _ACTIVE)) is None:
            return self._default
        if active != self._default:
            try:
                self.existing(active)
            except (NotFound, Refused):
                hint = "Choose another with set-active-tag; list_spaces shows them."
                raise Refused("The active space is gone, or this key does not reach it.", hint=hint) from None
        return str(active)

    def usable_space(self) -> str | None:
        try:
            return self.reading(self.space())[2].name
        except Refused:
            return None

    def activate(self, name: str) -> None:
        (self.reading if name == self._default else self.existing)(name)
        callers.set_caller_value(self.engine, self.principal, _ACTIVE, name)

    def may_write(self, name: str) -> bool:
        who = self.principal
        return not who.read_only and (who.operator or name in who.workspaces)

    def spaces(self, containing: str = "") -> list[Fields]:
        """The newest that were made, with the one that was last written to first."""
        found = [place for place in self.everywhere() if containing.casefold() in place[2].name.casefold()]
        newest = sorted(found, key=lambda place: -place[2].number)[:SPACES_MAX]
        return sorted(map(_described, newest), key=lambda one: one["lastActivityAt"] or "", reverse=True)

    def finished(self, place: Place, document: Document) -> Document:
        if not self.origin:
            jobs.settle(*place, document.id)
        return queries.get(*place, document.id, content=False)


def _described(place: Place) -> Fields:
    documents, document_count = queries.list_documents(*place, Order("updated", True, 1))
    remembered, memory_count = memories.list_memories(*place, limit=1, by_update=True)
    times = [*(one.updated_at for one in documents), *(one.updated_at for one in remembered)]
    return {
        **dict.fromkeys(("name", "namespace", "containerTag"), place[2].name),
        "description": document_context.get(*place).text or None,
        "documentCount": document_count,
        "memoryCount": memory_count,
        "lastActivityAt": replies.moment(max(times)) if times else None,
    }
