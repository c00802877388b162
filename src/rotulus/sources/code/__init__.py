"""What a repository's files and history say about its stack and commands."""
