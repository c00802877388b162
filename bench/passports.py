"""What a passport check adds to a read.

python bench/passports.py

An operator, who needs no passport, and a module with one read the same entries in turn: over HTTP, and in this process.
The store has 5,000 entries and 200 passports, and a file names 1,000 revoked ones. Set ROTULUS_DATABASE_URL to an empty
database to measure PostgreSQL.
"""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import httpx2
from server import Server, key_for

from rotulus import Memory
from rotulus.core.engine import OWNER, Engine
from rotulus.interfaces.api import governed

ENTRIES, PASSPORTS, REVOKED, ROUNDS = 5000, 200, 1000, 2000
RATIO_MAX = 1.2
Read = Callable[[str, dict[str, Any]], object]


def fill(home: str, memory: Memory) -> list[str]:
    Path(home, "revoked").write_text("".join(f"passport:capability:lost:{n}\n" for n in range(REVOKED)))
    profile = {"profile": "memarium-space-access@v1", "grants": {"memarium/read": ["public"]}, "spaces": ["public"]}
    with Engine.open() as engine:
        engine.settings.set("passports.revocations-file", str(Path(home, "revoked")))
        for number in range(PASSPORTS):
            callers = [{"label": f"module-{number}", "kind": kind} for kind in ("http-module", "in-process-module")]
            scope = {"allowed_callers": callers, "profiles": [profile | {"max_revocation_staleness_seconds": 300}]}
            governed.on_passports(engine, OWNER, "sign", {"scope": scope})
    label = {"schema": "classification.v1", "source_tier": "Community", "effective_tier": "Community"}
    parts = {"provenance": {"kind": "local-space", "space": "Public"}, "bound_subjects": {"personal_or_community": []}}
    entry = {"space": "public", "artifact_kind": "note", "classification": label | parts | {"declassify_trail": []}}
    payloads = ({"encoding": "plaintext-json", "body": {"text": f"Note {n}."}} for n in range(ENTRIES))
    return [
        memory.govern("write_entry", entry | {"payload": payload, "tags": [f"t{n % 100}"]})["entry_id"]
        for n, payload in enumerate(payloads)
    ]


def compare(via: str, without: Read, checked: Read, ids: list[str]) -> None:
    requests: dict[str, Callable[[int], dict[str, Any]]] = {
        "get_entry": lambda n: {"entry_id": ids[n % len(ids)]},
        "query_entries": lambda n: {"query": {"any_tag": [f"t{n % 100}"], "limit": 20}},
    }
    for op, request in requests.items():
        times: list[list[float]] = [[], []]
        for number in range(ROUNDS):
            for side in (number % 2, 1 - number % 2):
                asked, start = {"space": "public"} | request(number), time.perf_counter()
                (without, checked)[side](op, asked)
                times[side].append((time.perf_counter() - start) * 1000)
        plain, by_passport = map(median, times)
        verdict = "met" if by_passport <= RATIO_MAX * plain else "NOT met"
        print(
            f"{via}, {op}: {plain:.3f} ms, by passport {by_passport:.3f} ms, {by_passport / plain - 1:+.0%}: {verdict}"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"ROTULUS_HOME": home, "ROTULUS_EMBEDDINGS": "off"}
        with Memory.open(workspace="default") as memory:
            ids = fill(home, memory)
            compare("In process", memory.govern, partial(memory.govern, plugin="module-0"), ids)
        keys = key_for("root", "--operator"), key_for("module-0", "--workspace=default")
        with closing(Server(Path(home, "log"), "--rate=100000")) as server, httpx2.Client(base_url=server.url) as http:

            def read(key: str, op: str, request: dict[str, Any]) -> None:
                body, headers = {"op": op, "request": request}, {"Authorization": f"Bearer {key}"}
                http.post("/v1/host/capabilities/memarium.read", json=body, headers=headers).raise_for_status()

            compare("Over HTTP", partial(read, keys[0]), partial(read, keys[1]), ids)


if __name__ == "__main__":
    main()
