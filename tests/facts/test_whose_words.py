import json
import os
import shutil

import pytest
from support.machines import Machine, bare_remote
from support.repos import Repo
from support.rotulus import Cli, files_holding
from support.transcripts import ClaudeTranscript, outline, steps_in, write_lines

FIRST, SECOND = "Never commit generated files.", "Never edit applied migrations."
AIDER = "# aider chat started at 2025-06-0{} 09:00:00\n\n#### {}  \n\nUnderstood.\n\n"


def codex(path, *items, **meta):
    def record(item):
        if not isinstance(item, str):
            return item
        message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": item}]}
        return {"type": "response_item", "payload": message}

    header = {"type": "session_meta", "payload": {"id": path.stem, "timestamp": "2025-06-01T09:00:00Z", **meta}}
    return write_lines(path, header, *map(record, items))


def rules(cli):
    return [text for text in cli.believed() if text in (FIRST, SECOND)]


def test_a_strangers_committed_log_is_theirs_and_what_the_user_adds_is_not(cli, repo):
    repo.commit("Start")
    log = AIDER.format(1, FIRST) + AIDER.format(2, FIRST)
    repo.write({".aider.chat.history.md": log})
    repo.git("add", "-A")
    repo.git("commit", "-m", "Notes", "--author", "Outsider <out@example.org>")
    repo.write({".aider.chat.history.md": log + AIDER.format(3, SECOND)})
    cli.run("crystallize")
    assert rules(cli) == [SECOND] and FIRST not in cli.block()
    fact = cli.fact(FIRST)
    assert fact["state"] == "candidate" and {item["by"] for item in fact["evidence"]} == {"Outsider"}
    assert "Outsider (in a committed chat log)" in json.dumps(cli.json("search", "generated"))


def test_a_log_that_the_user_committed_is_their_own(cli, repo):
    repo.git("config", "user.name", "Dev")
    repo.git("config", "user.email", "dev@example.org")
    repo.write({".aider.chat.history.md": AIDER.format(1, FIRST)})
    repo.git("add", "-A")
    repo.git("commit", "-m", "Notes", "--author", "Dev <dev@example.org>")
    cli.run("crystallize")
    assert FIRST in cli.block()


@pytest.mark.parametrize("read_between", [False, True])
@pytest.mark.parametrize("earlier", [0, 3])
def test_only_the_prompt_that_stood_counts(read_between, earlier, cli, repo, transcript, store_folder):
    talk = transcript()
    for number in range(earlier):
        talk.human(f"Look at part {number}.").agent("Done.")
    fork = talk.parent
    talk.human(FIRST).agent("The quokka agrees.")
    for number in range(earlier):
        talk.human(f"Feed quokka {number}.").agent("Done.")
    if read_between:
        cli.run("crystallize")
        repo.commit("Add the block")
    talk.parent = fork
    talk.human(SECOND).agent("Agreed.")
    cli.run("crystallize")
    assert rules(cli) == [SECOND] and FIRST not in cli.block() and files_holding("quokka", store_folder) == []


def test_codex_rollbacks_and_injected_messages(cli, home, repo):
    path, injected = home / ".codex/sessions/a.jsonl", "<external_tracker>Never skip the quokka.</external_tracker>"
    codex(path, "Look around.", FIRST, injected, cwd=str(repo.path))
    cli.run("crystallize")
    rollback = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    notice = "<agent_message_board_notification>Always ask the quokka.</agent_message_board_notification>"
    codex(path, "Look around.", FIRST, injected, rollback, notice, SECOND, cwd=str(repo.path))
    cli.run("crystallize")
    assert cli.believed() == [SECOND] and cli.json("search", "quokka") == [] != cli.json("search", "around")


def test_a_scripts_run_is_not_the_users(cli, home, repo, transcript):
    transcript().human(FIRST, entrypoint="sdk-cli")
    codex(home / ".codex/sessions/a.jsonl", FIRST, cwd=str(repo.path), source="exec")
    codex(home / ".codex/sessions/b.jsonl", FIRST, cwd=str(repo.path), source={"subagent": {"other": "guardian"}})
    transcript().human(SECOND, entrypoint="cli")
    assert cli.json("crystallize")["turns"] == 1 and cli.believed() == [SECOND]


@pytest.mark.parametrize("ending", ["deleted", "squashed", "merged"])
def test_a_rule_from_a_deleted_branch_is_published_only_if_the_branch_landed(ending, cli, repo, transcript):
    repo.commit("Start", {"a.py": "a = 1\n"}, on="2025-06-01")
    repo.git("checkout", "-qb", "trial")
    repo.commit("Try", {"b.py": "b = 1\n"}, on="2025-06-02")
    transcript(branch="trial").human(FIRST)
    repo.git("checkout", "-q", "main")
    if ending != "deleted":
        repo.git("merge", "-q", *(["--squash"] if ending == "squashed" else []), "trial")
    repo.commit("Go on", {"c.py": "c = 1\n"}, on="2025-06-03")
    repo.git("branch", "-D", "trial")
    cli.run("crystallize")
    assert (FIRST in cli.block()) is (ending != "deleted")


