"""The real local model, and local servers that answer as each vendor's API reference says."""

import json
import logging
import shutil
import socket
import subprocess
import sys
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from support import request_bodies

from rotulus import Memory, Turn
from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.records import Filter
from rotulus.search.embedders import DEFAULT_MODEL, Choice, hub, remote

FACTS = ["My puppy chewed the sofa.", "Invoices are sent monthly.", "The build server is in Frankfurt."]


class Service:
    """Its models know that a dog is a puppy, and nothing else. A model's name ends in its width."""

    def __init__(self):
        self.requests, self.statuses = [], []
        self.refused = None  # a model, a text and the status
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                service.requests.append((self.path, self.headers, body))
                status = service.statuses.pop(0) if service.statuses else 200
                if service.refused and service.refused[0] == body["model"] and service.refused[1] in body["input"]:
                    status = service.refused[2]
                if request_bodies.of_embedder(self.path, body):
                    status = 400
                content = json.dumps(reply(self.path, body) if status == 200 else {"error": {}}).encode()
                self.send_response(status)
                self.send_header("Retry-After", "0")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()

    def times_sent(self, text, model):
        return sum(body["input"].count(text) for _, _, body in self.requests if body["model"] == model)


def vector(model, text):
    meaning = "dog" if "dog" in text or "puppy" in text else text
    chance = np.random.default_rng(zlib.crc32(f"{model} {meaning}".encode()))
    return chance.normal(size=int(model.rpartition("-")[2])).tolist()


def reply(path, body):
    if path == "/embeddings":
        rows = [{"index": n, "embedding": vector(body["model"], text)} for n, text in enumerate(body["input"])]
        if body["model"].startswith("unnumbered"):
            return {"data": [{"embedding": row["embedding"]} for row in rows]}
        if body["model"].startswith("zeroless"):
            del rows[0]["index"]
        return {"object": "list", "data": rows[::-1]}
    if path == "/api/embed":
        return {"embeddings": [vector(body["model"], text) for text in body["input"]]}
    assert path.endswith(":batchEmbedContents")
    asked = body["requests"]
    return {"embeddings": [{"values": vector(one["model"], one["content"]["parts"][0]["text"])} for one in asked]}


@pytest.fixture
def service(cli, monkeypatch):
    made = Service()
    cli.run("config", "set", "embeddings-url", f"http://127.0.0.1:{made.http.server_port}")
    cli.run("config", "set", "embeddings-key", "made-up")
    yield made
    made.http.shutdown()
    made.http.server_close()


@pytest.fixture
def using(monkeypatch, store_folder):
    def opened(model):
        monkeypatch.setenv("ROTULUS_EMBEDDINGS", str(model))
        return Memory.open(store_folder, workspace="support")

    return opened


def fill(memory):
    facts = [memory.remember(text) for text in FACTS]
    memory.settle()
    return facts


def texts(memory, query, **options):
    return [hit.text for hit in memory.search(query, **options)]


def test_the_local_model_finds_by_meaning_and_knows_when_nothing_fits(embeddings, using):
    with using(DEFAULT_MODEL) as memory:
        fill(memory)
        assert texts(memory, "What did the dog destroy?") == FACTS[:1]
        assert texts(memory, "Who won the chess championship?") == []


def test_similar_facts_are_linked(embeddings, memory):
    first = memory.remember("Invoices are emailed to customers every month.")
    memory.remember("Customers can download their monthly invoices.")
    memory.remember(FACTS[0])
    memory.settle()
    links = memory.why(first.id).links
    assert [(link.kind, link.text) for link in links] == [("similar", "Customers can download their monthly invoices.")]


def test_hidden_facts_take_no_link_from_those_that_are_shown(embeddings, memory):
    texts = ["Invoices are emailed to customers every month.", "Customers can download their monthly invoices."]
    first, second = (memory.remember(text) for text in texts)
    for number in range(6):
        for text in texts:
            memory.remember(text, visibility=f"role:r{number}")
    memory.settle()
    assert [link.id for link in memory.why(first.id).links] == [second.id]


def test_a_model_can_be_a_folder(embeddings, using, tmp_path):
    shutil.copytree(hub.find(DEFAULT_MODEL, download=False)[0], tmp_path / "my model")
    with using(tmp_path / "my model") as memory:
        fill(memory)
        assert texts(memory, "What did the dog destroy?")[0] == FACTS[0]


