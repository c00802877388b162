"""These tests need the frameworks, which `scripts/test-frameworks` installs."""

import ast
import asyncio
import os
import re
from pathlib import Path

import pytest

from rotulus.integrations import core, saver

collect_ignore_glob = [] if os.environ.get("TEST_FRAMEWORKS") else ["test_*.py"]
MANUAL = (Path(__file__).parents[2] / "docs/middleware.md").read_text(encoding="utf-8")


class Manual:
    """Runs the examples of docs/middleware.md, and looks into the workspace that they use."""

    def __init__(self):
        self.memory = core.resolve_memory(None, "ana")

    def run(self, heading, **names):
        return asyncio.run(self.arun(heading, **names))

    async def arun(self, heading, **names):
        source = re.search(rf"## {heading}\n+```python\n(.*?)```", MANUAL, re.S)[1]
        if running := eval(compile(source, heading, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
            await running
        return names

    def saved(self, query):
        assert saver.of(self.memory).wait_for(self.memory, 30)
        return {(hit.speaker, hit.text) for hit in self.memory.search(query, kinds=["turn"])}

    def check(self, first, second):
        """`first` and `second` are the instructions of the example's two calls."""
        assert "Be brief." in first and "rotulus" not in first
        assert "Be brief." in second and second.count("<rotulus-memory>") == second.count("User lives in Porto.") == 1
        assert self.saved("Porto") == {("user", "I moved to Porto."), ("assistant", "Enjoy Porto.")}


@pytest.fixture
def manual(home, monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    found = Manual()
    yield found
    core.resolve_memory(None).close()
