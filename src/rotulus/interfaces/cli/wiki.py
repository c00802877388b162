"""`wiki` and `dream`. The five tools' commands are made from their schemas."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from pydantic.alias_generators import to_snake

from rotulus.core.io.text_files import printable_name, to_text
from rotulus.core.values.errors import InvalidInput
from rotulus.interfaces.api import paging, tools, wiki
from rotulus.interfaces.api.target import Remote
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, where_options
from rotulus.wiki import views
from rotulus.wiki.folders import File

_FILES_AT_ONCE = 200  # to a server
_POSITIONAL = {"search": ("query",), "load": ("path",), "browse": ("query",), "write": ("path", "content")}
# The schemas have no descriptions, since a model is sent them with every request.
_HELP = {
    "queries": "Another query. May be repeated.",
    "limit": "The most to list.",
    "page_type": "The page's type.",
    "max_bytes": "Fit the snippets into this many bytes.",
    "source_workspace_id": "Read this other workspace, which has granted it.",
    "uri": "The page's URI, in place of PATH.",
    "section": "A section's anchor.",
    "version": "An earlier version, by its number.",
    "title": "Default: the front matter's, or the first heading.",
    "description": "One line, for lists and the digest.",
    "parent_hub_path": "The hub that a new page hangs under.",
    "relation": "How it is linked to that hub. Default: child-of.",
    "op": "What CONTENT takes the place of, or is added to. Default: replace.",
    "visibility": "Who may read it, as in role:ops. Default: as it was, or workspace.",
    "expected_version": "The version that you edited; 0 for a new page. Later edits merge with yours, or conflict.",
    "resolves": "The id of your own conflict, which this write closes.",
    "asset_id": "The raw asset that it is distilled from.",
    "asset_hash": "That asset's digest.",
    "source_refs": "Where it comes from. May be repeated.",
    "reason": "Why. It is recorded.",
    "kind": "For candidates: only these.",
    "page_id": "The page that is acted on, by its id or path.",
    "child_paths": "For promote_to_hub: a page to hang under it. May be repeated.",
    "superseded_by_page_id": "For supersede and section_supersede: the page that takes its place.",
    "superseded_by_section": "For section_supersede: the section that takes its place.",
    "target_section": "For section_merge: the section that stays.",
    "source_page_id": "For section_merge: the page of the section that goes.",
    "source_section": "For section_merge: the section that goes.",
    "merged_content": "For section_merge: the text of the section that stays.",
    "link_id": "For rewire: the link, by the id that `wiki load` shows.",
    "to_page_id": "For rewire: its new page, by id.",
    "to_path": "For rewire: its new page, by path.",
    "to_section": "For rewire: a section of that page.",
}


@click.group("wiki")
def wiki_group() -> None:
    """Write, read and curate the team's wiki."""


def _add_tool(name: str, tool: tools.Tool, lines: Callable[[Any], Iterator[str]]) -> None:
    def run(where: Where, as_json: bool, **given: Any) -> None:
        if given.get("content") == "-":
            given["content"] = to_text(sys.stdin.buffer.read())
        arguments = {field: given[to_snake(field)] for field in tool.schema["properties"]}
        with open_target(where, create=name == "write", embed=tool.operation.writes) as target:
            result = tool.call(target, {field: value for field, value in arguments.items() if value != ()})
        print_json(result) if as_json else click.echo("\n".join(lines(result)))

    command: Callable[..., Any] = where_options(json_option(run))
    for field, about in reversed(tool.schema["properties"].items()):
        own, item = to_snake(field), about.get("items", about)
        kind: Any = click.Choice(item["enum"]) if "enum" in item else int if item["type"] == "integer" else str
        if own in _POSITIONAL.get(name, ("op",)):
            command = click.argument(own, type=kind, required=field in tool.schema["required"])(command)
        else:
            command = click.option(f"--{own.replace('_', '-')}", type=kind, multiple="items" in about, help=_HELP[own])(
                command
            )
    about = f"{tool.description}\n\nGive - as CONTENT to read standard input." if name == "write" else tool.description
    wiki_group.command(name, help=inspect.cleandoc(about))(command)


