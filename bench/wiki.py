"""How a write and a digest slow down as the wiki grows.

python bench/wiki.py LOCOMO.json

Pages are made of LoCoMo's sentences, fifty to a hub, and one hub in ten is a role's. Both wikis are asked in turn, over
HTTP and by an agent's key, with embeddings off.
"""

import itertools
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

import corpus
import httpx2
from server import Server, key_for

SIZES = (1000, 10_000)
PAGES_PER_HUB = 50
ROUNDS = 300


def pages(data: Path) -> Iterator[dict[str, Any]]:
    turns = corpus.turns(data)
    for number in itertools.count():
        area, text = number // PAGES_PER_HUB, "\n\n".join(turn.text for turn in itertools.islice(turns, 5))
        hub = f"area-{area}"
        page = {"content": f"# Page {number}\n\n{text}", "visibility": "role:ops" if area % 10 == 9 else "workspace"}
        if number % PAGES_PER_HUB:
            yield page | {"path": f"{hub}/page-{number}", "parent_hub_path": hub}
        else:
            yield page | {"path": hub, "page_type": "hub"}


def main(data: Path) -> None:
    times = defaultdict[tuple[str, int], list[float]](list)
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"ROTULUS_HOME": home, "ROTULUS_EMBEDDINGS": "off"}
        names = [f"--workspace={size}" for size in SIZES]
        with closing(Server(Path(home, "log"), "--rate=100000")) as server, httpx2.Client(base_url=server.url) as http:
            http.headers["Authorization"] = f"Bearer {key_for('author', '--role=ops', *names)}"
            for size in SIZES:
                for page in itertools.islice(pages(data), size):
                    http.post(f"/api/v1/wiki/pages?workspace={size}", json=page).raise_for_status()
            http.headers["Authorization"] = f"Bearer {key_for('agent', '--agent', *names)}"
            for (number, page), size in itertools.product(enumerate(itertools.islice(pages(data), ROUNDS)), SIZES):
                body = {"path": f"new-{number}", "content": page["content"], "parentHubPath": "area-0"}
                for name, method, given in (("write", "POST", body), ("digest", "GET", None)):
                    started = time.perf_counter()
                    http.request(method, f"/local/memory/{name}?workspaceId={size}", json=given).raise_for_status()
                    times[name, size].append((time.perf_counter() - started) * 1000)
    for name in ("write", "digest"):
        few, many = (median(times[name, size]) for size in SIZES)
        print(f"{name}: {few:.1f} ms at {SIZES[0]:,} pages, {many:.1f} at {SIZES[1]:,}: ×{many / few:.2f} (target: 2)")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
