"""Templates, the files beside them, and the ways in which values are shown. Everything is escaped."""

import difflib
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup
from starlette.responses import HTMLResponse

from rotulus.core.text.terms import content_terms, terms
from rotulus.core.values.time import iso, to_instant
from rotulus.core.views import Evidence

_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def html(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    text = _templates().get_template(f"{template}.html").render(values)
    return HTMLResponse(text.encode(errors="replace"), status)


@cache
def static() -> dict[str, tuple[bytes, str]]:
    """Each file's content and media type."""
    found = (files(__package__) / "static").iterdir()
    return {
        file.name: (file.read_bytes(), _TYPES[kind]) for file in found if (kind := file.name.split(".")[-1]) in _TYPES
    }


def compared(before: str, after: str) -> list[tuple[str, str]]:
    return list(marked("\n".join(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))))


def marked(unified: str) -> Iterator[tuple[str, str]]:
    """A unified diff's lines, each as added, removed, same or gap."""
    for line in unified.split("\n")[3:]:
        yield (
            ("gap", "…") if line.startswith("@@") else ({"+": "added", "-": "removed"}.get(line[:1], "same"), line[1:])
        )


def _with_code(text: str, query: str = "") -> Markup:
    """The text with its code spans set apart, and the words of a query marked."""
    parts = [_with_marks(part, query) for part in re.split(r"`([^`\n]+)`", text)]
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in enumerate(parts))


def _with_marks(text: str, query: str) -> Markup:
    wanted = set(content_terms(query) or terms(query))
    words = re.split(r"(\w+)", text) if wanted else [text]
    return Markup().join(
        Markup("<mark>%s</mark>") % word if wanted and wanted.intersection(terms(word)) else word for word in words
    )


def _time(at: datetime | str, *, clock: bool = False) -> Markup:
    """In UTC, until script puts it in the reader's zone."""
    at = datetime.fromisoformat(at) if isinstance(at, str) else at
    shown = f"{at.day} {at:%b %Y}" + (f", {at:%H:%M} UTC" if clock else "")
    return Markup('<time datetime="%s" class="%s">%s</time>') % (iso(to_instant(at)), ("clock" if clock else ""), shown)


def _evidence_to_show(evidence: Sequence[Evidence], most: int) -> list[Evidence]:
    """The evidence to show. If not all of it fits, the latest of each sort comes before any repeat."""
    latest = {(item.source, item.voice): item for item in evidence}.values()
    ranked = sorted(evidence, key=lambda one: (one not in latest, one.voice == "tool", -one.at.timestamp()))
    return sorted(ranked[:most], key=lambda item: item.at)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


@cache
def _templates() -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.PackageLoader("rotulus.interfaces.web"), autoescape=True, auto_reload=False,
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    found.filters |= {"code": _with_code, "time": _time, "counted": counted, "number": "{:,}".format}
    found.filters |= {"telling": _evidence_to_show, "marks": _with_marks}
    found.filters["sentence"] = lambda text: text[:1].upper() + text[1:]
    found.globals["release"] = sha256(b"".join(data for _, (data, _) in sorted(static().items()))).hexdigest()[:12]
    return found
