"""What a repository's files and history say about its stack and commands."""

from rotulus.sources.code.worktree import fingerprint

__all__ = ["fingerprint"]
