"""The download of the embedding model is cut short. A local server stands in for the hub."""

import os
import re
import shutil
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from rotulus.search.embedders import DEFAULT_MODEL, hub


@pytest.fixture
def served(embeddings, tmp_path, monkeypatch):
    """`fault` is what happens to the weights, once half of them are sent."""
    folder, _ = hub.find(DEFAULT_MODEL, download=False)
    state = SimpleNamespace(fault="")

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = folder / self.path.partition(f"/resolve/{folder.name}/")[2]
            data = file.read_bytes() if file.is_file() else b""
            start = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
            self.send_response(404 if not data else 206 if start else 200)
            self.send_header("X-Repo-Commit", folder.name)
            self.send_header("ETag", f'"{sha256(data).hexdigest()}"')
            self.send_header("Content-Length", str(len(data) - start))
            self.end_headers()
            return data, start

        def do_GET(self):
            data, start = self.do_HEAD()
            half = len(data) // 2
            if self.path.endswith(".onnx") and state.fault:
                data = data[:half] + bytes(len(data) - half) * (state.fault == "garbled")
            self.wfile.write(data[start:])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "models"))
        yield state
        server.shutdown()


@pytest.fixture
def history(history, transcript):
    transcript(on="2025-06-04").human("Our puppy chewed through my slippers.")


def crystallized(runner, cli):
    ended = runner.run(cli.folder, "crystallize")
    assert (ended.code, "Traceback" in ended.output) == (0, False), ended.output
    assert "Always write tests first" in cli.block()
    return ended.output


def searches_by_meaning(runner, cli):
    return "slippers" in runner.run(cli.folder, "search", "What did the dog destroy?").output


def test_a_run_goes_on_without_the_model_and_the_next_gets_it(served, history, runner, cli):
    served.fault = "cut"
    assert "`rotulus crystallize` tries again. Until then, search matches words" in crystallized(runner, cli)
    served.fault = ""
    assert "search matches words" not in crystallized(runner, cli)
    assert searches_by_meaning(runner, cli)


def test_the_advice_for_a_garbled_model_works(served, history, runner, cli, tmp_path):
    served.fault = "garbled"
    folder = Path(re.search(r"is damaged\. Delete (.*), and", crystallized(runner, cli))[1])
    served.fault = ""
    assert tmp_path in folder.parents and not searches_by_meaning(runner, cli)
    shutil.rmtree(folder)
    assert "search matches words" not in crystallized(runner, cli)
    assert searches_by_meaning(runner, cli)
