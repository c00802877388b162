"""Fetching a URL that someone else chose: from public addresses only, and within bounds of size and time."""

import ipaddress
import socket
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import httpx2

from rotulus.core.values.documents import FILE_BYTES_MAX, Unreadable
from rotulus.core.values.errors import Refused, Unreachable
from rotulus.core.version import VERSION

REDIRECTS_MAX = 10
FETCH_SECONDS_MAX = 60.0
_CONNECT_SECONDS = 10.0
_PORTS = {"http": 80, "https": 443}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_UNICAST_V6 = ipaddress.ip_network("2000::/3")
_PROTOCOL_USE = ipaddress.ip_network("192.0.0.0/24")  # which some Pythons call global


class Fetched(NamedTuple):
    url: str  # after redirects
    status: int
    headers: Mapping[str, str]  # by their names in lower case
    body: bytes

    def successful(self) -> "Fetched":
        if self.status in (408, 429) or self.status >= 500:
            raise Unreachable(f"The URL's server answered {self.status}.", hint="Send the document again later.")
        if not 200 <= self.status < 300:
            raise Unreadable(f"The URL's server answered {self.status}.", hint="Check the URL, or send the file.")
        return self


def resolve(host: str, port: int) -> Sequence[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


def is_public(address: str) -> bool:
    """Whether the address is public. An IPv6 address that embeds an IPv4 one is judged by that."""
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_USE
    carried = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
    return is_public(str(carried)) if carried else ip in _UNICAST_V6 and ip.is_global and not ip.teredo


def parsed(url: str, base: httpx2.URL | None = None) -> httpx2.URL:
    try:
        found = base.join(url) if base else httpx2.URL(url)
        if found.scheme in _PORTS and found.host and (found.port or 0) < 1 << 16:
            return found
    except (httpx2.InvalidURL, ValueError):
        pass
    raise Unreadable("The URL is not a web address.", hint="It must start with http:// or https:// and a host.")


class Fetcher:
    """`allowed` has the hosts, as NAME or NAME:PORT, that are fetched whatever their address."""

    def __init__(self, allowed: Iterable[str] = (), *, bytes_max: int = FILE_BYTES_MAX) -> None:
        self._allowed, self._bytes_max = {host.lower() for host in allowed}, bytes_max
        self._trusted = httpx2.create_ssl_context()  # the system's authorities, or those that SSL_CERT_FILE names

    def fetch(
        self, url: str, *, method: str = "GET", headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Fetched:
        """Return the response, whatever its status.

        A GET follows redirects, but sends its headers only to the first origin.
        """
        target, deadline = parsed(url), time.monotonic() + FETCH_SECONDS_MAX
        origin = (target.scheme, target.netloc)
        for _ in range(REDIRECTS_MAX + 1):
            own = headers if (target.scheme, target.netloc) == origin else None
            found = self._once(method, target, own or {}, body, deadline)
            if method != "GET" or found.status not in (301, 302, 303, 307, 308) or "location" not in found.headers:
                return found
            target = parsed(found.headers["location"], target)
        raise Unreadable(f"The URL redirects more than {REDIRECTS_MAX} times.", hint="Give the address it ends at.")

    def _addresses(self, url: httpx2.URL) -> Sequence[str]:
        host, port = url.raw_host.decode(), url.port or _PORTS[url.scheme]
        try:
            addresses = list(dict.fromkeys(resolve(host, port)))
        except (OSError, UnicodeError):
            raise Unreadable(f"The host {host} was not found.", hint="Check the URL.") from None
        named = f"[{host}]" if ":" in host else host
        if not self._allowed & {named, f"{named}:{port}"} and not all(map(is_public, addresses)):
            hint = "An operator can allow the host with `rotulus config set documents.allow-hosts`."
            raise Refused(f"{host} is not at a public address.", hint=hint)
        return addresses

    def _once(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], body: bytes | None, deadline: float
    ) -> Fetched:
        """The connection is made to the address that was checked, and through no proxy, so nothing resolves again."""
        sent = {"User-Agent": f"Rotulus/{VERSION}", **headers, "Host": url.netloc.decode(), "Accept-Encoding": "gzip"}
        named, cause = {"sni_hostname": url.raw_host.decode()}, "it has no address"
        for address in self._addresses(url):
            left, pinned = _left(deadline), url.copy_with(host=address)
            timeout = httpx2.Timeout(left, connect=min(left, _CONNECT_SECONDS))
            try:
                with (
                    httpx2.Client(timeout=timeout, trust_env=False, verify=self._trusted) as client,
                    client.stream(method, pinned, headers=sent, content=body, extensions=named) as response,
                ):
                    return Fetched(
                        str(url), response.status_code, dict(response.headers), self._body(response, deadline)
                    )
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                cause = str(error) or "no answer"
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                cause = type(error).__name__
                break
        raise Unreachable(f"{url.host} cannot be reached: {cause}.", hint="Send the document again later.")

    def _body(self, response: httpx2.Response, deadline: float) -> bytes:
        """Read and decompress the body in bounded pieces, since a few kilobytes can expand to gigabytes."""
        packing = response.headers.get("content-encoding", "identity").lower()
        unpacker, data, received = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray(), 0
        for piece in response.iter_raw():
            _left(deadline)
            received += len(piece)
            try:
                data += piece if packing in ("identity", "") else unpacker.decompress(piece, self._bytes_max + 1)
            except zlib.error:
                raise Unreadable("The URL's answer cannot be unpacked.", hint="Send the file itself.") from None
            if max(len(data), received) > self._bytes_max:
                raise Unreadable(f"The URL gives more than {self._bytes_max:,} bytes.", hint="Send it in parts.")
        return bytes(data)


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise Unreachable(f"The URL was not fetched in {FETCH_SECONDS_MAX:g} seconds.", hint="Send the file itself.")
    return left
