"""The real Prettier, markdownlint and mdformat, which scripts/test-clients installs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.surveys import package

TOOLS = Path(os.environ.get("TEST_CLIENTS", ""))
pytestmark = pytest.mark.skipif(not os.environ.get("TEST_CLIENTS"), reason="scripts/test-clients runs these.")

FACTS = (
    "Never commit *.log or *.tmp files, and keep __init__.py empty, because reviews of them take too long to read.",
    "Always name a branch <type>/<topic>, and write *why* in the _first_ line & in [brackets].",
    "The style guide is at https://example.com/a_b?x=1 and a | b is how it writes a choice.",
    "Always quote a lone ` as `` ` ``, and pipe `ls  -l | wc` into C:\\temp\\out.",
    "1. Never put # or ~~two tildes~~ in a title.",
    "```sh opens every example.",
)
OWN = "# Shop\n\n## Project knowledge\n\nA *shop*  for tea.\n"


def node(repo, program, *words):
    command = [TOOLS / "node" / "node_modules" / ".bin" / program, *words]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def written(cli, repo):
    repo.commit("Start", {"package.json": package("jest", scripts={"test": "jest"}), "src/a.js": ""})
    for text in FACTS:
        cli.run("review", "--accept", cli.json("remember", text)["id"])
    cli.run("config", "set", "context.files", "agents,claude,cursor,gemini,copilot")
    files = [file["path"] for file in cli.json("crystallize")["files"]]
    assert len(files) == 5 and all(" ".join(text.split()) in cli.block() for text in FACTS)
    return files


def test_prettier_and_markdownlint_accept_every_file_that_is_created(cli, repo, written, monkeypatch):
    monkeypatch.setattr("rotulus.project.context.block.FULL_LINES_MAX", 22)  # too few for blank lines
    repo.write({"full.md": cli.run("context", "--style", "full").stdout})
    assert node(repo, "markdownlint", *written, "full.md") == (0, "")
    for wrap in ("preserve", "always", "never"):
        options = ("--parser=markdown", f"--prose-wrap={wrap}", "--list-different")
        assert node(repo, "prettier", *options, *written, "full.md") == (0, "")


def test_the_users_own_text_is_still_formatted_and_linted(cli, repo, written):
    block = cli.block().partition("\n\n")[2]
    repo.write({"AGENTS.md": f"{OWN}\n{block}\nSee https://example.com too.\n"})
    assert node(repo, "prettier", "--write", "AGENTS.md")[0] == 0
    assert "A _shop_ for tea." in cli.block() and block in cli.block()
    [complaint] = node(repo, "markdownlint", "AGENTS.md")[1].splitlines()
    assert "no-bare-urls" in complaint


@pytest.mark.parametrize("options", [[], ["--wrap=50", "--end-of-line=crlf"]])
def test_what_mdformat_leaves_stays(cli, repo, written, tmp_path, monkeypatch, options):
    before, files = cli.block(), [name for name in written if name.endswith(".md")]
    environment = os.environ | {"PYTHONPATH": str(TOOLS / "mdformat")}
    subprocess.run([sys.executable, "-m", "mdformat", *options, *files], cwd=repo.path, env=environment, check=True)
    assert cli.block() != before
    repo.commit("Format")
    for store in ("store", "a teammate's store"):
        monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / store))
        cli.run("check")
        cli.run("crystallize")
        assert repo.git("status", "--porcelain") == ""
