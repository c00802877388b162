import subprocess
import sys

import pytest

LOADED = """
import atexit, sys
from rotulus.interfaces.main import main
atexit.register(lambda: print([name for name in sys.modules if name in {slow}], file=sys.stderr))
main()
"""
SLOW = {"rotulus.facts.extract", "rotulus.people.extract", "fastapi", "mcp", "pydantic"}


@pytest.mark.parametrize("words", ["search invoices", "facts", "context"])
def test_a_command_that_reads_imports_nothing_slow(cli, repo, words):
    cli.run("remember", "Always send invoices on Mondays.")
    command = [sys.executable, "-c", LOADED.format(slow=SLOW), *words.split()]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True, check=True)
    assert ("Mondays" in done.stdout, done.stderr.splitlines()[-1]) == (True, "[]")
