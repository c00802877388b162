"""Sessions in a work tree that is gone, at a project's former path, and in a submodule."""

import json
import re

import pytest
from support.repos import Repo
from support.rotulus import Cli
from support.transcripts import ClaudeTranscript

from rotulus.core import workspaces
from rotulus.core.access.rules import OWNER
from rotulus.core.engine import Engine

RULE = "Never commit generated files, because they bloat the reviews."


def in_claude_code(home, folder, branch):
    ClaudeTranscript.in_home(home, folder, branch=branch).human(RULE)


def in_codex(home, folder, branch):
    meta = {"id": "one", "cwd": str(folder), "source": "cli", "git": {"branch": branch}}
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": RULE}]}
    records = (("session_meta", meta), ("response_item", message))
    lines = [json.dumps({"timestamp": "2025-06-01T09:00:00Z", "type": kind, "payload": body}) for kind, body in records]
    file = home / ".codex" / "sessions" / "rollout-one.jsonl"
    file.parent.mkdir(parents=True)
    file.write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("session", "name", "merge"),
    [(in_claude_code, "second", "--ff"), (in_claude_code, "shop.worktrees/a", "--no-ff"), (in_codex, "shop-a", "--ff")],
)
def test_a_work_tree_that_was_merged_and_removed_is_read(cli, repo, home, tmp_path, session, name, merge):
    repo.commit("Start", {"a.txt": "a\n"})
    repo.git("worktree", "add", "-q", "-b", "gift-cards", tree := tmp_path / name)
    session(home, tree, "gift-cards")
    Repo(tree).commit("Add gift cards", {"b.txt": "b\n"}, on="2025-06-02")
    repo.git("merge", "-q", merge, "gift-cards")
    repo.git("worktree", "remove", tree)
    repo.git("branch", "-qd", "gift-cards")
    cli.run("crystallize")
    assert RULE in cli.block()


@pytest.mark.parametrize(
    ("name", "branch"), [("shop-old", "main"), ("shop-old", "unknown"), ("far/away", "gifts"), ("standing", "gifts")]
)
def test_another_projects_folder_is_not_taken_for_a_removed_work_tree(cli, repo, home, tmp_path, name, branch):
    repo.commit("Start")
    repo.git("branch", "gifts")
    Repo.create(tmp_path / "standing")
    in_claude_code(home, tmp_path / name, branch)
    assert cli.json("crystallize")["transcripts_found"] == 0


def test_notes_and_sessions_from_before_a_move_are_found(cli, repo, home, tmp_path):
    repo.commit("Start")
    cli.run("crystallize")
    in_claude_code(home, repo.path, "main")
    notes = home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo.path)) / "memory"
    notes.mkdir()
    (notes / "MEMORY.md").write_text("- Always keep prices in cents.\n")
    moved = Cli(repo.path.rename(tmp_path / "moved"))
    assert "prices in cents" in moved.run("adopt").stdout
    moved.run("crystallize")
    assert RULE in moved.block()


def test_an_agent_that_starts_in_a_submodule_works_in_the_project(cli, repo, home, tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit("Start", {"src/a.txt": "a\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "libs/money")
    repo.commit("Add the library")
    in_claude_code(home, inside := repo.path / "libs" / "money" / "src", "main")
    cli.run("crystallize")
    assert RULE in cli.block()
    with Engine.open() as engine:
        assert workspaces.known_project(engine, OWNER, inside).root == repo.path
