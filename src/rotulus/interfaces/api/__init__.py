"""The operations: each use case once, in the form that the command line, Python, MCP and HTTP all offer.

An operation's arguments and result are its JSON on the wire, so they are public: they may be added to, never changed.
"""
