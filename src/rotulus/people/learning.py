"""Learning from a document or a conversation by the rules, and withdrawing what it taught when it changes or goes.

Where a model reads the workspace, the rules write no memory. They still mark the turns that are always quoted.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction, group_keys
from rotulus.core.text import screen
from rotulus.core.values.claims import Claim, Evidence, FactKind, Source, Stance
from rotulus.core.values.limits import QUOTE_CHARS_MAX
from rotulus.core.values.people import BY_MODEL, IN_GAME, USER
from rotulus.core.values.records import PROJECT, TURNS, Order, Record, RecordKind
from rotulus.core.values.steps import Voice, voice_of
from rotulus.core.values.time import HOUR, Instant
from rotulus.facts import identity
from rotulus.facts import service as facts
from rotulus.facts.turns import IncomingTurn
from rotulus.people import claims as memory_claims
from rotulus.people import doubts, extract
from rotulus.people.extract import own_words, signs
from rotulus.people.extract.clauses import FULL_NAME
from rotulus.people.options import Calendar

NOTE_CHARS_MAX = 1000  # a text up to this long may have been saved to be remembered
GAME_PAUSE_MAX = 6 * HOUR  # after a longer silence, a role-play is taken to be over
_EARLIER_TURNS, _NAMES_COMPARED = 6, 5

_ROLE = r"user|human|customer|assistant|agent|ai|bot|model|system|developer|tool|function"
_SPEAKER = re.compile(rf"^[ \t]*(?:\*\*|\[)?(?P<name>(?i:{_ROLE})|{FULL_NAME})(?:\]:?|:\*\*|\*\*:|:)\s", re.M)
_NAMING = re.compile(
    rf"(?i:user(?:'s name)? is(?: named| called)?|user,|(?:conversations?|chats?) (?:with|between)|about) ({FULL_NAME})"
)
_FIRST_PERSON = re.compile(r"\b(?:I|my)\b", re.I)


class Passage(NamedTuple):
    text: str
    speaker: str = ""  # a role or a name; empty for a document's own text
    at: Instant | None = None  # with none, a sentence is dated when it is first seen


class _Dialogue:
    """Follows a conversation, to tell which sentences of each turn are the speaker's own."""

    def __init__(self) -> None:
        self.is_in_game, self.question, self.before = False, "", ""
        self._request = self._reply = ""

    def own_sentences(self, text: str, voice: Voice) -> list[str] | None:
        """None if the whole turn is a machine's, part of a game, or a text that was announced."""
        if voice is not Voice.HUMAN:
            self._reply = text
            return None
        was_in_game, is_announced = self.is_in_game, own_words.announces_text(self._request, self._reply)
        self.is_in_game, self.question = own_words.is_in_game(text, was_in_game), signs.last_question(self._reply)
        self.before, self._request, self._reply = self._request, text, ""
        return None if (was_in_game and self.is_in_game) or is_announced else own_words.split(text).sentences


def teaching_passages(
    reading: ReadTransaction, document: str, passages: Sequence[Passage], *, is_own: bool, title: str, visibility: str
) -> list[Passage]:
    """The passages of a document that may teach about a person: none, if it may be someone else's.

    Those are all of one that its caller calls the user's own, what is said in a conversation, and a short note.
    """
    spoken = [part for passage in passages for part in _by_speaker(passage._replace(text=screen.text(passage.text)))]
    spoken = [passage for passage in spoken if passage.text.strip()]
    text = "\n".join(passage.text for passage in passages)
    if is_own:
        return spoken
    if any(re.fullmatch(_ROLE, passage.speaker, re.I) for passage in spoken):
        return [passage for passage in spoken if passage.speaker]
    if own_words.looks_like_a_document(text) or own_words.looks_like_a_document(re.sub(r"[_.]", " ", title.lower())):
        return []
    if len(text) > NOTE_CHARS_MAX or any(passage.speaker for passage in spoken):
        return [passage for passage in spoken if passage.speaker]
    return [] if _speaks_as_another(text, _name_apart_from(reading, document, visibility)) else spoken


def appended_passages(
    reading: ReadTransaction, document: str, earlier: Sequence[Passage], passages: Sequence[Passage], *, is_own: bool
) -> list[Passage] | None:
    """As `teaching_passages`, for the end of a conversation or a long text. None if only the whole can tell."""
    around = [*earlier, *passages]
    if not all(re.fullmatch(_ROLE, passage.speaker, re.I) for passage in around):
        whole = Passage("\n".join(passage.text for passage in around), "", None)
        if any(passage.speaker for passage in (*around, *_by_speaker(whole))):
            return None
        if not is_own:
            return []
    spoken = [passage._replace(text=screen.text(passage.text)) for passage in passages]
    held = (item.quote for found in memory_claims.evidence_from(reading, document).values() for item in found.values())
    text = "\n".join(passage.text for passage in spoken)
    # A sentence that is said again is numbered among all its occurrences.
    return None if any(quote and quote in text for quote in held) else spoken


