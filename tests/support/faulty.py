"""The real program in a real process, which meets a fault at a chosen point.

A point is the moment before an SQL statement that writes, before a file is opened for writing, renamed or removed or
a program is started, and the moment after a file is opened for writing. Nothing in Rotulus knows of them. One warm
process forks each run, so that a run costs no imports.
"""

import json
import os
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

KILL, FULL_DISK = "kill", "full disk"
FROM_THE_START = -1  # in place of a point, for a disk that is full already
STATEMENT = "statement"  # a point inside a transaction
_WRITING = ("INSERT", "UPDATE", "DELETE", "REPLACE", "CREATE", "ALTER", "DROP")
_BOUNDS = ("BEGIN IMMEDIATE", "BEGIN ISOLATION LEVEL READ COMMITTED", "VACUUM", "PRAGMA wal_checkpoint")
_AUDITED = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "subprocess.Popen")
_WARM = (
    "interfaces/cli",
    "interfaces/hooks",
    "core",
    "llm",
    "search",
    "facts",
    "project",
    "people",
    "documents",
    "wiki",
    "governance",
    "sync",
    "backup",
)


class Ended(NamedTuple):
    code: int
    output: str  # standard output and standard error
    points: list[str]  # all that it passed, if it lived to tell


class Runner:
    def __init__(self):
        pipe = subprocess.PIPE
        self._process = subprocess.Popen([sys.executable, "-P", __file__], stdin=pipe, stdout=pipe, text=True)

    def run(self, folder, *words, fault=None, at=0, stdin="", variables=None, wait=None, later_step=None):
        """`wait` shortens the wait for a lock. With `later_step`, it is a release that has that migration too."""
        asked = {"folder": str(folder), "words": [str(word) for word in words], "fault": fault, "at": at}
        asked |= {"stdin": stdin, "variables": os.environ | (variables or {}), "wait": wait, "later_step": later_step}
        print(json.dumps(asked), file=self._process.stdin, flush=True)
        return Ended(*json.loads(self._process.stdout.readline()))

    def close(self):
        self._process.communicate()


class _Points:
    def __init__(self, fault, at):
        self.passed, self._fault, self._at, self._writers = [], fault, at, set()

    def watch(self):
        import sqlite3

        import psycopg
        from sqlcipher3 import dbapi2

        from rotulus.core.store.postgres.connection import Connection

        for driver in (sqlite3, dbapi2):
            driver.connect = self._traced(driver.connect)
        for name in ("execute", "executemany"):
            setattr(psycopg.Cursor, name, self._told(getattr(psycopg.Cursor, name)))
        for name in ("query", "command"):
            setattr(Connection, name, self._told(getattr(Connection, name)))
        sys.addaudithook(self._audited)

    def _traced(self, connect):
        def connected(path, *arguments, **options):
            connection = connect(path, *arguments, **options)
            if path:
                connection.set_trace_callback(lambda sql: self._statement(id(connection), sql))
            return connection

        return connected

    def _told(self, execute):
        def executed(cursor, sql, *arguments, **options):  # a connection's `connection` is itself
            self._statement(id(cursor.connection), sql.decode() if isinstance(sql, bytes) else str(sql))
            return execute(cursor, sql, *arguments, **options)

        return executed

    def _statement(self, connection, sql):
        if (sql := sql.lstrip()).startswith(_BOUNDS):
            self._writers |= {connection} if sql.startswith("BEGIN") else set()
            self._reach(sql.split()[0])
        elif sql.startswith("COMMIT") and connection in self._writers:
            self._writers.remove(connection)
            self._reach("COMMIT")
        elif sql.startswith(_WRITING):
            self._reach(STATEMENT)

    def _audited(self, event, arguments):
        if event in _AUDITED:
            self._reach(event)
        elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and _is_file(arguments[0]):
            self._reach("open")
            sys.setprofile(self._opened)

    def _opened(self, frame, event, _):
        if event == "c_return":
            sys.setprofile(None)
            self._reach("opened")

    def _reach(self, point):
        self.passed.append(point)
        if len(self.passed) - 1 != self._at:
            return
        if self._fault == KILL:
            os.kill(os.getpid(), signal.SIGKILL)
        elif self._fault == FULL_DISK:
            _fill_disk()


