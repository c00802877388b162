import os

import pytest
from support.transcripts import ClaudeTranscript


@pytest.fixture(autouse=True)
def no_agents_of_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("CLINE_", "APPDATA"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "work" / "shop"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def claude(tmp_path, project):
    return ClaudeTranscript(tmp_path / "saved" / "one.jsonl", project)
