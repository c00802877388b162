"""The HTTP server: authentication, limits and the native routes."""
