"""An archive: a package for each chosen record that may go where the archive will. Its payload is its shared events."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from rotulus.backup import bundles, locations
from rotulus.backup.bundles import PRIVATE, Fields
from rotulus.core import status_facts
from rotulus.core.access import egress
from rotulus.core.access.egress import ANY_TOPIC, Route, Surface
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import policy
from rotulus.core.settings import spaces
from rotulus.core.values import kinds
from rotulus.core.values.entries import Form
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.governance import Denied, is_stricter
from rotulus.core.values.records import Classification, Filter, Record, RecordKind, Space
from rotulus.core.values.workspaces import Workspace
from rotulus.governance import entries, labels, requests, schemas
from rotulus.governance.authority import Call
from rotulus.governance.entries import Reply
from rotulus.sync.exchange import Exchange, Transport
from rotulus.sync.merge.parts import canonical

PREPARED = "archival-package-prepared"
Scope = Literal["private-retained", "federation-vault", "public-vault"]
TIERS = {
    PRIVATE: Classification.PERSONAL,
    "federation-vault": Classification.COMMUNITY,
    "public-vault": Classification.PUBLIC,
}
_BASES = {PRIVATE: "operator-consultation", "federation-vault": "federation-policy", "public-vault": "public-scope"}
_WHOLE_KINDS = tuple(kind for kind in kinds.standalone() if not kinds.is_local(kind))
_OWN_FACTS = ("archival-", "replication-", "crisis-")


class Wanted(requests.Request):
    """What to archive. With no ids, all of the space that may leave. If a named record may not, nothing does."""

    ids: Annotated[list[schemas.Name], Field(max_length=10_000)] = Field(default_factory=list)
    space: Space | None = None
    scope: Scope = "private-retained"
    topic_class: schemas.Name = ANY_TOPIC


class Named(requests.Request):
    backup_id: schemas.Name


def prepare(call: Call, request: Wanted) -> Reply:
    engine, exchange = call.engine, exchange_for(call.engine, call.workspace, request.scope, request.topic_class)
    terms = spaces.terms(engine, call.workspace.name)
    with engine.gate.read(call.principal, call.workspace) as reading:
        chosen = list(_chosen(call, reading, request))
        decision = egress.preview(reading, chosen, exchange.transport.route, terms)
        trails = egress.trails(reading, list(decision.declassified))
    refused = decision.refused | {r.id: no for r in decision.allowed if (no := _unfit(exchange, r, request.scope))}
    if refused and request.ids:
        raise next(iter(refused.values()))
    left_out = Counter(denial.status for denial in refused.values())
    if len(refused) == len(chosen):
        raise InvalidInput("No record may go into this archive.", hint="Choose another space or scope.")
    exchange.record_changes()
    with bundles.new_bundle(engine.home / bundles.FOLDER, engine.clock()) as draft:
        for record in (record for record in chosen if record.id not in refused):
            # This records the use of a one-shot declassification, before the bundle is published.
            if pairs := exchange.of_record(record.id):
                payload = "".join(f"{canonical(line)}\n" for _, line in pairs).encode()
                used = decision.declassified.get(record.id, [])
                described = _described(record, request, trails.get(record.id, []), used)
                described["policy_annotations"]["events"] = [event.id for event, _ in pairs]
                draft.add(described, payload, sealed(engine, payload))
            elif request.ids:
                raise Denied(
                    "declassification_scope_expired", f"{record.id} may no longer go.", "Nothing was archived."
                )
            else:
                left_out["changed"] += 1
        about: Fields = {"of": bundles.RECORDS, "workspace": call.workspace.name, "scope": request.scope}
        about |= {"topic_class": request.topic_class, "left_out": dict(left_out)} | sealed_under(engine)
        manifest = draft.finish(about)
    fields = {"backup_id": manifest["id"], "scope": request.scope, "packages": len(manifest["packages"])}
    status_facts.append(engine, call.principal, call.workspace, PREPARED, fields, subject=manifest["id"])
    return shown(call, Named(backup_id=manifest["id"]))


def shown(call: Call, request: Named) -> Reply:
    vault, about = staged(call, request.backup_id)
    described = [bundles.description(vault, about, ordinal) for ordinal in range(1, len(about["packages"]) + 1)]
    return {"backup_id": about["id"], "place": vault.shown, "manifest": about, "packages": described}


def staged(call: Call, bundle_id: str) -> tuple[locations.Location, Fields]:
    folder = call.engine.home / bundles.FOLDER / bundle_id
    if re.fullmatch(bundles.ID, bundle_id) and folder.is_dir():
        about = bundles.manifest(vault := locations.Folder(folder))
        if about.get("workspace") == call.workspace.name:
            return vault, about
    raise NotFound("This workspace has no such archive.", hint="`rotulus archive list` shows those there are.")


def opened(engine: Engine, vault: locations.Location, about: Fields, ordinal: int) -> bundles.Package:
    """A package of a bundle that may still be sealed under the store's key."""
    stored = bundles.stored_payload(vault, ordinal)
    if "sealed_under" in about:
        from rotulus.core import encryption_keys

        stored = encryption_keys.unseal(engine.home, engine.key, about["sealed_under"], stored)
    return bundles.checked(vault, bundles.description(vault, about, ordinal), stored)


