"""How well memories about a person are learned with no model: `python bench/people.py [PART] [--misses]`.

A case is a line: messages with ` | ` between them, `=>`, and labels with `; ` between them. A label gives the words
(or "phrases") that one current memory must hold, and may add @expires or @inferred. `?` marks one that is allowed and
not needed, and `-` words that no current memory may hold. A current memory that no label allows counts as wrong.
"""

import argparse
import os
import re
import shlex
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.time import SECOND, to_instant
from rotulus.core.views import Turn
from rotulus.people import conversations, memories

SET = Path(__file__).with_name("people_set")
SAID_AT = to_instant(datetime(2026, 5, 8, 12, tzinfo=UTC))  # a Friday


def cases(part):
    for line in (SET / f"{part}.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            said, _, labels = line.partition(" =>")
            yield said.split(" | "), [label.strip() for label in labels.split("; ") if label.strip()]


def meets(memory, label):
    marks = {"@expires": memory.expires is not None, "@inferred": memory.inferred}
    words = shlex.split(label.lstrip("?-"))
    return all(marks.get(word, bool(re.search(rf"(?<!\w){re.escape(word)}", memory.text, re.I))) for word in words)


def learned(engine, clock, name, messages):
    workspace = engine.gate.workspace(OWNER, name, create=True)
    for place, message in enumerate(messages):
        clock[0] = SAID_AT + place * SECOND
        spoken = re.fullmatch(r"(assistant|system|[A-Z][a-z]+): (.*)", message)
        speaker, text = spoken.groups() if spoken else ("user", message)
        conversations.add(engine, OWNER, workspace, "c", [Turn(id=str(place), speaker=speaker, text=text)], "workspace")
    return memories.list_memories(engine, OWNER, workspace, limit=100)[0]


def measure(part, show=lambda *_: None):
    tally, clock = Counter(), [SAID_AT]
    with tempfile.TemporaryDirectory() as home, Engine.open(Path(home), clock=lambda: clock[0], database="") as engine:
        for number, (messages, labels) in enumerate(cases(part)):
            found = learned(engine, clock, f"case-{number}", messages)
            needed, barred = ([one for one in labels if test(one[0])] for test in (str.isalnum, "-".__eq__))
            needed += [label for label in labels if label[0] == '"']
            allowed = [label for label in labels if label not in barred]
            missed = [label for label in needed if not any(meets(memory, label) for memory in found)]
            kept = [label for label in barred if any(meets(memory, label) for memory in found)]
            wrong = [memory for memory in found if not any(meets(memory, label) for label in allowed)]
            tally.update(cases=1, needed=len(needed), missed=len(missed), found=len(found), wrong=len(wrong))
            tally.update(updates=bool(barred), updated=bool(barred and not kept))
            tally.update(idle=not labels, quiet=not labels and not found)
            if missed or kept or wrong:
                show(messages, missed + kept, [memory.text for memory in found])
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", default="development", choices=[file.stem for file in SET.iterdir()])
    parser.add_argument("--misses", action="store_true", help="show each case that is not wholly right")
    given = parser.parse_args()
    os.environ["ROTULUS_EMBEDDINGS"] = "off"
    n = measure(given.part, print) if given.misses else measure(given.part)
    print(f"{given.part}: {n['cases']} cases")
    for name, right, of in (
        ("recall", n["needed"] - n["missed"], n["needed"]),
        ("precision", n["found"] - n["wrong"], n["found"]),
        ("outdated memory retired", n["updated"], n["updates"]),
        ("nothing learned from no fact", n["quiet"], n["idle"]),
    ):
        print(f"{name:<30}{right / of:.2f}  ({right} of {of})")


if __name__ == "__main__":
    main()
