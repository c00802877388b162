"""Memories about a person, found in what they and others say, with no model. The same text gives the same claims."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache

from rotulus.core.text import names, sentences
from rotulus.core.values.claims import Claim, Evidence, FactKind, Rivalry, Stance
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.people import LASTING, USER, About, Aspect
from rotulus.facts.extract.signs import looks_injected
from rotulus.facts.identity import GAP
from rotulus.people.extract import clauses, meanings, repairs, when, words
from rotulus.people.extract.frames import Frame
from rotulus.people.extract.meanings import Meaning, Person

__all__ = [
    "BY_MODEL",
    "REPAIRED_SENTENCES_MAX",
    "Listener",
    "is_personal",
    "looks_injected",
    "note",
    "own_sentences",
    "stated",
    "tells",
]

SENTENCE_CHARS_MAX = 1000
BY_MODEL = "#model"  # after the ref of evidence, says that a model drew the memory from it
_ROLES = frozenset({"", "user", "human", "customer", "me", "client", "caller"})
_INFERRED_WEIGHT = 0.7
REPAIRED_SENTENCES_MAX = 3  # how far back a correction reaches
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^[ \t]*>.*?$", re.S | re.M)
# What follows is material to work on, whoever "I" is in it.
_MATERIAL = re.compile(
    r"\b(?:translate|proofread|rewrite|rephrase|summari[sz]e|edit|correct|review|wrote|writes|says|said|reads"
    r"|(?:email|message|letter|text|story|essay|post) from)\b[^.!?\n]{0,80}:\s"
    r"|\b(?:let'?s|let us) (?:role-?play|pretend|imagine)|^\W*(?:pretend|imagine|suppose|role-?play)\b",
    re.I,
)
_NO_NOTE = re.compile(
    r"\?\W*$| \| |^\W*(?:what if|if|suppose|imagine|maybe|hi|hello|hey|thanks|thank you|ok|okay)\b", re.I
)
_ORDERS = re.compile(r"`|\b(?:must|should)\b|(?:[,;:]|\b(?:so|and|but|we)) (?:always|never|don['’]?t|do not)\b", re.I)
_SLOT_TOPICS = {
    "location": "home city location reside",
    "employer": "work job company employer",
    "occupation": "work job occupation profession",
    "age": "age",
    "diet": "food diet eat",
    "origin": "origin hometown",
}


class Listener:
    """Follows one speaker through a text. `name` is what the user is called, if that is known.

    `earlier` gives the speaker's turns before this text, and is asked only when they correct themselves.
    """

    def __init__(
        self, speaker: str, name: str = "", *, wary: bool = False, earlier: Callable[[], Sequence[str]] | None = None
    ) -> None:
        self._name, self._wary, self._earlier = name, wary, earlier
        self._recent: list[str] = []
        speaker = " ".join(speaker.split())
        self._speaker = Person(USER, USER) if speaker.lower() in _ROLES else self._named(speaker)
        self._other: Person | None = None

    def hear(self, said: Evidence) -> list[Claim]:
        """The claims in the sentence that the evidence quotes. An inference follows what it is drawn from."""
        is_plain = self._wary or len(said.quote) > SENTENCE_CHARS_MAX
        repair = None if is_plain else repairs.of(said.quote)
        mistaken, meant = (repair and self._repaired(repair, said)) or ("", said.quote)
        self._recent = [*self._recent[1 - REPAIRED_SENTENCES_MAX :], meant]
        taken_back, told = self._meanings(mistaken, said), self._meanings(meant, said)
        claims = [claim(one, said) for one in told.values()]
        for place, one in taken_back.items() if told else ():
            if place not in told and one.frame.stance is not Stance.ENDS:
                claims.insert(0, claim(one._replace(frame=one.frame._replace(stance=Stance.ENDS)), said))
        return claims

    def _repaired(self, repair: repairs.Repair, said: Evidence) -> tuple[str, str] | None:
        """The sentence that is taken back, if it was heard before, and the one that was meant."""

        def values(sentence: str) -> list[str]:
            return [one.frame.object for one in self._meanings(sentence, said).values() if not one.inferred]

        if repair.restated:
            return "", repair.restated
        if repair.head:
            found = repairs.amended(repair, [repair.head], values)
            return found and ("", found[1])
        return repairs.amended(repair, self._before(said), values)

    def _before(self, said: Evidence) -> list[str]:
        """The speaker's last sentences as they meant them, apart from a bare "Sorry." on the way to a correction."""
        if self._earlier:
            replay, turns, self._earlier = Listener("", self._name), self._earlier(), None
            for sentence in [one for turn in turns for one in own_sentences(turn)][-REPAIRED_SENTENCES_MAX:]:
                replay.hear(said._replace(quote=sentence))
            self._recent = (replay._recent + self._recent)[-REPAIRED_SENTENCES_MAX:]
        return [sentence for sentence in self._recent if " " in sentence]

    def _meanings(self, sentence: str, said: Evidence) -> dict[str, Meaning]:
        found: list[Meaning] = []
        for clause in _clauses(sentence):
            person = self._other if clause.who == "he" else self._named(clause.who) if clause.who else self._speaker
            if person is None:
                continue
            meant, other = meanings.of(clause, person, said.at, wary=self._wary)
            self._other = other or (person if clause.noted and meant else self._other)
            found += meant
        return {_place(meaning): meaning for meaning in found if len(meaning.text) < FACT_CHARS_MAX}

    def _named(self, name: str) -> Person:
        is_user = bool(self._name) and name.casefold() in (self._name.casefold(), self._name.casefold().split()[0])
        return Person(name, USER if is_user else name)


