import shutil

import pytest
from support.repos import Repo
from support.rotulus import Cli
from support.transcripts import ClaudeTranscript

RULE = "Refunds need approval."


@pytest.fixture
def known(cli, repo):
    repo.commit("Start", {"src/app.py": "x = 1\n"})
    cli.run("remember", RULE)


def test_worktrees_and_subfolders_are_one_workspace_and_a_namesake_another(known, cli, repo, tmp_path):
    repo.git("worktree", "add", "-q", tmp_path / "tree")
    namesake = Repo.create(tmp_path / "elsewhere" / "shop")
    namesake.commit("Start", {"src/app.py": "x = 1\n"})  # even its first commit has the same id
    Cli(namesake.path).run("remember", "Prices are in cents.")
    assert Cli(tmp_path / "tree").believed() == Cli(repo.path / "src").believed() == [RULE]
    assert [found["name"] for found in cli.json("workspace", "list")] == ["shop", "shop-2"]


@pytest.mark.parametrize("move", [shutil.move, lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old))])
def test_a_moved_repository_keeps_its_workspace_and_its_old_transcripts(known, repo, transcript, tmp_path, move):
    transcript().human("The importer is slow.")
    move(repo.path, tmp_path / "renamed")
    moved = Cli(tmp_path / "renamed")
    assert moved.believed() == [RULE]
    assert moved.json("crystallize")["turns"] == 1


@pytest.mark.parametrize("options", [(), ("--depth", "1")])
def test_a_clone_is_the_same_workspace(known, repo, tmp_path, options):
    repo.commit("More")
    repo.git("clone", "-q", *options, repo.path.as_uri(), tmp_path / "clone")
    assert Cli(tmp_path / "clone").believed() == [RULE]


def test_a_new_repository_where_an_old_one_stood_starts_empty(known, cli, repo):
    shutil.rmtree(repo.path)
    Repo.create(repo.path).commit("Something else", {"main.go": "package main\n"})
    assert cli.believed() == []


def test_a_plain_folder_keeps_its_workspace_through_git_init_and_its_first_commit(tmp_path):
    (tmp_path / "notes" / "sub").mkdir(parents=True)
    cli, repo = Cli(tmp_path / "notes"), Repo(tmp_path / "notes")
    cli.run("remember", RULE)
    assert Cli(tmp_path / "notes" / "sub").believed() == [RULE]
    for step in (
        lambda: repo.git("init", "-q"),
        lambda: repo.commit("Start"),
        lambda: repo.git("commit", "--amend", "--allow-empty", "-m", "x"),
    ):
        step()
        cli.run("crystallize")
        assert cli.believed() == [RULE]


def test_each_turn_is_read_once_however_the_file_grows(cli, transcript):
    talk = transcript().human("alpha one")
    whole = talk.path.read_bytes()
    talk.human("alpha two")
    grown = talk.path.read_bytes()
    talk.path.write_bytes(grown[: len(whole) + 40])
    assert cli.json("crystallize")["turns"] == 1
    talk.path.write_bytes(grown)
    talk.on("2025-06-01").human("alpha three").raw("{broken\n").human("alpha three")
    run = cli.json("crystallize")
    assert (run["turns"], sum(run["skipped"].values())) == (3, 1)
    assert cli.json("crystallize")["transcripts_read"] == 0
    talk.path.unlink()
    cli.run("crystallize")
    found = cli.json("search", "alpha", "--kind", "turn")
    assert {hit["text"] for hit in found} == {
        "alpha one",
        "alpha two",
        "alpha three",
    }


def test_a_rule_after_a_huge_turn_and_many_steps_is_found(cli, transcript):
    talk = transcript().human("log line\n" * 300_000)
    for number in range(1600):
        talk.agent(f"Step {number}.").agent("Still working.")
    talk.human("Never commit generated files, because they bloat the reviews.")
    assert cli.json("crystallize")["turns"] == 3202
    assert cli.believed() == ["Never commit generated files, because they bloat the reviews."]


def test_named_transcripts_are_read_whatever_folder_they_record(cli, transcript, tmp_path):
    transcript().human("found by discovery")
    ClaudeTranscript(tmp_path / "saved" / "deep" / "a.jsonl", "/somewhere/else").human("named on the command line")
    cli.run("crystallize", "--transcripts", tmp_path / "saved")
    assert (cli.json("search", "discovery"), len(cli.json("search", "named", "--kind", "turn"))) == ([], 1)
    assert "does not exist" in cli.run("crystallize", "--transcripts", tmp_path / "missing", code=1).stderr
