"""What every use case works with: the gate, the settings, the clock, and ways to tell the user."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from rotulus.core import extras
from rotulus.core.access.gate import Gate
from rotulus.core.access.rules import OWNER
from rotulus.core.home import KEYS_FILE, STORE_FILE, database_url
from rotulus.core.settings.config import Settings, default_home, write_private
from rotulus.core.store import waiting
from rotulus.core.store.sqlite.backend import LOCK_WAIT_SECONDS_MAX, SqliteBackend
from rotulus.core.store.waiting import ORDINARY_WRITE_SECONDS, Busy
from rotulus.core.values import time
from rotulus.core.values.errors import InvalidInput, StoreError
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Workspace

if TYPE_CHECKING:
    from rotulus.core.server_client import Server
    from rotulus.core.store.backend import Backend
    from rotulus.core.values.embedder import Embedder

__all__ = ["AGENT", "ORDINARY_WRITE_SECONDS", "OWNER", "STORE_FILE", "Busy", "Engine", "Progress"]

AGENT = OWNER._replace(person=False)  # hooks and the worker act for the owner, and decide nothing for them
PERSONAL_WORKSPACE = "@personal"  # the preferences for every project, which never leave this machine

# Told what is being done, how much of it is done, and how much there is (0 if that is not known).
Progress = Callable[[str, int, int], None]
_T = TypeVar("_T")


class Engine:
    def __init__(self, home: Path, gate: Gate, clock: Callable[[], Instant], *, lasting: bool) -> None:
        self.home, self.gate, self.clock = home, gate, clock
        self.lasting = lasting  # if not, nothing may be written anywhere
        self.key: bytes | None = None  # of an encrypted store
        self.settings = Settings(home)
        self.progress: Progress = lambda task, done, total: None
        self.embedders: dict[str, Embedder] = {}
        # By workspace, an application's own client, which reads for memories in place of the configured provider.
        self.lent_models: dict[str, Any] = {}
        self.stopping = threading.Event()  # once it is set, long work is left for later
        # A server's way to purge once for many deletions. It says whether that has been done already.
        self.purge_soon: Callable[[], bool] | None = None
        self.brief = False  # the process ends after one search
        self.is_client = True  # a server answers from its own store, whatever its settings name
        self.server: Server | None = None  # in place of the one that the settings name
        self._servers: dict[tuple[str, str, str, float | None], Server] = {}
        self.on_unlabelled: Callable[[str], None] = lambda space: None  # a server counts such writes
        self._said: set[str] = set()
        self._thread = threading.local()

    @classmethod
    def open(
        cls,
        home: Path | None = None,
        *,
        create: bool = True,
        clock: Callable[[], Instant] = time.now,
        wait: float = LOCK_WAIT_SECONDS_MAX,
        database: str | None = None,
        ask: Callable[[], str] | None = None,
    ) -> Self:
        """Without `create`, a file that does not exist reads as an empty store. An empty `database` means the file.

        `ask` gives an encrypted store's passphrase, if nothing else opens it.
        """
        home = (home or default_home()).absolute()
        if url := database_url() if database is None else database:
            with suppress(OSError):  # it has only the log and notes to hold
                home.mkdir(0o700, parents=True, exist_ok=True)
            return cls(home, Gate(_postgres(url, wait), clock), clock, lasting=True)
        lasting = create or (home / STORE_FILE).exists()
        backend = (
            SqliteBackend(str(home / STORE_FILE), wait=wait, keys=lambda: _keys(home, ask), has_receipt=True)
            if lasting
            else SqliteBackend()
        )
        engine = cls(home, Gate(backend, clock), clock, lasting=lasting)
        engine.key = backend.key
        return engine

    def rehearsal(self) -> "Engine":
        """A copy for dry runs: an engine on the same data, whose changes are discarded when it is closed."""
        copy = Engine(self.home, self.gate.rehearsal(), self.clock, lasting=False)
        copy.progress, copy.embedders, copy.server = self.progress, self.embedders, self.server
        return copy

    def retrying(self, act: Callable[[], _T]) -> _T:
        """Call `act`, and call it again if the database restarts before it has written anything."""
        return self.gate.retrying(act)

    def expecting(self, workspace: Workspace, versions: Mapping[str, str]) -> AbstractContextManager[None]:
        """Within this block, a write raises VersionConflict unless these records, by id, still have these versions."""
        return self.gate.expecting(workspace, versions)

    @contextmanager
    def unless_busy(self, seconds: float = waiting.BRIEF_WAIT_SECONDS) -> Iterator[None]:
        """For the writes that a read would like to make: the block ends at the first that would have to wait."""
        with suppress(Busy), waiting.at_most(seconds):
            yield

    def is_busy(self, workspace: Workspace) -> bool:
        """Whether another writer keeps the lock for longer than an ordinary transaction takes."""
        with self.unless_busy(ORDINARY_WRITE_SECONDS), self.gate.write(OWNER, workspace, flush=False):
            return False
        return True

    def ping(self) -> None:
        """Raise StoreError unless the store answers."""
        self.gate.ping()

    def purge(self) -> bool:
        """Remove erased text from the store's files. False if that has to be tried again later."""
        return self.gate.purge()

    def on_lock_wait(self, callback: Callable[[], None]) -> None:
        """Call `callback`, from another thread, when a write has waited a few seconds for a lock."""
        self.gate.on_wait(callback)

    def may_have_server(self) -> bool:
        return self.server is not None or self.settings.is_given("server.url")

    def server_of(self, workspace: str, seconds: float | None = None) -> "Server | None":
        """The server that holds this workspace's shared facts, if one is set."""
        if not self.is_client or workspace == PERSONAL_WORKSPACE:
            return None
        if self.server or not (url := self.settings.get("server.url", workspace)):
            return self.server
        from rotulus.core.server_client import ANSWER_SECONDS_MAX, Server

        key, name = (self.settings.get(f"server.{part}", workspace) for part in ("key", "workspace"))
        name = name or self._name_among_clones(workspace)
        made = Server(url, key, name, seconds or ANSWER_SECONDS_MAX)
        return self._servers.setdefault((url, key, name, seconds), made)

    def _name_among_clones(self, workspace: str) -> str:
        """The name that all clones share: the repository's, since each clone's folder can have any name."""
        known = self.gate.places(OWNER) if workspace else {}
        remotes = [remote for place, held in known.items() if held.name == workspace for remote in place.remotes]
        names = {remote.replace("\\", "/").rstrip("/").rpartition("/")[2].removesuffix(".git") for remote in remotes}
        return workspace if len(names) != 1 or workspace.casefold() in names else names.pop()

    def notice(self, message: str) -> None:
        import logging

        logging.getLogger("rotulus").warning("%s", message)
        collected = getattr(self._thread, "notices", None)
        if collected is not None and message not in collected:
            collected.append(message)

    @contextmanager
    def collecting_notices(self, into: list[str]) -> Iterator[None]:
        """Also append to this list each notice that this thread gives within the block."""
        outer, self._thread.notices = getattr(self._thread, "notices", None), into
        try:
            yield
        finally:
            self._thread.notices = outer

    def notice_once(self, topic: str, message: str) -> None:
        """Show a notice, unless any process last showed the same on this topic. An empty message clears the topic."""
        file = self.home / "notices" / topic
        if f"{topic}\n{message}" in self._said:
            return
        self._said = {said for said in self._said if not said.startswith(f"{topic}\n")} | {f"{topic}\n{message}"}
        with suppress(OSError):
            if file.read_text(encoding="utf-8") == message:
                return
        if message:
            self.notice(message)
        if self.lasting and (message or file.exists()):
            with suppress(InvalidInput):  # at worst, it is said again
                write_private(file, message, sync=False)

    def close(self) -> None:
        for server in self._servers.values():
            server.close()
        self.gate.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _keys(home: Path, ask: Callable[[], str] | None) -> Iterable[bytes | None]:
    if not (home / KEYS_FILE).exists():
        return [None]
    from rotulus.core import encryption_keys

    return encryption_keys.candidates(home / KEYS_FILE, ask)


def _postgres(url: str, wait: float) -> "Backend":
    if not url.startswith(("postgresql://", "postgres://")):
        raise StoreError("The database's URL must start with postgresql://.", hint="Unset it to use the SQLite file.")
    try:
        from rotulus.core.store.postgres.backend import PostgresBackend
    except ImportError as error:
        hint = extras.how_to_install("postgres")
        raise StoreError("The PostgreSQL driver is not installed.", hint=hint) from error
    return PostgresBackend(url, wait=wait)
