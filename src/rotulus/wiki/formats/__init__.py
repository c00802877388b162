"""The two forms in which a page of the wiki is written, and how pages name each other."""
