import pytest
from support.surveys import Surveyed, package, pyproject, workflow

from rotulus.core.values.claims import INCIDENTAL
from rotulus.core.values.time import iso


def test_a_replacement_has_its_successor_date_and_commit(repo):
    first = repo.commit("Start", {"package.json": package("jest")})
    switch = repo.commit("Move from Jest to Vitest", {"package.json": package("vitest")}, on="2025-03-04")
    found = Surveyed(repo.path)
    assert found.retired == {"Jest": "Vitest"}
    assert found.story("Jest") == [("holds", first[:7]), ("ends", switch[:7])]
    assert found.story("Vitest") == [("holds", switch[:7]), ("holds", "package.json")]
    ending = found.stack["Jest"].evidence[-1]
    assert (iso(ending.at), ending.quote) == ("2025-03-04T12:00:00Z", "Move from Jest to Vitest")
    assert found.stack["Vitest"].text == "Tests are run with Vitest."


def test_a_subject_about_something_else_is_not_quoted(repo):
    repo.commit("Start", {"package.json": package("jest")})
    repo.commit("Fix the login form", {"package.json": package("vitest")})
    found = Surveyed(repo.path)
    assert found.retired == {"Jest": "Vitest"}
    assert found.stack["Jest"].evidence[-1].quote == '"jest": "^1.0.0"'


def test_a_subject_alone_changes_nothing(repo):
    repo.commit("Start", {"package.json": package("jest")})
    repo.commit("Replace Jest with Vitest", {"TODO": "some day"})
    found = Surveyed(repo.path)
    assert "Jest" in found.used
    assert "Vitest" not in found.stack


@pytest.mark.parametrize(
    "subject", ["Migrate from SQLite to PostgreSQL", "Replace sqlite with postgres", "Use Postgres instead of SQLite"]
)
def test_a_subject_names_a_predecessor_that_no_manifest_shows(repo, subject):
    repo.commit("Start", {"pyproject.toml": pyproject()})
    repo.commit(subject, {"pyproject.toml": pyproject(needs=["psycopg", "redis"])})
    found = Surveyed(repo.path)
    assert found.retired == {"SQLite": "PostgreSQL"}
    assert {"PostgreSQL", "Redis"} <= found.key


def test_a_subject_pairs_ordinary_dependencies(repo):
    repo.commit("Start", {"package.json": package("chalk", "left-pad")})
    repo.commit("Replace chalk with picocolors", {"package.json": package("picocolors", "mri")})
    found = Surveyed(repo.path)
    assert found.retired == {"chalk": "picocolors", "left-pad": ""}
    assert found.stack["mri"].salience < 0.5


@pytest.mark.parametrize("successor", [(), ("biome",)])
def test_a_config_file_lingers_after_its_tool_left(repo, successor):
    repo.commit("Start", {"package.json": package("eslint"), ".eslintrc.json": "{}"})
    repo.commit("Tidy", {"package.json": package(*(f"@biomejs/{name}" for name in successor))})
    assert Surveyed(repo.path).retired == {"ESLint": "Biome" if successor else ""}


def test_settings_alone_yield_to_an_installed_rival(repo):
    repo.commit("Start", {"pyproject.toml": pyproject("ruff", more="[tool.black]\n[tool.mypy]\n"), ".flake8": ""})
    found = Surveyed(repo.path)
    assert {"Ruff", "mypy"} <= found.used
    assert not {"Black", "Flake8"} & found.used


def test_a_task_lingers_after_its_tool_left(repo):
    repo.commit("Start", {"pyproject.toml": pyproject("flake8"), "Makefile": "lint:\n\tflake8 shop\n"})
    repo.commit("Faster linting", {"pyproject.toml": pyproject("ruff")})
    found = Surveyed(repo.path)
    assert found.retired == {"Flake8": "Ruff"}
    assert found.best()["lint"] == "ruff check ."


def test_a_step_lingers_after_its_task_file_left(repo):
    repo.commit("Start", {"noxfile.py": "import nox\n", **workflow("nox -s tests")})
    repo.commit("Simplify", {"noxfile.py": None, "tox.ini": "[tox]\n"})
    assert Surveyed(repo.path).retired == {"nox": "tox"}


