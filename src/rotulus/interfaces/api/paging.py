"""Lists, a page at a time. A cursor names the last item, so that what is added meanwhile shifts nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from rotulus.core.values.limits import PAGE_ITEMS_MAX
from rotulus.interfaces.api.target import Remote, Target

PAGE_ITEMS = 100
_T = TypeVar("_T")


@dataclass(frozen=True, kw_only=True)
class Page(Generic[_T]):
    items: list[_T]
    next: str | None  # the cursor of the following page


def page(items: Iterable[_T], place: Callable[[_T], str], cursor: str | None, limit: int) -> Page[_T]:
    """`place` orders the items. It travels in a URL, so it holds no remembered text."""
    rest = sorted((item for item in items if cursor is None or place(item) > cursor), key=place)
    return Page(items=rest[:limit], next=place(rest[limit - 1]) if len(rest) > limit else None)


def all_items(operation: Callable[..., Page[_T]], target: Target, **options: object) -> list[_T]:
    """All the items of a list. Only a server limits the size of a page."""
    limit = PAGE_ITEMS_MAX if isinstance(target, Remote) else 1 << 30
    found = operation(target, limit=limit, **options)
    items = list(found.items)
    while found.next:
        found = operation(target, limit=limit, cursor=found.next, **options)
        items += found.items
    return items