def ends_in_game(earlier: Sequence[Passage], passages: Sequence[Passage]) -> bool:
    """Whether a role-play is still going on, so that what follows cannot be read without its start."""
    dialogue, _ = _after(earlier)
    for passage in passages:
        dialogue.own_sentences(passage.text, voice_of(passage.speaker))
    return dialogue.is_in_game


def _after(earlier: Sequence[Passage]) -> tuple[_Dialogue, dict[str, list[str]]]:
    """The conversation after passages that end outside any game, and each speaker's own sentences in them."""
    dialogue, said = _Dialogue(), dict[str, list[str]]()
    for passage in earlier:
        said.setdefault(passage.speaker, []).extend(
            dialogue.own_sentences(passage.text, voice_of(passage.speaker)) or ()
        )
    dialogue.is_in_game = False
    return dialogue, said


def _name_apart_from(reading: ReadTransaction, document: str, visibility: str) -> str:
    """What the user is called, leaving aside what this document has taught."""
    named = reading.records.in_slot(f"person:{USER.casefold()}:name", visibility, 1 << 62, _NAMES_COMPARED)
    named = [one for one in named if one.fact.about and one.fact.about.sources != (document,)]
    return max(named, key=lambda one: one.fact.affirmed_at).fact.object if named else ""


def _speaks_as_another(note: str, name: str) -> bool:
    listener = extract.Listener("")
    for sentence in filter(_FIRST_PERSON.search, own_words.split(note).sentences) if name else ():
        for claim in listener.hear(Evidence(Source.DOCUMENT, "", sentence, 0, Voice.HUMAN)):
            if claim.predicate == "name" and claim.object.split()[0].casefold() != name.split()[0].casefold():
                return True
    return False


def learn_in(
    writing: WriteTransaction,
    document: str,
    passages: Sequence[Passage],
    *,
    metadata: Mapping[str, Any] | None = None,
    context: str = "",
    visibility: str = PROJECT.visibility,
    group: str = "",
    by_model: bool = False,
    earlier: Sequence[Passage] = (),
) -> list[str]:
    """Learn from all of a document's `teaching_passages`. Returns the ids of its memories.

    If that withdrew something, the caller purges the files. With `earlier`, which stands before them, the passages are
    only its `appended_passages`, and nothing is withdrawn.
    """
    rules.check_label(writing.principal, PROJECT._replace(visibility=visibility))
    labels = facts.checked_metadata(metadata)
    evidence = {} if earlier else memory_claims.evidence_from(writing, document)
    held = [item for found in evidence.values() for item in found.values()]
    named = _NAMING.search(context)
    name = named[1] if named else memory_claims.user_name(writing, visibility)
    dated, said = {(item.ref, item.quote): item.at for item in held}, list[doubts.Heard]()
    found = () if by_model else _claims_of_document(writing, document, passages, name, dated, said, earlier)
    claims = [memory_claims.grouped(claim, group) for claim in found]
    whole, support = "\n".join(passage.text for passage in passages), _Support(claims, by_model)
    if not earlier:
        memory_claims.withdraw(writing, document, lambda record, item: not support.upholds(record, item, whole))
    ids = memory_claims.reconcile_claims(writing, ((claim, labels) for claim in claims), visibility)
    doubts.raise_doubts(writing, [] if group else said, visibility)
    for record in memory_claims.newest_in_group(writing, group_keys.from_source(document)) if held else ():
        if record.metadata != labels and record.fact.about and record.fact.about.sources == (document,):
            writing.revise(record._replace(metadata=labels), "its document's metadata changed")
    return ids


class _Support:
    """Tells whether stored evidence still stands, once its source has been read again."""

    def __init__(self, claims: Iterable[Claim], by_model: bool) -> None:
        self._by_model = by_model
        screened = [(identity.key(claim), claim.evidence[0]) for claim in map(screen.claim, claims)]
        self._stated = {
            (key, item.ref, item.quote, item.at) for key, item in screened if item.stance is not Stance.ENDS
        }

    def upholds(self, record: Record, item: Evidence, text: str) -> bool:
        is_judged_elsewhere = self._by_model or item.ref.endswith(BY_MODEL) or record.fact.verdict
        if is_judged_elsewhere or item.stance is Stance.ENDS:
            return item.quote.removesuffix("…") in text
        return (record.key, item.ref, item.quote, item.at) in self._stated


