import threading
from collections import Counter

import pytest

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.jobs import runner
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.time import SECOND
from rotulus.core.values.workspaces import Principal
from rotulus.search import embedding

pytestmark = pytest.mark.both_stores


class Clock:
    now = 10**15

    def __call__(self):
        return self.now


@pytest.fixture
def engine(store_folder):
    with Engine.open(store_folder, clock=Clock()) as opened:
        yield opened


@pytest.fixture
def workspace(engine):
    return workspaces.named(engine, OWNER, "shop", create=True).workspace


@pytest.fixture
def handle(monkeypatch):
    """Sets what a job of the kind `embed` does."""
    return lambda action: monkeypatch.setattr(embedding, "run_job", lambda engine, principal, job: action(job))


def test_the_same_work_is_queued_once_and_survives_a_restart(engine, workspace, handle, store_folder):
    seen = []
    handle(lambda job: seen.append((job.key, job.body)))
    for key, number in (("a", 1), ("b", 2), ("a", 3)):
        runner.queue(engine, OWNER, workspace, "embed", key, {"n": number})
    with Engine.open(store_folder) as later:
        assert runner.work(later, OWNER) == 2
    assert seen == [("a", {"n": 3}), ("b", {"n": 2})] and runner.list_jobs(engine, OWNER) == []


def test_workers_share_the_jobs_and_do_each_once(engine, workspace, handle, store_folder):
    seen = []
    handle(lambda job: seen.append(job.key))
    for key in range(60):
        runner.queue(engine, OWNER, workspace, "embed", str(key))

    def work():
        with Engine.open(store_folder) as own:
            runner.work(own, OWNER)

    workers = [threading.Thread(target=work) for _ in range(4)]
    for thread in workers:
        thread.start()
    for thread in workers:
        thread.join()
    assert Counter(seen) == Counter(map(str, range(60)))


def test_work_asked_for_while_it_runs_is_done_again_afterwards(engine, workspace, handle):
    inner = []

    def action(job):
        if not inner:
            runner.queue(engine, OWNER, workspace, "embed")
            inner.append(runner.work(engine, OWNER))

    handle(action)
    runner.queue(engine, OWNER, workspace, "embed")
    assert (runner.work(engine, OWNER), inner) == (2, [0])


def test_retries_end_and_doctor_shows_and_mends_the_failure(engine, workspace, handle, cli, store_folder):
    attempts = []

    def action(job):
        attempts.append(job.attempts)
        raise ValueError("remembered zanzibar")

    handle(action)
    runner.queue(engine, OWNER, workspace, "embed")
    while (seconds := runner.seconds_to_next(engine, OWNER)) is not None:
        engine.clock.now += int(seconds * SECOND)
        runner.work(engine, OWNER)
    assert attempts == [1, 2, 3, 4]
    report = cli.run("doctor", code=1).stdout
    assert "failed 4 times: ValueError" in report and "rotulus doctor --retry" in report
    assert "zanzibar" not in report + (store_folder / "rotulus.log").read_text()
    handle(lambda job: None)
    assert cli.json("doctor", "--retry")["ok"] and runner.list_jobs(engine, OWNER) == []


def test_a_dead_workers_job_is_taken_over_but_not_for_ever(engine, workspace):
    queue, lease = engine.gate.jobs(OWNER), 30 * SECOND
    runner.queue(engine, OWNER, workspace, "embed")
    first = queue.claim(["embed"], None, lease, 2)
    engine.clock.now += lease - 1
    queue.extend(first, lease)
    engine.clock.now += lease - 1
    assert queue.claim(["embed"], None, lease, 2) is None
    engine.clock.now += 1
    assert queue.claim(["embed"], None, lease, 2).attempts == 2
    queue.finish(first)  # too late: it is no longer theirs
    engine.clock.now += lease
    assert queue.claim(["embed"], None, lease, 2) is None
    assert [job.state for job in queue.list_jobs()] == ["failed"]


def test_the_gate_guards_the_queue(engine, workspace):
    member, stranger = Principal("a", workspaces=frozenset({"shop"})), Principal("b")
    runner.queue(engine, member, workspace, "embed")
    assert runner.list_jobs(engine, member) and not runner.list_jobs(engine, stranger)
    with pytest.raises(NotFound):
        runner.queue(engine, stranger, workspace, "embed")
    with pytest.raises(Refused):
        runner.queue(engine, member._replace(read_only=True), workspace, "embed")
    with pytest.raises(Refused):
        runner.work(engine, member)
    with pytest.raises(InvalidInput):
        runner.queue(engine, OWNER, workspace, "unknown")
