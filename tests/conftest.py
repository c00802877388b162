import os
from pathlib import Path

import pytest
from support.repos import Repo

AGENTS = ("CLAUDE", "CODEX", "ANTHROPIC", "OPENAI", "GEMINI", "CURSOR", "COPILOT", "CLINE_")
AGENT_VARIABLES = (*AGENTS, "ROTULUS_", "APPDATA", "XDG_", "GIT_")
# Models are downloaded once, beside the checkout's environment, and never into the user's own cache.
MODELS = Path(__file__).parent.parent / ".venv-models"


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


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "shop")
