"""Labels, payloads and passports for tests, and a client of the host API."""

from rotulus import Sealer
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values import time
from rotulus.core.workspaces import Project
from rotulus.interfaces.api import governed, table
from rotulus.interfaces.api.target import Local

SEALER = Sealer(bytes(range(32)))


def label(tier="Public", subjects=(), **more):
    named = {"personal_or_community": [{"kind": "person", "id": name} for name in subjects]}
    nobody = {"public_projection": {"subject_set_hash": "ab" * 32, "count": 0}}
    return {
        "schema": "classification.v1",
        "source_tier": tier,
        "effective_tier": tier,
        "provenance": {"kind": "local-space", "space": tier},
        "bound_subjects": nobody if tier == "Public" else named,
        "declassify_trail": [],
    } | more


def plain(body):
    return {"encoding": "plaintext-json", "media_type": "application/json", "body": body, "encryption": None}


def at(space):
    return {"space": space} | ({"community_id": "choir"} if space == "community" else {})


def entry(space="public", body="A note.", tier=None, **more):
    tier = tier or {"crisis": "Personal"}.get(space, space.title())
    payload = plain(body) if space == "public" else SEALER.seal(body)
    return at(space) | {"artifact_kind": "note", "payload": payload, "classification": label(tier)} | more


def fact(space="public", tier=None, **more):
    made = {"fact_kind": "seen", "fields": {"n": 1}, "classification": label(tier or space.title())}
    return at(space) | made | more


def lowering(record, source="Community", to="Public", surface="export", ttl=None, **more):
    mode = {"kind": "persistent-for-topic-class", "ttl_seconds": ttl} if ttl else {"kind": "one-shot"}
    bound = {"surface": surface, "topic_class": "general", "mode": mode, "reason": "Reviewed."}
    return {"fact_id": record, "from": source, "to": to, **bound, **more}


def scope(caller, *grants, spaces=("public",), kind="http-module", **more):
    profile = {"profile": "memarium-space-access@v1", "spaces": list(spaces), "max_revocation_staleness_seconds": 300}
    profile["grants"] = {f"memarium/{grant}": list(spaces) for grant in grants}
    return {"allowed_callers": [{"label": caller, "kind": kind}], "profiles": [profile | more]}


def local(engine, principal, workspace):
    return Local(engine, principal, lambda _: Project(workspace), lambda *_: None)


class Store:
    """One workspace of an engine whose clock a test moves."""

    def __init__(self, home=None, days=0):
        self.ahead = days * time.DAY
        self.engine = Engine.open(home, clock=lambda: time.now() + self.ahead)
        self.workspace = self.engine.gate.workspace(OWNER, "shop", create=True)

    def do(self, op, request=None, by=OWNER, **fields):
        return governed.run(local(self.engine, by, self.workspace), op, (request or {}) | fields)

    def passports(self, op, **request):
        return governed.on_passports(self.engine, OWNER, op, request)

    def set(self, name, value):
        self.engine.settings.set(name, value)

    def wait(self, days=0, seconds=0):
        self.ahead += days * time.DAY + seconds * time.SECOND


class Host:
    def __init__(self, server, key, header="X-Orbiplex-Module-Authtok"):
        self.server, self.headers = server, {header: key}

    def post(self, name, body, **query):
        return self.server.request(None, "POST", f"/v1/host/capabilities/{name}", body, headers=self.headers, **query)

    def send(self, op, request, **query):
        return self.post(
            f"memarium.{table.ops(governed.GOVERNED)[op].endpoint}", {"op": op, "request": request}, **query
        )

    def ok(self, op, request, **query):
        response = self.send(op, request, **query)
        assert response.status_code == 200 and response.json()["status"] == "ok", response.text
        return response.json()

    def sign(self, scope, **more):
        response = self.post("capability.passport.sign", {"scope": scope, **more})
        assert response.status_code == 200, response.text
        return response.json()
