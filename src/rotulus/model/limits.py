"""Limits that more than one part of the engine keeps. Each page under docs/ ends with the limits of its subject."""

FACT_CHARS_MAX = 300
QUOTE_CHARS_MAX = 600
TURN_CHARS_MAX = 100_000
QUERY_CHARS_MAX = 100_000
QUERIES_MAX = 50
METADATA_BYTES_MAX = 32_768
SEARCH_HITS_MAX = 1000
WORKSPACE_NAME_CHARS_MAX = 200
