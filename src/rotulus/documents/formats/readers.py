"""Taking the text out of a file.

All but plain text is read in a process of its own, since a small file can ask for any amount of time and memory.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

from rotulus.core.values.documents import FILE_CHARS_MAX, Format, Unreadable
from rotulus.documents.formats import detect
from rotulus.documents.formats.sections import Options, Section, Text

STEP_SECONDS_MAX = 60  # for one page, slide, chapter or message, or for opening a sheet
READ_SECONDS_MAX = 3600
MEMORY_BYTES_MAX = 2 << 30
_MODULES = {
    Format.PDF: "pdf",
    Format.DOCX: "docx",
    Format.PPTX: "pptx",
    Format.SPREADSHEET: "spreadsheet",
    Format.OPENDOCUMENT: "opendocument",
    Format.EPUB: "epub",
    Format.RTF: "rtf",
    Format.EMAIL: "mail",
    Format.NOTEBOOK: "notebook",
    Format.IMAGE: "ocr",
}
_WRITTEN_AS_TEXT = (Format.RTF, Format.EMAIL, Format.NOTEBOOK)
_DATA_URI = re.compile(r"\bdata:[\w.+/-]*(?:;[\w=.-]+)*;base64,[\w+/=%-]{16,}")
_TOO_MUCH = "The file takes too much time or memory to read."


def read(content: bytes | str, format: Format, media_type: str = "", options: Options | None = None) -> Text:
    """Audio has no text. Raises Unreadable."""
    options = options or Options()
    if isinstance(content, str) and format in (*_MODULES, Format.AUDIO):
        if format not in _WRITTEN_AS_TEXT:
            raise Unreadable(f"Text was sent as {format}.", hint="Send the file's bytes.")
        content = content.encode(errors="replace")
    if isinstance(content, bytes) and format in _MODULES:
        return _read_in_child(content, format, options)
    return Text() if format is Format.AUDIO else read_here(content, format, media_type, options)


def read_here(content: bytes | str, format: Format, media_type: str, options: Options) -> Text:
    """As `read`, in this process and with no cap."""
    if format not in _MODULES:
        text = content if isinstance(content, str) else detect.decoded(content, media_type)
        text, title = text.replace("\r\n", "\n").replace("\r", "\n"), ""
        if format is Format.HTML:
            from rotulus.documents.formats import html

            text, title = html.read(text)
        return Text([_without_data(Section(text, format))], title)
    reader = import_module(f"{__package__}.{_MODULES[format]}")
    try:
        found: Text = reader.read(content, options)
    except Unreadable:
        raise
    except MemoryError:
        raise Unreadable(_TOO_MUCH, hint="Split it.") from None
    except BaseException as error:  # a damaged file can make a library raise anything, and Rust's panic is no Exception
        raise Unreadable("The file is damaged.", hint="Open it and save it again.") from error
    return found._replace(sections=[_without_data(section) for section in found.sections])


def _without_data(section: Section) -> Section:
    """A picture that is written into the text as base64 has no words. Source code stays as it is."""
    return section if section.format is Format.CODE else section._replace(text=_DATA_URI.sub("data:", section.text))


def _read_in_child(data: bytes, format: Format, options: Options) -> Text:
    command = [sys.executable, "-P", "-m", __name__, format.value, "ocr" if options.ocr else "no-ocr"]
    command.append(str(MEMORY_BYTES_MAX))
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
    pipe, reply = subprocess.PIPE, dict[str, Any]()
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as child:
        assert child.stdin and child.stdout
        watchdog = _Watchdog(child)
        try:
            with suppress(OSError), child.stdin:  # a child that died is told by its missing reply
                child.stdin.write(data)
            for line in child.stdout:
                watchdog.note_progress()
                reply = json.loads(line) if line.endswith(b"\n") else {}
                if "progress" in reply:
                    options.progress(*reply["progress"])
        finally:
            watchdog.finished.set()
            child.kill()
    if "sections" not in reply:
        raise Unreadable(reply.get("error", _TOO_MUCH), hint=reply.get("hint", "Split it."))
    found = [Section(text, Format(cut_as), *place) for text, cut_as, *place in reply["sections"]]
    return Text(found, reply["title"], reply["warning"])


class _Watchdog:
    """Ends a child that makes no progress, or takes too long in all."""

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        self.finished = threading.Event()
        self._end = time.monotonic() + READ_SECONDS_MAX
        self.note_progress()
        threading.Thread(target=self._watch, args=(child,), daemon=True).start()

    def note_progress(self) -> None:
        self._deadline = min(time.monotonic() + STEP_SECONDS_MAX, self._end)

    def _watch(self, child: subprocess.Popen[bytes]) -> None:
        while not self.finished.wait(self._deadline - time.monotonic()):
            if time.monotonic() >= self._deadline:
                child.kill()
                return


def _answer(format: Format, ocr: bool, replies: IO[str]) -> None:
    """The child's side: a line of JSON for each step, then one for the text or the error."""

    def send(**reply: object) -> None:
        print(json.dumps(reply), file=replies, flush=True)

    try:
        options = Options(lambda done, total: send(progress=(done, total)), ocr)
        found = read_here(sys.stdin.buffer.read(), format, "", options)
        if sum(len(section.text) for section in found.sections) > FILE_CHARS_MAX:
            raise Unreadable(f"It has more than {FILE_CHARS_MAX:,} characters.", hint="Send it in parts.")
        send(**found._asdict())
    except Unreadable as error:
        send(error=error.message, hint=error.hint)
    except ImportError as error:
        send(error=f"The package {error.name} cannot be loaded.", hint="Install Rotulus again.")


if __name__ == "__main__":
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold the file, secrets included
        with suppress(ValueError, OSError):  # macOS may refuse it
            resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[3]), int(sys.argv[3])))
    own_output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    _answer(Format(sys.argv[1]), sys.argv[2] == "ocr", own_output)
