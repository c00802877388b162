"""What a repository's files and history say about its stack and commands."""

from rotulus.facts.code.worktree import fingerprint

__all__ = ["fingerprint"]
