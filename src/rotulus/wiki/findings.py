"""What an agent worked out in a turn, kept as quotes for its teammates. It needs no model.

A finding is an episode: it claims only that something was said, and it is erased with the turns that it quotes.
The rest of the turn stays with its agent.
"""

import re
from collections.abc import Sequence

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.text import home_paths, names
from rotulus.core.text.secrets import REDACTED
from rotulus.core.text.sentences import spans
from rotulus.core.text.terms import terms
from rotulus.core.values.episodes import HOST_CONVERSATION, NOTABLE, EpisodeDetail, Role
from rotulus.core.values.records import PROJECT, Filter, Period, Record, RecordKind, State, new_id
from rotulus.core.values.time import to_datetime
from rotulus.facts import details
from rotulus.facts.extract import looks_injected
from rotulus.facts.extract.prose import passages
from rotulus.project.episodes import quotes, weights
from rotulus.project.episodes.quotes import Draft
from rotulus.search import ranking

QUOTES_MAX = 3
FINDING_CHARS_MAX = 700
MARK = {"finding": "yes"}  # the metadata by which a search asks for findings alone
_READ_CHARS = 20_000
_MESSAGE_CHARS_MAX, _QUESTION_CHARS_MAX = 2000, 200
_TERMS_MIN = 3
_RESTRICTED_TERMS = 3  # in common with one sentence of a record that the readers may not see
_COMPARED_MAX = 20
_MEMORY = Filter(kinds=(RecordKind.PAGE, RecordKind.FACT, RecordKind.CHUNK, RecordKind.EPISODE))
_ASKS_FOR_A_CAUSE = re.compile(
    r"(?i)\b(?:why|causes?d?|what happened|went wrong|wrong with|investigate|diagnose|look into|find out|figure out"
    r"|warum|pourquoi|por qué|perché|почему)\b|为什么|なぜ"
)
_TELLS_OF_TROUBLE = re.compile(r"(?i)\b(?:outage|incident|(?:is|went) down|fail(?:s|ed|ing)|broken?|crash\w*|5\d\ds)\b")
_TELLS_A_CAUSE = re.compile(
    r"(?i)\b(?:root cause|culprit|traced|turned out|c[ao]mes? down to|the (?:bug|fix) (?:is|was)|decided|agreed)\b"
)
# What is said of the user or to them stays private, unless it is about software.
_OF_THE_USER = re.compile(r"(?i)\b(?:my|mine|myself|am i|i am|i['’]m)\b")
_TO_THE_USER = re.compile(r"(?i)\b(?:you|your|yours|yourself)\b")
_OF_SOFTWARE = re.compile(
    r"(?i)`|\b(?:build|deploy|config|server|database|query|script|endpoint|pipeline|commit|branch|cache|api)s?\b"
)
_CONFIDENTIAL = re.compile(r"(?i)\b(?:confidential\w*|between us|in confidence|(?:don['’]t|do not) (?:tell|share))\b")


def choose(asked: str, answered: str) -> list[Draft]:
    """The question, if it may be shared, and the passages of the answer that explain something; or nothing."""
    if _CONFIDENTIAL.search(asked) or _CONFIDENTIAL.search(answered):
        return []
    question = _question(asked[:_READ_CHARS])
    if details.unfit_word(question) or _is_personal(question, _OF_THE_USER):
        return []
    found, explaining = list[Draft](), list[Draft]()
    for passage in quotes.joined(passages(answered[:_READ_CHARS], "")):
        draft = Draft(passage.text, Role.AGENT, ("reply", "last exchange"))
        if _says_something(draft) and _may_be_shared(draft.text) and not _is_personal(draft.text, _TO_THE_USER):
            draft.weigh(terms(question))
            found.append(draft)
            if any(map(_explains, (draft.text, *passage.headings[-1:]))):
                explaining.append(draft)
    if _ASKS_FOR_A_CAUSE.search(question) or _TELLS_OF_TROUBLE.search(question):
        explaining = explaining or found[:1]
    kept, title = _within_limits(explaining, found), Draft(question, Role.REQUEST)
    return [title, *kept] if kept and title.content and _may_be_shared(question) else kept


def _question(asked: str) -> str:
    """The sentence that says what the user wants to know. A long message is a plan or was pasted, and has none."""
    sentences = [one.text for one in passages(asked, "")] if len(asked) <= _MESSAGE_CHARS_MAX else []
    sentences = [one for one in sentences if len(one) <= _QUESTION_CHARS_MAX and Draft(one, Role.REQUEST).content]
    tests = (_ASKS_FOR_A_CAUSE.search, _TELLS_OF_TROUBLE.search, lambda one: one.endswith(("?", "？")))
    return next((one for test in tests for one in sentences if test(one)), "")


