import pytest

RULE = "Never commit generated files, because they bloat the reviews."


def manifest(*dependencies):
    return {"pyproject.toml": f'[project]\nname = "shop"\ndependencies = {list(dependencies)}\n', "app.py": "pass\n"}


@pytest.fixture
def two_runs(cli, repo, transcript):
    repo.commit("Start", manifest("flask"), on="2025-01-10")
    cli.run("crystallize")
    repo.commit("Move from Flask to FastAPI", manifest("fastapi"), on="2025-03-10")
    conversation = transcript().human(RULE)
    cli.run("crystallize")
    return conversation


def names(found):
    return [{fact["object"] for fact in found[key] if fact["kind"] == "stack"} for key in ("added", "retired")]


def test_the_last_run_is_shown_by_default(cli, two_runs):
    cli.run("crystallize")  # it changes nothing, so it is not counted
    found = cli.json("diff")
    assert (names(found), found["runs"], found["changed"]) == ([{"FastAPI"}, {"Flask"}], 2, [])
    assert f"+- {RULE}" in found["block"] and "Retired 1:" in cli.run("diff").stdout


def test_runs_are_compared_by_number_with_what_was_decided_since(cli, two_runs):
    assert names(cli.json("diff", "--since", "0", "--until", "1"))[0] & {"Flask", "FastAPI"} == {"Flask"}
    assert "Nothing changed" in cli.run("diff", "--since", "2").stdout
    cli.run("review", "--edit", cli.fact("generated")["id"], "Never commit built files.")
    cli.run("reject", cli.fact("written in Python")["id"])
    found = cli.json("diff", "--since", "2")
    assert found["changed"][0]["was"] == {"text": RULE, "state": "active"} and names(found) == [set(), {"Python"}]
    assert "0 to 2" in cli.run("diff", "--since", "3", code=1).stderr
    assert "after the end" in cli.run("diff", "--since", "2", "--until", "1", code=1).stderr
    cli.run("diff", "--since", "yesterday-ish", code=2)


def test_dates_before_the_store_go_by_when_facts_held(cli, two_runs):
    found = cli.json("diff", "--since", "2025-03-10", "--until", "2025-03-10")
    assert (found["basis"], names(found), len(found["added"])) == ("valid", [{"FastAPI"}, {"Flask"}], 1)
    assert "Flask" in next(line for line in found["block"].splitlines() if line.startswith("-Stack"))
    assert cli.json("diff", "--since", "2025-03-11", "--until", "2025-04-01")["block"] == ""


def test_what_was_forgotten_is_in_no_diff(cli, two_runs):
    cli.run("forget", cli.fact("generated")["id"], "--yes")
    assert "generated" not in cli.run("diff", "--since", "0", "--until", "2", "--json").stdout


def test_stats_count_what_is_there(cli, two_runs):
    found, believed = cli.json("stats"), cli.believed()
    assert (found["believed"], found["states"]["superseded"], found["kinds"]["rule"]) == (len(believed), 1, 1)
    assert (found["transcripts"], found["turns"], found["runs"], found["links"]["successor"]) == (1, 1, 2, 1)
    ratio = two_runs.path.stat().st_size / len("".join(believed))
    assert found["compression_ratio"] == round(ratio, 1) and f"{ratio:.1f}x" in cli.run("stats").stdout
    cli.run("remember", "Never block the event loop in FastAPI handlers.")
    assert cli.json("stats")["links"]["entity"] == found["links"]["entity"] + 1


def test_an_unknown_project_is_empty(cli, store_folder):
    assert (cli.json("stats")["compression_ratio"], cli.json("diff")["added"]) == (None, [])
    assert "none" in cli.run("stats").stdout and not store_folder.exists()
