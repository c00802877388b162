from datetime import UTC, datetime, timedelta

import jwt
import pytest
from support.rotulus import files_holding
from support.servers import eventually

from rotulus.core.values.time import HOUR, SECOND


def later(server, monkeypatch, by):
    """The boundary's own clock runs ahead."""
    credentials = server.app._authenticator._credentials
    monkeypatch.setattr(credentials, "_clock", lambda: server.engine.clock() + by)


def mint(server, key, agent, status=200, **wanted):
    return server.call(key, "POST", "capabilities", {"agent": agent, **wanted}, status=status).get("capability")


def test_a_key_is_printed_once_stored_hashed_and_revoked_at_once(server, cli, store_folder):
    key = cli.run("token", "create", "--actor", "ana", "--workspace", "shop", "--role", "ops").stdout.removesuffix("\n")
    assert server.call(key, "GET", "me")["roles"] == ["ops"]
    [listed] = cli.json("token", "list")
    assert key[-48:] not in str(listed) and files_holding(key[-48:], store_folder) == []
    server.call(key[:-1] + "01"[key[-1] == "0"], "GET", "me", status=401)
    cli.run("token", "revoke", listed["id"])
    server.call(key, "GET", "me", status=401)
    assert "revoked" in cli.run("token", "list").stdout


def test_a_key_expires_and_so_does_what_it_minted(server, monkeypatch):
    key = server.key(expires=datetime.now(UTC) + timedelta(minutes=5))
    capability = mint(server, key, "ana", seconds=3600)
    renewed = server.call(capability, "POST", "capabilities/renew", {"seconds": 3600})["capability"]
    later(server, monkeypatch, 301 * SECOND)
    for credential in (key, capability, renewed):
        server.call(credential, "GET", "me", status=401)


@pytest.mark.parametrize("actor", ["", " ana", "ana/x", "oauth:ana", "a\nb"])
def test_a_name_that_could_pass_for_another_is_refused(cli, actor):
    cli.run("token", "create", "--actor", actor, "--workspace", "shop", code=1)
    assert cli.json("workspace", "list") == []


def test_a_key_does_only_what_it_was_made_for(server, ana):
    fact = server.call(ana, "POST", "facts", {"text": "Refunds need approval."})["id"]
    reader, agent = server.key("bo", read_only=True), server.key("bot", agent=True)
    assert server.call(reader, "GET", f"facts/{fact}")["id"] == fact
    server.call(reader, "POST", "facts", {"text": "Refunds are free."}, status=403)
    for method, path in (("DELETE", ""), ("POST", "/reject"), ("POST", "/accept"), ("POST", "/pin")):
        for key in (reader, agent):
            server.call(key, method, f"facts/{fact}{path}", status=403)
    for method, path in (("GET", "keys"), ("GET", "audit"), ("GET", "grants"), ("POST", "rebuild"), ("POST", "verify")):
        server.call(ana, method, path, status=403)
    server.call(ana, "DELETE", "workspaces", status=403)
    server.call(ana, "POST", "keys", {"actor": "ana", "operator": True}, status=403)
    server.call(ana, "POST", "facts", {"text": "Refunds are free."}, workspace="yard", status=404)
    assert server.call(agent, "POST", f"facts/{fact}/flag")["state"] == "disputed"


def test_identity_comes_from_the_credential_alone(server, ana):
    for field in ("actor", "author", "workspace", "roles"):
        server.call(ana, "POST", "facts", {"text": "Refunds need approval.", field: "bo"}, status=422)
    for visibility, status in (("private:bo", 403), ("role:ops", 403), ("everyone", 422), ("role:", 422)):
        server.call(ana, "POST", "facts", {"text": "Refunds need approval.", "visibility": visibility}, status=status)
    fact = server.call(ana, "POST", "facts", {"text": "Refunds need approval.", "metadata": {"author": "bo"}})
    assert [change["by"] for change in server.call(ana, "GET", f"facts/{fact['id']}")["history"]] == ["ana"]


def test_a_capability_is_never_wider_than_its_minter(server, operator):
    key = server.key("ana", roles=["ops"], tasks=["t1"])
    for wider in ({"agent": "bo"}, {"agent": "anabel"}, {"roles": ["hr"]}, {"councils": ["ops"]}):
        mint(server, key, **{"agent": "ana"} | wider, status=403)
    mint(server, key, "ana", seconds=3601, status=422)
    helper = mint(server, key, "ana/helper", roles=["ops"])
    rights = server.call(helper, "GET", "me")
    assert (rights["actor"], rights["roles"], rights["tasks"], rights["agent"]) == ("ana/helper", ["ops"], [], True)
    mint(server, helper, "ana", status=403)
    mint(server, helper, "ana/helper", tasks=["t1"], status=403)
    assert server.call(mint(server, server.key(read_only=True), "ana"), "GET", "me")["read_only"]
    anyone = server.call(operator, "POST", "capabilities", {"agent": "bo"}, workspace="shop")["capability"]
    assert not server.call(anyone, "GET", "me")["operator"]


