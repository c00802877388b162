"""What release 0.1.0 believed by its score is judged again."""

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import parse_instant
from rotulus.facts.extract import statement
from rotulus.facts.reconcile import Reconciler
from rotulus.project.crystallize import RULES_STATE_KEY

SCORED = "The importer skips blank rows."
PINNED = "The exporter writes two headers."
ARGUED = "Invoices should carry the account number."
RULE = "Never edit the generated client."
BY_MODEL = "Refunds are rounded down."
OLD = {
    SCORED: (Voice.AGENT, 0.71),
    PINNED: (Voice.AGENT, 0.71),
    ARGUED: (Voice.HUMAN, 0.62),
    RULE: (Voice.HUMAN, 0.9),
    BY_MODEL: (Voice.HUMAN, 0.65),
}


def test_a_scored_fact_becomes_a_candidate_and_leaves_a_committed_block(cli, repo, transcript, store_folder):
    repo.commit("Start", {"go.mod": "module shop\n", "a.go": ""})
    transcript().human("hello")
    cli.run("crystallize")
    with Engine.open(store_folder) as engine:
        project = workspaces.in_folder(engine, OWNER, repo.path, create=False)
        with engine.gate.write(OWNER, project.workspace) as writing:
            reconciler = Reconciler(writing)
            for text, (voice, weight) in OLD.items():
                said = Evidence(Source.TURN, text, text, parse_instant("2025-06-01T09:00:00Z"), voice, weight, "c")
                reconciler.absorb(statement(text, said)[0])
            reconciler.settle()
            writing.put_local_state({RULES_STATE_KEY: None})
    cli.run("review", "--pin", cli.fact(PINNED)["id"])
    agents = repo.path / "AGENTS.md"
    if SCORED not in agents.read_text():
        agents.write_text(agents.read_text().replace(f"- {PINNED}", f"- {PINNED}\n- {SCORED}"))
    repo.git("add", "-A")
    repo.commit("Add the block")
    assert SCORED in cli.block()

    cli.run("crystallize")

    states = {text: cli.fact(text)["state"] for text in OLD}
    assert states == {SCORED: "candidate", PINNED: "verified", ARGUED: "candidate", RULE: "active", BY_MODEL: "active"}
    assert SCORED not in cli.block() and PINNED in cli.block()
