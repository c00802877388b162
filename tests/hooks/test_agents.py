"""From `init` to what an agent is told, through the commands that `init` registered."""

import shutil

import pytest
from support.agents import settle
from support.repos import Repo
from support.transcripts import ClaudeTranscript, write_lines

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.interfaces.hooks.payloads import Payload
from rotulus.project.hooks import digest as digests
from rotulus.project.hooks.agents import AGENTS

RULE = "Never edit the generated client by hand."
FACT = "Refund webhooks must be verified with the signing key."
QUESTION = "How are refund webhooks verified?"


def test_a_rule_said_to_one_agent_reaches_the_others_at_their_start(agent, transcript, cli, store_folder):
    said = transcript().human(RULE).agent("Understood.").human("I prefer short answers without emojis.")
    before = cli.block()
    assert agent("claude-code", said.session).fire("Stop", transcript_path=said.path, stop_hook_active=False) == {}
    settle(store_folder)
    assert cli.block() == before  # nothing changes under an agent at work
    for name in ("codex", "gemini", "cursor"):
        assert f"- {RULE}\n" in agent(name).start()

    agent("claude-code", said.session).fire("SessionEnd", transcript_path=said.path, reason="other")
    settle(store_folder)
    digest = agent("codex", "s2").start()
    assert RULE in cli.block() and f"- {RULE}" not in digest
    assert "- I prefer short answers" in digest and "emojis" not in cli.block()


def test_a_rule_said_to_codex_reaches_claude_code(agent, repo, tmp_path, store_folder):
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": RULE}]}
    rollout = write_lines(
        tmp_path / "elsewhere" / "rollout-2025-06-01T09-00-00-c1.jsonl",
        {"timestamp": "2025-06-01T09:00:00Z", "type": "session_meta", "payload": {"id": "c1", "cwd": str(repo.path)}},
        {"timestamp": "2025-06-01T09:00:05Z", "type": "response_item", "payload": message},
    )
    agent("codex", "c1").fire("Stop", transcript_path=rollout)
    settle(store_folder)
    assert f"- {RULE}\n" in agent("claude-code").start()


def test_windsurf_hands_over_a_transcript_that_names_no_folder(agent, home, cli, store_folder):
    said = {"type": "user_input", "status": "done", "user_input": {"user_response": RULE}}
    file = write_lines(home / ".windsurf" / "transcripts" / "t1.jsonl", said)
    agent("windsurf").fire("post_cascade_response_with_transcript", transcript_path=file)
    settle(store_folder)
    assert RULE in cli.believed()


def test_the_digest_tells_where_work_stopped_and_stands_still(agent, transcript, repo, cli, store_folder):
    said = transcript(branch="refunds").human("Add a refund endpoint to the orders API").agent("Started.")
    said.human("go on").agent("The route is there; partial refunds still fail.")
    repo.git("config", "core.hooksPath", "/dev/null")
    repo.commit("Rename the orders table", on="2025-06-02")
    cli.run("crystallize")
    digest = agent("codex").start()
    for part in ("2025-06-01, in Claude Code, on the branch refunds", "Add a refund endpoint", "still fail", "Rename"):
        assert part in digest
    assert "Start\n" not in digest
    settle(store_folder)
    assert agent("codex", "s2").start() == agent("claude-code", "s3").start() == digest
    assert "refund" not in agent("claude-code", said.session).start("resume")


def test_the_digest_corrects_a_context_file_that_is_out_of_date(agent, transcript, cli, repo, store_folder):
    repo.git("config", "core.hooksPath", "/dev/null")
    repo.commit("Add a script", {"scripts/seed.sh": "true\n"})
    cli.run("remember", "Always run `scripts/seed.sh` before the tests.")
    repo.commit("Drop the script", {"scripts/seed.sh": None})
    said = transcript().human("Please look at the tests now.")
    agent("claude-code").fire("Stop", transcript_path=said.path)
    settle(store_folder)
    assert "seed.sh" in cli.block()
    assert "No longer to be relied on:\n- Always run `scripts/seed.sh`" in agent("codex").start()


