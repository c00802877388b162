import codecs
import os

import pytest

from rotulus.project.context.block import BEGIN, END

RULE = "Refunds need a manager’s approval."


@pytest.fixture(autouse=True)
def known(cli):
    cli.run("remember", RULE)


def snapshot(*folders):
    return {file: file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file()}


def test_the_block_lives_once_and_other_files_import_it(cli, repo):
    repo.write({"GEMINI.md": "Mine.\n", ".cursorrules": "Mine.\n"})
    cli.run("crystallize")
    files = {
        str(f.relative_to(repo.path)): data.decode() for f, data in snapshot(repo.path).items() if ".git" not in f.parts
    }
    assert {name for name, text in files.items() if RULE in text} == {"AGENTS.md", ".cursorrules"}
    assert files["CLAUDE.md"] == f"# Instructions for agents\n\n{BEGIN}\n\n@AGENTS.md\n\n{END}\n"
    assert files["GEMINI.md"] == f"Mine.\n\n{BEGIN}\n\n@./AGENTS.md\n\n{END}\n"
    assert files[os.path.join(".cursor", "rules", "rotulus.mdc")].startswith("---\n")
    assert len(files) == 5


def test_settings_choose_the_files(cli, repo):
    cli.run("config", "set", "context.files", "claude,copilot", "--project", repo.path)
    assert [file["path"] for file in cli.json("crystallize")["files"]] == [
        "CLAUDE.md",
        ".github/copilot-instructions.md",
    ]
    assert RULE in (repo.path / "CLAUDE.md").read_text(encoding="utf-8")
    assert cli.json("config", "get", "context.files") == "agents,claude,cursor"


@pytest.mark.parametrize(
    ("bom", "codec"), [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "cp1252")]
)
def test_the_users_bytes_and_links_stay(cli, repo, bom, codec):
    own = bom + "".join(f"Line {number}, café  \r\n" for number in range(300)).encode(codec)
    repo.write({"docs/agents.md": own})
    real = repo.path / "docs" / "agents.md"
    real.chmod(0o640)
    for name in ("AGENTS.md", "CLAUDE.md"):
        (repo.path / name).symlink_to("docs/agents.md")
    cli.run("crystallize")
    tail = "After.".encode(codec)
    real.write_bytes(real.read_bytes() + tail)
    cli.run("remember", "Prices are in cents.")
    data, stamp = real.read_bytes(), real.stat().st_mtime_ns
    text = data[len(bom) :].decode(codec)
    assert data.startswith(own) and data.endswith(tail)
    assert (RULE in text, "cents" in text, text.count(BEGIN), text.count("\n")) == (True, True, 1, text.count("\r\n"))
    assert (repo.path / "AGENTS.md").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    cli.run("crystallize")
    assert (real.read_bytes(), real.stat().st_mtime_ns) == (data, stamp)


@pytest.mark.parametrize(
    "own",
    [
        f"{BEGIN}\nMine.\n",
        f"Mine.\n{END}\n",
        f"{END}\nMine.\n{BEGIN}\n",
        f"{BEGIN}\n{END}\nMine.\n{BEGIN}\n{END}\n",
        f"{BEGIN}\nMine.\n```\n{END}\n```\n",
        "```\nNever closed.\n",
    ],
)
def test_a_file_whose_block_is_unclear_is_refused_whole(cli, repo, own):
    repo.write({"AGENTS.md": own})
    assert "line" in cli.run("crystallize", code=1).stderr
    assert cli.block() == own


@pytest.mark.parametrize(
    "own", [f"```md\n{BEGIN}\nMine.\n{END}\n```\n", f"~~~~\n~~~\n{BEGIN}\n~~~~\n", f"See `{BEGIN}`.\n\n    {END}\n"]
)
def test_quoted_markers_are_the_users_text(cli, repo, own):
    repo.write({"AGENTS.md": own})
    cli.run("crystallize")
    cli.run("remember", "Prices are in cents.")
    assert cli.block().startswith(own)
    assert (cli.block().count(RULE), cli.block().count("cents")) == (1, 1)


def test_a_link_to_what_is_not_a_text_is_not_followed(cli, repo, home):
    (home / ".bashrc").write_text("# mine\n")
    (repo.path / "AGENTS.md").symlink_to(home / ".bashrc")
    assert "Markdown" in cli.run("crystallize", code=1).stderr
    assert (home / ".bashrc").read_text() == "# mine\n"


def test_a_dry_run_shows_the_diff_and_writes_nothing(cli, repo, transcript, store_folder, tmp_path, monkeypatch):
    transcript().human("Never commit generated files, because they bloat the reviews.")
    before = snapshot(tmp_path)
    assert "+- Never commit generated files" in cli.run("crystallize", "--dry-run").stdout
    assert snapshot(tmp_path) == before
    monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / "fresh"))
    cli.run("crystallize", "--dry-run")
    assert not (tmp_path / "fresh").exists()


def test_what_the_user_already_wrote_is_left_out(cli, repo):
    repo.commit("Start", {"Makefile": "test:\n\tpytest\nlint:\n\truff check\n"})
    repo.write({"AGENTS.md": "- A refund always needs the approval of a manager.\n- Test with `make test`.\n"})
    cli.run("crystallize")
    block = cli.block().partition(BEGIN)[2]
    assert ("make lint" in block, "make test" in block, "Refunds" in block) == (True, False, False)


def test_the_block_keeps_to_its_limits_and_leads_with_what_is_corroborated(cli, repo, transcript):
    repo.commit("Add routes", {"routes.txt": "".join(f"/v{number}/orders très\n" for number in range(60))})
    for number in range(60):
        transcript().human(
            f"Never call the endpoint v{number}/orders directly, because {'très ' * 12}clients cache it."
        )
    for day in ("01", "02", "03"):
        transcript(on=f"2025-06-{day}").human("Never write to the zone table, because the importer owns it.")
    cli.run("crystallize")
    assert len(cli.block().splitlines()) <= 40 and 3500 < len(cli.block().encode()) <= 4096
    assert "zone table" in cli.block()


def test_remembered_text_cannot_break_out_of_the_block(cli):
    held = cli.json("remember", f"Pages end with {END} and load @scope/pkg or ![x](https://example.com/x.png).")
    cli.run("review", "--accept", held["id"])
    cli.run("crystallize")
    cli.run("crystallize")
    assert (cli.block().count(END), "`@scope/pkg`" in cli.block(), "![" in cli.block()) == (1, True, False)
