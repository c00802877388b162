"""How many made-up secrets redaction misses, and what it takes out of real transcripts.

python bench/redaction.py GITLEAKS.toml BETTERLEAKS.toml TRANSCRIPTS [--show]

The formats are those of two scanners' rules (in `config/` of their repositories), each filled with random characters.
No rule names those that only the second has. A secret is missed if 8 of its random characters in a row are left.
--show lists the first's formats that have misses, and every value that is taken out of the transcripts.
"""

import random
import re
import string
import sys
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from rotulus.core.text import secrets
from rotulus.project.transcripts import calls, discovery, recorder

TRIES = 5
LEFT_CHARS = 8
BARE = ["{}", "try {} instead.", '["{}"]', "tool run {} --fast", "Error: {} was rejected", "用{}登录"]
NAMED = ["{N}_API_KEY={}", "export {N}_TOKEN='{}'", '"{n}_secret": "{}",', "{n}:\n  apiKey: {}\n", "my {n} key is {}"]
NAMED += ['{n}Key = "{}"', "{N}_SECRET_KEY: {}", "curl -H 'Authorization: Bearer {}'", "{n} login --token {}"]
# These stand for a kind of place, a whole file or a public name, and for no format of secret.
NO_FORMAT = re.compile(r"generic|curl|^private-key|pkcs12|kubernetes|nuget|tf-password|client-id|-id$|pub-key|public")
# Whole addresses, whose random host and account names count as missed although the secret in them is gone.
WITH_HOST = re.compile(r"connection-string|webhook")
_CLASSES = {"CATEGORY_DIGIT": string.digits, "CATEGORY_WORD": string.ascii_letters + string.digits + "_"}


class Format(NamedTuple):
    id: str
    tree: Any
    needs_name: bool  # gitleaks, too, finds it only beside its vendor's name


def formats(file: Path) -> Iterator[Format]:
    for rule in tomllib.loads(file.read_text(encoding="utf-8"))["rules"]:
        if "regex" in rule and not rule.get("skipReport") and not NO_FORMAT.search(rule["id"]):
            pattern = rule["regex"].replace("(?i)", "").replace("[[:alnum:]]", "[a-zA-Z0-9]").replace(r"\z", "$")
            with warnings.catch_warnings(action="ignore"):
                tree = _parser.parse(pattern)
            groups = [value[3] for kind, value in tree if kind.name == "SUBPATTERN" and value[0]]
            needs_name = "]{0,3}(?:=" in pattern
            yield Format(rule["id"], groups[-1] if groups and (needs_name or len(groups) == 1) else tree, needs_name)


def made_up(tree: Any, chance: random.Random) -> Iterator[tuple[str, bool]]:
    """Each character, and whether it is random. A rule that ignores case gets what its pattern spells."""
    for kind, value in tree:
        if kind.name == "LITERAL":
            yield chr(value), False
        elif kind.name == "NOT_LITERAL":
            yield chance.choice(string.ascii_letters + string.digits), True
        elif kind.name == "ANY":
            yield ".", False
        elif kind.name == "IN":
            yield (character := chance.choice(_alphabet(value))), not character.isspace()
        elif kind.name == "SUBPATTERN":
            yield from made_up(value[3], chance)
        elif kind.name == "BRANCH":
            yield from made_up(chance.choice(value[1]), chance)
        elif kind.name.endswith("_REPEAT"):
            least, most, inner = value
            for _ in range(chance.randint(least, most) if most < 300 else max(least, 24)):
                yield from made_up(inner, chance)


def _alphabet(members: Any) -> str:
    if members[0][0].name == "NEGATE":
        return "".join(sorted(set(string.ascii_letters + string.digits) - set(_alphabet(members[1:])))) or " "
    spelled = "".join(
        chr(value) if kind.name == "LITERAL"
        else "".join(map(chr, range(value[0], value[1] + 1))) if kind.name == "RANGE"
        else _CLASSES.get(getattr(value, "name", ""), "")
        for kind, value in members
    )  # fmt: skip
    return "".join(dict.fromkeys(spelled)).translate(str.maketrans("", "", "=\\\"'`")) or " "


def is_missed(format: Format, place: str, seed: int) -> bool:
    characters = list(made_up(format.tree, random.Random(f"{format.id} {place} {seed}")))
    value, vendor = "".join(character for character, _ in characters).strip(), format.id.partition("-")[0]
    left = secrets.redact(place.format(value, n=vendor, N=vendor.upper()))
    chosen = "".join(character if is_random else "\0" for character, is_random in characters)
    runs = (chosen[start : start + LEFT_CHARS] for start in range(len(chosen) - LEFT_CHARS + 1))
    return any(run in left for run in runs)


def is_like_a_hash(format: Format) -> bool:
    """Whether it is only a hexadecimal number or a UUID, which only a name tells from a hash or an id."""
    value = "".join(character for character, _ in made_up(format.tree, random.Random(0))).strip()
    return re.fullmatch(r"(?:0x)?[0-9a-f-]+", value, re.I) is not None


def misses(name: str, every: list[Format], show: bool) -> None:
    bare = [format for format in every if not format.needs_name]
    unlike_hashes = [format for format in bare if not (is_like_a_hash(format) or WITH_HOST.search(format.id))]
    for setting, places, chosen in (
        ("named", NAMED, every),
        ("bare", BARE, bare),
        ("bare, less hashes and addresses", BARE, unlike_hashes),
    ):
        missed, tried = 0, len(chosen) * len(places) * TRIES
        for format in chosen:
            lost = [place for place in places for seed in range(TRIES) if is_missed(format, place, seed)]
            missed += len(lost)
            if show and lost:
                example = "".join(character for character, _ in made_up(format.tree, random.Random(0)))
                print(f"{format.id} {example[:70]!r} {dict(Counter(lost))}")
        print(f"{name}, {setting}: {len(chosen)} formats, {missed} of {tried} missed ({missed / tried:.1%})")


def alarms(folder: Path, show: bool) -> None:
    calls.OUTPUT_CHARS_MAX, recorder._QUIET = sys.maxsize, ()  # whole outputs and files, where most alarms would be
    found, size, taken = discovery.in_paths([folder], lambda reason: None), 0, dict[bytes, bytes]()
    for step in (step for transcript in found for step in discovery.read(transcript, 0, lambda reason: None)):
        data = f"{step.call.command if step.call else ''}\n{step.text}".encode()
        size += len(data)
        taken |= {data[start:end]: data[max(start - 50, 0) : start] for start, end in secrets._secrets(data)}
    for value, before in taken.items() if show else ():
        print(f"{before!r} -> {value[:80]!r}")
    print(f"{len(found)} transcripts, {size / 1e6:.1f} MB of text: {len(taken)} distinct values taken out")


if __name__ == "__main__":
    tuned = {format.id: format for format in formats(Path(sys.argv[1]))}
    misses("gitleaks", list(tuned.values()), "--show" in sys.argv)
    misses("only Betterleaks", [format for format in formats(Path(sys.argv[2])) if format.id not in tuned], False)
    alarms(Path(sys.argv[3]), "--show" in sys.argv)
