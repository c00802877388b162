"""A hidden record leaves no trace in any reply, and its owner does get it.

The routes, the tools and their arguments all come from the application's own tables, so a new one is walked unasked.
"""

import json
import re
from functools import partial
from urllib.parse import urlencode

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rotulus.core import workspaces
from rotulus.core.engine import OWNER
from rotulus.core.text.terms import terms
from rotulus.core.values.episodes import EpisodeDetail, Quote, Role
from rotulus.core.values.records import PROJECT, Period, Record, RecordKind, State, new_id
from rotulus.interfaces.api.table import operations
from rotulus.interfaces.api.tools import tools as wiki_tools
from rotulus.interfaces.http.boundary import is_open
from rotulus.interfaces.http.browsers import is_page

PROBE, ABSENT = "Which host is the vault on?", "0123456789abcdef"
GROUPS = {"role": "roles", "council": "councils", "task": "tasks"}
PUBLISHED_ONLY = (
    "GET /api/v1/context",
    "tool get_context",
    "GET /constitution",
    "GET /constitution/changes",
)  # the block has only what every member may read
OTHER_VIEWS = {
    "GET /memory": [{}],
    "GET /graph": [{}, {"q": "Redis"}, {"q": "vault.py"}],
    "GET /review": [{"tab": "pages"}, {"tab": "unshared"}, {"tab": "guards"}],
    "GET /history": [{}, {"q": "vault.py"}],
    "GET /playground/hooks": [{"moment": "edit", "q": "vault.py"}],
}


def requests(server, key):
    """By name: whether it may write, and a function that sends it about a fact's id and a page's path."""
    document = server.call(key, "GET", "/openapi.json")
    readers = {(entry.method, f"/api/v1{entry.path}") for entry in operations() if not entry.writes}
    found = {}
    for route in server.app.routes:
        if route.path.startswith("/mcp"):
            found |= tools(server, key, route.path)
            continue
        for method in sorted(route.methods - {"HEAD"}) if route.path != "/metrics" else ():
            described = document["paths"].get(route.path, {}).get(method.lower())
            for path in filled(route.path):
                send = partial(request, server, method, path, described, document["components"]["schemas"])
                writes = method != "GET" and (method, path) not in readers and not path.endswith("pre_llm_call")
                found[f"{method} {path}"] = writes, send
    return found


def filled(path):
    names = {"{event}": ["pre_llm_call", "post_llm_call"], "{tool}": list(wiki_tools())}
    return next(([path.replace(place, name) for name in names[place]] for place in names if place in path), [path])


def request(server, method, path, described, schemas, key, fact, page):
    if is_page(path):
        return visit(server, method, path, key, fact, page)
    if described is None:  # another protocol's route, which passes over the fields that it does not know
        fields = {"workspaceId": "shop", "q": PROBE, "path": page, "pageId": page, "op": "supersede", "content": "x"}
        turn = {"extra": {"user_message": PROBE, "workspace_id": "shop", "agent_im_user_id": "ana"}}
        body, query = (None, fields) if method == "GET" else (fields | turn, {})
    else:
        in_query = [one for one in described.get("parameters", ()) if one["in"] == "query"]
        query = {one["name"]: "shop" for one in in_query if one["required"] or one["name"] == "workspace"}
        query |= {"path": page} if any(one["name"] == "path" for one in in_query) else {}
        schema = schemas.get(json.dumps(described.get("requestBody", "")).partition("schemas/")[2].partition('"')[0])
        body = schema and arguments(schema, fact, page)
    response = server.request(key, method, path.replace("{id}", fact), body, **query)
    assert response.status_code < 500
    return f"{response.status_code} {response.text}"


def visit(server, method, path, key, fact, page):
    """A page, as a browser asks for it: with every field that names a record or asks something."""
    fields = {"id": fact, "fact": fact, "path": page, "q": PROBE, "do": "reject", "text": "x", "content": "x"}
    fields |= {"seen": f"{fact}:0", "undo": f"{fact}.1.2", "expected": "1"} if method == "POST" else {}
    given = [fields, *OTHER_VIEWS.get(f"{method} {path}", ())]
    headers = {"Accept": "text/html", "Content-Type": "application/x-www-form-urlencoded"}
    send = partial(server.request, key, method, path.replace("{id}", fact), headers=headers)
    replies = [send(**one) if method == "GET" else send(content=urlencode(one)) for one in given]
    assert all(reply.status_code < 500 for reply in replies)
    return " ".join(f"{reply.status_code} {reply.text}" for reply in replies)


def tools(server, key, at):
    def call(tool, key, fact, page):
        given = arguments(tool["inputSchema"], fact, page)
        reply = json.dumps(server.tool(key, tool["name"], given, at=at, workspace="shop"))
        return re.sub(r'"timing": [\d.]+', "", reply)

    listed = server.mcp(key, "tools/list", {}, at)["tools"]
    return {
        f"tool {tool['name']}": (not tool["annotations"].get("readOnlyHint"), partial(call, tool)) for tool in listed
    }


def arguments(schema, fact, page):
    """What is required, what names a record or asks something, and every switch that widens an answer."""
    named, given = {"id": fact, "into": fact, "path": page, "pageId": page, "page_id": page, "query": PROBE}, {}
    for name, field in schema.get("properties", {}).items():
        if name in named or name in schema.get("required", ()):
            given[name] = named.get(name) or ([] if field.get("type") == "array" else field.get("enum", [PROBE])[0])
        elif name.startswith("all") or name == "explain":
            given[name] = True
    return given


