"""Replays a real project in order of time, and writes what the hooks would have told its agent.

    python bench/replay.py CLONE OUTPUT [--conversations 60] [--sample 35]
    python bench/replay.py --score GRADES...

CLONE is a repository with its transcripts: Entire's refs, or SpecStory's folder. Each conversation meets only the
conversations that had ended and the commits that had been made when it began. Its prompts, files, commands and
failures go through the hooks' own handlers.

OUTPUT gets a random sample of the injections, each with what the agent was doing, for a reader to grade. A grades
file is a JSON object with "helps", "neutral" or "misleads" for each injection's number. Scoring exits with 1 unless
seven in ten help and none misleads.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rotulus.core import workspaces
from rotulus.core.engine import AGENT, OWNER, Engine
from rotulus.core.text import screen
from rotulus.core.values.steps import Action, Step, Voice
from rotulus.core.values.time import SECOND, iso
from rotulus.facts import rechecks
from rotulus.facts.code.checkout import Checkout
from rotulus.project.context import publish
from rotulus.project.delivery import lookups, service
from rotulus.project.delivery.event import COMMAND, ERROR, FILE, PROMPT, Event
from rotulus.project.delivery.log import Log
from rotulus.project.episodes import update as episodes
from rotulus.project.episodes.paths import Paths
from rotulus.project.hooks import handlers
from rotulus.project.transcripts import discovery, ingest
from rotulus.project.transcripts.reader import Transcript

HELPFUL_SHARE_MIN = 0.7


class Conversation(NamedTuple):
    transcript: Transcript
    steps: list[Step]


def git(folder: Path, *words: str) -> str:
    return subprocess.run(["git", "-C", folder, *words], capture_output=True, text=True, check=False).stdout.strip()


def conversations(clone: Path) -> list[Conversation]:
    found = []
    for transcript in discovery.discover([clone], lambda reason: None):
        steps = [step for step in discovery.read(transcript, 0, lambda reason: None) if not step.subagent]
        if any(step.voice in (Voice.HUMAN, Voice.PLAN) for step in steps):
            found.append(Conversation(transcript, steps))
    return sorted(found, key=lambda conversation: conversation.steps[0].at)


def events(steps: Sequence[Step], root: Path) -> Iterator[tuple[Step, Event]]:
    paths = Paths(git(root, "ls-files").splitlines())
    for step in steps:
        call, name = step.call, step.conversation
        if step.voice in (Voice.HUMAN, Voice.PLAN):
            yield step, Event(PROMPT, name, text=step.text)
        elif call and call.action is Action.SHELL:
            yield step, Event(COMMAND, name, command=call.command)
            if call.failed:
                yield step, Event(ERROR, name, command=call.command, text=step.text)
        elif call and (files := tuple(filter(None, (paths.edited(path, step.folder) for path in call.paths)))):
            yield step, Event(FILE, name, paths=files, edits=call.action is Action.EDIT)


def described(steps: Sequence[Step], step: Step, event: Event, told: str) -> str:
    """The injection, with the task before it and what came of the task."""
    index = steps.index(step)
    prompts = [one.text for one in steps[: index + 1] if one.voice in (Voice.HUMAN, Voice.PLAN)]
    end = next((n for n in range(index + 1, len(steps)) if steps[n].voice is Voice.HUMAN), len(steps))
    reply = next((one.text for one in reversed(steps[index:end]) if one.voice is Voice.AGENT), "")
    action = " ".join([*event.paths, step.call.command[:200] if step.call else ""])
    parts = {
        "Day": iso(step.at)[:10],
        "The conversation began with": prompts[0][:300] if len(prompts) > 1 else "",
        "The user's latest prompt": prompts[-1][:700] if prompts else "",
        "Moment": f"{event.moment} {action}",
        "Error": event.text[-300:] if event.moment == ERROR else "",
        "The agent, without it, ended by saying": reply[:400],
    }
    lines = (f"{name}: {' '.join(screen.text(text).split())}" for name, text in parts.items() if text)
    return "\n".join([*lines, told])


def answered(engine: Engine, project: workspaces.Project, event: Event) -> str:
    home = str(engine.home)
    if event.moment != PROMPT and not lookups.may_be_answered(home, event, Log(home, event.conversation)):
        return ""
    return service.answer(engine, AGENT, project, event)


def replay(clone: Path, limit: int, scratch: Path) -> tuple[list[str], Counter[str]]:
    root, head = scratch / clone.name, git(clone, "rev-parse", "HEAD")
    git(scratch, "init", "-q", str(root))
    (root / ".git/objects/info/alternates").write_text(git(clone, "rev-parse", "--absolute-git-dir") + "/objects\n")
    told, counts, waiting = list[str](), Counter[str](), list[Conversation]()
    with Engine.open(scratch / "store") as engine:
        project = workspaces.in_folder(engine, OWNER, root, create=True)
        for conversation in conversations(clone)[:limit]:
            began = conversation.steps[0].at
            if commit := git(clone, "rev-list", "-1", "--first-parent", f"--before={began // SECOND}", head):
                git(root, "checkout", "-q", "-f", "--detach", commit)
            ended = [one.transcript for one in waiting if one.steps[-1].at < began]
            waiting = [*(one for one in waiting if one.transcript not in ended), conversation]
            ingest.read(engine, OWNER, project, ended, Checkout(root), ingest.Tally())
            rechecks.recheck(engine, OWNER, project.workspace, Checkout(root))
            episodes.update(engine, OWNER, project)
            publish.write(engine, OWNER, project)
            handlers.at_start(str(engine.home), str(root), "codex", conversation.steps[0].conversation, "startup")
            for step, event in events(conversation.steps, root):
                answer = answered(engine, project, event)
                counts.update({event.moment: 1, f"{event.moment} answered": bool(answer)})
                told += [described(conversation.steps, step, event, answer)] if answer else []
    return told, counts


def score(files: Sequence[Path]) -> int:
    grades = Counter(grade for file in files for grade in json.loads(file.read_text(encoding="utf-8")).values())
    print(f"{grades['helps']} of {grades.total()} help, {grades['misleads']} mislead")
    return int(grades["helps"] < HELPFUL_SHARE_MIN * grades.total() or grades["misleads"] > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--score", action="store_true")
    parser.add_argument("--conversations", type=int, default=60)
    parser.add_argument("--sample", type=int, default=35)
    options = parser.parse_args()
    if options.score:
        return score(options.paths)
    clone, output = options.paths
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"HOME": scratch, "ROTULUS_EMBEDDINGS": "off"}
        told, counts = replay(clone.resolve(), options.conversations, Path(scratch).resolve())
    chosen = sorted(random.Random(1).sample(range(len(told)), min(options.sample, len(told))))
    output.write_text("".join(f"### {number}\n{told[number]}\n\n" for number in chosen), encoding="utf-8")
    print(", ".join(f"{m}: {counts[f'{m} answered']} of {counts[m]} answered" for m in (PROMPT, FILE, COMMAND, ERROR)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
