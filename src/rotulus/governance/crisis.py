"""The crisis space: its seed, and detectors whose findings are facts."""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakKeyDictionary

from rotulus.core.access import entries, revocations, rules
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import OWNER, Engine
from rotulus.core.erase.policy import SEED_KIND
from rotulus.core.status_facts import redacted
from rotulus.core.values.entries import EntryDetail, Form
from rotulus.core.values.errors import RotulusError, StoreError
from rotulus.core.values.governance import Denied
from rotulus.core.values.jobs import QUEUED
from rotulus.core.values.records import Classification, Record, Space
from rotulus.core.values.time import SECOND, Instant, iso
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.governance import crisis_seed, requests
from rotulus.governance.authority import Call
from rotulus.governance.entries import Reply

SEEDED, DETECTED, RESOLVED = "crisis-seed-applied", "crisis-detected", "crisis-resolved"
FORCED, CLEARED = "operator-forced", "condition-cleared"
REASON_BYTES_MAX = 2048
QUEUE_LAG_SECONDS_MAX = 900
FREE_BYTES_MIN = 32 << 20
_LOOK_AGAIN_SECONDS = 60  # for callers other than the operator, since a look reads the whole chain

_seen = WeakKeyDictionary[Engine, dict[int, tuple[Instant, dict[str, str]]]]()


def seed(engine: Engine, workspace: Workspace) -> Record:
    """Write the initial crisis procedures if that has not been done, and return the fact that records it."""
    text = json.dumps(crisis_seed.PROCEDURES, sort_keys=True)
    if hashlib.sha256(text.encode()).hexdigest() != crisis_seed.DIGEST:
        raise RotulusError("The crisis procedures differ from their pinned digest.", hint="Install Rotulus again.")
    with engine.gate.read(OWNER, workspace) as reading:
        if applied := _applied(reading):
            return applied
    with engine.gate.write(OWNER, workspace) as writing:
        if applied := _applied(writing):
            return applied
        for name, steps in crisis_seed.PROCEDURES.items():
            payload = {"encoding": "plaintext-json", "body": {"procedure": name, "steps": list(steps)}}
            detail = EntryDetail(Form.ENTRY, SEED_KIND, {"payload": payload, "attributes": {}}, (name,))
            entries.add(writing, Space.CRISIS, Classification.PERSONAL, detail)
        fields = {"version": crisis_seed.VERSION, "digest": crisis_seed.DIGEST, "entries": len(crisis_seed.PROCEDURES)}
        return entries.decide(writing, Space.CRISIS, SEEDED, fields)


def status(call: Call, request: requests.Request) -> Reply:
    engine, workspace, applied = call.engine, call.workspace, None
    with suppress(StoreError):  # a store that cannot be written is what a detector is about to say
        applied = seed(engine, workspace)
    at, faults = _seen.get(engine, {}).get(workspace.number, (0, {}))
    if call.principal.operator or not 0 <= engine.clock() - at < _LOOK_AGAIN_SECONDS * SECOND:
        faults = run_detectors(engine, workspace)
    latest: dict[str, Record] = {}
    with suppress(StoreError), engine.gate.read(OWNER, workspace) as reading:
        latest = _latest(reading)
    findings = [
        {"detector": name, "detail": faults[name] if call.principal.operator else ""}
        | {"detected_at": iso(latest[name].recorded_at if name in latest else engine.clock())}
        for name in faults
        if name not in latest or latest[name].entry.body.get("resolution") != FORCED
    ]
    told = applied and {**applied.entry.body, "applied_at": iso(applied.recorded_at)}
    return {"seed": told, "active_findings": findings, "detectors": list(DETECTORS)}


