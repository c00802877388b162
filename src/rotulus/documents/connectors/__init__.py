"""Connectors keep documents up to date with a folder, a repository, a website or a service."""
