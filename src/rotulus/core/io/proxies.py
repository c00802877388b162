"""Which requests follow HTTP_PROXY and the like. One for this machine never does: its text would leave the machine."""

import ipaddress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    import httpx2


def is_local(url: str) -> bool:
    """Whether the URL names this machine. 0.0.0.0 does: servers print it as their address, and people copy it."""
    try:
        host = urlsplit(url.strip()).hostname or ""
        if host.removesuffix(".") == "localhost":
            return True
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def client(url: str, seconds: float) -> "httpx2.Client":
    """A client for this URL's host. One that is given a transport uses no proxy, and still trusts SSL_CERT_FILE."""
    import httpx2

    return httpx2.Client(timeout=seconds, transport=httpx2.HTTPTransport() if is_local(url) else None)


def direct_async_client(seconds: float) -> "httpx2.AsyncClient":
    """For a vendor's SDK whose URL is local."""
    import httpx2

    return httpx2.AsyncClient(timeout=seconds, transport=httpx2.AsyncHTTPTransport())
