"""Paths, keys and URIs."""

import posixpath
import re
import unicodedata
from urllib.parse import quote, unquote

from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.pages import PageLink, Relation

PATH_BYTES_MAX = 512
SEGMENT_BYTES_MAX = 200  # so that each is a file's name once exported
ASSET = "asset:"
_URI = re.compile(r"prismer://workspace/([^/]+)/memory/([^#]+)(?:#(.*))?", re.S)
_ASSET_URI = re.compile(r"prismer://(?:workspace/[^/]+/)?asset/([\w.-]{1,128})(?:#.*)?")
_EXTENSION = re.compile(r"(?<=[^/])\.(?:md|markdown|pkf|html?)$", re.I)


def checked(path: str) -> str:
    """Validate a path and normalise it."""
    tidy = unicodedata.normalize("NFC", path).strip().replace("\\", "/").strip("/")
    segments = [segment.strip() for segment in tidy.split("/")]
    is_short = len(tidy.encode(errors="replace")) <= PATH_BYTES_MAX
    if not (tidy.isprintable() and is_short and "#" not in tidy and all(map(_is_segment, segments))):
        hint = f"Join names with slashes, in {PATH_BYTES_MAX} bytes at most, with no # and none that starts with a dot."
        raise InvalidInput("That cannot be a page's path.", hint=hint)
    return "/".join(segments)


def key(path: str) -> str:
    """The lookup key of a path. Paths that differ only in case or extension have the same key."""
    return _EXTENSION.sub("", unicodedata.normalize("NFC", path).strip().strip("/")).casefold()


def uri(workspace: str, path: str, section: str = "") -> str:
    return f"prismer://workspace/{quote(workspace, safe='')}/memory/{quote(path)}" + (section and f"#{quote(section)}")


def from_uri(text: str) -> tuple[str, str, str] | None:
    """Split a URI into its workspace, path and section."""
    found = _URI.fullmatch(text.strip())
    return (unquote(found[1]), unquote(found[2]), unquote(found[3] or "")) if found else None


def link(href: str, relation: Relation | None, workspace: str, beside: str) -> PageLink | None:
    """What an address in the page `beside` leads to; None if that is outside this wiki."""
    if asset := _ASSET_URI.fullmatch(href):
        return PageLink(relation or Relation.DERIVED_FROM, ASSET + asset[1], "", href)
    if named := from_uri(href):
        path, section = named[1:] if named[0] == workspace else ("", "")
    elif re.match(r"[\w+.-]+:|//|#|$", href):
        return None
    else:
        path, _, section = map(unquote, href.partition("#"))
        path = posixpath.normpath(posixpath.join(posixpath.dirname(beside), path))
    is_usable = path and (path + section).isprintable() and len(path.encode(errors="replace")) <= PATH_BYTES_MAX
    return PageLink(relation or Relation.REFERENCES, key(path), section[:200], href) if is_usable else None


def slug(title: str) -> str:
    return re.sub(r"\s+", "-", re.sub(r"[^\w\s-]", "", title).strip()).casefold()


def _is_segment(segment: str) -> bool:
    return bool(segment) and not segment.startswith(".") and len(segment.encode()) <= SEGMENT_BYTES_MAX