def test_a_shared_configuration_keeps_its_tool(repo):
    repo.commit("Start", {"package.json": package("eslint"), "eslint.config.js": ""})
    repo.commit("Share the rules", {"package.json": package("@acme/eslint-config")})
    assert "ESLint" in Surveyed(repo.path).used


def test_settings_that_move_into_pyproject_end_nothing(repo):
    first = repo.commit("Start", {"pyproject.toml": pyproject(), "mypy.ini": "[mypy]\n"})
    repo.commit("Remove mypy.ini", {"pyproject.toml": pyproject(more="[tool.mypy]\n"), "mypy.ini": None})
    assert Surveyed(repo.path).story("mypy") == [("holds", first[:7]), ("holds", "pyproject.toml")]


def test_a_tool_leaves_and_returns(repo):
    for tools in (["black"], [], ["black"]):
        repo.commit("Change", {"pyproject.toml": pyproject(*tools)})
    found = Surveyed(repo.path)
    assert [stance for stance, _ in found.story("Black")] == ["holds", "ends", "holds", "holds"]


def test_a_second_linter_joins_the_first(repo):
    repo.commit("Start", {"package.json": package("eslint")})
    repo.commit("Switch to Oxlint", {"package.json": package("eslint", "oxlint")})
    found = Surveyed(repo.path)
    assert {"ESLint", "Oxlint"} <= found.used
    assert not found.retired


def test_a_tool_of_another_job_is_no_successor(repo):
    repo.commit("Start", {"pyproject.toml": pyproject("isort", needs=["pymongo"])})
    repo.commit("Change", {"pyproject.toml": pyproject("black", needs=["redis"])})
    assert Surveyed(repo.path).retired == {"isort": "", "MongoDB": "", "pymongo": ""}


def test_a_successor_may_come_long_before_the_old_tool_leaves(repo):
    repo.commit("Start", {".travis.yml": "script: make\n"})
    repo.commit("More checks", workflow("make"), on="2025-02-01")
    repo.commit("Tidy", {".travis.yml": None}, on="2026-02-01")
    assert Surveyed(repo.path).retired == {"Travis CI": "GitHub Actions"}


@pytest.mark.parametrize(
    ("path", "before", "after", "name"),
    [
        ("go.mod", "require go.uber.org/zap v1\n", "require go.uber.org/zap v1 // indirect\n", "zap"),
        ("requirements.txt", "click==8.0\n    # via -r requirements.in\n", "click==8.0\n    # via flask\n", "Click"),
        ("requirements.txt", "click\n", "certifi==1\nclick==8.0\nidna==3\nMarkupSafe==2\n", "Click"),
    ],
)  # fmt: skip
def test_a_transitive_dependency_does_not_keep_the_old_name(repo, path, before, after, name):
    repo.commit("Start", {path: before})
    repo.commit("Change", {path: after})
    assert name in Surveyed(repo.path).retired


def test_lock_files_name_only_their_manager(repo):
    repo.commit("Start", {"package.json": package("vitest"), "yarn.lock": 'jest@^29:\n  version "29.0.0"\n'})
    assert Surveyed(repo.path).used == {"Vitest", "Yarn"}


@pytest.mark.parametrize(
    "folder", ["examples/blog", "tests/fixtures/old", "test/app", "vendor/lib", "third_party/x", "testdata", "docs"]
)
def test_other_peoples_manifests_do_not_count(repo, folder):
    theirs = package("jest", dependencies={"express": "4"}, scripts={"test": "jest"})
    repo.commit("Start", {"go.mod": "module shop\n", f"{folder}/package.json": theirs, f"{folder}/yarn.lock": ""})
    found = Surveyed(repo.path)
    assert found.stack.keys() == {"Go", "Go modules"}
    assert {claim.scope for claim in found.commands} == {""}


def test_a_lock_file_lingers_after_its_manager_left(repo):
    repo.commit("Start", {"pyproject.toml": pyproject(), "poetry.lock": "1"})
    repo.commit("Faster installs", {"uv.lock": "1"})
    found = Surveyed(repo.path)
    assert found.retired == {"Poetry": "uv"}
    assert found.best()["install"] == "uv sync"