def add_episode(server, visibility, word):
    text = f"Never restart the vault host {word} from vault.py."
    detail = EpisodeDetail((Quote(Role.REQUEST, 0.9, len(terms(text))),), 1, word, files=("vault.py", f"{word}.py"))
    label, workspace = (
        PROJECT._replace(visibility=visibility),
        workspaces.named(server.engine, OWNER, "shop", create=False).workspace,
    )
    with server.engine.gate.write(OWNER, workspace) as writing:
        writing.add(Record(new_id(), RecordKind.EPISODE, word, text, label, State.ACTIVE, "", (Period(1),), 0, detail))


def plant(server, key, visibility, word, beside="INDEX"):
    """A believed fact with a past, a dispute, a conversation, an episode, pages and an asset, on the same things."""
    texts = ["The vault host is Alder.", f"The vault host is now {word}.", f"The vault uses Redis and {word} daily."]
    facts = [server.call(key, "POST", "facts", {"text": text, "visibility": visibility})["id"] for text in texts]
    server.call(key, "POST", f"facts/{facts[2]}/flag", {"reason": word})
    said = [{"id": "1", "speaker": word, "text": f"Never restart the vault host {word}, because it loses its seal."}]
    server.call(key, "POST", "turns", {"conversation": "c", "turns": said, "visibility": visibility})
    add_episode(server, visibility, word)
    hub, page = (
        f"hub-{len(word)}",
        {"content": f"The vault is on the host {word}. See [[{beside}]].", "visibility": visibility},
    )
    server.call(key, "POST", "wiki/pages", page | {"path": hub, "page_type": "hub", "title": word})
    server.call(key, "POST", "wiki/pages", page | {"path": f"{hub}/{word}", "parent_hub_path": hub})
    server.call(key, "POST", "wiki/pages", page | {"path": hub, "content": word, "expected_version": 0}, status=409)
    server.call(key, "POST", "wiki/assets", page | {"name": word})
    server.finish_documents()
    return facts, hub


@pytest.mark.parametrize("kind", ["workspace", "agent", "private", "role", "council", "task"])
def test_a_hidden_record_leaves_no_trace(server, kind, database):
    if database and kind in ("agent", "council", "task"):
        pytest.skip("To a database, one named visibility is as another.")
    owner = server.key("ana", **({GROUPS[kind]: ["ana"]} if kind in GROUPS else {}))
    member = server.key("cy")
    shown, shown_hub = plant(server, member, "private:cy" if kind == "workspace" else "workspace", "Wombats")
    walked = requests(server, owner)
    assert len(walked) > len(operations())
    if kind in ("agent", "council", "task"):  # pages are slow to walk, and these are no other case to them
        walked = {name: one for name, one in walked.items() if not (" /" in name and is_page(name.split()[1]))}
    reads = {name: send for name, (writes, send) in walked.items() if not writes}
    # The nearest miss: the same name in every other kind of group, and the right to curate.
    groups = {plural: ["orchestrator", *(["ana"] if other != kind else [])] for other, plural in GROUPS.items()}
    stranger = server.key("bo", ["yard" if kind == "workspace" else "shop"], **groups)

    def replies(key, facts, hub):
        return {name: send(key, facts[1], hub) + send(key, facts[2], "INDEX") for name, send in reads.items()}

    before = replies(stranger, shown, shown_hub)
    telling = {name for name, reply in replies(member, shown, shown_hub).items() if "Wombats" in reply}

    hidden, hub = plant(server, owner, kind if kind == "workspace" else f"{kind}:ana", "Quokka", shown_hub)

    assert replies(stranger, shown, shown_hub) == before
    told = {name for name, reply in replies(owner, hidden, hub).items() if "Quokka" in reply}
    assert len(telling) >= 20 and telling - told <= set(PUBLISHED_ONLY)

    def held():
        return [server.call(owner, "GET", f"facts/{fact}") for fact in hidden], server.call(
            owner, "GET", "wiki/page", path=hub
        )

    first = held()
    for name, (writes, send) in walked.items():
        reply = send(stranger, hidden[1], hub)
        if writes:  # or a job would change what the next two replies list
            server.finish_documents()
        assert "quokka" not in reply.lower() and not any(other in reply for other in (hidden[0], hidden[2])), name
        if not writes or "{id}" in name or name == "tool flag_wrong" or name.endswith(("curate", "delete")):
            is_a_page = " /" in name and is_page(name.split()[1])  # which may repeat the path that it was sent
            reply = reply.replace(hub, "no-such-hub") if is_a_page else reply
            assert reply.replace(hidden[1], ABSENT) == send(stranger, ABSENT, "no-such-hub"), name
    assert [fact["history"] for fact in held()[0]] == [fact["history"] for fact in first[0]]
    assert held()[1]["page"] == first[1]["page"]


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


def test_only_health_discovery_and_signing_in_need_no_credential(server):
    assert {route.path for route in server.app.routes if is_open(route.path)} == {
        "/healthz",
        "/readyz",
        "/signin",
        "/static/{name}",
        "/v3/connections/auth/{page:path}",
        "/.well-known/oauth-protected-resource",
        "/.well-known/oauth-protected-resource/mcp",
    }
    for route in server.app.routes:
        for method in sorted(route.methods - {"HEAD"}) if not is_open(route.path) else ():
            for key in (None, "rtk_000000000000_" + "0" * 48, "rtc_a.b.c"):
                server.call(key, method, route.path.replace("{id}", ABSENT), content=b"{not json", status=401)
