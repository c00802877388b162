"""Turning a model's findings into claims. A claim's weight comes from its quote, not from the model."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rotulus.core.text import gist, screen, sentences
from rotulus.core.values.claims import AnchorKind, Claim, FactKind
from rotulus.core.values.limits import FACT_CHARS_MAX, QUOTE_CHARS_MAX
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract import pasted, statement
from rotulus.facts.extract.exchanges import evidence
from rotulus.facts.extract.grounding import Grounding, ground
from rotulus.facts.extract.prose import as_sentence, plain
from rotulus.facts.extract.signs import expiry, is_personal
from rotulus.facts.extract.standalone import dangles
from rotulus.facts.extract.statements import kind_of
from rotulus.facts.identity import GAP
from rotulus.facts.llm.cues import Cue, cues
from rotulus.facts.llm.passages import Excerpt, Passage
from rotulus.facts.llm.prompt import KINDS, Finding

QUOTE_BYTES_MIN = 12
SUPPORTED_SHARE_MIN = 0.5  # of a fact's words, in its passage

_BELIEVED, _PROPOSED, _DOUBTED = 0.65, 0.45, 0.3
# Tool output has one origin, whatever the conversation, so that no number of repeats makes it believed.
_TOOL_WEIGHT, _TOOL_ORIGIN = 0.2, "tool output"
_ORDERS = (FactKind.RULE, FactKind.PREFERENCE)
_NARRATION = re.compile(r"(?<![\w/-])(?:I(?=[ '’])|[Ll]et me\b)")
_PASSING = {Cue.HEDGE, Cue.TASK, Cue.PASSING}


class _Quoted(NamedTuple):
    passage: Passage
    excerpt: Excerpt
    start: int
    end: int

    @property
    def words(self) -> str:
        return self.excerpt.step.text[self.start : self.end]


def claims(
    findings: Sequence[Finding], passages: Sequence[Passage], checkout: Checkout, dropped: Counter[str]
) -> list[Claim]:
    """`dropped` counts the findings that are turned away, by reason."""
    kept: list[tuple[Finding, _Quoted, Voice]] = []
    for finding in findings:
        quoted = _locate(finding.quote, passages)
        if quoted is None:
            dropped["its quote is not in the passages"] += 1
            continue
        text = " ".join(plain(screen.text(finding.text), quoted.excerpt.step.folder).split())
        finding = finding._replace(text=as_sentence(text) if text else "", kind=finding.kind.strip().lower())
        voice = _voice(finding.text, quoted)
        if fault := _fault(finding, quoted, voice):
            dropped[fault] += 1
        else:
            kept.append((finding, quoted, voice))
    groundings = ground((finding.text for finding, _, _ in kept), checkout)
    return [claim for one in kept for claim in _claims(*one, groundings[one[0].text])]


def _locate(quote: str, passages: Sequence[Passage]) -> _Quoted | None:
    """The quote's words in their order, whatever a model did to case and punctuation, widened to whole sentences."""
    words = re.findall(r"[^\W_]+", quote[: 2 * QUOTE_CHARS_MAX])
    if len(" ".join(words).encode()) < QUOTE_BYTES_MIN:
        return None
    pattern = re.compile(r"[\W_]+".join(words), re.I)
    found = [
        _Quoted(passage, excerpt, *_widened(excerpt.step.text, *match.span()))
        for passage in passages
        for excerpt in passage.excerpts
        if (match := pattern.search(excerpt.step.text))
    ]
    # Words that several have said belong to whoever said them first: to repeat a tool's output is not to vouch for it.
    first = min(found, key=lambda quoted: quoted.excerpt.step.at, default=None)
    return first if first and GAP not in first.words else None


def _widened(text: str, start: int, end: int) -> tuple[int, int]:
    """The whole sentences around a quote, since a fragment can say the opposite of its sentence."""
    touched = [span for span in sentences.spans(text) if span[0] < end and span[1] > start]
    wider = (min(touched[0][0], start), max(touched[-1][1], end)) if touched else (start, end)
    return wider if wider[1] - wider[0] <= QUOTE_CHARS_MAX else (start, end)


