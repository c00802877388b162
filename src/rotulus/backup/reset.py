"""Erasing what applications have stored, in every workspace, with the settings that they share."""

from dataclasses import dataclass, field

from rotulus.backup import archivist
from rotulus.core.access import entries, rules
from rotulus.core.access.transactions import ReadTransaction, group_keys
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser
from rotulus.core.values.entries import Form
from rotulus.core.values.records import FACTS, Filter, RecordKind
from rotulus.core.values.workspaces import Principal
from rotulus.documents import queries
from rotulus.documents.connectors import state
from rotulus.people import organization

_OTHER_KINDS = Filter(kinds=(RecordKind.PAGE, RecordKind.EPISODE))


@dataclass
class Reset:
    workspaces: int = 0
    connectors: int = 0
    documents: int = 0
    memories: int = 0
    kept: list[str] = field(default_factory=list)  # the workspaces that have other knowledge too


def reset_applications(engine: Engine, principal: Principal) -> Reset:
    """Delete each workspace that has documents, memories or connectors, unless it has other knowledge too."""
    rules.require_operator(principal, "reset the store")
    rules.require_writer(principal)
    done = Reset()
    for workspace in engine.gate.workspaces(principal):
        with engine.gate.write(principal, workspace) as writing:
            documents = writing.records.counts(queries.DOCUMENTS).total()
            memories, connectors = writing.memories.count(group_keys.ALL, FACTS, None), len(state.list_states(writing))
            if not (documents or memories or connectors):
                continue
            if _has_other_knowledge(writing, memories):
                done.kept.append(workspace.name)
                continue
            writing.delete_workspace()
        done.workspaces += 1
        done.connectors += connectors
        done.documents += documents
        done.memories += memories
    organization.set_guidance(engine, principal, organization.Guidance())
    organization.put_buckets(engine, principal, {})
    eraser.purge(engine)
    return done


def _has_other_knowledge(reading: ReadTransaction, memories: int) -> bool:
    """A project's facts or episodes, pages or entries, or archives that other stores have handed over."""
    if reading.records.counts(FACTS).total() > memories or reading.records.counts(_OTHER_KINDS):
        return True
    return bool(reading.records.window(entries.where(form=[Form.ENTRY]), 1)) or archivist.holds_archives(reading)
