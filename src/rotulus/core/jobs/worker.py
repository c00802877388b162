"""The one detached process that empties the queue, and then ends."""

import os
import sys
import time
from pathlib import Path

from rotulus.core import log
from rotulus.core.engine import AGENT, Engine
from rotulus.core.home import has_store
from rotulus.core.jobs import launch, runner, spool
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.workspaces import Principal
from rotulus.project.hooks import handlers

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
                handlers.queue(engine, *request)
            except InvalidInput as error:
                log.write(engine.home, "worker", f"A hook's request was dropped. {error}")
        Path(file).unlink(missing_ok=True)
    return runner.work(engine, principal)


def serve(home: Path) -> None:
    """Whoever found the lock taken has left their job to its holder, who therefore looks again after letting go."""
    while has_store(home):
        with launch.lock(home, launch.WORKER_LOCK, patience=0.1) as held:  # `running` holds it for an instant
            if not held:
                return
            _serve(home)
        with Engine.open(home, create=False) as engine:
            if _wait(engine) is None:
                return


def _serve(home: Path) -> None:
    with Engine.open(home, create=False) as engine:
        while has_store(home) and (seconds := _wait(engine)) is not None:
            time.sleep(min(seconds, _POLL_SECONDS))
            drain(engine, AGENT)


def _wait(engine: Engine) -> float | None:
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
