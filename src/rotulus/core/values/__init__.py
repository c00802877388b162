"""Plain frozen values. No I/O, and nothing that is slow to import."""
