"""A hidden record leaves no trace in any reply, and its owner does get it.

The routes, the tools and their arguments all come from the application's own tables, so a new one is walked unasked.
"""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rotulus.doors.api.table import operations
from rotulus.doors.http.boundary import is_open

PROBE, ABSENT = "Which host is the vault on?", "0123456789abcdef"
GROUPS = {"role": "roles", "council": "councils", "task": "tasks"}
PUBLISHED_ONLY = ("GET /api/v1/context", "tool get_context")  # the block has only what every member may read


def requests(server, key):
    """By name: whether it writes, whether it takes an id, and a function that sends it about one."""
    document = server.call(key, "GET", "/openapi.json")
    writers = {(entry.method, f"/api/v1{entry.path}") for entry in operations() if entry.writes}
    found = {}
    for route in server.app.routes:
        for method in sorted(route.methods - {"HEAD"}) if route.path not in ("/mcp", "/metrics") else ():
            described = document["paths"].get(route.path, {}).get(method.lower(), {})
            needed = [
                one["name"] for one in described.get("parameters", ()) if one["required"] and one["in"] == "query"
            ]
            name = json.dumps(described.get("requestBody", "")).partition("schemas/")[2].partition('"')[0]
            schema = document["components"]["schemas"].get(name)

            def send(key, record, method=method, path=route.path, needed=needed, schema=schema):
                body, query = schema and arguments(schema, record), dict.fromkeys(needed, "shop")
                response = server.request(key, method, path.replace("{id}", record), body, workspace="shop", **query)
                assert response.status_code < 500
                return f"{response.status_code} {response.text}"

            found[f"{method} {route.path}"] = (method, route.path) in writers, "{id}" in route.path, send
    for tool in server.mcp(key, "tools/list", {})["tools"]:

        def call(key, record, tool=tool):
            return json.dumps(server.tool(key, tool["name"], arguments(tool["inputSchema"], record), workspace="shop"))

        takes_id = "id" in tool["inputSchema"].get("properties", ())
        found[f"tool {tool['name']}"] = not tool["annotations"].get("readOnlyHint"), takes_id, call
    return found


def arguments(schema, record):
    """What is required, and every switch that widens an answer."""
    fields = schema.get("properties", {})
    given = {name: True for name, field in fields.items() if name.startswith("all") or name == "explain"}
    for name in schema.get("required", ()):
        given[name] = record if name in ("id", "into") else [] if fields[name].get("type") == "array" else PROBE
    return given


def plant(server, key, visibility, word):
    """A believed fact with a past, a dispute, and a conversation, all about the same things. Their ids."""
    texts = ["The vault host is Alder.", f"The vault host is now {word}.", f"The vault uses Redis and {word} daily."]
    facts = [server.call(key, "POST", "facts", {"text": text, "visibility": visibility})["id"] for text in texts]
    server.call(key, "POST", f"facts/{facts[2]}/flag", {"reason": word})
    said = [{"id": "1", "speaker": word, "text": f"Never restart the vault host {word}, because it loses its seal."}]
    server.call(key, "POST", "turns", {"conversation": "c", "turns": said, "visibility": visibility})
    return facts


@pytest.mark.parametrize("kind", ["workspace", "agent", "private", "role", "council", "task"])
def test_a_hidden_record_leaves_no_trace(server, kind):
    owner = server.key("ana", **({GROUPS[kind]: ["ana"]} if kind in GROUPS else {}))
    member = server.key("cy")
    shown = plant(server, member, "private:cy" if kind == "workspace" else "workspace", "Wombat")
    walked = requests(server, owner)
    assert len(walked) > len(operations())
    reads = {name: send for name, (writes, _, send) in walked.items() if not writes}
    # The nearest miss: the same name in every other kind of group.
    groups = {plural: ["bo", *(["ana"] if other != kind else [])] for other, plural in GROUPS.items()}
    stranger = server.key("bo", ["yard" if kind == "workspace" else "shop"], **groups)
    before = {name: send(stranger, shown[1]) for name, send in reads.items()}
    telling = {name for name, send in reads.items() if "Wombat" in send(member, shown[1]) + send(member, shown[2])}

    hidden = plant(server, owner, kind if kind == "workspace" else f"{kind}:ana", "Quokka")

    assert {name: send(stranger, shown[1]) for name, send in reads.items()} == before
    assert len(telling) >= 7
    for name in telling - set(PUBLISHED_ONLY):
        assert "Quokka" in reads[name](owner, hidden[1]) + reads[name](owner, hidden[2]), name
    held = server.call(owner, "GET", "facts", all=True)["items"]
    for name, (_, takes_id, send) in walked.items():
        reply = send(stranger, hidden[1])
        assert "quokka" not in reply.lower() and not any(other in reply for other in (hidden[0], hidden[2])), name
        if takes_id:
            assert reply.replace(hidden[1], ABSENT) == send(stranger, ABSENT), name
    now = {fact["id"]: fact for fact in server.call(owner, "GET", "facts", all=True)["items"]}
    assert [now[fact["id"]] for fact in held if fact["id"] in hidden] == [f for f in held if f["id"] in hidden]


def test_a_reader_gets_exactly_the_visibilities_that_their_key_names(server, operator):
    names = ["ana", "bo", "ana/x"]
    every = ["workspace", *(f"{kind}:{name}" for kind in ("agent", "private", *GROUPS) for name in names)]
    for visibility in every:
        said = [{"id": "1", "speaker": "user", "text": f"Vault note for {visibility}."}]
        body = {
            "conversation": "c",
            "turns": said,
            "visibility": visibility,
        }
        server.call(operator, "POST", "turns", body | {"conversation": visibility}, workspace="shop")
    some = st.lists(st.sampled_from(names), unique=True)

    @settings(max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(names[:2]), st.fixed_dictionaries(dict.fromkeys(GROUPS.values(), some)))
    def check(actor, groups):
        hits = server.call(server.key(actor, **groups), "POST", "search", {"query": "vault note", "limit": 50})
        allowed = {f"{kind}:{name}" for kind, plural in GROUPS.items() for name in groups[plural]}
        assert {hit["conversation"] for hit in hits} == {"workspace", f"agent:{actor}", f"private:{actor}", *allowed}

    check()


def test_only_health_and_discovery_need_no_credential(server):
    assert {route.path for route in server.app.routes if is_open(route.path)} == {
        "/healthz",
        "/readyz",
        "/.well-known/oauth-protected-resource",
        "/.well-known/oauth-protected-resource/mcp",
    }
    for route in server.app.routes:
        for method in sorted(route.methods - {"HEAD"}) if not is_open(route.path) else ():
            for key in (None, "rtk_000000000000_" + "0" * 48, "rtc_a.b.c"):
                server.call(key, method, route.path.replace("{id}", ABSENT), content=b"{not json", status=401)
