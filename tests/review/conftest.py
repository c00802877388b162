import pytest

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.records import new_id
from rotulus.core.values.steps import Voice
from rotulus.facts.extract import statement
from rotulus.facts.reconcile import Reconciler


@pytest.fixture
def propose(cli, repo):
    """Stores a candidate, as an extractor would from an agent's weak word, in a project that has a block."""
    cli.run("remember", "Refunds need approval.")
    cli.run("context", "--write")

    def add(text):
        with Engine.open() as engine:
            workspace = workspaces.in_folder(engine, OWNER, repo.path, create=True).workspace
            with engine.gate.write(OWNER, workspace) as writing:
                said = Evidence(Source.TURN, new_id(), f"I think {text}", writing.now, Voice.AGENT, 0.3)
                reconciler = Reconciler(writing)
                fact_id = reconciler.absorb(statement(text, said)[0]._replace(salience=0.4))
                reconciler.settle()
        return fact_id

    return add
