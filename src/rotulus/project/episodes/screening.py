"""What may be taken from a commit: no secret, nothing that was forgotten, and nothing about an excluded path."""

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import screen
from rotulus.core.workspaces import Project
from rotulus.facts import erasure
from rotulus.facts.identity import Blocklist
from rotulus.project.exclusions import Exclusions


def commit_key(commit_id: str) -> str:
    return f"commit {commit_id}"


class Screen:
    def __init__(self, engine: Engine, reading: ReadTransaction, project: Project) -> None:
        self.exclusions, self._blocklist = Exclusions(engine, project), Blocklist(reading)

    def text(self, text: str) -> str:
        if self.exclusions.is_named_in(text):
            return ""
        return erasure.without_forgotten(self._blocklist, screen.text(text))

    def is_forgotten(self, commit_id: str) -> bool:
        return self._blocklist.forgot_key(commit_key(commit_id))

    def commit_subject(self, commit_id: str, subject: str) -> str:
        return "" if self.is_forgotten(commit_id) else self.text(subject)
