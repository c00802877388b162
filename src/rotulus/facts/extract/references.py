"""The paths, symbols and scripts that a sentence names, and which of them it relies on."""

import re
from typing import NamedTuple

from rotulus.core.values.claims import Anchor, AnchorKind

ANCHORS_MAX = 4

_EXTENSIONS = (
    "py|pyi|ts|tsx|js|jsx|mjs|cjs|go|rs|java|kt|rb|php|cs|c|h|cpp|hpp|swift|sh|ps1|sql|css|scss|html|vue|svelte|md|mdx"
    "|json|jsonc|toml|yaml|yml|ini|cfg|conf|xml|txt|lock|mod|sum|work|proto|gradle|tf|ex|exs|dart|lua|svg|png|csv"
)
_TOKEN = re.compile(r"`([^`\n]{1,200})`|(?<![\w/.:~@$-])@?([\w.][\w./-]{0,200}[\w/])")
_PATH = re.compile(rf"(?:\./)?(?:[\w.@-]+/)*(?:[\w.-]+\.(?:{_EXTENSIONS})|Makefile|Dockerfile|justfile)")
_FOLDER = re.compile(r"(?:\./)?(?:[\w.@-]+/)+[\w.-]*")
_SYMBOL = re.compile(r"[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)*")
_COMPOUND = re.compile(r"[a-z]{2}[A-Z][A-Za-z]|[A-Za-z0-9]_[A-Za-z]")
_SETTING = re.compile(r"`([a-z]+(?:-[a-z]+)+)`")
_FRAMEWORK = re.compile(r"[A-Z][a-z]+\.js")
_SCRIPT = re.compile(r"\b(?:(?:npm|pnpm|yarn|bun) run|(?<=`)(?:make|just|task)) [A-Za-z](?:[\w:-]*\w)?")
_REFUSAL = re.compile(
    r"\b(?:never|not|no|don't|dont|avoid|instead of|rather than|without|stop(?:ped)?|removed?|dropp?(?:ed)?|deleted?"
    r"|abandoned|rejected|replac(?:e|ed|es|ing)|(?:moved|switched|migrated|renamed)(?: away)? from|formerly)\b"
    r"(?:(?!\b(?:with|to|because|since|but|so|until|unless)\b|[,;:—] ).){0,80}",
    re.I,
)


class Reference(NamedTuple):
    anchor: Anchor
    relied_on: bool  # False for what the sentence forbids, or says is gone


def references(text: str) -> list[Reference]:
    found = [(m.start(), Anchor(AnchorKind.SCRIPT, m[0])) for m in _SCRIPT.finditer(text)]
    for token in _TOKEN.finditer(text):
        words = token[1].split() if token[1] else [token[2]]
        if token[2] and token[2].isalpha() and token[2][1:].islower() and not token[2].endswith("file"):
            continue
        quoted = bool(token[1]) and len(words) == 1
        found += [(token.start(), anchor) for word in words if (anchor := _anchor(word, quoted))]
    refused = [range(*match.span()) for match in _REFUSAL.finditer(text)] if found else []
    relied: dict[Anchor, bool] = {}
    for position, anchor in found:
        relied[anchor] = relied.get(anchor, False) or not any(position in span for span in refused)
    return [Reference(*item) for item in relied.items()]


def setting_names(text: str) -> set[str]:
    """The quoted names with hyphens, such as `max-size`, that the sentence relies on."""
    refused = [range(*match.span()) for match in _REFUSAL.finditer(text)]
    return {found[1] for found in _SETTING.finditer(text) if not any(found.start() in span for span in refused)}


def anchors(text: str) -> tuple[Anchor, ...]:
    return tuple(reference.anchor for reference in references(text) if reference.relied_on)[:ANCHORS_MAX]


def _anchor(word: str, quoted: bool) -> Anchor | None:
    word = re.sub(r":\d[\d,:-]*$|\(.*", "", word).removeprefix("@")
    if _PATH.fullmatch(word):
        return None if _FRAMEWORK.fullmatch(word) else Anchor(AnchorKind.PATH, word.removeprefix("./"))
    if _FOLDER.fullmatch(word):
        plain = word.removeprefix("./").rstrip("/")
        is_folder = (quoted or word.endswith("/") or word.startswith(("./", "src/"))) and plain.strip("./")
        return Anchor(AnchorKind.PATH, plain) if is_folder else None
    if _SYMBOL.fullmatch(word) and _COMPOUND.search(word) and (quoted or _is_plainly_code(word)):
        return Anchor(AnchorKind.SYMBOL, word)
    return None


def _is_plainly_code(word: str) -> bool:
    """Without backticks, `GitHub` and `macOS` are ordinary words."""
    return "_" in word or (word[0].islower() and not word.endswith("OS"))
