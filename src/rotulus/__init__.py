"""Rotulus: a memory engine for AI agents."""
