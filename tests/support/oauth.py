"""Notion, Google and GitHub with their sign-in, as each describes it. The user always consents, unless told not to."""

import base64
import json
import os
import subprocess
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode

import httpx2
from support.services import TOKEN, Drive, GitHost, Notion

from rotulus.core.engine import OWNER
from rotulus.documents.connectors import clients

CLIENT_ID, CLIENT_SECRET, APP = "client-7", "made-up-client-secret-K2", "http://127.0.0.1/connected?user=7"
DRIVE_SCOPE = "https://www.googleapis.com/auth/drive.readonly"


def consent(link):
    """Where the provider sends the browser."""
    return httpx2.get(link, trust_env=False).headers["location"]


def browse(link):
    """Rotulus's answer to a browser that opens the link. A redirect to the application is not followed."""
    return httpx2.get(consent(link) if "/authorize" in link else link, trust_env=False)


class SignIn:
    """Put before a service. Only the newest access token and refresh token work, and a code works once."""

    required, pkce, rotates, extra, urls = {}, True, True, {}, ("api-url",)

    def __init__(self, *given):
        super().__init__(*given)
        self.codes, self.issued, self.access, self.refresh, self.denies = {}, [], None, None, False

    def register(self, server, provider):
        settings, urls = server.engine.settings, dict.fromkeys(self.urls, self.url)
        settings.set("documents.allow-hosts", self.host)
        settings.set("connectors.public-url", server.url)
        urls |= {"authorize-url": f"{self.url}/authorize", "token-url": f"{self.url}/token"}
        clients.change(server.engine, OWNER, provider, {"client-id": CLIENT_ID, "client-secret": CLIENT_SECRET, **urls})

    def answer(self, request):
        if request.path == "/authorize":
            return self._authorize(request.query)
        if request.path == "/token":
            return self._token(request)
        for sent, usual in zip(self.headers_with(self.access), self.headers_with(TOKEN), strict=True):
            if self.access and request.headers["Authorization"] == sent:
                request.headers.replace_header("Authorization", usual)
        return super().answer(request)

    @staticmethod
    def headers_with(token):
        return f"Bearer {token}", f"Basic {base64.b64encode(f'x-access-token:{token}'.encode()).decode()}"

    def form(self, request):
        form = dict(parse_qsl(request.body.decode()))
        return form if (form.get("client_id"), form.get("client_secret")) == (CLIENT_ID, CLIENT_SECRET) else None

    def refusal(self, error):
        return 401 if error == "invalid_client" else 400, {"error": error}

    def _authorize(self, query):
        if not query.items() >= {"client_id": CLIENT_ID, "response_type": "code", **self.required}.items():
            return 400, {"error": "invalid_request"}
        code = os.urandom(8).hex()
        self.codes[code] = query
        result = {"error": "access_denied"} if self.denies else {"code": code}
        return 302, b"", {"Location": f"{query['redirect_uri']}?{urlencode(result | {'state': query['state']})}"}

    def _token(self, request):
        if (form := self.form(request)) is None:
            return self.refusal("invalid_client")
        if is_renewal := form["grant_type"] == "refresh_token":
            is_good = form["refresh_token"] == self.refresh
        else:
            asked = self.codes.pop(form["code"], {})
            digest = base64.urlsafe_b64encode(sha256(form.get("code_verifier", "").encode()).digest()).decode()
            is_proven = (asked.get("code_challenge_method"), asked.get("code_challenge")) == ("S256", digest[:-1])
            is_good = asked.get("redirect_uri") == form["redirect_uri"] and is_proven == self.pkce
        if not is_good:
            return self.refusal("invalid_grant")
        self.access = os.urandom(12).hex()
        reply = {"access_token": self.access, "token_type": "bearer", **self.extra}
        if self.rotates or not is_renewal:
            reply["refresh_token"] = self.refresh = os.urandom(12).hex()
        self.issued += [self.access, self.refresh]
        return 200, reply


class SignInNotion(SignIn, Notion):
    required, pkce, extra = {"owner": "user"}, False, {"workspace_name": "Acme"}

    def form(self, request):
        basic = f"Basic {base64.b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}"
        is_good = (request.headers["Authorization"], request.headers["Content-Type"]) == (basic, "application/json")
        return json.loads(request.body) if is_good else None


class SignInDrive(SignIn, Drive):
    required = {"scope": DRIVE_SCOPE, "access_type": "offline"}  # noqa: RUF012
    rotates, extra = False, {"expires_in": 3599, "scope": DRIVE_SCOPE}


class _GitHubApi(GitHost):
    """A page of repositories holds two."""

    def __init__(self, root):
        super().__init__(root)
        self.repositories = []

    def put(self, name, files):
        folder = self._root / f"{name}.git"
        folder.mkdir(parents=True)
        for path, text in files.items():
            (folder / path).write_text(text)
        commit = ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "Start"]
        for words in [["init", "-q", "-b", "main"], *([["add", "."], commit] if files else [])]:
            subprocess.run(["git", *words], cwd=folder, check=True)
        named = {"id": 100 + len(self.repositories), "name": name.partition("/")[2], "full_name": name}
        self.repositories.append(named | {"default_branch": "main", "private": True})

    def answer(self, request):
        if ".git/" in request.path:
            return super().answer(request)
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if request.path == "/user/repos":
            page = int(request.query["page"])
            following = {"Link": f'<{self.url}/user/repos?page={page + 1}>; rel="next"'}
            return (
                200,
                self.repositories[page * 2 - 2 : page * 2],
                following if page * 2 < len(self.repositories) else {},
            )
        found = [one for one in self.repositories if request.path == f"/repos/{one['full_name']}"]
        return (200, found[0]) if found else (404, {"message": "Not Found"})


class GitHub(SignIn, _GitHubApi):
    required, urls = {"scope": "repo"}, ("api-url", "url")

    def form(self, request):
        return super().form(request) if request.headers["Accept"] == "application/json" else None

    def refusal(self, error):
        return 200, {"error": "incorrect_client_credentials" if error == "invalid_client" else "bad_refresh_token"}