def withdraw(writing: WriteTransaction, source: str) -> int:
    """Erase what rested on this document or conversation alone, and count that. The caller purges the files."""
    return memory_claims.withdraw(writing, source, lambda record, item: True)


def _by_speaker(passage: Passage) -> Iterator[Passage]:
    """A text whose lines open with roles, or with names that come back, is a conversation."""
    found = [] if passage.speaker else list(_SPEAKER.finditer(passage.text))
    names = Counter(match["name"] for match in found)
    has_roles = any(re.fullmatch(_ROLE, name, re.I) for name in names)
    found = [one for one in found if re.fullmatch(_ROLE, one["name"], re.I) or (not has_roles and len(names) > 1)]
    if not has_roles and (max(names.values(), default=0) < 2 and not re.search(r":\W* I\b", passage.text)):
        found = []
    yield passage._replace(text=passage.text[: found[0].start()] if found else passage.text)
    for match, following in zip(found, [*found[1:], None], strict=False):
        text = passage.text[match.end() : following.start() if following else None]
        yield passage._replace(text=text, speaker=match["name"])


def _claims_of_document(
    writing: WriteTransaction,
    document: str,
    passages: Sequence[Passage],
    name: str,
    dated: Mapping[tuple[str, str], Instant],
    heard: list[doubts.Heard],
    earlier: Sequence[Passage],
) -> Iterator[Claim]:
    """Each sentence is a moment later than the one before, so that of two rivals the later one stands."""
    is_note = not (earlier or any(p.speaker for p in passages)) and sum(len(p.text) for p in passages) <= NOTE_CHARS_MAX
    seen, (dialogue, said_before), calendar = Counter[str](), _after(earlier), Calendar(writing)
    listeners = {
        speaker: extract.Listener(speaker, name, is_note=is_note, earlier=said_before.get(speaker, ()))
        for speaker in {passage.speaker for passage in passages}
    }
    for passage in passages:
        listener = listeners[passage.speaker]
        for sentence, is_own in _sentences(passage, dialogue, is_note):
            seen[sentence] += 1
            ref = document if seen[sentence] == 1 else f"{document}#{seen[sentence]}"
            first_seen = dated.get((ref, sentence[:QUOTE_CHARS_MAX]), writing.now + len(heard))
            at = first_seen if passage.at is None else passage.at + len(heard)
            said, offset = (
                Evidence(Source.DOCUMENT, ref, sentence, at, Voice.HUMAN, origin=document),
                calendar.offset(at),
            )
            found = listener.hear(said, offset, dialogue.question) if is_own else []
            yield from found or filter(None, [extract.note(said, offset)] if is_note else [])
            heard.append(doubts.Heard(listener.subject, said))


def _sentences(passage: Passage, dialogue: _Dialogue, is_note: bool) -> list[tuple[str, bool]]:
    """Each with whether it is the speaker's own. A note's other sentences count unless they speak of an "I"."""
    if passage.speaker:
        return [(one, True) for one in dialogue.own_sentences(passage.text, voice_of(passage.speaker)) or ()]
    if not is_note:
        parts = re.split(r"\n\s*\n", passage.text)
        return [(one, True) for part in parts for one in own_words.split(part).sentences if _FIRST_PERSON.search(one)]
    own = own_words.split(passage.text)
    others = [one for one in own_words.all_sentences(passage.text) if one not in own.sentences]
    others = [one for one in others if not _FIRST_PERSON.search(one) or (one == own.lead_in and one == passage.text)]
    return [(one, True) for one in own.sentences] + [(one, not _FIRST_PERSON.search(one)) for one in others]


class TurnLearner(NamedTuple):
    """Learns about the people in an application's conversation."""

    by_model: bool

    def is_left_to_memories(self, claim: Claim) -> bool:
        """A copy of a memory as a project's fact would never be replaced."""
        is_kept = extract.tells if claim.kind is FactKind.PREFERENCE else extract.is_personal
        return all(is_kept(item.quote) or signs.standing(item.quote) for item in claim.evidence)

    def learn_turns(
        self, writing: WriteTransaction, turns: Sequence[IncomingTurn], visibility: str, *, resent: bool
    ) -> None:
        """Learn from screened turns of one conversation. Some may be `resent`, with other words or the same."""
        if not turns:
            return
        conversation = turns[0].step.conversation
        held = memory_claims.evidence_from(writing, conversation).values() if resent else ()
        dated = {(item.ref, item.quote): item.at for found in held for item in found.values()}
        claims, said = _read_turns(writing, turns, visibility, dated)
        if self.by_model:
            claims, said = [], []
        if dated:
            sent = {turn.step.id: turn.step.text for turn in turns}
            support = _Support((claim for claim, _ in claims), self.by_model)

            def is_gone(record: Record, item: Evidence) -> bool:
                turn = item.ref.removesuffix(BY_MODEL)
                return turn in sent and not support.upholds(record, item, sent[turn])

            memory_claims.withdraw(writing, conversation, is_gone)
        memory_claims.reconcile_claims(writing, claims, visibility)
        doubts.raise_doubts(writing, said, visibility)


