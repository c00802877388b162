import pytest
from support.surveys import Surveyed, package, pyproject, workflow

from rotulus.facts.code.tasks import Tasks

UV = {"pyproject.toml": pyproject("pytest", "ruff", "tox", "nox"), "uv.lock": ""}
GO = {"go.mod": "module shop\n"}
CARGO = {"Cargo.toml": '[package]\nname = "shop"\n'}
CHECKSTYLE = "<project><plugin><artifactId>maven-checkstyle-plugin</artifactId></plugin></project>"
MISE_LINT = {"mise-tasks/lint/_default": '#MISE depends=["lint:go"]\n', "mise-tasks/lint/go": "golangci-lint run\n"}
MIX = {"mix.exs": '[{:phoenix, "~> 1.7"}, {:credo, "~> 1.7", only: :dev}]', "lib/shop.ex": ""}
SWIFT = {"Package.swift": '.testTarget(name: "ShopTests")', "Sources/Shop.swift": ""}
FLUTTER = {"pubspec.yaml": "dependencies:\n  flutter:\n    sdk: flutter\n", "test/shop_test.dart": ""}
CMAKE = {"CMakeLists.txt": 'option(SHOP_TESTS "Build tests" OFF)\nenable_testing()\n', "src/shop.cpp": ""}
NOX = '@nox.session\ndef lint(session):\n    session.run("ruff", "check")\n'


def scripts(**named):
    return {"package.json": package(scripts={name.replace("_", ":"): body for name, body in named.items()})}


@pytest.fixture
def surveyed(repo):
    def run(files):
        repo.commit("Start", files)
        return Surveyed(repo.path)

    return run


@pytest.mark.parametrize(
    ("files", "purpose", "line"),
    [
        (UV, "install", "uv sync"),
        (UV, "test", "uv run pytest"),
        (UV, "lint", "uv run ruff check ."),
        (UV | workflow("ruff format --check"), "format", "uv run ruff format ."),
        (UV | workflow("uv sync --locked --all-extras"), "install", "uv sync --all-extras"),
        (UV | workflow("pytest tests/slow --junitxml=${{ env.OUT }}"), "test", "uv run pytest"),
        (UV | {"Makefile": "test:\n\tuv run pytest\n"}, "test", "make test"),
        (UV | {"justfile": "ruff:\n    uv run ruff check .\n"}, "lint", "just ruff"),
        (UV | {"Taskfile.yml": "tasks:\n  py:test:\n    cmds: [pytest]\n"}, "test", "task py:test"),
        (UV | {"tox.ini": "[testenv:typing]\ncommands = mypy\n"}, "typecheck", "uv run tox -e typing"),
        (UV | {".mise/tasks/test.sh": "#!/bin/sh\npytest\n"}, "test", "mise run test"),
        (GO | MISE_LINT, "lint", "mise run lint"),
        (UV | {"noxfile.py": NOX}, "lint", "uv run nox -s lint"),
        (UV | {"scripts/test.sh": "pytest\n"}, "test", "bash scripts/test.sh"),
        ({"pyproject.toml": pyproject("pytest"), "poetry.lock": ""}, "test", "poetry run pytest"),
        ({"requirements.txt": "django\n", "manage.py": ""}, "run", "python manage.py runserver"),
        ({"requirements.txt": "django\n"}, "install", "pip install -r requirements.txt"),
        (scripts(lint="eslint ."), "lint", "npm run lint"),
        (scripts(lint="eslint .") | {"pnpm-lock.yaml": ""}, "lint", "pnpm lint"),
        (scripts(test="bun test src") | {"bun.lock": ""}, "test", "bun run test"),
        (scripts(test="vitest"), "test", "npm test -- --run"),
        (scripts(test="jest --watch", test_ci="jest"), "test", "npm run test:ci"),
        (scripts(format="prettier --check .", format_fix="npm run format -- --write"), "format", "npm run format:fix"),
        (scripts(check="tsc --noEmit"), "typecheck", "npm run check"),
        (scripts(dev="vite"), "run", "npm run dev"),
        ({"pyproject.toml": pyproject(), "hatch.toml": "[envs.hatch-test]\n"}, "test", "hatch test"),
        ({"hatch.toml": '[envs.types.scripts]\ncheck = "mypy src"\n'}, "typecheck", "hatch run types:check"),
        (CARGO | workflow("cargo xtask clippy"), "lint", "cargo xtask clippy"),
        (GO, "test", "go test ./..."),
        (GO | {".golangci.yml": ""}, "lint", "golangci-lint run"),
        (CARGO, "test", "cargo test"),
        (CARGO | workflow("cargo clippy --locked -- -D warnings"), "lint", "cargo clippy -- -D warnings"),
        (UV | {"justfile": "sync v='':\n    uv sync {{ v }} --group docs\n"}, "install", "just sync"),
        (UV | {"Makefile": "setup:\n\tpoetry install --with dev\n"}, "install", "make setup"),
        ({"pom.xml": CHECKSTYLE}, "lint", "mvn checkstyle:check"),
        ({"pom.xml": "<project/>", "mvnw": ""}, "test", "./mvnw test"),
        ({"build.gradle": "", "gradlew": ""}, "build", "./gradlew build"),
        ({"Gemfile": 'gem "rspec"\n'}, "test", "bundle exec rspec"),
        ({"Gemfile": "", "Rakefile": "Rake::TestTask.new\n"}, "test", "bundle exec rake test"),
        ({"composer.json": '{"scripts": {"test": "phpunit"}}'}, "test", "composer test"),
        ({"Shop.sln": "", "Specs/Specs.csproj": '<PackageReference Include="NUnit" />'}, "test", "dotnet test"),
        ({"package.json": package("vitest", scripts={"test": "vitest -u || vitest"})}, "test", "npx vitest run"),
        (MIX, "test", "mix test"),
        (MIX, "lint", "mix credo"),
        (MIX | {"lib/shop_web/endpoint.ex": ""}, "run", "mix phx.server"),
        (SWIFT, "test", "swift test"),
        (SWIFT | {".swiftlint.yml": ""}, "lint", "swiftlint"),
        (SWIFT | {"Gemfile": "", "Rakefile": "task :test do\n  sh 'xcodebuild'\nend"}, "test", "bundle exec rake test"),
        (FLUTTER, "test", "flutter test"),
        (CMAKE, "test", "cmake -B build -DSHOP_TESTS=ON && cmake --build build && ctest --test-dir build"),
        (
            CMAKE | {"CMakeLists.txt": 'option(A_TEST "" ${TOP})\noption(A_GPU_TEST "" OFF)\ninclude(CTest)'},
            "test", "cmake -B build && cmake --build build && ctest --test-dir build",
        ),
        (FLUTTER | {"melos.yaml": ""}, "install", "melos bootstrap"),
        (CMAKE | {"Makefile": "test:\n\tctest\n"}, "test", "make test"),
        ({"meson.build": "", "shop.c": ""}, "build", "meson setup build && meson compile -C build"),
        ({"build.gradle.kts": "", "src/commonTest/kotlin/Shop.kt": ""}, "test", "gradle check"),
    ],
)  # fmt: skip
def test_the_best_command(surveyed, files, purpose, line):
    assert surveyed(files).best()[purpose] == line


