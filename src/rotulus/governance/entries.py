"""Writing, reading, counting and caching entries."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any

from rotulus.core.access import egress, entries
from rotulus.core.access.passports import Target
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.erase import policy
from rotulus.core.settings import spaces
from rotulus.core.status_facts import redacted
from rotulus.core.values.entries import EntryDetail, Form
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.governance import Denied
from rotulus.core.values.limits import TURN_CHARS_MAX
from rotulus.core.values.records import Classification, Filter, Record, RecordKind, Space, State
from rotulus.core.values.shared import Fate
from rotulus.core.values.time import SECOND, iso
from rotulus.governance import authority, labels, requests, schemas
from rotulus.governance.authority import Call, require_operator

Reply = dict[str, Any]
RECENT_MAX = 10
_PAGE_RECORDS = 1000
_ID_START_CHARS_MIN = 6
_STANDING = (State.ACTIVE, State.QUARANTINED)
# Kinds of fact that only the store appends. A caller's fact of such a kind would decide nothing, but could mislead.
_RESERVED = (
    "classification-",
    "crisis-",
    "governance-",
    "standing-approval",
    "approval-revoked",
    "archival-",
    "replication-",
)
_DECISIONS = (*_RESERVED, "promotion", "forgotten", "tombstone", "retention")


def write_entry(call: Call, request: requests.WriteEntry) -> Reply:
    if request.kind == policy.SEED_KIND:
        raise _reserved(request.kind)
    payload = payload_to_store(call, request.space, request.payload)
    return _write(call, request, Form.ENTRY, {"payload": payload, "attributes": redacted(request.attributes)})


def write_fact(call: Call, request: requests.WriteFact) -> Reply:
    if request.kind.startswith(_RESERVED) or request.kind in _DECISIONS:
        raise _reserved(request.kind)
    return _write(call, request, Form.FACT, redacted(request.fields))


def get(call: Call, request: requests.Get, form: Form) -> Reply:
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        record = found(call, reading, request)
        if record.kind is not RecordKind.ENTRY or not (_name(record) == form or call.is_native):
            raise _absent(request.id)
        if not request.egress:
            return {_name(record): to_views(reading, [record])[0]}
    route = egress.Route(request.egress.surface, request.egress.tier, request.egress.topic_class)
    terms = spaces.terms(call.engine, call.workspace.name)
    with call.engine.gate.write(call.principal._replace(read_only=False), call.workspace) as writing:
        decision = egress.release(writing, [found(call, writing, request)], route, terms)
        if decision.refused:
            raise decision.refused[record.id]
        [view] = to_views(writing, [record])
        if decision.declassified:
            view["classification"] = labels.view(record, egress.trails(writing, [record.id])[record.id], route.tier)
    return {_name(record): view}


def query(call: Call, request: requests.Find, form: Form) -> Reply:
    """The store's own decisions are among the facts only when their kind is asked for."""
    asked = request.query
    forms = [form, Form.POLICY] if form is Form.FACT and request.kind.startswith(_DECISIONS) else [form]
    only = narrowed(call, request, forms, _STANDING, asked.any_tag or ())
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        page = reading.records.window(only, asked.limit + 1, asked.offset, newest=asked.order_by.endswith("desc"))
        views = to_views(reading, page[: asked.limit])
    following = asked.offset + asked.limit if len(page) > asked.limit else None
    return {"entries" if form is Form.ENTRY else "facts": views, "next_offset": following}


def projection(call: Call, request: requests.InSpace) -> Reply:
    only = narrowed(call, request, [Form.ENTRY, Form.FACT], _STANDING)
    counts, kinds, tags = Counter[str](), Counter[str](), Counter[str]()
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        for record in _every(reading, only):
            counts.update([record.entry.form, record.state])
            kinds.update([record.entry.kind])
            tags.update(record.entry.tags)
        recent = reading.records.window(only, RECENT_MAX, newest=True)
        stamps = labels.stamps(reading, request.space) if call.principal.operator else {}
    return {
        "space": request.space,
        "policy": spaces.policy(call.engine, call.workspace.name, request.space)._asdict(),
        "entry_count": counts[Form.ENTRY],
        "fact_count": counts[Form.FACT],
        "quarantined_count": counts[State.QUARANTINED],
        "kinds": dict(kinds),
        "tags": dict(tags),
        "recent": [{"id": one.id, "kind": one.entry.kind, "created_at": iso(one.recorded_at)} for one in recent],
        "fallback_stamped_facts_per_space_per_day": stamps,
    }


