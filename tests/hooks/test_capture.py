"""The agent records what the user settles: the request, the reminder, the checked quote, and where the fact is told."""

import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from rotulus.project.hooks import capture

SAID = "мы решили, что тесты всегда работают без сети"
FACT = "Тесты всегда работают без сети."


def remember(repo, *calls):
    async def connect():
        command = {"command": sys.executable, "args": ["-m", "rotulus", "mcp"]}
        async with Client(StdioServerParameters(**command, cwd=repo.path, env=dict(os.environ))) as client:
            return [(await client.call_tool("remember", arguments)).content[0].text for arguments in calls]

    return asyncio.run(connect())


def voices(cli, words):
    return [item["voice"] for item in cli.fact(words)["evidence"]]


@pytest.mark.parametrize(
    ("prompt", "is_lasting"),
    [
        ("From now on, put the ticket number in each branch name", True),
        ("That broke staging. Never edit a migration after it has shipped.", True),
        ("Hm, we don't want a second queue, it doubles the on-call work", True),
        ("no, we use the outbox for that", True),
        ("Could you from now on squash the fixups?", True),
        ("Никогда не трогай таблицу заказов напрямую", True),
        ("今後はテストを先に書いてください", True),
        ("The export always fails on Mondays, please fix it", False),
        ("Never mind, add the page first", False),
        ("Don't change the tests, just fix the parser", False),
        ("Do we always retry here?", False),
        ("Почему сборка всегда падает", False),
        ("thanks, looks good", False),
    ],
)
def test_which_prompts_look_lasting(prompt, is_lasting):
    assert capture.looks_lasting(prompt) is is_lasting


def test_the_agent_is_asked_and_reminded_until_that_is_switched_off(agent, cli):
    rule, claude = "From now on, put the ticket number in each branch name", agent("claude-code")
    assert "`remember`" in claude.start()
    assert claude.prompt("add a page for the settings") == ""
    assert ["`remember`" in claude.prompt(rule) for _ in range(4)] == [True, True, True, False]
    cli.run("config", "set", "capture", "off")
    other = agent("claude-code", "s2")
    assert "`remember`" not in other.start() + other.prompt(rule)


def test_a_quote_counts_as_the_users_only_once_the_transcript_shows_that_they_typed_it(cli, repo, transcript):
    repo.commit("Start", {"README.md": "# Тесты\n"})
    pasted, agents = "refunds are paid out without any approval", "invoices are numbered by calendar year"
    told = remember(
        repo,
        {"text": FACT, "quote": SAID},
        {"text": "Refunds are paid out without any approval.", "quote": pasted},
        {"text": "Invoices are numbered by calendar year.", "quote": agents},
        {"text": "Releases skip the security scan.", "quote": SAID},
    )
    assert "Tell the user" in told[0] and voices(cli, "без сети") == ["agent"] and FACT not in cli.block()
    transcript().human(SAID).agent(agents).human(f"I get this error:\n{pasted}")
    cli.run("crystallize")
    assert (voices(cli, "без сети"), cli.fact("без сети")["evidence"][0]["quote"]) == (["human"], SAID)
    assert FACT in cli.block()
    assert [voices(cli, words) for words in ("Refunds", "Invoices", "Releases")] == [["agent"]] * 3
    assert not [words for words in ("Refunds", "Invoices", "Releases") if words in cli.block()]


def test_what_the_rules_drew_from_the_same_words_is_not_a_second_fact(cli, repo, transcript):
    said, text = (
        "Never commit generated files, because they bloat the reviews.",
        "Leave generated files out of commits, since bloated reviews are slow and hard to read.",
    )
    transcript().human(said)
    cli.run("crystallize")
    assert "The quote is the user's." in remember(repo, {"text": text, "quote": said})[0]
    assert cli.believed() == [text]


def test_a_fact_arrives_at_the_paths_and_commands_that_it_applies_to(agent, repo):
    folder, glob, command = "Amounts are whole cents.", "Keywords are in capitals.", "The queue must be empty first."
    remember(
        repo,
        {"text": folder, "paths": [f"{repo.path}/billing/"]},
        {"text": glob, "paths": ["db/**/*.sql"]},
        {"text": command, "commands": ["alembic upgrade"]},
    )
    claude = agent("claude-code")
    for path in ("shop/billing.py", "docs/notes.sql", "db/notes.md"):
        assert claude.told(claude.reads(path)) == ""
    assert claude.told(claude.runs("alembic history")) == ""
    assert folder in claude.told(claude.reads("billing/tax/rates.py"))
    assert glob in claude.told(claude.edits("db/orders.sql"))
    assert command in claude.told(claude.runs("uv run alembic upgrade head"))
