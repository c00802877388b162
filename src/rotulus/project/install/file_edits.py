"""Other programs' files, changed in memory first, and then written whole."""

import os
import stat
from pathlib import Path

from rotulus.core.io.atomic_files import replacing
from rotulus.core.io.text_files import UNICODE, EditableText
from rotulus.core.values.errors import InvalidInput
from rotulus.project.context.publish import diff


class Draft:
    """`text` is what the file is to hold; empty, if it is to be removed."""

    def __init__(self, path: Path, owner: str, mode: int) -> None:
        self.path, self.owner, self._mode = path, owner, mode
        self.purposes: list[str] = []
        self._data = _read(path)
        try:
            self._file = EditableText(self._data, UNICODE)  # agents read their settings in no legacy encoding
        except UnicodeError:
            raise InvalidInput(f"{path} is not valid text.", hint="Save it again as UTF-8.") from None
        self.text = self.before = self._file.text

    def edit(self, text: str, purpose: str) -> None:
        if text != self.text:
            self.text = text
            self.purposes += [purpose] if purpose not in self.purposes else []

    @property
    def change(self) -> str:
        if self.text == self.before:
            return ""
        return "remove" if not self.text else "update" if self.path.exists() else "create"

    def diff(self) -> str:
        """Only the changed lines: those around them can hold other servers' keys."""
        from rotulus.core.text.secrets import redact

        whole = diff(self.before, self.text, "", "").encode(errors="replace").decode().splitlines()[2:]
        return redact("\n".join(line for line in whole if line.startswith(("+", "-"))))

    def write(self) -> None:
        """A link stays a link, and a file keeps its mode."""
        target = Path(os.path.realpath(self.path))
        try:
            if _read(target) != self._data:
                raise InvalidInput(f"{self.path} was changed by another program meanwhile.", hint="Run this again.")
            if not self.text and not self.path.is_symlink():
                target.unlink()
                return
            target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target, self._mode, keep_mode=True) as file:
                file.write(self._file.with_text(self.text))
        except UnicodeError:
            message = f"The change cannot be written to {self.path}, which is in {self._file.codec}."
            raise InvalidInput(message, hint="Save it again as UTF-8.") from None
        except OSError as error:
            hint = "It is as it was. Check its permissions and free space, and run this again."
            raise InvalidInput(f"{self.path} cannot be written: {error.strerror}.", hint=hint) from error


class Drafts:
    """One draft for each file, however many edits or links lead to it."""

    def __init__(self) -> None:
        self._drafts: dict[str, Draft] = {}
        self.by_hand: list[str] = []  # what is left for the user to do

    def of(self, path: Path, owner: str, mode: int = 0o644) -> Draft:
        real = os.path.realpath(path)
        if real not in self._drafts:
            self._drafts[real] = Draft(path, owner, mode)
        return self._drafts[real]

    def changed(self) -> list[Draft]:
        return [draft for draft in self._drafts.values() if draft.change]


def _read(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InvalidInput(f"{path} is not a file.", hint="Move it aside.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.", hint="Check its permissions.") from error
