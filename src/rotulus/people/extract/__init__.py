"""Memories about a person, found by rules in unmistakable English statements. The same text gives the same claims."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from rotulus.core.text import names
from rotulus.core.text.terms import content_terms
from rotulus.core.values.claims import Claim, Evidence, FactKind, Rivalry, Source, Stance
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.people import CORE_SALIENCE, LASTING, USER, About, Aspect
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import Instant
from rotulus.facts.extract.signs import looks_injected
from rotulus.facts.identity import GAP
from rotulus.people.extract import answers, clauses, own_words, repairs, rules, signs, when, words
from rotulus.people.extract.rules import Rule, Time

SENTENCE_CHARS_MAX = 1000
# Opens the predicate of a claim that is never kept itself. The predicates of the memories that it may end follow, and
# its object has the words that those must hold.
ANY_OF = "any of:"
SWITCH = "switch"  # the rule whose ending is for any other thing of its object's kind
REPAIRED_SENTENCES_MAX = 3  # how far back a correction reaches
_ROLES = frozenset({"", "user", "human", "customer", "me", "client", "caller"})
_INFERRED_WEIGHT = 0.7
_NO_NOTE = re.compile(
    r"\?\W*$| \| |^\W*(?:what if|if|suppose|imagine|maybe|hi|hello|hey|thanks|thank you|ok|okay)\b", re.I
)
_ORDERS = re.compile(r"`|\b(?:must|should)\b|(?:[,;:]|\b(?:so|and|but|we)) (?:always|never|don['’]?t|do not)\b", re.I)
_PAST_TENSE = re.compile(r"\b(?:was|were|had|did|broke|went|got|bought|sold|quit|left|lost|\w{3,}ed)\b")
_TOPICS_OF_PREDICATES = {
    "location": "home city location reside",
    "employer": "work job company employer",
    "occupation": "work job occupation profession",
    "age": "age",
    "diet": "food diet eat",
    "origin": "origin hometown",
}


class _Person(NamedTuple):
    label: str  # as the memory's text calls them
    subject: str


class Listener:
    """Follows one speaker through a text. `name` is what the user is called, if that is known.

    In a note, which was saved to be remembered, what is said of anyone counts. In a conversation, little of it does.
    """

    def __init__(self, speaker: str, name: str = "", *, is_note: bool = False, earlier: Sequence[str] = ()) -> None:
        self._name, self._is_note = name, is_note
        self._recent = list[str]()
        self._earlier = earlier[-REPAIRED_SENTENCES_MAX:]
        speaker = " ".join(speaker.split())
        self._speaker = _Person(USER, USER) if is_the_user(speaker) else self._named(speaker)

    @property
    def subject(self) -> str:
        return self._speaker.subject

    def hear(self, said: Evidence, offset: Instant = 0, question: str = "") -> list[Claim]:
        """The claims in the sentence that the evidence quotes, which may answer `question`.

        `offset` is the speaker's from UTC.
        """
        if len(said.quote) > SENTENCE_CHARS_MAX or GAP in said.quote:
            return []
        earlier, self._earlier = self._earlier, ()
        if repairs.is_repair(said.quote):  # those may have been corrections too
            for sentence in earlier:
                self.hear(said._replace(quote=sentence), offset)
        else:
            self._recent += earlier
        meant, found = self._corrected(said, offset) or (said.quote, self._claims(said.quote, said, offset))
        if not found and question and (answer := answers.as_sentence(said.quote, question)):
            meant, found = answer, self._claims(answer, said, offset)
        self._recent = [*self._recent, meant][-REPAIRED_SENTENCES_MAX:]
        return found or self._instruction(said)

    def _instruction(self, said: Evidence) -> list[Claim]:
        """How they want to be answered is kept in their own words, since no rule could reword it safely."""
        text = f'{self._speaker.label} asked: "{said.quote}"'
        if self._is_note or len(text) > FACT_CHARS_MAX or not signs.is_lasting_instruction(said.quote):
            return []
        claim = new_claim(text, Aspect.PREFERENCE, said._replace(rule="instruction"), subject=self.subject)
        return [claim._replace(predicate="wants", object=said.quote, salience=CORE_SALIENCE)]

    def _corrected(self, said: Evidence, offset: Instant) -> tuple[str, list[Claim]] | None:
        """If it corrects a recent sentence: that sentence as it was meant, and the claims that end and begin."""
        for earlier in reversed(self._recent) if repairs.is_repair(said.quote) else ():
            before = self._claims(earlier, said, offset)
            values = [one.object for one in before if one.about and not one.about.inferred]
            meant = repairs.repaired(said.quote, earlier, values)
            if meant and (after := self._claims(meant, said, offset)):
                kept = {one.text for one in after}
                return meant, [*(_ended(one) for one in before if one.text not in kept), *after]
            if " " in earlier and not before and not earlier.endswith("?"):  # they have gone on to something else
                break
        return None

    def _claims(self, sentence: str, said: Evidence, offset: Instant) -> list[Claim]:
        found: dict[str, Claim] = {}
        for clause in clauses.of(own_words.without_lead_in(sentence)):
            person = self._person(clause.who)
            is_anyone = person.subject not in (USER, self.subject) and not (self._is_note or clause.is_relative)
            for claim in _apply_rules(clause.predicate, person, said, offset, is_anyone):
                # Of two homes in one sentence, the later stands.
                is_rival = claim.slot and claim.evidence[0].stance is Stance.HOLDS
                found[claim.slot if is_rival else claim.predicate + claim.text] = claim
        return list(found.values())

    def _person(self, who: str) -> _Person:
        if who == clauses.SPEAKER:
            return self._speaker
        if who.startswith("'s "):
            return _Person(self._speaker.label + who, self.subject + who)
        return _Person(USER, USER) if who == clauses.THE_USER else self._named(who)

    def _named(self, name: str) -> _Person:
        is_user = bool(self._name) and name.casefold() in (self._name.casefold(), self._name.casefold().split()[0])
        return _Person(name, USER if is_user else name)


def is_the_user(speaker: str) -> bool:
    return speaker.lower() in _ROLES


def _apply_rules(predicate: str, person: _Person, said: Evidence, offset: Instant, is_anyone: bool) -> Iterator[Claim]:
    denied = clauses.affirmed(predicate)
    dated = when.resolve(denied or predicate, said.at + offset, past=bool(_PAST_TENSE.search(predicate)))
    for rule, pattern in rules.COMPILED:
        if (is_anyone and not rule.of_others) or not _fits_time(rule, dated, said.at + offset):
            continue
        if not (match := pattern.fullmatch(denied or predicate if rule.time is Time.AS_SAID else dated.rest)):
            continue
        claim = _claim_of_rule(rule, match, dated, person, said._replace(rule=rule.name))
        if len(claim.text) > FACT_CHARS_MAX or (rule.name == "move" and names.mentions(claim.object)):
            continue
        if denied:
            yield _ended(claim)
            continue
        if rule.ends:
            ended = claim.object if rule.name == SWITCH else match.groupdict().get("ended") or ""
            yield _ended(claim)._replace(predicate=ANY_OF + rule.ends.format(kind=_kind(match)), object=ended)
        yield claim
        if rule.name == "diet":
            yield _inferred_from_diet(claim, person)


def _kind(match: re.Match[str]) -> str:
    return (match.groupdict().get("kind") or "").lower()


def _fits_time(rule: Rule, dated: when.Dated, local_time: Instant) -> bool:
    if rule.time is Time.AS_SAID:
        return True
    if dated.days is None:
        return rule.time in (Time.NONE, Time.PAST)
    if rule.time is Time.NONE:
        return dated.since
    today = when.day_of(local_time)
    return dated.days.after > today if rule.time is Time.FUTURE_DATE else dated.days.first <= today


def _claim_of_rule(rule: Rule, match: re.Match[str], dated: when.Dated, person: _Person, said: Evidence) -> Claim:
    thing = match.groupdict().get("object") or dated.text.removeprefix("'s ")
    gist = " ".join(sorted(set(content_terms(thing))))
    # "Tea over coffee" rivals "coffee over tea", and "dark mode" rivals "light mode".
    is_comparison = bool(re.search(r" (?:over|to) ", thing))
    choice = gist if is_comparison else "".join(content_terms(thing)[-1:])
    values = {**match.groupdict(""), "kind": _kind(match), "gist": gist, "choice": choice}
    told = rule.text.format(**values) or dated.text
    text = person.label + ("" if told.startswith("'s ") else " ") + told.rstrip(".") + "."
    is_plan = rule.aspect is Aspect.PLAN
    claim = new_claim(text, rule.aspect, said, subject=person.subject, expires=dated.over_at if is_plan else None)
    predicate, slot = rule.predicate.format(**values), rule.slot.format(**values)
    return claim._replace(
        predicate=predicate,
        object=thing,
        slot=slot and f"person:{person.subject.casefold()}:{slot}",
        # Two meetings can both be ahead; it takes a correction for one date to replace another.
        rivalry=Rivalry.COEXIST if is_plan else Rivalry.LATEST,
        salience=rule.salience if rule.aspect in LASTING else claim.salience,
        about=claim.about and claim.about._replace(topics=_topics(text, predicate)),
    )


def _inferred_from_diet(diet: Claim, person: _Person) -> Claim:
    food = rules.NOT_EATEN[diet.object.lower()]
    said = diet.evidence[0]._replace(weight=_INFERRED_WEIGHT)
    claim = new_claim(f"{person.label} does not eat {food}.", Aspect.ATTRIBUTE, said, subject=person.subject)
    return claim._replace(predicate="not eats", object=food, about=claim.about and claim.about._replace(inferred=True))


def _ended(claim: Claim) -> Claim:
    return claim._replace(evidence=(claim.evidence[0]._replace(stance=Stance.ENDS),), suspect=False)


def new_claim(
    text: str, aspect: Aspect, said: Evidence, *, subject: str = USER, expires: Instant | None = None
) -> Claim:
    """A memory that is known by its words alone."""
    static = aspect in LASTING and expires is None
    return Claim(
        FactKind.PREFERENCE if aspect is Aspect.PREFERENCE else FactKind.NOTE,
        text,
        subject,
        "noted",
        text,
        (said,),
        salience=0.5 if static else 0.3,
        suspect=looks_injected(said.quote),
        expires=expires,
        about=About(aspect, static, topics=_topics(text, "")),
    )


@lru_cache(maxsize=4096)
def tells(sentence: str) -> bool:
    """Whether a rule makes a memory of it, whoever says it."""
    return bool(Listener("", is_note=True).hear(Evidence(Source.TURN, "", sentence, 0, Voice.HUMAN)))


def is_personal(sentence: str) -> bool:
    """Whether it gives a memory and has no word on a project, as "I live in Oslo, and we must use Redis" has."""
    return tells(sentence) and not names.mentions(sentence) and not _ORDERS.search(sentence)


def note(said: Evidence, offset: Instant = 0) -> Claim | None:
    """A sentence kept as it was written, if it states something. A table's row does not, alone."""
    is_worded = len(said.quote.split()) >= 3 or (not said.quote.isascii() and len(said.quote) >= 6)
    if not is_worded or len(said.quote) > FACT_CHARS_MAX or _NO_NOTE.search(said.quote) or GAP in said.quote:
        return None
    return _verbatim(said, offset)


