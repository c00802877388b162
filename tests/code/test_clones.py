import pytest
from support.repos import Repo
from support.surveys import Surveyed, package

from rotulus.facts.code import fingerprint
from rotulus.project.survey import survey

SCRIPTS = {"test": "vitest run"}


@pytest.fixture
def migrated(repo):
    repo.commit("Start", {"package.json": package("jest")})
    repo.commit("Change the test runner", {"package.json": package("vitest", scripts=SCRIPTS)})
    repo.commit("Add a readme", {"README.md": "Shop"})
    return repo


def clone(repo, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", *options, repo.path.as_uri(), repo.path.parent / "clone")
    return Repo(repo.path.parent / "clone")


def test_an_empty_repository(repo):
    assert survey(repo.path) == ([], 0, [])


def test_files_before_the_first_commit(repo):
    repo.write({"package.json": package("vitest")})
    assert Surveyed(repo.path).story("Vitest") == [("holds", "package.json")]


def test_a_folder_with_no_git(tmp_path):
    folder = Repo(tmp_path / "plain")
    folder.write({"package.json": package("vitest", scripts=SCRIPTS), "node_modules/x/package.json": package("jest")})
    found = Surveyed(folder.path)
    assert (found.used, found.best()["test"], found.notices) == ({"Vitest", "npm"}, "npm test", [])


def test_a_repository_that_git_cannot_read_is_noticed(migrated):
    (migrated.path / ".git/HEAD").write_text("damaged")
    found = Surveyed(migrated.path)
    assert "Vitest" in found.used
    assert "history was skipped" in found.notices[0]


def test_a_shallow_clone_says_so_and_learns_more_when_deepened(migrated):
    shallow = clone(migrated, "--depth=1")
    found, before = Surveyed(shallow.path), fingerprint(shallow.path)
    assert ("Vitest" in found.used, found.retired) == (True, {})
    assert "shallow" in found.notices[0]
    shallow.git("fetch", "-q", "--unshallow")
    assert fingerprint(shallow.path) != before
    assert Surveyed(shallow.path).retired == {"Jest": "Vitest"}


@pytest.mark.parametrize("kept", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_nothing(migrated, kept):
    partial = clone(migrated, f"--filter={kept}")
    objects = sorted((partial.path / ".git/objects").rglob("*"))
    found = Surveyed(partial.path)
    assert found.used == {"Vitest", "npm"}
    assert "lacks" in found.notices[0]
    assert sorted((partial.path / ".git/objects").rglob("*")) == objects


def test_a_sparse_checkout_retires_nothing(migrated):
    migrated.commit("Add the API", {"api/go.mod": "module api\n"})
    migrated.git("sparse-checkout", "set", "web")
    assert not (migrated.path / "api").exists()
    assert "Go" in Surveyed(migrated.path).used


def test_other_branches_do_not_count_until_merged(migrated):
    migrated.git("switch", "-qc", "lint")
    made = migrated.commit("Lint", {"package.json": package("vitest", "eslint")})
    migrated.commit("Explain", {"NOTES": ""})
    migrated.git("switch", "-q", "main")
    assert "ESLint" not in Surveyed(migrated.path).stack
    migrated.git("merge", "-q", "--no-ff", "lint")
    assert Surveyed(migrated.path).story("ESLint")[0] == ("holds", made[:7])


def test_a_branch_that_began_before_a_migration_does_not_undo_it(migrated):
    migrated.git("switch", "-qc", "old", "HEAD~2")
    migrated.commit("Add a licence", {"LICENSE": ""})
    migrated.git("switch", "-q", "main")
    migrated.git("merge", "-q", "old")
    assert [stance for stance, _ in Surveyed(migrated.path).story("Jest")] == ["holds", "ends"]


def test_a_rebase_changes_the_ids_and_keeps_the_dates(migrated):
    before = Surveyed(migrated.path).stack["Jest"].evidence[-1]
    migrated.git("rebase", "-q", "--force-rebase", "HEAD~2")
    after = Surveyed(migrated.path).stack["Jest"].evidence[-1]
    assert after.ref != before.ref
    assert after._replace(ref=before.ref) == before


def test_dates_that_run_backwards_keep_the_order(repo):
    repo.commit("Start", {"package.json": package("jest")}, on="2025-06-01")
    repo.commit("Change", {"package.json": package("vitest")}, on="2020-01-01")
    came, went = Surveyed(repo.path).stack["Jest"].evidence
    assert came.at < went.at


def test_an_unrelated_commit_changes_no_claim(migrated):
    before = survey(migrated.path).claims
    migrated.commit("Explain", {"NOTES": ""})
    assert survey(migrated.path).claims == before


def test_uncommitted_changes_count(migrated):
    before = fingerprint(migrated.path)
    migrated.write({"package.json": package("mocha")})
    found = Surveyed(migrated.path)
    assert fingerprint(migrated.path) != before
    assert found.retired["Vitest"] == "Mocha"
    assert found.story("Vitest")[-1] == ("ends", "package.json")


def test_a_lock_file_that_is_being_remade_retires_nothing(migrated):
    migrated.commit("Lock", {"yarn.lock": ""})
    migrated.write({"yarn.lock": None})
    assert "Yarn" in Surveyed(migrated.path).used


def test_a_broken_version_changes_nothing(migrated):
    sound = package("vitest", scripts=SCRIPTS)
    migrated.commit("Break it", {"package.json": sound[:-5]})
    migrated.commit("Mend it", {"package.json": sound})
    migrated.write({"package.json": "<<<<<<< HEAD\n" + sound})
    found = Surveyed(migrated.path)
    assert [stance for stance, _ in found.story("Vitest")] == ["holds", "holds"]
    assert found.best()["test"] == "npm test"
    assert found.notices == ["package.json is malformed, so its last sound commit was read instead."]


def test_progress_reaches_its_total(migrated):
    told = []
    assert survey(migrated.path, lambda *pair: told.append(pair)).commits == 3
    assert told == [(0, 3), (3, 3)]


def test_facts_follow_the_branch_that_is_checked_out(migrated, cli):
    def states():
        cli.json("crystallize")
        return {fact["object"]: fact["state"] for fact in cli.json("facts", "--all")}

    assert states().items() >= {"Jest": "superseded", "Vitest": "verified", "npm test": "verified"}.items()
    assert "Vitest replaced Jest (2025-01)" in (migrated.path / "AGENTS.md").read_text()
    migrated.git("switch", "-qc", "old", "HEAD~2")
    assert states().items() >= {"Jest": "verified", "Vitest": "stale", "npm test": "stale"}.items()
    migrated.git("switch", "-q", "main")
    assert states().items() >= {"Jest": "superseded", "Vitest": "verified", "npm test": "verified"}.items()
