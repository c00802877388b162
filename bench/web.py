"""How much longer each web page takes at 100,000 records than at 1,000. The target is 3 times at most.

    python bench/web.py locomo.json [FOLDER]

Each size has a store and a server of its own, and their requests take turns. With FOLDER, the stores are kept there.
"""

import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import corpus
import httpx2
from server import Server, key_for

from rotulus.core import workspaces
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import OWNER, Engine
from rotulus.core.text.terms import terms
from rotulus.core.values.claims import Evidence, FactKind, Source
from rotulus.core.values.episodes import EpisodeDetail, Quote, Role
from rotulus.core.values.pages import PageType
from rotulus.core.values.records import PROJECT, FactDetail, Period, Record, RecordKind, State, TurnDetail
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import SECOND, to_instant
from rotulus.project.delivery import service as delivery
from rotulus.project.delivery.event import FILE, Event
from rotulus.wiki import writing as wiki

SIZES, ROUNDS, TARGET = (1000, 100_000), 15, 3
FILES = 4  # at either size, so that each file's history grows with the store
TOOLS = ("Redis", "PostgreSQL", "Docker", "React", "Ruff", "Kafka", "Vite", "Django")
STATES = [State.ACTIVE] * 8 + [State.VERIFIED] * 6 + [State.CANDIDATE] * 2 + [State.SUPERSEDED] * 2
STATES += [State.STALE, State.DISPUTED]
PAGES = [
    "/", "/constitution", "/constitution/changes", "/memory", "/memory?kind=all&offset=60", "/memory?state=stale",
    "/memory?about=pitfall", "/memory?as_of=2023-01-01", "/memory?q=painting+with+the+kids",
    "/memory/0000000000000014", "/memory/timeline", "/memory/documents", "/memory/profile", "/graph", "/graph?q=Redis",
    "/review", "/review?tab=candidates", "/wiki", "/wiki?path=area-0/page-1", "/audit", "/audit/access", "/audit/store",
    "/playground", "/playground?q=Who+went+camping+last+summer", "/playground/hooks?q=Who+went+camping+last+summer",
    "/playground/hooks?moment=edit&q=src/part0.py", "/history", "/history?q=src/part0.py", "/history?q=painting+kids",
    "/history/0000000000000011", "/told", "/graph?q=Redis&offset=24", "/graph?q=src/part0.py", "/graph?q=Melanie",
    "/review?tab=unshared", "/review?tab=guards",
]  # fmt: skip


def add(writing: WriteTransaction, number: int, text: str, at: int, chance: random.Random) -> None:
    """Of every 20 records, one is a page, two are episodes, five are turns and twelve are facts."""
    name, periods = f"{number:016x}", (Period(at),)
    if number % 20 == 19:
        area, place = divmod(number // 20, 50)
        hub = f"area-{area}"
        draft = wiki.Draft(f"{hub}/page-{place}", text, hub=hub) if place else wiki.Draft(hub, text, type=PageType.HUB)
        wiki.put(writing, draft, suspects=False)
    elif number % 20 >= 17:
        line = " ".join(text.split())
        episode = EpisodeDetail(
            (Quote(Role.REQUEST, 0.6, len(terms(line))),), at, f"talk-{number // 60}", (f"{number - 2:016x}",),
            files=(f"src/part{number // 20 % FILES}.py",),
        )  # fmt: skip
        writing.add(Record(name, RecordKind.EPISODE, name, line, PROJECT, State.ACTIVE, "", periods, 0, episode))
    elif number % 20 >= 12:
        turn = TurnDetail(name, "user", Voice.HUMAN)
        fields = (RecordKind.TURN, name, text, PROJECT, State.ACTIVE, "", periods, 0, turn)
        writing.add(Record(name, *fields, parent=f"talk-{number // 60}", position=number % 60))
    else:
        state, tool = chance.choice(STATES), chance.choice(TOOLS)
        detail = FactDetail(
            chance.choice(list(FactKind)), "shop", "uses", f"{tool} {number}", salience=chance.random(),
            entities=(tool.lower(),), confidence=0.9, origins=1, affirmed_at=at,
            held="it names a person" if number % 20 == 3 else "",
            expires=at if number % 2 and state is State.CANDIDATE else None,
        )  # fmt: skip
        periods = (Period(at, at + SECOND),) if state in (State.SUPERSEDED, State.STALE) else periods
        text += f" See src/part{number // 20 % FILES}.py." if number % 20 < 3 else ""
        record = Record(name, RecordKind.FACT, name, f"{tool}: {text}", PROJECT, state, "", periods, 0, detail)
        record = record._replace(successor=f"{number + 20:016x}" * (state is State.SUPERSEDED))
        writing.add(record, [Evidence(Source.TURN, name, text, at, Voice.HUMAN)], "it was said")


def fill(home: Path, data: Path, size: int) -> None:
    """The last run of `crystallize` adds 50 records to either store. Then 40 conversations are told about a file."""
    turns, chance = corpus.turns(data), random.Random(0)
    with Engine.open(home) as engine:
        workspace = workspaces.named(engine, OWNER, "shop", create=True).workspace
        starts = [*range(0, size - 50, 5000), size - 50]
        for start, end in zip(starts, [*starts[1:], size], strict=True):
            started = engine.clock()
            with engine.gate.write(OWNER, workspace) as writing:
                for number, turn in zip(range(start, end), turns, strict=False):
                    add(writing, number, turn.text, to_instant(turn.at), chance)
                writing.finish_run(started)
        for conversation in range(40):
            event = Event(FILE, f"task-{conversation}", paths=(f"src/part{conversation % FILES}.py",), edits=True)
            delivery.answer(engine, OWNER, workspaces.Project(workspace), event)


def main(data: Path, folder: Path) -> None:
    times, clients = defaultdict[tuple[str, int], list[float]](list), {}
    with ExitStack() as running:
        for size in SIZES:
            home = folder / str(size)
            os.environ |= {"ROTULUS_HOME": str(home), "ROTULUS_EMBEDDINGS": "off"}
            if not home.exists():
                fill(home, data, size)
            headers = {"Authorization": f"Bearer {key_for('root', '--operator')}"}
            server = running.enter_context(closing(Server(home / "log", "--rate=100000")))
            clients[size] = running.enter_context(httpx2.Client(base_url=server.url, headers=headers, timeout=300))
        for _ in range(ROUNDS):
            for path in PAGES:
                for size, client in clients.items():
                    started = time.perf_counter()
                    client.get(f"{path}{'&' if '?' in path else '?'}workspace=shop").raise_for_status()
                    times[path, size].append((time.perf_counter() - started) * 1000)
    print(f"{'median ms':<46}{SIZES[0]:>8,}{SIZES[1]:>9,}  ratio  first visit at {SIZES[1]:,}")
    for path in PAGES:
        few, many = (median(times[path, size]) for size in SIZES)
        missed = "  over the target" * (many > TARGET * few)
        print(f"{path:<46}{few:8.1f}{many:9.1f}{many / few:7.2f}{times[path, SIZES[1]][0]:9.0f}{missed}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else temporary))