def stated(said: Evidence, name: str, offset: Instant = 0) -> list[Claim]:
    """A sentence that was given as a memory, in its own words, and then whatever else follows from it.

    One that says several things stands for the one most likely to change, and the others are kept beside it.
    """
    listener, as_written = Listener("", name, is_note=True), _verbatim(said, offset)
    with_subject = said._replace(quote=f"User {said.quote[:1].lower()}{said.quote[1:]}")  # for "Lives in Porto"
    heard = listener.hear(said, offset) or [
        one._replace(evidence=(one.evidence[0]._replace(quote=said.quote),))
        for one in listener.hear(with_subject, offset)
    ]
    told = [one for one in heard if one.about and not one.about.inferred and one.evidence[0].stance != Stance.ENDS]
    if not told:
        return [as_written, *heard]
    main = max(told, key=lambda one: one.slot.endswith(f":{one.predicate}"))
    return [main._replace(text=as_written.text), *(one for one in heard if one is not main)]


def _verbatim(said: Evidence, offset: Instant) -> Claim:
    dated = when.resolve(said.quote, said.at + offset, past=bool(_PAST_TENSE.search(said.quote)))
    return new_claim(dated.text if len(dated.text) <= FACT_CHARS_MAX else said.quote, Aspect.NOTE, said)


def kind_of(thing: str) -> str:
    """Such as "phone" for "Pixel 9"; empty if it is of no known kind."""
    return next((kind for kind, makes in words.MAKES.items() if not makes.isdisjoint(thing.lower().split())), "")


def _topics(text: str, predicate: str) -> tuple[str, ...]:
    found = (_topics_by_word().get(word, "") for word in re.findall(r"\w+", text.lower()))
    return tuple(dict.fromkeys(" ".join([_TOPICS_OF_PREDICATES.get(predicate, ""), *found]).split()))


@cache
def _topics_by_word() -> dict[str, str]:
    found: dict[str, str] = {}
    for topic, listed in words.TOPICS.items():
        for word in listed.split():
            found[word] = f"{found.get(word, '')} {topic}"
    return found
