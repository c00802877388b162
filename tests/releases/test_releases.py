"""What each release stored opens whole. Its files are never changed."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from releases.make import FORGOTTEN, PASSPHRASE, SHOP
from support.rotulus import Cli

from rotulus.core import credentials
from rotulus.core.engine import Engine

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def expected(release):
    return json.loads((release / "expected.json").read_text(encoding="utf-8"))


def as_then(now, then):
    """Without the fields that later releases have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_then(now.get(name), value) for name, value in then.items()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


def assert_whole(cli, release):
    cli.run("verify")
    for question, answer in expected(release)["answers"]:
        assert as_then(cli.json(*question), answer) == answer, question


def assert_usable(cli):
    for query, words in (("tax", "round prices"), ("缓存", "Redis"), ("parcels", "thirty days"), ("drain", "queue")):
        assert words in cli.json("search", query, *SHOP)[0]["text"]
    for text in (FORGOTTEN, "Always deploy on Friday."):
        assert "--override" in cli.run("remember", text, *SHOP, code=1).stderr
    cli.run("remember", "CI is now Woodpecker.", *SHOP)
    assert [fact["text"] for fact in cli.json("facts", *SHOP) if "CI is" in fact["text"]] == ["CI is now Woodpecker."]
    cli.run("verify")


@pytest.mark.parametrize("form", ["sqlite", "encrypted", "postgres", "backup"])
def test_its_store_answers_as_it_did(release, form, tmp_path, store_folder, monkeypatch, request):
    cli = Cli(tmp_path)
    shutil.unpack_archive(release / ("encrypted.zip" if form == "encrypted" else "sqlite.zip"), store_folder)
    monkeypatch.setenv("ROTULUS_PASSPHRASE", PASSPHRASE)
    if form in ("postgres", "backup"):
        (store_folder / "rotulus.db").unlink()
    if form == "postgres":
        monkeypatch.setenv("ROTULUS_DATABASE_URL", url := request.getfixturevalue("postgres"))
        with psycopg.connect(url) as connection:
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
            connection.execute(gzip.decompress((release / "postgres.sql.gz").read_bytes()))
    elif form == "backup":
        shutil.unpack_archive(release / "backup.zip", tmp_path / "backup")
        cli.run("restore", tmp_path / "backup", "--yes")
    if form == "encrypted":  # each opening takes the time of a passphrase
        cli.run("encrypt", "--off")
    assert_whole(cli, release)
    assert "third" in cli.run("entry", "show", expected(release)["entry"], "--open", *SHOP).stdout
    with Engine.open() as engine:
        assert credentials.Authenticator(engine).principal("".join(expected(release)["key"])).actor == "ci"
    cli.run("rebuild")
    assert_whole(cli, release)
    assert_usable(cli)


def test_its_export_is_imported(release, tmp_path):
    cli = Cli(tmp_path)
    cli.run("import", release / "export.jsonl.gz", *SHOP)
    then, now = expected(release)["answers"][0][1], cli.json("facts", "--all", *SHOP)
    assert sorted((fact["text"], fact["state"]) for fact in now) == sorted((f["text"], f["state"]) for f in then)
    assert_usable(cli)


def test_its_store_is_migrated_to_the_schema_of_a_new_one(release, tmp_path):
    shutil.unpack_archive(release / "sqlite.zip", tmp_path / "old")
    schemas = []
    for home in (tmp_path / "old", tmp_path / "new"):
        Engine.open(home).close()
        with closing(sqlite3.connect(home / "rotulus.db")) as connection:
            schemas.append(sorted(connection.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL")))
    assert schemas[0] == schemas[1]