def _place(meaning: Meaning) -> str:
    """Of two homes or jobs in one sentence, the later stands. Both would be rivals said at one moment."""
    frame = meaning.frame
    is_sole = frame.slot == frame.predicate and frame.stance is Stance.HOLDS and not meaning.inferred
    return f"{meaning.subject}:{frame.slot}" if is_sole else meaning.text


@lru_cache(maxsize=256)
def _clauses(sentence: str) -> tuple[clauses.Clause, ...]:
    return tuple(clauses.of(sentence)) if len(sentence) <= SENTENCE_CHARS_MAX and GAP not in sentence else ()


def own_sentences(text: str) -> Iterator[str]:
    """Those that are the writer's own: not code, not quoted, and not handed over to be worked on."""
    text = _FENCED.sub("", text)
    is_cued = any(map(text.lower().__contains__, (":", "pretend", "imagine", "suppose", "role")))
    text = text[: material.start()] if is_cued and (material := _MATERIAL.search(text)) else text
    return (text[start:end] for start, end in sentences.spans(text))


@lru_cache(maxsize=4096)
def tells(sentence: str) -> bool:
    """Whether it gives a memory, whoever says it."""
    return any(meanings.of(one, Person(USER, USER), 0, wary=False)[0] for one in _clauses(sentence) if one.who != "he")


def is_personal(sentence: str) -> bool:
    """Whether it gives a memory and has no word on a project, as "I'm on call, and our API must stay up" has."""
    is_technical = not words.TASK_THINGS.isdisjoint(re.findall(r"\w+", sentence.lower())) or names.mentions(sentence)
    return tells(sentence) and not is_technical and not _ORDERS.search(sentence)


def note(said: Evidence) -> Claim | None:
    """A sentence kept as it was written, if it states something. A table's row does not, alone."""
    is_worded = len(said.quote.split()) >= 3 or (not said.quote.isascii() and len(said.quote) >= 6)
    if not is_worded or len(said.quote) > FACT_CHARS_MAX or _NO_NOTE.search(said.quote) or GAP in said.quote:
        return None
    return verbatim(said)


def stated(said: Evidence, name: str) -> list[Claim]:
    """A sentence that was given as a memory, in its own words, and then whatever else follows from it.

    One that says several things stands for the one most likely to change, and the others are kept beside it.
    """
    heard, as_written = Listener("", name).hear(said), verbatim(said)
    told = [one for one in heard if one.about and not one.about.inferred and one.evidence[0].stance != Stance.ENDS]
    if not told:
        return [as_written, *heard]
    main = max(told, key=lambda one: one.slot.endswith(f":{one.predicate}"))
    return [main._replace(text=as_written.text), *(one for one in heard if one is not main)]


def verbatim(said: Evidence) -> Claim:
    dated = when.resolve(said.quote, said.at, past=bool(re.search(r"\b(?:was|were|had|did|\w{3,}ed)\b", said.quote)))
    text = dated.text if len(dated.text) <= FACT_CHARS_MAX else said.quote
    return claim(Meaning(USER, text, Frame(Aspect.NOTE, "noted", text)), said)._replace(text=text)


def claim(meaning: Meaning, said: Evidence) -> Claim:
    frame, text = meaning.frame, meaning.text.rstrip(".") + "."
    said = said._replace(stance=frame.stance, weight=_INFERRED_WEIGHT if meaning.inferred else said.weight)
    static = frame.aspect in LASTING and meaning.expires is None
    topics = _topics(text, frame)
    return Claim(
        FactKind.PREFERENCE if frame.aspect is Aspect.PREFERENCE else FactKind.NOTE,
        text,
        meaning.subject,
        frame.predicate,
        frame.object,
        (said,),
        slot=f"person:{meaning.subject.casefold()}:{frame.slot}" if frame.slot else "",
        # Two meetings can both be ahead; it takes a word of change for one date to replace another.
        rivalry=Rivalry.COEXIST if frame.slot.startswith("date ") else Rivalry.LATEST,
        salience=0.8 if frame.core and not meaning.inferred else 0.5 if static else 0.3,
        suspect=frame.stance is not Stance.ENDS and looks_injected(said.quote),
        expires=meaning.expires,
        about=About(frame.aspect, static, meaning.inferred, topics),
    )


def _topics(text: str, frame: Frame) -> tuple[str, ...]:
    found: Iterable[str] = (_topic_of().get(word, "") for word in re.findall(r"\w+", text.lower()))
    return tuple(dict.fromkeys(" ".join([_SLOT_TOPICS.get(frame.predicate, ""), *found]).split()))


@cache
def _topic_of() -> dict[str, str]:
    found: dict[str, str] = {}
    for topic, signs in words.TOPICS.items():
        for word in signs.split():
            found[word] = f"{found.get(word, '')} {topic}"
    return found
