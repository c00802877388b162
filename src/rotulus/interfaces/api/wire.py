"""An operation's arguments and result as JSON."""

import inspect
import json
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from datetime import datetime
from functools import cache
from typing import Any, get_type_hints
from urllib.parse import quote

from pydantic import TypeAdapter

from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.interfaces.api.table import Operation
from rotulus.interfaces.api.target import Remote


def encode(value: object) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"), allow_nan=False, ensure_ascii=False)


@cache
def parameters(entry: Operation) -> dict[str, inspect.Parameter]:
    """Without the target."""
    hints, found = get_type_hints(entry.function), list(inspect.signature(entry.function).parameters.values())[1:]
    return {one.name: one.replace(annotation=hints[one.name]) for one in found}


def result_type(entry: Operation) -> Any:
    return get_type_hints(entry.function)["return"]


def call(entry: Operation, target: Remote, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    """Only what differs from its default is sent, so that an older server understands what it can."""
    known = parameters(entry)
    given = dict(zip(known, args, strict=False)) | dict(kwargs)
    given = {name: value for name, value in given.items() if value != known[name].default}
    named = {name: given.pop(name) for name in known if f"{{{name}}}" in entry.path}
    if not all(value.strip().isalnum() for value in named.values()):
        raise NotFound("There is nothing with that id.", hint="An id has only letters and digits.")
    path = entry.path.format_map({name: quote(value.strip(), safe="") for name, value in named.items()})
    try:
        body = encode(given)
    except (TypeError, ValueError, RecursionError) as error:
        hint = "Use strings, numbers, booleans, lists and mappings."
        raise InvalidInput(f"An argument is not JSON: {error}.", hint=hint) from error
    if entry.method in ("GET", "DELETE"):
        answer = target.server.call(entry.method, path, json.loads(body), once=entry.writes)
    else:
        answer = target.server.call(entry.method, path, body=body.encode(errors="replace"), once=entry.writes)
    if entry.writes and target.changed and entry.path.startswith("/facts"):
        target.changed()
    return _reader(entry).validate_python(answer)


@cache
def _reader(entry: Operation) -> TypeAdapter[Any]:
    return TypeAdapter(result_type(entry))


def _plain(value: object) -> object:
    if is_dataclass(value):
        return vars(value)
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent")
