"""Bundles of packages: backups of the whole store, and archives of chosen records."""
