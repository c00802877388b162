"""`rotulus serve` and `rotulus worker`, as processes."""

import http.client
import json
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.servers import eventually, start_process

from rotulus import Memory, RotulusError


@pytest.fixture
def serve(tmp_path):
    started = []

    def start(*options):
        started.append(start_process(tmp_path / "log", *options))
        return started[-1]

    yield start
    for process, _ in started:
        process.kill()
        process.communicate()


@pytest.fixture
def key(cli):
    return cli.json("token", "create", "--actor", "ana", "--workspace", "shop")["key"]


def test_a_request_in_flight_is_finished_when_it_is_stopped(serve, key, cli):
    process, url = serve()
    body, connection = b'{"text": "Refunds need approval."}', http.client.HTTPConnection(url.removeprefix("http://"))
    headers = {"Authorization": f"Bearer {key}", "Content-Length": str(len(body)), "Expect": "100-continue"}
    connection.request("POST", "/api/v1/facts", headers=headers)
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
    process.send_signal(signal.SIGTERM)
    time.sleep(0.5)
    connection.send(body)
    assert connection.getresponse().status == 200
    connection.close()
    assert process.wait(60) == 0 and len(cli.json("facts", "--workspace", "shop")) == 1


@pytest.mark.only_on("sqlite")
def test_the_log_and_the_traces_hold_no_remembered_text(serve, key, tmp_path, monkeypatch):
    exported = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            exported.append(ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
        with socket.socket() as closed, monkeypatch.context() as patch:
            closed.bind(("127.0.0.1", 0))
            patch.setenv("no_proxy", "")
            patch.setenv("NO_PROXY", "")
            # A collector on this machine is reached directly.
            patch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
            process, url = serve()
        headers = {"Authorization": f"Bearer {key}", "traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}
        with httpx2.Client(base_url=url, headers=headers | {"Accept": "application/json, text/event-stream"}) as client:
            client.post("/api/v1/facts", json={"text": "The vault is called Quokka."})
            client.get("/api/v1/facts/quokka?workspace=quokka")
            client.get("/quokka")
            for arguments in ({"text": ["quokka"]}, {"text": "quokka " * 99}):
                call = {"name": "remember", "arguments": arguments}
                client.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        process.terminate()
        process.wait(60)
        collector.shutdown()
    log = (tmp_path / "log").read_text()
    first = next(json.loads(line) for line in log.splitlines() if "POST /api/v1/facts" in line)
    assert (first["status"], first["actor"], first["trace"]) == (200, "ana", "ab" * 16)
    assert "POST /api/v1/facts" in str(exported)
    assert "quokka" not in (log + str(exported)).lower() and key not in log


def test_servers_and_a_worker_share_one_store(embeddings, serve, key, cli):
    (_, one), (_, two) = serve("--no-worker"), serve("--no-worker")
    with Memory.connect(one, key) as writer, Memory.connect(two, key) as reader:
        writer.remember("My puppy chewed the sofa.")
        assert reader.search("sofa") and not reader.search("What did the dog destroy?")
        with subprocess.Popen([sys.executable, "-m", "rotulus", "worker"]) as worker:
            try:
                eventually(lambda: reader.search("What did the dog destroy?"), 90)
            finally:
                worker.terminate()
        assert worker.returncode == 0
        cli.run("token", "revoke", key)
        for memory in (writer, reader):
            with pytest.raises(RotulusError, match="revoked"):
                memory.facts()


@pytest.mark.only_on("sqlite")
def test_a_port_in_use_is_named(serve, cli):
    port = serve()[1].rpartition(":")[2]
    assert port in cli.run("serve", "--port", port, code=1).stderr
