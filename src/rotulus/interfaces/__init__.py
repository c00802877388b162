"""The command line, hooks, MCP, HTTP, the web pages and `Memory`. Each parses, calls a feature and renders."""
