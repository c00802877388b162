"""Which Host and Origin a request may name. A page elsewhere must not reach a server on its visitor's machine."""

import re
from collections.abc import Iterable
from ipaddress import ip_address

from rotulus.core.values.errors import Refused

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_HOST = re.compile(r"([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?")


class Hosts:
    def __init__(self, listening_on: str, names: Iterable[str]) -> None:
        self._names = {*_LOOPBACK, listening_on.lower(), *map(_name, names)} - {""}
        self._any_address = not is_loopback(listening_on)

    def check(self, host: str, origin: str | None) -> None:
        name = _name(host)
        # Only a name can be made to point here by someone else, so a server on the network takes any address.
        if name not in self._names and not (self._any_address and _is_address(name)):
            raise Refused("This server does not answer to that Host.", hint="Start it with --allow-host NAME.")
        if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
            raise Refused("This server answers no page of another origin.", hint="Call it from your own server.")


def is_loopback(host: str) -> bool:
    return host.lower() == "localhost" or (_is_address(host) and ip_address(host.strip("[]")).is_loopback)


def _name(host: str) -> str:
    found = _HOST.fullmatch(host.lower())
    return found[1] if found else ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True