def _read_turns(
    writing: WriteTransaction, turns: Sequence[IncomingTurn], visibility: str, dated: Mapping[tuple[str, str], Instant]
) -> tuple[list[tuple[Claim, Mapping[str, Any]]], list[doubts.Heard]]:
    """The claims with their metadata, and each own sentence with its speaker. It marks the turns as it goes."""
    name, calendar = memory_claims.user_name(writing, visibility), Calendar(writing)
    dialogue, earlier = _resume(writing, turns[0], visibility)
    claims, heard = list[tuple[Claim, Mapping[str, Any]]](), list[doubts.Heard]()
    listeners, place = dict[str, extract.Listener](), 0
    for turn in turns:
        step, own = turn.step, dialogue.own_sentences(turn.step.text, turn.step.voice)
        if step.voice is not Voice.HUMAN:
            continue
        if turn.speaker not in listeners:
            listeners[turn.speaker] = extract.Listener(turn.speaker, name, earlier=earlier.get(turn.speaker, ()))
        listener, offset = listeners[turn.speaker], calendar.offset(step.at, turn.utc_offset)
        standing = signs.standing(step.text, dialogue.question) if own is not None and listener.subject == USER else {}
        _mark(writing, turn, visibility, (*standing, *[IN_GAME] * dialogue.is_in_game))
        for sentence in own or ():
            at = dated.get((step.id, sentence[:QUOTE_CHARS_MAX]), step.at + place)
            said = Evidence(Source.TURN, step.id, sentence, at, Voice.HUMAN, origin=step.conversation)
            found = listener.hear(said, offset, dialogue.question if step.text.lstrip().startswith(sentence) else "")
            claims += [(claim, turn.metadata) for claim in found]
            is_explained = found and found[0].predicate != "wants"
            heard += [] if is_explained else [doubts.Heard(listener.subject, said, dialogue.before)]
            place += 1
        for sentence in _unsure_words(step.text, own):
            said = Evidence(Source.TURN, step.id, sentence, step.at + place, Voice.HUMAN, origin=step.conversation)
            heard.append(doubts.Heard(listener.subject, said, dialogue.before))
    return claims, heard


def _unsure_words(text: str, own: Sequence[str] | None) -> list[str]:
    """Words that no memory is drawn from, yet are the speaker's, and so can put one in doubt."""
    if own is None:
        return []
    if not own and signs.TAKES_BACK.match(text):
        return own_words.all_sentences(text)[:1]
    return list(filter(None, [own_words.split(text).lead_in]))


def _resume(writing: WriteTransaction, first: IncomingTurn, visibility: str) -> tuple[_Dialogue, dict[str, list[str]]]:
    """The conversation as it stood before this turn, and each speaker's last own sentences."""
    dialogue, earlier = _Dialogue(), dict[str, list[str]]()
    stored = writing.records.with_key(RecordKind.TURN, first.key, visibility)
    if stored is None or not stored.position:
        return dialogue, earlier
    only = TURNS._replace(visibility=visibility, parent=stored.parent)
    later = writing.records.next_position(stored.parent, visibility) - stored.position
    before = writing.records.ordered(only, Order("position", True, later + _EARLIER_TURNS))
    for record in [one for one in reversed(before) if one.position < stored.position][-_EARLIER_TURNS:]:
        own = dialogue.own_sentences(record.text, record.turn.voice)
        if record.turn.voice is Voice.HUMAN:
            dialogue.is_in_game = IN_GAME in record.turn.marks and first.step.at - record.valid_from < GAME_PAUSE_MAX
            earlier.setdefault(record.turn.speaker, []).extend([] if IN_GAME in record.turn.marks else own or ())
    return dialogue, earlier


def _mark(writing: WriteTransaction, turn: IncomingTurn, visibility: str, marks: tuple[str, ...]) -> None:
    record = writing.records.with_key(RecordKind.TURN, turn.key, visibility) if marks else None
    if record and record.turn.marks != marks:
        writing.revise(record._replace(detail=record.turn._replace(marks=marks)), "it was read")
