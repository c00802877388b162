"""Each hook as a whole process, against a bare start of Python. It exits with 1 if a ratio misses its target.

    python bench/hooks.py [--conversations 190] [--runs 40] [--against OTHER/bin/rotulus] [--keep DIR]

`crystallize` fills the store from made-up transcripts, whose words are as unevenly frequent as in prose; 190 of them
give about 10,000 records. Two guards are set. Runs alternate with the baseline's, so that both meet the same load, and
the targets are judged by processor time. `--against` also times another version's prompt hook, on the same transcripts.
"""

import argparse
import itertools
import json
import os
import random
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

SILENT_TOOL_MAX, TOOL_MAX, PROMPT_MAX = 1.75, 3.0, 3.5
COMMON = (
    "test file build code error run change function type config server user request data commit branch api cache"
    " module package query table script update check fix add remove handler client"
)
RULE = "Always verify refund webhooks with the signing key before the payload is parsed."
DECISION = "We decided to round invoice totals half to even in ledger_totals.py, because the auditors require it."
ERROR = "error: linker zigcc not found in the toolchain"
FILES = 200
TRANSCRIPTS = ".claude/projects/shop"  # in the scratch home folder


class Case(NamedTuple):
    name: str
    event: dict[str, Any]
    expected: str  # in the reply; empty if there is to be none
    ratio_max: float | None


class Transcript:
    """In Claude Code's format."""

    def __init__(self, folder: Path, project: Path, day: int) -> None:
        self.session, self.project = str(uuid.UUID(int=day)), project
        self.path, self.clock = (
            folder / f"{self.session}.jsonl",
            datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=day * 6),
        )

    def say(self, role: str, content: object) -> None:
        self.clock += timedelta(seconds=30)
        record: dict[str, object] = {
            "type": role,
            "uuid": str(uuid.uuid4()),
            "sessionId": self.session,
            "cwd": str(self.project),
        }
        record["isSidechain"] = False
        message = {"timestamp": self.clock.isoformat(), "message": {"role": role, "content": content}}
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(record | message), file=file)

    def reply(self, text: str) -> None:
        self.say("assistant", [{"type": "text", "text": text}])

    def tool(self, name: str, arguments: dict[str, str], output: str = "ok", failed: bool = False) -> None:
        call = f"toolu_{uuid.uuid4().hex}"
        self.say("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}])
        self.say("user", [{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}])


class Author:
    """Makes up conversations about a project's files."""

    def __init__(self, project: Path) -> None:
        self._project, self._chance = project, random.Random(1)
        syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
        self._words = COMMON.split() + ["".join(self._chance.choices(syllables, k=3)) for _ in range(8000)]
        self._weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(self._words))))
        self.files = [f"src/{word}_module.py" for word in self._words[100 : 100 + FILES]]

    def prose(self, count: int) -> str:
        return " ".join(self._chance.choices(self._words, cum_weights=self._weights, k=count))

    def converse(self, folder: Path, day: int) -> None:
        said, prose, chance = Transcript(folder, self._project, day), self.prose, self._chance
        chance.seed(day)
        for _ in range(4):
            subject, path = prose(3), str(self._project / chance.choice(self.files))
            for _ in range(3):
                said.say("user", f"Please change {subject} so that {prose(20)}.")
                said.tool("Edit", {"file_path": path, "old_string": "a", "new_string": "b"})
                said.reply(f"I chose {subject} {prose(8)} instead of {prose(4)}, because {prose(10)}. Now {prose(20)}.")
            said.say("user", f"Always {prose(2)} {' '.join(chance.choices(self._words[50:], k=6))}.")
            said.clock += timedelta(hours=2)


