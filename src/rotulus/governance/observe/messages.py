"""Posting messages for observation, enriching them, and working out a relay's status from its facts."""

from contextlib import suppress
from typing import Any, Literal

from rotulus.core.access import entries
from rotulus.core.access.passports import Target
from rotulus.core.status_facts import redacted
from rotulus.core.values.entries import Form
from rotulus.core.values.errors import NotFound
from rotulus.core.values.governance import Denied
from rotulus.core.values.records import Space, State
from rotulus.core.values.time import iso
from rotulus.governance import authority, requests, schemas
from rotulus.governance import entries as entry_operations
from rotulus.governance.authority import Call
from rotulus.governance.entries import Reply
from rotulus.governance.observe import observers
from rotulus.governance.observe.rules import PRE_INPUT, RELAY_STATUSES, Message, Rule

KNOWLEDGE = "knowledge-artifact"
ANNOTATIONS_MAX = 10  # from each space


class Posted(requests.Request):
    message_type: schemas.Name
    payload: Any = None
    phase: Literal["pre-input", "pre-send", "post-chain"] = "post-chain"
    response: Any = None
    outcome: schemas.Name = ""
    topic: schemas.Name = ""


class Tracked(requests.InSpace):
    space: Space = Space.PUBLIC
    correlation_id: schemas.Name


def post(call: Call, request: Posted) -> Reply:
    """A rule writes for a poster only what the poster's passport would let it write itself."""

    def admit(rule: Rule) -> None:
        target = Target("memarium/write", rule.space, observers.community_of(rule, call.workspace), rule.fact_kind)
        authority.check(call.engine, call.principal, target)

    parts = (request.payload, request.correlation_id or "", request.phase, request.response, request.outcome)
    recorded, skipped = observers.record(
        call.engine, call.principal, call.workspace, Message(request.message_type, *parts), admit
    )
    is_enriched = request.phase == PRE_INPUT and observers.rules_of(call.engine).enriches
    notes = _annotations(call, request) if is_enriched else []
    verdict = "annotate" if notes else "passthrough"
    return {"verdict": verdict, "annotations": notes, "fact_ids": recorded, "skipped": skipped}


def list_rules(call: Call, request: requests.Request) -> Reply:
    compiled = observers.rules_of(call.engine)
    shown = ("name", "enabled", "message_types", "phases", "fact_kind", "space", "tier")
    rules = [{field: getattr(rule, field) for field in shown} for rule in compiled.rules]
    return {"rules": rules, "enrich": compiled.enriches, "warnings": compiled.warnings}


def relay_status(call: Call, request: Tracked) -> Reply:
    kinds = [kind for kind in RELAY_STATUSES if call.authority.kinds is None or kind in call.authority.kinds]
    tag, community = f"correlation:{redacted(request.correlation_id)}", filter(None, [request.community_id])
    only = entries.where([State.ACTIVE], tags=[tag], kind=kinds, space=[request.space], community=list(community))
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        latest = reading.records.window(only, 1, newest=True) if kinds else []
        if not latest:
            raise NotFound("No relay fact has that correlation id.", hint="It comes with the observed message.")
        [fact] = entry_operations.to_views(reading, latest)
    return {"sync_status": RELAY_STATUSES[latest[0].entry.kind], "since": iso(latest[0].recorded_at), "fact": fact}


def _annotations(call: Call, request: Posted) -> list[Reply]:
    """Knowledge artifacts that are tagged with the message's type or topic, and that the poster may read."""
    found, tags = list[Reply](), [tag for tag in (request.message_type, request.topic) if tag]
    for space in (Space.PERSONAL, Space.COMMUNITY, Space.PUBLIC):
        community = call.workspace.name if space is Space.COMMUNITY else ""
        with suppress(Denied):
            allowed = authority.check(call.engine, call.principal, Target("memarium/read", space, community, KNOWLEDGE))
            asked = requests.InSpace.model_construct(space=space, community_id=community, entry_kind=KNOWLEDGE)
            only = entry_operations.narrowed(
                call._replace(authority=allowed), asked, [Form.ENTRY], [State.ACTIVE], tags
            )
            with call.engine.gate.read(call.principal, call.workspace) as reading:
                found += entry_operations.to_views(reading, reading.records.window(only, ANNOTATIONS_MAX, newest=True))
    return found
