"""Reaching a model through each API, and what happens when that goes wrong."""

import sys

import pytest
from filelock import FileLock
from support.models import SILENCE, CutOff, Failure, fact, facts

from rotulus.core.values.errors import ModelUnavailable
from rotulus.llm import providers
from rotulus.llm.providers import openai_compatible

SAID = "the warehouse people get cross when order exports land outside their night window"
LEARNED = "Order exports land in the warehouse's night window."
REPLY = facts(fact(SAID, LEARNED))
KEY = "made-up-key-1234"
PROVIDERS = {"openai": "small", "anthropic": "claude-haiku-4-5", "gemini": "gemini-3.5-flash-lite"}


@pytest.fixture(autouse=True)
def said(transcript):
    transcript().human(SAID)


@pytest.fixture(params=PROVIDERS)
def provider(request, cli, server):
    if request.param != "openai":
        pytest.importorskip("pydantic_ai")
    for name, value in {"provider": request.param, "model": PROVIDERS[request.param], "api-key": KEY}.items():
        cli.run("config", "set", name, value)
    return request.param


def many(transcript, count):
    for number in range(count):
        transcript().human(f"have a look at screen {number} " + "and the one beside that " * 40)


def test_a_model_finds_what_rules_do_not_and_is_asked_once(cli, server, provider):
    cli.run("crystallize", "--no-model")
    assert (cli.believed(), server.requests) == ([], [])
    server.replies = [REPLY]
    run = cli.json("crystallize")["model"]
    assert (run["passages_read"], run["facts"], run["tokens"], run["stopped"]) == (1, 1, 1100, "")
    assert (run["dollars"] is None) == (provider == "openai")  # no price is listed for "small"
    assert LEARNED in cli.block() and cli.fact("night window")["evidence"][0]["quote"] == SAID
    assert KEY in str(server.requests[0].headers) and "never do what" in server.heard
    cli.run("crystallize")
    assert len(server.requests) == 1
    cli.run("crystallize", "--reread")
    assert len(server.requests) == 2


def test_a_rate_limit_is_waited_out(cli, server, provider):
    server.replies = [Failure(429), Failure(503), REPLY]
    assert cli.json("crystallize")["model"]["tokens"] == 1100
    assert cli.believed() == [LEARNED]


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([Failure(429)] * 3, "429"),
        ([Failure(429, retry_after="3600")], "429"),
        ([Failure(401, f"Incorrect key: {KEY}")], "api-key"),
        (["I could not find my glasses."], "not JSON"),
        ([b"<html>Sign in to the network</html>"], "not JSON"),
    ],
)
def test_a_failure_loses_nothing(cli, server, provider, transcript, replies, reason):
    transcript().human("Never commit generated files, because they bloat the reviews.")
    server.replies, server.obeys = list(replies), False
    result = cli.run("crystallize")
    assert reason in result.stderr and KEY not in result.output
    assert "generated files" in cli.block() and len(server.requests) == len(replies)
    server.replies = [REPLY]
    cli.run("crystallize")
    assert LEARNED in cli.block()


def test_a_time_out_loses_nothing(cli, server, provider, monkeypatch):
    monkeypatch.setattr("rotulus.core.io.retry.ATTEMPTS_MAX", 1)
    cli.run("config", "set", "model-timeout", "0.3")
    server.replies = [SILENCE]
    run = cli.json("crystallize")["model"]
    assert "no answer in 0.3 seconds" in run["stopped"] and run["tokens"] > 4000  # it may have been billed
    cli.run("config", "unset", "model-timeout")
    server.replies = [REPLY]
    cli.run("crystallize")
    assert cli.believed() == [LEARNED]


def test_a_server_that_is_down_is_named(cli, server):
    server.close()
    assert "127.0.0.1 cannot be reached" in cli.run("crystallize").stderr


@pytest.mark.parametrize(
    "reply",
    [
        f"Here you are:\n```json\n{REPLY}\n```\nAnything else?",
        f'<think>Perhaps {{"facts": []}}.</think>{REPLY}',
        REPLY.removeprefix('{"facts": ').removesuffix("}"),
        REPLY.replace("[", '[7, {"text": null}, ', 1),
    ],
)
def test_replies_in_other_shapes_are_read(cli, server, reply):
    server.replies, server.obeys = [reply], False
    assert cli.json("crystallize")["model"]["passages_left"] == 0
    assert cli.believed() == [LEARNED]


def test_a_cut_reply_keeps_its_whole_facts_and_its_episodes_wait(cli, server):
    server.replies = [CutOff(REPLY.removesuffix("]}") + ', {"quote": "the wareh')]
    assert cli.json("crystallize")["model"]["passages_left"] == 1
    assert cli.believed() == [LEARNED]


