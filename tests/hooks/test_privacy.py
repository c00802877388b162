from datetime import UTC, datetime

import pytest
from support.rotulus import files_holding

from rotulus.core.text import screen

RULE, HIDDEN = "Never edit the generated client by hand.", "Never mention zanzibar in the changelog."


@pytest.mark.parametrize(
    "marked",
    [
        "<private>{}</private>",
        "<PRIVATE>\n{}\n</Private>",
        "<private>{}",
        "<private>a <private>b</private> {}</private>",
    ],
)
def test_private_text_is_never_stored(marked, cli, transcript, repo, store_folder):
    hidden = marked.format(HIDDEN)
    transcript().human(f"{RULE} {hidden}").shell(f"echo {hidden}", hidden, failed=True).agent(f"Noted. {hidden}")
    cli.run("crystallize")
    cli.run("remember", f"Invoices are numbered by year. {hidden}")
    assert len(cli.believed()) == 2 and files_holding("zanzibar", store_folder, repo.path) == []


def test_a_cut_span_is_hidden_and_a_quoted_tag_is_only_text():
    assert screen.text("zanzibar</private> Go on.") == " Go on."
    assert screen.text("Use `<private>` for that.") == "Use `<private>` for that."
    assert screen.text("Run `<private>zanzibar</private>` now.") == "Run `` now."


@pytest.mark.parametrize("pattern", ["secrets/", "/config/secrets", "**/secrets/**", "*.vault", "config/*/keys.vault"])
def test_an_exchange_that_touches_an_excluded_path_is_not_read(pattern, cli, transcript, repo, store_folder):
    said = transcript().human("Look at the settings.").read(repo.path / "config/secrets/keys.vault")
    said.agent("The code word is zanzibar.").human("In config/secrets/keys.vault, never write zanzibar.")
    said.human("Go on.").shell("cat ./config/secrets/keys.vault").agent("Still zanzibar.")
    said.human("Never log secrets in the request handlers.").human(RULE)
    cli.run("config", "set", "exclude.paths", pattern)
    cli.run("config", "set", "exclude.paths", "other/", "--project", ".")
    cli.run("crystallize")
    assert len(cli.believed()) == 2 and files_holding("zanzibar", store_folder) == []


def test_the_code_in_an_excluded_path_is_not_learned_from(cli, repo):
    manifest = '{"dependencies": {"react": "19"}}'
    repo.commit("Start", {"pyproject.toml": '[project]\nname = "shop"\n', "uv.lock": "", "web/package.json": manifest})
    cli.run("crystallize")
    assert "React" in cli.stack()
    cli.run("config", "set", "exclude.paths", "web/")
    cli.run("crystallize")
    assert "React" not in cli.stack() and "uv" in cli.stack()


@pytest.mark.parametrize("pattern", ["hidden-1", "hidden-*.jsonl", "~/.claude/projects/*/hidden-1.jsonl"])
def test_an_excluded_transcript_is_not_read_until_it_is_let_in(pattern, cli, transcript, store_folder):
    hidden = transcript(session="hidden-1").human(HIDDEN)
    transcript().human(RULE)
    cli.run("config", "set", "exclude.transcripts", pattern)
    assert cli.json("crystallize")["skipped"] == {"excluded transcript": 1}
    cli.run("crystallize", "--transcripts", hidden.path)
    assert cli.believed() == [RULE] and files_holding("zanzibar", store_folder) == []
    cli.run("config", "unset", "exclude.transcripts")
    cli.run("crystallize")
    assert HIDDEN in cli.believed()


def test_nothing_is_stored_for_an_excluded_project_or_its_worktree(cli, repo, transcript, tmp_path, store_folder):
    repo.commit("Start")
    repo.git("worktree", "add", "-q", tmp_path / "tree")
    transcript().human(HIDDEN)
    assert "starting with" in cli.run("config", "set", "exclude.projects", "shop", code=1).stderr
    cli.run("config", "set", "exclude.projects", repo.path)
    for words in (["crystallize"], ["init", "--yes"], ["remember", HIDDEN], ["crystallize", "--project", "../tree"]):
        assert "excluded" in cli.run(*words, code=1).stderr
    assert cli.json("workspace", "list") == [] and files_holding("zanzibar", store_folder) == []


def test_old_turns_are_erased_and_their_facts_stay(cli, transcript, store_folder):
    old = transcript(on="2020-01-01").human(RULE).agent("The weather in zanzibar is fine.")
    transcript(on=datetime.now(UTC).date().isoformat()).human("What about timbuktu?")
    cli.run("crystallize")
    assert files_holding("zanzibar", store_folder)
    cli.run("config", "set", "turns.keep-days", "30")
    cli.run("crystallize")
    old.agent("Also zanzibar.")
    cli.run("crystallize")
    assert files_holding("zanzibar", store_folder) == [] and cli.json("search", "timbuktu")
    cli.run("config", "set", "turns.keep-days", "0")
    cli.run("crystallize")
    assert files_holding("timbuktu", store_folder) == [] and cli.believed() == [RULE]
    cli.run("verify")
    cli.run("config", "set", "turns.keep-days", "soon", code=1)


def test_an_excluded_path_may_have_spaces(cli, transcript, store_folder):
    said = transcript().human("In docs/Board Meeting Notes/may.md, never write zanzibar.")
    for command in ('cat "Board Meeting Notes/may.md"', r"ls Board\ Meeting\ Notes"):
        said.human("Go on.").shell(command).agent("It says zanzibar.")
    said.human(RULE)
    cli.run("config", "set", "exclude.paths", "Board Meeting Notes/")
    cli.run("crystallize")
    assert cli.believed() == [RULE] and files_holding("zanzibar", store_folder) == []
