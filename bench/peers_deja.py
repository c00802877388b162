"""Rotulus beside deja-vu, on finding a past conversation and on a hook's time.

python bench/peers_deja.py DEJA TASKS.json LOCOMO.json

DEJA is the program, built from github.com/vshulcz/deja-vu with `go build ./cmd/deja`. TASKS.json has `decoys`, a list
of conversations, and `tasks`, each with a `bug_report` and its `conversations`; a turn has a `role` and a `text`.
Both read the same Claude Code transcripts in a scratch home folder, and take turns, each call a whole process.
"""

import argparse
import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from statistics import mean, median

import locomo_data
from hooks import Transcript

from rotulus import Memory

PROGRAM = shutil.which("rotulus", path=sysconfig.get_path("scripts")) or "rotulus"
QUESTION_STEP = 8  # of LoCoMo's questions, one in so many is asked
Questions = list[tuple[str, set[str]]]  # each with the conversations that answer it


class Home:
    def __init__(self, folder: Path, deja: Path) -> None:
        self.project, self._deja, self._days = folder / "shop", str(deja), 0
        self._transcripts = folder / ".claude/projects" / str(self.project).replace("/", "-")
        self._transcripts.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", self.project], check=True)
        models = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "HF_HOME": models, "LANG": "C.UTF-8"}
        self._environment |= {"DEJA_EMBED": "off", "DEJA_EMBED_URL": "file:///unused"}
        self._environment["ROTULUS_HOME"] = str(folder / "store")

    def write(self, turns: Iterable[tuple[str, str]], at: datetime | None = None) -> str:
        self._days += 1
        said = Transcript(self._transcripts, self.project, self._days)
        said.clock = at or said.clock
        for role, text in turns:
            said.say(role, text if role == "user" else [{"type": "text", "text": text}])
        return said.session

    def run(self, *command: str, given: str = "") -> tuple[float, str]:
        started = time.perf_counter()
        done = subprocess.run(
            command, cwd=self.project, env=self._environment, input=given, capture_output=True, text=True, check=True
        )
        return time.perf_counter() - started, done.stdout

    def index(self) -> None:
        self.run(self._deja, "index")
        self.run(PROGRAM, "crystallize")
        with Memory.open(self._environment["ROTULUS_HOME"], project=self.project) as memory:
            memory.settle()

    def find(self, query: str) -> dict[str, tuple[float, list[str]]]:
        """For each system, its time and the conversations that it found, best first."""
        ours, hits = self.run(PROGRAM, "search", "--json", "--kind", "turn", "--limit", "30", "--", query)
        theirs, reply = self.run(self._deja, "search", "--json", "--", query)
        return {
            "Rotulus": (ours, list(dict.fromkeys(hit["conversation"] for hit in json.loads(hits)))),
            "deja-vu": (theirs, [hit["session"]["id"] for hit in json.loads(reply)["hits"] or ()]),
        }

    def hook(self, theirs: str, event: dict[str, object]) -> dict[str, tuple[float, str]]:
        payload = json.dumps(event | {"session_id": str(uuid.uuid4()), "cwd": str(self.project)})
        return {
            "Rotulus": self.run(PROGRAM, "hook", "run", "--agent", "claude-code", given=payload),
            "deja-vu": self.run(self._deja, theirs, given=payload),
        }


def ask(home: Home, questions: Questions, results: dict[str, list[tuple[float, bool, bool]]]) -> None:
    for query, right in questions:
        for system, (seconds, found) in home.find(query).items():
            results[system].append((seconds, bool(right & set(found[:1])), bool(right & set(found[:5]))))


def report(title: str, results: dict[str, list[tuple[float, bool, bool]]]) -> None:
    for system, rows in results.items():
        seconds, first, in_five = zip(*rows, strict=True)
        shares = f"first {mean(first):.2f}, in five {mean(in_five):.2f} of {len(rows)}"
        print(f"{title}, {system}: {shares}; {median(seconds) * 1000:.0f} ms")


def time_hooks(home: Home, prompts: Sequence[str]) -> None:
    edit = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": f"{home.project}/a.py"}}
    events: dict[str, list[dict[str, object]]] = {
        "hook-prompt": [{"hook_event_name": "UserPromptSubmit", "prompt": prompt} for prompt in prompts],
        "hook-tool": [dict(edit) for _ in prompts],
    }
    for theirs, some in events.items():
        runs = [home.hook(theirs, event) for event in some]
        for system in runs[0]:
            seconds, replies = zip(*(run[system] for run in runs), strict=True)
            spoke = sum(bool(reply.strip()) for reply in replies)
            print(f"{theirs}, {system}: {median(seconds) * 1000:.1f} ms; it replied to {spoke} of {len(runs)}")


def on_tasks(deja: Path, file: Path) -> None:
    data = json.loads(file.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        home, results = Home(Path(folder), deja), defaultdict[str, list[tuple[float, bool, bool]]](list)

        def write(turns: list[dict[str, str]]) -> str:
            return home.write((turn["role"], turn["text"]) for turn in turns)

        tasks = [task for task in data["tasks"] if task["conversations"]]
        questions = [(task["bug_report"], set(map(write, task["conversations"]))) for task in tasks]
        for decoy in data["decoys"]:
            write(decoy)
        home.index()
        ask(home, questions, results)
        report("Bug reports", results)
        time_hooks(home, [query for query, _ in questions])


def on_locomo(deja: Path, file: Path) -> None:
    """The first speaker is the user and the other the assistant, and each turn starts with its speaker's name."""
    results = defaultdict[str, list[tuple[float, bool, bool]]](list)
    for sample in locomo_data.load(file):
        with tempfile.TemporaryDirectory() as folder:
            home, session_of = Home(Path(folder), deja), {}
            for turns in sample.sessions.values():
                roles = ("user" if turn.speaker == turns[0].speaker else "assistant" for turn in turns)
                session = home.write(zip(roles, (f"{t.speaker}: {t.text}" for t in turns), strict=True), turns[0].at)
                session_of |= {turn.id: session for turn in turns}
            home.index()
            asked = sample.questions[::QUESTION_STEP]
            ask(home, [(one.text, {session_of[ref] for ref in one.evidence}) for one in asked], results)
    report("LoCoMo", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("deja", "tasks", "locomo"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    on_tasks(options.deja.resolve(), options.tasks)
    on_locomo(options.deja.resolve(), options.locomo)
