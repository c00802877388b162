"""The store as one PostgreSQL database."""
