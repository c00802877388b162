"""Which files describe the project, and their formats. Fixtures, examples and vendored code are left out."""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

FOLDER_DEPTH_MAX = 5


class Format(StrEnum):
    PYPROJECT = "pyproject"
    REQUIREMENTS = "requirements"
    SETUP_PY = "setup.py"
    PYTHON_INI = "python ini"
    HATCH = "hatch.toml"
    TOX_TOML = "tox.toml"
    PIPFILE = "pipfile"
    CONDA = "conda"
    PACKAGE_JSON = "package.json"
    DENO = "deno"
    GO_MOD = "go.mod"
    GO_LEGACY = "go legacy"
    CARGO = "cargo"
    MAVEN = "maven"
    GRADLE = "gradle"
    ANT = "ant"
    GEMFILE = "gemfile"
    COMPOSER = "composer"
    MSBUILD = "msbuild"
    MIX = "mix"
    SWIFT = "swift"
    PUBSPEC = "pubspec"
    MAKE = "make"
    JUST = "just"
    TASKFILE = "taskfile"
    NOX = "nox"
    RAKE = "rake"
    MISE = "mise"
    MISE_FILE = "mise file"  # a script that is one of its tasks
    SCRIPT = "script"
    HOOKS = "hooks"
    PRE_COMMIT = "pre-commit"
    CI = "ci"
    COMPOSE = "compose"
    PRISMA = "prisma"
    GUIDE = "guide"  # a README or contributor's guide: it may show commands
    # The name of each of these says it all, so they are never opened.
    LOCK = "lock"
    CONFIG = "config"
    MARKER = "marker"


class Kind(NamedTuple):
    format: Format
    tool: str = ""  # what the file's being there shows
    for_tests: bool = False  # it lies in a folder of tests
    aside: bool = False  # it belongs to the documentation or tooling, not to the product


UNOPENED = frozenset({Format.LOCK, Format.CONFIG, Format.MARKER})

