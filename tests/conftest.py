import os
from pathlib import Path

import pytest
from support.databases import emptied_database
from support.repos import Repo
from support.rotulus import Cli
from support.transcripts import ClaudeTranscript

from rotulus import Memory
from rotulus.core.values.errors import ModelUnavailable
from rotulus.search import embedders

AGENTS = ("CLAUDE", "CODEX", "ANTHROPIC", "OPENAI", "GEMINI", "CURSOR", "COPILOT", "CLINE_")
AGENT_VARIABLES = (*AGENTS, "HERMES_", "OPENCLAW_", "LOCALAPPDATA", "ROTULUS_", "APPDATA", "XDG_", "GIT_")
# Models are downloaded once, beside the checkout's environment, and never into the user's own cache.
MODELS = Path(__file__).parent.parent / ".venv-models"
ON_BOTH_STORES = ("facts", "search", "server", "wiki")
NO_POSTGRES = "The tests on PostgreSQL are skipped: TEST_DATABASE_URL names no server. `.ci/run` starts one."


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has an empty home folder and store, and searches lexically unless it asks otherwise."""
    for name in [name for name in os.environ if name.startswith(AGENT_VARIABLES)]:
        monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(MODELS)))
    monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / "store"))
    monkeypatch.setenv("ROTULUS_EMBEDDINGS", "off")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Dev")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "dev@example.com")
    return folder


def pytest_generate_tests(metafunc):
    if metafunc.definition.path.parent.name in ON_BOTH_STORES or metafunc.definition.get_closest_marker("both_stores"):
        only = metafunc.definition.get_closest_marker("only_on")
        metafunc.parametrize("database", only.args if only else ["sqlite", "postgres"], indirect=True)


def pytest_terminal_summary(terminalreporter):
    if not os.environ.get("TEST_DATABASE_URL"):
        terminalreporter.write_line(NO_POSTGRES)


@pytest.fixture(autouse=True)
def database(request, home, monkeypatch):
    """The URL of the test's empty PostgreSQL store, which Rotulus is set to use; or nothing, for SQLite."""
    if getattr(request, "param", "sqlite") == "sqlite":
        return ""
    url = request.getfixturevalue("postgres")
    monkeypatch.setenv("ROTULUS_DATABASE_URL", url)
    return url


@pytest.fixture
def postgres():
    if not os.environ.get("TEST_DATABASE_URL"):
        pytest.skip(NO_POSTGRES)
    return emptied_database(os.environ["TEST_DATABASE_URL"], os.environ.get("PYTEST_XDIST_WORKER", "main"))


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "shop")


@pytest.fixture
def store_folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def cli(repo):
    return Cli(repo.path)


@pytest.fixture
def transcript(home, repo):
    """Starts a Claude Code conversation in the repository."""
    return lambda **options: ClaudeTranscript.in_home(home, repo.path, **options)


@pytest.fixture
def memory(store_folder):
    with Memory.open(store_folder, workspace="support") as opened:
        yield opened


@pytest.fixture
def embeddings(monkeypatch):
    """Turns the real default model on."""
    monkeypatch.delenv("ROTULUS_EMBEDDINGS")
    try:
        embedders.load(embedders.DEFAULT_MODEL, download=True)
    except ModelUnavailable as error:
        if os.environ.get("REQUIRE_MODELS"):
            raise
        pytest.skip(str(error))
