import json
import shlex

from support.agents import in_use


def findings(cli, code=0):
    return json.loads(cli.run("doctor", "--json", code=code).stdout)["findings"]


def test_doctor_creates_nothing_and_its_commands_mend_what_it_finds(home, cli, transcript, store_folder):
    transcript().human("Never edit the generated client by hand.")
    in_use(home, "gemini")
    remedies = [found["remedy"] for found in findings(cli) if found["remedy"].startswith("rotulus ")]
    assert not store_folder.exists() and "rotulus hook install --agent gemini" in remedies
    for remedy in remedies:
        cli.run(*shlex.split(remedy)[1:], *(["--yes"] if remedy == "rotulus init" else []))
    assert [found["section"] for found in findings(cli) if found["status"] != "ok"] == ["embeddings"]
    assert "Claude Code: 1 found, all read." in cli.run("doctor").stdout


def test_a_missing_hook_and_a_broken_file_are_problems(agent, home, cli):
    file = home / ".claude/settings.json"
    settings = json.loads(file.read_text())
    del settings["hooks"]["Stop"]
    file.write_text(json.dumps(settings))
    (home / ".cursor/mcp.json").write_text("{")
    claude, cursor = [found for found in findings(cli, 1) if found["status"] == "problem"]
    assert "lacks Stop" in claude["text"] and "mcp.json is not valid JSON" in cursor["text"]


def test_codex_hooks_are_doubted_until_one_has_run(agent, cli):
    assert "/hooks" in cli.run("doctor").stdout
    agent("codex").start()
    assert "Codex: hooks and MCP server; last started here" in cli.run("doctor").stdout


def test_a_provider_that_lacks_its_key_is_a_problem(cli):
    cli.run("config", "set", "provider", "openai")
    cli.run("config", "set", "model", "small")
    [found] = [found for found in findings(cli, 1) if found["status"] == "problem"]
    assert found["section"] == "model" and "api-key" in found["remedy"]


def test_a_damaged_store_is_a_problem_with_a_remedy(cli, store_folder):
    store_folder.mkdir()
    (store_folder / "rotulus.db").write_bytes(b"not a database" * 500)
    [found] = findings(cli, 1)
    assert found["status"] == "problem" and "rename the file" in found["remedy"]


def test_a_misspelt_setting_is_a_problem(cli, store_folder):
    store_folder.mkdir()
    text = '"exclude.paths" = "a"\n[turns]\nkeep-days = 3\n[workspaces.shop.turns]\nkeep_days = 0\n'
    (store_folder / "config.toml").write_text(text)
    one, other = [found["text"] for found in findings(cli, 1) if found["status"] == "problem"]
    assert '"exclude.paths"' in one and "turns.keep_days" in other
