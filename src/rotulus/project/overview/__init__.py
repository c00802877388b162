"""A description of a project's parts, for the full style of the block."""
