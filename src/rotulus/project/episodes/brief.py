"""An episode as a few dated, attributed quotes."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from rotulus.core.text.terms import GENERIC_TERMS, STOP_WORDS, terms
from rotulus.core.values.episodes import Change, Role
from rotulus.core.values.records import Record
from rotulus.core.values.time import iso

TITLE_CHARS_MAX = 72
_CHANGED_SHARE_MIN = 0.15
_SPEAKERS = {
    Role.REQUEST: "User",
    Role.USER: "User",
    Role.QUESTION: "Agent asked",
    Role.PLAN: "Plan, before the work",
    Role.AGENT: "Agent",
    Role.OUTCOME: "Agent",
    Role.COMMIT: "Message",
}


class Line(NamedTuple):
    number: int
    text: str
    role: Role
    weight: float
    file: str
    terms: frozenset[str]  # the telling ones

    @property
    def is_quotable(self) -> bool:
        """What was pasted is never given, and a question only with its answer."""
        return self.role not in (Role.PASTED, Role.QUESTION)


class Episode:
    """A stored episode, read as lines."""

    def __init__(self, record: Record, indexed: Sequence[str] | None = None) -> None:
        """`indexed` are the record's terms, if they are at hand. To find them again takes longer."""
        self.record, self.detail, self._indexed = record, record.episode, indexed

    @cached_property
    def terms(self) -> list[str]:
        return list(self._indexed or terms(self.record.text))

    @cached_property
    def lines(self) -> list[Line]:
        found, start = [], 0
        for number, (text, quote) in enumerate(zip(self.record.text.split("\n"), self.detail.quotes, strict=False)):
            telling = frozenset(self.terms[start : start + quote.terms]) - STOP_WORDS - GENERIC_TERMS
            found.append(Line(number, text, quote.role, quote.weight, quote.file, telling))
            start += quote.terms
        return found

    @property
    def title(self) -> str:
        described = zip(self.record.text.split("\n"), self.detail.quotes, strict=False)
        texts = (text for text, quote in described if quote.role not in (Role.PASTED, Role.FAILURE))
        return shortened(next(texts, ""), TITLE_CHARS_MAX)

    @property
    def standing(self) -> float:
        """The share of its code that is still there."""
        detail = self.detail
        if detail.files and len(detail.deleted) == len(detail.files):
            return 0.0
        return len(detail.lines) / detail.lines_added if detail.lines_added else 1.0


def heading(episode: Episode, *, is_latest: bool = False) -> str:
    day, detail = iso(episode.record.valid_from)[:10], episode.detail
    whose = f" of {detail.author}" if detail.author else ""
    commit = "".join(detail.commits[:1])[:7]
    source = f"conversation{whose}" if detail.conversation else f"commit {commit} by {detail.author}"
    ending = f" (then committed as {detail.commits[-1][:7]})" if detail.conversation and detail.commits else ""
    return f'{"LATEST on this subject, " if is_latest else ""}{day}, {source}, "{episode.title}"{ending}:'


def quoted(episode: Episode, chosen: Sequence[Line]) -> list[str]:
    """In the order in which they were said, and an answer with its question."""
    shown = []
    for line in sorted(chosen):
        before = episode.lines[line.number - 1] if line.number else None
        asked = f'Agent asked: "{before.text}" ' if before and before.role is Role.QUESTION else ""
        is_anothers = episode.detail.author and line.role in (Role.USER, Role.REQUEST)
        speaker = "That person" if is_anothers else _SPEAKERS.get(line.role)
        shown.append(f'{asked}{speaker}: "{line.text}"' if speaker else line.text)
    return shown


def aftermath(episode: Episode) -> list[str]:
    """What has since become of its code."""
    detail = episode.detail
    telling = (change for change in detail.changes if change.reverts or not 0 < change.share < _CHANGED_SHARE_MIN)
    weightiest = sorted(telling, key=lambda change: (change.reverts, change.share))
    told = [_change(change) for change in weightiest[-1:]]
    if detail.files and len(detail.deleted) == len(detail.files):
        told.append("its files were deleted")
    return [f"Since then: {'; '.join(told)}."] if told else []


def _change(change: Change) -> str:
    what = (
        "REVERTED it" if change.reverts else "replaced most of its code" if change.share > 0.5 else "changed its code"
    )
    return f'{iso(change.at)[:10]}, commit {change.commit[:7]} "{shortened(change.subject, 70)}" {what}'


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else (text[: limit - 1].rpartition(" ")[0] or text[: limit - 1]) + "…"
