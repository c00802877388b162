"""Local servers that answer as each provider's API reference says, and stand-ins for the agents' programs."""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from support import request_bodies, response_format


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class Failure(NamedTuple):
    status: int
    message: str = "Something went wrong."
    retry_after: str | None = "0"


class CutOff(NamedTuple):
    """The model stops at a limit: the request's own, or after `tokens` if its context is full by then."""

    text: str
    tokens: int | None = None


SILENCE = object()


def fact(quote, text, kind="rule", important=True, **more):
    rest = {"action": "add", "ids": [], "paths": [], "commands": [], "everywhere": True} | more
    return {"quote": quote, "text": text, "kind": kind, "important": important, **rest}


def facts(*found):
    return json.dumps({"facts": list(found)}, ensure_ascii=False)


class ModelServer:
    """Gives `replies` in turn, then no facts. Each is text, a CutOff, a Failure, a raw body in bytes or SILENCE.

    Text is forced into the request's `response_format`. With `obeys` off, the server ignores that, as some do.
    """

    def __init__(self):
        self.replies, self.requests, self._closing = [], [], threading.Event()
        self.obeys = True
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
                server.requests.append(request)
                reply = server._next_reply(request)
                if reply is SILENCE:
                    server._closing.wait(30)
                    return
                status, content = _response(self.path, body, reply)
                self.send_response(status)
                if isinstance(reply, Failure) and reply.retry_after:
                    self.send_header("Retry-After", reply.retry_after)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def _next_reply(self, request):
        body = request.body
        if complaint := request_bodies.of_model(*request):
            return Failure(400, complaint, None)
        if self.obeys and (complaint := response_format.complaint(body)):
            return Failure(400, complaint, None)
        reply = self.replies.pop(0) if self.replies else facts()
        return response_format.constrain(body, reply) if self.obeys and isinstance(reply, str) else reply

    @property
    def heard(self):
        return "\n".join(request.text for request in self.requests)

    def close(self):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()


def _response(path, body, reply):
    if isinstance(reply, bytes):
        return 200, reply
    if isinstance(reply, Failure):
        error = {"type": "api_error", "code": reply.status, "status": "ERROR", "message": reply.message}
        return reply.status, json.dumps({"type": "error", "error": error}).encode()
    is_cut, written = isinstance(reply, CutOff), 100
    if is_cut:
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        reply, written = reply.text, reply.tokens or limit or body["generationConfig"]["maxOutputTokens"]
    if path == "/v1/chat/completions":
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": reply},
            "finish_reason": "length" if is_cut else "stop",
        }
        usage = {"prompt_tokens": 1000, "completion_tokens": written, "total_tokens": 1000 + written}
        shape = {"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice], "usage": usage}
    elif path.startswith("/v1/messages") and "max_tokens" in body:
        shape = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
        shape |= {"content": [{"type": "text", "text": reply}], "stop_sequence": None}
        shape |= {"stop_reason": "max_tokens" if is_cut else "end_turn"}
        shape |= {"usage": {"input_tokens": 1000, "output_tokens": written}}
    elif named := re.fullmatch(r"/v1beta/models/(.+):generateContent", path):
        candidate = {
            "content": {"role": "model", "parts": [{"text": reply}]},
            "finishReason": "MAX_TOKENS" if is_cut else "STOP",
        }
        usage = {"promptTokenCount": 1000, "candidatesTokenCount": written, "totalTokenCount": 1000 + written}
        shape = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": named[1]}
    else:
        return 404, b'{"error": {"message": "Not found."}}'
    return 200, json.dumps(shape).encode()


def stand_in(folder, name, printed, *, code=0, then=""):
    """A program that notes how it was run in `name.json`, runs the Python in `then`, and prints `printed`."""
    folder.mkdir(parents=True, exist_ok=True)
    program, note = folder / name, folder / f"{name}.json"
    program.write_text(
        f"#!{sys.executable}\nimport json, os, sys\n"
        "run = {'args': sys.argv[1:], 'prompt': sys.stdin.read(), 'cwd': os.getcwd(), 'files': os.listdir()}\n"
        f"open({str(note)!r}, 'w').write(json.dumps(run | {{'hooks': os.environ.get('ROTULUS_HOOKS')}}))\n"
        f"{then}\nprint({printed!r})\nsys.exit({code})\n"
    )
    program.chmod(0o755)
    return lambda: json.loads(note.read_text())
