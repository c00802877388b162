"""The one detached process that empties the queue, and then ends."""

import os
import sys
from pathlib import Path

from rotulus.core import extensions, log
from rotulus.core.engine import AGENT, Engine
from rotulus.core.home import has_store
from rotulus.core.jobs import launch, runner, spool
from rotulus.core.jobs.scheduler import Scheduler
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.workspaces import Principal

WAIT_SECONDS_MAX = 60.0
_POLL_SECONDS = 0.2


def start(engine: Engine) -> None:
    """Start the worker, unless one is running. Queue first: a worker looks once more after it lets go of its lock."""
    if engine.lasting:
        launch.start(engine.home)


def running(home: Path) -> bool:
    return launch.is_locked(home, launch.WORKER_LOCK)


def drain(engine: Engine, principal: Principal) -> int:
    """Do what is due now, and count it. Requests that hooks left in files join the queue first."""
    for file in spool.files(engine.home):
        if request := spool.read(file):
            try:
                extensions.queue_hook_request(engine, *request)
            except InvalidInput as error:
                log.write(engine.home, "worker", f"A hook's request was dropped. {error}")
        Path(file).unlink(missing_ok=True)
    return runner.work(engine, principal)


def serve(home: Path) -> None:
    """A process that finds the lock taken starts no worker, so the holder checks the queue again after releasing it."""
    while has_store(home):
        with launch.lock(home, launch.WORKER_LOCK, patience=0.1) as held:  # `running` holds it for an instant
            if not held:
                return
            _serve(home)
        with Engine.open(home, create=False) as engine:
            if _seconds_to_wait(engine) is None:
                return


def _serve(home: Path) -> None:
    with Engine.open(home, create=False) as engine:

        def step() -> float | None:
            if not has_store(home):
                return None
            drain(engine, AGENT)
            seconds = _seconds_to_wait(engine)
            return None if seconds is None else min(seconds, _POLL_SECONDS)

        Scheduler("worker").repeat_here(step)


def _seconds_to_wait(engine: Engine) -> float | None:
    seconds = 0.0 if spool.files(engine.home) else runner.seconds_to_next(engine, AGENT)
    return None if seconds is None or seconds > WAIT_SECONDS_MAX else seconds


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
