"""`/memory`: every record, one fact with its past, documents, the profile and the timeline."""

from starlette.datastructures import UploadFile
from starlette.responses import Response

from rotulus.core.values.claims import FactKind
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import APPLICATION, BELIEVED, RETIRED, Order, RecordKind, State
from rotulus.core.values.time import parse_instant, to_datetime
from rotulus.documents import intake, queries, storage
from rotulus.facts import browse, corrections, decisions
from rotulus.facts import service as facts
from rotulus.interfaces.web.actions import Done, action
from rotulus.interfaces.web.outcomes import Sentence
from rotulus.interfaces.web.rendering import counted
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.people import profiles

ROWS = 30
_PREVIEW_CHUNKS = 40


@page("/memory")
def records(request: PageRequest) -> Response:
    query, offset, day = request.given("q").strip(), request.number("offset"), request.given("as_of")
    kind = request.given("kind") or ("all" if query else "fact")
    fact_kind, state = request.choice("about", FactKind), request.given("state")
    states = BELIEVED if state == "believed" else RETIRED if state == "retired" else ()
    if not states and (one := request.choice("state", State)):
        states = (one,)  # type: ignore[assignment]
    wanted = browse.Wanted(
        query,
        None if kind == "all" else request.choice("kind", RecordKind) or RecordKind.FACT,
        fact_kind,
        states or ((*BELIEVED, *RETIRED) if day else ()),
        parse_instant(day) if day else None,
    )
    if query:
        rows = browse.search_records(*request.at, wanted, request.site.maintenance.embed_soon)[offset:]
    else:
        rows = browse.list_records(*request.at, wanted, ROWS + 1, offset)
    return request.show("records", rows=rows, kind=kind, offset=offset, size=ROWS, fact_kinds=FactKind, states=State)


@page("/memory/timeline")
def timeline(request: PageRequest) -> Response:
    offset = request.number("offset")
    return request.show("timeline", rows=browse.endings(*request.at, ROWS + 1, offset), offset=offset, size=ROWS)


@page("/memory/documents")
def documents(request: PageRequest) -> Response:
    offset = request.number("offset")
    rows = browse.list_records(*request.at, browse.Wanted(kind=RecordKind.DOCUMENT), ROWS + 1, offset)
    found = queries.get_many(*request.at, [row.id for row in rows])
    return request.show("documents", rows=list(found.values()), offset=offset, size=ROWS)


@action("/memory/documents", unversioned="It only adds.")
def upload(request: PageRequest) -> Done:
    files = [file for file in request.form.getlist("file") if isinstance(file, UploadFile) and file.filename]
    drafts = [intake.Draft(file.file.read(), name=file.filename or "", label=APPLICATION) for file in files]
    if text := request.given("text").strip():
        drafts.insert(0, intake.Draft(text, title=request.given("title"), label=APPLICATION))
    if not drafts:
        raise InvalidInput("There is nothing to add.", hint="Choose a file, or paste a text.")
    request.for_writing()
    return Done("/memory/documents", sentences=[_add_document(request, draft) for draft in drafts])


def _add_document(request: PageRequest, draft: intake.Draft) -> Sentence:
    """A file that is refused does not stop the others."""
    name, began = draft.name or draft.title or "The text", to_datetime(request.engine.clock())
    try:
        document = storage.put(*request.at, draft)
    except InvalidInput as error:
        if not draft.name:
            raise  # the page of a failure keeps a pasted text
        return Sentence(f"{name}: not added. {error}", True)
    if document.error:
        return Sentence(f"{name}: could not be read. {document.error.removeprefix(f'{name}: ')}", True)
    result = "added" if document.created_at >= began else "was here already"
    passages = f", with {counted(document.chunks, 'passage')}" if document.chunks else ", and waits to be read"
    return Sentence(f"{name}: {result}{passages}. {document.warning or ''}".strip(), bool(document.warning))


@page("/memory/profile")
def profile(request: PageRequest) -> Response:
    return request.show("profile", profile=profiles.read(*request.at, buckets=None))


@action("/memory", unversioned="It states a fact, which is weighed against those there are.")
def remember(request: PageRequest) -> Done:
    fact = facts.remember(request.engine, request.principal, request.for_writing(), request.given("text"))
    request.site.maintenance.embed_soon(request.principal, request.workspace)
    return Done(f"/memory/{fact.id}", records=[fact.id])


@page("/memory/{id}")
def record(request: PageRequest) -> Response:
    row = browse.get(*request.at, request.given("id"))
    if row.kind == RecordKind.FACT:
        return request.show("fact", row=row, fact=facts.why(*request.at, row.id, request.project.root))
    if row.kind == RecordKind.PAGE:
        return request.go("/wiki", path=row.id)
    if row.kind != RecordKind.DOCUMENT:
        turns = browse.conversation_around(*request.at, row.id) if row.kind == RecordKind.TURN else []
        return request.show("record", row=row, document=None, chunks=[], turns=turns)
    only = queries.CHUNKS._replace(parent=row.id)
    chunks, _ = queries.chunks_of(*request.at, Order("position", limit=_PREVIEW_CHUNKS), only)
    document = queries.get(*request.at, row.id, content=False)
    return request.show("record", row=row, document=document, chunks=chunks, turns=[])


@action("/memory/{id}")
def decide(request: PageRequest) -> Done:
    engine, who, fact_id = request.engine, request.principal, request.seen_id(request.given("id"))
    fact, receipt = decisions.decide(
        engine, who, request.project, request.given("do"), [fact_id], request.given("text")
    )
    request.site.maintenance.embed_soon(who, request.workspace)
    return Done(f"/memory/{fact.id}", {"undo": receipt}, [fact.id])


@action("/memory/{id}/undo", version="undo")
def undo(request: PageRequest) -> Done:
    ids = decisions.undo(request.engine, request.principal, request.project, request.given("undo"))
    return Done(f"/memory/{ids[0]}", records=ids)


@page("/memory/{id}/forget")
def reach(request: PageRequest) -> Response:
    row = browse.get(*request.at, request.given("id"))
    if row.kind == RecordKind.DOCUMENT:
        return request.show("forget", row=row, reach=None)
    return request.show(
        "forget", row=row, reach=corrections.reach(request.engine, request.principal, request.project, row.id)
    )


@action("/memory/{id}/forget", is_final=True)
def forget(request: PageRequest) -> Done:
    row = browse.get(*request.at, request.seen_id(request.given("id")))
    if row.kind == RecordKind.DOCUMENT:
        deleted = storage.delete(*request.at, [row.id])
        return Done("/memory/documents", sentences=[Sentence(f"Erased {counted(len(deleted), 'document')}.")])
    gone = corrections.forget(request.engine, request.principal, request.project, row.id)
    erased = f"Erased {counted(len(gone.facts), 'fact')}, and words from {counted(gone.turns, 'turn')}."
    return Done("/memory", sentences=[Sentence(erased), *(Sentence(place, True) for place in gone.unreached)])
