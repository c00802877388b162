"""What well-known programs are, and what running them is for."""

from itertools import pairwise
from typing import NamedTuple

from rotulus.core.text.names import Entity, lookup
from rotulus.facts.code.shell import Invocation

# By purpose: a program, with a subcommand after "/", and after "=" the tool that it is, where its name does not say.
# A "-" there means that running it does not show that it is part of the stack.
_PROGRAMS = {
    "test": """pytest py.test nosetests nose2 unittest jest vitest mocha _mocha=Mocha ava jasmine karma tap tape uvu
        borp qunit playwright/test cypress/run vscode-test=- bun/test=- deno/test=- ng/test=- react-scripts/test
        go/test=- gotestsum ginkgo cargo/test=- cargo/nextest=nextest cargo/llvm-cov=- rspec phpunit pest behat
        dotnet/test=- ctest=- rails/test=- mvn/test=- mvnw/test=- mvn/verify=- mvnw/verify=- gradle/test=-
        gradlew/test=- vp/test=- mix/test=- swift/test=- dart/test=- flutter/test=-""",
    "lint": """ruff flake8 pylint pyflakes pycodestyle pydocstyle eslint oxlint tslint jshint jscs xo biome rome
        standard=StandardJS next/lint=- ng/lint=- deno/lint=- golangci-lint staticcheck golint go/vet=- vp/lint=-
        cargo/clippy=Clippy rubocop standardrb phpcs pre-commit/run prek/run=prek mix/credo=Credo swiftlint
        dart/analyze=- flutter/analyze=-""",
    "format": """ruff/format black isort yapf autopep8 prettier oxfmt dprint biome/format deno/fmt=- gofmt go/fmt=gofmt
        gofumpt goimports golangci-lint/fmt cargo/fmt=rustfmt rustfmt php-cs-fixer pint phpcbf=PHP_CodeSniffer
        dotnet/format=- clang-format vp/fmt=- mix/format=- swiftformat dart/format=-""",
    "typecheck": """mypy dmypy=mypy pyright basedpyright ty/check pyrefly pyre pytype tsc tsgo=TypeScript vue-tsc=-
        svelte-check=- flow/check deno/check=- cargo/check=- phpstan psalm srb=Sorbet steep/check
        mix/dialyzer=Dialyzer""",
    "build": """vite/build webpack rollup rolldown esbuild parcel/build rspack rsbuild/build tsup tsdown unbuild obuild
        bunchee microbundle pkgroll next/build=- nuxt/build=- astro/build=- ng/build=- nest/build=- bun/build=-
        react-scripts/build go/build=- cargo/build=- uv/build=- poetry/build=- pdm/build=- hatch/build=Hatch
        flit/build maturin/build maturin/develop dotnet/build=- gem/build=- mix/compile=- swift/build=-""",
    "install": """uv/sync poetry/install pdm/install pdm/sync pipenv/install pipenv/sync rye/sync pip/install=-
        pip3/install=- uv/pip=- pip-sync=pip-tools npm/ci npm/install npm/i pnpm/install pnpm/i yarn/install
        bun/install bun/ci go/mod=- cargo/fetch=- bundle/install=- composer/install=- dotnet/restore=-
        mix/deps.get=-""",
    "run": """vite next/dev=- next/start=- nuxt/dev=- astro/dev=- ng/serve=- nest/start=- react-scripts/start nodemon=-
        uvicorn=- gunicorn=- flask/run=- fastapi/dev=- streamlit/run=- rails/server=- cargo/run=- dotnet/run=-""",
    "": """tox nox hatch pip-compile poetry pdm pipenv lerna turbo nx grunt gulp goreleaser sphinx-build=Sphinx mkdocs
        mdbook shellcheck hadolint yamllint codespell stylelint markdownlint bandit brakeman cargo/deny=cargo-deny
        pyupgrade autoflake semantic-release""",
}
_TOOLCHAINS = {
    "cargo": "rs",
    "go": "go",
    "python": "py",
    "pip": "py",
    "tsc": "js",
    "dotnet": "net",
    "mix": "ex",
    "swift": "swift",
    "dart": "dart",
    "flutter": "dart",
}
_CHECKING = frozenset(
    {"--check", "--check-only", "--check-formatted", "--diff", "--list-different", "--dry-run", "--test", "check"}
)
_VALUED = frozenset({"--with", "--without", "--only", "--extras", "-E", "--group", "-G", "--filter", "--python"})
_WATCHERS = frozenset({"entr", "ptw", "pytest-watch", "watchexec", "nodemon", "watch", "bacon", "air", "watchmedo"})
_WATCHING = frozenset({"--watch", "--watchAll", "--watch=true", "--ui", "--looponfail", "--pdb", "--inspect-brk"})


