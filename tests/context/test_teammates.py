"""Two people with a store each, who share one committed block."""

import json
import subprocess

import pytest
from support.surveys import package

FILES = {"package.json": package("jest", scripts={"test": "jest"}), "yarn.lock": "", "scripts/seed.sh": "true\n"}
REFUNDS, SEED = "Never refund an order twice.", "Always run `scripts/seed.sh` before a demo."
JEST, LIMIT, DEPLOY = "Always mock the clock in Jest.", "The upload limit is 5 MB.", "Lint with `./tools/style --all`."


@pytest.fixture
def be(tmp_path, monkeypatch):
    return lambda who: monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / who))


@pytest.fixture(autouse=True)
def published(cli, repo, be):
    be("ana")
    repo.commit("Start", FILES | {"tools/style": "true\n"})
    for text in (REFUNDS, SEED, JEST, LIMIT, DEPLOY):
        cli.run("remember", text)
    cli.run("crystallize")
    repo.commit("Add the block")
    be("bo")
    assert all(text in cli.block() for text in (REFUNDS, SEED, JEST, LIMIT, "./tools/style"))
    return cli.block()


def test_a_fresh_store_keeps_the_committed_lines_and_learns_none(cli, published, caplog):
    cli.run("crystallize")
    assert "loses" not in caplog.text
    assert cli.block() == published and cli.json("check")["ok"]
    assert cli.json("search", "refund") == []


def test_lines_are_known_after_a_formatter_has_been_over_them(cli, repo, published):
    formatted = published.replace("\n- ", "\n*\u00a0 ").replace("\n", "\r\n").encode("utf-16")
    repo.commit("Format", {"AGENTS.md": formatted})
    cli.run("crystallize")
    assert (repo.path / "AGENTS.md").read_bytes() == formatted


@pytest.mark.parametrize("style", ["lean", "full"])
def test_two_stores_agree_on_one_block(cli, repo, be, style):
    cli.run("remember", "Always keep prices in cents.")
    cli.run("crystallize", "--style", style)
    both = cli.block()
    assert REFUNDS in both and "in cents" in both
    repo.commit("Add a rule")
    for who in ("ana", "bo"):
        be(who)
        cli.run("crystallize")
        assert cli.block() == both and cli.json("check")["ok"]


@pytest.mark.parametrize(
    ("change", "line", "reason"),
    [
        ({"scripts/seed.sh": None}, SEED, "`scripts/seed.sh` is gone."),
        ({"package.json": package("vitest", scripts={"test": "vitest"})}, JEST, "Vitest replaced Jest."),
        ({"tools/style": None}, "Lint: `./tools/style --all`", "`tools/style` is gone."),
        ({"Makefile": "lint:\n\teslint .\n"}, "Lint: `./tools/style --all`", "This store says: Lint the code with"),
    ],
)
def test_a_line_that_the_code_has_left_behind_goes_with_its_reason(cli, repo, caplog, change, line, reason):
    cli.run("crystallize")
    repo.commit("Move on", change)
    assert json.loads(cli.run("check", "--json", code=1).stdout)["problems"]
    cli.run("crystallize")
    assert f'AGENTS.md loses "{line}" {reason}' in caplog.text
    assert line not in cli.block() and REFUNDS in cli.block() and cli.json("check")["ok"]


def test_what_this_store_was_told_instead_takes_the_place(cli, caplog):
    cli.run("crystallize")
    cli.run("remember", "The upload limit is now 20 MB.")
    assert LIMIT in caplog.text
    assert "5 MB" not in cli.block() and "20 MB" in cli.block()


@pytest.mark.parametrize("words", ["twice", "tools/style"])
@pytest.mark.parametrize("how", [["reject"], ["forget", "--yes"]])
def test_what_its_author_takes_back_does_not_return(cli, repo, be, caplog, how, words):
    cli.run("crystallize")
    be("ana")
    cli.run(*how, cli.fact(words)["id"])
    assert words not in cli.block() and "loses" not in caplog.text
    repo.commit("Take it back")
    be("bo")
    cli.run("crystallize")
    assert words not in cli.block() and SEED in cli.block()


@pytest.mark.parametrize("text", ["Each payment is returned once at most.", "I prefer short answers."])
def test_an_edited_fact_leaves_no_old_wording(cli, be, text):
    be("ana")
    cli.run("review", "--edit", cli.fact("twice")["id"], text)
    assert REFUNDS not in cli.block() and (text in cli.block()) == ("payment" in text)


def test_a_line_deleted_by_hand_stays_out_and_one_typed_in_is_named(cli, repo, caplog):
    repo.write(
        {"AGENTS.md": cli.block().replace(REFUNDS, "Never ship on a Sunday.").replace("Stack: ", "Stack: Redis, ")}
    )
    cli.run("crystallize")
    said = caplog.text
    assert "Sunday" in said and "not committed" in said and "loses Redis" in said
    assert not any(words in cli.block() for words in (REFUNDS, "Sunday", "Redis"))


def test_a_run_settles_a_conflict_in_the_block(cli, repo, be):
    repo.git("switch", "-qc", "prices")
    cli.run("crystallize")
    cli.run("remember", "Always keep prices in cents.")
    repo.commit("Add a rule")
    repo.git("switch", "-q", "main")
    be("ana")
    repo.write({"AGENTS.md": cli.block().replace("\n\n### Notes", "\n- Always log in UTC.\n\n### Notes")})
    repo.commit("Add another")
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("merge", "prices")
    cli.run("crystallize")
    assert "in cents" in cli.block() and "in UTC" in cli.block() and "=======" not in cli.block()
