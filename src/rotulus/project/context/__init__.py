"""The generated block, and the context files that hold it."""
