"""The web pages. Each is complete as the server sends it; script adds keys, progress and moving about the graph."""

# Importing a module enters its pages in the table.
from rotulus.doors.web import audit, constitution, graph, home, memory, playground, review, wiki  # noqa: F401
from rotulus.doors.web.signin import failure
from rotulus.doors.web.visit import Site

__all__ = ["Site", "failure"]