def _found(found: views.Found) -> Iterator[str]:
    for hit in found.results:
        note = f" [{hit.state}{f', see {hit.superseded_by}' if hit.superseded_by else ''}]"
        line = f"{hit.score:.2f}  {click.style(hit.path, bold=True)} ({hit.title})"
        yield line if hit.state in _FINE else line + note
        yield f"      {render.one_line(hit.snippet, 200)}"
    if found.navigation:
        yield "Nothing found. Start from:"
        yield from (f"  {point.path} ({point.children_count:,})" for point in found.navigation.start_points)


def _loaded(loaded: views.Loaded) -> Iterator[str]:
    yield click.style(_page_line(loaded.page), dim=True)
    yield loaded.content
    if loaded.links.outbound or loaded.links.backlinks:
        yield ""
    yield from (f"-> {one.relation} {_place(one.target_uri)}  ({one.id})" for one in loaded.links.outbound)
    yield from (f"<- {one.relation} {_place(one.source_uri)}" for one in loaded.links.backlinks)


def _browsed(found: views.Map) -> Iterator[str]:
    yield "INDEX"
    for hub in found.hubs:
        yield f"  {click.style(hub.path, bold=True)}: {hub.snippet or hub.title}"
        yield from (f"    {child.path}: {render.one_line(child.snippet or child.title, 90)}" for child in hub.children)
    yield from (f"near: {page.path} ({page.title})" for page in found.nearest)


def _written(written: views.Written) -> Iterator[str]:
    yield ("That asset has a page already: " if written.deduplicated else "") + _page_line(written.page)
    if written.merged:
        yield "It was merged with the changes that others made meanwhile."


def _curated(done: views.Curated) -> Iterator[str]:
    yield from map(_page_line, done.pages)
    yield from (f"Deleted {page_id}." for page_id in done.deleted)
    if done.candidates is not None:
        yield from list(_candidates(done.candidates)) or ["Nothing needs attention."]


def _candidates(found: dict[str, views.Candidates]) -> Iterator[str]:
    for kind, listed in found.items():
        if listed.total:
            yield click.style(f"{kind.capitalize()}: {listed.total:,}", bold=True)
        for one in listed.items:
            other = f" ({one.other_path})" if one.other_path not in (None, one.path) else ""
            yield f"  {one.page_id}  {one.path}: {one.reason}{other}"


def _page_line(page: views.Page) -> str:
    state = (
        "" if page.state in _FINE else f", {page.state}" + (f" by {page.superseded_by}" if page.superseded_by else "")
    )
    return f"{page.path}: {page.page_type}, version {page.version}, {page.visibility}{state}"


def _place(uri: str) -> str:
    return uri.partition("/memory/")[2] or uri


_FINE = ("active", "verified")
_SHOWN: dict[str, Callable[[Any], Iterator[str]]] = {
    "search": _found,
    "load": _loaded,
    "browse": _browsed,
    "write": _written,
    "curate": _curated,
}
for _name, _lines in _SHOWN.items():
    _add_tool(_name, tools.named(f"memory_{_name}"), _lines)


@wiki_group.command()
@click.argument("path")
@where_options
@json_option
def versions(path: str, where: Where, as_json: bool) -> None:
    """List a page's versions. `wiki load --version` shows one."""
    with open_target(where) as target:
        found = wiki.list_versions(target, path)
    lines = (f"{one.version:>4}  {one.at:%Y-%m-%d %H:%M}  {one.actor} on {one.device}  {one.reason}" for one in found)
    print_json(found) if as_json else click.echo("\n".join(lines))


@wiki_group.command()
@where_options
@json_option
def proposals(where: Where, as_json: bool) -> None:
    """Show the changes that a model proposed in a dream. `wiki curate accept` and `decline` decide on one."""
    with open_target(where) as target:
        found = wiki.list_proposals(target)
    shown = [f"{click.style(f'{one.id}  {one.path}: {one.summary}', bold=True)}\n{one.diff}" for one in found]
    print_json(found) if as_json else click.echo("\n\n".join(shown) or "There are no proposals.")


@wiki_group.command()
@where_options
@json_option
def digest(where: Where, as_json: bool) -> None:
    """Print the INDEX and a line for each hub, as agents are given them."""
    with open_target(where) as target:
        found = wiki.get_digest(target)
    print_json(found) if as_json else click.echo(found.text)


