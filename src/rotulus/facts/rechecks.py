"""Checking a workspace's facts against the code, without looking again at those for which nothing has changed."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.claims import AnchorKind
from rotulus.core.values.records import FACTS, Record
from rotulus.core.values.time import DAY, Instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.version import VERSION
from rotulus.facts import anchors, publishing
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.reconcile import CODE_STATE_KEY, Reconciler

_STATE_KEY = "rechecked"


class _State(NamedTuple):
    """What the last check saw."""

    version: str = ""
    code: str = ""
    change: int = 0  # the store's last change
    until: Instant = 0  # the end of that day, or the moment when a fact expires if that is sooner
    unlisted: Sequence[int] = ()  # the facts that rest on a path which git ignores, and so `code` does not cover


def recheck(engine: Engine, principal: Principal, workspace: Workspace, checkout: Checkout) -> None:
    """Git is asked before the write begins, so that no writer waits for it."""
    now = engine.clock()
    with engine.gate.read(principal, workspace) as reading:
        stored = reading.local_state(_STATE_KEY).get(_STATE_KEY, "[]")
        changed, tested, state = _look(reading, checkout, _State(*json.loads(stored)), now)
    if not changed and json.dumps(state) == stored:
        return
    with engine.gate.write(principal, workspace) as writing:
        current = [record for old in changed if (record := writing.records.get(old.id))]
        reconciler = Reconciler(writing)
        for record in anchors.recheck(writing, current, checkout, writing.now, tested):
            reconciler.touch(record)
        reconciler.settle()
        writing.put_local_state({_STATE_KEY: json.dumps(state)})


def with_publishing_test(reading: ReadTransaction, facts: Sequence[Record], checkout: Checkout) -> list[Record]:
    """The facts, after the test for those that came or changed since the last check, as a teammate's may have."""
    last = _State(*json.loads(reading.local_state(_STATE_KEY).get(_STATE_KEY, "[]")))
    numbers = reading.index.changed_after(last.change, FACTS) if last.version == VERSION else None
    if numbers is None or len(numbers) > len(facts):
        return publishing.tested(reading, facts, checkout)
    revised = {record.id for record in reading.records.numbered(numbers).values()}
    tested = {r.id: r for r in publishing.tested(reading, [r for r in facts if r.id in revised], checkout)}
    return [tested.get(record.id, record) for record in facts]


def _look(
    reading: ReadTransaction, checkout: Checkout, last: _State, now: Instant
) -> tuple[list[Record], set[str], _State]:
    """The facts that have to change, those that were checked before, and the state to save."""
    code = f"{checkout.stamp()} {reading.local_state(CODE_STATE_KEY).get(CODE_STATE_KEY)}"
    is_recent = last.version == VERSION and now < last.until  # otherwise, everything is checked afresh
    is_same_code = is_recent and last.code == code
    revised = reading.index.changed_after(last.change if is_recent else 0, FACTS)
    numbers = [*revised, *last.unlisted] if is_same_code else reading.index.changed_after(0, FACTS)
    facts = reading.records.numbered(sorted(set(numbers)), FACTS)
    tested_before = {facts[number].id for number in facts.keys() - revised}
    changed = anchors.recheck(reading, list(facts.values()), checkout, now, tested_before)
    expiries = [at for record in facts.values() if (at := record.fact.expires) is not None and at > now]
    until = min([last.until if is_same_code else (now // DAY + 1) * DAY, *expiries])
    # One that has gone from the disk stays on the list, since `code` would not show its return either.
    watched = set(last.unlisted)
    unlisted = [n for n, record in facts.items() if _has_unlisted_path(record, checkout, gone_too=n in watched)]
    return changed, tested_before, _State(VERSION, code, reading.index.last_change(), until, unlisted)


def _has_unlisted_path(record: Record, checkout: Checkout, *, gone_too: bool) -> bool:
    paths = (check.anchor.name for check in record.fact.checks if check.anchor.kind is AnchorKind.PATH)
    return any(not checkout.find(path) if gone_too else checkout.is_unlisted(path) for path in paths)
