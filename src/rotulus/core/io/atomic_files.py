"""Atomic file writes, and removal of the temporary files that killed writers left behind."""

import os
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

_SUFFIX = ".rotulus-draft"
_UNLOCKED_SECONDS_MAX = 86400  # a draft whose lock cannot be asked is taken for abandoned after this
_REPLACE_ATTEMPTS = 20
_StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: _StrPath, mode: int = 0o600, *, keep_mode: bool = False, sync: bool = True) -> Iterator[BinaryIO]:
    """Write a file atomically: it is replaced when the `with` block ends. A symbolic link stays a link.

    With `keep_mode`, `mode` is only for a new file. Without `sync`, a power cut may undo or empty the file.
    """
    target = os.path.realpath(path)
    kept = stat.S_IMODE(os.stat(target).st_mode) if keep_mode and os.path.exists(target) else None
    with temporary_file(target, mode if kept is None else 0o600, sync=sync) as draft, open(draft, "wb") as file:
        yield file
        file.flush()
        if sync:
            flush(file.fileno())
        if kept is not None:
            os.chmod(draft, kept)


@contextmanager
def temporary_file(path: _StrPath, mode: int, *, is_folder: bool = False, sync: bool = True) -> Iterator[str]:
    """A temporary file or folder beside the path, renamed to the path if the `with` block succeeds."""
    with scratch(os.path.dirname(path), mode, is_folder=is_folder) as draft:
        yield draft
        for folder, _, _ in os.walk(draft) if sync and is_folder else ():
            flush_folder(folder)
        replace(draft, path)
    if sync:
        flush_folder(os.path.dirname(path))


def flush(descriptor: int) -> None:
    """Wait until the file is on the disk. On macOS, a plain fsync stops at the drive's cache."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def flush_folder(folder: _StrPath) -> None:
    """Wait until the folder's names are on the disk, without which a power cut can undo a rename or a new file."""
    with suppress(OSError):  # Windows does not open a folder
        descriptor = os.open(folder or ".", os.O_RDONLY)
        try:
            flush(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: _StrPath, mode: int = 0o777) -> None:
    """Create a folder and its parents, so that they outlast a power cut."""
    missing, path = [], os.path.abspath(folder)
    while not os.path.exists(path) and path != os.path.dirname(path):
        missing.append(path)
        path = os.path.dirname(path)
    os.makedirs(folder, mode, exist_ok=True)
    for made in missing:
        flush_folder(os.path.dirname(made))


def replace(draft: _StrPath, path: _StrPath) -> None:
    """Rename over a file, with retries: Windows refuses while another program has the file open."""
    for _ in range(_REPLACE_ATTEMPTS if sys.platform == "win32" else 0):
        try:
            return os.replace(draft, path)
        except PermissionError:
            time.sleep(0.05)
    return os.replace(draft, path)


@contextmanager
def scratch(folder: _StrPath, mode: int, *, is_folder: bool = False) -> Iterator[str]:
    """A temporary file or folder. It is removed after the `with` block or, after a kill, on next use."""
    _sweep(folder)
    while True:
        draft = os.path.join(folder, f".{os.urandom(4).hex()}{_machine()}{_SUFFIX}")
        if is_folder:
            os.mkdir(draft, mode)
        else:
            os.close(os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode))
        with _locked(draft) as is_own:
            if is_own is False or not os.path.lexists(draft):  # another's sweep came before the lock
                continue
            try:
                yield draft
            finally:
                _remove(draft)
            return


def _sweep(folder: _StrPath) -> None:
    with suppress(OSError):
        for draft in [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(_SUFFIX)]:
            with suppress(OSError), _locked(draft) as is_free:
                is_known = is_free is not None and draft.endswith(_machine() + _SUFFIX)
                if is_free if is_known else os.lstat(draft).st_mtime < time.time() - _UNLOCKED_SECONDS_MAX:
                    _remove(draft)


@contextmanager
def _locked(draft: str) -> Iterator[bool | None]:
    """Try to take the file's lock, and return whether that worked. None on systems with no such locks."""
    descriptor, is_free = None, None
    if sys.platform != "win32":
        import fcntl

        try:
            descriptor = os.open(draft, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_free = True
        except BlockingIOError:
            is_free = False
        except OSError:
            pass
    try:
        yield is_free
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _machine() -> str:
    """An id for this machine. On a shared folder, one machine may not see another's locks."""
    if sys.platform == "win32":
        name = os.environ.get("COMPUTERNAME", "")
    else:
        name = os.uname().nodename
    return f"{zlib.crc32(os.fsencode(name)):08x}"


def _remove(draft: str) -> None:
    if os.path.isdir(draft):
        import shutil

        shutil.rmtree(draft, ignore_errors=True)
    elif os.path.lexists(draft):
        with suppress(OSError):
            os.remove(draft)
