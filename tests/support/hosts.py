"""Hermes and OpenClaw as they are published, with a scripted model, and with no way to any other server."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import yaml

GUARD = Path(__file__).parent.parent / "hosts" / "guard"
TOOLS = ["memory_browse", "memory_curate", "memory_load", "memory_search", "memory_write"]


class ScriptedModel(ThreadingHTTPServer):
    """OpenAI's chat completions. A step of the script is an answer, or a tool's name with its arguments."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Completions)
        self.url, self.script, self.requests = f"http://127.0.0.1:{self.server_port}/v1", [], []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def said(self, role, request=-1):
        contents = [m["content"] for m in self.requests[request]["messages"] if m["role"] == role]
        return [c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c or ()) for c in contents]


class _Completions(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        asked, model = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        if not self.path.endswith("/chat/completions"):
            return self.send_error(404)
        step = "A title"  # what is asked with no tools is the host's own errand
        if asked.get("tools"):
            model.requests.append(asked)
            step = model.script.pop(0)
        message, reason = {"role": "assistant", "content": step}, "stop"
        if not isinstance(step, str):
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            call = {"index": 0, "id": f"call{len(model.requests)}", "type": "function", "function": function}
            message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
        choice = {"index": 0, "delta" if asked.get("stream") else "message": message, "finish_reason": reason}
        reply = json.dumps({"id": "1", "created": 1, "model": "scripted", "choices": [choice]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if asked.get("stream") else "application/json")
        self.end_headers()
        return self.wfile.write((f"data: {reply}\n\ndata: [DONE]\n\n" if asked.get("stream") else reply).encode())

    def log_message(self, *_):
        pass


class _Host:
    def __init__(self, home, model, server_url):
        self.packages, self.home, self.model = Path(os.environ["TEST_HOSTS"]), home, model
        self._strays = home.parent / "strays.log"
        self.environment = {  # and nothing else: no key or proxy of the user's
            "HOME": str(home),
            "TMPDIR": str(home.parent),
            "LANG": "C.UTF-8",
            "GUARD_LOG": str(self._strays),
            "GUARD_PORTS": f"{model.server_port},{urlsplit(server_url).port}",
        }
        self.set_up()

    def ask(self, prompt, *script):
        self.model.script[:], self.model.requests[:] = script, []
        output = self.run(*self.turn, prompt)
        assert self.model.script == [], output
        return output

    def run(self, *words):
        options = {"env": self.environment, "cwd": self.home, "stdin": subprocess.DEVNULL, "timeout": 240}
        done = subprocess.run([*self.program, *words], capture_output=True, encoding="utf-8", **options)
        assert done.returncode == 0, done.stdout + done.stderr
        assert not self._strays.exists(), self._strays.read_text()
        return done.stdout


class Hermes(_Host):
    name, turn = "hermes", ("--oneshot",)

    def call(self, name, **arguments):
        return name, arguments

    def note(self, text):
        return "memory", {"action": "add", "target": "memory", "content": text}

    def set_up(self):
        self.program, self.folder = [self.packages / "hermes/bin/hermes"], self.home / ".hermes"
        self.environment |= {"PATH": os.defpath, "PYTHONPATH": str(GUARD), "HERMES_DISABLE_LAZY_INSTALLS": "1"}
        model = {"provider": "custom", "default": "scripted", "base_url": self.model.url, "api_key": "none"}
        settings = {
            "model": model | {"context_length": 128_000},
            "model_catalog": {"enabled": False},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},  # each would download a program
            "platform_toolsets": {"cli": ["memory"]},
        }
        (self.folder / "cache").mkdir(parents=True)
        (self.folder / "config.yaml").write_text(yaml.safe_dump(settings))
        # These two catalogues have no switch, but a fresh copy is not fetched again.
        (self.folder / "models_dev_cache.json").write_text('{"none": {"models": {}}}')
        (self.folder / "cache/openrouter_model_metadata.json").write_text('{"none": {}}')


class OpenClaw(_Host):
    name, turn = "openclaw", ("agent", "--local", "--agent", "main", "--message")

    def call(self, name, **arguments):
        """It lists plugins' tools in the prompt, and has them called through one of its own."""
        return "tool_call", {"id": name, "args": arguments}

    def note(self, text):
        return "write", {"path": "MEMORY.md", "content": f"# Memory\n\n- {text}\n"}

    def set_up(self):
        node, self.folder = self.packages / "node/bin", self.home / ".openclaw"
        self.program = [node / "node", self.packages / "openclaw/node_modules/openclaw/openclaw.mjs"]
        switches = ("DO_NOT_TRACK", "OPENCLAW_NO_AUTO_UPDATE", "OPENCLAW_OFFLINE", "OPENCLAW_DISABLE_BONJOUR")
        self.environment |= dict.fromkeys(switches, "1") | {
            "PATH": f"{node}{os.pathsep}{os.defpath}",
            "NODE_OPTIONS": f"--require {json.dumps(str(GUARD / 'guard.cjs'))}",
            "NODE_COMPILE_CACHE": str(self.packages / "compiled"),
        }
        models = [{"id": "scripted", "name": "Scripted", "contextWindow": 128_000, "maxTokens": 1000}]
        provider = {"baseUrl": self.model.url, "apiKey": "none", "api": "openai-completions", "models": models}
        settings = {
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "logging": {"file": str(self.home / "openclaw.log")},
            "models": {"mode": "replace", "catalogRefresh": {"enabled": False}, "providers": {"local": provider}},
            "agents": {"defaults": {"model": {"primary": "local/scripted"}, "skipBootstrap": True}},
            "tools": {"profile": "coding"},
            "plugins": {"allow": ["memory-core"]},  # so none that talks to a vendor is loaded
        }
        self.folder.mkdir()
        (self.folder / "openclaw.json").write_text(json.dumps(settings, indent=2))
