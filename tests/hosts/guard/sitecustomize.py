"""Loaded into a host under test: it may reach the test's own servers, and any other attempt is stopped and noted."""

import os
import sys


def _guard(event, arguments):
    if event == "socket.getaddrinfo":
        place, allowed = arguments[0], arguments[0] == "127.0.0.1"
    elif event in ("socket.connect", "socket.sendto"):
        place = arguments[1]
        allowed = place[0] == "127.0.0.1" and str(place[1]) in os.environ["GUARD_PORTS"].split(",")
    else:
        return
    if not allowed:
        with open(os.environ["GUARD_LOG"], "a", encoding="utf-8") as log:
            print(place, file=log)
        raise OSError(f"{place} is not one of the test's servers")


sys.addaudithook(_guard)
