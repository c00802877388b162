"""A small, ordinary file of each format that Rotulus reads, by its name."""
# ruff: noqa: E501

import json


def _lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _document(value):
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


RULE, REPLY, AT = "Never edit the café's menu by hand.", "Understood. I ran `pytest -q`.", "2025-06-01T09:00:00Z"
_CLAUDE = {"parentUuid": None, "cwd": "/srv/shop", "sessionId": "s1", "timestamp": AT}
_CALL = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "pytest -q"}}
_RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "Exit code 1\nError: 1 failed", "is_error": True}
_GEMINI_CALL = {"name": "run_shell_command", "displayName": "Shell (a MCP Server)", "args": {"command": "pytest"}}
_GEMINI_CALL |= {"status": "error", "result": [{"functionResponse": {"response": {"output": "Output: 1 failed"}}}]}
_GEMINI = [
    {"id": "1", "timestamp": AT, "type": "user", "content": RULE},
    {"id": "2", "timestamp": AT, "type": "gemini", "content": REPLY, "toolCalls": [_GEMINI_CALL]},
]
_STATE = {"status": "completed", "input": {"command": "pytest"}, "output": "ok", "metadata": {"exit": 0}}


def _item(**payload):
    return {"timestamp": AT, "type": "response_item", "payload": payload}


TRANSCRIPTS = {
    "claude.jsonl": _lines(
        _CLAUDE | {"type": "user", "uuid": "1", "message": {"content": f"<system-reminder>x</system-reminder>{RULE}"}},
        _CLAUDE | {"type": "assistant", "uuid": "2", "message": {"content": [{"type": "text", "text": REPLY}, _CALL]}},
        {"type": "queue-operation", "operation": "enqueue", "content": "Wait.", "timestamp": AT},
        _CLAUDE | {"type": "user", "uuid": "3", "message": {"content": [_RESULT]}},
    ),
    "codex.jsonl": _lines(
        {"timestamp": AT, "type": "session_meta", "payload": {"id": "s1", "cwd": "/srv/shop", "timestamp": AT}},
        _item(type="message", role="user", content=[{"type": "input_text", "text": RULE}]),
        _item(type="function_call", call_id="1", name="shell", arguments='{"command": ["bash", "-lc", "pytest"]}'),
        _item(type="function_call_output", call_id="1", output="Exit code: 1\nOutput:\n1 failed"),
        _item(type="custom_tool_call", call_id="2", name="apply_patch", input="*** Update File: a.py\n"),
        _item(type="custom_tool_call_output", call_id="2", output="Success."),
    ),
    "gemini.json": _document({"sessionId": "s1", "projectHash": "ab", "startTime": AT, "messages": _GEMINI}),
    "gemini.jsonl": _lines({"sessionId": "s1", "projectHash": "ab"}, *_GEMINI, {"$rewindTo": "2"}),
    "opencode.json": _document(
        {
            "info": {"id": "ses_1", "projectID": "p", "directory": "/srv/shop"},
            "messages": [
                {
                    "info": {"id": "1", "role": "user", "time": {"created": 1748768400000}},
                    "parts": [{"type": "text", "text": RULE}],
                },
                {
                    "info": {"id": "2", "role": "assistant"},
                    "parts": [{"type": "tool", "tool": "bash", "state": _STATE}],
                },
            ],
        }
    ),
    "copilot.jsonl": _lines(
        {"type": "session.start", "timestamp": AT, "data": {"sessionId": "s1", "context": {"cwd": "/srv/shop"}}},
        {"type": "user.message", "id": "1", "timestamp": AT, "data": {"content": RULE}},
        {
            "type": "tool.execution_start",
            "data": {"toolCallId": "1", "toolName": "bash", "arguments": {"command": "ls"}},
        },
        {"type": "tool.execution_complete", "data": {"toolCallId": "1", "success": True, "result": {"content": "a"}}},
    ),
    "cursor.jsonl": _lines(
        {"role": "user", "message": {"content": [{"type": "text", "text": f"<user_query>{RULE}</user_query>"}]}},
        {"role": "assistant", "message": {"content": [{"type": "text", "text": REPLY}, _CALL]}},
    ),
    "cursor.txt": f"user:\n<user_query>\n{RULE}\n</user_query>\n\nassistant:\n{REPLY}\n[Tool call] Shell\n  command: ls\n",
    "s1.messages.json": _document(
        {
            "messages": [
                {
                    "id": "1",
                    "ts": 1748768400000,
                    "role": "user",
                    "content": [{"type": "text", "text": f"<user_input>{RULE}</user_input>"}],
                },
                {"id": "2", "role": "assistant", "content": [_CALL]},
                {"id": "3", "role": "user", "content": [_RESULT]},
            ]
        }
    ),
    "ui_messages.json": _document(
        [
            {"ts": 1748768400000, "say": "task", "text": RULE},
            {"ts": 1748768401000, "ask": "command", "text": "pytest"},
            {"ts": 1748768402000, "say": "command_output", "text": "1 failed"},
        ]
    ),
    "api_conversation_history.json": _document(
        [
            {"role": "user", "content": [{"type": "text", "text": f"<task>{RULE}</task>"}]},
            {"role": "assistant", "content": f"<thinking>x</thinking>{REPLY}"},
        ]
    ),
    "windsurf.jsonl": _lines(
        {"type": "user_input", "status": "done", "user_input": {"user_response": RULE}},
        {"type": "run_command", "status": "done", "run_command": {"command": "pytest", "exit_code": 1}},
    ),
    "plain.jsonl": _lines(
        {"role": "user", "text": RULE, "time": AT}, {"role": "tool", "command": "pytest", "text": "ok", "failed": False}
    ),
    "aider.md": f"# aider chat started at 2025-06-01 09:00:00\n\n#### {RULE}  \n\n{REPLY}\n<<<<<<< SEARCH\na\n=======\nb\n"
    ">>>>>>> REPLACE\n\n> Applied edit to a.py  \n#### /run pytest  \n",
    "specstory.md": "<!-- Generated by SpecStory -->\n\n<!-- Claude Code Session s1 (2025-06-01 09:00:00Z) -->\n\n"
    f"_**User (2025-06-01 09:00:00Z)**_\n\n{RULE}\n\n---\n\n_**Agent**_\n\n{REPLY}\n\n"
    '<tool-use data-tool-name="Bash"><details>\n<summary>command: `ls`</summary>\n\n```text\na\n```\n</details></tool-use>\n',
}

