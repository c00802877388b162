"""The table's rows for entries, labels, approvals, archives and passports.

These operations share the routes `/governed` and `/passports`, and a request names one by its `op`. Memarium's host API
offers the same rows under its own paths.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rotulus.backup import archives, archivist, artifacts, handoff
from rotulus.core.engine import Engine
from rotulus.core.values.entries import Form
from rotulus.core.values.errors import Refused
from rotulus.core.values.governance import Denied
from rotulus.core.values.records import State
from rotulus.core.values.workspaces import Principal
from rotulus.governance import authority, calls, crisis, decisions, entries, passports, requests, schemas
from rotulus.governance.authority import Call
from rotulus.governance.calls import APPROVER, CHECKS_ITSELF, OPERATOR
from rotulus.governance.entries import Reply
from rotulus.governance.observe import messages
from rotulus.interfaces.api import table
from rotulus.interfaces.api.table import Operation
from rotulus.interfaces.api.target import Local

GOVERNED, PASSPORTS = "/governed", "/passports"


def run(target: Local, op: str, request: Mapping[str, Any], *, endpoint: str | None = None) -> Reply:
    """Run a governed operation. A call through the host API gives its `endpoint`, and reaches only the ops there."""
    try:
        reply: Reply = _find(GOVERNED, op, endpoint).function(target, request, is_native=endpoint is None)
    except Refused as refusal:
        calls.add_correlation_id(refusal, request)
        raise
    return reply


def run_as_plugin(target: Local, plugin: str, op: str, request: Mapping[str, Any]) -> Reply:
    """A plugin in this process has only the rights of its passport, like one outside it."""
    name = target.workspace.name
    principal = authority.of_module(plugin, name)
    try:
        return run(target._replace(principal=principal), op, request)
    except Denied as denial:
        calls.note_refusal(target.engine, principal, name, op if op in table.ops(GOVERNED) else "govern", denial)
        raise


def on_passports(engine: Engine, principal: Principal, op: str, request: Mapping[str, Any]) -> Reply:
    """Run an operation on passports, which belong to the whole store and to no workspace."""
    authority.require_operator(principal)
    reply: Reply = _find(PASSPORTS, op).function(engine, principal, request)
    return reply


def _find(path: str, op: str, endpoint: str | None = None) -> Operation:
    rows = table.ops(path)
    if op in rows and endpoint in (None, rows[op].endpoint):
        return rows[op]
    known = ", ".join(name for name, row in rows.items() if endpoint in (None, row.endpoint))
    raise Denied("unsupported_op", "There is no such op here.", f"There are: {known}.")


def _governed(
    op: str,
    shape: type[schemas.Shape],
    grant: str,
    act: Callable[[Call, Any], Reply],
    *,
    endpoint: str = "",
    writes: bool = False,
    embeds: bool = False,
) -> None:
    """Add a row. With `embeds`, what the operation writes is embedded for search."""
    action = calls.Action(shape, grant, act)

    def function(target: Local, request: Mapping[str, Any], *, is_native: bool) -> Reply:
        reply = calls.run(
            target.engine,
            target.principal,
            lambda create: target.project(create).workspace,
            action,
            request,
            writes=writes,
            is_native=is_native,
        )
        if embeds:
            target.embed_soon(target.principal._replace(cleared=True), target.workspace)
        return reply

    table.add(Operation("POST", GOVERNED, function, writes, op=op, shape=shape, endpoint=endpoint))


def _on_passports(
    op: str, shape: type[schemas.Shape], act: Callable[[Engine, Principal, Any], Reply], *, writes: bool = True
) -> None:
    def function(engine: Engine, principal: Principal, request: Mapping[str, Any]) -> Reply:
        calls.require_passport_manager(principal, writes=writes)
        return act(engine, principal, schemas.parsed(shape, request))

    table.add(Operation("POST", PASSPORTS, function, writes, op=op, shape=shape))


def _space_projection(call: Call, request: requests.InSpace) -> Reply:
    return {"projection": entries.projection(call, request)}


_accept = partial(decisions.quarantine_decide, state=State.ACTIVE)
_reject = partial(decisions.quarantine_decide, state=State.REJECTED)

_governed(
    "write_entry",
    requests.WriteEntry,
    "memarium/write",
    entries.write_entry,
    endpoint="write",
    writes=True,
    embeds=True,
)
_governed(
    "write_fact", requests.WriteFact, "memarium/write", entries.write_fact, endpoint="write", writes=True, embeds=True
)
_governed("get_entry", requests.Get, "memarium/read", partial(entries.get, form=Form.ENTRY), endpoint="read")
_governed("get_fact", requests.Get, "memarium/read", partial(entries.get, form=Form.FACT), endpoint="read")
_governed("query_entries", requests.Find, "memarium/read", partial(entries.query, form=Form.ENTRY), endpoint="read")
_governed("query_facts", requests.Find, "memarium/read", partial(entries.query, form=Form.FACT), endpoint="read")
_governed("space_projection", requests.InSpace, "memarium/index", _space_projection, endpoint="index")
_governed("all_projections", requests.Anywhere, CHECKS_ITSELF, calls.all_projections, endpoint="index")
_governed("get", requests.Cached, "memarium/cache", entries.cache_get, endpoint="cache")
_governed("put", requests.Put, "memarium/cache", entries.cache_put, endpoint="cache", writes=True)
_governed("invalidate", requests.Cached, "memarium/cache", entries.cache_invalidate, endpoint="cache", writes=True)
_governed("promote", requests.Promote, OPERATOR, decisions.promote, endpoint="promote", writes=True, embeds=True)
_governed("forget", requests.Forget, CHECKS_ITSELF, calls.forget, endpoint="forget", writes=True)
_governed(
    "declassify", requests.Declassify, "memarium/declassify", decisions.declassify, endpoint="declassify", writes=True
)
_governed("quarantine_list", requests.Held, "memarium/quarantine", decisions.quarantine_list, endpoint="declassify")
_governed("quarantine_accept", requests.Decided, "memarium/quarantine", _accept, endpoint="declassify", writes=True)
_governed("quarantine_reject", requests.Decided, "memarium/quarantine", _reject, endpoint="declassify", writes=True)
_governed("crisis_status", requests.Anywhere, "memarium/crisis-status", crisis.status, endpoint="crisis_status")
_governed("crisis_resolve", requests.Resolve, OPERATOR, crisis.resolve, endpoint="crisis_resolve", writes=True)
_governed("approve", requests.Decided, APPROVER, decisions.approve, writes=True)
_governed("approve_standing", requests.Standing, OPERATOR, decisions.approve_standing, writes=True)
_governed("approvals", requests.Request, APPROVER, decisions.approvals)
_governed("revoke_approval", requests.Decided, OPERATOR, decisions.revoke_approval, writes=True)
_governed("sweep", requests.Request, OPERATOR, calls.sweep, writes=True)
_governed("archive", archives.Wanted, OPERATOR, archives.prepare, writes=True)
_governed("archive_show", archives.Named, OPERATOR, archives.shown)
_governed("archive_handoff", handoff.Handoff, OPERATOR, handoff.hand_off, writes=True)
_governed("archive_retrieve", handoff.Retrieval, OPERATOR, handoff.retrieve, writes=True, embeds=True)
_governed("archive_withdraw", handoff.Withdrawal, OPERATOR, handoff.withdraw, writes=True)
_governed("archivist_put", archivist.NewPart, CHECKS_ITSELF, archivist.put, writes=True)
_governed("archivist_get", archivist.Part, CHECKS_ITSELF, archivist.get)
_governed("archivist_withdraw", archivist.Held, CHECKS_ITSELF, archivist.withdraw, writes=True)
_governed("archivists", requests.Request, OPERATOR, artifacts.archivists)
_governed("accept_document", artifacts.Offered, "memarium/write", artifacts.accept, writes=True, embeds=True)
_governed("observe", messages.Posted, CHECKS_ITSELF, messages.post, writes=True)
_governed("observe_rules", requests.Request, OPERATOR, messages.list_rules)
_governed("relay_status", messages.Tracked, "memarium/read", messages.relay_status)

_on_passports("sign", passports.Wanted, partial(passports.sign, install=True))
_on_passports("issue", passports.Wanted, partial(passports.sign, install=False))
_on_passports("install", passports.Installing, passports.put)
_on_passports("revoke", passports.Revoking, passports.revoke)
_on_passports("delegate", passports.Delegating, passports.delegate)
_on_passports("publish", passports.Publishing, passports.publish)
_on_passports("template", passports.TemplateWanted, passports.sign_template)
_on_passports("list", requests.Request, lambda engine, who, _: passports.list_passports(engine, who), writes=False)
