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
def records(visit: PageRequest) -> Response:
    query, offset, day = visit.given("q").strip(), visit.number("offset"), visit.given("as_of")
    kind = visit.given("kind", "all" if query else "fact")
    fact_kind, state = visit.choice("about", FactKind), visit.given("state")
    states = BELIEVED if state == "believed" else RETIRED if state == "retired" else ()
    if not states and (one := visit.choice("state", State)):
        states = (one,)  # type: ignore[assignment]
    wanted = browse.Wanted(
        query,
        None if kind == "all" else visit.choice("kind", RecordKind) or RecordKind.FACT,
        fact_kind,
        states or ((*BELIEVED, *RETIRED) if day else ()),
        parse_instant(day) if day else None,
    )
    if query:
        rows = browse.found(*visit.at, wanted, visit.site.chores.embed_soon)[offset:]
    else:
        rows = browse.list_records(*visit.at, wanted, ROWS + 1, offset)
    return visit.show("records", rows=rows, kind=kind, offset=offset, size=ROWS, fact_kinds=FactKind, states=State)


@page("/memory/timeline")
def timeline(visit: PageRequest) -> Response:
    offset = visit.number("offset")
    return visit.show("timeline", rows=browse.endings(*visit.at, ROWS + 1, offset), offset=offset, size=ROWS)


@page("/memory/documents")
def documents(visit: PageRequest) -> Response:
    offset = visit.number("offset")
    rows = browse.list_records(*visit.at, browse.Wanted(kind=RecordKind.DOCUMENT), ROWS + 1, offset)
    found = queries.get_many(*visit.at, [row.id for row in rows])
    return visit.show("documents", rows=list(found.values()), offset=offset, size=ROWS)


@page("/memory/documents", "POST")
def upload(visit: PageRequest) -> Response:
    files = [file for file in visit.form.getlist("file") if isinstance(file, UploadFile) and file.filename]
    drafts = [intake.Draft(file.file.read(), name=file.filename or "") for file in files]
    if text := visit.given("text").strip():
        drafts.append(intake.Draft(text, title=visit.given("title")))
    if not drafts:
        raise InvalidInput("There is nothing to add.", hint="Choose a file, or paste a text.")
    visit.for_writing()
    for draft in drafts:
        storage.put(*visit.at, draft._replace(label=APPLICATION))
    return visit.go("/memory/documents", added=len(drafts))


@page("/memory/profile")
def profile(visit: PageRequest) -> Response:
    return visit.show("profile", profile=profiles.read(*visit.at, buckets=None))


@page("/memory", "POST")
def remember(visit: PageRequest) -> Response:
    fact = facts.remember(visit.engine, visit.principal, visit.for_writing(), visit.given("text"))
    visit.site.chores.embed_soon(visit.principal, visit.workspace)
    return visit.go(f"/memory/{fact.id}")


@page("/memory/{id}")
def record(visit: PageRequest) -> Response:
    row = browse.get(*visit.at, visit.given("id"))
    if row.kind == RecordKind.FACT:
        return visit.show("fact", row=row, fact=facts.why(*visit.at, row.id))
    if row.kind == RecordKind.PAGE:
        return visit.go("/wiki", path=row.id)
    if row.kind != RecordKind.DOCUMENT:
        return visit.show("record", row=row, document=None, chunks=[])
    only = queries.CHUNKS._replace(parent=row.id)
    chunks, _ = queries.chunks_of(*visit.at, Order("position", limit=_PREVIEW_CHUNKS), only)
    return visit.show("record", row=row, document=queries.get(*visit.at, row.id, content=False), chunks=chunks)


@page("/memory/{id}", "POST")
def decide(visit: PageRequest) -> Response:
    engine, who, decision, fact_id = visit.engine, visit.principal, visit.given("do"), visit.given("id")
    if decision == "undo":
        decisions.undo(engine, who, visit.project, visit.given("undo"))
        return visit.go(f"/memory/{browse.get(*visit.at, fact_id).id}", did=decision)
    fact, receipt = decisions.decide(engine, who, visit.project, decision, [fact_id], visit.given("text"))
    visit.site.chores.embed_soon(who, visit.workspace)
    return visit.go(f"/memory/{fact.id}", did=decision, undo=receipt, of=fact_id * (fact.id != fact_id))


@page("/memory/{id}/forget")
def reach(visit: PageRequest) -> Response:
    row = browse.get(*visit.at, visit.given("id"))
    if row.kind == RecordKind.DOCUMENT:
        return visit.show("forget", row=row, reach=None)
    return visit.show("forget", row=row, reach=corrections.reach(visit.engine, visit.principal, visit.project, row.id))


@page("/memory/{id}/forget", "POST")
def forget(visit: PageRequest) -> Response:
    row = browse.get(*visit.at, visit.given("id"))
    if row.kind == RecordKind.DOCUMENT:
        storage.delete(*visit.at, [row.id])
        return visit.go("/memory/documents", did="forget")
    gone = corrections.forget(visit.engine, visit.principal, visit.project, row.id)
    return visit.go("/memory", did="forget" if gone.purged else "forget-later")
