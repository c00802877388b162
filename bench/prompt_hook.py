"""The prompt hook as a whole process, against a bare start of Python. It exits with 1 if the ratio is above 3.

    python bench/prompt_hook.py [--records 10000] [--facts 2000] [--runs 60]

The records are made up, with words as unevenly frequent as in prose. The command is the one that `hook install`
registers, run without a shell. Runs alternate with the baseline's, so that both meet the same load.
"""

import argparse
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.claims import FactKind
from rotulus.core.values.records import (
    PROJECT,
    FactDetail,
    Period,
    Record,
    RecordKind,
    State,
    TurnDetail,
    new_id,
    personal,
)
from rotulus.core.values.steps import Voice
from rotulus.project.install import program

RATIO_MAX = 3.0
COMMON = (
    "test file build code error run change function type config server user request data commit branch api cache"
    " module package query table script update check fix add remove handler client"
)
RULE = "Refund webhooks must be verified with the signing key before the payload is parsed."
PROMPTS = {
    "no match": "Can you fix the failing test in the config module and then update the build script for the server?",
    "a match": "How are refund webhooks verified, and where is the signing key?",
}


def fill(home: Path, folder: Path, records: int, facts: int) -> None:
    chance = random.Random(1)
    syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
    words = COMMON.split() + ["".join(chance.choices(syllables, k=3)) for _ in range(8000)]
    weights = [1 / (rank + 10) for rank in range(len(words))]
    with Engine.open(home) as engine:
        workspace = workspaces.in_folder(engine, OWNER, folder, create=True).workspace
        with engine.gate.write(OWNER, workspace) as writing:
            for number in range(records):
                is_fact, key = number < facts, str(number)
                text = " ".join(chance.choices(words, weights, k=10 if is_fact else 40)) + "." if number else RULE
                rule = FactDetail(FactKind.RULE, "shop", "states", "", confidence=0.9)
                detail = rule if is_fact else TurnDetail(key, "user", Voice.HUMAN)
                kind, label = (RecordKind.FACT, PROJECT) if is_fact else (RecordKind.TURN, personal(OWNER.actor))
                writing.add(Record(new_id(), kind, key, text, label, State.ACTIVE, "", (Period(1),), 0, detail))
        engine.settings.set("context.files", "agents,gemini", workspace.name)  # as `init` may leave it


def timed(command: list[str], payload: dict[str, str], environment: dict[str, str]) -> tuple[float, bytes]:
    started = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(payload).encode(), env=environment, capture_output=True, check=True)
    return time.perf_counter() - started, done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--facts", type=int, default=2000, help="how many of the records are facts; the rest are turns")
    parser.add_argument("--runs", type=int, default=60)
    options = parser.parse_args()
    worst = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        home, folder = Path(scratch, "store"), Path(scratch, "shop")
        subprocess.run(["git", "init", "-q", str(folder)], check=True)
        fill(home, folder, options.records, options.facts)
        # An installed package has its bytecode; a checkout may not.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        environment |= {"ROTULUS_HOME": str(home), "HOME": scratch, "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode"}
        hook = shlex.split(program.Program(program.installed(home).words).hook("codex").removesuffix(" || true"))
        print(f"{options.records:,} records, {options.facts:,} of them facts; median of {options.runs} runs")
        for name, prompt in PROMPTS.items():
            ours, bare = [], []
            for run in range(options.runs + 2):
                event = {"hook_event_name": "UserPromptSubmit", "session_id": f"{name}{run}", "cwd": str(folder)}
                seconds, reply = timed(hook, event | {"prompt": prompt}, environment)
                if (RULE.encode() in reply) != (name == "a match") or (home / "rotulus.log").exists():
                    sys.exit(f"The hook failed, or gave the wrong reply for {name}: {reply!r}")
                ours.append(seconds)
                bare.append(timed([sys.executable, "-c", "import json, sqlite3"], {}, environment)[0])
            hook_time, bare_time = statistics.median(ours[2:]), statistics.median(bare[2:])
            worst = max(worst, hook_time / bare_time)
            print(f"{name:<9} {hook_time * 1000:5.1f} ms / {bare_time * 1000:4.1f} ms = {hook_time / bare_time:.2f}")
    return int(worst > RATIO_MAX)


if __name__ == "__main__":
    sys.exit(main())
