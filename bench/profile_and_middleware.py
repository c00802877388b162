"""What a profile and the middleware cost, in searches: `python bench/profile_and_middleware.py [--memories N]`.

All are timed in turn within one run, on one workspace. The model is a local server that answers at once, and what the
middleware adds is the median difference between a call with it and the same call without.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from openai import OpenAI

from rotulus import Memory, Turn, with_memory
from rotulus.integrations import saver

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.chat_apis import ChatServer

TARGETS = {"profile": 0.5, "middleware": 1.5}
KINDS = "green spicy old quiet Nordic wooden late tiny coastal modern sour folk wild baked rare urban".split()  # noqa: SIM905
THINGS = """tea curry films trains jazz chess maps bread gardens poetry cheese boats puzzles markets lamps birds soup
    novels bridges pottery cider radios tennis castles noodles lakes comics drums rugs caves"""
PLACES = """Porto Oslo Kyoto Lima Accra Leeds Pune Turin Quito Perth Ghent Split Hanoi Tartu Malmo Cork Basel Graz Lyon
    Bergen"""
FORMS = (
    "I like {} {} from {}.",
    "I collect {} {} from {}.",
    "I bought {} {} in {} last week.",
    "I hate {} {} in {}.",
    "I plan to photograph {} {} in {}.",
)
QUESTIONS = ("Which {} {} should I look for in {}?", "What do you know about {} {} and {}?", "Any {} {} near {}?")


def sentence(dice, forms):
    return dice.choice(forms).format(*map(dice.choice, (KINDS, THINGS.split(), PLACES.split())))


def fill(memory, count, dice):
    while (missing := count - len(memory.memories())) > 0:
        turns = [
            Turn(id=str(n), speaker="user", text=" ".join(sentence(dice, FORMS) for _ in range(5)))
            for n in range(missing // 5 + 1)
        ]
        memory.add_conversation(f"chat-{missing}", turns)
    memory.settle()


def timed(act, *arguments):
    started = time.perf_counter()
    act(*arguments)
    return (time.perf_counter() - started) * 1000


def measure(memory, rounds, dice):
    times = {"search": [], "profile": [], "middleware": []}
    with ChatServer() as api:
        plain = OpenAI(base_url=f"{api.url}/v1", api_key="none")
        wrapped = with_memory(plain, memory, strict=True)

        def call(client, said):
            client.chat.completions.create(model="m", messages=[{"role": "user", "content": said}])

        for _ in range(rounds):
            times["search"].append(timed(memory.search, sentence(dice, QUESTIONS)))
            times["profile"].append(timed(memory.profile))
            said = sentence(dice, QUESTIONS)
            times["middleware"].append(-timed(call, plain, said) + timed(call, wrapped, said))
            saver.of(memory).wait_for(memory, 60)  # as it would be while the user reads the answer
            memory.settle()
    if sum("Related to this message" in str(request) for request in api.requests) < rounds / 2:
        raise SystemExit("The middleware seldom found anything to add, so its time says little.")
    return {name: statistics.median(taken) for name, taken in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--home", help="a store to fill and keep, in place of a temporary one")
    given, dice = parser.parse_args(), random.Random(1)
    with tempfile.TemporaryDirectory() as home, Memory.open(given.home or home, workspace="bench") as memory:
        fill(memory, given.memories, dice)
        medians = measure(memory, given.rounds, dice)
    print(f"search      {medians['search']:6.2f} ms")
    for name, target in TARGETS.items():
        print(f"{name:<12}{medians[name]:6.2f} ms  {medians[name] / medians['search']:.2f} searches (at most {target})")
    return any(medians[name] > target * medians["search"] for name, target in TARGETS.items())


if __name__ == "__main__":
    sys.exit(main())