def test_a_pinned_manager_outranks_a_stray_lock_file(repo):
    repo.commit("Start", {"package.json": package(packageManager="pnpm@9.0.0"), "pnpm-lock.yaml": ""})
    repo.commit("Oops", {"package-lock.json": "{}"})
    assert Surveyed(repo.path).used == {"pnpm"}


def test_managers_that_ci_only_tries_are_not_the_projects(repo):
    repo.commit("Start", {"package.json": package(), **workflow("npm ci", "pnpm install", "yarn install", "uvx twine")})
    assert Surveyed(repo.path).used == {"npm", "GitHub Actions"}


def test_a_monorepo_keeps_a_tool_until_its_last_package_drops_it(repo):
    web = package("jest", name="web", dependencies={"core": "1.0.0"})
    files = {"packages/web/package.json": web, "packages/core/package.json": package("jest", name="core")}
    repo.commit("Start", {"package.json": package(workspaces=["packages/*"]), **files})
    repo.commit("One", {"packages/web/package.json": web.replace("jest", "vitest")})
    assert Surveyed(repo.path).used == {"Jest", "Vitest", "npm"}
    repo.commit("Two", {"packages/core/package.json": package("vitest", name="core")})
    assert Surveyed(repo.path).retired == {"Jest": "Vitest"}


def test_a_framework_that_only_tests_need_is_not_key(repo):
    repo.commit("Start", {"package.json": package("express", dependencies={"react": "19"}), "src/app.tsx": ""})
    found = Surveyed(repo.path)
    assert "Express" in found.used
    assert found.key == {"TypeScript", "React", "npm"}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"setup.py": "setup(install_requires=['Flask>=2'])"}, {"Python", "Flask"}),
        ({"setup.cfg": "[options]\ninstall_requires =\n    django\n"}, {"Django"}),
        ({"Pipfile": '[packages]\nfastapi = "*"\n'}, {"Pipenv", "FastAPI"}),
        ({"environment.yml": "dependencies:\n  - numpy=2\n"}, {"Conda", "NumPy"}),
        ({"tox.toml": '[env.lint]\ndeps = ["ruff"]\n'}, {"tox", "Ruff"}),
        ({"deno.json": '{"imports": {"hono": "npm:hono@4"}}'}, {"Deno", "Hono"}),
        ({"go.mod": "module shop\nrequire (\n\tgithub.com/jackc/pgx/v5 v5.0.0\n)\n"}, {"Go", "PostgreSQL"}),
        ({"Cargo.toml": '[dependencies]\nsqlx = { features = ["sqlite"] }\n'}, {"Rust", "SQLx", "SQLite"}),
        ({"pom.xml": "<dependency><groupId>junit</groupId><artifactId>junit</artifactId></dependency>"}, {"JUnit"}),
        ({"build.gradle.kts": 'plugins {\n  id("org.springframework.boot")\n}\n'}, {"Gradle", "Spring Boot"}),
        ({"build.xml": "<project><javac/></project>"}, {"Ant"}),
        ({"Gemfile": 'gem "rails"\ngem "pg"\n'}, {"Bundler", "Rails", "PostgreSQL"}),
        ({"composer.json": '{"require": {"laravel/framework": "^11"}}'}, {"Composer", "Laravel"}),
        ({"tests/Shop.Tests/Shop.Tests.csproj": '<PackageReference Include="xunit" />'}, {".NET", "xUnit"}),
        ({"compose.yaml": "services:\n  db:\n    image: postgres:16\n"}, {"Docker Compose", "PostgreSQL"}),
        ({".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: ruff-format\n"}, {"pre-commit", "Ruff"}),
        ({".gitlab-ci.yml": "lint:\n  script:\n    - cargo clippy\n"}, {"GitLab CI", "Clippy"}),
    ],
)  # fmt: skip
def test_every_kind_of_file_is_read(repo, files, names):
    repo.commit("Start", files)
    assert names <= Surveyed(repo.path).used


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends_make_no_difference(repo, encoding):
    files = {"pyproject.toml": "# café\n" + pyproject("pytest"), "Makefile": "test:\n\tpytest\n"}
    repo.commit("Start", {path: text.replace("\n", "\r\n").encode(encoding) for path, text in files.items()})
    found = Surveyed(repo.path)
    assert (found.used, found.best()["test"], found.notices) == ({"Python", "pip", "pytest", "Make"}, "make test", [])


