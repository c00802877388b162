import http.client
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.rotulus import files_holding
from support.servers import Served

from rotulus.core.values.limits import BATCH_ITEMS_MAX
from rotulus.facts import service as facts
from rotulus.interfaces.http import limits

on_sqlite = pytest.mark.only_on("sqlite")


@on_sqlite
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:7823"}, 200),
        ({"Host": "localhost:7823", "Origin": "http://localhost:7823"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(server, ana, headers, status):
    for path in ("/healthz", "me"):
        server.call(ana, "GET", path, headers=headers, status=status)


@on_sqlite
def test_a_body_that_is_too_large_is_refused_unread_and_after_the_credential(server, ana):
    for key, status in ((ana, 413), ("nonsense", 401)):
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=30)
        headers = {"Authorization": f"Bearer {key}", "Content-Length": str(limits.BODY_BYTES_MAX + 1)}
        connection.request("POST", "/api/v1/facts", headers=headers)
        assert connection.getresponse().status == status
        connection.close()
    server.call(ana, "POST", "search", content=b'{"query": "a"}'.ljust(limits.BODY_BYTES_MAX))
    server.call(ana, "POST", "search", content=iter([b" " * limits.BODY_BYTES_MAX, b"{}"]), status=413)


@on_sqlite
def test_nesting_and_batches_have_limits(server, ana):
    def nested(depth):
        return b'{"text": "Refunds need approval.", "metadata": {"a": %s%s}}' % (b"[" * depth, b"]" * depth)

    server.call(ana, "POST", "facts", content=nested(limits.NESTING_MAX - 2))
    for depth in (limits.NESTING_MAX - 1, 100_000):
        assert "nested" in server.call(ana, "POST", "facts", content=nested(depth), status=422)["error"]["message"]
    turns = [{"id": str(n), "speaker": "Ana", "text": "ok"} for n in range(BATCH_ITEMS_MAX + 1)]
    server.call(ana, "POST", "turns", {"conversation": "c", "turns": turns}, status=422)
    assert server.call(ana, "POST", "turns", {"conversation": "c", "turns": turns[1:]}) == {"added": BATCH_ITEMS_MAX}


@on_sqlite
def test_a_key_that_sends_too_fast_waits_and_others_do_not():
    with Served(rate=0.2) as server:
        hasty, other = server.key("ana"), server.key("bo")
        capability = server.call(hasty, "POST", "capabilities", {"agent": "ana"})["capability"]
        replies = [server.request(key, "GET", "me") for key in (hasty, hasty, capability)]
        assert [reply.status_code for reply in replies] == [200, 429, 429] and replies[-1].headers["Retry-After"]
        server.call(other, "GET", "me")


@pytest.mark.parametrize(
    ("method", "path", "content", "status"),
    [
        ("POST", "facts", b"", 422),
        ("POST", "facts", b"[]", 422),
        ("POST", "facts", b'{"text": 3}', 422),
        ("POST", "facts", b'{"text": "\\ud800"}', 422),
        ("POST", "facts", b'{"text": "caf\xe9"}', 422),
        ("POST", "facts", b'{"text": "a\\u0000b", "metadata": {"\\u0000": "\\u0000"}}', 200),
        ("POST", "search", b'{"query": "a", "min_score": NaN}', 422),
        ("POST", "search", b'{"query": "last week \\u0000", "as_of": "0001-01-01T00:00:00+10:00"}', 200),
        ("POST", "turns", b'{"conversation": "c", "turns": [{"id": "1", "speaker": "a", "text": "b", "at": "0001-01-01T00:00:00+10:00"}]}', 422),  # noqa: E501
        ("GET", "facts/%00%00%00%00", b"", 404),
        ("PATCH", "facts", b"", 405),
        ("GET", "nothing", b"", 404),
        ("GET", "/mcp", b"", 405),
    ],
)  # fmt: skip
def test_bad_input_gets_the_one_shape_of_error(server, ana, method, path, content, status):
    server.call(ana, "POST", "facts", {"text": "Refunds need approval."})
    server.call(ana, method, path, content=content, status=status)


@on_sqlite
def test_a_fault_tells_the_caller_nothing_of_itself(server, ana, monkeypatch):
    monkeypatch.setattr(facts, "checked_sentence", lambda text: {}[text])
    assert "Quokka" not in str(server.call(ana, "POST", "facts", {"text": "Quokka."}, status=500))
    server.call(ana, "GET", "facts", nonsense=1, status=422)


def test_pages_hold_each_fact_once_while_others_come_and_go(server, ana):
    ids = [server.call(ana, "POST", "facts", {"text": f"Shelf {n} is full."})["id"] for n in range(10, 17)]
    first = server.call(ana, "GET", "facts", limit=3)
    server.call(ana, "POST", "facts", {"text": "Aisle one is closed."})
    second = server.call(ana, "GET", "facts", limit=3, cursor=first["next"])
    server.call(ana, "DELETE", f"facts/{second['items'][-1]['id']}")
    third = server.call(ana, "GET", "facts", limit=3, cursor=second["next"])
    assert [fact["id"] for page in (first, second, third) for fact in page["items"]] == ids and third["next"] is None
    for query in ({"limit": 0}, {"limit": 1001}, {"cursor": "x"}):
        server.call(ana, "GET", "facts", status=422, **query)


def test_an_idempotency_key_has_a_request_carried_out_once(server, ana):
    body, once = {"text": "Refunds need approval."}, {"Idempotency-Key": "k1"}
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: server.request(ana, "POST", "facts", body, headers=once), range(6)))
    assert {reply.status_code for reply in replies} <= {200, 409}
    fact = server.call(ana, "POST", "facts", body, headers=once)
    assert len(server.call(ana, "GET", f"facts/{fact['id']}")["evidence"]) == 1
    server.call(ana, "POST", "facts", {"text": "Refunds are free."}, headers=once, status=422)
    assert server.call(server.key("bo"), "POST", "facts", {"text": "Shelves are full."}, headers=once) != fact
    server.call(ana, "POST", "facts", {"text": " "}, headers={"Idempotency-Key": "k2"}, status=422)
    server.call(ana, "POST", "facts", {"text": "Aisles are wide."}, headers={"Idempotency-Key": "k2"})


