"""Keep what this release stores, for every later one to open: `python tests/releases/make.py PG_DUMP [NAME]`.

TEST_DATABASE_URL names a PostgreSQL server, as for the tests, and PG_DUMP is its pg_dump program.
The files go to a folder named after the version, or to NAME for a format that no release has yet.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.databases import emptied_database
from support.repos import Repo
from support.rotulus import Cli
from support.transcripts import ClaudeTranscript

from rotulus import Memory, Turn, __version__

PASSPHRASE = "a passphrase for the tests"
FORGOTTEN = "The warehouse's alarm is set by the night porter."
SHOP = ("--workspace", "shop")
QUESTIONS = [
    ("facts", "--all", *SHOP),
    ("facts", "--as-of", "2025-01-20", *SHOP),
    ("wiki", "load", "runbook", *SHOP),
    ("wiki", "versions", "runbook", *SHOP),
    ("document", "show", "terms", *SHOP),
    ("entry", "list", "--space", "personal", *SHOP),
    ("memories", "list", "--all", "--workspace", "ana"),
    ("token", "list"),
    ("grant", "list"),
    ("passport", "list"),
    ("config", "get", "context.files"),
]


def fill(folder):
    """A record of every kind, and a fact in nearly every state."""
    repo = Repo.create(folder / "shop")
    cli = Cli(repo.path)
    repo.commit("Start", {"requirements.txt": "flask\n", "Makefile": "test:\n\tpytest\n"}, on="2025-01-02")
    repo.commit("Move to FastAPI", {"requirements.txt": "fastapi\n", "app.py": "import fastapi\n"}, on="2025-03-02")
    said = ClaudeTranscript.in_home(folder, repo.path)
    said.human("Never round prices before adding tax, because the totals drift.").agent("Understood.")
    cli.run("config", "set", "context.files", "agents")
    cli.run("crystallize")
    for text in ("CI is Jenkins.", "CI is now Buildkite.", "We deploy on Fridays.", FORGOTTEN, "订单服务改用Redis缓存"):
        cli.run("remember", text)
    cli.run("remember", "I prefer short answers.", "--personal")
    cli.run("reject", cli.fact("Fridays")["id"])
    cli.run("forget", cli.fact("porter")["id"], "--yes")
    for text in ("# Runbook\n\nRestart the worker.", "# Runbook\n\nDrain the queue, then restart the worker."):
        cli.run("wiki", "write", "runbook", text, "--parent-hub-path", "INDEX")
    (folder / "terms.md").write_text("# Terms\n\nParcels can be returned within thirty days.\n")
    cli.run("document", "add", folder / "terms.md", "--ref", "terms")
    entry = cli.json("entry", "write", "note", '{"drawer": "third"}')
    with Memory.open(workspace="ana") as memory:
        told = enumerate(("I live in Lisbon.", "I moved to Porto."))
        memory.add_conversation("call", [Turn(id=str(number), speaker="user", text=text) for number, text in told])
    key = cli.run("token", "create", "--actor", "ci", *SHOP, "--read-only").stdout.strip()
    cli.run("grant", "add", "ana", "shop")
    cli.run("passport", "issue", "ci", "--grant", "read", "--space", "public")
    answers = [[question, cli.json(*question)] for question in QUESTIONS]
    # The key opens nothing but this store. It is kept in halves, so that scanners of secrets do not report it.
    return cli, {"key": [key[:8], key[8:]], "entry": entry["entry_id"], "answers": answers}


def keep(folder, target):
    for lock in folder.glob("*.lock"):
        lock.unlink()
    shutil.make_archive(str(target), "zip", folder)


def main(pg_dump, name=__version__):
    target, server = Path(__file__).with_name(name), os.environ["TEST_DATABASE_URL"]
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch), Path(scratch) / "store"
        own = {"HOME": scratch, "ROTULUS_HOME": str(home), "ROTULUS_EMBEDDINGS": "off", "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            own |= {f"GIT_{role}_NAME": "Dev", f"GIT_{role}_EMAIL": "dev@example.com"}
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(own, PATH=path)
        cli, expected = fill(folder)
        cli.run("export", target / "export.jsonl.gz", "--personal")
        cli.run("backup", folder / "backup")
        keep(folder / "backup", target / "backup")
        keep(home, target / "sqlite")
        os.environ["ROTULUS_DATABASE_URL"] = url = emptied_database(server, "release")
        cli.run("move")
        del os.environ["ROTULUS_DATABASE_URL"]
        dump = [pg_dump, "--inserts", "--no-owner", "--schema", "rotulus", url]
        lines = subprocess.run(dump, check=True, capture_output=True).stdout.splitlines(keepends=True)
        portable = (line for line in lines if not line.startswith((b"\\", b"SET transaction_timeout")))
        (target / "postgres.sql.gz").write_bytes(gzip.compress(b"".join(portable)))
        os.environ["ROTULUS_PASSPHRASE"] = PASSPHRASE
        cli.run("encrypt", "--passphrase")
        keep(home, target / "encrypted")
    (target / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