@pytest.mark.parametrize(
    ("files", "purpose"),
    [
        (scripts(test='echo "Error: no test specified" && exit 1'), "test"),
        (scripts(dev="tsc --watch"), "run"),
        (scripts(build="tsc && npm publish"), "build"),
        (GO | {"Makefile": "install:\n\tgo install .\n"}, "install"),
        ({"justfile": "test name:\n    pytest -k {{name}}\n"}, "test"),
        ({"docs/Makefile": "build:\n\tsphinx-build . out\n"}, "build"),
        (UV, "format"),
        ({"shop/__init__.py": "", "shop/setup.py": ""}, "install"),
        (scripts(start="cd website && npm start"), "run"),
        (UV | {"Makefile": "dev:\n\tuv sync\n\tuv run maturin develop\n"}, "run"),
        (MIX, "run"),
        ({"pubspec.yaml": "", "cart/test/cart_test.dart": ""}, "test"),
        (FLUTTER | {"android/build.gradle": ""}, "build"),
        (SWIFT | {"Package.swift": "platforms: [.iOS(.v15)]"}, "build"),
        (CMAKE | {"setup.py": "", "shop.py": ""}, "build"),
    ],
)
def test_what_only_looks_like_a_command(surveyed, files, purpose):
    assert purpose not in {claim.predicate for claim in surveyed(files).commands}


def test_a_command_has_its_text_and_witnesses(surveyed):
    found = surveyed(GO | {"Makefile": "test: build\n\tgo test ./...\n"} | workflow("make test"))
    [wrapper] = (claim for claim in found.commands if claim.predicate == "test")
    assert wrapper.text == "Run the tests with `make test`."
    assert [(item.ref, item.quote) for item in wrapper.evidence] == [
        ("Makefile", "test: build"),
        (".github/workflows/ci.yml", "- run: make test"),
    ]


def test_each_part_of_a_monorepo_has_commands_that_run_from_the_root(surveyed):
    api = {f"api/{path}": text for path, text in UV.items()} | {"api/app.py": ""}
    web = {"web app/package.json": package(scripts={"test": "jest"}), "web app/yarn.lock": "", "web app/app.ts": ""}
    found = surveyed(api | web)
    assert found.best("api")["test"] == "cd api && uv run pytest"
    assert found.best("web app")["test"] == "cd 'web app' && yarn test"


