"""A local server that answers as OpenAI's and Anthropic's references say: Chat Completions, Responses and Messages."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    """A reply that calls a tool."""

    name: str
    arguments: dict
    id: str = "call_1"


class ChatServer:
    """Gives `replies` in turn, each a text, a Call or an HTTP status; after them, "Noted."."""

    def __init__(self):
        self.replies, self.requests = [], []
        server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                server.requests.append(body)
                reply = server.replies.pop(0) if server.replies else "Noted."
                kind, content = _answer(self.path, body, reply)
                self.send_response(reply if isinstance(reply, int) else 200)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


def _answer(path, body, reply):
    if isinstance(reply, int):
        return "application/json", json.dumps({"error": {"type": "api_error", "message": "No."}}).encode()
    api = _chat if "/chat/" in path else _responses if "/responses" in path else _messages
    whole, events = api(reply if isinstance(reply, str) else "", None if isinstance(reply, str) else reply)
    if not body.get("stream"):
        return "application/json", json.dumps(whole).encode()
    lines = [("" if api is _chat else f"event: {e['type']}\n") + f"data: {json.dumps(e)}\n\n" for e in events]
    return "text/event-stream", "".join([*lines, "data: [DONE]\n\n" * (api is _chat)]).encode()


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if text else []


def _chat(text, call):
    head, message = {"id": "chatcmpl-1", "created": 1, "model": "m"}, {"role": "assistant", "content": text or None}
    deltas = [{"role": "assistant"}, *({"content": half} for half in _halves(text))]
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        message["tool_calls"] = [made := {"id": call.id, "type": "function", "function": function}]
        deltas.append({"tool_calls": [made | {"index": 0, "function": function | {"arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": h}}]} for h in _halves(function["arguments"])]
    end = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    choices = [*({"index": 0, "delta": delta, "finish_reason": None} for delta in deltas), end | {"delta": {}}]
    whole = head | {"object": "chat.completion", "choices": [end | {"message": message}]}
    return whole, [head | {"object": "chat.completion.chunk", "choices": [choice]} for choice in choices]


def _responses(text, call):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
    if call:
        item = {"type": "function_call", "id": "fc_1", "call_id": call.id, "name": call.name}
        item["arguments"] = json.dumps(call.arguments)
    whole = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed", "tools": []}
    at = {"output_index": 0, "content_index": 0, "item_id": item["id"]}
    events = [
        {"type": "response.created", "response": whole | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item if call else item | {"content": []}},
        *[{"type": "response.content_part.added", "part": part | {"text": ""}, **at}] * (not call),
        *({"type": "response.output_text.delta", "delta": half, "logprobs": [], **at} for half in _halves(text)),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole | {"output": [item]}},
    ]
    return whole | {"output": [item]}, [event | {"sequence_number": n} for n, event in enumerate(events)]


def _messages(text, call):
    block, empty = {"type": "text", "text": text}, {"text": ""}
    deltas = [{"type": "text_delta", "text": half} for half in _halves(text)]
    if call:
        block, empty = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}, {"input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": h} for h in _halves(json.dumps(call.arguments))]
    end, usage = {"stop_reason": "tool_use" if call else "end_turn"}, {"input_tokens": 1, "output_tokens": 1}
    whole = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    return whole | end | {"content": [block]}, [
        {"type": "message_start", "message": whole | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": usage},
        {"type": "message_stop"},
    ]