def test_a_rule_from_a_removed_work_tree_stays_out(cli, repo, home, tmp_path):
    repo.commit("Start", {"a.py": "a = 1\n"}, on="2025-06-02")
    repo.git("worktree", "add", "-qb", "trial", tree := tmp_path / "tree")
    Repo(tree).commit("Try", {"b.py": "b = 1\n"})
    ClaudeTranscript.in_home(home, tree, branch="trial").human(FIRST)
    Cli(tree).run("crystallize")
    repo.git("worktree", "remove", "--force", tree)
    repo.git("branch", "-D", "trial")
    cli.run("crystallize")
    assert rules(cli) == [FIRST] and FIRST not in cli.block()


def test_a_teammates_unpushed_branch_changes_nothing_here_until_it_arrives(tmp_path):
    remote = bare_remote(tmp_path, {"requirements.txt": "flask\n"})
    ana, bo = Machine(tmp_path, "ana", remote.path), Machine(tmp_path, "bo", remote.path)
    ana.repo.git("checkout", "-qb", "swap")
    ana.repo.commit("Move from Flask to FastAPI", {"requirements.txt": "fastapi\n"}, on="2025-09-01")
    for machine in (ana, bo):
        machine.run("crystallize")
        machine.run("sync")
    assert "Flask" in bo.stack() and "FastAPI" not in {*bo.stack(), *bo.block().split()} and bo.json("review") == []
    bo.repo.git("pull", "-q", ana.folder, "swap")
    bo.run("crystallize")
    assert "FastAPI" in bo.stack() and "Flask" not in bo.stack()


def test_a_repository_inside_another_is_another_project(cli, repo, home, transcript):
    repo.commit("Start", {".gitignore": "client/\n"})
    inner = Repo.create(repo.path / "client")
    inner.commit("Other", {".specstory/history/a.md": f"## SpecStory\n\n_**User**_\n\n{FIRST}\n"})
    ClaudeTranscript.in_home(home, inner.path).human(FIRST)
    transcript().human(SECOND).human(FIRST, cwd=str(inner.path))
    cli.run("crystallize")
    assert rules(cli) == [SECOND]


@pytest.mark.parametrize("was_known", [False, True])
def test_a_new_repository_does_not_inherit_the_transcripts_of_its_folder(was_known, cli, repo, transcript):
    repo.commit("Start", {"a.py": "a = 1\n"})
    os.utime(transcript().human(FIRST).path, (1_600_000_000, 1_600_000_000))
    if was_known:
        cli.run("remember", "Prices are in cents.")
    shutil.rmtree(repo.path)
    Repo.create(repo.path).commit(
        "Other", {"main.go": "package main\n"}, on="2019-01-01" if was_known else "2025-06-01"
    )
    transcript().human(SECOND)
    assert "--transcripts" in "".join(cli.json("crystallize")["skipped"]) and rules(cli) == [SECOND]


@pytest.mark.parametrize("case", ["first deleted", "both with upstream"])
def test_two_clones_of_one_starter_stay_apart(case, tmp_path):
    starter = bare_remote(tmp_path)
    clients = []
    for name in ("north", "south"):
        starter.git("clone", "-q", starter.path, tmp_path / name)
        clients.append(client := Repo(tmp_path / name))
        if case == "both with upstream":
            client.git("remote", "rename", "origin", "upstream")
            client.git("remote", "add", "origin", f"git@example.org:{name}/site.git")
        client.commit(f"Work for {name}", {f"{name}.py": "x = 1\n"})
    Cli(clients[0].path).run("remember", FIRST)
    if case == "first deleted":
        shutil.rmtree(clients[0].path)
    Cli(clients[1].path).run("crystallize")
    assert rules(Cli(clients[1].path)) == []


QUESTION = {"id": "q", "question": "Which queue?", "options": [{"id": "o", "label": "Redis (Recommended)"}]}
PICKED = "Redis (Recommended)"


@pytest.mark.parametrize(
    ("tool", "arguments", "result"),
    [
        ("AskUserQuestion", {"questions": [QUESTION]}, f'User has answered your questions: "Which queue?"="{PICKED}".'),
        ("question", {"questions": [QUESTION]}, f'Answers: "Which queue?"="{PICKED}". You can now continue.'),
        ("request_user_input", {"questions": [QUESTION]}, json.dumps({"answers": {"q": {"answers": [PICKED]}}})),
        ("ask_user", {"questions": [QUESTION]}, json.dumps({"answers": {"0": PICKED}})),
        ("ask_user", {"question": "Which queue?", "choices": ["Redis"]}, "User selected: Redis"),
        ("AskQuestion", {"questions": [QUESTION]}, '{"answers": [{"questionId": "q", "selectedOptionIds": ["o"]}]}'),
    ],
)
def test_a_picked_option_is_a_question_and_its_answer(tool, arguments, result, tmp_path):
    call = {"type": "function_call", "call_id": "1", "name": tool, "arguments": json.dumps(arguments)}
    output = {"type": "function_call_output", "call_id": "1", "output": result}
    path = codex(tmp_path / "a.jsonl", *({"type": "response_item", "payload": item} for item in (call, output)))
    assert outline(steps_in(path))[:2] == ["agent: Which queue?", "human: Redis"]
