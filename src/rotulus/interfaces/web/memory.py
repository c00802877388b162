"""`/memory`: every record, one fact with its past, documents, the profile and the timeline."""

from starlette.datastructures import UploadFile
from starlette.responses import RedirectResponse, Response

from rotulus.core.values.claims import FactKind
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import APPLICATION, BELIEVED, RETIRED, RecordKind, State, personal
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
PASSAGES = 40
_PASSAGES_BEFORE_HIT = 2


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
    return request.show("documents", rows=list(found.values()), offset=offset, size=ROWS, readers=_readers(request))


def _readers(request: PageRequest) -> dict[str, str]:
    """The visibilities that the form offers, with their labels."""
    who = request.principal
    groups = {"role": who.roles, "council": who.councils, "task": who.tasks}
    own = {f"{kind}:{name}": f"The {kind} {name}" for kind, held in groups.items() for name in sorted(held)}
    return {APPLICATION.visibility: "Everyone in the workspace", personal(who.actor).visibility: "Only me", **own}


@action("/memory/documents", unversioned="It only adds.")
def upload(request: PageRequest) -> Done:
    files = [file for file in request.form.getlist("file") if isinstance(file, UploadFile) and file.filename]
    readers = request.given("group").strip() or request.given("readers", APPLICATION.visibility)
    label = APPLICATION._replace(visibility=readers)
    chosen = intake.Draft(label=label, learn=bool(request.given("is_about_me")))
    drafts = [chosen._replace(content=file.file.read(), name=file.filename or "") for file in files]
    if text := request.given("text").strip():
        drafts.insert(0, chosen._replace(content=text, title=request.given("title")))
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
    readers = "" if document.visibility == APPLICATION.visibility else f" It is for {document.visibility} only."
    return Sentence(f"{name}: {result}{passages}.{readers} {document.warning or ''}".strip(), bool(document.warning))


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
    if row.kind == RecordKind.EPISODE:
        return request.go(f"/history/{row.id}")
    if row.kind == RecordKind.CHUNK:
        first = max(row.position - _PASSAGES_BEFORE_HIT, 0)
        address = request.url(f"/memory/{row.parent}", offset=first, hit=row.id, q=request.given("q"))
        return RedirectResponse(f"{address}#hit", 303)
    if row.kind != RecordKind.DOCUMENT:
        turns = browse.conversation_around(*request.at, row.id) if row.kind == RecordKind.TURN else []
        return request.show("record", row=row, document=None, chunks=[], turns=turns)
    offset = request.number("offset")
    chunks = browse.passages(*request.at, row.id, offset, PASSAGES + 1)
    document = queries.get(*request.at, row.id, content=False)
    return request.show("record", row=row, document=document, chunks=chunks, turns=[], offset=offset, size=PASSAGES)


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
