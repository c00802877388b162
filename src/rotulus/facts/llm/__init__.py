"""Extraction with a model: choosing passages, asking about them, and checking what comes back."""
