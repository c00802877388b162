"""The one search: candidates, ranking and embedders."""
