"""`response_format` as OpenAI's guide to structured outputs describes it: what is refused, and what a model can say."""

import json
import re

from jsonschema import Draft202012Validator, SchemaError

_KEYWORDS = {
    *("type", "title", "description", "enum", "const", "anyOf", "properties", "required", "additionalProperties"),
    *("items", "minItems", "maxItems", "pattern", "format", "minimum", "maximum", "multipleOf"),
    *("exclusiveMinimum", "exclusiveMaximum"),
}
_DEPTH_MAX = 10
_EMPTY = {"string": "", "integer": 0, "number": 0, "boolean": False}


def complaint(body):
    """Why the request gets a 400, or None."""
    asked = body.get("response_format", {"type": "text"})
    if asked["type"] == "json_object":
        return None if "json" in json.dumps(body["messages"]).lower() else "The messages must mention JSON."
    if asked["type"] != "json_schema":
        return None if asked["type"] == "text" else "Unknown type of response_format."
    given = asked["json_schema"]
    if not re.fullmatch(r"[\w-]{1,64}", given.get("name", ""), re.A):
        return "The schema needs a name of letters, digits, underscores and dashes."
    try:
        Draft202012Validator.check_schema(given["schema"])
    except SchemaError as error:
        return error.message
    if given["schema"].get("type") != "object" or "anyOf" in given["schema"]:
        return "The root of the schema must be an object."
    return next(_strict_faults(given["schema"], 1), None) if given.get("strict") else None


def constrain(body, text):
    """What a model that meant to say `text` says when its decoding is held to the format."""
    asked = body.get("response_format", {"type": "text"})
    if asked["type"] == "text":
        return text
    try:
        meant = json.loads(text)
    except ValueError:
        meant = {}
    if asked["type"] == "json_object":
        return json.dumps(meant if isinstance(meant, dict) else {}, ensure_ascii=False)
    schema = asked["json_schema"]["schema"]
    said = _fit(meant, schema)
    Draft202012Validator(schema).validate(said)
    return json.dumps(said, ensure_ascii=False)


def _strict_faults(schema, depth):
    if depth > _DEPTH_MAX:
        yield "The schema is nested too deeply."
    if unknown := set(schema) - _KEYWORDS:
        yield f"Not permitted in strict mode: {sorted(unknown)}."
    if "type" not in schema and "anyOf" not in schema:
        yield "Every schema must have a type."
    if "object" in _types(schema):
        if schema.get("additionalProperties") is not False:
            yield "additionalProperties must be false."
        if set(schema.get("required", ())) != set(schema.get("properties", ())):
            yield "Every property must be required."
    if "array" in _types(schema) and "items" not in schema:
        yield "An array must have items."
    items = [schema["items"]] if "items" in schema else []
    for inner in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *items):
        yield from _strict_faults(inner, depth + 1)


def _types(schema):
    named = schema.get("type", [])
    return [named] if isinstance(named, str) else named


def _fit(value, schema):
    if Draft202012Validator(schema).is_valid(value):
        return value
    if "anyOf" in schema:
        return _fit(value, schema["anyOf"][0])
    if "enum" in schema:
        return schema["enum"][0]
    kind = _types(schema)[0]
    if kind == "object":
        fields = value if isinstance(value, dict) else {}
        return {name: _fit(fields.get(name), inner) for name, inner in schema["properties"].items()}
    if kind == "array":
        items = value if isinstance(value, list) else []
        return [_fit(item, schema["items"]) for item in items[: schema.get("maxItems")]]
    return _EMPTY[kind]
