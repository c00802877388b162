"""A command is killed, or its disk fills, at seeded points. The store verifies, and a second run ends as a calm one.

FAULT_POINTS is how many points of each sort are tried, and FAULT_SEED chooses them.
"""

import os
import random
import re
import shutil
import signal
from contextlib import closing

import pytest
from support.databases import emptied_database
from support.faulty import FULL_DISK, KILL, STATEMENT
from support.machines import Machine, bare_remote, everything_in
from support.rotulus import files_holding
from support.servers import start_process

from rotulus.core.io.atomic_files import replacing
from rotulus.core.store import copy as copying
from rotulus.core.store.postgres.backend import PostgresBackend
from rotulus.core.store.sqlite.backend import SqliteBackend

POINTS, SEED = int(os.environ.get("FAULT_POINTS", "1")), os.environ.get("FAULT_SEED", "1")
LATER_STEP = "CREATE TABLE later (id TEXT);\nINSERT INTO later SELECT id FROM events;\nCREATE INDEX ids ON later (id)"
both_faults = pytest.mark.parametrize("fault", [KILL, FULL_DISK])


class Trial:
    """Everything in the test's folder, and its database, can be put back as it is now."""

    def __init__(self, runner, cli, folder, database, fault):
        self.runner, self.cli, self.folder, self.database, self.fault = runner, cli, folder, database, fault
        self.options = {"variables": getattr(cli, "variables", None)}

    def run(self, *words, **options):
        return self.runner.run(self.cli.folder, *words, **self.options, **options)

    def said(self, *words):
        ended = self.run(*words)
        assert ended.code == 0, ended.output
        return ended.output

    def state(self):
        """All that a user can see, less ids and the time of day."""
        self.said("verify")
        shown = [self.said("facts", "--all", "--json"), self.said("search", "tests CI importer", "--json")]
        files = [path for path in self.folder.rglob("*") if path.is_file() and not _is_gits(path, self.folder)]
        return {
            "shown": [sorted(_timeless(text).splitlines()) for text in shown],
            "files": sorted(_timeless(str(path.relative_to(self.folder))) for path in files),
            "context": {path.name: path.read_text() for path in files if path.suffix == ".md"},
        }

    def survives(self, *words, then=lambda: None, is_whole=True, also=()):
        """`then` looks at the outcome before any other command can tidy up. `also` are points to try."""
        put_back = self._kept()
        calm = self.run(*words)
        assert calm.code == 0, calm.output
        expected, chosen = (then(), self.state()), self._chosen(calm.points, words, also)
        for at in chosen:
            put_back()
            where, ended = f"{self.fault} at point {at}, {calm.points[at]}", self.run(*words, fault=self.fault, at=at)
            assert ended.code in ((-signal.SIGKILL, 0) if self.fault == KILL else (0, 1)), where
            if "Traceback" in ended.output or (ended.code == 1 and "space" not in ended.output):
                pytest.fail(f"{where}: {ended.output}")
            if is_whole:
                self._verifies_untouched()
            if ended.code:
                self.said(*words)
            assert then() == expected[0], where
            for part, found in self.state().items():
                assert found == expected[1][part], where
        print(f"Survived {len(chosen)} of {len(calm.points)} points: {words[0]}, {self.fault}")

    def _verifies_untouched(self):
        """In a copy, since `verify` itself finishes an erasure."""
        variables, copy = self.options["variables"] or os.environ, self.folder.with_name(f"{self.folder.name}-copy")
        if os.path.isdir(variables["ROTULUS_HOME"]):
            shutil.copytree(variables["ROTULUS_HOME"], copy)
        options = self.options | {"variables": {**variables, "ROTULUS_HOME": str(copy)}}
        ended = self.runner.run(self.cli.folder, "verify", **options)
        shutil.rmtree(copy, ignore_errors=True)
        assert ended.code == 0, ended.output

    def _chosen(self, points, words, also):
        chance = random.Random(f"{SEED} {words[0]} {self.fault} {bool(self.database)}")
        inside = [at for at, point in enumerate(points) if point == STATEMENT]
        between = [at for at, point in enumerate(points) if point != STATEMENT]
        chosen = chance.sample(between, min(POINTS, len(between))) + chance.sample(
            inside, min(POINTS // 2, len(inside))
        )
        return sorted({*chosen, *(points.index(point) for point in also if point in points)})

    def _kept(self):
        kept, rows = self.folder.with_name(f"{self.folder.name}-kept"), SqliteBackend()
        shutil.copytree(self.folder, kept)
        if self.database:
            with closing(PostgresBackend(self.database)) as database:
                copying.copy(database, rows, vectors=False)

        def put_back():
            shutil.rmtree(self.folder)
            shutil.copytree(kept, self.folder)
            if self.database:
                emptied_database(os.environ["TEST_DATABASE_URL"], os.environ.get("PYTEST_XDIST_WORKER", "main"))
                with rows.read() as session:
                    is_used = session.rows("SELECT 1 FROM workspaces")
                if is_used:
                    with closing(PostgresBackend(self.database)) as database:
                        copying.copy(rows, database, vectors=False)

        put_back()
        return put_back


def _is_gits(path, folder):
    return any(part.endswith(".git") for part in path.relative_to(folder).parts) and path.suffix != ".lock"


def _timeless(text):
    text = re.sub(r"20(?!25)\d\d-?\d\d-?\d\dT[\d:.]+(Z|\+00:00)", "NOW", text)
    return re.sub(r'\b[0-9a-f]{8,}\b|(?<="score": )[\d.e-]+', "#", text)


@pytest.fixture
def trial(runner, cli, tmp_path, database, fault):
    if database and fault == FULL_DISK:
        pytest.skip("The database's disk is its own.")
    return Trial(runner, cli, tmp_path, database, fault)


@both_faults
@pytest.mark.both_stores
def test_the_first_crystallize(history, trial):
    trial.survives("crystallize", also=["os.rename"])


@both_faults
def test_a_later_crystallize(learned, repo, transcript, trial):
    repo.commit("Move to Koa", {"package.json": '{"scripts": {"test": "vitest"}, "dependencies": {"koa": "2"}}'})
    transcript(on="2025-07-01").human("CI is now CircleCI. Never commit to main.")
    trial.survives("crystallize")


@both_faults
@pytest.mark.both_stores
def test_forget(learned, trial, store_folder):
    def it_is_in_no_file():
        assert files_holding("quokka", store_folder, learned.folder) == []

    trial.survives("forget", learned.fact("Quokka")["id"][:8], "--yes", then=it_is_in_no_file, also=["VACUUM", "open"])


def test_a_deletion_that_was_killed_is_finished_by_running_it_again(learned, runner, store_folder):
    words = ["workspace", "delete", "shop", "--yes"]
    shutil.copytree(store_folder, copy := store_folder.with_name("copy"))
    at = runner.run(learned.folder, *words, variables={"ROTULUS_HOME": str(copy)}).points.index("VACUUM")
    assert runner.run(learned.folder, *words, fault=KILL, at=at).code == -signal.SIGKILL
    assert "erased may still be in its files" in learned.run("doctor").stdout
    shutil.copytree(store_folder, mistyped := store_folder.with_name("mistyped"))
    ended = runner.run(
        learned.folder, "workspace", "delete", "shpo", "--yes", variables={"ROTULUS_HOME": str(mistyped)}
    )
    assert ended.code == 1 and files_holding("quokka", mistyped) == []
    assert "Deleted shop." in learned.run(*words).stdout
    assert files_holding("quokka", store_folder) == [] and "may still be" not in learned.run("doctor").stdout
    assert "no workspace" in learned.run(*words, code=1).stderr


def test_a_draft_that_is_being_written_is_left_alone(tmp_path):
    with replacing(tmp_path / "one") as first:
        with replacing(tmp_path / "two") as second:
            second.write(b"2")
        first.write(b"1")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == {"one": b"1", "two": b"2"}


@both_faults
@pytest.mark.both_stores
def test_a_later_migration(learned, trial):
    trial.options["later_step"] = LATER_STEP
    trial.survives("facts", also=["COMMIT"])


@both_faults
@pytest.mark.parametrize("words", [["--passphrase"], ["--rotate", "--passphrase"], ["--off"]], ids=" ".join)
def test_encryption(learned, trial, words, store_folder, monkeypatch):
    def only_a_plain_store_holds_the_word():
        assert bool(files_holding("quokka", store_folder)) == (words == ["--off"])

    monkeypatch.setenv("ROTULUS_PASSPHRASE", "correct horse é")
    if words != ["--passphrase"]:
        trial.said("encrypt", "--passphrase")
    trial.survives("encrypt", *words, then=only_a_plain_store_holds_the_word)


@both_faults
@pytest.mark.both_stores
def test_a_restore_over_later_work(learned, trial, tmp_path, store_folder):
    def what_was_forgotten_is_in_no_file():
        assert files_holding("quokka", store_folder) == []

    learned.run("backup", tmp_path / "backups")
    learned.run("remember", "The Wombat queue is slow.")
    learned.run("forget", learned.fact("Quokka")["id"], "--yes")
    trial.survives("restore", tmp_path / "backups", "--yes", then=what_was_forgotten_is_in_no_file)


@both_faults
@pytest.mark.parametrize("passphrase", ["", "correct horse"], ids=["plain", "encrypted"])
def test_a_restore_over_a_damaged_store(learned, trial, tmp_path, store_folder, passphrase, monkeypatch):
    monkeypatch.setenv("ROTULUS_PASSPHRASE", passphrase)
    if passphrase:
        trial.said("encrypt", "--passphrase")
    trial.said("backup", tmp_path / "backups")
    (store_folder / "rotulus.db").write_bytes(b"rubbish" * 1000)
    trial.survives("restore", tmp_path / "backups", "--yes", is_whole=False)


@both_faults
def test_a_backup(learned, trial, tmp_path):
    def the_newest_restores_and_no_draft_is_left():
        assert not list((tmp_path / "backups").glob(".*"))
        trial.said("restore", tmp_path / "backups")
        for folder in (tmp_path / "backups", tmp_path / "store" / "backups"):
            shutil.rmtree(folder, ignore_errors=True)

    trial.survives("backup", tmp_path / "backups", then=the_newest_restores_and_no_draft_is_left, also=["os.rename"])


@both_faults
def test_sync_through_git(runner, tmp_path, fault):
    remote = bare_remote(tmp_path)
    ana, bo = (Machine(tmp_path, name, remote.path) for name in ("ana", "bo"))
    for machine, tool in ((ana, "Jenkins"), (bo, "Buildkite")):
        machine.run("remember", f"CI is now {tool}")
        machine.run("remember", f"Never run the {'Quokka' if machine is ana else 'Wombat'} importer on Fridays.")
        machine.run("crystallize")
        machine.run("sync")
    ana.run("forget", ana.fact("Quokka")["id"], "--yes")
    ana.run("sync")
    bo.run("remember", "Always write tests first.")
    bo.run("forget", bo.fact("Wombat")["id"], "--yes")

    def the_other_has_it_all_and_what_was_forgotten_is_nowhere():
        assert files_holding("quokka", bo.store, bo.folder / "AGENTS.md") == [] and "Quokka" not in bo.block()
        assert not re.search("quokka|wombat", everything_in(remote))
        ana.run("sync")
        return ana.states()

    Trial(runner, bo, tmp_path, "", fault).survives("sync", then=the_other_has_it_all_and_what_was_forgotten_is_nowhere)


@pytest.mark.both_stores
@pytest.mark.only_on("postgres")
def test_sync_with_a_server(runner, cli, tmp_path, tmp_path_factory, database):
    key = cli.json("token", "create", "--actor", "ana", "--workspace", "shop")["key"]
    cli.run("remember", "CI is Jenkins", "--workspace", "shop")
    server, url = start_process(tmp_path_factory.mktemp("server") / "log", "--no-worker")
    try:
        ana = Machine(tmp_path, "ana")
        for sentence in ("CI is now Buildkite", "Always write tests first."):
            ana.run("remember", sentence)

        def what_the_server_has():
            cli.run("verify")
            found = cli.json("facts", "--all", "--workspace", "shop")
            return {fact["text"]: (fact["state"], len(fact["evidence"])) for fact in found}

        Trial(runner, ana.connect(url, key), tmp_path, database, KILL).survives("sync", then=what_the_server_has)
    finally:
        server.kill()
        server.communicate()
