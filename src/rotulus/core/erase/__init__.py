"""Erasing records: who may, what goes with them, and purging the files afterwards."""
