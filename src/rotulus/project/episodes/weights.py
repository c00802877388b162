"""How likely a sentence is to carry a decision or a lesson: a logistic sum of weights, which `weights.json` holds.

It goes by who said it, where, its shape and a few cue words, so it serves in any language. The cues add to it in the
languages that they cover. bench/fit_quote_weights.py fits the weights.
"""

import json
import math
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rotulus.core.values.episodes import Role

WEIGHTS_FILE = Path(__file__).with_name("weights.json")


class Cue(NamedTuple):
    example: str
    phrases: tuple[str, ...]


def _cue(example: str, phrases: str) -> Cue:
    return Cue(example, tuple(phrase.strip() for phrase in phrases.split(",")))


CUES = {
    "reason": _cue(
        "We round half up because the bank does.",
        """because, since, otherwise, so that, that's why, which is why, the reason, to avoid, to prevent, to keep,
        due to, cause, causes, caused, causing, the issue is, the problem, the issue was, turns out, which means,
        this means, this meant, weil, damit, sonst, parce, sinon, porque, para que, perché, потому, чтобы, иначе,
        так как, из за, причина, проблема, тому що, щоб, 因为, 否则, 原因, ため, なので""",
    ),
    "constraint": _cue(
        "The id must never be reused.",
        """always, never, must, only, exactly, cannot, can't, don't, doesn't, won't, do not, does not, should not,
        shouldn't, isn't, is not, are not, no longer, require, requires, required, unless, except, has to, have to,
        immer, nie, nicht, muss, toujours, jamais, doit, siempre, nunca, debe, sempre, всегда, никогда, нельзя,
        должен, должна, должны, только, завжди, ніколи, 必须, 不要, 不能, 必ず, ないで""",
    ),
    "choice": _cue(
        "Use a counter instead of a log line.",
        """instead, rather than, prefer, prefers, wins, deliberately, intentionally, on purpose, by design, anstatt,
        statt, plutôt, au lieu, en vez, en lugar, вместо, замість, 而不是, 代わりに""",
    ),
    "conclusion": _cue(
        "Settled: the limit is 50.",
        """settled, agreed, decided, decision, recap, rule, policy, convention, root cause, from now on, amended,
        amendment, superseding, supersedes, going forward, решили, правило, 决定""",
    ),
    "standing": _cue(
        "Sign the tag every time.",
        """always, never, every time, whenever, from now on, in future, in the future, going forward, next time, immer,
        nie, toujours, jamais, siempre, nunca, sempre, всегда, никогда, завжди, ніколи""",
    ),
    # The rest tie a sentence to the moment at which it was said.
    "next step": _cue(
        "Let me read the tests.",
        "let me, let's, i'll, i will, i'm, i need, i can, i now, i've got, i see, would you, want me",
    ),
    "status": _cue(
        "All tests pass.",
        """tests pass, tests passed, tests passing, checks pass, all pass, all tests, lint clean, is clean, are clean,
        typecheck passes, build passes, build succeeds, green, committed, pushed, done, here's""",
    ),
    "present state": _cue("It still fails.", "currently, current state, still, already, right now, pre existing, yet"),
    "doubt": _cue(
        "It might be the cache.", "maybe, might, could, probably, likely, perhaps, seem, seems, i think, if you"
    ),
    "address": _cue("Your branch is behind.", "you, your, you're"),
    "first person": _cue("I moved the file.", "i"),
}
_WORDS = re.compile(r"[\w']+")
_DIGIT = re.compile(r"\d")
_UNSPACED = 0x2E80  # scripts from here on have no spaces between words


@cache
def _phrases() -> tuple[dict[str, list[tuple[str, str]]], list[tuple[str, str]]]:
    """Each phrase with its cue's name: by its first word, and apart those in scripts without spaces."""
    by_word: dict[str, list[tuple[str, str]]] = {}
    unspaced = []
    for name, cue in CUES.items():
        for phrase in cue.phrases:
            if ord(phrase[0]) >= _UNSPACED:
                unspaced.append((phrase, name))
            else:
                by_word.setdefault(phrase.split()[0], []).append((f" {phrase} ", name))
    return by_word, unspaced


def cues_in(sentence: str) -> set[str]:
    by_word, unspaced = _phrases()
    words = _WORDS.findall(sentence.lower())
    spaced = f" {' '.join(words)} "
    found = {name for word in by_word.keys() & words for phrase, name in by_word[word] if phrase in spaced}
    return found if sentence.isascii() else found | {name for phrase, name in unspaced if phrase in sentence}


def is_standing(sentence: str) -> bool:
    """Whether it says that it holds beyond the task at hand."""
    return "standing" in cues_in(sentence) and not sentence.endswith(("?", "？"))


def features(sentence: str, role: Role, place: Sequence[str], terms: int, taken_up: float) -> list[str]:
    """What can be seen in any language. `taken_up` is the share of its terms that the other side used too."""
    shapes = {
        "question": sentence.rstrip("\"')").endswith(("?", "？")),
        "lead-in": sentence.endswith((":", "：")),
        "unfinished": sentence[-1:].isalnum() or sentence.endswith("`"),
        "code": "`" in sentence,
        "mostly code": sum(map(len, sentence.split("`")[1::2])) > len(sentence) / 2,
        "number": bool(_DIGIT.search(sentence)),
    }
    found = [f"role {role}", *(f"{role} {name}" for name in place), *(name for name in shapes if shapes[name])]
    found += [f"terms {size}" for size in (3, 5, 8, 12, 18) if terms >= size]
    found += [f"taken up {share}" for share in (0.3, 0.6) if taken_up >= share]
    return ["bias", *found, *(f"cue {name}" for name in sorted(cues_in(sentence)))]


def weight(seen: Sequence[str]) -> float:
    """`seen` are a sentence's `features`."""
    total = sum(_weights().get(name, 0.0) for name in seen)
    return round(1 / (1 + math.exp(-total)), 2)


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))
