"""What ten times the input costs.

python bench/growth.py [CASE...]                  whole commands, in a new store, less their cost for a tiny input
python bench/growth.py parsers [TRIES [NAME...]]  the worst that a search finds for each parser

Each figure is a ratio of processor times within one run. The search repeats a piece of an ordinary file in place, or at
its end with the rest cut off, which is what makes a pattern backtrack or a reader look back.
"""

import json
import logging
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support import samples
from support.parsers import PARSERS, parsed
from support.repos import Repo
from support.rotulus import Cli
from support.transcripts import ClaudeTranscript

FEW_CHARS = 6000
NOISE_SECONDS = 0.05  # a ratio of shorter times says little
GIVE_UP_SECONDS = 1.5
UNITS = [
    " ",
    "\n",
    " \n",
    "a",
    "a ",
    "a.",
    "a-",
    "1",
    "\\",
    '"',
    "'",
    "`",
    "(",
    "[",
    "{",
    "<",
    "/*",
    "{{",
    "*",
    ",",
    '\\"',
]


class TooSlow(BaseException):
    pass


def seconds(act: Callable[[], object]) -> float:
    started = time.process_time()
    act()
    return time.process_time() - started


def bounded(act: Callable[[], object]) -> float:
    def stop(*_: object) -> None:
        raise TooSlow

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, GIVE_UP_SECONDS)
    try:
        return seconds(act)
    except TooSlow:
        return GIVE_UP_SECONDS
    except Exception as error:
        print(f"crashed: {error!r:.100}")
        return GIVE_UP_SECONDS
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def shapes(name: str, tries: int) -> Iterator[tuple[str, str, str]]:
    """What comes before, what is repeated, and what follows."""
    chance, tokens = random.Random(name), re.findall(r"\w+|.", PARSERS[name].sample, re.S)
    for _ in range(tries):
        at = chance.randrange(len(tokens))
        own = "".join(tokens[at : at + chance.choice((1, 2, 3, 4, 6, 10, 20))])
        unit = own if chance.random() < 0.5 else chance.choice(UNITS)
        yield "".join(tokens[:at]), unit, "".join(tokens[at:]) if chance.random() < 0.6 else "!"


