"""Entries, and the decisions that spaces, labels and passports call for."""
