import json
import os

import pytest
from support.faulty import Runner


@pytest.fixture(scope="package")
def runner():
    if not hasattr(os, "fork"):
        pytest.skip("Faults are injected into forked processes.")
    started = Runner()
    yield started
    started.close()


@pytest.fixture
def history(repo, transcript):
    """A project with commits, a file of the user's own, and three conversations, of which nothing is learned yet."""
    package = {"name": "shop", "scripts": {"test": "jest"}, "dependencies": {"express": "4"}}
    repo.commit("Start", {"package.json": json.dumps(package), "AGENTS.md": "# Ours\n", "CLAUDE.md": "Be brief.\n"})
    repo.commit("Move to Fastify", {"package.json": json.dumps(package | {"dependencies": {"fastify": "5"}})})
    transcript().human("Never run the Quokka importer on Fridays.").agent("I will not run the Quokka importer then.")
    transcript(on="2025-06-02").human("CI is Jenkins.").agent("Noted.").human("Always write tests first.")
    transcript(on="2025-06-03").human("We moved from Jenkins to Buildkite.").shell("npm test", "3 passed")


@pytest.fixture
def learned(history, cli):
    cli.run("crystallize")
    cli.run("review", "--accept", cli.fact("Quokka")["id"])  # it is held, as the repository does not have the name
    assert "Quokka" in cli.block()
    return cli
