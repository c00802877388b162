import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from rotulus import Memory, RotulusError, Turn


def rotulus(*words, folder, **variables):
    command = [sys.executable, "-m", "rotulus", *words]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, encoding="utf-8")


def test_facts_have_the_documented_shape(cli, repo):
    commit = repo.commit("Start", {"pyproject.toml": '[project]\nname = "shop"\n', "uv.lock": ""}, on="2025-03-02")
    cli.run("crystallize")
    [fact] = [fact for fact in cli.json("facts", "--kind", "stack") if fact["object"] == "uv"]
    expected = {"kind": "stack", "subject": "shop", "predicate": "uses", "state": "verified", "valid_to": None}
    assert fact == fact | expected | {"valid_from": "2025-03-02T12:00:00Z"}
    assert commit.startswith(next(item["ref"] for item in fact["evidence"] if item["source"] == "commit"))
    assert commit[:7] in cli.run("why", fact["id"][:8]).stdout


def test_a_run_says_what_was_learned_and_retired(cli, transcript):
    transcript().human("We use SQLite.")
    cli.run("crystallize")
    transcript(on="2025-07-01").human("We moved from SQLite to PostgreSQL.")
    run = cli.json("crystallize")
    assert [[fact["object"] for fact in run[name]] for name in ("learned", "retired")] == [["PostgreSQL"], ["SQLite"]]
    said = " ".join(cli.run("crystallize").stdout.split())
    assert said == "shop: nothing new to read. The context files are up to date."


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (("why", "deadbeef"), 1, "no fact"),
        (("reject", "%"), 1, "no fact"),
        (("facts", "--workspace", "nowhere"), 1, "no workspace"),
        (("facts", "--as-of", "03/04/2026"), 2, "not a date"),
        (("facts", "--workspace", "a", "--project", "."), 2, "not both"),
        (("config", "set", "colour", "red"), 1, "no setting"),
        (("config", "set", "context.files", "emacs"), 1, "not a value"),
    ],
)
def test_a_failure_names_its_cause_on_standard_error(cli, words, code, cause):
    result = cli.run(*words, "--json", code=code)
    assert (cause in result.stderr, result.stdout) == (True, "")


def test_reading_creates_no_store(cli, store_folder):
    assert (cli.json("facts"), cli.json("search", "x"), cli.json("verify")["ok"]) == ([], [], True)
    assert not store_folder.exists()


def test_settings_keep_the_users_comments(cli, store_folder):
    store_folder.mkdir()
    file = store_folder / "config.toml"
    file.write_bytes('# mine\r\n[context]\r\nfiles = ["agents", "gemini"]\r\n'.encode("utf-16"))
    cli.run("config", "set", "embeddings", "off")
    assert cli.json("config")["context.files"] == "agents,gemini"
    assert "# mine" in file.read_text()
    file.write_text("files = [\n")
    assert "not valid TOML" in cli.run("config", "set", "embeddings", "off", code=1).stderr


@pytest.mark.parametrize("variables", [{}, {"ROTULUS_EMBEDDINGS": "", "HF_HUB_OFFLINE": "1"}])
def test_without_embeddings_all_works_and_says_so_once(repo, tmp_path, variables):
    options = {"folder": repo.path, "HF_HOME": str(tmp_path / "no-models"), "LC_ALL": "C", **variables}
    commands = [("crystallize",), ("remember", "订单服务改用Redis缓存"), ("crystallize",), ("search", "缓存", "--json")]
    runs = [rotulus(*words, **options) for words in commands]
    assert [run.stderr.count("words, not meanings") for run in runs] == [1, 0, 0, 0]
    assert [hit["text"] for hit in json.loads(runs[-1].stdout)] == ["订单服务改用Redis缓存"]


def test_the_demo_shows_the_database_changing_and_leaves_nothing(tmp_path, store_folder):
    done = rotulus("demo", folder=tmp_path)
    assert done.returncode == 0, done.stderr
    *sessions, final = done.stdout.split("\n=== ")[1:]
    stacks = [next(line for line in text.splitlines() if "Stack:" in line) for text in (sessions[0], final)]
    named = [[name for name in ("SQLite", "PostgreSQL", "Redis") if name in line] for line in stacks]
    assert (len(sessions), named) == (3, [["SQLite"], ["PostgreSQL", "Redis"]])
    assert "PostgreSQL replaced SQLite" in final
    assert not store_folder.exists()


def test_the_python_interface(store_folder):
    at = datetime(2026, 5, 8, tzinfo=UTC)
    with Memory.open(store_folder, workspace="support") as memory:
        memory.remember("Refunds need a manager's approval.")
        assert memory.add_conversation("call-7", [Turn(id="t1", speaker="Ana", text="I moved to Porto.", at=at)]) == 1
        assert memory.add_conversation("call-7", [Turn(id="t1", speaker="Ana", text="I moved to Braga.", at=at)]) == 0
        memory.settle()
        [hit] = memory.search("Where does Ana live?", limit=10, kinds=["turn"])
        assert (hit.text, hit.ref, hit.speaker, hit.at) == ("I moved to Braga.", "t1", "Ana", at)
        with pytest.raises(RotulusError, match="Choose from"):
            memory.search("Ana", kinds=["turns"])
    with pytest.raises(RotulusError, match="closed"):
        memory.facts()


def test_a_misspelt_command_or_setting_gets_the_nearest(cli):
    assert "Did you mean search?" in cli.run("serach", code=2).output
    assert "Did you mean provider?" in cli.run("config", "set", "provder", "none", code=1).output


def test_a_search_in_a_folder_with_no_memory_says_so(cli):
    assert "no memory yet" in cli.run("search", "refunds").stderr
    cli.run("remember", "Prices are kept in cents.")
    assert "no memory yet" not in cli.run("search", "refunds").stderr


def test_why_counts_repeated_evidence(cli, repo, transcript):
    repo.commit("Start", {"Makefile": "test:\n\tpytest\n"})
    for _ in range(3):
        transcript().human("Never commit generated files.")
    cli.run("crystallize")
    told = cli.run("why", cli.fact("generated files")["id"]).output
    assert told.count("> Never commit") == 1 and "3 times up to" in told


def test_a_chunk_is_shown_with_its_documents_title(cli, repo):
    (repo.path / "terms.md").write_text("# Terms of sale\n\nA refund takes five days.\n")
    cli.run("document", "add", "terms.md")
    assert ", Terms of sale (terms.md)): " in cli.run("search", "refund").output
