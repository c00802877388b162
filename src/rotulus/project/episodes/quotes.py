"""Cutting turns and commit messages into quotes that can be read on their own, and choosing those that are kept."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rotulus.core.text.terms import GENERIC_TERMS, STOP_WORDS, terms
from rotulus.core.values.episodes import Quote, Role
from rotulus.facts.extract import looks_injected
from rotulus.facts.extract.prose import Passage
from rotulus.project.episodes import weights

QUOTES_MAX = 48
TEXT_CHARS_MAX = 7000
QUOTE_CHARS_MAX = 420  # sentences are joined up to this length; a single one can be longer
SYMBOLS_MAX = 30
_SHORT_CHARS = 45
_REFERS_BACK = re.compile(r"(?i)(?:this|that|these|those|it|they|so|but|otherwise|then|because|which|instead)\b")
_PATH = re.compile(r"(?<![\w./-])[\w./-]{0,200}\w\.[A-Za-z]\w{0,7}\b(?![(/])")
_SYMBOL = re.compile(r"\b(?:_?[A-Za-z][a-z0-9]*(?:_[A-Za-z0-9]+)+|[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+|[A-Z]+_\w+)\b")

FileFinder = Callable[[str], str]  # the project's file that a name in prose stands for, or nothing


@dataclass(eq=False)
class Draft:
    """A quote before its episode is put together."""

    text: str
    role: Role
    place: tuple[str, ...] = ()  # where it stands, as features for its weight
    file: str = ""
    weight: float = 0.0
    needs: "Draft | None" = None  # the question that it answers

    def __post_init__(self) -> None:
        self.features: list[str] = []
        self.terms = terms(self.text)
        self.content = set(self.terms) - STOP_WORDS - GENERIC_TERMS

    def weigh(self, others: Collection[str] = ()) -> None:
        """`others` are the terms that the other side of the conversation used."""
        taken_up = len(self.content.intersection(others)) / max(len(self.content), 1)
        place = (*self.place, "answer") if self.needs else self.place
        self.features = weights.features(self.text, self.role, place, len(self.content), taken_up)
        self.weight = weights.weight(self.features)


def joined(passages: Iterable[Passage]) -> Iterator[Passage]:
    """A sentence that is short, or that refers to the one before it, is joined with its neighbour, and so is a list."""
    held: Passage | None = None
    for passage in passages:
        if held and len(held.text) + len(passage.text) < QUOTE_CHARS_MAX and (glue := _glue(held, passage)):
            held = held._replace(text=f"{held.text}{glue}{passage.text}", end=passage.end)
            continue
        if held:
            yield held
        held = passage
    if held:
        yield held


def _glue(held: Passage, passage: Passage) -> str:
    """What stands between the two if they belong together, and nothing if they do not."""
    if passage.text.endswith(("?", "？")):  # "Shall I?" asks about the proposal before it
        return " " if held.paragraph == passage.paragraph and len(passage.text) < _SHORT_CHARS else ""
    if held.paragraph == passage.paragraph:
        depends = min(len(held.text), len(passage.text)) < _SHORT_CHARS or _REFERS_BACK.match(passage.text)
        return " " if depends else ""
    if passage.listed and passage.headings and held.text.rpartition(". ")[2].startswith(f"{passage.headings[-1]}:"):
        return " " if held.text.endswith((":", ".")) else "; "
    return ""


def drafts(passages: Iterable[Passage], role: Role, find_file: FileFinder, *place: str) -> list[Draft]:
    found = []
    for passage in joined(passages):
        names = (name for text in (passage.text, *reversed(passage.headings)) for name in _paths(text))
        file = next(filter(None, map(find_file, names)), "")
        found.append(Draft(passage.text, role, (*place, "listed") if passage.listed else place, file))
    return found


def _paths(text: str) -> list[str]:
    return _PATH.findall(text) if "." in text[:-1] else []


def best(found: Sequence[Draft], required: Iterable[Draft]) -> list[Draft]:
    """Those that are kept, in their order. Text that reads like an injected instruction is never among them."""
    kept, texts, chars = set[Draft](), set[str](), 0
    for draft in (*required, *sorted(found, key=lambda draft: -draft.weight)):
        if len(kept) >= QUOTES_MAX:
            break
        if draft.text in texts or chars + len(draft.text) > TEXT_CHARS_MAX:
            continue
        group = [draft, draft.needs] if draft.needs else [draft]
        if not any(looks_injected(one.text) for one in group):
            kept.update(group)
            texts.add(draft.text)
            chars += sum(len(one.text) for one in group)
    return [draft for draft in found if draft in kept]


def packed(kept: Sequence[Draft]) -> tuple[str, tuple[Quote, ...]]:
    """An episode's text, and the description of each of its lines."""
    quotes = tuple(Quote(draft.role, draft.weight, len(draft.terms), draft.file) for draft in kept)
    return "\n".join(draft.text for draft in kept), quotes


def symbols(kept: Sequence[Draft]) -> tuple[str, ...]:
    """The names from code in the quotes, those in the weightiest first."""
    spoken = sorted((draft for draft in kept if draft.role is not Role.FAILURE), key=lambda draft: -draft.weight)
    names = (name for draft in spoken for name in _SYMBOL.findall(draft.text) if len(name) <= 80)
    return tuple(dict.fromkeys(names))[:SYMBOLS_MAX]