def test_a_kept_reply_holds_no_secret_and_goes_with_what_is_forgotten(server, ana, operator, store_folder):
    body, once = {"text": "The vault is called Quokka."}, {"Idempotency-Key": "k1"}
    fact = server.call(ana, "POST", "facts", body, headers=once)
    gone = [server.call(ana, "DELETE", f"facts/{fact['id']}", headers={"Idempotency-Key": "k2"}) for _ in range(2)]
    assert gone[0] == gone[1]
    server.call(ana, "POST", "facts", body, headers=once, status=409)
    key = server.call(operator, "POST", "keys", {"actor": "bo", "operator": True}, headers=once)["key"]
    server.call(operator, "POST", "keys", {"actor": "bo", "operator": True}, headers=once, status=409)
    assert files_holding("quokka", store_folder) == files_holding(key[-48:], store_folder) == []


@on_sqlite
def test_the_openapi_document_and_the_metrics_describe_the_routes(server, ana):
    document = server.call(ana, "GET", "/openapi.json")
    remember = document["paths"]["/api/v1/facts"]["post"]
    assert remember["security"] == [{"bearer": []}] and "Fact" in json.dumps(remember["responses"]["200"])
    server.call(ana, "GET", "facts/quokka", status=404)
    metrics = server.request(ana, "GET", "/metrics").text
    assert 'rotulus_requests_total{route="GET /api/v1/facts/{id}",status="404"} 1.0' in metrics
    assert "quokka" not in metrics


@on_sqlite
def test_the_openapi_document_keeps_the_released_names_of_its_schemas(server, ana):
    document = server.call(ana, "GET", "/openapi.json")
    released = (Path(__file__).parents[1] / "surface/schemas.txt").read_text(encoding="utf-8").split()
    assert set(released) - set(document["components"]["schemas"]) == set()
    assert set(re.findall(r"#/components/schemas/([\w-]+)", json.dumps(document))) <= set(
        document["components"]["schemas"]
    )


def test_a_time_at_the_calendar_s_end_is_refused_and_nothing_is_kept(server, ana, operator):
    key = {"actor": "bo", "workspaces": ["shop"], "expires": "9999-12-31T23:59:59-14:00"}
    server.call(operator, "POST", "keys", key, status=422)
    assert {key["actor"] for key in server.call(operator, "GET", "keys")["items"]} == {"ana", "root"}
    server.call(ana, "GET", "diff", since="0001-01-01T00:00:00+14:00", status=422)


@pytest.mark.only_on("postgres")
def test_what_postgresql_cannot_index_is_bad_input_and_no_outage(server, ana):
    one, other = ("".join(chr(0x20000 + (start + n) * 7919 % 40_000) for n in range(500)) for start in (0, 500))
    turns = [{"id": one, "speaker": "Ana", "text": "Hello."}]
    server.call(ana, "POST", "turns", {"conversation": other, "turns": turns}, status=422)


@on_sqlite
def test_a_bare_date_includes_its_day_as_on_the_command_line(server, ana):
    day = server.call(ana, "POST", "facts", {"text": "Prices are in cents."})["recorded_at"][:10]
    assert server.call(ana, "GET", "facts", as_of=day, known_at=day)["items"]
    assert server.call(ana, "POST", "search", {"query": "prices", "since": day, "until": day})