_F = Format
# The ecosystem of each kind of manifest.
ECOSYSTEMS = {
    **dict.fromkeys((_F.PYPROJECT, _F.REQUIREMENTS, _F.SETUP_PY, _F.PIPFILE, _F.HATCH), "py"),
    _F.PACKAGE_JSON: "js",
    _F.DENO: "js",
    _F.GO_MOD: "go",
    _F.CARGO: "rs",
    _F.MAVEN: "jvm",
    _F.GRADLE: "jvm",
    _F.GEMFILE: "rb",
    _F.COMPOSER: "php",
    _F.MSBUILD: "net",
    _F.MIX: "ex",
    _F.SWIFT: "swift",
    _F.PUBSPEC: "dart",
}
MISE_FOLDER = r"(?:\.?mise[-/]|\.config/mise/)tasks/"
_BY_PATH = (
    (r"\.github/workflows/[^/]+\.ya?ml", _F.CI, "GitHub Actions"),
    (r"\.github/actions/.+/action\.ya?ml", _F.CI, ""),
    (r"\.gitlab-ci\.ya?ml|\.gitlab/ci/.+\.ya?ml", _F.CI, "GitLab CI"),
    (r"\.travis\.ya?ml", _F.CI, "Travis CI"),
    (r"\.circleci/config\.ya?ml|circle\.yml", _F.CI, "CircleCI"),
    (r"(\.?ci/)?\.?azure-pipelines[^/]*\.ya?ml|\.azure(-pipelines)?/[^/]+\.ya?ml", _F.CI, "Azure Pipelines"),
    (r"(\.?ci/)?Jenkinsfile", _F.CI, "Jenkins"),
    (r"\.buildkite/[^/]+\.ya?ml|buildkite\.ya?ml", _F.CI, "Buildkite"),
    (r"\.?appveyor\.ya?ml", _F.CI, "AppVeyor"),
    (r"bitbucket-pipelines\.yml", _F.CI, "Bitbucket Pipelines"),
    (r"\.drone\.ya?ml", _F.CI, "Drone"),
    (r"\.woodpecker(/[^/]+)?\.ya?ml", _F.CI, "Woodpecker"),
    (r"\.cirrus\.yml", _F.CI, "Cirrus CI"),
    (r"\.github/dependabot\.ya?ml", _F.MARKER, "Dependabot"),
    (r"(\.github/)?\.?renovate(rc)?\.json5?", _F.MARKER, "Renovate"),
    (r"\.husky/(pre-commit|pre-push|commit-msg)", _F.HOOKS, ""),
    (r"(\.config/)?\.?lefthook\.(ya?ml|toml)", _F.HOOKS, "Lefthook"),
    (r"\.config/nextest\.toml", _F.CONFIG, "nextest"),
    (r"(\.config/)?\.?mise\.toml", _F.MISE, "mise"),
    (rf"{MISE_FOLDER}(?:[\w-]+/)*[\w-]+(?:\.(?:ba)?sh)?", _F.MISE_FILE, "mise"),
    (r"(?i:(\.github/|docs?/)?(contributing|develop(ment|ing)|hacking)|readme)(\.md|\.rst|\.txt)?", _F.GUIDE, ""),
)
_BY_NAME = (
    (r"pyproject\.toml", _F.PYPROJECT, "Python"),
    (r"([\w.-]*[-_.])?requirements([-_.][\w.-]+)?\.(txt|in)", _F.REQUIREMENTS, ""),
    (r"setup\.py", _F.SETUP_PY, "Python"),
    (r"setup\.cfg", _F.PYTHON_INI, ""),
    (r"tox\.ini", _F.PYTHON_INI, ""),
    (r"tox\.toml", _F.TOX_TOML, "tox"),
    (r"hatch\.toml", _F.HATCH, ""),
    (r"Pipfile", _F.PIPFILE, "Python"),
    (r"environment([-_.]\w+)?\.ya?ml", _F.CONDA, ""),
    (r"manage\.py|artisan|gradlew|mvnw|pnpm-workspace\.yaml|lerna\.json|go\.work|[\w.-]+\.slnx?", _F.MARKER, ""),
    (r"melos\.yaml", _F.MARKER, ""),
    (r"package\.json", _F.PACKAGE_JSON, ""),
    (r"deno\.jsonc?", _F.DENO, ""),
    (r"go\.mod", _F.GO_MOD, "Go"),
    (r"Gopkg\.toml", _F.GO_LEGACY, "dep"),
    (r"glide\.yaml", _F.GO_LEGACY, "Glide"),
    (r"Cargo\.toml", _F.CARGO, "Rust"),
    (r"pom\.xml", _F.MAVEN, "Maven"),
    (r"(build|settings)\.gradle(\.kts)?|libs\.versions\.toml", _F.GRADLE, "Gradle"),
    (r"[\w.-]+\.gradle(\.kts)?", _F.GRADLE, ""),
    (r"build\.xml", _F.ANT, ""),
    (r"Gemfile", _F.GEMFILE, "Bundler"),
    (r"[\w.-]+\.gemspec", _F.GEMFILE, "Ruby"),
    (r"composer\.json", _F.COMPOSER, "Composer"),
    (r"[\w. -]+\.(cs|fs|vb)proj|Directory\.(Build|Packages)\.props|packages\.config", _F.MSBUILD, ".NET"),
    (r"[\w.-]+\.(props|targets)", _F.MSBUILD, ""),
    (r"mix\.exs", _F.MIX, "Mix"),
    (r"Package\.swift", _F.SWIFT, "SwiftPM"),
    (r"pubspec\.yaml", _F.PUBSPEC, "Dart"),
    (r"(GNUm|M|m)akefile", _F.MAKE, "Make"),
    (r"[\w.-]+\.mk", _F.MAKE, ""),
    (r"\.?[Jj]ustfile", _F.JUST, "just"),
    (r"[Tt]askfile(\.dist)?\.ya?ml", _F.TASKFILE, "Task"),
    (r"noxfile\.py", _F.NOX, "nox"),
    (r"Rakefile", _F.RAKE, "Rake"),
    (r"\.pre-commit-config\.ya?ml", _F.PRE_COMMIT, ""),
    (r"(docker-)?compose([-.][\w.-]+)?\.ya?ml", _F.COMPOSE, "Docker Compose"),
    (r"schema\.prisma", _F.PRISMA, ""),
    (r"uv\.lock", _F.LOCK, "uv"),
    (r"poetry\.lock", _F.LOCK, "Poetry"),
    (r"pdm\.lock", _F.LOCK, "PDM"),
    (r"Pipfile\.lock", _F.LOCK, "Pipenv"),
    (r"pixi\.lock", _F.LOCK, "Pixi"),
    (r"requirements-dev\.lock", _F.LOCK, "Rye"),
    (r"package-lock\.json|npm-shrinkwrap\.json", _F.LOCK, "npm"),
    (r"pnpm-lock\.yaml", _F.LOCK, "pnpm"),
    (r"yarn\.lock", _F.LOCK, "Yarn"),
    (r"bun\.lockb?", _F.LOCK, "Bun"),
    (r"deno\.lock", _F.LOCK, "Deno"),
    (r"bower\.json", _F.MARKER, "Bower"),
    (r"Dockerfile", _F.MARKER, "Docker"),
    (r"CMakeLists\.txt", _F.MARKER, "CMake"),
    (r"meson\.build", _F.MARKER, "Meson"),
    (r"MODULE\.bazel|WORKSPACE\.bazel", _F.MARKER, "Bazel"),
    (r"build\.sbt", _F.MARKER, "sbt"),
    (r"magefile\.go", _F.MARKER, "Mage"),
    (r"Makefile\.toml", _F.MARKER, "cargo-make"),
    (r"flake\.nix", _F.MARKER, "Nix"),
    (r"main\.tf", _F.MARKER, "Terraform"),
    (r"Chart\.yaml", _F.MARKER, "Helm"),
    (r"fly\.toml", _F.MARKER, "Fly.io"),
    (r"vercel\.json", _F.MARKER, "Vercel"),
    (r"netlify\.toml", _F.MARKER, "Netlify"),
    (r"\.?goreleaser\.ya?ml", _F.MARKER, "GoReleaser"),
    (r"\.golangci\.(ya?ml|toml|json)", _F.CONFIG, "golangci-lint"),
    (r"\.?rustfmt\.toml", _F.CONFIG, "rustfmt"),
    (r"\.?clippy\.toml", _F.CONFIG, "Clippy"),
    (r"\.?ruff\.toml", _F.CONFIG, "Ruff"),
    (r"\.flake8", _F.CONFIG, "Flake8"),
    (r"\.?pylintrc", _F.CONFIG, "Pylint"),
    (r"\.isort\.cfg", _F.CONFIG, "isort"),
    (r"\.?mypy\.ini", _F.CONFIG, "mypy"),
    (r"pyrightconfig\.json", _F.CONFIG, "Pyright"),
    (r"pytest\.(ini|toml)|conftest\.py", _F.CONFIG, "pytest"),
    (r"mkdocs\.ya?ml", _F.CONFIG, "MkDocs"),
    (r"\.eslintrc(\.\w+)?|eslint\.config\.\w+", _F.CONFIG, "ESLint"),
    (r"\.prettierrc(\.\w+)?|prettier\.config\.\w+", _F.CONFIG, "Prettier"),
    (r"biome\.jsonc?", _F.CONFIG, "Biome"),
    (r"\.oxlintrc\.json", _F.CONFIG, "Oxlint"),
    (r"\.?dprint\.jsonc?", _F.CONFIG, "dprint"),
    (r"jest\.config\.\w+", _F.CONFIG, "Jest"),
    (r"vitest\.config\.\w+", _F.CONFIG, "Vitest"),
    (r"tsconfig\.json", _F.CONFIG, "TypeScript"),
    (r"\.rubocop\.yml", _F.CONFIG, "RuboCop"),
    (r"\.rspec", _F.CONFIG, "RSpec"),
    (r"phpunit(\.dist)?\.xml(\.dist)?", _F.CONFIG, "PHPUnit"),
    (r"phpstan(\.dist)?\.neon(\.dist)?", _F.CONFIG, "PHPStan"),
    (r"\.php[-_]cs(-fixer)?(\.dist)?(\.php)?", _F.CONFIG, "PHP-CS-Fixer"),
    (r"\.swiftlint\.ya?ml", _F.CONFIG, "SwiftLint"),
    (r"\.swiftformat", _F.CONFIG, "SwiftFormat"),
    (r"\.clang-format", _F.CONFIG, "clang-format"),
)
_SCRIPT = (
    r"((run[-_]?)?tests?|lint|check|format|fmt|type-?check|build|install|setup|bootstrap|dev|start|run|serve|server)"
    r"(\.sh)?"
)
_SCRIPT_FOLDERS = frozenset({"script", "scripts", "bin", "hack"})
_FOREIGN = (
    r"(.*[-_.])?(fixtures?|examples?|samples?|demos?|playgrounds?|templates?|testdata|snapshots?|mocks?)_*"
    r"|(example|sample|template|fixture|demo)s?[-_].*|test[-_]?(data|cases|projects?|apps?|files|assets|resources)"
    r"|_?vendor(ed|s)?|third[-_]?party|3rd[-_]?party|extern(al)?|deps|godeps|node_modules|bower_components"
    r"|site-packages|venv|dist|target|packaging|contrib|bench(es|marks?)?|fuzz|sandbox(es)?|starters?|stubs|tmp"
    r"|(.*[-_.])?(old|bak)|archived?|deprecated|tutorials?|cookbook|docs_src|__pycache__|\{\{.*|\.(?!github$|config$).*"
)
_TESTS = r"_*(tests?|specs?|testing|(e2e|integration|smoke)([-_]tests?)?)_*"
_DOCUMENTATION = frozenset({"doc", "docs", "documentation", "website", "site", "www", "book"})
_ASIDE = _DOCUMENTATION | {"scripts", "tools", "hack", "xtask", ".github"}
_SOURCE_SUFFIXES = {
    "Python": "py", "JavaScript": "js jsx mjs cjs", "TypeScript": "ts tsx mts cts", "Go": "go", "Rust": "rs",
    "Java": "java", "Kotlin": "kt", "Scala": "scala", "Ruby": "rb", "PHP": "php", "C#": "cs", "F#": "fs", "C": "c",
    "C++": "cpp cc cxx", "Swift": "swift", "Dart": "dart", "Elixir": "ex", "Haskell": "hs", "Lua": "lua", "Zig": "zig",
}  # fmt: skip
LANGUAGES = {suffix: language for language, suffixes in _SOURCE_SUFFIXES.items() for suffix in suffixes.split()}
LANGUAGE_ECOSYSTEMS = {
    "Python": "py", "JavaScript": "js", "TypeScript": "js", "Go": "go", "Rust": "rs", "Ruby": "rb", "PHP": "php",
    "Java": "jvm", "Kotlin": "jvm", "Scala": "jvm", "C#": "net", "F#": "net", "Elixir": "ex", "Swift": "swift",
    "Dart": "dart", "C": "c", "C++": "c",
}  # fmt: skip