def test_what_the_command_remembers_is_found_by_meaning_at_once(embeddings, cli):
    cli.run("remember", FACTS[0])
    assert [hit["text"] for hit in cli.json("search", "What did the dog destroy?")] == FACTS[:1]


def test_with_no_network_search_is_lexical_and_says_so_once(using, monkeypatch, tmp_path, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "no models"))
        for _ in range(2):
            with using(DEFAULT_MODEL) as memory:
                fill(memory)
                assert texts(memory, "invoices") == [FACTS[1]]
    [said] = [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]
    assert "could not be downloaded" in said


@pytest.mark.parametrize(
    ("model", "header", "value"),
    [
        ("openai:small-256", "Authorization", "Bearer made-up"),
        ("ollama:small-256", "Authorization", "Bearer made-up"),
        ("gemini:small-256", "x-goog-api-key", "made-up"),
    ],
)
def test_a_remote_model_is_used_and_sees_no_secret(service, using, model, header, value):
    secret = "gh" + "p_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    with using(model) as memory:
        memory.remember(f"The bot signs in with {secret}.")
        fill(memory)
        assert texts(memory, f"dog {secret}") == FACTS[:1]
    assert all(headers[header] == value and secret not in str(body) for _, headers, body in service.requests)


@pytest.mark.parametrize("model", ["openai:small-8", "openai:unnumbered-8", "openai:zeroless-8", "gemini:small-8"])
def test_many_long_or_empty_texts_keep_their_order_within_the_vendors_limits(service, model):
    plugin, name = model.split(":")
    kind = remote.OpenAiEmbedder if plugin == "openai" else remote.GeminiEmbedder
    embedder = kind(Choice(name, url=f"http://127.0.0.1:{service.http.server_port}"))
    vectors = embedder.embed(["puppy", "", *(f"{number} {'語' * 9000}" for number in range(120)), "dog"])
    assert [place for place, row in enumerate(vectors) if np.allclose(row, vectors[0])] == [0, 122]


def test_geminis_second_generation_is_told_its_task_in_the_text(service, using):
    with using("gemini:gemini-embedding-2-256") as memory:
        fill(memory)
        memory.search("dog")
    sent = str([body for _, _, body in service.requests])
    assert f"title: none | text: {FACTS[1]}" in sent and "task: search result | query: dog" in sent
    assert "taskType" not in sent


@pytest.mark.parametrize("other", ["large-512", "other-256"])
def test_a_change_of_model_is_noticed_and_nothing_waits_for_it(service, using, other):
    with using("openai:small-256") as memory:
        facts = fill(memory)
    with using(f"openai:{other}") as memory:
        assert texts(memory, "invoices") == [FACTS[1]]
        memory.forget(facts[2].id)
        deadline = time.monotonic() + 30
        while not texts(memory, "dog") and time.monotonic() < deadline:
            time.sleep(0.05)
        assert texts(memory, "dog") == FACTS[:1]
        assert texts(memory, "Frankfurt") == []


def test_a_text_that_the_service_refuses_keeps_no_other_from_its_vector(service, using, caplog):
    service.refused = ("small-256", FACTS[1], 400)
    with using("openai:small-256") as memory:
        facts = fill(memory)
        assert texts(memory, "dog") == FACTS[:1]
        assert texts(memory, "invoices") == [FACTS[1]]
    assert facts[1].id in caplog.text


def test_the_old_model_answers_until_the_new_one_has_every_record(service, using, store_folder):
    with using("openai:small-256") as memory:
        fill(memory)
        memory.add_conversation("c", [Turn(id=str(n), speaker="Ana", text=f"Line {n}.") for n in range(300)])
        memory.settle()
    service.refused = ("large-512", FACTS[0], 403)  # the oldest record, so the first batch is embedded
    with using("openai:large-512") as memory:
        assert texts(memory, "dog") == FACTS[:1]
        memory.settle()
        assert service.times_sent("Line 299.", "large-512")
        assert texts(memory, "dog") == FACTS[:1]
        assert not service.times_sent("dog", "large-512")
        service.refused = None
        memory.settle()
        assert texts(memory, "dog") == FACTS[:1]
        assert service.times_sent("dog", "large-512") == 1
    with Engine.open(store_folder) as engine:
        workspace = workspaces.named(engine, OWNER, "support", create=False).workspace
        with engine.gate.read(OWNER, workspace) as reading:
            assert len(reading.index.unembedded("openai:small-256", Filter())) >= 303


