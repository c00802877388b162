"""Lists the public surface. `python tests/surface/listing.py` writes it to released.txt, if it has only grown."""

import ast
import asyncio
import dataclasses
import enum
import inspect
import sys
import tempfile
import typing
from functools import reduce
from operator import getitem
from pathlib import Path

import click
from starlette.routing import Route

import rotulus
from rotulus import plugins
from rotulus.core.engine import OWNER, Engine
from rotulus.core.settings.config import SETTINGS
from rotulus.core.values import errors
from rotulus.integrations.core import Options
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.cli.app import app as commands
from rotulus.interfaces.compat.supermemory.mcp import ToolSet
from rotulus.interfaces.http import app as http
from rotulus.interfaces.mcp import server as mcp

RELEASED = Path(__file__).with_name("released.txt")
ADAPTERS = ("agent_framework", "anthropic", "langgraph", "livekit", "openai_agents", "pipecat", "pydantic_ai")
HEADING = "# What programs rely on, each with its parts: ! must be given, > is in the reply. See docs/formats.md.\n"


def surface():
    """Each public name with the set of its parts."""
    with tempfile.TemporaryDirectory() as home, Engine.open(Path(home)) as engine:
        found = [*python(), *adapters(), *command_line(commands, "rotulus"), *routes(engine), *tools(engine)]
    found += [(f"setting {name}", [setting.variable] if setting.variable else []) for name, setting in SETTINGS.items()]
    kinds = [kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, errors.RotulusError)]
    found.append(("error codes", [kind.code for kind in kinds]))
    merged = {}
    for name, parts in found:
        merged.setdefault(name, set()).update(parts)
    return merged


def python():
    seen = set()
    for module in (rotulus, plugins):
        yield f"module {module.__name__}", module.__all__
        for name in module.__all__:
            yield from described(getattr(module, name), name, seen)
    yield "options with_memory", list(Options.__annotations__)


def described(thing, name, seen):
    """A function or a class, and the classes of a dataclass's fields."""
    if inspect.isfunction(thing):
        yield f"function {name}", parameters(thing)
    if not isinstance(thing, type) or typing.get_origin(thing) or thing in seen:
        return
    seen.add(thing)
    if issubclass(thing, enum.Enum):
        yield f"enum {name}", [member.name for member in thing]
    elif issubclass(thing, tuple):
        yield f"class {name}", parameters(thing)
    elif dataclasses.is_dataclass(thing):
        fields = [field.name for field in dataclasses.fields(thing) if field.repr]
        yield f"class {name}", parameters(thing) if thing is rotulus.Turn else fields
        hints = typing.get_type_hints(thing)
        for inner in (kind for field in fields for kind in within(hints[field]) if dataclasses.is_dataclass(kind)):
            yield from described(inner, inner.__name__, seen)
    else:
        for member, value in inspect.getmembers(thing):
            own = str(getattr(value, "__module__", "")).startswith("rotulus")
            if own and inspect.isroutine(value) and (not member.startswith("_") or is_made_by_users(thing, member)):
                yield f"method {name}.{member}", parameters(value)
            elif isinstance(value, property) and not member.startswith("_"):
                yield f"property {name}.{member}", []


def is_made_by_users(kind, member):
    return member == "__init__" and kind is not rotulus.Memory


def within(hint):
    return [hint, *(kind for argument in typing.get_args(hint) for kind in within(argument))]


def parameters(function):
    """One that can be given by position has its place, and one with a default has that."""
    listed = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    return [
        (f"{place}:" if one.kind <= one.POSITIONAL_OR_KEYWORD else "")
        + one.name
        + ("..." if one.kind in (one.VAR_KEYWORD, one.VAR_POSITIONAL) else default(one.default))
        for place, one in enumerate(listed)
    ]


def default(value):
    return "!" if value is inspect.Parameter.empty else f"={value!r}".replace(" ", "")


