"""The table of operations, from which the HTTP routes, their client and the OpenAPI document all come."""

import pkgutil
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from rotulus.core.values.errors import NotFound, Refused
from rotulus.interfaces import api
from rotulus.interfaces.api.target import Local, Remote, Target

_P = ParamSpec("_P")
_R = TypeVar("_R")


class Operation(NamedTuple):
    method: str
    path: str
    function: Callable[..., Any]
    writes: bool
    secret: bool = False  # its reply is a credential, and is kept nowhere
    # The rest is for operations that share one route, where a request chooses among them by its `op`.
    op: str = ""
    shape: type | None = None  # of the request
    endpoint: str = ""  # where Memarium's host API offers it

    @property
    def name(self) -> str:
        return self.op or self.function.__name__

    def run(self, target: Local, /, *args: Any, **kwargs: Any) -> Any:
        if target.background and self.name != "add_turns":
            target.background.learn(target.workspace, wait=self.writes)
        try:
            return target.engine.retrying(lambda: self.function(target, *args, **kwargs))
        except (Refused, NotFound) as error:
            # What is hidden looks absent, so all that is not found is a refusal, except for one who sees everything.
            if isinstance(error, Refused) or not target.principal.operator:
                from rotulus.core import audit

                subject = kwargs.get("id", args[0] if args and "{id}" in self.path else "")
                audit.refused(target.engine, {(target.principal, self.name, error.code): 1}, target.name or "", subject)
            raise


_TABLE: dict[tuple[str, str], dict[str, Operation]] = {}  # by path and method, then by op; a route's own op is ""


def add(entry: Operation) -> None:
    _TABLE.setdefault((entry.path, entry.method), {})[entry.op] = entry


def ops(path: str) -> dict[str, Operation]:
    """The operations that share this route, by op."""
    return {op: entry for op, entry in _TABLE[path, "POST"].items() if op}


def operation(
    method: str, path: str, *, writes: bool | None = None, secret: bool = False
) -> Callable[[Callable[Concatenate[Local, _P], _R]], Callable[Concatenate[Target, _P], _R]]:
    """Add a function to the table. Called with a remote target, it becomes a request to that server."""

    def decorate(function: Callable[Concatenate[Local, _P], _R]) -> Callable[Concatenate[Target, _P], _R]:
        entry = Operation(method, path, function, method != "GET" if writes is None else writes, secret)
        add(entry)

        @wraps(function)
        def call(target: Target, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
            if isinstance(target, Remote):
                from rotulus.interfaces.api import wire

                return cast(_R, wire.call(entry, target, args, kwargs))
            return cast(_R, entry.run(target, *args, **kwargs))

        return call

    return decorate


def operations() -> list[Operation]:
    """One operation for each route."""
    for module in pkgutil.iter_modules(api.__path__):
        import_module(f"{api.__name__}.{module.name}")
    return [_TABLE[route][""] for route in sorted(_TABLE)]