MANIFESTS = {
    "pyproject.toml": '[project]\nname = "shop"\ndescription = "Café"\ndependencies = ["flask>=3", "redis"]\n\n'
    '[tool.ruff]\nline-length = 100\n\n[tool.poe.tasks]\ntest = "pytest -q"\n',
    "requirements.txt": "# pip-compile\nflask==3.0.0\n    # via -r requirements.in\nredis>=5\n",
    "setup.py": 'from setuptools import setup\nBASE = ["flask"]\nsetup(install_requires=BASE + ["redis"])\n',
    "setup.cfg": "[options]\ninstall_requires =\n    flask\n    redis\n\n[flake8]\nmax-line-length = 100\n",
    "tox.ini": "[tox]\nenvlist = py311\n\n[testenv]\ndeps = pytest\ncommands = pytest -q\n\n"
    "[testenv:lint]\ndeps =\n    py311: mypy\ncommands = ruff check .\n",
    "tox.toml": '[env.lint]\ndeps = ["ruff"]\ncommands = [["ruff", "check"]]\n',
    "Pipfile": '[packages]\nflask = "*"\n\n[dev-packages]\npytest = "*"\n',
    "environment.yml": "name: shop\ndependencies:\n  - conda-forge::numpy\n  - pandas=2\n",
    "noxfile.py": 'import nox\n\n@nox.session(name="lint")\ndef check(session):\n    session.run("ruff", "check")\n',
    "package.json": _document(
        {"name": "shop", "dependencies": {"react": "^19"}, "scripts": {"test": "vitest run && eslint ."}}
    ),
    "deno.jsonc": '{\n  // mine\n  "imports": {"hono": "npm:hono@4"}, /* more */\n  "tasks": {"test": "deno test",},\n}\n',
    "composer.json": _document({"require": {"laravel/framework": "^11"}, "scripts": {"test": ["phpunit", "@lint"]}}),
    "go.mod": "module shop\n\nrequire (\n\tgithub.com/gin-gonic/gin v1.9.0\n\tgolang.org/x/sys v0.1.0 // indirect\n)\n",
    "glide.yaml": "import:\n- package: github.com/gin-gonic/gin\n",
    "Gopkg.toml": '[[constraint]]\n  branch = "main"\n  name = "github.com/gin-gonic/gin"\n',
    "Cargo.toml": '[package]\nname = "shop"\n\n[dependencies]\nsqlx = { version = "0.8", features = ["postgres"] }\n',
    "pom.xml": '<?xml version="1.0"?>\n<project>\n<!-- mine -->\n<dependencies>\n<dependency>\n<groupId>org.postgresql</groupId>\n'
    "<artifactId>postgresql</artifactId>\n<exclusions></exclusions>\n</dependency>\n</dependencies>\n</project>\n",
    "build.gradle": "plugins { id 'checkstyle' }\ndependencies {\n  implementation 'org.postgresql:postgresql:42'\n"
    "  testImplementation group: 'junit', name: 'junit'\n}\n",
    "Gemfile": "gem 'rails'\ngroup :test do\n  gem 'rspec'\nend\ngem 'mine', path: 'lib'\n",
    "shop.csproj": '<Project Sdk="Microsoft.NET.Sdk.Web">\n<ItemGroup>\n<PackageReference Include="Npgsql" Version="8" />\n'
    "</ItemGroup>\n</Project>\n",
    "schema.prisma": 'datasource db {\n  provider = "postgresql"\n}\n',
    "Makefile": "PY := python\ndefine X\nendef\ninclude a.mk\ntest: lint\n\t$(PY) -m pytest \\\n\t  -q\nlint:\n\truff check .\n",
    "justfile": 'alias t := test\n[private]\nlint:\n    ruff check .\ntest who="all": (lint)\n    uv run pytest ${X} {{who}}\n',
    "Taskfile.yml": "version: '3'\ntasks:\n  test:\n    deps: [lint]\n    cmds:\n      - pytest -q\n  lint: ruff check .\n",
    "Rakefile": "namespace :db do\nend\nRSpec::Core::RakeTask.new(:spec)\ntask :lint do\nend\n",
    "mise.toml": '[tasks.test]\ndepends = ["lint"]\nrun = "pytest"\n',
    "mise-tasks/test": '#!/bin/sh\n#MISE depends=["lint"]\npytest\n',
    ".pre-commit-config.yaml": "repos:\n  - repo: local\n    hooks:\n      - id: ruff-check\n      - id: types\n        entry: mypy\n",
    ".github/workflows/ci.yml": "on: push\njobs:\n  test:\n    steps:\n      - uses: astral-sh/setup-uv@v5\n"
    "      - run: bash -c 'uv run pytest' && npx eslint .\n",
    "compose.yaml": "services:\n  db:\n    image: postgres:16\n",
}

