"""Local servers for connectors: Notion and Google Drive as their references describe them, and git over HTTP."""

import base64
import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "made-up-token-Zq81x"


class Service:
    """`trouble` has answers, or None for the usual one, that the next requests get in turn."""

    def __init__(self):
        self.asked, self.trouble = [], []
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                self.path, self.query = url.path, dict(parse_qsl(url.query))
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                service.asked.append(self.path)
                status, body, *headers = (service.trouble and service.trouble.pop(0)) or service.answer(self)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in (dict(*headers) | {"Content-Length": len(body)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class Notion(Service):
    """Its pages of results hold two, which the reference allows: a page may have fewer than were asked for."""

    def __init__(self):
        super().__init__()
        self.pages, self.children, self.unindexed, self.status = {}, {}, set(), "complete"

    def put(self, id, title, *blocks, edited="2026-01-01T10:00:00.000Z", **properties):
        named = {"Name": {"id": "title", "type": "title", "title": [{"type": "text", "plain_text": title}]}}
        self.pages[id] = {"object": "page", "id": id, "last_edited_time": edited, "in_trash": False}
        self.pages[id] |= {"url": f"https://notion.example/{id}", "properties": named | properties}
        self.children[id] = blocks

    def block(self, kind, text, *children, **rest):
        id = f"block-{len(self.children)}"
        self.children[id] = children
        body = ({"rich_text": [{"type": "text", "plain_text": text}]} if text else {}) | rest
        return {"object": "block", "id": id, "type": kind, "has_children": bool(children), kind: body}

    @staticmethod
    def error(status, code, **headers):
        return status, {"object": "error", "status": status, "code": code, "message": code}, headers

    def answer(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.error(401, "unauthorized")
        if not request.headers["Notion-Version"]:
            return self.error(400, "missing_version")
        kind, id = [*request.path.split("/")[2:4], ""][:2]
        if (request.command, kind) == ("POST", "search"):
            found = [page for id, page in self.pages.items() if id not in self.unindexed and not page.get("in_trash")]
            status, reply = self._paged(found, json.loads(request.body))
            return status, reply | {"request_status": {"type": self.status}}
        if kind == "blocks" and id in self.children:
            return self._paged(self.children[id], request.query)
        return (200, self.pages[id]) if kind == "pages" and id in self.pages else self.error(404, "object_not_found")

    def _paged(self, found, asked):
        if int(asked.get("page_size", 100)) > 100:
            return self.error(400, "validation_error")
        end = int(asked.get("start_cursor", 0)) + 2
        more = end < len(found)
        return 200, {"results": found[end - 2 : end], "has_more": more, "next_cursor": str(end) if more else None}


class Drive(Service):
    def __init__(self):
        super().__init__()
        self.files, self.token, self.incomplete = {}, TOKEN, False

    def put(self, id, name, content=b"", kind="text/plain", parent="root", modified="2026-01-01T10:00:00.000Z"):
        kind = kind if "/" in kind else f"application/vnd.google-apps.{kind}"
        self.files[id] = {"id": id, "name": name, "mimeType": kind, "modifiedTime": modified}, parent, content

    @staticmethod
    def error(status, reason):
        return status, {"error": {"code": status, "message": reason, "errors": [{"reason": reason}]}}

    def answer(self, request):
        if request.path == "/token":
            form = dict(parse_qsl(request.body.decode()))
            if form != {
                "grant_type": "refresh_token",
                "refresh_token": TOKEN,
                "client_id": "c",
                "client_secret": "hush",
            }:
                return 400, {"error": "invalid_grant"}
            self.token = os.urandom(8).hex()
            return 200, {"access_token": self.token, "expires_in": 3599, "token_type": "Bearer"}
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return self.error(401, "authError")
        id, action = [*request.path.split("/")[4:], "", ""][:2]
        if not id:
            return self._listed(request.query)
        if id not in self.files:
            return self.error(404, "notFound")
        file, _, content = self.files[id]
        if not action and request.query.get("alt") != "media":
            return 200, file
        if action and request.query.get("mimeType") == "text/csv":
            return 200, b"only the first tab"
        return (
            (200, content)
            if bool(action) == ("google-apps" in file["mimeType"])
            else self.error(403, "fileNotDownloadable")
        )

    def _listed(self, asked):
        """Its first page is empty and is not the last, as the reference warns may happen."""
        within = re.match(r"'(\S+)' in parents", asked["q"])
        found = [file for file, parent, _ in self.files.values() if not within or parent == within[1]]
        end = int(asked.get("pageToken", 0))
        more = {"nextPageToken": str(end + 2)} if end < len(found) and "nextPageToken" in asked["fields"] else {}
        return 200, {"files": found[max(end - 2, 0) : end], "incompleteSearch": self.incomplete, **more}


class GitHost(Service):
    def __init__(self, root):
        super().__init__()
        self._root = root

    def answer(self, request):
        if request.headers["Authorization"] != f"Basic {base64.b64encode(f'x-access-token:{TOKEN}'.encode()).decode()}":
            return 401, b"", {"WWW-Authenticate": 'Basic realm="git"'}
        given = {"GIT_PROJECT_ROOT": str(self._root), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": request.path}
        given |= {"REQUEST_METHOD": request.command, "CONTENT_TYPE": request.headers.get("Content-Type", "")}
        given["QUERY_STRING"] = "&".join(map("=".join, request.query.items()))
        done = subprocess.run(["git", "http-backend"], input=request.body, env=os.environ | given, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        return 200, body, dict(line.split(": ", 1) for line in head.decode().splitlines())
