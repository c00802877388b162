"""Observe rules, which turn messages into facts."""
