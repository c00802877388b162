import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest
from support.oauth import APP, CLIENT_ID, CLIENT_SECRET, GitHub, SignInDrive, SignInNotion, browse, consent
from support.rotulus import files_holding
from support.servers import Served, eventually

from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import StoreError
from rotulus.documents.connectors import grants, links, service, state


class App:
    """An application with a key for the workspace `shop`."""

    def __init__(self, server):
        self.server, self.key = server, server.key("app")

    def __call__(self, method, path, body=None, status=200, **query):
        return self.server.call(self.key, method, path, body, status=status, **query)

    def start(self, provider, **body):
        made = self("POST", f"/v3/connections/{provider}", {"redirectUrl": APP, **body})
        self.id = made["id"]
        return made["authLink"]

    def sync(self):
        return self("POST", f"connectors/{self.id}/sync", {"wait": True})["runs"][0]

    @property
    def connector(self):
        return self("GET", f"connectors/{self.id}")


@pytest.fixture
def app():
    with Served(works=False) as server:
        yield App(server)


@pytest.fixture
def notion(app):
    with SignInNotion() as made:
        made.put("p", "Handbook")
        made.register(app.server, "notion")
        yield made


def get(url):
    return httpx2.get(url, trust_env=False)


def test_notion_is_signed_in_to_and_each_rotated_token_is_kept(database, app, notion, monkeypatch):
    link = app.start("notion")
    assert app("POST", "/v3/connections/list", {}) == []
    app("POST", f"connectors/{app.id}/sync", {}, status=422)
    assert browse(link).headers["location"] == APP
    assert app.sync()["added"] == 1 and app.connector["account"] == "Acme"
    notion.access, notion.trouble = None, [None, None, notion.error(400, "validation_error")]
    assert app.sync()["status"] == "failed"  # after it renewed

    def away_once(engine, reply, old, stored_tokens=grants.stored_tokens, put_part=state.put_part):
        def fail(*_):
            monkeypatch.setattr(state, "put_part", put_part)
            raise StoreError("The database is away.")

        monkeypatch.setattr(state, "put_part", fail)
        return stored_tokens(engine, reply, old)

    monkeypatch.setattr(grants, "stored_tokens", away_once)
    monkeypatch.setattr(grants, "_SAVE_PAUSE_SECONDS", 0)
    for _ in range(2):
        notion.access = None
        assert app.sync()["error"] is None
    assert len(notion.issued) == 8


def test_a_revoked_grant_loses_nothing_and_doctor_says_what_to_do(app, notion, cli, store_folder):
    browse(app.start("notion"))
    app.sync()
    notion.access = notion.refresh = None
    assert app.sync()["code"] == "unauthenticated" and app.connector["documents"] == 1
    told = cli.run("doctor", code=1).stdout
    assert "expired or was revoked" in told and f"rotulus connector sign-in {app.id} --workspace shop" in told
    app.server.call(app.server.key("bo"), "POST", f"connectors/{app.id}/sign-in", {}, status=403)
    link = app("POST", f"connectors/{app.id}/sign-in", {})["sign_in"]["url"]
    assert app.server.call(app.server.key("bo"), "GET", f"connectors/{app.id}")["sign_in"] is None
    assert "signed in" in browse(link).text and app.sync()["error"] is None
    assert "connector sign-in" not in cli.run("doctor").stdout
    for secret in (CLIENT_SECRET, *notion.issued):
        assert files_holding(secret, store_folder) == [] and secret not in str(app.connector)


def test_the_callback_does_nothing_without_a_valid_state(app, notion, monkeypatch):
    back = consent(app.start("notion"))
    changed = back[:-1] + ("0" if back[-1] != "0" else "1")
    bare = back.partition("&state=")[0]
    for url in (changed, bare, f"{bare}&state=é", f"{bare}&state=00", back.replace("/notion?", "/github?")):
        assert get(url).status_code == 400
    assert httpx2.delete(back, trust_env=False).status_code == 404
    assert "/token" not in notion.asked and app.connector["pending"]
    with ThreadPoolExecutor(3) as pool:
        assert sorted(one.status_code for one in pool.map(get, [back] * 3)) == [303, 400, 400]
    assert notion.asked.count("/token") == 1

    monkeypatch.setattr(links, "LINK_SECONDS", 0.05)
    back = consent(app.start("notion"))
    eventually(lambda: app.connector["sign_in"] is None)
    assert "unknown, used or expired" in get(back).text
    abandoned = app.id
    monkeypatch.setattr(links, "LINK_SECONDS", 0)
    app("POST", "connectors", {"provider": "notion"})
    app("GET", f"connectors/{abandoned}", status=404)


def test_a_refusal_an_empty_reply_and_a_rate_limit_are_told_apart(app, notion):
    notion.denies = True
    assert browse(app.start("notion")).headers["location"] == f"{APP}&error=access_denied"
    notion.denies = False
    back = consent(app.start("notion"))
    notion.trouble = [notion.error(429, "rate_limited", **{"Retry-After": 90}), (200, {}), (503, b"")]
    for status in (429, 503, 503):
        answer = get(back)
        assert answer.status_code == status and "Nothing is lost" in answer.text
    assert get(back).status_code == 303
    notion.access, notion.trouble = None, [None, notion.error(429, "rate_limited", **{"Retry-After": 90})]
    assert app.sync()["code"] == "rate_limited" and app.sync()["added"] == 1