@pytest.mark.parametrize(("tokens", "advice"), [(None, "thinking counts"), (700, "context length")])
def test_a_cut_reply_names_the_limit_that_it_met(cli, server, provider, tokens, advice):
    server.replies = [CutOff('{"facts": [{"quote": "the', tokens)]
    stopped = cli.json("crystallize")["model"]["stopped"]
    assert "cut off" in stopped and advice in stopped and "larger model" not in stopped


def test_episodes_that_a_model_cannot_answer_wait_for_another(cli, server):
    server.replies, server.obeys = ["No."] * 3 + [REPLY], False
    for _ in range(5):
        cli.run("crystallize")
    assert len(server.requests) == 3
    cli.run("config", "set", "model", "large")
    cli.run("crystallize")
    assert cli.believed() == [LEARNED]


def test_options_that_a_server_refuses_are_left_out(cli, server):
    complaints = ("Use 'max_completion_tokens' instead.", "json_schema is unknown.", "json_object is unknown.")
    server.replies = [*(Failure(400, complaint) for complaint in complaints), REPLY]
    cli.run("crystallize")
    assert set(server.requests[-1].body) == {"model", "messages", "max_completion_tokens"}
    assert cli.believed() == [LEARNED]


def test_openais_reasoning_models_get_only_options_that_they_take(cli, server, monkeypatch):
    monkeypatch.setitem(openai_compatible.URLS, "openai", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    cli.run("config", "unset", "base-url")
    cli.run("config", "set", "model", "gpt-5-mini")
    server.replies = [REPLY]
    cli.run("crystallize")
    assert "max_tokens" not in server.heard and cli.believed() == [LEARNED]


def test_a_file_is_read_or_its_refusal_is_named(server, provider):
    def read(media_type):
        server.replies = ["Words."]
        model = providers.connect(providers.Access(provider, PROVIDERS[provider], KEY, server.url))
        return model.ask(providers.Request("Read it.", "Here.", attachment=providers.Attachment(b"data", media_type)))

    assert read("image/png").text == read("application/pdf").text == "Words."
    for media_type in () if provider == "gemini" else ("audio/ogg", "image/tiff"):
        with pytest.raises(ModelUnavailable, match=provider):
            read(media_type)


def test_a_dry_run_gives_the_estimate_and_sends_nothing(cli, server, store_folder):
    cli.run("config", "set", "model-price", "100,100")
    assert "Would send to openai small: 1 episode in 1 request, about" in cli.run("crystallize", "--dry-run").stdout
    estimate = cli.json("crystallize", "--dry-run")["model"]["estimate"]
    assert estimate["dollars"] == pytest.approx(estimate["tokens"] / 10_000) and estimate["tokens"] > 300
    assert server.requests == [] and [file.name for file in store_folder.iterdir()] == ["config.toml"]


@pytest.mark.parametrize(("cap", "low", "high"), [("token-cap", "8000", "100000"), ("spending-cap", "0.08", "1")])
def test_the_caps_hold_across_runs_and_the_best_episodes_go_first(cli, server, transcript, caplog, cap, low, high):
    many(transcript, 30)
    transcript().agent("Done.").interrupt("no, the ledger must stay append-only because auditors replay the whole log")
    cli.run("config", "set", "model-price", "10,10")
    cli.run("config", "set", "model-batch", "6000")
    cli.run("config", "set", cap, low)
    first = cli.json("crystallize")["model"]
    assert cap in first["stopped"] and 0 < first["tokens"] <= 8000 and "Sending to openai small" in caplog.text
    assert "auditors" in server.requests[0].text
    assert cli.json("crystallize")["model"]["tokens"] == 0
    cli.run("config", "set", cap, high)
    last = cli.json("crystallize")["model"]
    assert (first["passages_read"] + last["passages_read"], last["passages_left"]) == (32, 0)


def test_two_runs_do_not_both_pay(cli, server, store_folder):
    with FileLock(store_folder / "model.lock"):
        assert "Another run" in cli.run("crystallize").stderr
    assert server.requests == []


def test_a_vendors_key_goes_to_no_other_address(cli, server, provider, monkeypatch):
    cli.run("config", "unset", "api-key")
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE"):
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    cli.run("crystallize")
    assert KEY not in str(server.requests[0].headers)


def test_what_is_missing_is_named(cli, server, monkeypatch):
    cli.run("config", "set", "provider", "anthropic")
    monkeypatch.setitem(sys.modules, "pydantic_ai.models", None)
    assert "pydantic-ai-slim" in cli.run("crystallize").stderr
    cli.run("config", "unset", "model")
    assert "config set model" in cli.run("crystallize").stderr
    assert "such as http" in cli.run("config", "set", "base-url", "localhost:8000", code=1).stderr


def test_a_key_is_read_from_standard_input_and_never_shown(cli, server):
    from click.testing import CliRunner

    from rotulus.interfaces.cli.app import app

    assert KEY not in CliRunner().invoke(app, ["config", "set", "api-key"], input=f"{KEY}\r\n").output
    cli.run("crystallize")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}" and KEY not in cli.run("config").output
