"""Embedding records, at once or in the background. It can stop after any batch and resume later."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from rotulus.core import set_aside
from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import AGENT, Engine
from rotulus.core.values.embedder import Embedder
from rotulus.core.values.errors import ModelUnavailable
from rotulus.core.values.records import Filter, Record
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.search import embedders

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

    from rotulus.core.values.jobs import Job

_T = TypeVar("_T")
RETRY_SECONDS = 300  # how long a process leaves a model alone that it could not download
_BATCH_RECORDS = 256
_QUERIES_AT_ONCE_MAX = 32
_PROGRESS_KEY, _TIER_KEY = "embedded", "tier embedded"
_PREVIOUS_KEY = "embedded before"  # while the model changes, the one whose vectors are complete

_loading = threading.Lock()
_working = [threading.Lock() for _ in range(16)]  # so that two threads do not embed the same records
_failed_at: dict[tuple[str, str], float] = {}


def is_on(engine: Engine) -> bool:
    return engine.settings.get("embeddings").lower() not in ("off", "0", "false", "none")


def embedder(engine: Engine, *, download: bool = False) -> Embedder | None:
    """The configured embedder. Without one, search is lexical, which is said once."""
    if not is_on(engine):
        engine.notice_once("embeddings", "Embeddings are off, so search matches words, not meanings.")
        return None
    setting, url, key = (engine.settings.get(name) for name in ("embeddings", "embeddings-url", "embeddings-key"))
    name = f"{setting}\n{url}\n{key}"
    if name not in engine.embedders:
        attempt = (str(engine.home), name)
        lately_failed = time.monotonic() - _failed_at.get(attempt, -RETRY_SECONDS) < RETRY_SECONDS
        if not _loading.acquire(blocking=download, timeout=-1) and not _loading.acquire(timeout=2):
            return None  # a download is under way
        try:
            if name not in engine.embedders:
                fetch = download and engine.lasting and not lately_failed
                engine.embedders[name] = embedders.load(setting, download=fetch, url=url, key=key, brief=engine.brief)
        except ModelUnavailable as error:
            if download and not lately_failed:
                _failed_at[attempt] = time.monotonic()
            unavailable(engine, error, again=download and not lately_failed)
            return None
        finally:
            _loading.release()
    if engine.embedders[name].local:
        engine.notice_once("embeddings", "")
    return engine.embedders[name]


def for_search(engine: Engine, reading: ReadTransaction, model: Embedder | None) -> Embedder | None:
    """The model before `model`, until that one can be had and has embedded the workspace.

    A service that the settings no longer name is never sent a query.
    """
    previous = _previous_model(reading, model.name if model else "") if is_on(engine) else ""
    if not previous:
        return model
    setting, url, key = (engine.settings.get(name) for name in ("embeddings", "embeddings-url", "embeddings-key"))
    if embedders.plugin_of(previous) not in ("", embedders.plugin_of(setting)):
        return model
    name = f"{previous}\n{url}\n{key}"
    if name not in engine.embedders:
        try:
            loaded = embedders.load(
                embedders.setting_of(previous), download=False, url=url, key=key, brief=engine.brief
            )
        except ModelUnavailable:
            return model
        engine.embedders[name] = loaded
    return engine.embedders[name] if engine.embedders[name].name == previous else model


def _previous_model(reading: ReadTransaction, current: str) -> str:
    state = reading.local_state(_PROGRESS_KEY, of_owner=True)
    previous = state.get(_PREVIOUS_KEY) or state.get(_PROGRESS_KEY, "").rpartition("\n")[0]
    return "" if previous == current else previous


def unavailable(engine: Engine, error: ModelUnavailable, *, again: bool = True) -> None:
    """Without `again`, it says nothing if some reason has been given already."""
    if again or not (engine.home / "notices" / "embeddings").exists():
        engine.notice_once("embeddings", f"{error} Until then, search matches words, not meanings.")


def start_in_thread(work: Callable[[str], _T], text: str) -> Callable[[], _T]:
    """Start the work in another thread, and return a function that waits for its result."""
    try:
        future = _threads().submit(work, text)
    except RuntimeError:  # no thread can be started, as when the interpreter is ending
        return lambda: work(text)
    time.sleep(0)  # lets it reach the model, which needs no interpreter lock
    return future.result


@cache
def _threads() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
        os.register_at_fork(after_in_child=_threads.cache_clear)
    return ThreadPoolExecutor(_QUERIES_AT_ONCE_MAX, "rotulus-query")


def is_behind(reading: ReadTransaction, model: Embedder) -> bool:
    if _PREVIOUS_KEY in reading.local_state(_PREVIOUS_KEY, of_owner=True):
        return True
    return bool(reading.index.unembedded(model.name, Filter(), _embedded_up_to(reading, model), limit=1))


def settle(engine: Engine, principal: Principal, workspace: Workspace) -> bool:
    """Whether every record has its vector, once all has been tried. Whoever may write can ask for it."""
    rules.require_writer(principal)
    with engine.gate.read(principal, workspace):
        pass
    return not catch_up(engine, AGENT, workspace, Filter()) and embedder(engine) is not None


def run_job(engine: Engine, principal: Principal, job: "Job") -> None:
    """The job `embed`. If the process stops before the end, it is queued again."""
    from rotulus.core.jobs import runner

    left = catch_up(engine, principal, job.workspace, Filter(), stop=engine.stopping)
    if left and engine.stopping.is_set():
        runner.queue(engine, principal, job.workspace, job.kind)


def catch_up(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    only: Filter,
    seconds: float = float("inf"),
    *,
    stop: threading.Event | None = None,
) -> int:
    """Embed what has no vector of the configured model, newest first, and count what is left when time is up."""
    model = embedder(engine, download=True) if engine.lasting and workspace.number else None
    if model is None:
        return 0
    with _working[workspace.number % len(_working)]:
        return _catch_up(engine, principal, workspace, model, only, time.monotonic() + seconds, stop)


def _catch_up(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    model: Embedder,
    only: Filter,
    deadline: float,
    stop: threading.Event | None,
) -> int:
    with engine.gate.read(principal, workspace) as reading:
        after, last = _embedded_up_to(reading, model), reading.index.last_change()
        if reading.local_state(_TIER_KEY, of_owner=True).get(_TIER_KEY, "Personal") != _tier(engine, workspace):
            after = 0  # what was kept from a remote embedder may go to it now
        waiting = reading.index.unembedded(model.name, only, after)
        is_all = only == Filter() or len(
            reading.index.unembedded(model.name, Filter(), after, len(waiting) + 1)
        ) == len(waiting)
        is_changing = _PREVIOUS_KEY in reading.local_state(_PREVIOUS_KEY, of_owner=True)
        is_changing = is_changing or bool(_previous_model(reading, model.name))
    mark = f"{model.name}\n{after}"
    for done in range(0, len(waiting), _BATCH_RECORDS):
        if time.monotonic() > deadline or (stop and stop.is_set()):
            return len(waiting) - done
        engine.progress("Embedding", done, len(waiting))
        if is_all and done + _BATCH_RECORDS >= len(waiting):
            mark = f"{model.name}\n{last}"
        try:
            _embed(engine, principal, workspace, model, waiting[done : done + _BATCH_RECORDS], mark)
        except ModelUnavailable as error:
            unavailable(engine, error)
            return len(waiting) - done
    if is_all and (is_changing or (not waiting and after != last)):
        with engine.gate.write(principal, workspace, flush=False) as writing:
            writing.put_local_state({_PROGRESS_KEY: f"{model.name}\n{last}", _PREVIOUS_KEY: None})
            if is_changing:
                writing.keep_vectors_of(model.name)
    return 0


def _tier(engine: Engine, workspace: Workspace) -> str:
    return engine.settings.get("labels.remote-models", workspace.name)


def _embedded_up_to(reading: ReadTransaction, model: Embedder) -> int:
    name, _, change = reading.local_state(_PROGRESS_KEY, of_owner=True).get(_PROGRESS_KEY, "").rpartition("\n")
    return int(change) if name == model.name else 0


def _vectors_by_text(model: Embedder, records: Sequence[Record]) -> dict[str, bytes]:
    """A text on which a working model fails gets no vector, and is still found by its words."""
    from rotulus.search import dense

    def embed(texts: Sequence[str]) -> dict[str, bytes]:
        return dict(zip(texts, map(dense.pack, model.embed(list(texts))), strict=True)) if texts else {}

    ids = {record.text: record.id for record in records}
    try:
        return embed(list(ids))
    except Exception as error:
        if not set_aside.is_of_the_input(error):
            raise
    embed(["test"])  # raises if the model fails on every text
    found, failed = set_aside.in_halves(list(ids), embed)
    if failed:
        which = set_aside.names([ids[text] for text, _ in failed])
        set_aside.tell(f"the records that {model.name} cannot embed ({which})", failed[0][1])
    return {text: vector for some in found for text, vector in some.items()}


def _embed(
    engine: Engine, principal: Principal, workspace: Workspace, model: Embedder, numbers: Sequence[int], mark: str
) -> None:
    from rotulus.llm import remote_policy
    from rotulus.search import related

    with engine.gate.read(principal, workspace) as reading:
        found, unreadable = set_aside.in_halves(numbers, reading.records.numbered)
    records = {number: record for some in found for number, record in some.items()}
    if unreadable:
        set_aside.tell(f"the damaged rows {set_aside.names([str(n) for n, _ in unreadable])}", unreadable[0][1])
    if not model.local:
        records = remote_policy.to_embed(engine, principal, workspace, records)
    packed = _vectors_by_text(model, list(records.values()))
    records = {number: record for number, record in records.items() if record.text in packed}
    vectors = {number: packed[record.text] for number, record in records.items()}
    with engine.gate.read(principal, workspace) as reading:
        links = related.similar(reading, model, records, vectors)
    with engine.gate.write(principal, workspace, flush=False) as writing:
        writing.put_vectors(model.name, {number: (records[number].text, vectors[number]) for number in records})
        held = writing.records.numbered(list({*links, *(other for alike in links.values() for other in alike)}))
        for number, alike in links.items():
            if number in held and (there := {held[n].id: weight for n, weight in alike.items() if n in held}):
                writing.link(held[number].id, there)
        if previous := _previous_model(writing, model.name):
            writing.put_local_state({_PREVIOUS_KEY: previous})
        writing.put_local_state({_PROGRESS_KEY: mark, _TIER_KEY: _tier(engine, workspace)})