def cache_get(call: Call, request: requests.Cached) -> Reply:
    """What is not cached is read through: the entry with that id, or else the newest with that tag."""
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        cached = _cached(call, reading, request)
        if cached and (until := cached.entry.expires or 0) > call.engine.clock():
            return {"source": "cache", "payload": cached.entry.body["payload"], "expires_at": iso(until)}
        by_id = reading.records.get(request.key, narrowed(call, request, [Form.ENTRY], [State.ACTIVE]))
        by_tag = narrowed(call, request, [Form.ENTRY], [State.ACTIVE], [request.key])
        for record in [by_id] if by_id else reading.records.window(by_tag, 1, newest=True):
            return {"source": "index", "payload": record.entry.body["payload"], "entry": to_views(reading, [record])[0]}
    raise NotFound("Nothing is cached under that key.", hint="It may have expired.")


def cache_put(call: Call, request: requests.Put) -> Reply:
    if (request.payload is None) == (request.value is None):
        raise InvalidInput("Give a payload or a value.", hint="A value is short for a plain payload.")
    given = request.payload or schemas.parsed(schemas.Payload, {"encoding": "plaintext-json", "body": request.value})
    body = {"payload": payload_to_store(call, request.space, given)}
    seconds = min(request.ttl_seconds, spaces.policy(call.engine, call.workspace.name, request.space).cache_seconds_max)
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        _drop(call, writing, request)
        until = writing.now + seconds * SECOND
        detail = EntryDetail(Form.CACHE, request.kind or "cache", body, community=request.community_id, expires=until)
        entries.add(writing, request.space, Classification.PERSONAL, detail, key=_cache_key(request))
    return {"ttl_seconds": seconds, "expires_at": iso(until)}


def cache_invalidate(call: Call, request: requests.Cached) -> Reply:
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        return {"invalidated": _drop(call, writing, request)}


def found(call: Call, reading: ReadTransaction, request: requests.OnRecord) -> Record:
    """The record of any kind that a request names. One outside the request's target looks absent."""
    record, kinds = reading.records.get(request.id), call.authority.kinds
    if record is None and call.is_native and len(request.id) >= _ID_START_CHARS_MIN:
        starting = reading.records.starting_with(request.id)
        record = starting[0] if len(starting) == 1 else None
    if record is None:
        raise _gone(reading, request)
    is_entry, kind = record.kind is RecordKind.ENTRY, policy.kind_of(record)
    is_within = request.space in (None, record.label.space) and request.kind in ("", kind)
    if not is_within or (kinds is not None and kind not in kinds) or (is_entry and record.entry.form is Form.CACHE):
        raise _absent(request.id)
    is_elsewhere = is_entry and request.community_id and record.entry.community != request.community_id
    if is_elsewhere and (record.entry.community or not call.principal.operator):
        raise _absent(request.id)
    return record


def narrowed(
    call: Call, request: requests.Anywhere, forms: Sequence[Form], states: Sequence[State], tags: Sequence[str] = ()
) -> Filter:
    allowed = call.authority.kinds
    kinds = [request.kind] if request.kind else [] if allowed is None else [*allowed, "\0"]  # none allowed is not any
    is_for_all = Form.POLICY in forms and call.principal.operator  # a decision belongs to no one community
    community = [request.community_id] if request.community_id and not is_for_all else []
    space = [request.space] if request.space else []
    return entries.where(states, tags=tags, kind=kinds, community=community, space=space, form=forms)


def payload_to_store(call: Call, space: Space, payload: schemas.Payload) -> dict[str, Any]:
    """The payload to store: a sealed one unchanged, and a plain one with its secrets redacted."""
    kept = payload.model_dump(exclude_unset=True)
    if payload.is_sealed:
        return kept
    if spaces.policy(call.engine, call.workspace.name, space).sealed:
        hint = f"Seal it, or have the operator set spaces.{space}.encryption to optional."
        message = f"The {space} space takes sealed envelopes only."
        raise Denied("space_policy_violation", message, hint, denial="encryption-required", space=space)
    return kept | {"body": redacted(payload.body)}


def searchable(form: Form, body: Mapping[str, Any]) -> str:
    is_sealed = form is Form.ENTRY and body["payload"].get("encryption")
    words = "" if is_sealed else "\n".join(_texts(body["payload"].get("body") if form is Form.ENTRY else body))
    return words.replace("\0", "")[:TURN_CHARS_MAX]


