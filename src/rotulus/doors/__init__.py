"""The ways in. A door parses, calls the engine and renders."""
