"""Formatters, teammates and writers that run at once neither undo each other nor lose a line."""

import subprocess
import sys
import textwrap
import time
from datetime import UTC, datetime, timedelta

import pytest
from support.repos import Repo
from support.rotulus import Cli
from support.surveys import package

from rotulus.project.context import marked_file
from rotulus.project.context.block import BEGIN, END

RULES = (
    "Never commit *.log files or anything under tmp_cache, because reviews of them take much too long to read.",
    "Always keep prices in *cents*, as `to_cents | round` does.",
)
RELEASED = f"""{BEGIN}
<!-- Written by Rotulus; edits here are lost. To correct a line: `rotulus facts`, then `rotulus reject ID`. -->
## Project knowledge

### Rules
- Never refund an order twice.
{END}
"""


class Teammate:
    """A clone with a store of its own. Commits have the real time, since it is compared with that of facts."""

    def __init__(self, repo, monkeypatch):
        self.repo, self.cli, self._monkeypatch = repo, Cli(repo.path), monkeypatch

    def run(self, *words):
        self._monkeypatch.setenv("ROTULUS_HOME", f"{self.repo.path}-store")
        return self.cli.run(*words)

    def hand_over(self, other, *, seconds_ago=-2):
        self.repo.clock = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1, seconds=seconds_ago)
        self.repo.commit("Update the block")
        other.repo.git("pull", "-q", "--ff-only", self.repo.path, "main")


@pytest.fixture
def team(repo, tmp_path, monkeypatch):
    repo.commit("Start", {"package.json": package("jest", scripts={"test": "jest"}), "tools/style": "true\n"})
    repo.git("clone", "-q", repo.path, tmp_path / "other")
    return Teammate(repo, monkeypatch), Teammate(Repo(tmp_path / "other"), monkeypatch)


def settled_block(team, *told):
    """Each is told its sentences and runs once. After that, no run of either may change a byte."""
    for teammate, sentences in zip(team, told, strict=True):
        for sentence in sentences:
            teammate.run("remember", sentence)
    for teammate, other in (team, team[::-1]):
        teammate.run("crystallize")
        teammate.hand_over(other)
    for teammate in team:
        teammate.run("check")
        teammate.run("crystallize")
        assert teammate.repo.git("status", "--porcelain") == ""
    return team[0].cli.block()


@pytest.mark.parametrize(
    ("first", "second", "once"),
    [
        (["Never commit generated files."], ["Do not commit generated files."], "generated"),
        (["Never refund an order twice."], ["Never refund an order twice, because the bank charges us."], "refund"),
        (["Never refund an order twice, because the bank charges us."], ["Never refund an order twice."], "refund"),
        (RULES, RULES[::-1], "*.log"),
        (["Lint with `./tools/style --all`."], ["Lint with `./tools/style --fast`."], "Lint"),
        (["We use Redis."], [], "Redis"),
    ],
)
def test_two_stores_that_word_or_order_a_fact_differently_agree(team, first, second, once):
    assert settled_block(team, first, second).count(once) == 1


def test_two_stores_agree_on_a_block_that_is_full(team, monkeypatch):
    monkeypatch.setattr("rotulus.project.context.block.BLOCK_LINES_MAX", 15)
    rules = [
        f"Never {deed}." for deed in ("round prices", "log tokens", "skip reviews", "delete invoices", "cache carts")
    ]
    assert 0 < settled_block(team, rules, rules[::-1]).count("- Never") < len(rules)


def test_an_edit_replaces_a_teammates_wording_for_both(team):
    first, second = team
    first.run("remember", "Never commit generated files.")
    first.run("crystallize")
    first.hand_over(second, seconds_ago=60)
    second.run("remember", "Do not commit generated files.")
    second.run("review", "--edit", second.cli.fact("generated")["id"], "Avoid committing generated files.")
    block = settled_block((second, first), [], [])
    assert "Avoid committing" in block and "Never commit" not in block


