"""Importing notes that were written for an agent by hand or by another tool."""
