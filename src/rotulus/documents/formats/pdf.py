"""A PDF's text. It is read in a process of its own, since a small file can ask for any amount of time and memory."""

import io
import json
import subprocess
import sys
from contextlib import suppress

from rotulus.core.values.documents import DOCUMENT_CHARS_MAX, Unreadable

READ_SECONDS_MAX = 120
MEMORY_BYTES_MAX = 2 << 30
_TOO_MUCH = "The PDF takes too much time or memory to read."


def read(data: bytes) -> tuple[str, str]:
    """Its text, which is empty if its pages are pictures, and its title."""
    try:
        command = [sys.executable, "-P", "-m", __name__]
        done = subprocess.run(command, input=data, capture_output=True, timeout=READ_SECONDS_MAX, check=False)
        found = json.loads(done.stdout)
    except (subprocess.TimeoutExpired, ValueError):
        found = {"error": _TOO_MUCH}
    if "error" in found:
        raise Unreadable(found["error"], hint="Save it again, with no password and in parts if it is large.")
    return found["text"], found["title"]


def _extracted(data: bytes) -> dict[str, str]:
    import pypdf

    try:
        reader, pages, size = pypdf.PdfReader(io.BytesIO(data)), [], 0
        if reader.is_encrypted and not reader.decrypt(""):
            return {"error": "The PDF has a password."}
        for page in reader.pages:
            pages.append(page.extract_text().strip())
            if (size := size + len(pages[-1])) > DOCUMENT_CHARS_MAX:
                return {"error": f"The PDF has more than {DOCUMENT_CHARS_MAX:,} characters."}
        title = reader.metadata.title if reader.metadata else ""
        return {"text": "\n\n".join(filter(None, pages)), "title": title if isinstance(title, str) else ""}
    except (MemoryError, pypdf.errors.LimitReachedError):
        return {"error": _TOO_MUCH}
    except Exception:  # a damaged file can make the library raise anything
        return {"error": "The PDF is damaged."}


if __name__ == "__main__":
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS may refuse it
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES_MAX, MEMORY_BYTES_MAX))
    json.dump(_extracted(sys.stdin.buffer.read()), sys.stdout)
