"""Detecting a file's format and extracting its text."""

import codecs
import re
from pathlib import PurePosixPath
from typing import NamedTuple

from rotulus.core.io.text_files import to_text
from rotulus.core.values.documents import Format, Unreadable

_CODE = "py js mjs cjs jsx ts tsx go rs java kt swift c h cc cpp hpp cs rb php sh sql lua ex exs scala dart css tf"
ENDINGS = {
    **dict.fromkeys(f"{_CODE} json jsonl yaml yml toml xml ini".split(), Format.CODE),
    **dict.fromkeys(("md", "markdown", "mdx"), Format.MARKDOWN),
    **dict.fromkeys(("html", "htm", "xhtml"), Format.HTML),
    **dict.fromkeys(("csv", "tsv"), Format.CSV),
    "pdf": Format.PDF,
    "docx": Format.DOCX,
}
_MEDIA_TYPES = {
    "text/html": Format.HTML,
    "application/xhtml+xml": Format.HTML,
    "text/markdown": Format.MARKDOWN,
    "text/csv": Format.CSV,
    "text/tab-separated-values": Format.CSV,
    "application/json": Format.CODE,
    "application/pdf": Format.PDF,
}
_SIGNATURES = {
    rb"\s*%PDF-": "application/pdf",
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"RIFF....WAVE": "audio/wav",
    rb"ID3[\x02-\x04]|\xff[\xfb\xf3\xf2]": "audio/mpeg",
    rb"OggS\x00": "audio/ogg",
    rb"fLaC[\x00\x80]": "audio/flac",
    rb"....ftypM4A": "audio/mp4",
}
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1a]")  # a tenth of the bytes of a packed file, and a few of a text at most
# Web servers state these by default, whatever the page is in, so they say nothing about it.
_DEFAULT_CHARSETS = re.compile(r"iso8859-1|ascii|utf.*")
# On the web, the name of one of these encodings stands for its superset.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_OTHERS = "Send text, Markdown, HTML, code, CSV, PDF, DOCX, an image or audio."


class Text(NamedTuple):
    text: str
    title: str = ""


def type_by_signature(data: bytes) -> str:
    """The media type that a file's first bytes show, if they show one."""
    return next((name for start, name in _SIGNATURES.items() if re.match(start, data[:64], re.S)), "")


def of_file(data: bytes, name: str, media_type: str) -> Format:
    """The file's format. Its signature takes priority over its name and its stated type."""
    if data.startswith(b"PK\x03\x04"):
        return Format.DOCX
    signed, stated = type_by_signature(data), media_type.partition(";")[0].strip().lower()
    for known in (Format.IMAGE, Format.AUDIO):
        if signed.startswith(f"{known}/"):
            return known
    return _MEDIA_TYPES.get(signed or stated) or of_text(to_text(data[:4096]), name)


def of_text(text: str, name: str) -> Format:
    if named := ENDINGS.get(PurePosixPath(name).suffix[1:].lower()):
        return named
    if re.match(r"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)\b", text[:1000]):
        return Format.HTML
    return Format.MARKDOWN if re.search(r"(?m)^(#{1,6} \S|```)", text) else Format.TEXT


def read(content: bytes | str, format: Format, media_type: str = "") -> Text:
    """HTML and DOCX become Markdown. A PDF of scanned pages, an image and audio have no text."""
    if format in (Format.IMAGE, Format.AUDIO, Format.PDF, Format.DOCX):
        if isinstance(content, str):
            raise Unreadable(f"Text was sent as {format}.", hint="Send the file's bytes.")
        from rotulus.documents.formats import docx, pdf

        reader = {Format.PDF: pdf.read, Format.DOCX: docx.read}.get(format)
        return Text(*reader(content)) if reader else Text("")
    text = content if isinstance(content, str) else _text_of(content, media_type)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if format is Format.HTML:
        from rotulus.documents.formats import html

        return Text(*html.read(text))
    return Text(text)


def _stated_codec(media_type: str) -> str | None:
    """The codec that a Content-Type header names, if it names a usable one."""
    named = re.search(r"(?i)charset=[\"']?([\w-]+)", media_type)
    try:
        codec = codecs.lookup(named[1] if named else "ascii").name
        b" ".decode(codec, "replace")  # Python also has codecs that are not for text, such as zip
    except (LookupError, UnicodeError):
        return None
    return None if _DEFAULT_CHARSETS.fullmatch(codec) else _SUPERSETS.get(codec, codec)


def _text_of(data: bytes, media_type: str) -> str:
    codec = _stated_codec(media_type)
    text = data.decode(codec, "replace") if codec else to_text(data)
    if len(_CONTROLS.findall(head := text[:8192])) > 4 + len(head) // 20:
        raise Unreadable("The file is in a format that cannot be read.", hint=_OTHERS)
    return text
