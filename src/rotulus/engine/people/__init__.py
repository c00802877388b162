"""Memories about the people in an application, their profiles, and what a model is told of them."""