def defines_steps(file_format: Format) -> bool:
    """Whether files of this format are lists of commands, and nothing else."""
    task_files = (_F.MAKE, _F.JUST, _F.TASKFILE, _F.MISE, _F.MISE_FILE, _F.SCRIPT, _F.NOX)
    return file_format in (_F.CI, _F.HOOKS, _F.PRE_COMMIT, *task_files)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


@lru_cache(maxsize=1 << 16)
def classify(path: str) -> Kind | None:
    """What the file at this path of the project is, or None if it says nothing about the project."""
    folder, _, name = path.rpartition("/")
    if (path[0] in ".dm" or not folder or folder == "ci") and (kind := _match(_BY_PATH, path)):
        return kind
    kind = _named(name)
    if kind is None and name_of(folder) == "requirements" and name.endswith((".txt", ".in")):
        kind = Kind(Format.REQUIREMENTS)
    if kind is None and (not folder or name_of(folder) in _SCRIPT_FOLDERS) and re.fullmatch(_SCRIPT, name):
        kind, folder = Kind(Format.SCRIPT), folder_of(folder)
    if kind is None or not folder:
        return kind
    return _in_subfolder(kind, name, folder)


def _in_subfolder(kind: Kind, name: str, folder: str) -> Kind | None:
    """A file counts for less, or not at all, in a folder of tests, documentation or other people's code."""
    parts = folder.lower().split("/")
    if len(parts) > FOLDER_DEPTH_MAX or is_foreign(folder):
        return None
    tests = next((index for index, part in enumerate(parts) if re.fullmatch(_TESTS, part)), None)
    if tests is not None and not _serves_tests(kind, name, parts[tests:]):
        return None
    for_tests = tests is not None or any(part.endswith(("-test", "-tests", "_test", "_tests")) for part in parts)
    return kind._replace(for_tests=for_tests, aside=not _ASIDE.isdisjoint(parts))


