"""Looking at a store without changing it."""
