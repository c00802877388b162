"""An e-mail or an mbox of them: who wrote to whom, the body, and the attachments that can be read."""

import email
import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage
from functools import lru_cache
from typing import Any

from rotulus.core.io.text_files import is_utf8, to_text
from rotulus.core.values.documents import Format, Unreadable
from rotulus.documents.formats import detect, readers
from rotulus.documents.formats.sections import Options, Section, Text

DEPTH_MAX = 10
_FILES_CACHED = 64
_HEADERS = ("Subject", "From", "To", "Cc", "Bcc", "Date")
_NEXT_MESSAGE = re.compile(rb"^From \S+ .*\d\d:\d\d.*\r?\n(?=[\w-]+:)", re.M)


def read(data: bytes, options: Options) -> Text:
    if b"\0" in data[:4]:  # saved as UTF-16 or 32
        data = to_text(data).encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    sources = [data]
    if data.startswith(b"From "):
        sources = [re.sub(rb"(?m)^>(>*From )", rb"\1", one) for one in _NEXT_MESSAGE.split(data) if one.strip()]
    reader, found = _Reader(options), list[Section]()
    for number, source in enumerate(sources, 1):
        found += reader.message(email.message_from_bytes(source, policy=email.policy.default))
        options.progress(number, len(sources))
    title = found[0].heading if len(sources) == 1 else ""
    return Text(found, title, " ".join(dict.fromkeys(reader.warnings)))


class _Reader:
    def __init__(self, options: Options) -> None:
        self._options = options._replace(progress=lambda done, total: options.progress(0, 0), depth=options.depth + 1)
        self.warnings: list[str] = []
        self._read = lru_cache(_FILES_CACHED)(readers.read_here)  # the same logo is in message after message

    def message(self, message: EmailMessage) -> list[Section]:
        headers = {name: text for name in _HEADERS if (text := _header(message, name))}
        lines, subject = "\n".join(f"{name}: {text}" for name, text in headers.items()), headers.get("Subject", "")
        parts = list(self._parts(message))
        if parts and not parts[0].heading:
            parts[0] = parts[0]._replace(text=f"{lines}\n\n{parts[0].text}")
        else:
            parts.insert(0, Section(lines, Format.TEXT))
        return [part._replace(heading=" > ".join(filter(None, (subject, part.heading)))) for part in parts]

    def _parts(self, part: EmailMessage) -> Iterator[Section]:
        inner: Any = part.get_payload()
        if not part.is_multipart():
            yield from self._file(part)
        elif part.get_content_type() == "multipart/alternative":
            # The plain version is often only a note that says to read the other.
            versions = [list(self._parts(one)) for one in inner if one.get_content_type() != "text/calendar"]
            yield from max(versions, key=_word_count, default=[])
        else:
            for one in inner:
                yield from self.message(one) if part.get_content_maintype() == "message" else self._parts(one)

    def _file(self, part: EmailMessage) -> Iterator[Section]:
        data, name = part.get_payload(decode=True), part.get_filename() or ""
        if not isinstance(data, bytes) or not data.strip() or part.get_content_subtype().endswith("-signature"):
            return
        charset = "" if is_utf8(data) else part.get_content_charset()
        media_type = f"{part.get_content_type()}; charset={charset}"
        is_body = not name and part.get_content_type() == "text/plain"
        format = Format.TEXT if is_body else detect.of_file(data, name, media_type)
        try:
            if self._options.depth > DEPTH_MAX or format is Format.AUDIO:
                raise Unreadable("It is audio, or lies inside too many messages.")
            found = self._read(data, format, media_type, self._options)
        except Unreadable as error:
            found = Text(warning=str(error))
        if found.warning:
            self.warnings.append(f"An attachment was not read in full. {found.warning}")
        for section in found.sections or [Section(f"Attachment: {name}", Format.TEXT)] * bool(name):
            yield section._replace(heading=" > ".join(filter(None, (name, section.heading))))


def _word_count(found: list[Section]) -> int:
    return sum(len(re.findall(r"\w+", re.sub(r"https?://\S+", "", section.text))) for section in found)


def _header(message: EmailMessage, name: str) -> str:
    """Each is decoded as free text, since the parsers of addresses and dates fail on some that people send."""
    raw = (value for key, value in message.raw_items() if key.lower() == name.lower())
    texts = (" ".join(to_text(value.encode(errors="surrogateescape")).split()) for value in raw)
    return ", ".join(str(email.policy.default.header_factory("Subject", text)) for text in texts)
