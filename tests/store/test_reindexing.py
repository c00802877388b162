"""The step to format 2. Release 0.1.0 made format_1_words.zip, in which it kept and forgot the texts below."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest
from support.rotulus import Cli

from rotulus.core.store import copy
from rotulus.core.store.postgres import migrations as postgres_migrations
from rotulus.core.store.postgres.backend import PostgresBackend
from rotulus.core.store.postgres.session import PostgresSession
from rotulus.core.store.sqlite import migrations
from rotulus.core.store.sqlite.backend import SqliteBackend
from rotulus.core.values.errors import StoreError

KEPT = {
    "école": "Le bus dessert l'école primaire.",
    "مدرسة": "هَذِهِ مَدْرَسَةٌ كَبِيرَةٌ",
    "KIRMIZI": "Kapı kırmızı oldu.",
    "год": "Метка новый_год занята.",
}
FORGOTTEN = (
    "L'alarme de l'entrepôt sonne jusqu'à l'aube.",
    "Die Größe der Straße heißt Maß.",
    "הַמַּפְתֵּחַ נִמְצָא בַּמְּגֵרָה",
)
WORDS = ("--workspace", "words")


@pytest.fixture(params=["sqlite", "postgres"])
def open_as_release(request, store_folder, monkeypatch):
    """Puts the old store in place, and gives a function that opens it with the release's migrations alone."""
    shutil.unpack_archive(Path(__file__).with_name("format_1_words.zip"), store_folder)
    file = store_folder / "rotulus.db"

    def open_sqlite():
        return closing(SqliteBackend(str(file), steps=migrations.STEPS[:1]))

    def open_postgres():
        return closing(PostgresBackend(url, steps=postgres_migrations.STEPS[:1]))

    if request.param == "sqlite":
        monkeypatch.delenv("ROTULUS_DATABASE_URL", raising=False)
        return open_sqlite
    monkeypatch.setenv("ROTULUS_DATABASE_URL", url := request.getfixturevalue("postgres"))
    with open_sqlite() as source, open_postgres() as target, monkeypatch.context() as patch:
        patch.setattr(PostgresSession, "index", lambda *_: None)  # it writes today's index, and the steps drop the old
        copy.copy(source, target, vectors=False)
    file.unlink()
    return open_postgres


def test_old_records_are_found_by_the_new_terms_and_old_tombstones_hold(open_as_release, tmp_path):
    cli = Cli(tmp_path)
    cli.run("verify")
    for query, text in KEPT.items():
        assert [hit["text"] for hit in cli.json("search", query, *WORDS)] == [text]
    for text in FORGOTTEN:
        restated = f"Attention: {text}"  # it has another key, so only the tombstone's words can match it
        assert "--override" in cli.run("remember", restated, *WORDS, code=1).stderr
    cli.run("forget", cli.json("search", "год", *WORDS)[0]["id"], "--yes", *WORDS)
    assert cli.json("search", "год", *WORDS) == []
    cli.run("verify")
    with pytest.raises(StoreError, match="newer Rotulus"), open_as_release():
        pass