def worst(name: str, tries: int, folder: str) -> list[tuple[float, float, str]]:
    def timed(before: str, unit: str, after: str, size: int) -> float:
        data = (before + unit * (size // len(unit)) + after).encode()
        return bounded(lambda: parsed(name, data, folder))

    parsed(name, PARSERS[name].sample.encode(), folder)
    found = []
    for before, unit, after in shapes(name, tries):
        if (many := timed(before, unit, after, 10 * FEW_CHARS)) > NOISE_SECONDS:
            few = timed(before, unit, after, FEW_CHARS)
            if many == GIVE_UP_SECONDS:
                few, many = timed(before, unit, after, FEW_CHARS // 10), few
            ratio = many / max(few, 1e-4)
            found.append((ratio, many, f"{before[-30:]!r} + {unit!r} * n + {after[:10]!r}"))
    return sorted(found, reverse=True)


def search(tries: int, names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in names or PARSERS:
            found = worst(name, tries, folder)
            for ratio, many, shape in [one for one in found if one[0] > 25][:4] or found[:1]:
                print(f"{name:32}{ratio:6.1f} {many:5.2f} s  {shape}", flush=True)


def prose(count: int) -> list[str]:
    """Sentences that differ: rules, decisions, a person's news and plain talk."""
    chance = random.Random(count)
    words = ["".join(chance.choices("bcdfghklmnprstvz", k=3)) + ending for ending in "aeiou" for _ in range(2000)]
    forms = ["Never edit the {} {} by hand.", "We decided to use {} because {} is slow.", "I love {} and {}."]
    forms += ["The {} goes to `src/{}.py`.", "Then the {} was near a {}.", "Is the {} like the {}?"] * 2
    return [chance.choice(forms).format(*chance.sample(words, 2)) for _ in range(count)]


def markdown(count: int) -> str:
    return "".join(f"\n\n## Part {n}\n\n{one}" if n % 12 == 0 else f" {one}" for n, one in enumerate(prose(count)))


def written(cli: Cli, name: str, text: str) -> Path:
    Repo(cli.folder).write({name: text})
    return Path(cli.folder, name)


def transcript(cli: Cli, turns: list[str]) -> list[object]:
    talk = ClaudeTranscript(cli.folder.parent / "talk.jsonl", cli.folder)
    for turn in turns:
        talk.human(turn).shell("pytest -q", turn).agent(turn)
    return ["crystallize", "--transcripts", talk.path]


def manifest(cli: Cli, count: int) -> list[object]:
    packages, scripts = {f"package-{n}": "1" for n in range(count)}, {f"task-{n}": "vitest run" for n in range(count)}
    Repo(cli.folder).commit("Start", {"package.json": json.dumps({"dependencies": packages, "scripts": scripts})})
    return ["crystallize"]


def context_file(cli: Cli, count: int, *words: str) -> list[object]:
    Repo(cli.folder).commit("Start", {"package.json": samples.MANIFESTS["package.json"]})
    cli.run("crystallize")
    written(cli, "AGENTS.md", markdown(count))
    return list(words)


def query(cli: Cli, count: int) -> list[object]:
    cli.run("document", "add", written(cli, "a.md", markdown(2000)))
    return ["search", " ".join(prose(count))]


def wiki(cli: Cli, files: int, sentences: int) -> list[object]:
    for number in range(files):
        written(
            cli, f"wiki/{number % 20}/{number}.md", f"{markdown(sentences)} See [[{number // 2 % 20}/{number // 2}]]."
        )
    return ["wiki", "import", "wiki"]


def own_export(cli: Cli, count: int) -> list[object]:
    cli.run(*wiki(cli, count, 5))
    cli.run("export", "a.jsonl")
    return ["import", "a.jsonl", "--workspace", "copy"]


def other_export(cli: Cli, count: int) -> list[object]:
    memories = [{"id": str(n), "memory": text, "user_id": "ana"} for n, text in enumerate(prose(count))]
    return ["import", written(cli, "a.json", json.dumps({"results": memories}))]


# The smaller size, and what makes a command's words for a size.
CASES: dict[str, tuple[int, Callable[[Cli, int], list[object]]]] = {
    "line": (2000, lambda cli, size: transcript(cli, [" ".join(prose(size))])),
    "turns": (300, lambda cli, size: transcript(cli, prose(size))),
    "document": (2000, lambda cli, size: ["document", "add", written(cli, "a.md", markdown(size))]),
    "page": (1500, lambda cli, size: wiki(cli, 1, size)),
    "pages": (200, lambda cli, size: wiki(cli, size, 5)),
    "context-file": (1000, lambda cli, size: context_file(cli, size, "crystallize")),
    "check": (1000, lambda cli, size: context_file(cli, size, "check")),
    "adopt": (300, lambda cli, size: context_file(cli, size, "adopt")),
    "manifest": (300, manifest),
    "query": (250, query),
    "export": (100, own_export),
    "mem0": (200, other_export),
}


def cost(make: Callable[[Cli, int], list[object]], size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"HOME": folder, "ROTULUS_HOME": f"{folder}/store"}
        cli = Cli(Repo.create(Path(folder, "shop")).path)
        words = make(cli, size)
        return seconds(lambda: cli.run(*words, code=(0, 1) if words == ["check"] else 0))


def commands(names: list[str]) -> None:
    for name in names or CASES:
        size, make = CASES[name]
        _, least, few, many = (cost(make, one) for one in (1, 1, size, 10 * size))
        ratio = (many - least) / max(few - least, 1e-3)
        print(f"{name:14}{size:6} {few:6.2f} s {10 * size:7} {many:6.2f} s {ratio:6.1f} times", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    os.environ |= {f"GIT_{who}_{what}": "dev" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    os.environ["ROTULUS_EMBEDDINGS"] = "off"
    if sys.argv[1:2] == ["parsers"]:
        search(int(sys.argv[2]) if sys.argv[2:] else 100, sys.argv[3:])
    else:
        commands(sys.argv[1:])
