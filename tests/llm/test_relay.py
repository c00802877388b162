"""The relay by which the benchmarks have any model answer."""

import runpy
import threading
from pathlib import Path

from support.models import fact, facts

SAID = "the warehouse people get cross when order exports land outside their night window"
LEARNED = "Order exports land in the warehouse's night window."


def test_a_request_becomes_a_file_and_its_reply_is_kept(cli, transcript, tmp_path, monkeypatch):
    monkeypatch.setattr("rotulus.core.io.retry.ATTEMPTS_MAX", 1)
    relay = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "relay.py"))["server"](tmp_path / "relay")
    threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{relay.server_port}/v1"
    for name, value in {"provider": "openai", "model": "relay", "base-url": url, "model-timeout": "1"}.items():
        cli.run("config", "set", name, value)
    transcript().human(SAID)
    with relay:
        assert "no answer" in cli.run("crystallize").stderr
        [request] = (tmp_path / "relay").glob("*.request.txt")
        assert SAID in request.read_text()
        request.with_name(request.name.replace("request", "reply")).write_text(facts(fact(SAID, LEARNED)))
        cli.run("crystallize")
        relay.shutdown()
    assert cli.believed() == [LEARNED]
