"""Real git repositories for tests."""

import os
import subprocess
from datetime import UTC, datetime, timedelta


class Repo:
    def __init__(self, path):
        self.path = path
        self.clock = datetime(2025, 1, 1, 12, tzinfo=UTC)

    @classmethod
    def create(cls, path):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-q", "-b", "main")
        return repo

    def git(self, *words):
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), self.clock.isoformat())
        command = ["git", *map(str, words)]
        done = subprocess.run(command, cwd=self.path, env=os.environ | dates, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def write(self, files):
        """Write text or bytes; None deletes the file."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, message, files=None, on=None):
        """Commit at noon of the date `on`, or a day after the last commit. Returns the commit's id."""
        self.clock = datetime.fromisoformat(f"{on}T12:00:00Z") if on else self.clock + timedelta(days=1)
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")
