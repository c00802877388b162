"""The block and the context files: writing them, checking them, and showing how they changed."""
