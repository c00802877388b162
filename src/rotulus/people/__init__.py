"""Memories about the users of an application, and their profiles."""
