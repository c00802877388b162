"""The one detached process that empties the queue, and then ends."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rotulus.engine import hooks, jobs, log, spool
from rotulus.engine.core import AGENT, STORE_FILE, Engine
from rotulus.model.errors import InvalidInput
from rotulus.model.workspaces import Principal

WAIT_SECONDS_MAX = 60.0
_POLL_SECONDS = 0.2
_LOCK_FILE, _SPOOL = "worker.lock", "spool"
# Git sets these for its hooks, and the worker serves every repository.
_GIT_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


def start(engine: Engine) -> None:
    """Start the worker, unless one is running. Queue first: a worker looks once more after it lets go of its lock."""
    if engine.lasting:
        start_in(engine.home)


def start_in(home: Path) -> None:
    if running(home):
        return
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _GIT_HOOK_VARIABLES}
    # With -P, and in the home folder, no module of the user's project can stand in for one of ours.
    command = [sys.executable, "-P", "-m", "rotulus.engine.worker", str(home)]
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    nothing = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command,
            cwd=home,
            env=environment | {"ROTULUS_HOME": str(home)},
            stdin=nothing,
            stdout=nothing,
            stderr=nothing,
            start_new_session=True,
            creationflags=flags,
        )
    except OSError as error:
        log.write(home, "worker", f"It could not be started, so its jobs wait. {log.cause(error)}")
        return
    import threading

    threading.Thread(target=process.wait, daemon=True).start()  # or a long-lived caller would collect zombies


def running(home: Path) -> bool:
    if not (home / _LOCK_FILE).exists():
        return False
    with _lock(home) as held:
        return not held


def drain(engine: Engine, principal: Principal) -> int:
    """Do what is due now, and count it. Requests that hooks left in files join the queue first."""
    for file in spool.files(engine.home):
        if request := spool.read(file):
            try:
                hooks.queue(engine, *request)
            except InvalidInput as error:
                log.write(engine.home, "worker", f"A hook's request was dropped. {error}")
        Path(file).unlink(missing_ok=True)
    return jobs.work(engine, principal)


def serve(home: Path) -> None:
    """Whoever found the lock taken has left their job to its holder, who therefore looks again after letting go."""
    while (home / STORE_FILE).exists():
        with _lock(home, patience=0.1) as held:  # `running` holds it for an instant
            if not held:
                return
            _serve(home)
        with Engine.open(home, create=False) as engine:
            if _wait(engine) is None:
                return


def _serve(home: Path) -> None:
    with Engine.open(home, create=False) as engine:
        while (home / STORE_FILE).exists() and (seconds := _wait(engine)) is not None:
            time.sleep(min(seconds, _POLL_SECONDS))
            drain(engine, AGENT)


def _wait(engine: Engine) -> float | None:
    seconds = 0.0 if spool.files(engine.home) else jobs.seconds_to_next(engine, AGENT)
    return None if seconds is None or seconds > WAIT_SECONDS_MAX else seconds


@contextmanager
def _lock(home: Path, patience: float = 0.0) -> Iterator[bool]:
    """The system's own lock, which ends with its process. Importing filelock would double a hook's time."""
    descriptor, deadline = os.open(home / _LOCK_FILE, os.O_CREAT | os.O_RDWR, 0o600), time.monotonic() + patience
    try:
        while not (held := _try_lock(descriptor)) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield held
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _main(home: Path) -> None:
    import logging

    class ToLog(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            log.write(home, "worker", record.getMessage())

    logging.getLogger("rotulus").addHandler(ToLog(logging.WARNING))
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        serve(home)
    except Exception as error:  # no one is watching, so the log must tell
        log.write(home, "worker", f"It stopped, and its jobs wait for the next hook. {log.cause(error)}")


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
