import os
import pickle

import pytest
from support.surveys import package

from rotulus.project.survey import checkpoint, survey, timeline


@pytest.fixture
def saved(repo, monkeypatch):
    """A history whose replay is saved at its fourth commit of five. Gives the file."""
    monkeypatch.setattr(timeline, "SAVED_EVERY_STEPS", 5)
    monkeypatch.setattr(timeline, "_STEPS_NOT_SAVED", 2)
    repo.commit("Start", {"package.json": package("jest", "express"), "yarn.lock": ""})
    repo.git("checkout", "-qb", "side")
    repo.commit("Change the test runner", {"package.json": package("vitest", "express")})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "side", "-m", "Merge side")
    for number in range(3):
        repo.commit("Write", {"README.md": str(number)})
    survey(repo.path, may_save=True)
    return repo.path / ".git" / checkpoint.FILE_NAME


def surveyed_both_ways(repo, saved):
    """How many commits were replayed with the file. The result must be the same without it."""
    steps = []
    found = survey(repo.path, lambda done, total: steps.append(total))
    saved.unlink()
    assert found.claims
    assert found == survey(repo.path)
    return steps[-1]


def test_only_later_commits_are_replayed(repo, saved):
    repo.git("checkout", "-qb", "other")
    repo.commit("Change the framework", {"package.json": package("vitest", "fastify")})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "other", "-m", "Merge other")
    repo.commit("Use pnpm", {"yarn.lock": None, "pnpm-lock.yaml": ""})
    assert surveyed_both_ways(repo, saved) == 3


def test_a_history_that_does_not_pass_through_the_saved_commit_is_replayed_whole(repo, saved):
    repo.git("checkout", "-qb", "old", "HEAD~4")
    repo.commit("Add a cache", {"compose.yaml": "services: {cache: {image: redis}}"})
    repo.git("merge", "-q", "--no-ff", "main", "-m", "Bring in the rest")
    assert surveyed_both_ways(repo, saved) == 3


def test_a_damaged_file_is_ignored(repo, saved):
    saved.write_bytes(saved.read_bytes()[:200])
    assert surveyed_both_ways(repo, saved) == 5


def test_loading_the_file_runs_no_code(repo, saved, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    saved.write_bytes(pickle.dumps(MakesFolder()))
    assert surveyed_both_ways(repo, saved) == 5
    assert not (tmp_path / "made").exists()


def test_a_dry_run_saves_nothing(cli, saved):
    saved.unlink()
    cli.run("crystallize", "--dry-run")
    assert not saved.exists()
    cli.run("crystallize")
    assert saved.exists()