def adapters():
    """From their source, since their frameworks cannot all be installed together."""
    for name in ADAPTERS:
        source = Path(rotulus.__file__).with_name("integrations") / f"{name}.py"
        for node in ast.parse(source.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                [made] = [part.args for part in node.body if getattr(part, "name", "") == "__init__"]
                named = [f"{place}:{one.arg}" for place, one in enumerate(made.args[1:])]
                yield f"adapter {name}.{node.name}", named + [one.arg for one in made.kwonlyargs]


def command_line(command, path):
    parts = []
    for place, one in enumerate(one for one in command.params if isinstance(one, click.Argument)):
        parts.append(f"{place}:{one.name.upper()}" + "!" * one.required)
    for one in (one for one in command.params if isinstance(one, click.Option)):
        parts += [flag + "!" * one.required for flag in (*one.opts, *one.secondary_opts)]
        parts += [f"{one.opts[0]}={choice}" for choice in getattr(one.type, "choices", ())]
    yield f"command {path}", parts
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from command_line(command.get_command(context, name), f"{path} {name}")


def routes(engine):
    """The pages' own forms are no part of it."""
    app = http.build(engine, works=False)._app
    for route in app.routes:
        if isinstance(route, Route) and not route.endpoint.__module__.startswith("rotulus.interfaces.web"):
            yield from ((f"route {method} {route.path}", []) for method in route.methods - {"HEAD"})
    document = app.openapi()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            given = [one["name"] + "!" * one["required"] for one in operation.get("parameters", ())]
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            reply = operation["responses"].get("200", {}).get("content", {}).get("application/json", {}).get("schema")
            given += [name + "!" * must for name, must in fields(body, document)]
            yield f"route {method.upper()} {path}", given + [f">{name}" for name, _ in fields(reply or {}, document)]


def fields(schema, document, above=()):
    """Each field's path, and whether it is required."""
    if "$ref" in schema and schema["$ref"] not in above:
        named = reduce(getitem, schema["$ref"].split("/")[1:], document)
        yield from fields(named, document, (*above, schema["$ref"]))
    for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        yield from fields(inner, document, above) if isinstance(inner, dict) else ()
    for name, inner in schema.get("properties", {}).items():
        yield name, name in schema.get("required", ())
        yield from ((f"{name}.{below}", must) for below, must in fields(inner, document, above))


def tools(engine):
    here = Local(engine, OWNER, None, None, "any")
    sets = {"rotulus": mcp.build(lambda _: here, here, wiki=True), "supermemory": ToolSet(lambda _: here)}
    for name, server in sets.items():
        for tool in asyncio.run(server.list_tools()):
            given = fields(tool.input_schema, tool.input_schema)
            yield f"tool {name} {tool.name}", [field + "!" * must for field, must in given]


def released():
    lines = (line.partition(" :") for line in RELEASED.read_text(encoding="utf-8").splitlines()[1:])
    return {name: set(parts.split()) for name, _, parts in lines}


def breaks(old, new):
    """What a program written against `old` would miss, or would now have to give."""
    found = [f"{name} is gone" for name in old if name not in new]
    for name in old.keys() & new.keys():
        optional = {part.partition("=")[0] for part in new[name]}
        gone = (part for part in old[name] - new[name] if not (part.endswith("!") and part[:-1] in optional))
        found += [f"{name} has lost {part}" for part in gone]
        found += [f"{name} now needs {part}" for part in new[name] - old[name] if part.endswith("!")]
    return sorted(found)


if __name__ == "__main__":
    now = surface()
    if RELEASED.exists() and (broken := breaks(released(), now)):
        sys.exit("\n".join(broken))
    lines = (f"{name} : {' '.join(sorted(parts))}".rstrip() + "\n" for name, parts in sorted(now.items()))
    RELEASED.write_text(HEADING + "".join(lines), encoding="utf-8", newline="\n")
