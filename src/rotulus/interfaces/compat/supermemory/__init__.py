"""Supermemory's HTTP routes and MCP tools."""
