"""The server: one boundary, and behind it every door that speaks HTTP."""
