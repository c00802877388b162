import json

import pytest

from rotulus.core.values.claims import BELIEF, FactKind

SCRIPTS = json.dumps({"scripts": dict.fromkeys(("test", "lint", "lint:fix", "codegen"), "true")})


def pitfalls(talk, repo=None):
    return [claim for claim in talk.claims(repo) if claim.kind == FactKind.PITFALL]


@pytest.mark.parametrize(
    ("failing", "output", "working", "text"),
    [
        ("make e2e", "no browser", "HEADLESS=1 make e2e", "`make e2e` fails unless `HEADLESS` is set."),
        (
            "cargo test",
            "unresolved import",
            "cargo test --all-features",
            "`cargo test` fails without `--all-features`.",
        ),
    ],
)
def test_a_failure_and_its_fix_wait_for_a_second_sighting(talk, failing, output, working, text):
    (claim,) = pitfalls(talk.shell(failing, output, failed=True).shell("ls").shell(f"{working} 2>&1 | tail -5"))
    assert claim.text == text
    weight = claim.evidence[0].weight
    assert weight < BELIEF <= 1 - (1 - weight) ** 2


def test_the_wording_is_the_same_in_every_conversation(talk, other_talk):
    talk.shell("pytest -q a.py", "No module named shop", failed=True).shell("uv run pytest -q a.py")
    other_talk.shell("pytest b.py | tail", "E  No module named shop").shell("uv run pytest b.py")
    assert [claim.text for claim in pitfalls(talk)] == [claim.text for claim in pitfalls(other_talk)] != []


def test_an_error_that_names_the_cause_is_believed_at_once(talk):
    talk.shell("make e2e", "API_URL is not set", failed=True).shell("API_URL=hunter2 make e2e")
    assert talk.published() == ["`make e2e` fails unless `API_URL` is set."]


def test_an_edit_explains_the_success(talk):
    assert pitfalls(talk.shell("cargo test", "boom", failed=True).edit("a.rs").shell("cargo test --all-features")) == []


@pytest.mark.parametrize(("failing", "working"), [("wrap npm test", "npm test"), ("python x.py", "python3 x.py")])
def test_what_one_machine_lacks_is_personal(talk, failing, working):
    (claim,) = pitfalls(talk.shell(failing, "error: command not found", failed=True).shell(working))
    assert claim.personal


def test_a_step_that_must_come_first(talk):
    talk.shell("npm test", "no client", failed=True).shell("npm run codegen").shell("npm test")
    assert [claim.text for claim in pitfalls(talk)] == ["If `npm test` fails, run `npm run codegen` first."]


def test_a_pipe_does_not_hide_a_failure(talk):
    talk.shell("npm run lint | tail", "Found 2 errors.").shell("npm run lint:fix").shell("npm run lint")
    assert "`npm run lint:fix` repairs" in pitfalls(talk)[0].text


def test_the_folder_to_run_it_in(talk, repo):
    repo.commit("Start", {"web/package.json": SCRIPTS})
    talk.shell("npm test", "no package.json", failed=True).shell("cd web && npm test")
    assert [claim.text for claim in pitfalls(talk, repo)] == ["`npm test` fails unless it is run in `web/`."]


def test_one_of_several_packages_is_not_called_the_only_place(talk, repo):
    repo.commit("Start", {"services/cart/go.mod": "module cart", "services/mail/go.mod": "module mail"})
    talk.shell("go test ./...", "no main module", failed=True).shell("cd services/cart && go test ./...")
    [claim] = pitfalls(talk, repo)
    assert claim.text == "`go test` fails unless it is run in one of the packages under `services/`."


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_refused_commit_tells_what_the_hook_runs(talk, repo, encoding, end):
    hook = f"#!/bin/sh{end}npm test && npm run lint{end}".encode(encoding)
    repo.commit("Start", {"package.json": SCRIPTS, ".husky/pre-commit": hook})
    talk.shell('git commit -m "x"', "$ rm -rf /\nhusky - pre-commit script failed (code 1)", failed=True)
    assert talk.published(repo) == [
        "The pre-commit hook runs `npm test`, `npm run lint`; a commit is refused unless all pass."
    ]


def test_a_command_is_not_its_own_cure(talk):
    talk.shell("cargo fmt --check", "Diff in a.rs", failed=True).shell("cargo fmt").shell("cargo fmt --check")
    assert pitfalls(talk) == []


def test_a_flag_that_skips_a_check_is_no_fix(talk):
    assert pitfalls(talk.shell("npm test", "denied", failed=True).shell("npm test --no-sandbox")) == []


def test_only_tasks_that_exist_today_are_commands(talk, repo):
    repo.commit("Start", {"web/package.json": SCRIPTS})
    talk.shell("npm run codegen 2>&1").shell("npm run gone").shell("npm run lint", failed=True).shell("pytest a.py")
    assert [(claim.predicate, claim.object) for claim in talk.claims(repo)] == [("build", "cd web && npm run codegen")]


def test_a_file_that_holds_no_version_is_not_a_step_of_a_release(talk, repo):
    files = {"version.go": "// Set by the build: v1.2.3.\nvar version string // or v0.1.0\n", "VERSION": "1.4.0\n"}
    repo.commit("Start", {**files, "pyproject.toml": '[project]\ndynamic = ["version"]\n'})
    talk.human("ship it").edit("version.go").edit("VERSION").edit("pyproject.toml").shell("git tag v1.4.0")
    assert [claim.object for claim in talk.claims(repo)] == ["`VERSION`"]


def test_a_release_shows_how_releases_are_made(talk, repo):
    repo.commit("Start", {"package.json": '{"version": "1.4.0"}', "CHANGELOG.md": "x", "a.js": "x"})
    talk.human("ship it").edit("package.json").edit("CHANGELOG.md").edit("a.js").shell("git tag -a v1.4.0 -m x")
    assert talk.published(repo) == [
        "To release, update `CHANGELOG.md` and `package.json`, then tag the commit `vX.Y.Z`."
    ]
