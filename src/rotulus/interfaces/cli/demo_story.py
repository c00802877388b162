"""The demo's project: a link shortener, built in three sessions with an agent."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from rotulus.core.values.errors import SourceError


class Session(NamedTuple):
    title: str
    day: str
    turns: tuple[tuple[str, str], ...]
    message: str
    files: dict[str, str]


def _pyproject(*dependencies: str) -> str:
    return (
        f'[project]\nname = "linkbox"\nversion = "0.1.0"\ndependencies = {json.dumps(dependencies)}\n\n'
        '[dependency-groups]\ndev = ["pytest", "ruff"]\n'
    )


SESSIONS = (
    Session(
        "the first API, on SQLite",
        "2026-03-02",
        (
            ("user", "Build a link shortener with FastAPI. We use SQLite."),
            ("assistant", "I added POST /links and GET /{code}, with tests."),
            ("user", "Never reuse a short code, because old links must keep working."),
            ("assistant", "Deleted codes now stay reserved."),
        ),
        "Shorten and resolve links",
        {
            "pyproject.toml": _pyproject("fastapi", "aiosqlite"),
            "uv.lock": "version = 1\n",
            "Makefile": "test:\n\tuv run pytest\n\nlint:\n\tuv run ruff check .\n",
            "linkbox/app.py": "from fastapi import FastAPI\n\napp = FastAPI()\n",
            "tests/test_app.py": "from linkbox.app import app\n",
        },
    ),
    Session(
        "click counts",
        "2026-03-09",
        (
            ("user", "Add click counts. What if we used MongoDB for them?"),
            ("assistant", "One more table is enough for now. I can record each click inside the redirect."),
            ("user", "We decided to record clicks in a background task, because a redirect must not wait for a write."),
            ("assistant", "Clicks are recorded after the response. Running the tests."),
            ("user", "ok, and don't touch the README for now"),
        ),
        "Count clicks",
        {"linkbox/clicks.py": "async def record_click(code: str) -> None: ...\n"},
    ),
    Session(
        "PostgreSQL replaces SQLite, and Redis joins",
        "2026-03-16",
        (
            ("user", "We moved from SQLite to PostgreSQL because concurrent writes kept locking the database."),
            ("assistant", "The connection settings and the compose file are updated."),
            ("user", "We use Redis as a cache. Always fall back to the database when Redis is down."),
            ("assistant", "Lookups try Redis first, and carry on without it."),
        ),
        "Move to PostgreSQL and cache lookups in Redis",
        {
            "pyproject.toml": _pyproject("fastapi", "asyncpg", "redis"),
            "compose.yaml": "services:\n  db:\n    image: postgres:17\n  cache:\n    image: redis:7\n",
        },
    ),
)


def play(session: Session, project: Path, transcripts: Path) -> None:
    """Leave behind what the session would have: a transcript as Claude Code writes it, and a commit."""
    transcripts.mkdir(exist_ok=True)
    with open(transcripts / f"{session.day}.jsonl", "w", encoding="utf-8") as file:
        for minute, (role, text) in enumerate(session.turns):
            place = {"sessionId": session.day, "cwd": str(project), "timestamp": f"{session.day}T09:{minute:02}:00Z"}
            message = {"role": role, "content": [{"type": "text", "text": text}]}
            file.write(
                json.dumps({"type": role, "uuid": f"{session.day}-{minute}", **place, "message": message}) + "\n"
            )
    for name, text in session.files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    # The user's own git settings, hooks and signing keys have no part in this.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        person = {"NAME": "Demo", "EMAIL": "demo@example.com", "DATE": f"{session.day}T10:00:00Z"}
        environment |= {f"GIT_{role}_{field}": value for field, value in person.items()}
    try:
        for words in (("init", "-q"), ("add", "-A"), ("commit", "-q", "-m", session.message)):
            subprocess.run(["git", *words], cwd=project, env=environment, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SourceError("The demo's repository could not be made.", hint="Install git and put it on PATH.") from error