@pytest.mark.parametrize(
    ("task", "settings", "gone"),
    [("ruff format .", "", True), ("ruff check .", "", False), ("ruff format .", "[tool.black]\n", False)],
)
def test_an_installed_formatter_is_gone_once_a_rival_is_run_in_its_place(repo, task, settings, gone):
    repo.commit("Start", {"pyproject.toml": pyproject("black"), "Makefile": "fmt:\n\tblack .\n"})
    later = {"pyproject.toml": pyproject("black", "ruff", more=settings), "Makefile": f"fmt:\n\t{task}\n"}
    repo.commit("Tidy", later)
    assert Surveyed(repo.path).retired == ({"Black": "Ruff"} if gone else {})


def test_a_packages_config_is_left_over_once_its_project_lists_packages(repo):
    listing = '<packages><package id="Moq" /><package id="xunit" /></packages>'
    repo.commit("Start", {"Shop/Shop.csproj": "<Project />", "Shop/packages.config": listing})
    assert "Moq" in Surveyed(repo.path).used
    repo.commit("Tidy", {"Shop/Shop.csproj": '<Project><PackageReference Include="xunit" /></Project>'})
    found = Surveyed(repo.path)
    assert "Moq" in found.retired
    assert "xUnit" in found.used


def test_a_test_projects_packages_config_is_read(repo):
    repo.commit("Start", {"test/Shop.Tests/packages.config": '<packages><package id="NUnit" /></packages>'})
    assert "NUnit" in Surveyed(repo.path).used


def test_an_application_that_tries_out_the_gem_is_not_the_product(repo):
    trial = {"trial/Gemfile": 'gem "railties"\ngem "shop", path: ".."\n', "trial/config/application.rb": ""}
    repo.commit("Start", {"shop.gemspec": 's.add_dependency "redis-client"\n', "lib/shop.rb": "", **trial})
    found = Surveyed(repo.path)
    assert found.key == {"Ruby", "Redis"}
    assert not found.best("trial")


def test_helper_scripts_do_not_make_a_language(repo):
    sources = dict.fromkeys(("src/a.rs", "src/b.rs", "src/c.rs", "scripts/plot.py"), "")
    repo.commit("Start", {"Cargo.toml": '[package]\nname = "shop"\n', **sources})
    assert Surveyed(repo.path).key == {"Rust"}


def test_a_ci_service_that_nobody_has_touched_for_years_gets_no_line(repo):
    repo.commit("Start", {".travis.yml": "script: make\n"}, on="2019-01-01")
    repo.commit("Try another", workflow("make"), on="2019-06-01")
    assert Surveyed(repo.path).key == {"Travis CI", "GitHub Actions"}
    repo.commit("Test more", workflow("make", "make test"), on="2024-01-01")
    assert Surveyed(repo.path).key == {"GitHub Actions"}


def test_a_service_that_holds_the_data_is_part_of_the_stack_and_another_is_not(repo):
    repo.commit("Start", {"package.json": package(dependencies={"@supabase/supabase-js": "2", "stripe": "1"})})
    assert {"Supabase", "Stripe"} & Surveyed(repo.path).key == {"Supabase"}


@pytest.mark.parametrize(("source", "kept"), [("let a", False), ("import browser from 'puppeteer'", True)])
def test_a_tool_that_is_only_installed_beside_a_rival_is_left_over(repo, source, kept):
    manifest = package("puppeteer", "@playwright/test", "prettier", scripts={"e2e": "playwright test"})
    repo.commit("Start", {"package.json": manifest, "index.js": source})
    stack = Surveyed(repo.path).stack
    assert (stack["Puppeteer"].salience > INCIDENTAL) is kept
    assert min(stack["Playwright"].salience, stack["Prettier"].salience) > INCIDENTAL
