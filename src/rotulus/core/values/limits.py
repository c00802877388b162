"""Limits that more than one part of the engine keeps. docs/limits.md lists all that a user can meet."""

FACT_CHARS_MAX = 300
QUOTE_CHARS_MAX = 600
TURN_CHARS_MAX = 100_000
QUERY_CHARS_MAX = 100_000
QUERIES_MAX = 50
METADATA_BYTES_MAX = 32_768
SEARCH_HITS_MAX = 1000
WORKSPACE_NAME_CHARS_MAX = 200
PAGE_ITEMS_MAX = 1000
BATCH_ITEMS_MAX = 2000  # turns or facts in one request to a server
REQUESTS_PER_SECOND = 200  # of one key to one server process, unless it is started with another
