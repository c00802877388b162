import os

import pytest

from rotulus.core.io import web


@pytest.fixture
def effort():
    """How many times longer than in CI the fuzzers run: `FUZZ_EFFORT=100 pytest tests/input`."""
    return int(os.environ.get("FUZZ_EFFORT", "1"))


@pytest.fixture(autouse=True)
def nowhere_else(tmp_path, monkeypatch):
    """Whatever a fuzzer makes up, no host has that name, and a relative path stays in the test's folder."""

    def resolve(host, port):
        raise OSError("no such host")

    monkeypatch.setattr(web, "resolve", resolve)
    monkeypatch.chdir(tmp_path)
