import pytest

from rotulus.distill.extract import statement
from rotulus.distill.reconcile import Reconciler
from rotulus.engine import projects
from rotulus.engine.core import OWNER, Engine
from rotulus.model.claims import Evidence, Source
from rotulus.model.records import new_id
from rotulus.model.steps import Voice


@pytest.fixture
def propose(cli, repo):
    """Stores a candidate, as an extractor would from an agent's weak word, in a project that has a block."""
    cli.run("remember", "Refunds need approval.")
    cli.run("context", "--write")

    def add(text):
        with Engine.open() as engine:
            workspace = projects.in_folder(engine, OWNER, repo.path, create=True).workspace
            with engine.gate.write(OWNER, workspace) as writing:
                said = Evidence(Source.TURN, new_id(), f"I think {text}", writing.now, Voice.AGENT, 0.3)
                reconciler = Reconciler(writing)
                fact_id = reconciler.absorb(statement(text, said)[0]._replace(salience=0.4))
                reconciler.settle()
        return fact_id

    return add
