"""The use cases, a module per subject. Each takes a principal."""