def test_a_local_model_answers_while_its_successor_cannot_be_had(embeddings, using, tmp_path):
    shutil.copytree(hub.find(DEFAULT_MODEL, download=False)[0], tmp_path / "my model")
    with using(tmp_path / "my model") as memory:
        fill(memory)
    with using(tmp_path / "no model yet") as memory:
        assert texts(memory, "What did the dog destroy?") == FACTS[:1]


def test_a_service_that_was_left_is_sent_no_query(service, using, tmp_path):
    with using("openai:small-256") as memory:
        fill(memory)
    with using(tmp_path / "no model yet") as memory:
        assert texts(memory, "invoices") == [FACTS[1]]
    assert not service.times_sent("invoices", "small-256")


@pytest.mark.parametrize(
    ("text", "is_suggested"),
    [
        ("Die Rechnungen werden am Ende des Monats an alle Kunden in Halle {} verschickt.", True),
        ("仓库{}的订单每天晚上同步一次", True),
        ("The invoices are sent to all customers in hall {} at the end of the month.", False),
        ("rows[{}] = load(path, strict=True) if ready else fetch(url, retries=3) # noqa", False),
    ],
)
def test_doctor_suggests_the_multilingual_model_for_other_languages(cli, monkeypatch, text, is_suggested):
    for number in range(4):
        cli.run("remember", text.format(number), "--workspace", "support")
    monkeypatch.setenv("ROTULUS_EMBEDDINGS", DEFAULT_MODEL)
    assert ("embeddings multilingual" in cli.run("doctor", "--workspace", "support").stdout) is is_suggested


def test_reindexing_goes_on_where_it_stopped(service, using):
    said = [f"Line {n} of the log." for n in range(300)]
    with using("off") as memory:
        memory.add_conversation("c", [Turn(id=str(n), speaker="Ana", text=text) for n, text in enumerate(said)])
    service.statuses = [200] * 8 + [400]
    for _ in range(2):
        with using("openai:small-256") as memory:
            memory.settle()
    counts = [service.times_sent(text, "small-256") for text in said]
    assert min(counts) == 1 and counts.count(1) >= 256


def test_a_service_that_fails_costs_no_write_and_no_search(service, using):
    with using("openai:small-256") as memory:
        service.statuses = [429, 503]
        fill(memory)
        assert texts(memory, "dog") == FACTS[:1]
        service.statuses = [500] * 100
        memory.remember("Refunds need approval.")
        assert texts(memory, "refunds") == ["Refunds need approval."]


def test_another_process_s_vector_is_found_among_many_and_filters_hold(service, using, store_folder):
    with using("openai:small-256") as memory:
        memory.add_conversation("c", [Turn(id=str(n), speaker="Ana", text=f"Line {n}.") for n in range(1000)])
        memory.settle()
        assert texts(memory, "dog") == []
        program = (
            "import sys\nfrom rotulus import Memory, Turn\n"
            "with Memory.open(sys.argv[1], workspace='support') as memory:\n"
            "    memory.add_conversation('d', [Turn(id='p', speaker='Bo', text='A puppy.', metadata={'pet': True})])\n"
            "    memory.settle()\n"
        )
        subprocess.run([sys.executable, "-c", program, store_folder], check=True)
        assert texts(memory, "dog") == texts(memory, "dog", metadata={"pet": True}) == ["A puppy."]
        assert texts(memory, "dog", metadata={"pet": False}) == []


def test_the_runtime_s_telemetry_is_off_before_it_is_imported(embeddings, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    program = (
        "import os, sys\n"
        "def watch(event, given):\n"
        "    if event == 'import' and given[0] == 'onnxruntime':\n"
        "        print(os.environ.get('ORT_DISABLE_TELEMETRY'), flush=True)\n"
        "        os._exit(0)\n"
        "sys.addaudithook(watch)\n"
        "from rotulus.search import embedders\n"
        "embedders.load(embedders.DEFAULT_MODEL, download=False)\n"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "1\n"