def to_views(reading: ReadTransaction, records: Sequence[Record]) -> list[Reply]:
    trails = egress.trails(reading, [record.id for record in records])
    return [_view(record, trails.get(record.id, [])) for record in records]


def _view(record: Record, trail: egress.Trail) -> Reply:
    detail = record.entry
    if detail.form is Form.ENTRY:
        own = {"entry_id": record.id, "artifact_kind": detail.kind, **detail.body}
    else:
        own = {"fact_id": record.id, "fact_kind": detail.kind, "fields": detail.body}
    beside = {"community_id": detail.community, "about": detail.about}
    return (
        {"id": record.id, "space": record.label.space, **own, "tags": list(detail.tags), "state": record.state}
        | {name: value for name, value in beside.items() if value}
        | {"author": record.author, "occurred_at": iso(record.valid_from), "created_at": iso(record.recorded_at)}
        | {"classification": labels.view(record, trail)}
    )


def _write(call: Call, request: requests.Write, form: Form, body: Mapping[str, Any]) -> Reply:
    if request.space is Space.CRISIS:
        require_operator(call.principal)
    community = (request.community_id or call.workspace.name) if request.space is Space.COMMUNITY else ""
    tags = tuple(dict.fromkeys(redacted(request.tags)))
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        parents = [_parent(call, writing, parent_id) for parent_id in request.derived_from]
        tier, origin = labels.for_write(call.engine, writing, request.space, request.classification, parents)
        detail = EntryDetail(form, redacted(request.kind), body, tags, community, origin=_redacted_origin(origin))
        record = entries.add(writing, request.space, tier, detail, text=searchable(form, body), at=request.occurred_at)
    return {f"{form}_id": record.id, form: _view(record, [])}


def _redacted_origin(origin: Mapping[str, Any]) -> Mapping[str, Any]:
    """Redact an origin, except a projection's digest, which only looks like a secret."""
    return origin if "public_projection" in origin["bound_subjects"] else redacted(origin)


def _parent(call: Call, reading: ReadTransaction, parent_id: str) -> Record:
    """A parent record. The new label reveals its parents, so the caller must be allowed to read them."""
    record = reading.records.get(parent_id)
    if record is None:
        raise _absent(parent_id)
    if record.kind is RecordKind.ENTRY and not call.principal.operator:
        target = Target("memarium/read", record.label.space, record.entry.community, record.entry.kind)
        try:
            authority.check(call.engine, call.principal, target)
        except Denied:
            raise _absent(parent_id) from None
    return record


def _every(reading: ReadTransaction, only: Filter) -> Iterator[Record]:
    offset = 0
    while page := reading.records.window(only, _PAGE_RECORDS, offset):
        yield from page
        offset += len(page)


def _cache_key(request: requests.Cached) -> str:
    """A digest, since a key can be a secret or a private question."""
    return "cache:" + sha256(f"{request.space}\n{request.community_id}\n{request.key}".encode()).hexdigest()


def _cached(call: Call, reading: ReadTransaction, request: requests.Cached) -> Record | None:
    held = next(iter(reading.records.keyed(entries.where(), _cache_key(request))), None)
    kinds = call.authority.kinds
    return held if held and (kinds is None or held.entry.kind in kinds or held.author == call.principal.actor) else None


def _drop(call: Call, writing: WriteTransaction, request: requests.Cached) -> bool:
    held = _cached(call, writing, request)
    if held:
        writing.erase(held.id, purge=False, fate=Fate.EXPIRED)
    elif writing.records.keyed(entries.where(), _cache_key(request)):
        raise Denied("no_profile_matched", "The key is in use for a kind that the passport does not cover.")
    return held is not None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _name(record: Record) -> Form:
    return Form.ENTRY if record.entry.form is Form.ENTRY else Form.FACT


def _absent(record_id: str) -> NotFound:
    shown = record_id if record_id.isalnum() and len(record_id) <= 16 else "with that id"
    return NotFound(f"There is no entry or fact {shown} there.", hint="`rotulus entry list` shows the ids.")


def _gone(reading: ReadTransaction, request: requests.OnRecord) -> NotFound:
    error = _absent(request.id)
    for fact in entries.decisions(reading, [policy.TOMBSTONE], [request.id]):
        if request.space in (None, fact.label.space):
            error.details["tombstone"] = {"forgotten_at": iso(fact.recorded_at), **fact.entry.body}
    return error


def _reserved(kind: str) -> Denied:
    message = f"Only the store itself appends records of the kind {kind[:60]!r}."
    return Denied("space_policy_violation", message, "Choose another kind.", denial="reserved-kind")
