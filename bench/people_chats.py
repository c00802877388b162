"""What a chat product's model is told of its user: `python bench/people_chats.py CASES [--filler LOCOMO] [--misses]`.

CASES is JSON: {"cases": [{"chats": [[{"role", "text"}]], "true": [], "false": [], "ask": "", "needs": ""}]}. Each is
a user. `true` patterns should match a current memory, `false` ones none, and `needs` the block for the message `ask`.
With --filler, each user also has unrelated turns from LoCoMo's file, half before their own chats and half after.
A provider's ROTULUS_ variables apply.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from rotulus import Memory, Turn
from rotulus.interfaces.api.memories import get_injection
from rotulus.search import embedding

START = datetime(2026, 1, 5, 12, tzinfo=UTC)
BLOCK_BYTES = 2000


def filler_chats(path, turns):
    """For each of the file's conversations, its first turns as chats. One speaker is the user."""
    for sample in json.loads(path.read_text(encoding="utf-8")):
        sessions, chats, left = sample["conversation"], [], turns
        for name in (name for name in sessions if re.fullmatch(r"session_\d+", name)):
            roles = {sessions["speaker_a"]: "user", sessions["speaker_b"]: "assistant"}
            chats.append([{"role": roles[turn["speaker"]], "text": turn["text"]} for turn in sessions[name][:left]])
            left -= len(chats[-1])
        if not left:
            yield list(filter(None, chats))


def remember_vectors(memory):
    """Users share their filler, so each text is embedded once."""
    if (model := embedding.embedder(memory._target.engine, download=True)) is None:
        return
    embed, known = model.embed, {}

    def embed_once(texts, *, query=False):
        if query:
            return embed(texts, query=True)
        new = [text for text in texts if text not in known]
        known.update(zip(new, embed(new) if new else (), strict=True))
        return np.array([known[text] for text in texts])

    model.embed = embed_once


def fill(memory, chats):
    for day, chat in enumerate(chats):
        times = (START + timedelta(days=day, minutes=minute) for minute in range(len(chat)))
        turns = [Turn(id=str(at), speaker=t["role"], text=t["text"], at=at) for t, at in zip(chat, times, strict=True)]
        memory.add_conversation(f"chat-{day}", turns)
    memory.settle()


def score(memory, case, show):
    held = [one.text for one in memory.memories()]
    block = get_injection(memory._target, query=case["ask"]).block if case["ask"] else ""
    missed = [pattern for pattern in case["true"] if not any(re.search(pattern, text, re.I) for text in held)]
    wrong = [text for pattern in case["false"] for text in [t for t in held if re.search(pattern, t, re.I)][:1]]
    told = bool(case["needs"] and re.search(case["needs"], block, re.I) and len(block.encode()) <= BLOCK_BYTES)
    if show and (wrong or (case["needs"] and not told)):
        print(f"--- {[turn['text'] for chat in case['chats'] for turn in chat]}\nwrong: {wrong}")
        print("" if told else f"not told, for {case['ask']!r}:\n{block}")
    counts = {"true": len(case["true"]), "learned": len(case["true"]) - len(missed), "false": len(case["false"])}
    return counts | {"wrong": len(wrong), "asked": int(bool(case["needs"])), "told": int(told)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("--filler", type=Path, help="LoCoMo's JSON file")
    parser.add_argument("--turns", type=int, default=500, help="of filler, for each user")
    parser.add_argument("--home", help="a store to fill and keep; one that is filled is only asked")
    parser.add_argument("--misses", action="store_true", help="show each wrong memory, and each block that fell short")
    given, total = parser.parse_args(), Counter()
    fillers = list(filler_chats(given.filler, given.turns)) if given.filler else [[]]
    with tempfile.TemporaryDirectory() as home, Memory.open(given.home or home, workspace="bench") as store:
        remember_vectors(store)
        for number, case in enumerate(json.loads(given.cases.read_text(encoding="utf-8"))["cases"]):
            memory, filler = store.in_workspace(f"user-{number}"), fillers[number % len(fillers)]
            if not memory.search(case["chats"][0][0]["text"], limit=1):
                fill(memory, [*filler[: len(filler) // 2], *case["chats"], *filler[len(filler) // 2 :]])
            total.update(score(memory, case, given.misses))
    print("learned {learned} of {true}; false and held {wrong} of {false}; told {told} of {asked}".format_map(total))


if __name__ == "__main__":
    main()
