import pytest

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.search import usage

LAST = "Never water the office zucchini."


@pytest.fixture
def crowded(cli):
    for text in (*(f"Never call the endpoint /v{number}/orders directly." for number in range(45)), LAST):
        cli.run("remember", text)
    cli.run("crystallize")
    assert LAST not in cli.block()
    return cli.block()


def test_recalls_raise_a_fact_in_steps_and_only_at_a_run(cli, crowded):
    for _ in range(usage.RECALL_STEPS[0] - 1):
        cli.run("search", "zucchini")
    cli.run("crystallize")
    cli.run("search", "zucchini")
    cli.run("check")
    assert cli.block() == crowded and LAST in cli.run("crystallize", "--dry-run").stdout
    cli.run("crystallize")
    raised = cli.block()
    assert f"### Rules\n- {LAST}" in raised
    cli.run("search", "zucchini")
    cli.run("crystallize")
    assert (cli.block(), cli.json("stats")["recalls"]) == (raised, usage.RECALL_STEPS[0] + 1)


def test_a_note_neither_waits_for_a_writer_nor_fails(cli, repo, store_folder):
    fact_id = cli.json("remember", LAST)["id"]
    with Engine.open() as writer, Engine.open(wait=0) as reader:
        workspace = workspaces.in_folder(reader, OWNER, repo.path, create=False).workspace
        (store_folder / "recalls").write_text("in the way")
        usage.note(reader, OWNER, workspace, [fact_id])
        (store_folder / "recalls").unlink()
        with writer.gate.write(OWNER, workspace):
            usage.note(reader, OWNER, workspace, [fact_id, fact_id, "unknown"])
    cli.run("crystallize")
    assert cli.json("stats")["recalls"] == 1