def _is_file(opened):
    return not isinstance(opened, int) and opened != os.devnull


def _fill_disk():
    """A limit of nothing on files' sizes fails every write. FAULT_FILLER names a file on a small disk to fill up."""
    import resource

    if not (filler := os.environ.get("FAULT_FILLER")):
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        return
    with suppress(OSError), open(filler, "wb", buffering=0) as file:
        while file.write(bytes(1 << 20)):
            pass


def _obey_permissions():
    """Root gives up overriding files' modes, for itself and for what it starts."""
    import ctypes

    # It keeps the right to read, by which it reaches the socket in PostgreSQL's private folder.
    libc, dac_override, capbset_drop = ctypes.CDLL(None), 1, 24
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    libc.capget(header, sets)
    libc.prctl(capbset_drop, dac_override, 0, 0, 0)
    for kind in range(3):
        sets[kind] &= ~(1 << dac_override)
    libc.capset(header, sets)


def _child(asked, report):
    from rotulus.core.engine import Engine
    from rotulus.core.store.postgres.backend import PostgresBackend
    from rotulus.core.store.sqlite.backend import SqliteBackend
    from rotulus.interfaces.main import main

    os.environ.clear()
    os.environ.update(asked["variables"])
    os.chdir(asked["folder"])
    sys.stdin, sys.stderr = os.fdopen(0), sys.stdout
    if sys.platform == "linux" and os.geteuid() == 0:
        _obey_permissions()
    if asked["wait"]:
        Engine.open.__func__.__kwdefaults__["wait"] = asked["wait"]
    for backend in (SqliteBackend, PostgresBackend):
        defaults = backend.__init__.__kwdefaults__
        defaults["steps"] = (*defaults["steps"], *filter(None, [asked["later_step"]]))
        defaults["wait"] = asked["wait"] or defaults["wait"]
    points, sys.argv, code = _Points(asked["fault"], asked["at"]), ["rotulus", *asked["words"]], 1
    points.watch()
    if asked["at"] == FROM_THE_START:
        _fill_disk()
    try:
        main()
    except SystemExit as ended:
        code = ended.code or 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os.close(1)
    os.close(2)
    with open(report, "w") as told:
        json.dump(points.passed, told)
    os._exit(code)


def _forked(asked):
    given, printed, report = os.pipe(), os.pipe(), os.pipe()
    os.write(given[1], asked["stdin"].encode())
    os.close(given[1])
    if not (child := os.fork()):
        try:
            for source, target in ((given[0], 0), (printed[1], 1), (printed[1], 2)):
                os.dup2(source, target)
            os.close(printed[1])
            _child(asked, report[1])
        finally:
            os._exit(70)
    for descriptor in (given[0], printed[1], report[1]):
        os.close(descriptor)
    with open(printed[0], errors="replace") as output, open(report[0]) as points:
        told = output.read(), json.loads(points.read() or "[]")
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if filler := asked["variables"].get("FAULT_FILLER"):
        Path(filler).unlink(missing_ok=True)
    return code, *told


def _serve():
    root = Path(import_module("rotulus").__file__).parent
    for file in (file for folder in _WARM for file in sorted((root / folder).rglob("[!_]*.py"))):
        if file.stem not in ("onnx", "serve", "mcp", "ui", "worker", "sketches"):
            import_module(".".join(file.relative_to(root.parent).with_suffix("").parts))
    import_module("sqlcipher3")
    for line in sys.stdin:
        print(json.dumps(_forked(json.loads(line))), flush=True)


if __name__ == "__main__":
    _serve()
