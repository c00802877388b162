"""Documents: telling a file's format, taking its text out, and cutting that where its structure does."""