def test_only_an_operator_says_where_secrets_go(app, notion):
    def create(**body):
        return app("POST", "/v3/connections/notion", body, status=400)["error"]

    assert "not that of the OAuth client" in create(metadata={"apiUrl": app.server.url})
    assert "not a web address" in create(redirectUrl="javascript:void(0)")
    browse(app.start("notion"))
    path, moved = "connector-providers/notion/client", {"token-url": f"{notion.url}/elsewhere"}
    app("PATCH", path, {"config": moved}, status=403)
    operator = app.server.key("op", (), operator=True)
    app.server.call(operator, "PATCH", path, {"config": moved})
    assert "No OAuth client is set" in create()
    app.server.call(operator, "PATCH", path, {"config": {"client-secret": CLIENT_SECRET}})
    notion.access = None
    assert "another OAuth client" in app.sync()["error"] and "/elsewhere" not in notion.asked


def test_google_drive_syncs_only_what_the_user_picks(app):
    with SignInDrive() as drive:
        drive.register(app.server, "google-drive")
        drive.put("f", "<b>Team</b>", kind="folder")
        drive.put("a", "a.txt", b"Oak.", parent="f")
        drive.put("b", "b.txt", b"Elm.")
        drive.extra = {"scope": "openid"}
        assert browse(app.start("google-drive")).headers["location"].endswith("error=sign_in_failed")
        drive.extra = SignInDrive.extra | {"expires_in": 1}
        picker = browse(app.start("google-drive")).headers["location"]
        assert app.sync()["added"] == 0 and "&lt;b&gt;Team" in get(picker).text

        def send(**form):
            return httpx2.post(picker, data=form, headers={"Origin": app.server.url}, trust_env=False)

        inside = send(open="f", files="b").text
        assert "a.txt" in inside and 'value="b" checked' in inside
        assert "names nothing" in send(save="yes").text
        assert send(save="yes", folders="f").headers["location"] == APP and get(picker).status_code == 400
        assert app.sync()["added"] == 1 and len(set(drive.issued[3::2])) == 1 < len(drive.issued[3::2])
        again = app("POST", f"/v3/connections/{app.id}/google-drive/hosted-picker", {})["url"]
        assert 'value="f" checked' in get(again).text


def test_github_lists_repositories_and_syncs_those_chosen(app, tmp_path):
    with GitHub(tmp_path) as github:
        github.register(app.server, "github")
        browse(app.start("github"))
        resources, configure = (f"/v3/connections/{app.id}/{word}" for word in ("resources", "configure"))
        assert app("GET", resources) == {"resources": [], "total_count": 0}
        for name, files in {"docs": {"a.md": "Oak.", "a.py": "x = 1"}, "empty": {}, "wiki": {"a.md": "Elm."}}.items():
            github.put(f"acme/{name}", files)
        github.access = None
        with ThreadPoolExecutor(3) as pool:  # they share one renewal, since a refresh token works once
            pages = list(pool.map(lambda page: app("GET", resources, page=page, per_page=1), (1, 2, 3)))
        assert [page["resources"][0]["name"] for page in pages] == ["acme/docs", "acme/empty", "acme/wiki"]
        github.trouble = [(403, {}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 900})]
        assert "rate limit" in app("GET", resources, status=429)["error"]
        app.server.call(app.server.key("bo"), "GET", resources, status=403)

        app(
            "POST", configure, {"resources": [{"name": "acme/docs"}, {"id": 101, "defaultBranch": "main"}, {"id": 102}]}
        )
        assert app.sync()["error"] is None
        assert app.connector["documents"] == 2
        wiki = github.repositories.pop()
        assert "nothing was deleted" in app.sync()["error"] and app.connector["documents"] == 2
        github.repositories.append(wiki)
        app("PATCH", f"/ns/shop/connectors/{app.id}", {"selection": {"repos": ["102"]}})
        assert app.sync()["deleted"] == 1
        app("POST", configure, {"resources": [{"name": "../x"}]}, status=400)
        github.access = github.refresh = None
        assert "Sign in again" in app("GET", resources, status=400)["error"]


def test_the_command_line_signs_in_with_no_server(cli):
    assert "connector client notion" in cli.run("connector", "add", "notion", "--workspace", "shop", code=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    with SignInNotion() as notion, Engine.open() as engine:
        notion.put("p", "Handbook")
        notion.register(SimpleNamespace(engine=engine, url=url), "notion")
        told = cli.run("connector", "client", "notion", f"client-id={CLIENT_ID}").stdout
        assert f"{url}/v3/connections/auth/callback/notion" in told
        place = engine, OWNER, engine.gate.workspace(OWNER, "shop", create=True)

        def user():
            [link] = eventually(lambda: [one.sign_in for one in service.list_connectors(*place) if one.sign_in])
            back = consent(link.url)

            def arrive():
                try:
                    return get(back)
                except httpx2.ConnectError:
                    return None

            eventually(arrive)

        def run(*words, code=0):
            (browser := threading.Thread(target=user)).start()
            done = cli.run("connector", *words, "--workspace", "shop", code=code)
            browser.join()
            return done

        notion.denies = True
        assert "Access was not granted" in run("add", "notion", code=1).stderr
        notion.denies = False
        done = run("sign-in", service.list_connectors(*place)[0].id)
        assert f"{notion.url}/authorize?" in done.stderr and "done: 1 added" in done.stdout
