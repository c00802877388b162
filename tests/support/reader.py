"""Someone who types a page's examples, in order, into one shell and one Python, in the demo's project."""

import ast
import asyncio
import contextlib
import io
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

SECONDS_MAX = 120
_ID, _SCORE = r"\b(?:\d{8}T\d{6}Z-)?[0-9a-f]{8,}\b", r"\b[01]\.\d\d\b"
# A server gets a port of its own and the shell goes on, as with a second terminal. curl can reach that server alone.
_PRELUDE = """
set -euo pipefail
stop_server() { [ -z "${server:-}" ] || { kill "$server"; wait "$server" || true; server=; }; }
trap stop_server EXIT
curl() { command curl -q --fail-with-body -sS --noproxy '*' --connect-to "::127.0.0.1:$PORT" "$@"; }
rotulus() {
    case "$1 ${2:-}" in
    "serve "* | "ui "*)
        stop_server
        "${FORKED[@]}" "$@" --port "$PORT" < /dev/null >> "$SERVER_LOG" 2>&1 &
        server=$!
        until curl "127.0.0.1:$PORT/healthz" > /dev/null 2>&1; do
            kill -0 "$server" 2> /dev/null || { server=; cat "$SERVER_LOG" >&2; return 1; }
            sleep 0.05
        done ;;
    "host install") "${FORKED[@]}" "$@" --url "http://127.0.0.1:$PORT" ;;
    *) "${FORKED[@]}" "$@" ;;
    esac
}
"""


class Reader:
    def __init__(self, folder, forked):
        self.folder, self.project = folder, folder / "linkbox"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.instead = {"7823": str(self.port)}  # of what the page says
        self.typed, self.names, self._ids, self._ports = "", {"__name__": "example"}, {}, [self.port]
        self._shell = subprocess.Popen(
            ["bash", "--norc"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
        )
        own = f"FORKED=({shlex.join(forked)}) PORT={self.port} SERVER_LOG={shlex.quote(str(folder / 'server.log'))}"
        self._shell.stdin.write(f"{own}\n{_PRELUDE}")
        self.export(GUARD_LOG=folder / "refused.log", GUARD_PORTS=self.port, BROWSER="true")

    def close(self):
        self._shell.communicate(timeout=SECONDS_MAX)
        refused = self.folder / "refused.log"
        assert not refused.exists(), f"An example tried to reach {refused.read_text()}"

    def export(self, **variables):
        self.sh("export " + " ".join(f"{name}={shlex.quote(str(value))}" for name, value in variables.items()))

    def may_reach(self, url):
        self._ports.append(int(url.rpartition(":")[2]))
        self.export(GUARD_PORTS=",".join(map(str, self._ports)))
        return url

    def write(self, name, text):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text, encoding="utf-8")

    def sh(self, script):
        """Gives standard output. Every command must succeed."""
        files = [self.folder / name for name in ("script", "typed", "out", "errors")]
        files[0].write_text(self.as_here(script) + "\n", encoding="utf-8")
        files[1].write_text(self.typed, encoding="utf-8")
        print("source {} < {} > {} 2> {}; echo".format(*map(shlex.quote, map(str, files))), file=self._shell.stdin)
        self._shell.stdin.flush()
        timer = threading.Timer(SECONDS_MAX, os.killpg, (self._shell.pid, signal.SIGKILL))
        timer.start()
        is_alive = self._shell.stdout.readline()
        timer.cancel()
        out, errors = (file.read_text(encoding="utf-8") for file in files[2:])
        assert is_alive, f"{script}\n{out}\n{errors}"
        return out

    def console(self, text):
        """Each command must print what the page shows. Ids and scores differ, and a line of `...` is any lines."""
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
            shown = shown.rstrip("\n") + "\n" * bool(shown.strip())
            printed = self.sh(f"{command} || [ $? = 1 ]" if shown else command)
            parts = re.split(rf"({_ID}|{_SCORE}|^\.\.\.\n)", shown, flags=re.M)
            parts[::2] = map(re.escape, parts[::2])
            parts[1::2] = (
                r"(?:.*\n)*?" if one == "...\n" else _SCORE if "." in one else f"({_ID})" for one in parts[1::2]
            )
            found = re.fullmatch("".join(parts), printed)
            assert found, f"{command} printed:\n{printed}"
            self._ids |= zip(re.findall(_ID, shown), found.groups(), strict=True)

    def python(self, source):
        """A comment at the end of a `print`, or on the next line, is what it prints."""
        dump = shlex.join([sys.executable, "-Ic", "import json, os; print(json.dumps(dict(os.environ)))"])
        environment, before = json.loads(self.sh(dump)), dict(os.environ)
        code = compile(self.as_here(source), "example", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        try:
            os.environ.update(environment)
            with contextlib.chdir(environment["PWD"]), contextlib.redirect_stdout(io.StringIO()) as printed:
                if running := eval(code, self.names):
                    asyncio.run(running)
        finally:
            os.environ.clear()
            os.environ.update(before)
        if shown := re.findall(r"^ *print\(.*\)(?:  |\n *)# (.*)$", source, re.M):
            assert printed.getvalue().splitlines() == shown

    def as_here(self, text):
        if said := "|".join(map(re.escape, sorted(self.instead, key=len, reverse=True))):
            text = re.sub(rf"(?<!\d)(?:{said})(?!\d)", lambda found: self.instead[found[0]], text)

        def real(word):
            return next((here for shown, here in self._ids.items() if shown.startswith(word[0])), word[0])

        return re.sub(r"(?<= )(?:\d{8}T\d{6}Z-)?[0-9a-f]{4,}\b(?![-/:])", real, text)


def forked_command(address):
    return [sys.executable, "-IS", str(Path(__file__).with_name("forks.py")), str(address)]
