"""An episode as a model reads it: its turns and commands in order, with code and logs trimmed."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text.terms import terms
from rotulus.core.values.episodes import Role
from rotulus.core.values.records import Record
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.extract import looks_injected
from rotulus.facts.llm.material import EpisodeText, Excerpt
from rotulus.facts.llm.user_quotes import own_step
from rotulus.project.episodes import brief
from rotulus.project.exclusions import Exclusions

EPISODE_CHARS_MAX = 16_000
_PARAGRAPH_CHARS_MAX = 1500
_FENCE_CHARS_MAX = 240
_USER_CHARS_FIRST = 2500  # the rest of a longer turn is usually pasted, and competes with the agent's words for room
_RUNS_AFTER_FAILURE = 3
_ENTRY_CHARS = 14  # the JSON around an entry
_CUT = " […] "
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.M | re.S)
_COMMIT_ID = re.compile(r"(?<=, commit) [0-9a-f]{7}")


class _Part(NamedTuple):
    """A paragraph of one excerpt. When an episode is too long, the parts of least worth are left out."""

    excerpt: int
    text: str
    worth: float


def digest(record: Record) -> str:
    """The same for an episode that is derived again, and another once it has grown."""
    ends = (*record.episode.turns[:1], *record.episode.turns[-1:]) or (record.key,)
    return sha256("\n".join(ends).encode()).hexdigest()[:20]


def value(record: Record) -> float:
    """How likely the episode is to hold facts that are true today. The user's words and fixed failures count most."""
    detail = record.episode
    weights = (quote.weight * (2 if quote.role in (Role.USER, Role.REQUEST) else 1) for quote in detail.quotes)
    found = sum(sorted(weights, reverse=True)[:5]) + sum(0.5 for failure in detail.failures if failure.fixed)
    return found * (0.5 + brief.Episode(record).standing / 2)


def of(reading: ReadTransaction, record: Record, excluded: Exclusions, chars_max: int) -> EpisodeText | None:
    """None if nothing of it may be sent."""
    episode, detail = brief.Episode(record), record.episode
    commit = "" if detail.conversation else record.key.rpartition(" ")[2][:7]
    if commit:
        excerpts = [Excerpt(Step(commit, commit, Voice.AGENT, record.text, record.valid_from), "")]
    else:
        excerpts = list(_excerpts(list(filter(None, map(reading.records.get, detail.turns))), excluded))
    shown = _trimmed(excerpts, episode, min(chars_max, EPISODE_CHARS_MAX))
    if not shown:
        return None
    files = tuple(path for path in detail.files if not excluded.holds(path))
    has_changes = detail.has_edits or bool(detail.commits)
    return EpisodeText(digest(record), record.valid_from, shown, commit, files, _since(episode), has_changes)


def _excerpts(turns: Sequence[Record], excluded: Exclusions) -> Iterator[Excerpt]:
    """Of the commands, those that failed and the few after each. The stored turns are redacted already."""
    steps = [step for step in map(own_step, turns) if step]
    if len(steps) < len(turns):
        return
    allowed, to_show, seen = {step.id for step in excluded.steps(steps)}, 0, set[str]()
    for turn, step in zip(turns, steps, strict=True):
        if step.id not in allowed:
            continue
        for run in turn.turn.work.runs if turn.turn.work else ():
            to_show = _RUNS_AFTER_FAILURE + 1 if run.error else to_show - 1
            outcome = f"failed: {run.error}" if run.error else "worked" + (" after an edit" if run.after_edit else "")
            text = f"{run.command} -> {outcome}"
            if to_show > 0 and text not in seen and not excluded.is_named_in(text):
                seen.add(text)
                yield Excerpt(step._replace(voice=Voice.TOOL, text=text), "", run.command)
        yield Excerpt(step, "")


def _trimmed(excerpts: Sequence[Excerpt], episode: brief.Episode, room: int) -> tuple[Excerpt, ...]:
    parts = [part for number, excerpt in enumerate(excerpts) for part in _parts(number, excerpt, episode)]
    kept, texts = set[int](), set[str]()
    for index in sorted(range(len(parts)), key=lambda one: -parts[one].worth):
        text = parts[index].text
        if len(text) + _ENTRY_CHARS <= room and text not in texts and not looks_injected(text):
            kept.add(index)
            texts.add(text)
            room -= len(text) + _ENTRY_CHARS
    shown: dict[int, str] = {}
    for index in sorted(kept):
        number, text, _ = parts[index]
        glue = "\n" if index - 1 in kept else _CUT
        shown[number] = f"{shown[number]}{glue}{text}" if number in shown else text
    return tuple(excerpts[number]._replace(shown=text) for number, text in shown.items())


def _parts(number: int, excerpt: Excerpt, episode: brief.Episode) -> Iterator[_Part]:
    """The user's words come first, then commands, then paragraphs by the weight of the stored quotes in them."""
    step, offset = excerpt.step, 0
    for text in _paragraphs(step.text):
        if step.voice is Voice.HUMAN and offset < _USER_CHARS_FIRST:
            worth = 3.0
        elif excerpt.command:
            worth = 2.0
        else:
            words = set(terms(text))
            worth = max((line.weight for line in episode.lines if line.terms and line.terms <= words), default=0.0)
        offset += len(text)
        yield _Part(number, text, worth)


def _paragraphs(text: str) -> Iterator[str]:
    text = _FENCED.sub(
        lambda code: _opening(code[0], _FENCE_CHARS_MAX) + (_CUT if len(code[0]) > _FENCE_CHARS_MAX else ""), text
    )
    for paragraph in re.split(r"\n\s*\n", text):
        while paragraph := paragraph.strip():
            opening = _opening(paragraph, _PARAGRAPH_CHARS_MAX)
            yield opening.strip()
            paragraph = paragraph[len(opening) :]


def _opening(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text
    cuts = (text.rfind(mark, chars // 3, chars) for mark in ("\n", ". ", "。", " "))
    return text[: next((cut + 1 for cut in cuts if cut > 0), chars)]


def _since(episode: brief.Episode) -> str:
    """A commit's id would tell a model nothing."""
    told = "".join(brief.aftermath(episode)).removeprefix("Since then: ")
    is_committed = episode.detail.conversation and episode.detail.commits
    return _COMMIT_ID.sub("", told) or ("its code was committed" if is_committed else "")