def test_a_workspace_is_served_from_its_root(surveyed):
    members = {f"packages/{name}/package.json": package(scripts={"test": "jest", "build": "tsc"}) for name in "ab"}
    root = scripts(test="jest") | {"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [packages/*]"}
    found = surveyed(root | members | {"packages/a/index.ts": ""})
    assert found.best() == {"install": "pnpm install", "test": "pnpm test", "build": "pnpm -r build"}
    assert found.best("packages/a") == {}


def test_a_workspace_is_not_told_to_run_scripts_that_watch(surveyed):
    members = {f"packages/{name}/package.json": package(scripts={"test": "vitest"}) for name in "ab"}
    root = {"package.json": package(), "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [packages/*]"}
    assert "test" not in surveyed(root | members | {"packages/a/index.ts": ""}).best()


@pytest.mark.parametrize(("count", "kept"), [(2, 2), (3, 0)])
def test_what_many_parts_repeat_of_the_root_is_left_out(surveyed, count, kept):
    member = package(scripts={"lint": "eslint .", "dev": "vite"})
    members = {f"packages/p{number}/package.json": member for number in range(count)}
    root = scripts(lint="eslint .") | {"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [packages/*]"}
    found = surveyed(root | members | {"index.ts": ""})
    of_parts = [claim.predicate for claim in found.commands if claim.scope]
    assert (of_parts.count("lint"), of_parts.count("run"), found.best()["lint"]) == (kept, count, "pnpm lint")


def test_a_file_that_is_named_like_an_ending_is_no_source(surveyed):
    found = surveyed(UV | {"shop.py": "", "tasks/lint/go": "", "tasks/lint/rs": "", "py": ""})
    assert "Python" in found.used and not {"Go", "Rust"} & found.used


@pytest.mark.parametrize(("scripts_count", "lines"), [(0, {"uv run pytest"}), (5, {"uv run pytest", "npm test"})])
def test_a_second_language_has_commands_if_it_is_a_large_share(surveyed, scripts_count, lines):
    sources = {f"shop/{n}.py": "" for n in range(10)} | {f"ui/{n}.js": "" for n in range(scripts_count)}
    found = surveyed(UV | scripts(test="jest") | sources)
    assert {claim.object for claim in found.commands if claim.predicate == "test" and claim.salience >= 0.9} == lines


def test_nothing_that_is_read_is_run(surveyed, repo):
    found = surveyed({"Makefile": "X := $(shell touch ran)\ntest:\n\ttouch ran\n", "setup.py": "open('ran', 'w')"})
    assert found.best()["test"] == "make test"
    assert not (repo.path / "ran").exists()


def test_a_name_that_a_shell_would_expand_makes_no_command(surveyed):
    found = surveyed({"$(touch ran)/go.mod": "module shop\n", **scripts(**{"lint;id": "eslint ."})})
    assert [claim.object for claim in found.commands] == ["npm install"]


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("make seed", True),
        ("make gone", False),
        ("npm run build -- --fast", True),
        ("cd web && pnpm run gone", False),
        ("pnpm vitest", None),
        ("pytest -x", None),
    ],
)
def test_whether_a_command_line_still_has_its_task(repo, command, verdict):
    repo.write({"Makefile": "seed:\n\t./seed\n", "web/package.json": package(scripts={"build": "tsc"})})
    assert Tasks(repo.path).defines(command) is verdict


@pytest.mark.parametrize(
    ("build", "has_tests"),
    [
        ("test {\n    useJUnitPlatform()\n    enabled = false\n}\n", False),
        ("tasks.named('test') {\n    testLogging { events 'failed' }\n    enabled = false\n}\n", False),
        ("tasks.withType<Test> { enabled = false }\n", False),
        ("test.enabled = false\n", False),
        ("test {\n    // enabled = false\n    reports { html.enabled = false }\n}\njar { enabled = false }\n", True),
    ],
)
def test_a_gradle_test_task_that_is_off_is_no_command(surveyed, build, has_tests):
    found = surveyed({"build.gradle": build, "src/main/java/A.java": ""})
    assert any(claim.predicate == "test" for claim in found.claims) is has_tests


def test_the_go_module_that_ci_builds_gets_the_commands(surveyed):
    ci = "jobs:\n  a:\n    steps:\n      - run: go test ./...\n        working-directory: app\n"
    files = {"go.mod": "module old", "doc.go": "", "app/go.mod": "module app", "app/a.go": "", "app/b.go": ""}
    found = surveyed(files | {".github/workflows/ci.yml": ci})
    assert {claim.scope for claim in found.claims if claim.kind == "command"} == {"app"}
