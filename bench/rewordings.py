"""How often a rejected fact stays out when it is reworded: `python bench/rewordings.py [--misses]`."""

import argparse
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from rotulus import Memory, RotulusError

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["cases"]


def is_barred(memory: Memory, text: str) -> bool:
    try:
        memory.remember(text)
    except RotulusError as error:
        if error.code != "refused":
            raise
        return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="list those among the cases for tuning")
    misses, counts = parser.parse_args().misses, {"tuning": Counter[str](), "held out": Counter[str]()}
    with tempfile.TemporaryDirectory() as home, Memory.open(home, workspace="bench") as store:
        for number, (fact, *others) in enumerate(CASES):
            part = "held out" if number % 2 else "tuning"
            for place, text in enumerate(others):
                memory = store.in_workspace(f"{number} {place}")
                memory.reject(memory.remember(fact).id)
                kind, barred = "rewordings" if place < 2 else "others", is_barred(memory, text)
                counts[part].update({kind: 1, f"{kind} barred": barred})
                if misses and part == "tuning" and barred != (place < 2):
                    print(f"{'barred' if barred else 'let in'}: {text}  [{fact}]")
    for part, n in counts.items():
        print(f"{part}: barred {n['rewordings barred']} of {n['rewordings']} rewordings", end=" ")
        print(f"and {n['others barred']} of {n['others']} other facts")


if __name__ == "__main__":
    main()