class Program(NamedTuple):
    tool: Entity | None
    purpose: str  # one of COMMAND_PURPOSES, "format check", or empty


def _table() -> dict[str, tuple[str, str]]:
    entries = ((entry.partition("="), purpose) for purpose, listed in _PROGRAMS.items() for entry in listed.split())
    return {key: (tool or key.partition("/")[0], purpose) for (key, _, tool), purpose in entries}


_TABLE = _table()


def identify(call: Invocation) -> Program | None:
    """None for a program that is not well known."""
    first = next(iter(call.operands), "")
    entry = _TABLE.get(f"{call.program}/{first}") or _TABLE.get(call.program) or _special(call, first)
    if entry is None:
        return None
    tool, purpose = entry
    if purpose == "format" and _only_checks(call):
        purpose = "format check"
    elif purpose == "install" and tool != "-" and (_names_a_package(call) or {"-g", "--global"} & set(call.args)):
        return Program(lookup(tool) if call.program in ("uv", "poetry", "pdm") else None, "")  # one package, not all
    return Program(lookup(tool), purpose)


def ecosystem_of(call: Invocation) -> str:
    """The ecosystem that a well-known program belongs to; empty for any other."""
    program = identify(call)
    return _TOOLCHAINS.get(call.program) or (program.tool.ecosystem if program and program.tool else "")


def _special(call: Invocation, first: str) -> tuple[str, str] | None:
    if call.program in ("node", "tsx") and "--test" in call.args:
        return "node:test", "test"
    if call.program == "yarn" and not first and "--version" not in call.args:
        return "Yarn", "install"
    if call.program == "build" and "python" in call.launchers:
        return "-", "build"
    if "manage.py" in (call.program, first.rpartition("/")[2]) or "artisan" in (call.program, first):
        purposes = {"test": "test", "runserver": "run", "serve": "run"}
        return next((("-", purposes[word]) for word in call.operands if word in purposes), None)
    return None


def _names_a_package(call: Invocation) -> bool:
    """What follows `sync` or `ci` is an option's value, and so is what follows an option that takes one."""
    if call.operands[:1] in (["sync"], ["ci"]):
        return False
    named = [arg for before, arg in pairwise(("", *call.args)) if not arg.startswith("-") and before not in _VALUED]
    return len(named) > 1


def _only_checks(call: Invocation) -> bool:
    args = set(call.args)
    if call.program in ("prettier", "gofmt", "gofumpt", "goimports"):
        return not args & {"-w", "--write"}
    return bool(args & _CHECKING) or "--verify-no-changes" in args


def watches(call: Invocation) -> bool:
    """Whether it waits for changes or for a person, and so never ends for an agent."""
    if call.program in _WATCHERS or _WATCHING.intersection(call.args) or call.operands[:1] in (["watch"], ["open"]):
        return True
    return "-w" in call.args and call.program in ("tsc", "mocha", "rollup", "webpack", "vitest", "ava")


def run_once_option(call: Invocation) -> str:
    """The option that a test runner needs, if it watches by default in a terminal."""
    args = " ".join(call.args)
    if call.program == "vitest" and not {"run", "--run", "--no-watch", "--watch=false"} & set(call.args):
        return "--run"
    if call.program in ("react-scripts", "craco") and args.startswith("test") and "--watchAll=false" not in args:
        return "--watchAll=false"
    if call.program == "ng" and args.startswith("test") and "watch" not in args:
        return "--watch=false"
    return ""
