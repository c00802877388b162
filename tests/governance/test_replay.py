"""After any governed, archive and sync operations, a replay of the ledger gives the same tables and answers."""

from collections import Counter
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support.governed import SEALER, at, entry, fact, lowering

from rotulus.backup import archives as packing
from rotulus.backup import maintenance
from rotulus.core.engine import OWNER
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.workspaces import Project
from rotulus.facts import service as facts
from rotulus.sync import files

SPACES = ("personal", "community", "public", "crisis")
TIERS = ("Personal", "Community", "Public")
# Each is given a space, a number from 0 to 2, and the id of something that an earlier step made.
STEPS = {
    "write_entry": lambda space, n, id: entry(space, tier=TIERS[n], tags=[f"t{n}"]),
    "write_fact": lambda space, n, id: fact(space, "Public", classification=None, derived_from=[id] * (n == 2)),
    "put": lambda space, n, id: at(space) | {"key": f"k{n}", "payload": SEALER.seal(n)},
    "invalidate": lambda space, n, id: at(space) | {"key": f"k{n}"},
    "promote": lambda space, n, id: {"id": id, "to_space": SPACES[1 + n % 2], "reason": "Wider."},
    "forget": lambda space, n, id: {"id": id, "reason": "Gone."},
    "declassify": lambda space, n, id: lowering(id, *TIERS[n % 2 :][:2], ttl=n * 1000),
    "get_fact": lambda space, n, id: {"id": id, "egress": {"surface": "export", "tier": TIERS[1 + n % 2]}},
    "quarantine_accept": lambda space, n, id: {"id": id, "reason": "Known."},
    "quarantine_reject": lambda space, n, id: {"id": id, "reason": "Unknown."},
    "approve": lambda space, n, id: {"id": id, "reason": "Voted."},
    "approve_standing": lambda space, n, id: {"space": space, "actor": "*", "reason": "Always."},
    "revoke_approval": lambda space, n, id: {"id": id, "reason": "No longer."},
    "observe": lambda space, n, id: {"message_type": "relay.failed", "correlation_id": str(n)},
    "crisis_resolve": lambda space, n, id: {"detector": "queue-lagging", "reason": "Seen."},
    "sweep": lambda space, n, id: {},
    "archive": lambda space, n, id: {"ids": [id], "scope": list(packing.TIERS)[n]},
}
STEP = st.tuples(
    st.sampled_from([*STEPS, "write_entry", "write_fact", "remember", "retrieve", "export", "import"]),
    st.sampled_from(SPACES),
    st.integers(0, 2),
    st.integers(0, 3),
)


def answers(store):
    asked = [(op, {"space": space}) for op in ("query_entries", "query_facts") for space in SPACES]
    return [store.do(*one) for one in (*asked, ("all_projections",), ("quarantine_list",), ("approvals",))]


@pytest.mark.both_stores
def test_a_replay_equals_the_live_projections(store, database, tmp_path):
    store.set("spaces.public.keep-days", "300")
    names, done = count(), Counter()

    @settings(
        max_examples=6 if database else 16,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    @given(st.lists(STEP, min_size=25, max_size=40))
    def check(steps):
        store.workspace = store.engine.gate.workspace(OWNER, f"w{next(names)}", create=True)
        made = [store.do("write_fact", fact("community"))["fact_id"]]
        here = Project(store.workspace)
        other = Project(store.engine.gate.workspace(OWNER, f"w{next(names)}", create=True))
        archives = [store.do("archive", ids=made)["backup_id"]]
        for op, space, n, back in steps:
            with suppress(Refused, NotFound, InvalidInput):
                if op == "remember":
                    made.append(facts.remember(store.engine, OWNER, Project(store.workspace), f"Desk {n} is oak.").id)
                    continue
                if op in ("export", "import"):
                    source, target = (here, other) if op == "export" else (other, here)
                    files.export(store.engine, OWNER, source, tmp_path / "events", personal=n > 0)
                    files.import_file(store.engine, OWNER, target, tmp_path / "events", 0)
                    continue
                if op == "retrieve":
                    archive = archives[-1 - back % len(archives)]
                    store.do("archive_handoff", backup_id=archive, destination=str(tmp_path / "vault"))
                    store.do("archive_retrieve", package_id=f"{archive}.1")
                    continue
                store.wait(days=200 * n * (op == "sweep"))
                reply = store.do(op, STEPS[op](space, n, made[-1 - back % len(made)]))
                made += [reply[name] for name in ("entry_id", "fact_id", "governance_ref") if name in reply]
                archives += [reply["backup_id"]] if op == "archive" else []
                done[op] += 1
        live = answers(store)
        assert maintenance.verify(store.engine, OWNER).faults == ()
        maintenance.rebuild(store.engine, OWNER)
        assert answers(store) == live
        maintenance.delete_workspace(store.engine, OWNER, store.workspace)
        maintenance.delete_workspace(store.engine, OWNER, other.workspace)

    check()
    assert len(done) > len(STEPS) // 2
