"""A key that signs whatever it likes gets no further by /sync/push than by any other route."""

import copy

import pytest
from support.servers import Served

from rotulus.core.access.signing import Signer
from rotulus.sync.merge import outgoing

RULE = "Never edit the ledger tables by hand, because the importer overwrites them."
SIGNER = Signer(bytes(32))
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


class Shop:
    def __init__(self, server):
        self.server, self.root = server, server.key("root", (), operator=True)
        self.person, self.agent = server.key("ana"), server.key("bot", agent=True)
        self.fact = self.do("POST", "facts", {"text": RULE})["id"]
        self.do("POST", "wiki/pages", {"path": "Runbook", "content": "Restart it.", "page_type": "hub"})

    def do(self, *asked, **query):
        return self.server.call(self.root, *asked, workspace="shop", **query)

    def event(self, kind):
        events = self.do("POST", "sync/pull", {})["events"]
        return copy.deepcopy(next(line["event"] for line in events if line["event"]["kind"] == kind))

    def refusals(self, key, body):
        body = body | {"device": SIGNER.did}
        line = {"event": body, "signature": SIGNER.sign(outgoing.signed_bytes(body))}
        return " ".join(
            one["message"] for one in self.server.call(key, "POST", "sync/push", {"events": [line]})["refused"]
        )

    def page(self, path, key=None, label=None, detail=None, **whole):
        body = self.event("page") | {"key": key or path.lower()}
        body["parts"]["whole"]["detail"] |= {"path": path, **(detail or {})}
        body["parts"]["whole"] |= whole | ({"label": label[::2]} if label else {})
        return body | ({"label": label} if label else {})

    def reworded(self, **wording):
        body = self.event("fact") | {"evidence": [], "rank": [9]}
        body["parts"]["wording"] |= wording
        return body

    def ending(self, kind):
        body = self.event(kind)
        return {"kind": "end", "ends": [outgoing.id_of(body)], "label": body["label"], "by": "ana", "salt": "1"}


@pytest.fixture
def shop(tmp_path):
    with Served(home=tmp_path / "server", works=False) as server:
        yield Shop(server)


def test_a_page_obeys_the_wiki_s_rules(shop):
    hidden = ["community", "private:ana", "Community"]
    for body, why in (
        (shop.page("../../outside"), "cannot be a page's path"),
        (shop.page("facts/rules"), "cannot be written"),
        (shop.page("mirror/bot-00000000/memory"), "cannot be written"),
        (shop.page("Runbook", key="other"), "not named by its path"),
        (shop.page("INDEX", label=hidden), "whole workspace"),
        (shop.page("Long", text="word " * 30_000), "too long"),
        (shop.page("Runbook", key="runbook#1", detail={"held_for": "runbook"}), "orchestrator"),
        (shop.page("Keys", detail={"front": f"token: {TOKEN}"}), "secret"),
        (shop.page("Open", label=["community", "workspace", "Public"]), "lower"),
    ):
        assert why in shop.refusals(shop.person, body)
    assert shop.refusals(shop.person, shop.page("Another")) == ""


def test_an_approval_to_forget_does_not_make_an_orchestrator(shop):
    asked = {"space": "community", "actor": "*", "reason": "Anyone may prune."}
    shop.do("POST", "governed", {"op": "approve_standing", "request": asked})
    assert "orchestrator" in shop.refusals(shop.agent, shop.ending("page"))


def test_a_fact_cannot_be_moved_to_where_forgetting_needs_no_approval(shop):
    moved = shop.reworded(label=["personal", "Personal"]) | {"label": ["personal", "workspace", "Personal"]}
    assert "community space" in shop.refusals(shop.person, moved)


def test_an_agent_neither_rewrites_a_fact_nor_lets_a_pinned_one_lapse(shop):
    assert "Only a person" in shop.refusals(shop.agent, shop.reworded(text="Always edit the tables in production."))
    pinned = shop.event("fact") | {"evidence": [], "parts": {"pinned": True}}
    assert shop.refusals(shop.person, pinned) == ""
    lapsing = shop.reworded(detail=shop.event("fact")["parts"]["wording"]["detail"] | {"expires": 1})
    assert "Only a person" in shop.refusals(shop.agent, lapsing)
    assert [fact["text"] for fact in shop.do("GET", "facts")["items"]] == [RULE]


def test_a_flag_s_note_is_screened(shop):
    flag = shop.event("fact") | {"evidence": [], "parts": {"verdict": ["flagged", 1, "bot", f"Use {TOKEN}"]}}
    assert "secret" in shop.refusals(shop.agent, flag)


def test_no_chunk_is_added_to_a_hidden_document(shop):
    shop.do("POST", "wiki/assets", {"name": "open", "content": "Open to all."})
    hidden = shop.do("POST", "wiki/assets", {"name": "pay", "content": "The Emu band.", "visibility": "role:hr"})
    chunk = shop.event("chunk") | {"key": "planted"}
    chunk["parts"]["whole"]["parent"] = hidden["id"]
    assert "may not read" in shop.refusals(shop.person, chunk)