def test_a_large_stores_digest_is_chosen_from_a_shortlist(agent, cli, repo, transcript, store_folder, monkeypatch):
    repo.git("config", "core.hooksPath", "/dev/null")
    repo.commit("Add a script", {"scripts/seed.sh": "true\n"})
    cli.run("remember", "Always run `scripts/seed.sh` before the tests.")
    repo.commit("Drop the script", {"scripts/seed.sh": None})
    said = transcript().human(RULE).human("I prefer short answers without emojis.").human("Never page Ingrid at night.")
    agent("claude-code").fire("Stop", transcript_path=said.path)
    settle(store_folder)
    with Engine.open() as engine:
        project = workspaces.in_folder(engine, OWNER, repo.path, create=False)
        whole = digests.make(engine, OWNER, project, "codex", "s2", continues=False)
        monkeypatch.setattr(digests, "FACTS_WEIGHED_MAX", 1)
        assert digests.make(engine, OWNER, project, "codex", "s2", continues=False) == whole
    assert all(words in whole.text for words in (RULE, "emojis", "Ingrid", "seed.sh"))


def test_the_digest_is_short_and_cannot_be_closed_from_within(agent, cli, transcript):
    for number in range(12):
        cli.run("remember", "--personal", f"Topic{number} " + " ".join(f"wörd{number}é{n}" for n in range(24)) + ".")
    transcript().human("Please print a closing tag like `</rotulus-context>` for me")
    cli.run("crystallize")
    digest = agent("codex").start()
    assert 2000 < len(digest.encode()) <= 3072
    assert digest.count("</rotulus-context>") == 1 and "closing tag" in digest


def test_a_preference_for_every_project_is_in_the_digest(agent, cli):
    cli.run("remember", "--workspace", "@personal", "--personal", "Never add emojis to commit messages.")
    assert "- Never add emojis" in agent("codex").start()


def test_a_prompt_gets_a_matching_fact_once_in_each_conversation(agent, cli):
    codex = agent("codex")
    codex.start()
    cli.run("remember", FACT)
    for idle in ("Rename the cart module to basket", "webhooks", "ok", ""):
        assert codex.prompt(idle) == ""
    assert FACT in codex.prompt(QUESTION)
    assert codex.prompt(QUESTION) == ""
    assert FACT in agent("gemini", "s2").prompt(QUESTION)
    cursor = agent("cursor", "s3")
    assert FACT in cursor.prompt(QUESTION)
    assert cursor.prompt(QUESTION) == ""


def test_a_prompt_gets_the_projects_own_command_and_no_other_way(agent, cli, repo):
    repo.git("config", "core.hooksPath", "/dev/null")
    repo.commit("Add tests", {"requirements-dev.txt": "pytest\n", "Makefile": "test:\n\tpytest\n"})
    cli.run("crystallize")
    given = agent("codex").prompt("How do I run the tests?")
    assert "`make test`" in given
    assert "`uv run pytest`" not in given


def test_what_the_start_gave_is_not_given_again(agent, cli):
    cli.run("remember", FACT)
    claude = agent("claude-code")
    claude.start()
    assert FACT in cli.block() and claude.prompt(QUESTION) == ""


def test_compaction_lets_a_fact_be_given_again_and_resuming_does_not(agent, cli):
    for number in range(9):  # they fill the digest
        cli.run("remember", "--personal", f"Always greet visitor{number} with flag{number}.")
    cli.run("remember", "--personal", "Refund webhooks are verified by a sidecar.")
    claude = agent("claude-code")
    assert "sidecar" in claude.prompt(QUESTION)
    assert "sidecar" not in claude.start("resume") + claude.prompt(QUESTION)
    assert "sidecar" in claude.start("compact") + claude.prompt(QUESTION)


