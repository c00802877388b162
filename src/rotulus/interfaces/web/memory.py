"""`/memory`: every record, one fact with its past, documents, the profile and the timeline."""

from starlette.datastructures import UploadFile
from starlette.responses import Response

from rotulus.core.values.claims import FactKind
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import APPLICATION, BELIEVED, RETIRED, Order, RecordKind, State
from rotulus.core.values.time import parse_instant
from rotulus.documents import intake, queries, storage
from rotulus.facts import browse, corrections, decisions
from rotulus.facts import service as facts
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.people import profiles

ROWS = 30
_PREVIEW_CHUNKS = 40


@page("/memory")
def records(request: PageRequest) -> Response:
    query, offset, day = request.given("q").strip(), request.number("offset"), request.given("as_of")
    kind = request.given("kind", "all" if query else "fact")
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


@page("/memory/documents", "POST")
def upload(request: PageRequest) -> Response:
    files = [file for file in request.form.getlist("file") if isinstance(file, UploadFile) and file.filename]
    drafts = [intake.Draft(file.file.read(), name=file.filename or "") for file in files]
    if text := request.given("text").strip():
        drafts.append(intake.Draft(text, title=request.given("title")))
    if not drafts:
        raise InvalidInput("There is nothing to add.", hint="Choose a file, or paste a text.")
    request.for_writing()
    for draft in drafts:
        storage.put(*request.at, draft._replace(label=APPLICATION))
    return request.go("/memory/documents", added=len(drafts))


@page("/memory/profile")
def profile(request: PageRequest) -> Response:
    return request.show("profile", profile=profiles.read(*request.at, buckets=None))


@page("/memory", "POST")
def remember(request: PageRequest) -> Response:
    fact = facts.remember(request.engine, request.principal, request.for_writing(), request.given("text"))
    request.site.maintenance.embed_soon(request.principal, request.workspace)
    return request.go(f"/memory/{fact.id}")


@page("/memory/{id}")
def record(request: PageRequest) -> Response:
    row = browse.get(*request.at, request.given("id"))
    if row.kind == RecordKind.FACT:
        return request.show("fact", row=row, fact=facts.why(*request.at, row.id))
    if row.kind == RecordKind.PAGE:
        return request.go("/wiki", path=row.id)
    if row.kind != RecordKind.DOCUMENT:
        return request.show("record", row=row, document=None, chunks=[])
    only = queries.CHUNKS._replace(parent=row.id)
    chunks, _ = queries.chunks_of(*request.at, Order("position", limit=_PREVIEW_CHUNKS), only)
    return request.show("record", row=row, document=queries.get(*request.at, row.id, content=False), chunks=chunks)


@page("/memory/{id}", "POST")
def decide(request: PageRequest) -> Response:
    engine, who, decision, fact_id = request.engine, request.principal, request.given("do"), request.given("id")
    if decision == "undo":
        decisions.undo(engine, who, request.project, request.given("undo"))
        return request.go(f"/memory/{browse.get(*request.at, fact_id).id}", did=decision)
    fact, receipt = decisions.decide(engine, who, request.project, decision, [fact_id], request.given("text"))
    request.site.maintenance.embed_soon(who, request.workspace)
    return request.go(f"/memory/{fact.id}", did=decision, undo=receipt, of=fact_id if fact.id != fact_id else "")


@page("/memory/{id}/forget")
def reach(request: PageRequest) -> Response:
    row = browse.get(*request.at, request.given("id"))
    if row.kind == RecordKind.DOCUMENT:
        return request.show("forget", row=row, reach=None)
    return request.show(
        "forget", row=row, reach=corrections.reach(request.engine, request.principal, request.project, row.id)
    )


@page("/memory/{id}/forget", "POST")
def forget(request: PageRequest) -> Response:
    row = browse.get(*request.at, request.given("id"))
    if row.kind == RecordKind.DOCUMENT:
        storage.delete(*request.at, [row.id])
        return request.go("/memory/documents", did="forget")
    gone = corrections.forget(request.engine, request.principal, request.project, row.id)
    return request.go("/memory", did="forget" if gone.purged else "forget-later")
