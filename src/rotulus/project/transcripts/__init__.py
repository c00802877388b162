"""Coding agents' transcripts, a module per agent."""
