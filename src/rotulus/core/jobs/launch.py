"""Starting the worker, and the locks that keep it single. A hook that is out of time can still afford this."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rotulus.core import log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

Home = str | os.PathLike[str]

WORKER_LOCK, HOOK_LOCK = "worker.lock", "hook.lock"
# Git sets these for its hooks, and the worker serves every repository.
_GIT_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


def start(home: Home) -> None:
    if is_locked(home, WORKER_LOCK):
        return
    home = os.path.abspath(home)
    environment = {name: value for name, value in os.environ.items() if name not in _GIT_HOOK_VARIABLES}
    # With -P, and in the home folder, no module of the user's project can stand in for one of ours.
    command = [sys.executable, "-P", "-m", "rotulus.core.jobs.worker", home]
    try:
        process = _detached(command, home, environment | {"ROTULUS_HOME": home})
    except OSError as error:
        log.write(home, "worker", f"It could not be started, so its jobs wait. {log.cause(error)}")
        return
    import threading

    threading.Thread(target=process.wait, daemon=True).start()  # or a long-lived caller would collect zombies


def _detached(command: list[str], folder: str, environment: dict[str, str]) -> "Popen[bytes]":
    from subprocess import DEVNULL, Popen

    def started(flags: int) -> "Popen[bytes]":
        return Popen(
            command, cwd=folder, env=environment, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL,
            start_new_session=True, creationflags=flags,
        )  # fmt: skip

    if sys.platform == "win32":
        import subprocess

        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        flags |= subprocess.BELOW_NORMAL_PRIORITY_CLASS
        try:  # an agent ends its hook's whole job, unless the worker leaves it
            return started(flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # not every job may be left
            return started(flags)
    return started(0)


def is_locked(home: Home, name: str) -> bool:
    if not os.path.exists(os.path.join(home, name)):
        return False
    with lock(home, name, shared=True) as held:  # or one who looks would take another for the holder
        return not held


@contextmanager
def lock(home: Home, name: str, patience: float = 0.0, *, shared: bool = False) -> Iterator[bool]:
    """The system's own lock, which ends with its process. Importing filelock would double a hook's time."""
    descriptor, deadline = os.open(os.path.join(home, name), os.O_CREAT | os.O_RDWR, 0o600), time.monotonic() + patience
    try:
        while not (held := _try_lock(descriptor, shared)) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield held
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, shared: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
