"""The web pages. Each is complete as the server sends it; script adds keys, progress and moving about the graph."""

# Importing a module enters its pages in the table.
from rotulus.interfaces.web import (  # noqa: F401
    audit,
    constitution,
    graph,
    guards,
    history,
    home,
    memory,
    playground,
    review,
    told,
    wiki,
)
from rotulus.interfaces.web.request import Site
from rotulus.interfaces.web.signin import failure

__all__ = ["Site", "failure"]
