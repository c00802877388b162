"""Connectors: plugins, in the group `rotulus.connectors`, that list what a source holds now.

The engine compares each listing with the last, reads what changed and deletes what went.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from rotulus.core.values.errors import InvalidInput, Unreachable

if TYPE_CHECKING:
    from rotulus.core.io.web import Fetcher

GROUP = "rotulus.connectors"


class Option(NamedTuple):
    about: str
    required: bool = False
    secret: bool = False  # it is sealed, and never shown
    fixed: bool = False  # it cannot be changed, since it says where the secrets are sent


class Item(NamedTuple):
    key: str  # what the source knows it by
    version: str  # if it is as it was, the item is not read; an empty one is always read
    read: Callable[[], bytes | str]  # called before the next item is asked for
    name: str = ""  # its path or its file's name
    title: str = ""
    url: str = ""
    media_type: str = ""
    note: Any = None  # JSON, which the next sync gets back


class Known(NamedTuple):
    version: str
    note: Any


class OAuth(NamedTuple):
    """How a provider's users sign in, by the authorization-code flow."""

    authorize_url: str
    token_url: str
    parameters: Mapping[str, str]  # of the authorization request, beside the standard ones
    pkce: bool
    basic_json: bool = False  # the token endpoint takes JSON and Basic authentication, and not a form
    needed_scope: str = ""  # one that the user can withhold, and without which nothing can be read
    headers: Mapping[str, str] = {}  # of a request to the token endpoint


class Tokens(Protocol):
    def current(self) -> str:
        """The access token to send."""

    def renew(self) -> bool:
        """Replace the token, which was refused. False if there is no way to."""


class Resource(NamedTuple):
    """Something that a user can choose to sync."""

    id: str
    name: str
    option: str  # the connector's option that lists those of its kind
    details: Mapping[str, Any] = {}


class Reach(NamedTuple):
    """The services that a connector can use during one sync."""

    fetcher: "Fetcher"
    limit: int  # no more items than this are kept
    wait: Callable[[float], None]  # raises if the process is stopping
    known: Callable[[str], Known | None]  # by an item's key
    notes: Callable[[], list[Any]]  # of all the items that are held
    grant: Tokens | None = None  # if a user has signed in
    retries: bool = True  # False while a person waits for the answer


class Unguarded(NamedTuple):
    """A resource that a connector reads without the guarded fetcher, and so needs permission for."""

    folder: str = ""
    url: str = ""


class RateLimited(Unreachable):
    code = "rate_limited"
    seconds: float = 0


class Source:
    """A connector's base class. The constructor checks the options and makes no requests."""

    options: ClassVar[Mapping[str, Option]] = {}
    every: ClassVar[int] = 3600  # the usual seconds between syncs
    oauth: ClassVar[OAuth | None] = None
    selectable: ClassVar[tuple[str, ...]] = ()  # the options that list what `resources` offers

    def __init__(self, config: Mapping[str, str]) -> None:
        self.config = config
        self.gap = ""  # why the listing may lack items. If there is a reason, nothing is deleted

    def unguarded(self) -> Unguarded:
        return Unguarded()

    def mark(self, reach: Reach) -> str:
        """Something cheap that changes whenever any item does. While it stays the same, nothing is listed."""
        return ""

    def items(self, reach: Reach) -> Iterator[Item]:
        """All of them. If this raises, nothing is deleted."""
        raise NotImplementedError

    def resources(self, reach: Reach, parent: str) -> Iterator[Resource]:
        """What can be chosen: at the top, or inside the resource with this id."""
        return iter(())

    def listed(self, option: str) -> list[str]:
        return [part.strip() for part in self.config.get(option, "").split(",") if part.strip()]

    def number(self, option: str, default: int, most: int) -> int:
        given = self.config.get(option, str(default))
        if not (given.isascii() and given.isdigit() and len(given) < 10 and int(given) <= most):
            raise InvalidInput(f"{option} is out of range.", hint=f"Give a whole number from 0 to {most}.")
        return int(given)