@wiki_group.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--visibility", default="workspace", metavar="WHO", help="Who may read it, as in role:ops.")
@where_options
@json_option
def asset(file: Path, visibility: str, where: Where, as_json: bool) -> None:
    """Keep a text file as it is, in chunks that search finds."""
    text = _read(file)
    with open_target(where, create=True) as target:
        added = wiki.add_asset(target, printable_name(file.name), text, visibility=visibility)
    print_json(added) if as_json else click.echo(f"{added.uri}: {render.count(added.chunks, 'chunk')}")


@wiki_group.command("export")
@click.argument("place", metavar="FOLDER", type=click.Path(file_okay=False, path_type=Path))
@where_options
@json_option
def export_wiki(place: Path, where: Where, as_json: bool) -> None:
    """Write each page that you may read into a new or empty folder, as Markdown."""
    with open_target(where) as target:
        files = paging.all_items(wiki.export_files, target)
    try:
        if place.exists() and any(place.iterdir()):
            raise InvalidInput(f"{place} is not empty.", hint="Name a new folder, so that nothing is written over.")
        for file in files:
            if not (path := (place / file.name).resolve()).is_relative_to(place.resolve()):
                raise InvalidInput("The server named a file outside the folder.", hint="Check the server's URL.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(file.text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InvalidInput(
            f"{error.filename} cannot be written: {error.strerror}.", hint="Name another folder."
        ) from error
    print_json({"files": len(files)}) if as_json else click.echo(
        f"Wrote {render.count(len(files), 'page')} to {place}."
    )


@wiki_group.command("import")
@click.argument("place", metavar="FOLDER", type=click.Path(exists=True, file_okay=False, path_type=Path))
@where_options
@json_option
def import_wiki(place: Path, where: Where, as_json: bool) -> None:
    """Write a folder's Markdown files as pages. A page that exists gets a new version."""
    names = sorted(path.relative_to(place) for path in place.rglob("*") if path.suffix.lower() in (".md", ".markdown"))
    names = [name for name in names if (place / name).is_file() and not any(part[0] == "." for part in name.parts)]
    files: Sequence[File] = [File(name=printable_name(name.as_posix()), text=_read(place / name)) for name in names]
    files = sorted(files, key=lambda file: "\nsuperseded: " in file.text)  # so that a server has their successors
    if not files:
        raise InvalidInput(f"{place} holds no Markdown file.", hint="Name the wiki's folder.")
    with open_target(where, create=True) as target:
        size = _FILES_AT_ONCE if isinstance(target, Remote) else len(files)
        done = [wiki.import_files(target, files[start : start + size]) for start in range(0, len(files), size)]
    written, unchanged = sum(one.written for one in done), sum(one.unchanged for one in done)
    said = f"Wrote {render.count(written, 'page')}; {unchanged:,} unchanged."
    print_json({"written": written, "unchanged": unchanged}) if as_json else click.echo(said)


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what it would do, without changing anything or asking a model.")
@click.option("--undo", is_flag=True, help="Take back the last dream's repairs.")
@where_options
@json_option
def dream(dry_run: bool, undo: bool, where: Where, as_json: bool) -> None:
    """Consolidate the wiki: make the safe repairs, and list the rest for review.

    If a model is set, it proposes merges, rewrites and compaction, and refreshes the summaries in hubs.
    """
    if dry_run and undo:
        raise click.UsageError("Give --dry-run or --undo, not both.")
    with open_target(where) as target:
        result = None if undo else wiki.run_dream(target, preview=dry_run)
        repairs = result.repairs if result else wiki.undo_dream(target)
    if as_json:
        print_json(result or repairs)
        return
    lines = [f"{repair.path}: {repair.what}" for repair in repairs] or ["Nothing to repair."]
    if result and (rest := list(_candidates(result.to_review))):
        lines += ["", "For you to decide, with `rotulus wiki curate`:", *rest]
    lines += result.notes if result else ()
    click.echo("\n".join([*lines, "Dry run: nothing was changed."] if dry_run else lines))


def _read(file: Path) -> str:
    try:
        text = to_text(file.read_bytes())
    except OSError as error:
        raise InvalidInput(f"{file} cannot be read: {error.strerror}.", hint="Check its permissions.") from error
    if "\0" in text:
        raise InvalidInput(f"{file} is not text.", hint="Convert it to text first.")
    return text
