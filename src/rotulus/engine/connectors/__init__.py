"""Connectors: documents that follow a source."""
