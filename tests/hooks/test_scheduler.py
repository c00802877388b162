"""The loop behind all background work."""

import subprocess
import sys
import threading

import pytest

from rotulus.core.jobs import scheduler as module
from rotulus.core.jobs.scheduler import Scheduler


def test_tasks_run_in_order_and_an_error_stops_no_other():
    done, errors = [], []
    scheduler = Scheduler("test", errors.append)
    for work in (lambda: done.append(1), lambda: 1 / 0, lambda: done.append(2)):
        scheduler.submit(work, key="ana")
    scheduler.submit(lambda: done.append(3), key="bo", delay=3600)
    assert scheduler.wait("ana", 30) and not scheduler.wait("bo", 0)
    assert (done, len(errors)) == ([1, 2], 1)
    assert scheduler.close(30) == [] and done == [1, 2, 3]
    assert not scheduler.submit(lambda: done.append(4))


def test_a_request_during_a_run_gets_one_more_run():
    scheduler, started, release, runs = Scheduler("test"), threading.Event(), threading.Event(), []

    def work():
        runs.append(1)
        started.set()
        release.wait(30)

    scheduler.submit_unless_waiting(work, key="k")
    started.wait(30)
    for _ in range(5):
        scheduler.submit_unless_waiting(work, key="k")
    release.set()
    assert scheduler.wait("k", 30) and len(runs) == 2


def test_closing_gives_back_what_did_not_finish_and_stops_repeats():
    scheduler, release = Scheduler("test"), threading.Event()
    scheduler.submit(release.wait)
    scheduler.submit(list)
    scheduler.repeat(lambda: 0)
    assert scheduler.close(0) == [release.wait, list]
    release.set()
    assert scheduler.wait(None, 30)


def test_a_step_repeats_until_it_is_finished_even_after_an_error(monkeypatch):
    monkeypatch.setattr(module, "PAUSE_AFTER_ERROR_SECONDS", 0)
    steps, errors = [lambda: 0, lambda: 1 / 0, lambda: None], []
    Scheduler("test", errors.append).repeat_here(lambda: steps.pop(0)())
    assert (steps, len(errors)) == ([], 1)
    with pytest.raises(ZeroDivisionError):
        Scheduler("test").repeat_here(lambda: 1 / 0)


def test_with_no_thread_to_be_had_closing_runs_the_tasks(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    scheduler, done = Scheduler("test"), []
    scheduler.submit(lambda: done.append(1))
    assert scheduler.close(30) == [] and done == [1]


ENDS_WHILE_LOADING = """
import threading, time
import onnxruntime
from rotulus import Memory

loading, load = threading.Event(), onnxruntime.InferenceSession

def slow_load(*arguments, **options):
    loading.set()
    time.sleep(0.3)
    session = load(*arguments, **options)
    print("loaded")
    return session

onnxruntime.InferenceSession = slow_load
Memory.open(workspace="shop").remember("The depot opens at dawn.")
assert loading.wait(60)
"""


def test_a_program_does_not_end_while_a_thread_is_loading_the_model(embeddings):
    """Ending a thread inside ONNX Runtime aborts the process."""
    done = subprocess.run([sys.executable, "-c", ENDS_WHILE_LOADING], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "loaded\n", "")
