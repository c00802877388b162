"""Structured replies: the JSON schema that a task asks for, and the parser of what a model sends back."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

JsonSchema = dict[str, Any]

STRING: JsonSchema = {"type": "string"}
OPTIONAL_STRING: JsonSchema = {"type": ["string", "null"]}
INTEGER: JsonSchema = {"type": "integer"}
BOOLEAN: JsonSchema = {"type": "boolean"}

_THOUGHTS = re.compile(r"<(think|thinking)>.*?(?:</\1>|\Z)", re.S)
_FENCE = re.compile(r"^```\w*|```$")
_JSON_START = re.compile(r'\{\s*"|\[\s*[{"\]]')
_BARE_EMPTY_LIST_CHARS_MAX = 20  # in a longer reply, `[]` is more likely part of a sentence than the answer


def object_of(**fields: JsonSchema) -> JsonSchema:
    """An object as OpenAI's strict mode wants it: every field is required, and no other is allowed."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def array_of(item: JsonSchema) -> JsonSchema:
    return {"type": "array", "items": item}


def one_of(values: Iterable[str]) -> JsonSchema:
    return {"type": "string", "enum": [str(value) for value in values]}


class ListSchema(NamedTuple):
    """A reply of the form `{name: [item, ...]}`."""

    name: str
    item: JsonSchema
    items_max: int  # without a bound, a weak model repeats itself until it is cut off

    def as_json_schema(self) -> JsonSchema:
        return object_of(**{self.name: array_of(self.item) | {"maxItems": self.items_max}})


class Parsed(NamedTuple):
    items: list[Any]  # not validated, since not every server obeys a schema
    complete: bool  # if not, the reply was cut off or was not what was asked for


def parse_list(reply: str, schema: ListSchema) -> Parsed:
    """Skip thoughts, code fences and prose around the JSON. From a reply that was cut off, keep the whole items."""
    reply, decoder = _THOUGHTS.sub("", reply), json.JSONDecoder(strict=False)
    fragments: list[Any] = []
    position = 0
    while start := _JSON_START.search(reply, position):
        try:
            value, position = decoder.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            position = start.start() + 1
            continue
        if not fragments:
            if isinstance(value, dict) and isinstance(value.get(schema.name), list):
                return Parsed(value[schema.name], complete=True)
            if isinstance(value, list) and _is_bare_answer(value, schema, reply):
                return Parsed(value, complete=True)
        if isinstance(value, dict):
            fragments.append(value)
    return Parsed(fragments, complete=False)


def parse_object(reply: str) -> dict[str, Any] | None:
    """The JSON object that is the whole reply, apart from thoughts and a code fence. None if it is anything else."""
    try:
        value = json.loads(_FENCE.sub("", _THOUGHTS.sub("", reply).strip()), strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _is_bare_answer(items: list[Any], schema: ListSchema, reply: str) -> bool:
    """Whether a list is the one that was asked for, sent without the object around it."""
    if not items:
        return len(reply.strip()) < _BARE_EMPTY_LIST_CHARS_MAX
    return isinstance(items[0], dict if schema.item["type"] == "object" else str)
