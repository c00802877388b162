"""Local servers that answer as each provider's API reference says, and stand-ins for the agents' programs."""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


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


SILENCE = object()


def fact(quote, text, kind="rule", important=True):
    return {"quote": quote, "text": text, "kind": kind, "important": important}


def facts(*found):
    return json.dumps({"facts": list(found)}, ensure_ascii=False)


class ModelServer:
    """Gives `replies` in turn, then no facts. Each is the model's text, a Failure, a raw body in bytes or SILENCE."""

    def __init__(self):
        self.replies, self.requests, self._closing = [], [], threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                server.requests.append(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
                reply = server.replies.pop(0) if server.replies else facts()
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
    if path == "/v1/chat/completions":
        choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        shape = {"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice], "usage": usage}
    elif path.startswith("/v1/messages") and "max_tokens" in body:
        shape = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
        shape |= {"content": [{"type": "text", "text": reply}], "stop_reason": "end_turn", "stop_sequence": None}
        shape |= {"usage": {"input_tokens": 1000, "output_tokens": 100}}
    elif named := re.fullmatch(r"/v1beta/models/(.+):generateContent", path):
        candidate = {"content": {"role": "model", "parts": [{"text": reply}]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100}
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