def reformatted(text):
    """As a formatter that knows no comments would leave it: wrapped, escaped and spaced, with other bullets."""
    text = text.replace("*cents*", "_cents_").replace(" *.log", " \\*.log").replace("\n- ", "\n* ")
    lines = (
        line if line.startswith("<") else textwrap.fill(line, 40, subsequent_indent="  " * line.startswith("*"))
        for line in text.splitlines()
    )
    return "\n\n".join(filter(None, lines)).replace("\n", "\r\n") + "\r\n"


def test_a_reformatted_block_is_left_alone_by_its_author_and_by_others(team):
    first, second = team
    text = reformatted(settled_block(team, RULES, []))
    first.repo.write({"AGENTS.md": text})
    first.hand_over(second)
    settled_block(team, [], [])
    assert (second.repo.path / "AGENTS.md").read_bytes() == text.encode()
    block = settled_block(team, [], ["Never refund an order twice."])
    assert [block.count(words) for words in ("much too long to read.", "prices in", "twice")] == [1, 1, 1]


def test_a_block_of_the_first_release_is_read_and_passes_the_check(cli, repo):
    cli.run("crystallize")
    repo.commit("Add the block", {"AGENTS.md": RELEASED})
    cli.run("check")
    cli.run("crystallize")
    assert "- Never refund an order twice." in cli.block() and "prettier-ignore" in cli.block()


