"""Against a local issuer that publishes its metadata (RFC 8414) and keys (RFC 7517)."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from mcp.client.auth.utils import extract_resource_metadata_from_www_auth
from mcp.shared.auth import ProtectedResourceMetadata
from support.servers import Served

from rotulus.core.access import oauth

pytestmark = pytest.mark.only_on("sqlite")
AUDIENCE = "https://memory.example/mcp"


class Issuer:
    def __init__(self):
        self.keys, self.is_up, self.asked = {"one": ec.generate_private_key(ec.SECP256R1())}, True, 0
        issuer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                issuer.asked += 1
                found = issuer.documents().get(self.path)
                self.send_response(503 if not issuer.is_up else 200 if found else 404)
                self.end_headers()
                self.wfile.write(json.dumps(found).encode())

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}/team"
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()

    def documents(self):
        to_jwk = jwt.algorithms.ECAlgorithm.to_jwk
        return {
            "/team/.well-known/openid-configuration": {"issuer": self.url, "jwks_uri": f"{self.url}/keys"},
            "/team/keys": {"keys": [to_jwk(key.public_key(), True) | {"kid": kid} for kid, key in self.keys.items()]},
        }

    def token(self, kid="one", key=None, algorithm="ES256", **changes):
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": "ana", "exp": int(time.time()) + 600}
        claims |= {"scope": "openid rotulus:workspace:shop rotulus:role:ops rotulus:write"} | changes
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(given, key or self.keys[kid], algorithm, {"kid": kid})


@pytest.fixture
def issuer():
    made = Issuer()
    yield made
    made.http.shutdown()
    made.http.server_close()


@pytest.fixture
def server(issuer, monkeypatch):
    monkeypatch.setenv("ROTULUS_OAUTH_ISSUER", issuer.url)
    monkeypatch.setenv("ROTULUS_OAUTH_AUDIENCE", AUDIENCE)
    with Served() as served:
        yield served


def test_a_token_s_rights_are_its_scopes(server, issuer):
    server.call(issuer.token(), "POST", "facts", {"text": "Refunds need approval.", "visibility": "role:ops"})
    assert "Refunds" in str(server.tool(issuer.token(), "query_knowledge", {"question": "refunds"}))
    reader = issuer.token(scope=None, scp=["rotulus:workspace:shop"], operator=True)
    rights = server.call(reader, "GET", "me")
    assert (rights["actor"], rights["operator"], rights["read_only"]) == ("oauth:ana", False, True)
    assert server.call(reader, "GET", "facts")["items"] == []


@pytest.mark.parametrize(
    "fault",
    [
        {"iss": "https://elsewhere.example"},
        {"aud": "https://other.example"},
        {"aud": None},
        {"exp": 1_700_000_000},
        {"exp": None},
        {"nbf": 4_000_000_000},
        {"sub": None},
        {"key": ec.generate_private_key(ec.SECP256R1())},
        {"key": "x" * 32, "algorithm": "HS256"},
        {"kid": "unknown", "key": ec.generate_private_key(ec.SECP256R1())},
    ],
)
def test_a_bad_token_is_401(server, issuer, fault):
    server.call(issuer.token(**fault), "GET", "me", status=401)


def test_an_issuer_that_is_down_is_503_and_keys_still_work(server, issuer, monkeypatch):
    issuer.is_up = False
    for _ in range(5):
        response = server.request(issuer.token(), "GET", "me")
        assert response.status_code == 503 and int(response.headers["Retry-After"]) > 0
    assert issuer.asked <= 2
    server.call("nonsense", "GET", "me", status=401)
    server.call(server.key(), "GET", "me")
    issuer.is_up = True
    monkeypatch.setattr(oauth, "ASKED_APART_SECONDS", 0)
    server.call(issuer.token(), "GET", "me")


def test_a_new_signing_key_is_fetched(server, issuer, monkeypatch):
    monkeypatch.setattr(oauth, "ASKED_APART_SECONDS", 0)
    server.call(issuer.token(), "GET", "me")
    issuer.keys["two"] = ec.generate_private_key(ec.SECP256R1())
    server.call(issuer.token("two"), "GET", "me")


def test_a_client_discovers_the_issuer_as_the_mcp_sdk_does(server, issuer):
    url = extract_resource_metadata_from_www_auth(server.request(None, "POST", "/mcp", {}))
    assert url == "https://memory.example/.well-known/oauth-protected-resource/mcp"
    told = server.call(None, "GET", url.removeprefix("https://memory.example"), headers={"Host": "memory.example"})
    metadata = ProtectedResourceMetadata.model_validate(told)
    assert (str(metadata.resource), str(metadata.authorization_servers[0])) == (AUDIENCE, issuer.url)
