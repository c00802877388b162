"""The one detached process that empties the queue, and then ends."""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from rotulus.access.rules import OWNER
from rotulus.engine import jobs, log
from rotulus.engine.core import STORE_FILE, Engine
from rotulus.engine.settings import write_private
from rotulus.model.errors import InvalidInput, NotFound, StoreError
from rotulus.model.workspaces import Principal, Workspace

AGENT = OWNER._replace(person=False)  # hooks and the worker act for the owner, and decide nothing for them
WAIT_SECONDS_MAX = 60.0
_POLL_SECONDS = 0.2
_LOCK_FILE, _SPOOL = "worker.lock", "spool"
# Git sets these for its hooks, and the worker serves every repository.
_GIT_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


def start(engine: Engine) -> None:
    """Start the worker, unless one is running. Queue first: a worker looks once more after it lets go of its lock."""
    if not engine.lasting or running(engine.home):
        return
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _GIT_HOOK_VARIABLES}
    # With -P, and in the home folder, no module of the user's project can stand in for one of ours.
    command = [sys.executable, "-P", "-m", "rotulus.engine.worker", str(engine.home)]
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    nothing = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command,
            cwd=engine.home,
            env=environment | {"ROTULUS_HOME": str(engine.home)},
            stdin=nothing,
            stdout=nothing,
            stderr=nothing,
            start_new_session=True,
            creationflags=flags,
        )
    except OSError as error:
        log.write(engine.home, "worker", f"It could not be started, so its jobs wait. {log.cause(error)}")
        return
    import threading

    threading.Thread(target=process.wait, daemon=True).start()  # or a long-lived caller would collect zombies


def hand_over(
    engine: Engine, principal: Principal, workspace: Workspace, kind: str, key: str, body: Mapping[str, object]
) -> None:
    """Queue a job and start the worker. If the store stays locked, the job is left in a file for the worker."""
    try:
        jobs.queue(engine, principal, workspace, kind, key, body)
    except StoreError:
        note = json.dumps({"workspace": workspace.id, "kind": kind, "key": key, "body": body})
        write_private(engine.home / _SPOOL / f"{time.time_ns()}-{os.getpid()}.json", note)
    start(engine)


def running(home: Path) -> bool:
    if not (home / _LOCK_FILE).exists():
        return False
    with _lock(home) as held:
        return not held


def spooled(home: Path) -> list[Path]:
    return sorted((home / _SPOOL).glob("[!.]*.json"))


def drain(engine: Engine, principal: Principal) -> int:
    """Do what is due now, the jobs that were left in files included, and count them."""
    for file in spooled(engine.home):
        with suppress(OSError, ValueError, TypeError, KeyError, InvalidInput, NotFound):  # of no use, now or later
            note = json.loads(file.read_bytes())
            workspace = {known.id: known for known in engine.gate.workspaces(principal)}[note["workspace"]]
            jobs.queue(engine, principal, workspace, note["kind"], note["key"], note["body"])
        file.unlink(missing_ok=True)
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
    seconds = 0.0 if spooled(engine.home) else jobs.seconds_to_next(engine, AGENT)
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
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        serve(home)
    except Exception as error:  # no one is watching, so the log must tell
        log.write(home, "worker", f"It stopped, and its jobs wait for the next hook. {log.cause(error)}")


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