def resolve(call: Call, request: requests.Resolve) -> Reply:
    """Silence a finding until its condition clears and occurs again."""
    reason = request.reason
    has_controls = any(not letter.isprintable() and letter not in "\n\t" and letter <= "\x9f" for letter in reason)
    if not reason.strip() or len(reason.encode(errors="replace")) > REASON_BYTES_MAX or has_controls:
        raise Denied(
            "invalid_operator_reason", f"A reason is 1 to {REASON_BYTES_MAX} bytes, without control characters."
        )
    if request.detector not in DETECTORS:
        hint = f"There are: {', '.join(DETECTORS)}."
        raise Denied("unknown_detector", "There is no such detector.", hint, valid_detector_ids=list(DETECTORS))
    holds = request.detector in run_detectors(call.engine, call.workspace)
    fields = {"detector": request.detector, "resolution": FORCED if holds else CLEARED, "reason": redacted(reason)}
    with call.engine.gate.write(call.principal, call.workspace) as writing:
        return {"fact_id": entries.decide(writing, Space.CRISIS, RESOLVED, fields).id, **fields}


def recorded(engine: Engine, principal: Principal, workspace: Workspace) -> dict[str, Record]:
    """Each detector's latest result in the ledger. The detectors are not run."""
    rules.require_operator(principal, "read the crisis findings")
    with engine.gate.read(principal, workspace) as reading:
        return _latest(reading)


def watch(engine: Engine, workspace: Workspace) -> None:
    """A server's periodic run of the detectors, in workspaces that use the crisis space."""
    with engine.gate.read(OWNER, workspace) as reading:
        is_in_use = _applied(reading) is not None
    if is_in_use:
        run_detectors(engine, workspace)


def run_detectors(engine: Engine, workspace: Workspace) -> dict[str, str]:
    """Return the current findings. A fact is appended when a condition starts and when it ends."""
    faults: dict[str, str] = {}
    for name, detector in DETECTORS.items():
        try:
            if fault := detector(engine, workspace):
                faults[name] = fault
        except StoreError as error:
            faults.setdefault("storage-failing", error.message)
    try:
        with engine.gate.write(OWNER, workspace) as writing:
            latest = _latest(writing)
            held = {name for name, fact in latest.items() if fact.entry.body.get("resolution") != CLEARED}
            for name in sorted(faults.keys() - held):
                entries.decide(writing, Space.CRISIS, DETECTED, {"detector": name})
            for name in sorted(held - faults.keys()):
                entries.decide(writing, Space.CRISIS, RESOLVED, {"detector": name, "resolution": CLEARED})
    except StoreError as error:
        faults.setdefault("storage-failing", error.message)
    _seen.setdefault(engine, {})[workspace.number] = engine.clock(), faults
    return faults


def _applied(reading: ReadTransaction) -> Record | None:
    found = entries.decisions(reading, [SEEDED])
    return next((fact for fact in found if fact.entry.body["version"] == crisis_seed.VERSION), None)


def _latest(reading: ReadTransaction) -> dict[str, Record]:
    return {fact.entry.body["detector"]: fact for fact in entries.decisions(reading, [DETECTED, RESOLVED])}


def _broken_chain(engine: Engine, workspace: Workspace) -> str:
    fault = engine.gate.chain_fault(OWNER, workspace)
    return fault and f"In the ledger, {fault}."


def _stale_view(engine: Engine, workspace: Workspace) -> str:
    view = revocations.view(engine)
    return f"A source of revocations has not been read in the last {view.budget:g} seconds." if view.is_stale else ""


def _failing_storage(engine: Engine, workspace: Workspace) -> str:
    with suppress(OSError):
        if (free := shutil.disk_usage(engine.home).free) < FREE_BYTES_MIN:
            return f"The home folder's disk has {free >> 20} MiB left."
    return next(iter(engine.gate.faults(OWNER)), "")


def _lagging_queue(engine: Engine, workspace: Workspace) -> str:
    waiting = [job.due for job in engine.gate.jobs(OWNER).list_jobs(workspace) if job.state == QUEUED]
    lag = (engine.clock() - min(waiting, default=engine.clock())) // SECOND
    return f"A job has been due for {lag // 60} minutes." if lag > QUEUE_LAG_SECONDS_MAX else ""


DETECTORS: dict[str, Callable[[Engine, Workspace], str]] = {
    "ledger-chain-broken": _broken_chain,
    "revocation-view-stale": _stale_view,
    "storage-failing": _failing_storage,
    "queue-lagging": _lagging_queue,
}
