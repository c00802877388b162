"""Encrypting the SQLite store as a whole, and keeping its key."""