MARKDOWN = (
    "---\ntitle: Café\ntags: [a, b]\npaths: src/{a,b}/**\n---\n\n# Hours\n\nWe open at *nine*, e.g. on [Mondays](days.md 'related').\n"
    "See [[menu|the menu]].\n\n## Rules\n\n- Never run `make clean` in `src/app.py`.\n> Ask first.\n\n```sh\nnpm run test\n```\n"
)
PKF = (
    '<script type="application/prismer+json">{"title": "Café"}</script>\n<h2 id="hours">Hours</h2>\n'
    '<p>At <b>nine</b> &amp; <a href="menu" rel="related">later</a>.</p><!-- x -->\n<table><tr><th>a</th></tr></table><pre>x</pre>'
)
HTML = (
    f'<!doctype html><html><head><meta charset="utf-8"><title>Café</title></head><body><nav>x</nav>{PKF}</body></html>'
)
WORD_XML = (
    '<w:document xmlns:w="w"><w:body><w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Café</w:t><w:tab/></w:r></w:p>'
    "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>a</w:t></w:r></w:p></w:tc></w:tr></w:tbl></w:body></w:document>"
)
CSV = 'name,note\nCafé,"open, at\nnine"\n'
JSONC = '// mine\n{\n  "model": "café", /* more */\n  "hooks": {"Stop": [{"hooks": [1, 2.5,],},]},\n}\n'
JSON5 = "// mine\n{\n  plugins: {slots: {memory: 'café\\n'}, n: +0x1F, /* more */ all: [.5,],},\n}\n"
YAML = "# mine\nmodel: &m café\nother: *m\nmemory:\n  provider: none  # why\n  list: [a, {b: 2025-06-01}]\n"
CONFIG = '# Café\nembeddings = "off"\n[context]\nfiles = ["agents"]\n[workspaces.shop.turns]\nkeep-days = 30\n'
OBSERVE = (
    'enrich = true\n[mine.prompts]\nmessage_types = ["Stop"]\nspace = "public"\nfact_kind = "seen"\n'
    'extract = { who = "$.items[0].name" }\ncondition = { path = "a.b", in = [1] }\n'
)
MEM0 = _document(
    {"results": [{"id": "1", "memory": "Likes the café.", "user_id": "ana", "created_at": AT, "categories": ["a"]}]}
)
SUPERMEMORY = _lines(
    {
        "documents": [
            {"id": "d", "customId": "c", "title": "Café", "content": "Open.", "containerTags": ["ana"], "createdAt": AT}
        ]
    },
    {"memories": [{"id": "m", "memory": "Likes the café.", "isLatest": True, "documentIds": ["d"]}]},
)
FILTER = _document(
    {
        "AND": [
            {"key": "a", "value": "1", "filterType": "numeric", "numericOperator": ">"},
            {"OR": [{"key": "b", "value": "x"}]},
        ]
    }
)
PROMPT = (
    "No, don't use npm: we always use `pnpm run test` in src/app/main.py, because it breaks v1.2 (see https://example.com/a).\n"
    "We decided to replace Flask with FastAPI. The root cause was that **the cache** is stale, so never call foo_bar().\n\n"
    '- Must be "quoted"; e.g. <private>x</private> API_KEY=none\n```\nError: failed at a.py:3\n```\n'
)
CHAT = (
    "Hi! My name is Ana, I'm 34 and I moved to Lisbon last March with my sister Rita. I don't eat meat, but I really love "
    "the café on 8 May 2023. She works at Acme as a nurse, and I have an exam next Friday at 3pm for two weeks."
)