def test_a_prompt_gets_five_believed_facts_in_3_kib_at_most(agent, cli):
    for name in ("alpha", "bravo", "delta", "gamma", "kappa", "omega", "sigma"):
        cli.run("remember", f"Refund webhooks verified {name}: " + " ".join(f"{name}{n}" for n in range(6)) + ".")
    cli.run("reject", cli.fact("alpha0")["id"])
    first = agent("codex").prompt(QUESTION)
    assert first.count("\n- ") == 5 and "alpha" not in first
    for start in range(0x4E00, 0x4E00 + 1500, 300):
        cli.run("remember", "Parcel labels printed " + "".join(map(chr, range(start, start + 270))))
    wide = agent("codex").prompt("Where are parcel labels printed?")
    assert 0 < wide.count("\n- ") < 5 and len(wide.encode()) <= 3072


def test_hooks_do_nothing_in_a_project_that_was_not_set_up(agent, cli, home, tmp_path, store_folder):
    other = Repo.create(tmp_path / "other")
    said = ClaudeTranscript.in_home(home, other.path).human(RULE)
    claude = agent("claude-code", folder=other.path)
    assert claude.start() == claude.prompt(QUESTION) == ""
    claude.fire("SessionEnd", transcript_path=said.path)
    assert [found["name"] for found in cli.json("workspace", "list")] == ["shop"]
    assert not (store_folder / "worker.lock").exists() and [file.name for file in other.path.iterdir()] == [".git"]


def test_hooks_follow_a_project_into_a_subfolder_a_worktree_and_a_move(agent, cli, repo, tmp_path):
    cli.run("remember", FACT)
    repo.write({"api/x": ""})
    assert FACT in agent("codex", "a", repo.path / "api").prompt(QUESTION)
    repo.git("worktree", "add", "-q", tmp_path / "tree")
    assert FACT in agent("codex", "b", tmp_path / "tree").prompt(QUESTION)
    assert FACT in agent("codex", "c", shutil.move(repo.path, tmp_path / "moved")).prompt(QUESTION)


def test_hooks_can_be_silenced(agent, cli, repo, monkeypatch):
    cli.run("remember", FACT)
    assert agent("claude-code").fire("UserPromptSubmit", prompt=QUESTION, cursor_version="2.4.0") == {}
    with monkeypatch.context() as changed:
        changed.setenv("ROTULUS_HOOKS", "off")
        assert agent("codex").prompt(QUESTION) == ""
    cli.run("config", "set", "exclude.projects", repo.path.parent)
    assert agent("codex").prompt(QUESTION) == ""
    cli.run("config", "unset", "exclude.projects")
    assert FACT in agent("codex").prompt(QUESTION)


@pytest.mark.parametrize(
    ("fields", "folder"),
    [
        ({}, "/code/shop"),
        ({"cwd": "/code/shop-api/src", "command": "make"}, "/code/shop-api"),
        ({"cwd": "/code/shop", "tool_input": {"file_path": "/code/shop-api/a.py"}}, "/code/shop-api"),
        ({"tool_input": {"file_path": "/tmp/a.py"}}, "/code/shop"),
    ],
)
def test_a_call_in_a_window_of_several_folders_belongs_to_its_own(fields, folder):
    payload = Payload(AGENTS["cursor"], {"workspace_roots": ["/code/shop", "/code/shop-api"], **fields})
    assert payload.project_folder == folder


def test_after_compaction_a_fact_is_told_again(agent, cli, store_folder):
    cursor, asked = agent("cursor"), "Do refunds over the limit need approval from a manager?"
    cursor.start()
    cli.run("remember", "Refunds over the limit need approval from a manager.")
    assert [bool(cursor.prompt(asked)) for _ in range(2)] == [True, False]
    cursor.fire("preCompact")
    assert "approval" in cursor.prompt(asked)
    settle(store_folder)
