"""The table of routes. Each is a function of the caller and the request, whose annotation is its schema."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, get_type_hints

from rotulus.interfaces.compat.supermemory.http.requests import RequestModel

_F = TypeVar("_F", bound=Callable[..., Any])


class Route(NamedTuple):
    method: str
    path: str
    act: Callable[..., object]
    asked: type[RequestModel]

    @property
    def fixed(self) -> int:
        return len(re.sub(r"\{.*?\}", "", self.path))


class Accepted(NamedTuple):
    """A reply whose status is 202."""

    body: object


ROUTES: list[Route] = []


def route(method: str, path: str) -> Callable[[_F], _F]:
    def enter(act: _F) -> _F:
        ROUTES.append(Route(method, path.replace("}", ":path}"), act, get_type_hints(act)["asked"]))
        return act

    return enter