def test_a_capability_is_renewed_while_it_lasts_and_ends_with_its_key(server, ana, operator, monkeypatch):
    first = mint(server, ana, "ana/helper", seconds=60)
    second = server.call(first, "POST", "capabilities/renew")["capability"]
    later(server, monkeypatch, HOUR // 30)
    server.call(first, "POST", "capabilities/renew", status=401)
    assert server.call(second, "GET", "me")["actor"] == "ana/helper"
    server.call(operator, "DELETE", f"keys/{ana.split('_')[1]}")
    server.call(second, "GET", "me", status=401)


def test_a_capability_that_was_changed_is_refused(server, ana):
    claims = jwt.decode(mint(server, ana, "ana").removeprefix("rtc_"), options={"verify_signature": False})
    for secret, algorithm in (("x" * 32, "HS256"), (None, "none")):
        server.call("rtc_" + jwt.encode(claims | {"sub": "bo"}, secret, algorithm), "GET", "me", status=401)


def test_a_grant_opens_what_all_members_may_read_until_it_is_revoked(server, cli):
    theirs, ours = server.key("bo", ["yard"], roles=["ops"]), server.key("ana", roles=["ops"])
    server.call(theirs, "POST", "facts", {"text": "The gate opens at six."})
    server.call(theirs, "POST", "facts", {"text": "The gate has a spare key.", "visibility": "role:ops"})
    server.call(ours, "GET", "facts", workspace="yard", status=404)
    cli.run("grant", "add", "shop", "yard")
    hits = server.call(ours, "POST", "search", {"query": "gate", "all_workspaces": True})
    assert [(hit["workspace"], hit["text"]) for hit in hits] == [("yard", "The gate opens at six.")]
    server.call(ours, "POST", "facts", {"text": "The gate is shut."}, workspace="yard", status=403)
    server.call(ours, "DELETE", f"facts/{hits[0]['id']}", workspace="yard", status=403)
    server.call(ours, "POST", "capabilities", {"agent": "ana"}, workspace="yard", status=403)
    server.call(theirs, "GET", "facts", workspace="shop", status=404)
    assert cli.json("grant", "list") == [{"reader": "shop", "source": "yard"}]
    cli.run("grant", "revoke", "shop", "yard")
    server.call(ours, "GET", "facts", workspace="yard", status=404)


def test_the_audit_log_outlives_a_record_and_holds_none_of_its_text(server, ana, cli):
    fact = server.call(ana, "POST", "facts", {"text": "The vault is called Quokka."})["id"]
    server.call(server.key("bot", agent=True), "DELETE", f"facts/{fact}", status=403)
    server.call(ana, "DELETE", f"facts/{fact}")
    server.call(ana, "GET", "facts/Quokka", workspace="Quokka", status=404)
    server.call("Quokka", "GET", "/Quokka", status=401)
    eventually(lambda: any(entry["outcome"] == "unauthenticated" for entry in cli.json("audit", "--refused")))
    cli.run("workspace", "delete", "shop", "--yes")
    told = [(e["actor"], e["action"], e["outcome"]) for e in reversed(cli.json("audit", "--subject", fact))]
    assert told[0] == ("ana", "record.added.v1", "done")
    assert told.index(("bot", "forget", "refused")) < told.index(("ana", "payloads.erased.v1", "done"))
    assert "quokka" not in (cli.run("audit").stdout + cli.run("audit", "--json").stdout).lower()


def test_the_audit_log_is_paged_without_a_gap(server, ana, operator):
    for number in range(5):
        server.call(ana, "POST", "facts", {"text": f"Shelf {number} is full."})
        server.call(ana, "GET", "keys", status=403)
    paged, page = [], {"next": ""}
    while page["next"] is not None:
        page = server.call(operator, "GET", "audit", limit=3, cursor=page["next"])
        paged += page["items"]
    assert len(paged) > 15 and paged == server.call(operator, "GET", "audit")["items"]


def test_a_rebuild_and_a_refusal_with_an_idempotency_key_are_audited(server, ana, operator):
    body, once = {"text": "Prices are in cents."}, {"Idempotency-Key": "1"}
    server.call(ana, "POST", "facts", body, headers=once, workspace="yard", status=404)
    server.call(operator, "POST", "rebuild")
    newest = [(e["actor"], e["action"], e["outcome"]) for e in server.call(operator, "GET", "audit", limit=2)["items"]]
    assert newest == [("root", "store.rebuilt", "done"), ("ana", "remember", "not_found")]
