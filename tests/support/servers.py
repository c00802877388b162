"""The real server on a port of its own: in a thread, or as the process that `rotulus serve` starts."""

import re
import socket
import subprocess
import sys
import threading
import time

import httpx2
import uvicorn

from rotulus.core.engine import OWNER, Engine
from rotulus.documents import jobs
from rotulus.interfaces.api import credentials
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.compat import memarium
from rotulus.interfaces.compat.supermemory import http
from rotulus.interfaces.http import app


class Served:
    def __init__(self, **options):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.engine, self._options, self._http = Engine.open(options.pop("home", None)), options, httpx2.Client()

    def __enter__(self):
        self.app = app.build(self.engine, **self._options)
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_config=None, lifespan="on", ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=([self.listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            assert self._thread.is_alive()
            time.sleep(0.005)
        return self

    def __exit__(self, *_):
        self._http.close()
        self._server.should_exit = True
        self._thread.join()
        self.engine.close()

    def key(self, actor="ana", workspaces=("shop",), **rights):
        target = Local(self.engine, OWNER, None, None)
        return credentials.create_key(target, actor, workspaces=workspaces, **rights).key

    def request(self, key, method, path, body=None, /, *, headers=(), content=None, **query):
        """A path with no leading slash is one of the native API."""
        url = self.url + (path if path.startswith("/") else f"/api/v1/{path}")
        sent = ({"Authorization": f"Bearer {key}"} if key else {}) | dict(headers)
        return self._http.request(method, url, json=body, content=content, params=query, headers=sent, timeout=60)

    def call(self, *asked, status=200, **options):
        response = self.request(*asked, **options)
        assert response.status_code == status, response.text
        if status >= 400 and response.url.path.startswith((memarium.HOST, memarium.ARCHIVES)):
            assert set(response.json()) >= {"status", "reason", "retryable"}
        elif status >= 400 and response.url.path.startswith(http.PREFIXES):
            assert isinstance(response.json()["error"], str)
        elif status >= 400:
            is_prismers = response.url.path.startswith(("/local/", "/v1/hooks/"))
            told = response.json() if is_prismers else response.json()["error"]
            assert set(told) >= {"code", "message", "error" if is_prismers else "hint"}
        return response.json() if response.content else None

    def finish_documents(self):
        for workspace in self.engine.gate.workspaces(OWNER):
            jobs.settle(self.engine, OWNER, workspace)

    def tool(self, key, name, arguments, **query):
        return self.mcp(key, "tools/call", {"name": name, "arguments": arguments}, **query)

    def mcp(self, key, method, params, at="/mcp", **query):
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.call(key, "POST", at, body, headers=headers, **query)["result"]


def start_process(log, *options):
    with log.open("a") as errors:
        command = [sys.executable, "-m", "rotulus", "serve", "--port", "0", *options]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
    said = re.search(r"http://[\d.:]+", process.stdout.readline())
    assert said, log.read_text()
    assert httpx2.get(f"{said[0]}/healthz", timeout=60, trust_env=False).status_code == 200
    return process, said[0]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found
