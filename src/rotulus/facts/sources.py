"""Where a fact's evidence is to be found: the stored turn or document, and the subject of the commit."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from rotulus.core import views
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.io import git
from rotulus.core.text import screen
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.people import BY_MODEL
from rotulus.core.values.records import PROJECT, TURNS, Record, RecordKind
from rotulus.facts import erasure
from rotulus.facts.erasure_plan import came_from
from rotulus.facts.identity import Blocklist

_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")


def to_views(reading: ReadTransaction, records: Sequence[Record], root: Path | None = None) -> list[views.Fact]:
    """The facts, with evidence that names its record or its commit's subject. `root` is a clone that git may read."""
    evidence = reading.records.evidence([record.id for record in records])
    commits = {item.ref for items in evidence.values() for item in items.values() if item.source is Source.COMMIT}
    subjects = _subjects(reading, commits, root)
    found = []
    for record in records:
        items = evidence[record.id].values()
        fact = views.fact(record, items)
        located = (
            replace(shown, record=_record_id(reading, item), commit_subject=subjects.get(item.ref))
            for item, shown in zip(items, fact.evidence, strict=True)
        )
        found.append(replace(fact, evidence=tuple(located)))
    return found


def _record_id(reading: ReadTransaction, item: Evidence) -> str | None:
    """None if the source is not stored here, or is hidden from this reader."""
    if item.source is Source.DOCUMENT:
        return item.origin if reading.records.get(item.origin) else None
    if item.source is not Source.TURN:
        return None
    ref = item.ref.removesuffix(BY_MODEL)
    turns = (turn for key in (ref, f"{item.origin}\n{ref}") for turn in reading.records.keyed(TURNS, key))
    return next((turn.id for turn in turns if came_from(item, turn)), None)


def _subjects(reading: ReadTransaction, refs: Collection[str], root: Path | None) -> dict[str, str]:
    """From git, or else from the commit's episode, whose first line is its subject."""
    wanted = sorted(filter(_COMMIT_ID.fullmatch, refs))
    options = ("--no-walk", "--ignore-missing", "--no-show-signature", "--format=%H %s")
    logged = git.lines(root, "log", *options, *wanted, "--") if root and wanted else []
    blocklist, found = Blocklist(reading), {}
    for ref in wanted:
        if line := next((line for line in logged if line.startswith(ref)), ""):
            found[ref] = erasure.without_forgotten(blocklist, screen.text(line.partition(" ")[2]))
        elif episodes := reading.records.keyed_from(RecordKind.EPISODE, f"commit {ref}", PROJECT.visibility):
            found[ref] = episodes[0].text.partition("\n")[0]
    return found
