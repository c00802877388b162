import pytest

from rotulus.facts import anchors

RULE = "Always run `scripts/seed.sh` before the tests."


@pytest.fixture
def looked_at(monkeypatch):
    """The texts of the facts that were checked against the code."""
    texts, recheck = [], anchors.recheck

    def noting(reading, facts, *rest):
        texts.extend(record.text for record in facts)
        return recheck(reading, facts, *rest)

    monkeypatch.setattr(anchors, "recheck", noting)
    return texts


def believed(cli):
    cli.run("crystallize")
    return [fact["text"] for fact in cli.json("facts")]


def test_a_fact_is_looked_at_again_only_when_the_code_changes(cli, repo, transcript, looked_at):
    repo.commit("Add a script", {"scripts/seed.sh": "true\n"})
    cli.run("remember", RULE)
    assert RULE in believed(cli) and RULE in believed(cli)
    looked_at.clear()
    transcript().human("Never edit the generated client by hand.")
    assert RULE in believed(cli)
    assert looked_at and RULE not in looked_at
    repo.commit("Drop the script", {"scripts/seed.sh": None})
    assert RULE not in believed(cli)


def test_a_path_that_git_ignores_is_watched_too(cli, repo):
    repo.commit("Start", {".gitignore": "scripts/\n", "scripts/seed.sh": "true\n"})
    cli.run("remember", RULE)
    assert RULE in believed(cli) and RULE in believed(cli)
    repo.write({"scripts/seed.sh": None})
    assert RULE not in believed(cli) and RULE not in believed(cli)
    repo.write({"scripts/seed.sh": "true\n"})
    assert RULE in believed(cli)
