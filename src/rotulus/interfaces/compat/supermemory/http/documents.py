"""Documents, for both API versions. One with several tags has a copy in each workspace, under one id."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rotulus.core.values.conditions import Condition, Group, Match, Test
from rotulus.core.values.documents import Format, Status
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.records import Order
from rotulus.documents import queries, storage
from rotulus.documents.intake import Draft
from rotulus.documents.queries import Document
from rotulus.interfaces.compat.supermemory.http.caller import Caller, Place
from rotulus.interfaces.compat.supermemory.http.filters import FILEPATH
from rotulus.interfaces.compat.supermemory.http.requests import OWN, Fields, Processed, Uploaded

TAGS, HOME, CUSTOM_ID = f"{OWN}tags", f"{OWN}home", f"{OWN}id"
_FORMATS = {"pdf": Format.PDF, "image": Format.IMAGE, "audio": Format.AUDIO, "webpage": Format.HTML}


class WorkspaceDocument(NamedTuple):
    document: Document
    place: Place

    @property
    def tags(self) -> list[str]:
        """Those that the caller may know of."""
        _, principal, workspace = self.place
        named = self.document.metadata.get(TAGS)
        known = principal.workspaces | principal.granted
        return (
            [tag for tag in map(str, named) if principal.operator or tag in known]
            if isinstance(named, list)
            else [workspace.name]
        )

    @property
    def custom_id(self) -> Any:
        return self.document.metadata.get(CUSTOM_ID) or self.document.ref


def draft(content: str | None, how: Processed | Uploaded, **rest: Any) -> Draft:
    """Content that is one URL is fetched."""
    is_url = bool(content and re.fullmatch(r"(?i)\s*https?://\S+\s*", content))
    learn = how.task_type == "memory" if isinstance(how, Processed) and how.task_type else None
    made = Draft(None if is_url else content, (content or "").strip() * is_url, learn=learn, **rest)
    if isinstance(how, Uploaded) and how.file:
        given: Fields = {
            "media_type": how.mime_type or how.file.media_type,
            "format": _FORMATS.get(how.file_type or ""),
        }
        return made._replace(content=how.file.data, name=how.file.name, **given)
    return made


def require_file(asked: Uploaded) -> None:
    if not asked.file:
        raise InvalidInput("There is no file.", hint="Send it in a multipart form, as the part `file`.")


def add(
    caller: Caller, tags: Sequence[str], made: Draft, filepath: str = "", *, replacing: bool = False
) -> WorkspaceDocument:
    """With `replacing`, a known id is appended to only if its document is a conversation."""
    for tag in tags:  # all or none
        caller.reading(tag)
    places = [caller.writing(tag) for tag in tags]
    own: Fields = {FILEPATH: filepath} if filepath else {}
    scoped = f"{made.ref} {json.dumps(list(tags))}" if made.ref and len(tags) > 1 else made.ref
    known = queries.get_many(*places[0], [scoped, made.ref]) if made.ref else {}
    held = known.get(scoped) or known.get(made.ref)
    if len(tags) > 1:
        own |= {TAGS: list(tags), CUSTOM_ID: made.ref}
    if held and len(tags) > 1 and held.metadata.get(TAGS) != list(tags):  # the id is taken, under other tags
        held, made = None, made._replace(ref=scoped)
    if held:
        made = made._replace(ref="", append=not replacing or held.format == Format.CONVERSATION)
        return change(caller, WorkspaceDocument(held, places[0]), made, filepath)
    first = storage.put(*places[0], made._replace(metadata={**(made.metadata or {}), **own}))
    for place in places[1:]:
        storage.put(*place, made._replace(id=first.id, ref=scoped, metadata={**first.metadata, HOME: tags[0]}))
    return WorkspaceDocument(first, places[0])


def change(caller: Caller, held: WorkspaceDocument, made: Draft, filepath: str = "") -> WorkspaceDocument:
    changed = []
    for document, place in copies(caller, held):
        kept = {name: v for name, v in document.metadata.items() if made.metadata is None or name.startswith(OWN)}
        kept |= {FILEPATH: filepath} if filepath else {}
        kept |= {CUSTOM_ID: made.ref} if made.ref and CUSTOM_ID in kept else {}
        metadata, ref = {**kept, **(made.metadata or {})}, "" if HOME in kept else made.ref
        changed.append(
            WorkspaceDocument(storage.put(*place, made._replace(id=document.id, ref=ref, metadata=metadata)), place)
        )
    return changed[0]


def copies(caller: Caller, held: WorkspaceDocument) -> list[WorkspaceDocument]:
    others = (caller.reading(tag) for tag in held.tags if tag != held.place[2].name)
    return [
        held,
        *(WorkspaceDocument(one, at) for at in others for one in queries.get_many(*at, [held.document.id]).values()),
    ]


def find(caller: Caller, asked: str, tags: Sequence[str] = (), *, content: bool = False) -> WorkspaceDocument:
    """By its id or its custom id, under these tags or under any that the key reaches."""
    names = tags or [workspace.name for workspace in queries.holders(caller.engine, caller.principal, asked)]
    places = map(caller.reading, names)
    found = [
        WorkspaceDocument(one, at) for at in places for one in queries.get_many(*at, [asked], content=content).values()
    ]
    if len({one.document.id for one in found}) > 1:
        raise NotFound("Several container tags have a document with that custom id.", hint="Use the document's own id.")
    if not found:
        raise NotFound(queries.not_found_error(asked).message, hint="Check its id and its container tag.")
    return min(found, key=lambda one: HOME in one.document.metadata)


def content(held: WorkspaceDocument) -> str | None:
    return next((one.content for one in queries.get_many(*held.place, [held.document.id], content=True).values()), None)


def delete(caller: Caller, doomed: Sequence[WorkspaceDocument]) -> int:
    """Counts the documents, and not their copies."""
    by_place: dict[Place, list[str]] = {}
    for document, place in (copy for held in doomed for copy in copies(caller, held)):
        by_place.setdefault(place, []).append(document.id)
    gone = set[str]()
    for number, (place, ids) in enumerate(by_place.items(), 1):
        gone.update(storage.delete(*place, ids, purge=number == len(by_place)).values())
    return len(gone)


def list_documents(
    caller: Caller, tags: Sequence[str], order: Order, where: Condition | None, statuses: Sequence[Status] = ()
) -> tuple[list[WorkspaceDocument], int]:
    """Those under any of the tags; with none, under all that the key reaches."""
    places = [caller.reading(tag) for tag in dict.fromkeys(tags)] or caller.everywhere()
    if len(places) == 1:
        documents, total = queries.list_documents(*places[0], order, where=where, statuses=statuses)
        return [WorkspaceDocument(document, places[0]) for document in documents], total
    homes = [Match(HOME, Test.EQUALS, tag, negated=True) for tag in tags] or [
        Match(HOME, Test.STARTS, "", negated=True)
    ]
    once, wider = (
        Group(True, (*homes, *filter(None, [where]))),
        order._replace(limit=order.offset + order.limit, offset=0),
    )
    found, total = dict[str, WorkspaceDocument](), 0
    for place in places:
        documents, count = queries.list_documents(*place, wider, where=once, statuses=statuses)
        total += count - sum(document.id in found for document in documents)
        found = {document.id: WorkspaceDocument(document, place) for document in documents} | found
    ranked = sorted(found.values(), key=lambda one: getattr(one.document, f"{order.by}_at"), reverse=order.descending)
    return ranked[order.offset : order.offset + order.limit], total


def run_batch(drafts: Sequence[Draft], act: Callable[[int], Fields]) -> list[Fields]:
    """Add a batch, oldest first, and return the results in the batch's order. A refusal stops no other item."""
    results: dict[int, Fields] = {}
    for number in sorted(range(len(drafts)), key=lambda n: (drafts[n].at is None, drafts[n].at)):
        try:
            results[number] = act(number)
        except InvalidInput as error:
            results[number] = {
                "id": drafts[number].ref,
                "status": "error",
                "error": error.message,
                "details": error.hint,
            }
    return [results[number] for number in range(len(drafts))]