def test_eight_writers_at_once_all_succeed(cli, repo):
    cli.run("remember", RULES[0])
    cli.run("crystallize")
    deeds = ("round prices", "log tokens", "skip reviews", "delete invoices", "cache carts", "sell gifts", "hide fees")
    rules = [f"Never {deed}." for deed in (*deeds, "merge accounts")]
    command = [sys.executable, "-m", "rotulus", "remember"]
    writers = [subprocess.Popen([*command, rule], cwd=repo.path, stderr=subprocess.PIPE) for rule in rules]
    complaints = [writer.communicate()[1] for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 8, complaints
    assert [rule for rule in rules if rule not in cli.block()] == []


def test_what_an_editor_saves_during_a_write_is_kept(cli, repo, monkeypatch):
    cli.run("remember", RULES[0])
    cli.run("crystallize")
    replace = marked_file.replace

    def after_a_save(path, expected, data):
        if b"Mine." not in expected:
            path.write_bytes(expected + b"\nMine.\n")
        replace(path, expected, data)

    monkeypatch.setattr(marked_file, "replace", after_a_save)
    cli.run("remember", RULES[1])
    assert RULES[1] in cli.block() and cli.block().endswith("Mine.\n")


@pytest.mark.parametrize("text", ["Do not format with `make format`.", "Format only on Fridays with `make format`."])
def test_an_edited_command_shows_its_new_words(cli, repo, text):
    repo.commit("Start", {"Makefile": "format:\n\truff format\n"})
    cli.run("crystallize")
    assert "Format: `make format`" in cli.block()
    repo.commit("Add the block")
    cli.run("review", "--edit", fact_id := cli.fact("make format")["id"], text)
    cli.run("review", "--pin", fact_id)
    assert f"- {text}" in cli.block() and "Format: " not in cli.block()


def test_no_earlier_wording_of_a_rejected_fact_stays(cli, repo):
    fact_id = cli.json("remember", "Never refund an order twice.")["id"]
    cli.run("crystallize")
    cli.run("review", "--edit", fact_id, "Each payment is returned once at most.")
    repo.commit("Add the block")
    cli.run("review", "--edit", fact_id, "Money goes back to a buyer a single time.")
    assert "payment" not in cli.block() and "Money" in cli.block()
    cli.run("reject", fact_id)
    assert not any(word in cli.block() for word in ("refund", "payment", "Money"))


@pytest.mark.parametrize("known", [False, True])
def test_a_folder_that_git_refuses_is_refused_with_the_cure(cli, repo, monkeypatch, known):
    repo.commit("Start", {".gitignore": "old/\n", "Makefile": "test:\n\tpytest\n", "old/package.json": package("jest")})
    if known:
        cli.run("crystallize")
    before = cli.block(), cli.believed()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        for words in (["crystallize"], ["remember", RULES[0]], ["context", "--write"], ["check"], ["adopt"]):
            assert f"git config --global --add safe.directory {repo.path}" in cli.run(*words, code=1).stderr
    assert (cli.block(), cli.believed()) == before


@pytest.mark.parametrize(("own", "created"), [({}, False), ({".claude/CLAUDE.md": "Mine.\n"}, True)])
def test_no_claude_file_is_created_that_would_hide_nested_files(cli, repo, own, created):
    repo.commit("Start", {"api/AGENTS.md": "Mine.\n"} | own)
    cli.run("remember", RULES[0])
    cli.run("crystallize")
    assert RULES[0] in cli.block() and (repo.path / "CLAUDE.md").exists() == created


def test_the_file_that_codex_reads_in_place_of_agents_md_has_the_facts(cli, repo):
    repo.write({"AGENTS.override.md": "Mine.\n"})
    cli.run("remember", RULES[0])
    cli.run("crystallize")
    text = (repo.path / "AGENTS.override.md").read_text(encoding="utf-8")
    assert text.startswith("Mine.\n") and RULES[0] in text and RULES[0] in cli.block()


REFUNDS = "Never refund an order twice."


@pytest.fixture
def believed_by_both(team, monkeypatch):
    """Both stores have had the same facts for an hour, and the block with them is committed."""
    real = time.time_ns
    with monkeypatch.context() as earlier:
        earlier.setattr("time.time_ns", lambda: real() - 3600 * 10**9)
        for teammate in team:
            for sentence in (REFUNDS, "Lint with `./tools/style --all`.", "Always keep prices in cents."):
                teammate.run("remember", sentence)
        team[0].run("crystallize")
        team[0].hand_over(team[1], seconds_ago=3000)
        team[1].run("crystallize")
    return team


@pytest.mark.parametrize(
    ("fact", "gone", "change"),
    [
        ("twice", "twice", ["review", "--edit", "Each payment is returned once at most."]),
        ("tools/style", "--all", ["review", "--edit", "Lint with `./tools/style --fast`."]),
        ("Jest", "Jest", ["reject"]),
    ],
)
def test_what_a_commit_removed_stays_out_until_a_person_accepts_it(believed_by_both, caplog, fact, gone, change):
    first, second = believed_by_both
    first.run("facts")
    first.run(*change[:2], first.cli.fact(fact)["id"], *change[2:])
    first.hand_over(second, seconds_ago=60)
    assert gone not in second.cli.block()
    for command in ("crystallize", "check", "crystallize"):
        second.run(command)
    assert second.repo.git("status", "--porcelain") == "" and caplog.text.count("so it stays out") == 1
    second.run("review", "--accept", second.cli.fact(fact)["id"])
    assert gone in second.cli.block()


@pytest.mark.parametrize("cause", ["the whole block went", "the file's own text said it", "there was no room"])
def test_a_line_that_left_for_another_cause_returns(believed_by_both, monkeypatch, cause):
    first, second = believed_by_both
    text = first.cli.block()
    with monkeypatch.context() as limits:
        if cause == "there was no room":
            limits.setattr("rotulus.project.context.block.BLOCK_LINES_MAX", 15)
            first.run("crystallize")
        else:
            own_text = f"{REFUNDS}\n\n" + text.replace(f"- {REFUNDS}\n", "")
            first.repo.write({"AGENTS.md": own_text if "own text" in cause else "# Notes\n"})
        first.hand_over(second, seconds_ago=60)
        assert not all(f"- {line}" in second.cli.block() for line in (REFUNDS, "Always keep prices in cents."))
        second.repo.write({"AGENTS.md": second.cli.block().removeprefix(REFUNDS)})
        if cause == "there was no room":
            second.run("facts")
            second.run("reject", second.cli.fact("twice" if REFUNDS in second.cli.block() else "cents")["id"])
            assert second.cli.block().count("- Never") + second.cli.block().count("- Always") == 1
            return
        second.run("crystallize")
    assert f"- {REFUNDS}" in second.cli.block()


def test_init_lists_the_files_that_it_will_write(cli, repo):
    repo.commit("Start", {"api/AGENTS.md": "Be brief.\n", ".cursorrules": "Be kind.\n"})
    listed = cli.run("init", "--dry-run").stdout
    assert "AGENTS.md" in listed and ".cursorrules" in listed and "CLAUDE.md" not in listed
