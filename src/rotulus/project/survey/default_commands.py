"""The usual commands of each ecosystem, for the tools that a part really has."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator

from rotulus.core.text.names import entity_key
from rotulus.facts.code.file_versions import is_opened
from rotulus.facts.code.paths import Format, join
from rotulus.project.survey.part import CommandOption, Part
from rotulus.project.survey.usage import FileSign

USUAL = 60
_STEP = 4  # between one usual way and the next: more than mentions in CI or a guide can make up
_NATIVE_LEAD_MIN = 4  # times as many files in C and C++ as in the language of any manifest
_HOOKS = {"format": "ruff-format|black", "typecheck": "mypy|pyright"}
_DEVELOPMENT_EXTRAS = ("dev", "develop", "development", "test", "tests", "testing")
_GRADLE_TEST_TASK = r"""(?m)^(?:tasks\.)?(?:test|(?:named|getByName|withType)\W+(?:Test\W+)?[Tt]est["')>]*)"""
_GRADLE_TESTS_OFF = re.compile(
    _GRADLE_TEST_TASK + r"(?:\.configureEach)?(?:\.|\s*\{(?:[^{}]|\{[^{}]*\})*?(?<![.\w]))"
    r"(?:(?:enabled|isEnabled) *=? *false|onlyIf *\{ *false)"
)
_MAVEN_TESTS_OFF = re.compile(r"<(?:skipTests|maven\.test\.skip)>true<")
# A purpose, a command line, and the tool that it needs, if any. The first of a purpose is the best.
_Usual = Iterator[tuple[str, str, str]]


def default_options(part: Part) -> Iterator[CommandOption]:
    for ecosystem, manifest in part.manifests.items():
        ranks: Counter[str] = Counter()
        for purpose, line, tool in _ECOSYSTEMS[ecosystem](part):
            file_sign = _file_sign(part, tool, ecosystem) if tool else None
            if file_sign or not tool:
                path, needle = (file_sign.path, file_sign.sign.needle) if file_sign else (manifest, "")
                yield CommandOption(purpose, line, USUAL - _STEP * ranks[purpose], path, needle, ecosystem)
                ranks[purpose] += 1
    yield from _native_offers(part)
    hooks, settings = part.uses("prek") or part.uses("pre-commit"), part.has(".pre-commit-config.yaml")
    if hooks and settings:
        run = f"{part.python(hooks.sign.entity.name)} run"
        yield CommandOption("lint", f"{run} --all-files", USUAL - _STEP - 1, settings)
        for purpose, pattern in _HOOKS.items():
            if hook := re.search(rf"(?m)^[ -]+(id: ({pattern}))\s*$", part.tree.text(settings) or ""):
                yield CommandOption(purpose, f"{run} {hook[2]} --all-files", USUAL - 2 * _STEP, settings, hook[1], "py")
    if part.named(r"(docker-)?compose\.ya?ml"):
        path = part.has(part.named(r"(docker-)?compose\.ya?ml")[0])
        if re.search(r"(?m)^\s+build:", part.tree.text(path) or "") and "ports:" in (part.tree.text(path) or ""):
            yield CommandOption("run", "docker compose up", USUAL - 10, path, "build:")


def _file_sign(part: Part, tool: str, ecosystem: str) -> FileSign | None:
    if ecosystem in ("jvm", "net", "rs"):  # one command at the top builds every module below it
        key = entity_key(tool)
        return part.uses(tool) or (part.usage.best[key] if key in part.usage.since else None)
    if ecosystem in ("go", "swift") or tool == "pytest":
        return part.uses(tool)
    return part.installs(tool) or (None if part.has(".pre-commit-config.yaml") else part.uses(tool))


def _python(part: Part) -> _Usual:
    project, run = part.text("pyproject.toml"), part.python
    if install := _python_install(part):
        yield "install", install, ""
    hatch = project + part.text("hatch.toml")
    if "envs.hatch-test" in hatch:
        yield "test", "hatch test", ""
    if "envs.hatch-static-analysis" in hatch:
        yield "lint", "hatch fmt --check", ""
        yield "format", "hatch fmt", ""
    yield "test", run("pytest"), "pytest"
    if part.has("manage.py"):
        yield "test", f"{run('python')} manage.py test", ""
        yield "run", f"{run('python')} manage.py runserver", ""
    if part.uses("tox"):
        yield "test", run("tox"), ""
    yield "lint", f"{run('ruff')} check .", "Ruff"
    yield "lint", run("flake8"), "Flake8"
    if _formats_with_ruff(part):
        yield "format", f"{run('ruff')} format .", "Ruff"
    yield "format", f"{run('black')} .", "Black"
    settings = project + part.text("setup.cfg") + part.text("mypy.ini")
    listed = re.search(r"(?m)^\[(tool\.)?mypy\]\n([^\[\n].*\n|\n)*?(files|packages|modules) *=", settings)
    yield "typecheck", run("mypy") + ("" if listed else " src" if part.tree.sources_in(_src(part)) else " ."), "mypy"
    for checker, words in (("pyright", ""), ("basedpyright", ""), ("ty", " check"), ("pyrefly", " check")):
        yield "typecheck", run(checker) + words, checker
    is_package = "[build-system]" in project and not re.search(r"package(-mode)? *= *false", project)
    if is_package and part.manager("py") in ("uv", "Poetry", "PDM"):
        yield "build", f"{part.manager('py').lower()} build", ""


def _formats_with_ruff(part: Part) -> bool:
    """Many projects only lint with Ruff, and its formatter would rewrite all their files."""
    kinds = part.tree.kinds.items()
    texts = (part.tree.text(path) or "" for path, kind in kinds if is_opened(kind) or kind.format == Format.GUIDE)
    return any(re.search(r"ruff[-. ]format", text) for text in texts) or any(
        "[format]" in part.text(name) for name in ("ruff.toml", ".ruff.toml")
    )


def _src(part: Part) -> str:
    return f"{part.folder}/src".lstrip("/")


def _python_install(part: Part) -> str:
    project, manager = part.text("pyproject.toml"), part.manager("py")
    section = re.search(r"(?ms)^\[project\.optional-dependencies\]$(.*?)(?=^\[[a-z]|\Z)", project)
    declared = (section[1] if section else "") + part.text("setup.cfg").partition("[options.extras_require]")[2]
    declared += part.text("setup.py").partition("extras_require")[2]
    extras = [name for name in _DEVELOPMENT_EXTRAS if re.search(rf"""(?m)(^|['"]){name}['"]?\s*[=:]""", declared)]
    if manager == "uv" and project:
        return "uv sync" + "".join(f" --extra {name}" for name in extras)
    if manager in ("Poetry", "PDM", "Pipenv", "Rye", "Pixi"):
        return {"Pipenv": "pipenv install --dev", "Rye": "rye sync"}.get(manager, f"{manager.lower()} install")
    return _pip_install(part, project, extras)


def _pip_install(part: Part, project: str, extras: list[str]) -> str:
    """`project` is the text of pyproject.toml, and `extras` are its extras for development."""
    files = [f"requirements{joint}{name}.txt" for name in (*_DEVELOPMENT_EXTRAS, "local") for joint in "-_/"]
    development = next(
        (name for name in (*files, "dev-requirements.txt", "test-requirements.txt") if part.has(name)), ""
    )
    is_package = bool(re.search(r"(?m)^\[project\]", project) or part.has("setup.py"))
    words = []
    if is_package:
        words.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
    if part.has("requirements.txt") and "requirements.txt" not in part.text(development) and not extras:
        words.append("-r requirements.txt")
    if development and not extras:
        words.append(f"-r {development}")
    elif not extras and re.search(r"(?ms)^\[dependency-groups\]$.*?^dev *=", project):
        words.append("--group dev")
    return " ".join(["pip install", *words]) if words else ""


def _javascript(part: Part) -> _Usual:
    manager = (part.manager("js") or "npm").lower()
    if manager == "deno" or not part.has("package.json"):
        yield from (
            (purpose, f"deno {word}", "") for purpose, word in (("test", "test"), ("lint", "lint"), ("format", "fmt"))
        )
        return
    manager = manager if manager in ("pnpm", "yarn", "bun") else "npm"
    run = {"npm": "npx", "pnpm": "pnpm exec", "bun": "bunx"}.get(manager, manager)
    yield "install", f"{manager} install", ""
    yield "test", f"{run} vitest run", "Vitest"
    yield "test", f"{run} jest", "Jest"
    if manager == "bun" and any(".test." in path for path in part.tree.sources_in(part.folder)):
        yield "test", "bun test", ""
    yield "lint", f"{run} biome check .", "Biome"
    if part.named(r"\.eslintrc.*|eslint\.config\..*"):
        yield "lint", f"{run} eslint .", "ESLint"
    if part.named(r"\.prettierrc.*|prettier\.config\..*"):
        yield "format", f"{run} prettier --write .", "Prettier"
    yield "format", f"{run} biome format --write .", "Biome"
    settings = part.text("tsconfig.json")
    if settings and '"references"' not in settings and not is_workspace(part, "js") and not part.uses("Vue"):
        yield "typecheck", f"{run} tsc --noEmit", "TypeScript"


def _go(part: Part) -> _Usual:
    if not part.has("go.mod"):
        return
    yield "test", "go test ./...", ""
    yield "lint", "golangci-lint run", "golangci-lint"
    yield "lint", "staticcheck ./...", "Staticcheck"
    yield "lint", "go vet ./...", ""
    yield "format", "gofumpt -w .", "gofumpt"
    if re.search(r"(?m)^formatters:", part.text(".golangci.yml") + part.text(".golangci.yaml")):
        yield "format", "golangci-lint fmt", "golangci-lint"
    yield "format", "go fmt ./...", ""
    yield "build", "go build ./...", ""
    if part.has("main.go"):
        yield "run", "go run .", ""


def _rust(part: Part) -> _Usual:
    manifest = part.text("Cargo.toml")
    everything = " --workspace" if "[package]" in manifest and re.search(r"(?m)^members *=", manifest) else ""
    yield "test", f"cargo test{everything}", ""
    yield "lint", f"cargo clippy{everything}", "Clippy"
    yield "format", "cargo fmt" + (" --all" if everything else ""), "rustfmt"
    yield "build", "cargo build", ""
    if part.has("src/main.rs") or manifest.count("[[bin]]") == 1:
        yield "run", "cargo run", ""


def _jvm(part: Part) -> _Usual:
    maven_first = part.has("pom.xml") and (part.has("mvnw") or not part.has("gradlew"))
    if part.named(r"(build|settings)\.gradle(\.kts)?") and not maven_first:
        run = "./gradlew" if part.has("gradlew") else "gradle"
        build = part.text("build.gradle") + part.text("build.gradle.kts")
        if not _GRADLE_TESTS_OFF.search(re.sub(r"(?s)/\*\s.*?\*/|(?<!:)//[^\n]*", "", build)):
            yield "test", f"{run} {'check' if _is_multiplatform(part) else 'test'}", ""
        yield "lint", f"{run} detekt", "detekt"
        if "checkstyle" in build:
            yield "lint", f"{run} checkstyleMain", "Checkstyle"
        yield "lint", f"{run} spotlessCheck", "Spotless"
        yield "format", f"{run} spotlessApply", "Spotless"
        yield "build", f"{run} build", ""
        if re.search(r"""['"]org\.springframework\.boot['"](?!.*apply.false)""", build):
            yield "run", f"{run} bootRun", ""
    elif pom := part.text("pom.xml"):
        run = "./mvnw" if part.has("mvnw") else "mvn"
        if not _MAVEN_TESTS_OFF.search(re.sub(r"(?s)<!--.*?-->|<profiles>.*?</profiles>", "", pom)):
            yield "test", f"{run} test", ""
        if "maven-checkstyle-plugin" in pom:
            yield "lint", f"{run} checkstyle:check", "Checkstyle"
        yield "lint", f"{run} spotless:check", "Spotless"
        yield "format", f"{run} spotless:apply", "Spotless"
        yield "build", f"{run} package", ""
        if "spring-boot-maven-plugin" in pom and "<modules>" not in pom:
            yield "run", f"{run} spring-boot:run", ""


def _is_multiplatform(part: Part) -> bool:
    """Kotlin's multiplatform modules have no `test` task, so Gradle would pass over them in silence."""
    return any("/commonTest/" in path for path in part.tree.sources_in(part.folder))


def _ruby(part: Part) -> _Usual:
    run = "bundle exec " if part.has("Gemfile") else ""
    if run:
        yield "install", "bundle install", ""
    yield "test", f"{run}rspec", "RSpec"
    if part.has("config/application.rb"):
        yield "test", "bin/rails test", ""
        yield "run", "bin/rails server", ""
    yield "lint", f"{run}standardrb", "Standard Ruby"
    yield "lint", f"{run}rubocop", "RuboCop"
    yield "typecheck", f"{run}srb tc", "Sorbet"
    yield "typecheck", f"{run}steep check", "Steep"


def _php(part: Part) -> _Usual:
    yield "install", "composer install", ""
    if part.has("artisan"):
        yield "test", "php artisan test", ""
        yield "run", "php artisan serve", ""
    yield "test", "vendor/bin/pest", "Pest"
    yield "test", "vendor/bin/" + ("simple-" if _only_bridge(part) else "") + "phpunit", "PHPUnit"
    yield "lint", "vendor/bin/phpcs", "PHP_CodeSniffer"
    yield "format", "vendor/bin/pint", "Pint"
    yield "format", "vendor/bin/php-cs-fixer fix", "PHP-CS-Fixer"
    yield "typecheck", "vendor/bin/phpstan analyse", "PHPStan"
    yield "typecheck", "vendor/bin/psalm", "Psalm"


def _only_bridge(part: Part) -> bool:
    manifest = part.text("composer.json")
    return "symfony/phpunit-bridge" in manifest and "phpunit/phpunit" not in manifest


def _dotnet(part: Part) -> _Usual:
    solutions, projects = part.named(r".*\.slnx?"), part.named(r".*\.\w\wproj")
    if not solutions and not projects:
        return
    target = f" {shlex.quote(min(solutions or projects, key=len))}" if len(solutions + projects) > 1 else ""
    yield "install", f"dotnet restore{target}", ""
    yield from (("test", f"dotnet test{target}", runner) for runner in ("xUnit", "NUnit", "MSTest", "TUnit"))
    yield "build", f"dotnet build{target}", ""
    if not solutions and re.search(r"Sdk\.Web|<OutputType>Exe", part.text(projects[0])):
        yield "run", "dotnet run", ""


def _elixir(part: Part) -> _Usual:
    yield "install", "mix deps.get", ""
    yield "test", "mix test", ""
    yield "lint", "mix credo" + (" --strict" if "credo --strict" in part.text("mix.exs") else ""), "Credo"
    yield "format", "mix format", ""
    yield "typecheck", "mix dialyzer", "Dialyzer"
    yield "build", "mix compile", ""
    if any(path.endswith("/endpoint.ex") for path in part.tree.sources_in(part.folder)):
        yield "run", "mix phx.server", "Phoenix"


def _swift(part: Part) -> _Usual:
    manifest = part.text("Package.swift")
    if ".macOS(" in manifest or "platforms:" not in manifest:  # any other is built by Xcode alone
        if ".testTarget(" in manifest:
            yield "test", "swift test", ""
        yield "build", "swift build", ""
    yield "lint", "swiftlint", "SwiftLint"
    yield "format", "swiftformat .", "SwiftFormat"


def _dart(part: Part) -> _Usual:
    program = "flutter" if "sdk: flutter" in part.text("pubspec.yaml") else "dart"
    yield "install", "melos bootstrap" if part.has("melos.yaml") else f"{program} pub get", ""
    if any(path.startswith(join(part.folder, "test/")) for path in part.tree.sources_in(part.folder)):
        yield "test", f"{program} test", ""
    yield "lint", f"{program} analyze", ""
    yield "format", "dart format .", ""
    if program == "flutter" and part.has("lib/main.dart"):
        yield "run", "flutter run", ""


def _native_offers(part: Part) -> Iterator[CommandOption]:
    """CMake and Meson have a file in every folder, and also build other languages' extensions: only the root counts."""
    if part.folder or part.share("c") <= max(map(part.share, part.manifests), default=0) * _NATIVE_LEAD_MIN:
        return
    if path := part.has("CMakeLists.txt"):
        text = part.text(path)
        yield CommandOption("build", "cmake -B build && cmake --build build", USUAL, path, "", "c")
        if re.search(r"(?i)enable_testing *\(|include *\( *CTest", text):
            switches = re.findall(r'(?im)^[ \t]*option *\( *(\w*TEST(?:S|ING)?) +"[^"]*" *(\w*)', text)
            switch, default = min(switches, key=lambda pair: len(pair[0]), default=("", ""))  # the others are slices
            option = f" -D{switch}=ON" if default.upper() == "OFF" else ""
            line = f"cmake -B build{option} && cmake --build build && ctest --test-dir build"
            yield CommandOption("test", line, USUAL, path, "", "c")
    elif path := part.has("meson.build"):
        yield CommandOption("build", "meson setup build && meson compile -C build", USUAL, path, "", "c")
        if re.search(r"\btest\(|subdir\('tests?'\)", part.text(path)):
            yield CommandOption("test", "meson setup build && meson test -C build", USUAL, path, "", "c")


def is_workspace(part: Part, ecosystem: str) -> bool:
    """Whether the part's manifest gathers the packages in the folders below it."""
    if ecosystem == "js":
        return bool(part.has("pnpm-workspace.yaml") and "packages:" in part.text("pnpm-workspace.yaml")) or bool(
            '"workspaces"' in part.text("package.json") or part.has("lerna.json")
        )
    if ecosystem == "rs":
        return "[workspace" in part.text("Cargo.toml")
    if ecosystem == "py":
        return "[tool.uv.workspace]" in part.text("pyproject.toml")
    if ecosystem == "ex":
        return "apps_path:" in part.text("mix.exs")
    if ecosystem == "net":
        return bool(part.named(r".*\.slnx?"))
    return ecosystem == "jvm" and ecosystem in part.manifests


_ECOSYSTEMS: dict[str, Callable[[Part], _Usual]] = {
    "py": _python, "js": _javascript, "go": _go, "rs": _rust, "jvm": _jvm, "rb": _ruby, "php": _php, "net": _dotnet,
    "ex": _elixir, "swift": _swift, "dart": _dart,
}  # fmt: skip