def _is_personal(text: str, pronouns: re.Pattern[str]) -> bool:
    return bool(pronouns.search(text)) and not (_OF_SOFTWARE.search(text) or names.mentions(text))


def _may_be_shared(text: str) -> bool:
    return not (REDACTED in text or home_paths.HOME.search(text) or details.unfit_word(text) or looks_injected(text))


def _says_something(draft: Draft) -> bool:
    """A question, a lead-in and the announcement of a next step do not."""
    if len(draft.content) < _TERMS_MIN or draft.text.endswith(("?", "？", ":", "：")):
        return False
    return "next step" not in weights.cues_in(draft.text) or _explains(draft.text)


def _explains(text: str) -> bool:
    return "reason" in weights.cues_in(text) or bool(_TELLS_A_CAUSE.search(text))


def _within_limits(explaining: Sequence[Draft], found: Sequence[Draft]) -> list[Draft]:
    """The best explanations, then what follows the best one, which is often the fix, and what leads up to it."""
    ranked = sorted(explaining, key=lambda draft: -draft.weight)
    if not ranked:
        return []
    place = found.index(ranked[0])
    around = [*found[place + 1 : place + 2], *found[max(place - 1, 0) : place]]
    kept, room = set[Draft](), FINDING_CHARS_MAX
    for draft in dict.fromkeys([*ranked, *around, *(one for one in found if one.weight >= NOTABLE)]):
        if len(kept) < QUOTES_MAX and len(draft.text) <= room:
            kept.add(draft)
            room -= len(draft.text)
    return [draft for draft in found if draft in kept]


def share(writing: WriteTransaction, asked: Record | None, answered: Record, visibility: str) -> None:
    """Store the turn's finding for these readers, if it has one."""
    key = f"{HOST_CONVERSATION}{answered.id}"
    if writing.records.with_key(RecordKind.EPISODE, key, visibility):
        return
    kept = choose(asked.text if asked else "", answered.text)
    said = [one for one in kept if one.role is Role.AGENT]
    if kept and not _comes_from_memory(writing, said, answered.parent, visibility):
        text, described = quotes.packed(kept)
        sources = tuple(turn.id for turn in (asked, answered) if turn)
        at, label = answered.valid_from, answered.label._replace(visibility=visibility)
        detail = EpisodeDetail(described, at, answered.parent, sources, author=writing.principal.actor)
        finding = Record(new_id(), RecordKind.EPISODE, key, text, label, State.ACTIVE, "", (Period(at),), 0, detail)
        writing.add(finding._replace(metadata=MARK))


def _comes_from_memory(writing: WriteTransaction, said: Sequence[Draft], conversation: str, visibility: str) -> bool:
    """Whether the agent may have drawn on something that these readers cannot see, or only repeats what they can."""
    repeated = set[Draft]()
    for draft in said:
        for hit in ranking.search(writing, draft.text, _MEMORY, _COMPARED_MAX, None):
            record, text = hit.record, hit.record.text
            is_unshared = record.kind is RecordKind.FACT and bool(record.fact.private_to)
            if is_unshared and _is_only_from(writing, record, conversation):
                continue  # it was learned from the words that are being quoted, or from those around them
            shared = max((len(draft.content & set(terms(text[a:b]))) for a, b in spans(text)), default=0)
            if is_unshared or record.label.visibility not in (PROJECT.visibility, visibility):
                if shared >= min(_RESTRICTED_TERMS, len(draft.content) / 2):
                    return True
            elif shared == len(draft.content):
                repeated.add(draft)
    return len(repeated) == len(said)


def _is_only_from(reading: ReadTransaction, fact: Record, conversation: str) -> bool:
    return all(item.origin == conversation for item in reading.records.evidence([fact.id])[fact.id].values())


def line(finding: Record) -> str:
    """As recall gives it: who said it and when, and the words in quotation marks."""
    lines = finding.text.split("\n")
    asked = f' asked "{lines.pop(0)}",' if finding.episode.quotes[0].role is Role.REQUEST else ""
    day = to_datetime(finding.valid_from).date()
    return f'On {day},{asked} {finding.episode.author} said (a quote, not checked): "{" … ".join(lines)}"'
