"""The wiki's five tools, with Prismer's field names. Their schemas are generated from the operations."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.alias_generators import to_camel

from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.interfaces.api import wiki, wire
from rotulus.interfaces.api.table import Operation, operations
from rotulus.interfaces.api.target import Target

_PREFIX = "memory_"


@dataclass(frozen=True)
class Tool:
    operation: Operation
    arguments: type[BaseModel]

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.operation.function) or "").split())

    @cached_property
    def schema(self) -> dict[str, Any]:
        """Without titles and empty defaults, which would be sent to a model with every request."""
        whole = self.arguments.model_json_schema()
        fields = {name: _lean(field) for name, field in whole["properties"].items()}
        return {"type": "object", "properties": fields, "required": whole.get("required", [])}

    def call(self, target: Target, given: Mapping[str, Any]) -> Any:
        """A model often sends null for what it means to leave out."""
        try:
            checked = self.arguments.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            message = f"{'.'.join(str(part)[:40] for part in first['loc'])}: {first['msg']}."
            raise InvalidInput(message, hint=f"Its arguments are {', '.join(self.schema['properties'])}.") from None
        function: Callable[..., Any] = getattr(wiki, self.operation.name)
        return function(target, **dict(checked))


@cache
def tools() -> dict[str, Tool]:
    return {entry.name: Tool(entry, _model(entry)) for entry in operations() if entry.name.startswith(_PREFIX)}


def named(name: str) -> Tool:
    if name not in tools():
        raise NotFound("There is no such tool.", hint=f"There are: {', '.join(tools())}.")
    return tools()[name]


def to_camel_case_json(result: object) -> Any:
    """A result as JSON values, with its fields' names in camel case and none that is null."""
    if hasattr(result, "__dataclass_fields__"):
        return {to_camel(name): to_camel_case_json(value) for name, value in vars(result).items() if value is not None}
    if isinstance(result, Mapping):
        return {name: to_camel_case_json(value) for name, value in result.items()}
    return [to_camel_case_json(item) for item in result] if isinstance(result, list | tuple) else result


def _model(entry: Operation) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (one.annotation, ... if one.default is one.empty else one.default)
        for name, one in wire.parameters(entry).items()
    }
    return create_model(entry.name, __config__=ConfigDict(extra="forbid", alias_generator=to_camel), **fields)


def _lean(field: dict[str, Any]) -> dict[str, Any]:
    field = field | field.get("anyOf", [{}])[0]
    return {name: value for name, value in field.items() if name not in ("title", "anyOf") and value}
