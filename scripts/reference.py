"""Writes the generated parts of the manual from the code: `python scripts/reference.py`.

A part stands between the lines `<!-- generated: NAME -->` and `<!-- end generated -->` of a page under docs/.
"""

import asyncio
import dataclasses
import inspect
import re
import tempfile
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import click

import rotulus
from rotulus.core.engine import OWNER, Engine
from rotulus.core.server_client import PREFIX
from rotulus.core.settings.config import SETTINGS
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.cli import app as cli
from rotulus.interfaces.http import app as http
from rotulus.interfaces.mcp import server as mcp

DOCS = Path(__file__).parent.parent / "docs"
PART = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end generated -->)", re.S)
EVERYWHERE = {"folder": "--project", "workspace": "--workspace", "as_json": "--json"}


def table(headings, rows):
    lines = ["| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join(["| " + " | ".join(headings) + " |", "|---" * len(headings) + "|", *lines])


def code(words):
    return ", ".join(f"`{word}`" for word in words)


def prose(text):
    return "\n\n".join(" ".join(part.split()) for part in inspect.cleandoc(text or "").split("\n\n"))


@contextmanager
def empty_store():
    with tempfile.TemporaryDirectory() as home, Engine.open(Path(home), database="") as engine:
        yield engine


def commands():
    links = [(title, ", ".join(f"[`{name}`](#{name})" for name in names)) for title, names in cli.SECTIONS.items()]
    yield table(["To", "Commands"], links)
    for title, names in cli.SECTIONS.items():
        yield f"## {title}"
        for name in names:
            yield from command(cli.app.get_command(None, name), name)


def command(one, path):
    context = click.Context(one)
    arguments = [piece for piece in one.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    options = [part for part in one.params if isinstance(part, click.Option) and not part.hidden]
    shared = [part for part in options if EVERYWHERE.get(part.name) == part.opts[0] and not part.multiple]
    yield f"{'####' if ' ' in path else '###'} {path}"
    yield f"`{' '.join(['rotulus', path, *arguments])}`" + f", with {code(o.opts[0] for o in shared)}" * bool(shared)
    yield prose(one.help)
    if own := [option(part, context) for part in options if part not in shared]:
        yield table(["Option", "Does"], own)
    for name in one.list_commands(context) if isinstance(one, click.Group) else ():
        yield from command(one.get_command(context, name), f"{path} {name}")


def option(one, context):
    if not one.help:
        raise ValueError(f"{one.opts[0]} of `{context.command.name}` has no help.")
    flags = " / ".join([", ".join(one.opts), *one.secondary_opts])
    value = "" if one.is_flag else " " + one.make_metavar(context).removesuffix(" RANGE")
    notes = ["Required."] * one.required + ["May be repeated."] * (one.multiple and "repeated" not in one.help)
    notes += [f"Default: {one.default}."] * bool(one.show_default) + [f"Or set `{one.envvar}`."] * bool(one.envvar)
    return f"`{flags}{value}`", " ".join([one.help, *notes])


def settings():
    rows = [
        (f"`{name}`", code([one.default]) if one.default else "", one.about, code([one.variable] * bool(one.variable)))
        for name, one in SETTINGS.items()
    ]
    yield table(["Setting", "Default", "Is", "Variable"], rows)


def routes():
    with empty_store() as engine:
        document = http.build(engine, works=False)._app.openapi()
    schemas, named = document["components"]["schemas"], set()
    found = [
        (path.removeprefix(PREFIX), method.upper(), operation)
        for path, methods in sorted(document["paths"].items())
        for method, operation in methods.items()
        if path.startswith(PREFIX)
    ]
    rows = []
    for path, method, operation in found:
        given = [one for one in operation.get("parameters", ()) if one["in"] == "query" and one["name"] != "workspace"]
        takes = [field(one["name"], one["schema"], one["required"], named) for one in given]
        if body := operation.get("requestBody"):
            takes += fields(schemas[reference(body["content"]["application/json"]["schema"])], named)
        reply = operation["responses"]["200"]["content"]["application/json"]["schema"]
        if (listing := schemas.get(reference(reply), {}).get("properties", {})).keys() == {"items", "next"}:
            gives = f"page of {kind(listing['items']['items'], named)}"
        else:
            gives = kind(reply, named)
        rows.append((f"`{method} {path}`", operation["description"], ", ".join(takes), gives))
    yield table(["Route", "Does", "Takes", "Gives"], rows)
    yield "## Shapes"
    shapes = {}
    while left := named - shapes.keys():
        shapes |= {name: ", ".join(fields(schemas[name], named, marked=False)) for name in left}
    yield table(["Shape", "Fields"], sorted((short(name), listed) for name, listed in shapes.items()))


def reference(schema):
    return schema.get("$ref", "").rpartition("/")[2]


def short(name):
    """Two shapes of one name are told apart by their subject, as in wiki.Entry."""
    return re.sub(r"rotulus__\w*?([a-z]+)__(?:views__|reading__)?([A-Z]\w*)", r"\1.\2", name)


def fields(schema, named, *, marked=True):
    required = schema.get("required", ()) if marked else ()
    return [field(name, inner, name in required, named) for name, inner in schema.get("properties", {}).items()]


def field(name, schema, required, named):
    told = kind(schema, named)
    return (f"**`{name}`**" if required else f"`{name}`") + f" ({told})" * (told != "string")


def kind(schema, named):
    if name := reference(schema):
        named.add(name)
        return short(name)
    if "anyOf" in schema:
        return " or ".join(kind(one, named) for one in schema["anyOf"] if one.get("type") != "null")
    if "enum" in schema:
        return " or ".join(map(str, schema["enum"]))
    if schema.get("type") == "array":
        return f"list of {kind(schema['items'], named)}" if "items" in schema else "list"
    if isinstance(values := schema.get("additionalProperties"), dict) and values:
        return f"object of {kind(values, named)}"
    return "time" if schema.get("format") == "date-time" else schema.get("type", "any")


def tools():
    with empty_store() as engine:
        here = Local(engine, OWNER, None, None, "any")
        listed = asyncio.run(mcp.build(lambda _: here, here, wiki=True).list_tools())
    for is_wiki, group in groupby(listed, lambda tool: tool.name.startswith("memory_")):
        yield "With `--wiki`, or at a server's `/mcp/wiki`:" if is_wiki else "Always:"
        rows = [(f"`{tool.name}`", tool.description, ", ".join(fields(tool.input_schema, set()))) for tool in group]
        yield table(["Tool", "As the agent is told", "Arguments"], rows)


def methods():
    owners = [vars(kind) for kind in rotulus.Memory.__mro__[:-1]]
    rows = []
    for name in [name for members in owners for name in members if not name.startswith("_")]:
        method = getattr(rotulus.Memory, name)
        signature = inspect.signature(method)
        bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
        gives = signature.return_annotation
        gives = re.sub(r"[\w.]+\.|'", "", inspect.formatannotation(gives)).replace("Self", "Memory")
        called = f"Memory.{name}" if inspect.ismethod(method) else name
        about = re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", inspect.getdoc(method))
        rows.append((f"`{called}{inspect.Signature(bare)}`", about, "" if gives == "None" else f"`{gives}`"))
    yield table(["Method", "Does", "Gives"], rows)


def types():
    kinds = {name: kind for name in rotulus.__all__ if dataclasses.is_dataclass(kind := getattr(rotulus, name))}
    rows = [(f"`{name}`", code(f.name for f in dataclasses.fields(kind) if f.repr)) for name, kind in kinds.items()]
    yield table(["Type", "Fields"], rows)


PARTS = {part.__name__: part for part in (commands, settings, routes, tools, methods, types)}


def pages():
    """Each page that has a generated part, as it should be."""
    for page in sorted(DOCS.glob("*.md")):
        text, count = PART.subn(filled, page.read_text(encoding="utf-8"))
        if count:
            yield page, text


def filled(part):
    return part[1] + "\n" + "\n\n".join(PARTS[part[2]]()) + "\n\n" + part[3]


if __name__ == "__main__":
    for page, text in pages():
        if text != page.read_text(encoding="utf-8"):
            page.write_text(text, encoding="utf-8", newline="\n")
            print(f"Wrote docs/{page.name}")
