"""A file of notes as claims: a sentence each, with what it needs of its heading to stand alone."""

import re
from collections.abc import Iterator

from rotulus.core.text import screen
from rotulus.core.values.claims import Claim, Evidence, FactKind, Source
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Voice
from rotulus.facts.extract import looks_injected, statement
from rotulus.facts.extract.prose import Passage, as_sentence, passages
from rotulus.facts.extract.wording import IMPERATIVE
from rotulus.project.adopt.note_files import Note

_WEIGHTS = {Voice.HUMAN: 0.9, Voice.AGENT: 0.7}
# Below what is said in conversation, and plain descriptions below what earns a line in the block.
_SALIENCE, _DESCRIPTION_SALIENCE = 0.6, 0.4
_WORDS_MIN = 3
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)
_INDEX_LINE = re.compile(r"^[ \t]*(?:[-*] \[[^\]\n]*\]\([^)\n]*\.md\).*|@\S+)$", re.M)
_LEANS_BACK = re.compile(r"(?:it|they|th(?:is|at|ese|ose)(?! (?:project|repo))|otherwise|why|how to apply)\b", re.I)
# Under a heading that is itself a prohibition, each item completes it.
_FORBIDS = re.compile(
    r"\W*(?:never(?: do)?|do(?: not|n'?t)s?(?: do)?|avoid|forbidden|what not to do"
    r"|.*\b(?:must|should|do) (?:not|never))"
    r"(?: this| these| the following)?\W*",
    re.I,
)
# Under a heading that only names bad practice, an item may be the mistake or its remedy.
_NAMES_MISTAKES = re.compile(
    r"\W*(?:bad|wrong|(?:\w+ )?(?:anti-?patterns?|mistakes)|\w+ to avoid)(?: to avoid)?\W*", re.I
)
_HAS_OWN_SENSE = re.compile(
    r"^(?:✅|always|prefer|only)|\b(?:never|not|don't|no|avoid|must|should|instead|rather than)\b|→|->", re.I
)
_CONDITION = re.compile(r"(?:when|if|before|after|while|unless|only)\b", re.I)
_ANNOUNCES = re.compile(r"\b(?:rules|guidelines|conventions|important|notes?|do|always)\W*$", re.I)
_NEGATED = re.compile(r"\W*(?:never|do not|don't|no|avoid)\b", re.I)
_GERUND = re.compile(r"[A-Za-z-]{3,}ing (?!.*\b(?:is|are)\b)")


def claims(note: Note) -> Iterator[list[Claim]]:
    """For each passage, its claims: none if it cannot stand alone."""
    text = _INDEX_LINE.sub("", _COMMENT.sub("", screen.document(note.text)))
    voice = Voice.AGENT if note.by_agent else Voice.HUMAN
    for passage, lead_in in _led_in(_joined(passages(text, "")), text):
        sentence = _standing_alone(passage, lead_in)
        if sentence and note.applies_to:
            sentence = f"{sentence.removesuffix('.')} (in {note.applies_to})."
        if not sentence or len(sentence) > FACT_CHARS_MAX:
            yield []
            continue
        line = text[text.rfind("\n", 0, passage.start) + 1 :].partition("\n")[0]
        at = note.written.get(line.strip(), note.at)
        said = Evidence(Source.FILE, note.name, text[passage.start : passage.end], at, voice, _WEIGHTS[voice])
        yield [
            claim._replace(
                salience=_DESCRIPTION_SALIENCE if claim.kind is FactKind.NOTE else _SALIENCE,
                personal=claim.personal or note.personal,
                suspect=claim.suspect or looks_injected(said.quote),
            )
            for claim in statement(sentence, said)
        ]


def _joined(found: list[Passage]) -> list[Passage]:
    """A sentence that leans on the one before it joins that one, where there is room."""
    joined: list[Passage] = []
    for passage in found:
        last = joined[-1] if joined else None
        if last and _LEANS_BACK.match(passage.text) and passage.paragraph - last.paragraph <= 1 - passage.listed:
            text = f"{as_sentence(last.text)} {passage.text}"
            if len(text) < FACT_CHARS_MAX and last.headings == passage.headings:
                joined[-1] = last._replace(text=text, end=passage.end, paragraph=passage.paragraph)
                continue
        joined.append(passage)
    return joined


def _led_in(found: list[Passage], text: str) -> Iterator[tuple[Passage, str]]:
    """Each passage, with the line ending in a colon, or the heading that sets a condition, to which it belongs."""
    opened: list[tuple[int, Passage]] = []
    for passage in found:
        line = text[text.rfind("\n", 0, passage.start) + 1 : passage.end]
        depth = len(line) - len(line.lstrip()) if passage.listed else -1
        opened = [
            (at, lead) for at, lead in opened if at < depth and passage.headings[: len(lead.headings)] == lead.headings
        ]
        heading = passage.headings[-1] if passage.headings else ""
        if passage.text.endswith((":", "：")):
            opened.append((depth, passage))
        elif opened and (opened[-1][0] >= 0 or heading == opened[-1][1].text.rstrip(":：")):
            yield passage, opened[-1][1].text.rstrip(":：")
        else:
            yield passage, heading if _CONDITION.match(heading) else ""


def _standing_alone(passage: Passage, lead_in: str) -> str:
    text, heading = passage.text, lead_in or (passage.headings[-1] if passage.headings else "")
    if text.endswith("?") or _LEANS_BACK.match(text):
        return ""
    forbids = passage.listed and _FORBIDS.fullmatch(heading)
    names_mistakes = passage.listed and _NAMES_MISTAKES.fullmatch(heading)
    if text.startswith("❌"):
        text = text.lstrip("❌ ")
        is_mistake = not _NEGATED.match(text)
    elif (forbids or names_mistakes) and _HAS_OWN_SENSE.search(text) and not _GERUND.match(text):
        # "Use X instead of Y" is the mistake under "Don't", and may be either under "Anti-patterns".
        is_unclear = IMPERATIVE.match(text) and not re.match(r"prefer|avoid|only", text, re.I) and forbids
        return "" if is_unclear else as_sentence(text.lstrip("✅ "))
    elif names_mistakes and not _GERUND.match(text):
        return ""  # nothing tells which of the two it is
    else:
        is_mistake = bool(forbids or names_mistakes)
    return _as_prohibition(text) if is_mistake else _with_context(text, lead_in, heading, is_listed=passage.listed)


def _as_prohibition(text: str) -> str:
    if text[1:2].islower():
        text = text[:1].lower() + text[1:]
    return as_sentence(f"Do not {text}" if IMPERATIVE.match(text) else f"Avoid: {text}")


def _with_context(text: str, lead_in: str, heading: str, *, is_listed: bool) -> str:
    """Put the lead-in or heading before a text that needs it. Empty if the text is too short to mean anything."""
    if lead_in and not _ANNOUNCES.search(lead_in):
        return as_sentence(f"{lead_in}: {text}")
    if len(text.split()) < _WORDS_MIN and text.isascii():
        return ""
    is_fragment = is_listed and not IMPERATIVE.match(text) and not text.endswith((".", "!", "。"))
    return as_sentence(f"{heading}: {text}" if is_fragment and heading else text)
