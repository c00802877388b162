"""A local server with OpenAI's chat protocol, whose answers are files. Any model, or a person, can write them.

    python bench/relay.py FOLDER [PORT] [--collect]

It prints its address. Each request is written to FOLDER/NAME.request.txt, and is answered with the text of
FOLDER/NAME.reply.txt once that exists. NAME is a digest of the request, so one seen before is answered at once.
Write a reply under another name and rename it, or write it in one go.
With --collect, a request for a list that has no reply yet gets an empty list at once, so one run gathers all requests.
"""

import json
import sys
import time
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WAIT_SECONDS_MAX = 7200
POLL_SECONDS = 0.2


def as_text(body: dict) -> str:
    parts = []
    for message in body["messages"]:
        content = message["content"]
        parts.append(f"=== {message['role']} ===\n{content if isinstance(content, str) else json.dumps(content)}\n")
    if schema := body.get("response_format", {}).get("json_schema"):
        parts.append(f"=== the reply's JSON schema ===\n{json.dumps(schema['schema'])}\n")
    return "\n".join(parts)


def reply_to(folder: Path, request: str, meanwhile: str = "") -> str | None:
    """None if no reply came in time. With `meanwhile`, that is given in place of waiting."""
    name = sha256(request.encode()).hexdigest()[:12]
    reply = folder / f"{name}.reply.txt"
    if not reply.exists():
        draft = folder / f"{name}.tmp"
        draft.write_text(request, encoding="utf-8")
        print(f"Waiting: {draft.replace(folder / f'{name}.request.txt')}", flush=True)
        if meanwhile:
            return meanwhile
    deadline = time.monotonic() + WAIT_SECONDS_MAX
    while time.monotonic() < deadline:
        if reply.exists() and (text := reply.read_text(encoding="utf-8")).strip():
            return text
        time.sleep(POLL_SECONDS)
    return None


def server(folder: Path, port: int = 0, *, collect: bool = False) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            name = body.get("response_format", {}).get("json_schema", {}).get("name")
            text = reply_to(folder, as_text(body), json.dumps({name: []}) if collect and name else "")
            choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            answer = {"choices": [choice]} if text else {"error": {"message": "No reply was written in time."}}
            content = json.dumps(answer).encode()
            with suppress(ConnectionError):  # the caller gave up, and gets the reply when it asks again
                self.send_response(200 if text else 504)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_: object) -> None:
            pass

    folder.mkdir(parents=True, exist_ok=True)
    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    given = [argument for argument in sys.argv[1:] if argument != "--collect"]
    if len(given) not in (1, 2):
        sys.exit(__doc__)
    with server(Path(given[0]), int(given[1]) if len(given) == 2 else 0, collect="--collect" in sys.argv) as relay:
        print(f"http://127.0.0.1:{relay.server_port}/v1", flush=True)
        with suppress(KeyboardInterrupt):
            relay.serve_forever()
