"""`/audit`: who did or was refused what, who may come in, and the state of the store. For an operator."""

from starlette.responses import Response

from rotulus import doctor
from rotulus.backup import backups, maintenance
from rotulus.core import audit, credentials
from rotulus.core.values.time import to_datetime
from rotulus.facts import browse
from rotulus.governance import crisis
from rotulus.interfaces.api import governed
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.sync import peers

_ENTRIES = 40


@page("/audit")
def activity(visit: PageRequest) -> Response:
    engine, who, workspace = visit.at
    entries, following = audit.page(
        engine, who, visit.given("cursor") or None, _ENTRIES,
        workspace=workspace.name if visit.given("here") and workspace.number else None,
        actor=visit.given("actor") or None, subject=visit.given("subject") or None, since=None,
        only_refusals=bool(visit.given("refused")),
    )  # fmt: skip
    about = browse.among(*visit.at, [entry.subject for entry in entries if entry.workspace == workspace.name])
    return visit.show("activity", entries=entries, following=following, about=about)


@page("/audit/access")
def access(visit: PageRequest) -> Response:
    engine, who, _ = visit.at
    return visit.show(
        "access",
        keys=credentials.keys(engine, who)[::-1],
        grants=credentials.grants(engine, who),
        passports=governed.on_passports(engine, who, "list", {}),
        now=to_datetime(engine.clock()),
    )


@page("/audit/keys/{id}/revoke", "POST")
def revoke(visit: PageRequest) -> Response:
    credentials.revoke(visit.engine, visit.principal, visit.given("id"))
    return visit.go("/audit/access", did="revoke")


@page("/audit/store")
def store(visit: PageRequest) -> Response:
    return _store(visit)


def _store(visit: PageRequest, **checked: object) -> Response:
    engine, who = visit.engine, visit.principal
    return visit.show(
        "store",
        chain=browse.chain(*visit.at),
        findings=crisis.recorded(*visit.at),
        detectors=crisis.DETECTORS,
        spaces=governed.run(visit.target, "all_projections", {})["projections"],
        backups=backups.list_backups(engine, who),
        sync=doctor.examine(engine, who, visit.project, ["Sync"])["Sync"],
        peers=peers.list_peers(*visit.at),
        **{"verdict": None, "faults": None, "report": None} | checked,
    )


@page("/audit/store", "POST")
def check(visit: PageRequest) -> Response:
    """Each of these reads the whole store, so none is made unasked."""
    engine, who, workspace = visit.at
    browse.chain(*visit.at)  # for an operator alone
    if visit.given("do") == "doctor":
        checked: dict[str, object] = {"report": doctor.examine(engine, who, visit.project)}
    elif visit.given("do") == "crisis":
        checked = {"faults": crisis.run_detectors(engine, workspace) if workspace.number else {}}
    else:
        checked = {"verdict": maintenance.verify(engine, who)}
    return _store(visit, **checked)
