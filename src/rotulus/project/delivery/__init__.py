"""Choosing what an agent is told at a prompt, a file, a command or an error."""
