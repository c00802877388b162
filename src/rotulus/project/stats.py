"""How much a workspace holds, how it is linked, and how much smaller it is than what was read."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from rotulus.core import log
from rotulus.core.engine import Engine
from rotulus.core.values.claims import FactKind
from rotulus.core.values.events import LinkKind
from rotulus.core.values.records import BELIEVED, FACTS, TURNS, Record, State
from rotulus.core.values.time import DAY, SECOND, iso, to_datetime
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.project.context import publish
from rotulus.project.delivery import log as delivery_log
from rotulus.project.delivery.event import COMMAND, ERROR, FILE, GUARD, PROMPT, START
from rotulus.project.transcripts import ingest as transcripts
from rotulus.search import usage as recalls


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """What this machine's hooks have done lately."""

    days: int
    replies: Mapping[str, int]  # those that told something, by moment
    facts: int  # beyond those of the digest
    episodes: int
    bytes: int
    guarded_calls: int  # held or denied
    timeouts: int  # in any project: a hook that runs out of time may not know its own yet


@dataclass(frozen=True, kw_only=True)
class Stats:
    workspace: str
    facts: int
    believed: int
    states: Mapping[str, int]
    kinds: Mapping[str, int]  # of the believed facts
    turns: int
    transcripts: int
    links: Mapping[str, int]  # pairs of facts: similar, successor, and entity for those that name the same thing
    recalls: int  # up to the last run
    runs: int  # those that changed something
    last_run: datetime | None
    transcript_bytes: int
    knowledge_bytes: int  # the text of the believed facts
    block_bytes: int
    block_lines: int
    compression_ratio: float | None  # transcript bytes for each byte of knowledge
    delivery: Delivery | None = None  # for the owner alone


def _pairs_sharing_an_entity(facts: list[Record]) -> int:
    naming: dict[str, set[str]] = {}
    for record in facts:
        for entity in record.fact.entities:
            naming.setdefault(entity, set()).add(record.id)
    ends = 0
    for record in facts:
        related = set().union(*(naming[entity] for entity in record.fact.entities))
        ends += len(related - {record.id})
    return ends // 2


def of(engine: Engine, principal: Principal, project: Project) -> Stats:
    with engine.gate.read(principal, project.workspace) as reading:
        facts, runs = reading.records.all(FACTS), reading.records.runs()
        turns, recalled = reading.records.counts(TURNS).total(), sum(recalls.counts(reading).values())
        sizes = [json.loads(mark).get("size", 0) for mark in reading.local_state(transcripts.STATE_PREFIX).values()]
        links = (link for record in facts for link in reading.records.links(record.with_fact(entities=()), len(facts)))
        similar = sum(link.kind is LinkKind.SIMILAR for link in links) // 2
    sharing = _pairs_sharing_an_entity(facts)
    believed = [record for record in facts if record.state in BELIEVED]
    states, kinds = Counter(record.state for record in facts), Counter(record.fact.kind for record in believed)
    knowledge = sum(len(record.text.encode()) for record in believed)
    block = publish.text(engine, principal, project.workspace, overview=publish.overview_for(engine, project))
    return Stats(
        workspace=project.workspace.name,
        facts=len(facts),
        believed=len(believed),
        states={state.value: states[state] for state in State},
        kinds={kind.value: kinds[kind] for kind in FactKind},
        turns=turns,
        transcripts=len(sizes),
        links={"similar": similar, "successor": sum(bool(record.successor) for record in facts), "entity": sharing},
        recalls=recalled,
        runs=len(runs),
        last_run=to_datetime(runs[-1][1]) if runs else None,
        transcript_bytes=sum(sizes),
        knowledge_bytes=knowledge,
        block_bytes=len(block.encode()),
        block_lines=len(block.splitlines()),
        compression_ratio=round(sum(sizes) / knowledge, 1) if sizes and knowledge else None,
        delivery=_delivery(engine, project) if principal.operator else None,
    )


def _delivery(engine: Engine, project: Project) -> Delivery:
    since = engine.clock() - delivery_log.KEPT_DAYS * DAY
    entries = [
        entry
        for entry in delivery_log.every_entry(str(engine.home))
        if entry.get("workspace") == project.workspace.id and entry.get("at", 0) * SECOND >= since
    ]
    told = [entry for entry in entries if entry.get("bytes")]
    moments = Counter(entry.get("moment") for entry in told)
    return Delivery(
        days=delivery_log.KEPT_DAYS,
        replies={moment: moments[moment] for moment in (START, PROMPT, FILE, COMMAND, ERROR)},
        facts=sum(len(entry.get("facts", ())) for entry in told),
        episodes=sum(len(entry.get("episodes", ())) for entry in told),
        bytes=sum(entry["bytes"] for entry in told),
        guarded_calls=sum(entry.get("moment") == GUARD for entry in entries),
        timeouts=sum(f": {log.OUT_OF_TIME}" in line for line in log.lines(engine.home) if line >= iso(since)),
    )