def exchange_for(engine: Engine, workspace: Workspace, scope: str, topic: str) -> Exchange:
    is_private = scope == PRIVATE
    way = Transport("archive", Route(Surface.EXPORT, TIERS[scope], topic, is_private), entries=True, takes_expired=True)
    return Exchange(engine, workspace, way._replace(visibilities=None, own_only=True) if is_private else way)


def _chosen(call: Call, reading: ReadTransaction, request: Wanted) -> Iterator[Record]:
    for record_id in dict.fromkeys(request.ids):
        yield entries.found(call, reading, requests.OnRecord(id=record_id, space=request.space))
    for record in () if request.ids else reading.records.all(Filter(kinds=_WHOLE_KINDS)):
        entry = record.entry if record.kind is RecordKind.ENTRY else None
        is_own = entry and (entry.form in (Form.CACHE, Form.POLICY) or entry.kind.startswith(_OWN_FACTS))
        if request.space in (None, record.label.space) and not is_own:
            yield record


def _unfit(exchange: Exchange, record: Record, scope: str) -> Denied | None:
    if not exchange.carries(record) or record.kind not in _WHOLE_KINDS:
        message = f"{record.id} is for some readers only, names a home folder, or is no whole record."
        return Denied("classification_mismatch", message, f"The scope {PRIVATE} takes the first two.")
    if TIERS[scope] is Classification.PUBLIC and labels.subjects_of(labels.origin_of(record)):
        hint = "Promote it to the public space, which anonymises it."
        return Denied("bound_subjects_not_public", f"The label of {record.id} names its subjects.", hint)
    return None


def _described(record: Record, request: Wanted, trail: egress.Trail, used: list[Record]) -> Fields:
    tier = TIERS[request.scope]
    effective = tier if used and is_stricter(record.label.classification, tier) else None
    anchors = [anchor for fact in used for anchor in (fact.id, *fact.entry.body["anchors"])]
    described: Fields = {
        "artifact/id": record.id,
        "artifact/type": "transcript-bundle" if record.kind is RecordKind.TURN else "knowledge-artifact",
        "source/question-id": request.correlation_id or "none",
        "publication/scope": request.scope,
        "archival/basis": _BASES[request.scope],
        "provenance/refs": [f"memarium:space:{record.label.space}:kind:{policy.kind_of(record)}:entry:{record.id}"],
        "classification": labels.view(record, [item for item in trail if item[0] in used], effective),
        "policy_annotations": {"payload": "rotulus-events-1", "anchors": anchors},
    }
    return described | ({"publication/timing-profile": "delayed-bundle"} if tier is Classification.PUBLIC else {})


def sealed(engine: Engine, payload: bytes) -> bytes | None:
    """Seal a package for an encrypted store's home folder, where nothing is kept unencrypted."""
    if engine.key is None:
        return None
    from rotulus.core import encryption_keys

    return encryption_keys.seal(engine.key, payload)


def sealed_under(engine: Engine) -> Fields:
    if engine.key is None:
        return {}
    from rotulus.core import encryption_keys

    return {"sealed_under": encryption_keys.id_of(engine.key)}
