"""Taking what was forgotten out of the log. It has no text, but a checksum could confirm a guess at erased words."""

import os
from typing import Any

from rotulus.core.engine import OWNER, PERSONAL_WORKSPACE, Engine
from rotulus.core.text.terms import terms
from rotulus.core.values.records import Record
from rotulus.core.values.workspaces import Workspace
from rotulus.project.delivery import briefs, log
from rotulus.project.delivery.log import checksum
from rotulus.project.delivery.occasion import STOPPED

_ID_FIELDS = ("facts", "episodes", "in_file")


def clean(engine: Engine, workspace: Workspace) -> None:
    """Keep only the ids of records that exist, and the checksums of words that those still have."""
    home = str(engine.home)
    if not os.path.isdir(os.path.join(home, log.FOLDER)):
        return
    # A preference for every project is told in all of them.
    for one in engine.gate.workspaces(OWNER) if workspace.name == PERSONAL_WORKSPACE else [workspace]:
        _clean_workspace(engine, one)


def _clean_workspace(engine: Engine, workspace: Workspace) -> None:
    with engine.gate.read(OWNER, workspace) as reading:
        stopped = {name: name.rpartition(":")[2] for name in reading.local_state(STOPPED)}
    own = [entry for entry in log.every_entry(str(engine.home)) if entry.get("workspace") == workspace.id]
    ids = {record_id for entry in own for field in _ID_FIELDS for record_id in entry.get(field, ())}
    ids.update(stopped.values())
    found = briefs.records_with_ids(engine, OWNER, workspace, ids)
    gone = ids - found.keys()
    log.rewrite(str(engine.home), lambda entry: _cleaned(entry, workspace, found, gone))
    if outdated := [name for name, record_id in stopped.items() if record_id in gone]:
        with engine.gate.write(OWNER, workspace) as writing:
            writing.put_local_state(dict.fromkeys(outdated))


def _cleaned(entry: dict[str, Any], workspace: Workspace, found: dict[str, Record], gone: set[str]) -> dict[str, Any]:
    """A prompt's terms cannot be traced to a record or a workspace, so all of them go."""
    entry = {name: value for name, value in entry.items() if name not in ("terms", "total")}
    entry |= {field: [one for one in entry[field] if one not in gone] for field in _ID_FIELDS if field in entry}
    if entry.get("workspace") != workspace.id or "briefs" not in entry:
        return entry
    kept = [_cleaned_brief(one, found.get(one["id"])) for one in entry["briefs"] if one["id"] not in gone]
    return entry | {"briefs": kept, "quotes": [quote for one in kept for quote in one.get("quotes", ())]}


def _cleaned_brief(brief: dict[str, Any], record: Record | None) -> dict[str, Any]:
    if record is None:  # it was told while this ran
        return brief
    held = {"words": set(map(checksum, terms(record.text))), "quotes": set(map(checksum, record.text.split("\n")))}
    return brief | {field: [one for one in brief[field] if one in held[field]] for field in held if field in brief}