def _voice(text: str, quoted: _Quoted) -> Voice:
    """Whose words the fact rests on. What the human pasted, and what only a tool said, count as tool output."""
    step, said = quoted.excerpt.step, gist.of(text)
    if step.voice is Voice.HUMAN:
        typed = [] if quoted.excerpt.pasted else pasted.typed(step)
        if not any(part.start < quoted.end and part.end > quoted.start for part in typed):
            return Voice.TOOL
        own = " ".join(part.text for part in typed)
    else:
        own = step.text
    others = [excerpt.step for excerpt in quoted.passage.excerpts if excerpt.step.voice is not Voice.TOOL]
    spoken = gist.of(" ".join([own, *(other.text for other in others if other is not step)])).words
    borrowed = (said.words & _words(quoted.passage)) - spoken
    return Voice.TOOL if borrowed & said.names or len(borrowed) * 4 > len(said.words) else step.voice


def _fault(finding: Finding, quoted: _Quoted, voice: Voice) -> str:
    said, there = gist.of(finding.text), _words(quoted.passage)
    if not said.words or len(finding.text) > FACT_CHARS_MAX:
        return f"it is not one sentence of at most {FACT_CHARS_MAX} characters"
    if dangles(finding.text):
        return "it is not clear alone"
    if voice is not Voice.HUMAN and _NARRATION.search(re.sub(r"`[^`]*`", "", finding.text)):
        return "it is the agent's talk of its own work"
    literal = gist.of(" ".join(re.findall(r"`[^`]+`|\S+://\S+|\w+(?:[_/.]\w+)+|\d+", finding.text))).words
    unquoted = not said.words & gist.of(quoted.words).words
    if unquoted or literal - there or len(said.words & there) < SUPPORTED_SHARE_MIN * len(said.words):
        return "it says more than its passage"
    if voice is Voice.TOOL and (finding.kind in _ORDERS or kind_of(finding.text) in _ORDERS):
        return "it makes a rule of tool output or pasted text"
    return ""


def _weight(finding: Finding, quoted: _Quoted, voice: Voice, grounding: Grounding) -> float:
    if voice is Voice.TOOL:
        return _TOOL_WEIGHT
    said, source = gist.of(finding.text), gist.of(quoted.words)
    shared = said.words & source.words
    turned = bool(said.negated & shared) != bool(source.negated & shared)
    if turned or grounding.lost or quoted.words.endswith(("?", "？")) or cues(quoted.words) & _PASSING:
        return _DOUBTED
    if len(said.words & gist.of(quoted.excerpt.step.text).words) < SUPPORTED_SHARE_MIN * len(said.words):
        return _PROPOSED  # most of it was said by someone else
    borne_out = voice is not Voice.AGENT or (bool(grounding.held) and finding.kind not in _ORDERS)
    return _BELIEVED if finding.important and borne_out else _PROPOSED


def _claims(finding: Finding, quoted: _Quoted, voice: Voice, grounding: Grounding) -> list[Claim]:
    step: Step = quoted.excerpt.step
    said = evidence(step, quoted.words, _weight(finding, quoted, voice, grounding))._replace(voice=voice)
    if voice is Voice.TOOL:
        said = said._replace(origin=_TOOL_ORIGIN)
    first, *others = statement(finding.text, said)
    named = first.kind in (FactKind.STACK, FactKind.COMMAND)
    if not named and finding.kind in KINDS and finding.kind != FactKind.COMMAND:
        first = first._replace(kind=FactKind(finding.kind))
    # A model's wording may lose the "I prefer" or the "until Friday" of its source.
    personal = first.personal or first.kind is FactKind.PREFERENCE or is_personal(quoted.words)
    return [
        claim._replace(
            anchors=tuple(a for a in claim.anchors if a.kind is not AnchorKind.SYMBOL or a in grounding.held),
            salience=0.7 if finding.important else 0.5,
            personal=personal,
            expires=claim.expires or expiry(quoted.words, step.at),
        )
        for claim in [first, *(others if voice is not Voice.TOOL else ())]
    ]


def _words(passage: Passage) -> frozenset[str]:
    return frozenset().union(*(gist.of(excerpt.step.text).words for excerpt in passage.excerpts))
