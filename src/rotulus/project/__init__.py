"""A software project's memory: transcripts, git history, context files, hooks and installation."""
