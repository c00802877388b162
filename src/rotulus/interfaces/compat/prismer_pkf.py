"""Prismer's tools for writing PKF, under `/local/pkf/`. They work on the text that is sent, and read nothing stored."""

import re
import secrets
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.pages import PageRefused
from rotulus.interfaces.http.errors import HttpError
from rotulus.wiki.formats import pkf
from rotulus.wiki.formats.outline import Section
from rotulus.wiki.storage import PAGE_CHARS_MAX

SOURCE_CHARS_MAX = 2 * PAGE_CHARS_MAX
SIDS_MAX = 50
SECTIONS_LISTED_MAX, MATCHES_MAX = 100, 50
READ_BYTES, READ_BYTES_MAX = 16 * 1024, 64 * 1024
_AROUND_CHARS = 80
_BASE32 = "0123456789abcdefghjkmnpqrstvwxyz"
_SID = re.compile(r"""data-sid\s*=\s*["']?(sec_\w+)""")
Fields = dict[str, Any]


def run(operation: str, fields: Fields) -> Fields:
    if operation == "mint-sids":
        return {"ok": True, "sids": _new_sids(fields.get("count", 1))}
    if operation not in _ON_A_SOURCE:
        hint = "Write the page with memory_write, without SVG or bundled files."
        raise HttpError("pkf_route_not_found", "Rotulus does not have this PKF tool.", hint)
    source = fields.get("source")
    if not isinstance(source, str) or not source:
        raise HttpError("pkf_source_required", "There is no source.", "Send the PKF as `source`.")
    if len(source) > SOURCE_CHARS_MAX:
        raise HttpError("pkf_source_too_large", f"The source has more than {SOURCE_CHARS_MAX} characters.", "Split it.")
    source = source.encode(errors="replace").decode()
    return {"ok": True, "sourceHash": sha256(source.encode()).hexdigest()} | _ON_A_SOURCE[operation](source, fields)


def _new_sids(count: object) -> list[str]:
    if type(count) is not int or not 1 <= count <= SIDS_MAX:
        raise HttpError("pkf_sid_count_invalid", "That many ids cannot be made.", f"Ask for 1 to {SIDS_MAX}.")
    return ["sec_0" + "".join(secrets.choice(_BASE32) for _ in range(25)) for _ in range(count)]


def _validate(source: str, fields: Fields) -> Fields:
    """By the rules that a write applies."""
    found, front = list[Fields](), dict[str, object]()
    try:
        front = dict(pkf.outline(source).fields)
    except PageRefused as refused:
        found.append({"code": refused.code, "level": "error", "message": refused.message})
    if not pkf.is_pkf(source):
        found.append({"code": "pkf_invalid", "level": "error", "message": "It does not start as PKF does."})
    if len(source.strip()) > PAGE_CHARS_MAX:
        message = f"A page has {PAGE_CHARS_MAX} characters at most."
        found.append({"code": "sharding_required", "level": "error", "message": message})
    is_valid = not found
    if is_valid and not front.get("description"):
        found.append({"code": "description_required", "level": "warning", "message": "A new page needs a description."})
    return {
        "schemaVersion": front.get("pkfVersion"),
        "structureStatus": "pass" if is_valid else "fail",
        "resourceStatus": "unverified",
        "strictOk": is_valid,
        "diagnostics": found,
    }


def _outline(source: str, fields: Fields) -> Fields:
    sections, cursor = pkf.outline(source).sections, str(fields.get("cursor") or 0)
    if not re.fullmatch(r"[0-9]{1,9}", cursor):
        raise InvalidInput("That is no cursor.", hint="Send the last reply's nextCursor.")
    end = int(cursor) + SECTIONS_LISTED_MAX
    listed = [_named(source, one) | {"title": one.title, "level": one.level} for one in sections[int(cursor) : end]]
    return _paging(fields, end >= len(sections), str(end)) | {"sections": listed}


def _search(source: str, fields: Fields) -> Fields:
    query = fields.get("query")
    if not isinstance(query, str) or not query.strip():
        raise HttpError("pkf_query_required", "There is no query.", "Send the text to find as `query`.")
    sections, limit = pkf.outline(source).sections, _bounded(fields, "limit", MATCHES_MAX, MATCHES_MAX)
    places = [found.span() for found in re.finditer(re.escape(query), source, re.I)]
    matches = []
    for start, end in places[:limit]:
        section = next((one for one in reversed(sections) if one.start <= start < one.end), None)
        snippet = source[max(start - _AROUND_CHARS, 0) : min(end, start + _AROUND_CHARS) + _AROUND_CHARS]
        matches.append((_named(source, section) if section else {}) | {"snippet": snippet})
    return _paging(fields, len(places) <= limit) | {"matches": matches}


def _read(source: str, fields: Fields) -> Fields:
    wanted = {name: fields[name] for name in ("anchorSlug", "sectionSid") if fields.get(name)}
    text = source
    if wanted:
        matching = (one for one in pkf.outline(source).sections if _named(source, one) | wanted == _named(source, one))
        if (section := next(matching, None)) is None:
            return _paging(fields, True) | {"ok": False, "code": "section_not_found"}
        text = source[section.start : section.end]
    content = text.encode()[: _bounded(fields, "maxBytes", READ_BYTES, READ_BYTES_MAX)].decode(errors="ignore")
    return _paging(fields, content == text) | {"content": content}


def _named(source: str, section: Section) -> Fields:
    sid = _SID.search(source, section.start, section.body)
    return {"anchorSlug": section.anchor or None, "sectionSid": sid[1] if sid else None}


def _paging(fields: Fields, is_complete: bool, cursor: str | None = None) -> Fields:
    revision = fields.get("revisionId")
    revision = revision if isinstance(revision, str) and revision.isprintable() else None
    return {"revisionId": revision, "complete": is_complete, "nextCursor": None if is_complete else cursor}


def _bounded(fields: Fields, name: str, default: int, most: int) -> int:
    value = fields.get(name, default)
    if type(value) is not int or value < 1:
        raise InvalidInput(f"{name} is not a whole number above 0.", hint="Leave it out for the default.")
    return min(value, most)


_ON_A_SOURCE: dict[str, Callable[[str, Fields], Fields]] = {
    "validate": _validate,
    "outline": _outline,
    "search": _search,
    "read": _read,
}
