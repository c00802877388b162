"""Calling a language model: providers, spending and structured replies."""
