"""The job that syncs a connector's documents with its source, and queues the next sync."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import Any

from rotulus.core import log
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.jobs import runner
from rotulus.core.text import screen
from rotulus.core.values.documents import Unreadable
from rotulus.core.values.errors import (
    InvalidInput,
    NotFound,
    Refused,
    RotulusError,
    SourceError,
    StoreError,
    Unreachable,
)
from rotulus.core.values.jobs import Job
from rotulus.core.values.records import new_id
from rotulus.core.values.workspaces import Principal
from rotulus.documents import chunks, intake, storage
from rotulus.documents.connectors import registry, state
from rotulus.documents.connectors.grants import Grant, load_grant
from rotulus.documents.connectors.providers import Item, Known, RateLimited, Reach
from rotulus.documents.connectors.state import JOB

RUNS_KEPT, FAILURES_KEPT = 10, 20
RETRY_SECONDS = 60  # after a failure that may pass; it doubles with each in a row
_COUNTS = ("added", "updated", "deleted", "failed", "over_limit")
_DELETED_AT_ONCE = 200
_ERROR_CHARS_MAX = 500


class _Interrupted(Exception):
    """The process is stopping, or the connector was changed or removed."""


def run(engine: Engine, worker: Principal, job: Job) -> None:
    with suppress(NotFound):  # it has been removed
        _Sync(engine, worker, job).run()


class _Sync:
    def __init__(self, engine: Engine, worker: Principal, job: Job) -> None:
        self._engine, self._worker, self._workspace = engine, worker, job.workspace
        self._secrets, self._mark, self._is_whole = dict[str, str](), "", True
        self._grant: Grant | None = None
        with engine.gate.write(worker, job.workspace) as writing:
            self._held = one = state.get(writing, job.key)
            earlier = [run for run in one.runs if run["status"] != "running"]  # its worker died
            is_scheduled = not one.asked and all(run["scheduled"] for run in one.runs if run not in earlier)
            self._run: dict[str, Any] = {"id": new_id(), "scheduled": is_scheduled, "status": "running", "failures": []}
            self._run |= {"started": writing.now, "ended": None, "error": None, "code": None}
            self._run |= dict.fromkeys(_COUNTS, 0)
            one.asked, one.runs = False, [self._run, *earlier][:RUNS_KEPT]
            state.save(writing, one)
            self._key = writing.digest_key()
        self._maker = Principal(one.maker, workspaces=frozenset([job.workspace.name]))
        self._known: dict[str, Known] = {}

    def run(self) -> None:
        delay: float = self._held.every
        try:
            self._level()
        except _Interrupted:
            runner.queue(self._engine, self._worker, self._workspace, JOB, self._held.id)
            return
        except StoreError:
            raise
        except Exception as error:  # a plugin can raise anything
            code = error.code if isinstance(error, RotulusError) else "internal"
            self._run |= {"status": "failed", "error": self._told(log.cause(error)), "code": code}
            failed = len(list(takewhile(lambda run: run["status"] == "failed", self._held.runs)))
            if isinstance(error, Unreachable):
                delay = min(delay, RETRY_SECONDS * 2 ** (failed - 1))
            if isinstance(error, RateLimited):
                delay = max(delay, error.seconds, 1)
        self._end(delay)

    def _level(self) -> None:
        engine, one = self._engine, self._held
        self._secrets = state.unseal(engine, one.sealed)
        self._grant = load_grant(engine, self._workspace, one, self._secrets)
        source = registry.create_source(one.provider, one.config | self._secrets)
        if not one.trusted:
            registry.require_allowed(engine, source, self._workspace.name)
        reach = Reach(
            intake.fetcher(engine), one.limit, self._wait, lambda key: self._known.get(self._ref(key)),
            lambda: [known.note for known in self._known.values() if known.note is not None], self._grant,
        )  # fmt: skip
        self._mark = self._digest(source.mark(reach))
        if self._mark and self._mark == one.mark:
            return
        with engine.gate.read(self._worker, self._workspace) as reading:
            self._known = state.items(reading, one.id)
        seen = set[str]()
        for item in source.items(reach):
            self._wait(0)
            if (ref := self._ref(item.key)) not in seen:
                seen.add(ref)
                self._take(ref, item)
                engine.progress("Syncing", len(seen), 0)
        if source.gap:
            self._is_whole, self._run["error"] = False, self._told(f"{source.gap} So nothing was deleted.")
        else:
            self._delete(sorted(self._known.keys() - seen))

    def _take(self, ref: str, item: Item) -> None:
        known, now = self._known.get(ref), Known(self._digest(item.version), screen.metadata(item.note))
        if known and item.version and known.version in (now.version, item.version):
            return self._note(ref, known._replace(note=now.note))
        if not known and len(self._known) >= self._held.limit:
            self._run["over_limit"] += 1
            return None
        try:
            content = item.read()
            if not content.strip():
                return self._delete([ref] if known else [])
            if not known:
                self._note(ref, Known("", now.note))  # first, so that a crash leaves no document that nothing lists
            before = storage.revision(self._engine, self._maker, self._workspace, ref)
            document = storage.put(self._engine, self._maker, self._workspace, self._draft(ref, item, content))
        except (SourceError, InvalidInput, NotFound, Refused) as error:
            self._is_whole &= isinstance(error, Unreadable)
            return self._fail(ref, item, str(error))
        except Exception as error:
            if isinstance(error, _Interrupted | RotulusError):
                raise
            self._is_whole = False
            return self._fail(ref, item, log.cause(error))
        try:
            self._note(ref, now)
        except _Interrupted:  # if the connector went just now, nothing else would delete this
            storage.delete(self._engine, self._maker, self._workspace, [] if before else [ref])
            raise
        if document.error:
            return self._fail(ref, item, document.error)
        self._run["updated" if before else "added"] += document.revision != before
        return None

    def _draft(self, ref: str, item: Item, content: bytes | str) -> intake.Draft:
        name = item.name.encode(errors="replace").decode()
        metadata = self._held.labels | {"connector": self._held.id, "provider": self._held.provider}
        metadata |= {"path": name} if name else {}
        return intake.Draft(
            content, item.url, ref, title=item.title, name=name, media_type=item.media_type, metadata=metadata,
            learn=self._held.learn,
        )  # fmt: skip

    def _fail(self, ref: str, item: Item, error: str) -> None:
        self._run["failed"] += 1
        if len(self._run["failures"]) < FAILURES_KEPT:
            name = self._told(item.url or item.name or item.title)
            self._run["failures"].append({"name": name, "document": ref, "error": self._told(error)})

    def _note(self, ref: str, known: Known) -> None:
        if self._known.get(ref) != known:
            with self._writing() as writing:
                state.note(writing, ref, known)
            self._known[ref] = known

    def _delete(self, refs: list[str]) -> None:
        for start in range(0, len(refs), _DELETED_AT_ONCE):
            with self._writing() as writing:
                self._run["deleted"] += len(storage.delete_in(writing, refs[start : start + _DELETED_AT_ONCE]))
                for ref in refs[start : start + _DELETED_AT_ONCE]:
                    state.note(writing, ref, None)
                    del self._known[ref]

    def _end(self, delay: float) -> None:
        run = self._run
        has_room = bool(run["over_limit"] and run["deleted"])
        with self._engine.gate.write(self._worker, self._workspace) as writing:
            one = state.get(writing, self._held.id)
            run |= {"ended": writing.now, "status": "failed" if run["status"] == "failed" else "done"}
            is_level = run["status"] == "done" and self._is_whole and one.revision == self._held.revision
            one.mark = self._mark if is_level and not has_room else ""
            one.succeeded = writing.now if run["status"] == "done" else one.succeeded
            earlier = one.runs[1:]
            one.runs = [run, *earlier[bool(earlier and _is_idle(run) and _is_idle(earlier[0])) :]]
            state.save(writing, one)
        if run["deleted"]:
            storage.purge_deleted(self._engine)
        if delay:
            runner.queue(self._engine, self._worker, self._workspace, JOB, one.id, delay=delay)

    @contextmanager
    def _writing(self) -> Iterator[WriteTransaction]:
        with self._engine.gate.write(self._maker, self._workspace) as writing:
            if (self._held.id, self._held.revision) not in (
                (one.id, one.revision) for one in state.list_states(writing)
            ):
                raise _Interrupted
            yield writing

    def _wait(self, seconds: float) -> None:
        if self._engine.stopping.wait(seconds):
            raise _Interrupted

    def _ref(self, key: str) -> str:
        return f"{self._held.id}:{self._digest(key)[:16]}"

    def _digest(self, text: str) -> str:
        """What is noted of an item holds none of its words, which `forget` would not find there."""
        return text and chunks.keyed(self._key, ascii(text))

    def _told(self, text: str) -> str:
        for secret in (*self._secrets.values(), *(self._grant.secrets if self._grant else ())):
            text = text.replace(secret, "[secret]")
        return screen.text(text.encode(errors="replace").decode())[:_ERROR_CHARS_MAX]


def _is_idle(run: dict[str, Any]) -> bool:
    """A row of these is kept as one, so that they do not push out the runs that did something."""
    return bool(run["scheduled"]) and run["status"] == "done" and not any(run[name] for name in _COUNTS)
