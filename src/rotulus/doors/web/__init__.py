"""The web pages. Each is complete as the server sends it; script adds keys, progress and moving about the graph."""

from rotulus.doors.web import audit, constitution, graph, home, memory, playground, review, signin, wiki
from rotulus.doors.web.signin import failure
from rotulus.doors.web.visit import Site

__all__ = ["Site", "audit", "constitution", "failure", "graph", "home", "memory", "playground", "review", "signin"]
__all__ += ["wiki"]
