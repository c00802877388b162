"""The store as one PostgreSQL database, with pgvector."""