def write_history(project: Path, folder: Path, conversations: int) -> None:
    author = Author(project)
    (project / "src").mkdir(parents=True)
    for name in (*author.files, "src/ledger_totals.py", "src/untouched.py"):
        (project / name).write_text("VALUE = 1\n")
    git = ["git", "-C", str(project), "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    for step in (["init", "-q", "-b", "work"], ["add", "-A"], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], check=True)
    folder.mkdir(parents=True)
    for day in range(conversations):
        author.converse(folder, day)
    said = Transcript(folder, project, conversations)
    said.say("user", DECISION)
    said.tool("Edit", {"file_path": str(project / "src/ledger_totals.py"), "old_string": "a", "new_string": "b"})
    said.tool("Bash", {"command": "cargo build --release"}, f"Exit code 1\n{ERROR}", failed=True)
    said.reply("The build failed because the linker zigcc is only in the nix shell, so I will build in that.")
    said.tool("Bash", {"command": "nix develop -c cargo build --release"})
    said.reply("Invoice totals now round half to even, instead of half up, because the auditors require it.")


def cases(project: Path) -> list[Case]:
    def tool(event: str, name: str, arguments: dict[str, str], **more: object) -> dict[str, Any]:
        return {"hook_event_name": event, "tool_name": name, "tool_input": arguments, **more}

    def prompt(text: str) -> dict[str, Any]:
        return {"hook_event_name": "UserPromptSubmit", "prompt": text}

    plain, decided = ({"file_path": str(project / f"src/{name}.py")} for name in ("untouched", "ledger_totals"))
    piped, passed = {"command": "make lint 2>&1 | tail"}, {"stdout": "All checks passed.\n" * 50}
    failure = tool("PostToolUseFailure", "Bash", {"command": "make kiosk"}, error=ERROR)
    idle = "Can you fix the failing test in the config module and then update the build script for the server?"
    report = f"Invoice totals are off by a cent; should ledger_totals.py round half up? {idle}"
    return [
        Case("Reading a file, nothing", tool("PreToolUse", "Read", plain), "", SILENT_TOOL_MAX),
        Case("Before a command, nothing", tool("PreToolUse", "Bash", piped), "", SILENT_TOOL_MAX),
        Case("After a command, nothing", tool("PostToolUse", "Bash", piped, tool_response=passed), "", SILENT_TOOL_MAX),
        Case("A new error, nothing", failure | {"error": "error: quota overrun at upstream"}, "", SILENT_TOOL_MAX),
        Case("Editing a file, an episode", tool("PreToolUse", "Edit", decided), "half to even", TOOL_MAX),
        Case(
            "A command, its pitfall", tool("PreToolUse", "Bash", {"command": "cargo build --release"}), "nix", TOOL_MAX
        ),
        Case("A known error", failure, "nix", TOOL_MAX),
        Case("A guard", tool("PreToolUse", "Bash", {"command": "git push origin main"}), '"ask"', TOOL_MAX),
        Case("A prompt, nothing", prompt(idle), "", PROMPT_MAX),
        Case("A prompt, a fact", prompt("How are refund webhooks verified?"), "signing key", PROMPT_MAX),
        Case("A prompt, an episode", prompt(report), "half to even", PROMPT_MAX),
        Case("A session's digest", {"hook_event_name": "SessionStart", "source": "resume"}, "short answers", None),
        Case("A subagent's digest", {"hook_event_name": "SubagentStart", "agent_id": "a"}, "short answers", None),
    ]


class Installation:
    def __init__(self, program: str, scratch: Path, name: str) -> None:
        self.program, self.project, self.home = program, scratch / "shop", scratch / name
        self.environment = {name: os.environ[name] for name in ("PATH", "LANG", "SYSTEMROOT") if name in os.environ}
        self.environment |= {"ROTULUS_HOME": str(self.home), "HOME": str(scratch), "ROTULUS_EMBEDDINGS": "off"}
        self.environment["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
        if not self.home.exists():
            self.run("crystallize")
            self.run("remember", RULE)
            self.run("remember", "--personal", "I prefer short answers.")

    def run(self, *words: str) -> None:
        subprocess.run([self.program, *words], cwd=self.project, env=self.environment, capture_output=True, check=True)

    def records(self) -> str:
        with closing(sqlite3.connect(self.home / "rotulus.db")) as store:
            counts = store.execute("SELECT kind, count(*) FROM records GROUP BY kind").fetchall()
        return ", ".join(f"{count:,} {kind}s" for kind, count in counts)

    def hook(self, case: Case) -> tuple[float, float, str]:
        event = case.event | {"session_id": str(uuid.uuid4()), "cwd": str(self.project)}
        return self.timed([self.program, "hook", "run", "--agent", "claude-code"], json.dumps(event))

    def timed(self, command: list[str], given: str = "") -> tuple[float, float, str]:
        """Seconds of processor time and on the clock, and the output."""
        used, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        done = subprocess.run(command, input=given, env=self.environment, capture_output=True, check=True, text=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used, time.perf_counter() - started, done.stdout


def measure(case: Case, ours: Installation, other: Installation | None, runs: int) -> bool:
    """Prints its row, and tells whether it meets its target."""
    hook, bare, others = [], [], []
    for _ in range(runs + 2):
        hook.append(ours.hook(case))
        bare.append(ours.timed([sys.executable, "-c", "import json, sqlite3"]))
        if other and "prompt" in case.event:
            others.append(other.hook(case))
        reply = hook[-1][2]
        if case.expected not in reply or (reply and not case.expected) or (ours.home / "rotulus.log").exists():
            sys.exit(f"{case.name}: the hook failed, or gave the wrong reply: {reply!r}")

    def ratios(timings: list[tuple[float, float, str]]) -> list[float]:
        medians = [
            [statistics.median(float(one[part]) for one in some[2:]) for part in (0, 1)] for some in (timings, bare)
        ]
        return [own / base for own, base in zip(*medians, strict=True)]

    processor, clock = ratios(hook)
    holds = case.ratio_max is None or processor <= case.ratio_max
    row = f"{case.name:<28} {processor:9.2f} {clock:6.2f} {case.ratio_max or '':>7}"
    print(row + ("" if holds else "  missed") + (f"  the other version: {ratios(others)[0]:.2f}" if others else ""))
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=190)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--against", metavar="PROGRAM", help="another version's `rotulus`")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="fill the stores here, or use those that are here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        if not (scratch / "shop").exists():
            write_history(scratch / "shop", scratch / TRANSCRIPTS, options.conversations)
        ours = Installation(shutil.which("rotulus", path=sysconfig.get_path("scripts")) or "rotulus", scratch, "store")
        ours.run("guard", "add", "Never push to main.")
        ours.run("guard", "add", "Never edit `vendor/`.")
        other = Installation(options.against, scratch, "other") if options.against else None
        print(f"{ours.records()}; ratios of the medians of {options.runs} runs")
        if other:
            print(f"The other version has {other.records()}")
        print(f"{'':<28} processor  clock  target")
        return int(not all([measure(case, ours, other, options.runs) for case in cases(ours.project)]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