def is_source(path: str) -> bool:
    """Whether it is code of the product or its tests, as against a tool's settings or the documentation's code."""
    folder, _, name = path.rpartition("/")
    stem, _, ending = name.rpartition(".")
    if not stem or ending not in LANGUAGES or name.startswith(".") or ".config." in name or ".min." in name:
        return False
    return not is_foreign(folder) and _DOCUMENTATION.isdisjoint(folder.split("/")[:2])


@lru_cache(maxsize=1 << 14)
def is_foreign(folder: str) -> bool:
    """Whether the folder holds code that is not the project's own."""
    parent, _, name = folder.rpartition("/")
    if not folder or re.search(r"(^|/)src/\w+/(java|kotlin|scala)/", folder):  # com/example is a package's name
        return bool(parent) and is_foreign(parent)
    return bool(re.fullmatch(_FOREIGN, name, re.I)) or is_foreign(parent)


def _serves_tests(kind: Kind, name: str, parts: list[str]) -> bool:
    """In a folder of tests, a manifest is a fixture unless it is what the tests themselves need."""
    if kind.format == Format.MSBUILD:
        return len(parts) == 1 or (len(parts) == 2 and "test" in f"{parts[1]} {name.lower()}")
    if kind.format == Format.PACKAGE_JSON:
        return len(parts) == 1
    return len(parts) == 1 and (kind.format == Format.REQUIREMENTS or name == "conftest.py")


@lru_cache(maxsize=1 << 16)
def _named(name: str) -> Kind | None:
    return _match(_BY_NAME, name)


def _match(table: tuple[tuple[str, Format, str], ...], text: str) -> Kind | None:
    found = _pattern(table is _BY_NAME).fullmatch(text)
    return Kind(*table[int(found.lastgroup[1:])][1:]) if found and found.lastgroup else None


@lru_cache(maxsize=2)
def _pattern(by_name: bool) -> re.Pattern[str]:
    rows = _BY_NAME if by_name else _BY_PATH
    return re.compile("|".join(f"(?P<r{index}>{row[0]})" for index, row in enumerate(rows)))
