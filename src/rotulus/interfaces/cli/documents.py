"""`document`: adding, listing, showing and deleting documents."""

import base64
import os
from pathlib import Path
from typing import Any

import click

from rotulus.core import log
from rotulus.core.io.text_files import printable_name
from rotulus.core.values.documents import FILE_BYTES_MAX, Format, Status
from rotulus.core.values.errors import InvalidInput, RotulusError
from rotulus.documents.queries import Document
from rotulus.interfaces.api import documents, paging
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, to_start, where_options


@click.group()
def document() -> None:
    """Keep files, web pages and conversations, in chunks that search finds."""


@document.command()
@click.argument("sources", nargs=-1, required=True, metavar="FILE|URL|-...")
@click.option("--ref", default="", help="Your id for it. Default: a file's whole path, so adding it again updates it.")
@click.option("--title", default="", help="Default: the one that it has.")
@click.option("--format", type=click.Choice([one.value for one in Format]), help="Default: told by content and name.")
@click.option("--date", "at", metavar="DATE", callback=to_start, help="When it was written. Default: now.")
@click.option("--append", is_flag=True, help="Add to the document with this --ref, in place of replacing its text.")
@click.option("--learn", is_flag=True, help="It is by or about the person: draw memories from it.")
@where_options
@json_option
def add(sources: tuple[str, ...], ref: str, where: Where, as_json: bool, **options: Any) -> None:
    """Add files, URLs or standard input, and wait until each is done."""
    if len(sources) > 1 and (ref or options["title"]):
        raise click.UsageError("--ref and --title are for one document at a time.")
    added, failures = [], []
    with open_target(where, create=True, embed=True) as target:
        for source in sources:
            try:
                given: dict[str, Any] = _source(source) | ({"ref": ref} if ref else {})
                added.append(documents.add_document(target, **given, **options, wait=True))
            except InvalidInput as error:  # the other files are still added
                if len(sources) == 1:
                    raise
                failures.append(str(error))
                continue
            except Exception as error:
                if len(sources) == 1 or isinstance(error, RotulusError):
                    raise
                failures.append(f"{source}: {log.cause(error)}")
                continue
            if added[-1].status == Status.FAILED:
                failures.append(added[-1].error or "")
            if not as_json:
                click.echo(_line(added[-1]))
    if as_json:
        print_json(added)
    if failures:
        raise InvalidInput(f"{render.count(len(failures), 'document')} could not be read.", hint="\n".join(failures))


@document.command("list")
@where_options
@json_option
def list_documents(where: Where, as_json: bool) -> None:
    """List them, oldest first, each with its status."""
    with open_target(where) as target:
        found = paging.all_items(documents.list_documents, target)
    print_json(found) if as_json else click.echo("\n".join(map(_line, found)) or "There are no documents.")


@document.command()
@click.argument("id")
@where_options
@json_option
def show(id: str, where: Where, as_json: bool) -> None:
    """Print a document's text, by its id, its --ref or its file."""
    with open_target(where) as target:
        found = documents.get_document(target, _named(id))
    print_json(found) if as_json else click.echo((found.content or _line(found)).rstrip())


@document.command()
@click.argument("id")
@click.option("--yes", is_flag=True, help="Do not ask.")
@where_options
@json_option
def delete(id: str, yes: bool, where: Where, as_json: bool) -> None:
    """Erase a document, with the memories that rested on it alone."""
    with open_target(where) as target:
        found = documents.get_document(target, _named(id))
        if not yes:
            click.confirm(f"{_line(found)}\nErase it for good?", abort=True, err=True)
        gone = documents.delete_document(target, found.id)
    print_json(gone) if as_json else click.echo(f"Deleted {gone.deleted}.")


def _named(id: str) -> str:
    """A file is known by its whole path, with a mark for each character that an id cannot hold."""
    path = printable_name(Path(id).resolve().as_posix()) if os.path.isfile(id) else ""
    return "".join(c if c.isprintable() else f"%{ord(c):02X}" for c in path) or id


def _source(source: str) -> dict[str, Any]:
    if source.lower().startswith(("http://", "https://")):
        return {"url": source}
    try:
        with click.open_file(source, "rb") as file:
            data = file.read(FILE_BYTES_MAX + 1)
    except OSError as error:
        raise InvalidInput(f"{source} cannot be read: {error.strerror}.", hint="Name a file or a URL.") from error
    named = {} if source == "-" else {"name": printable_name(Path(source).name), "ref": _named(source)}
    return {"base64": base64.b64encode(data).decode(), **named}


def _line(found: Document) -> str:
    about = found.error or ". ".join(filter(None, (render.count(found.chunks, "chunk"), found.warning)))
    return f"{found.id}  {found.status:10}  {found.title or found.name or found.url or found.summary[:60]} ({about})"
