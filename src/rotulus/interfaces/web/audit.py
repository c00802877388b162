"""`/audit`: who did or was refused what, who may come in, and the state of the store. For an operator."""

from starlette.responses import Response

from rotulus import doctor
from rotulus.backup import backups, maintenance
from rotulus.core import audit, credentials
from rotulus.core.values.time import to_datetime
from rotulus.facts import browse
from rotulus.governance import crisis
from rotulus.interfaces.api import governed
from rotulus.interfaces.web.actions import Done, action
from rotulus.interfaces.web.outcomes import Sentence
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.sync import peers
from rotulus.wiki import queries as wiki_queries

_ENTRIES = 40


@page("/audit")
def activity(request: PageRequest) -> Response:
    engine, who, workspace = request.at
    if subject := request.given("subject").strip():
        subject = wiki_queries.id_at_path(engine, who, subject, workspace.name) or subject
    entries, following = audit.page(
        engine, who, request.given("cursor") or None, _ENTRIES,
        workspace=workspace.name if request.given("here") and workspace.number else None,
        actor=request.given("actor") or None, subject=subject or None, since=None,
        only_refusals=bool(request.given("refused")),
    )  # fmt: skip
    about = browse.among(*request.at, [entry.subject for entry in entries if entry.workspace == workspace.name])
    return request.show("activity", entries=entries, following=following, about=about)


@page("/audit/access")
def access(request: PageRequest) -> Response:
    engine, who, _ = request.at
    return request.show(
        "access",
        keys=credentials.keys(engine, who)[::-1],
        grants=credentials.grants(engine, who),
        passports=governed.on_passports(engine, who, "list", {}),
        now=to_datetime(engine.clock()),
    )


@action("/audit/keys/{id}/revoke", unversioned="A key never changes, and revoking it twice does no more than once.")
def revoke(request: PageRequest) -> Done:
    key = credentials.revoke(request.engine, request.principal, request.given("id"))
    return Done("/audit/access", sentences=[Sentence(f"The key {key.id} of {key.actor} is revoked.")])


@page("/audit/store")
def store(request: PageRequest) -> Response:
    engine, who = request.engine, request.principal
    return request.show(
        "store",
        chain=browse.chain(*request.at),
        findings=crisis.recorded(*request.at),
        detectors=crisis.DETECTORS,
        spaces=governed.run(request.target, "all_projections", {})["projections"],
        backups=backups.list_backups(engine, who),
        sync=doctor.examine(engine, who, request.project, ["Sync"])["Sync"],
        peers=peers.list_peers(*request.at),
        verdict=request.site.last_verdict,
        faults=request.outcome.values.get("faults"),
        report=request.outcome.values.get("report"),
    )


@action("/audit/store", unversioned="It only checks.")
def check(request: PageRequest) -> Done:
    """Run a check on request. Each reads the whole store, so none runs by itself."""
    engine, who, workspace = request.at
    browse.chain(*request.at)  # for an operator alone
    if request.given("do") == "doctor":
        return Done("/audit/store", values={"report": doctor.examine(engine, who, request.project)})
    if request.given("do") == "crisis":
        faults = crisis.run_detectors(engine, workspace) if workspace.number else {}
        return Done("/audit/store", values={"faults": faults})
    request.site.last_verdict = maintenance.verify(engine, who)
    return Done("/audit/store")
