"""Driving the real command line, in this process, on a project."""

import json
import os
from pathlib import Path

from click.testing import CliRunner

from rotulus.interfaces.cli.app import app


class Cli:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *words, code=0):
        here = Path.cwd()
        os.chdir(self.folder)
        try:
            result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
        finally:
            os.chdir(here)
        assert result.exit_code in (code if isinstance(code, tuple) else (code,)), result.output
        return result

    def json(self, *words):
        return json.loads(self.run(*words, "--json").stdout)

    def fact(self, words):
        """The one fact, in any state, whose text or object holds these words."""
        [found] = [f for f in self.json("facts", "--all") if words.lower() in f"{f['text']} {f['object']}".lower()]
        return found

    def stack(self, *options):
        return {f["object"]: f["state"] for f in self.json("facts", *options) if f["kind"] == "stack"}

    def believed(self):
        return [fact["text"] for fact in self.json("facts")]

    def block(self):
        file = self.folder / "AGENTS.md"
        return file.read_text(encoding="utf-8") if file.exists() else ""


def files_holding(word, *folders):
    """The files in which the word is, in any case."""
    files = (file for folder in folders for file in Path(folder).rglob("*") if file.is_file())
    return [file for file in files if word.lower().encode() in file.read_bytes().lower()]
