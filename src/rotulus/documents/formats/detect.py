"""Telling a file's format, and decoding one that is plain text."""

import codecs
import re
from pathlib import PurePosixPath

from rotulus.core.io.text_files import to_text
from rotulus.core.values.documents import Format, Unreadable

_CODE = "py js mjs cjs jsx ts tsx go rs java kt swift c h cc cpp hpp cs rb php sh sql lua ex exs scala dart css tf"
ENDINGS = {
    **dict.fromkeys(f"{_CODE} json jsonl yaml yml toml xml ini".split(), Format.CODE),
    **dict.fromkeys(("md", "markdown", "mdx"), Format.MARKDOWN),
    **dict.fromkeys(("html", "htm", "xhtml"), Format.HTML),
    **dict.fromkeys(("csv", "tsv"), Format.CSV),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), Format.SPREADSHEET),
    **dict.fromkeys(("odt", "odp"), Format.OPENDOCUMENT),
    **dict.fromkeys(("eml", "mbox"), Format.EMAIL),
    "pdf": Format.PDF,
    "docx": Format.DOCX,
    "pptx": Format.PPTX,
    "epub": Format.EPUB,
    "rtf": Format.RTF,
    "ipynb": Format.NOTEBOOK,
}
_MEDIA_TYPES = {
    "text/html": Format.HTML,
    "application/xhtml+xml": Format.HTML,
    "text/markdown": Format.MARKDOWN,
    "text/csv": Format.CSV,
    "text/tab-separated-values": Format.CSV,
    "application/json": Format.CODE,
    "application/pdf": Format.PDF,
    "application/mbox": Format.EMAIL,
    "message/rfc822": Format.EMAIL,
}
_MAIN_PARTS = {
    r"word/document\d*\.xml": Format.DOCX,
    r"ppt/presentation\.xml": Format.PPTX,
    r"xl/workbook\.(xml|bin)": Format.SPREADSHEET,
    r"META-INF/container\.xml": Format.EPUB,
}
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # older Office files, and newer ones that have a password
# Programs often export text or HTML under such an ending, so the ending alone does not show one of these.
_SIGNED = (Format.SPREADSHEET, Format.RTF, Format.PPTX, Format.OPENDOCUMENT, Format.EPUB)
_OTHER_STREAMS = ("WordDocument", "PowerPoint Document", "__substg1.0_", "EncryptedPackage")
_MAIL = re.compile(r"(From \S+ .*\n)?([\w-]+:.*\n([ \t].*\n)*)+")
_SIGNATURES = {
    rb"\s*%PDF-": "application/pdf",
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"II\*\x00|MM\x00\*": "image/tiff",
    rb"BM....\x00{4}": "image/bmp",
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
_OTHERS = "Save it as PDF, DOCX, PPTX, XLSX or text. Unpack an archive first."


def type_by_signature(data: bytes) -> str:
    """The media type that a file's first bytes show, if they show one."""
    return next((name for start, name in _SIGNATURES.items() if re.match(start, data[:64], re.S)), "")


def of_file(data: bytes, name: str, media_type: str) -> Format:
    """The file's format. Its signature takes priority over its name and its stated type."""
    if data.startswith(b"PK\x03\x04"):
        return _of_archive(data, name)
    if data.startswith(_COMPOUND_FILE):
        is_other = any(stream.encode("utf-16-le") in data for stream in _OTHER_STREAMS)
        return Format.TEXT if is_other else Format.SPREADSHEET
    signed, stated = type_by_signature(data), media_type.partition(";")[0].strip().lower()
    for known in (Format.IMAGE, Format.AUDIO):
        if signed.startswith(f"{known}/"):
            return known
    if signed:
        return _MEDIA_TYPES[signed]
    found = of_text(to_text(data[:4096]), name)
    if found in (Format.RTF, Format.NOTEBOOK):
        return found
    if found in (Format.TEXT, Format.MARKDOWN) and _is_mail(to_text(data[:16384])):
        found = Format.EMAIL
    return _MEDIA_TYPES.get(stated) or found


def _of_archive(data: bytes, name: str) -> Format:
    """An archive of any other kind counts as text, and is refused when it is decoded."""
    import io
    import zipfile

    if b"opendocument." in data[:200]:
        return Format.SPREADSHEET if b"opendocument.spreadsheet" in data[:200] else Format.OPENDOCUMENT
    try:
        names = zipfile.ZipFile(io.BytesIO(data)).namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return _by_ending(name) or Format.DOCX  # its reader says that it is damaged
    found = (format for part, format in _MAIN_PARTS.items() if any(re.fullmatch(part, one) for one in names))
    return next(found, (_by_ending(name) if "content.xml" in names else None) or Format.TEXT)


def _by_ending(name: str) -> Format | None:
    return ENDINGS.get(PurePosixPath(name).suffix[1:].lower())


def _is_mail(start: str) -> bool:
    """Whether it opens with headers that only a mail program writes."""
    headers = _MAIL.match(start)
    names = set(re.findall(r"(?m)^[\w-]+", headers[0].lower())) if headers else set()
    return "from" in names and not names.isdisjoint(("message-id", "mime-version", "return-path"))


def of_text(text: str, name: str) -> Format:
    if text[:100].lstrip().startswith("{\\rtf"):
        return Format.RTF
    if re.match(r'\s*\{\s*"cells"\s*:\s*\[\s*\{', text[:1000]) and '"cell_type"' in text[:4096]:
        return Format.NOTEBOOK
    if (named := _by_ending(name)) and named not in _SIGNED:
        return named
    if re.match(r"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)\b", text[:1000]):
        return Format.HTML
    return Format.MARKDOWN if re.search(r"(?m)^(#{1,6} \S|```)", text) else Format.TEXT


def _stated_codec(media_type: str) -> str | None:
    """The codec that a Content-Type header names, if it names a usable one."""
    named = re.search(r"(?i)charset=[\"']?([\w-]+)", media_type)
    try:
        codec = codecs.lookup(named[1] if named else "ascii").name
        b" ".decode(codec, "replace")  # Python also has codecs that are not for text, such as zip
    except (LookupError, UnicodeError):
        return None
    return None if _DEFAULT_CHARSETS.fullmatch(codec) else _SUPERSETS.get(codec, codec)


def decoded(data: bytes, media_type: str) -> str:
    """A plain text file's text. Raises Unreadable for any other file."""
    if data.startswith(_COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("The file has a password.", hint="Save it again with none.")
    codec = _stated_codec(media_type)
    text = data.decode(codec, "replace") if codec else to_text(data)
    is_binary = len(_CONTROLS.findall(head := text[:8192])) > 4 + len(head) // 20
    if is_binary or data.startswith((b"PK\x03\x04", _COMPOUND_FILE)):
        raise Unreadable("The file is in a format that cannot be read.", hint=_OTHERS)
    return text
