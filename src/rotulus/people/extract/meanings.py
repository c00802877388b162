"""What a clause comes to: the memories that it states, and those that can be inferred from it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rotulus.core.values.claims import Stance
from rotulus.core.values.people import Aspect
from rotulus.core.values.time import Instant, to_datetime
from rotulus.people.extract import endings, frames, grammar, lives, when
from rotulus.people.extract import words as vocabulary
from rotulus.people.extract.clauses import FULL_NAME, RELATIVE, Clause
from rotulus.people.extract.frames import Frame, sole


class Person(NamedTuple):
    label: str  # as a memory's text names them
    subject: str  # as slots know them


class Meaning(NamedTuple):
    subject: str
    text: str
    frame: Frame
    expires: Instant | None = None
    inferred: bool = False


_RELATIVE = re.compile(
    rf"(?P<whole>{RELATIVE})(?: (?:named |called )?(?P<name>{FULL_NAME}))?(?:'s? (?P<owned>.+))?", re.I
)
_MENTIONED = re.compile(rf"\btheir (?P<whole>{RELATIVE})(?:,? (?P<name>{FULL_NAME}))?")
_COUNTED = re.compile(r"(two|three) (?:\w+ )?\w+")
_LIFE_TOGETHER = re.compile(
    r"\b(?:house|home|apartment|flat|baby|wedding|married|vacation|holiday|trip|camping|hiking|beach|visit\w*|family"
    r"|kids|(?:broke|split) up|divorce|flying|travel\w*|honeymoon|anniversary|went to|(?:moving|going) to [A-Z])"
)
_SWITCHING = re.compile(r"(?:has )?(?:switched|changed|upgraded|downgraded|moved|replaced|swapped|traded|ditched) ")
_FOLLOWS = {"vegetarian": "does not eat meat", "vegan": "does not eat animal products"}


def of(clause: Clause, person: Person, at: Instant, *, wary: bool) -> tuple[list[Meaning], Person | None]:
    """With the other person that it speaks of, whom "he" or "she" may mean next.

    `wary` is for a long text, in which "the user" may be any reader of a manual.
    """
    if wary and clause.noted and not clause.owned:
        plain = frames.core(clause.predicate)
        if clause.unnamed or not (frames.known(plain) or lives.is_about_a_life(plain)):
            return [], None
    if not clause.owned:
        found = list(_of_person(clause, person, at))
        found += _mentioned(clause.predicate, person) if found else ()
        if endings.CUE.search(clause.predicate):
            plain = frames.core(_dated(clause.predicate, at).rest)
            found[:0] = (_ended(person, frame) for frame in endings.of(plain))
        return found, None
    if (kin := _RELATIVE.fullmatch(clause.owned)) is None:
        return list(_of_thing(clause, person, at)), None
    named = re.fullmatch(rf"(?:is|are) (?:called |named )?({FULL_NAME}(?: and {FULL_NAME})?)", clause.predicate)
    is_naming = named and kin["owned"] in (None, "name", "names") and not lives.NATIONALITY.fullmatch(clause.predicate)
    name = named[1] if named and is_naming else kin["name"]
    label = f"{person.label}'s {kin['whole']}"
    other = Person(f"{label} {name}" if name else label, name or f"{person.subject}'s {kin['kin'].lower()}")
    if is_naming:
        return list(_related(person, kin["whole"], kin["kin"], name)), other
    told = clause._replace(owned=kin["owned"] or "", noted=False)
    found = list(_of_thing(told, other, at) if told.owned else _of_person(told, other, at))
    found = [one._replace(frame=one.frame._replace(core=False)) for one in found]
    if (
        kin["kin"] in vocabulary.PETS
        and not kin["owned"]
        and re.match(r"(?:\w+ )?(?:died|passed away)", told.predicate)
    ):
        found.append(_ended(person, endings.ending(kin["kin"], name or "")))
    if is_gone := re.search(r"\b(?:died|passed away|was|had)\b", clause.predicate):
        return found, other if is_gone else None
    return found + list(_related(person, kin["whole"], kin["kin"], name)), other


def _ended(person: Person, frame: Frame) -> Meaning:
    return Meaning(person.subject, f"{person.label}: {frame.predicate} {frame.object}", frame)


def _related(person: Person, whole: str, kin: str, name: str | None) -> Iterator[Meaning]:
    kin = kin.lower()
    plural = kin.endswith(("s", "children")) and kin != "boss"
    if name:
        frame = Frame(Aspect.RELATIONSHIP, kin, name, slot=vocabulary.SOLE_KIN.get(kin, ""), core=True)
        yield Meaning(person.subject, f"{person.label}'s {whole} {'are' if plural else 'is'} {name}", frame)
    if kin in ("wife", "husband", "spouse"):
        frame = sole("marital status", "married", aspect=Aspect.RELATIONSHIP)
        yield Meaning(person.subject, f"{person.label} is married", frame, inferred=True)
    elif not name and (counted := _COUNTED.fullmatch(whole)) and plural:
        frame = Frame(Aspect.RELATIONSHIP, kin, counted[1], slot=frames.gist(f"has {kin}"), core=True)
        yield Meaning(person.subject, f"{person.label} has {whole}", frame)
    elif not name and (kin in vocabulary.PETS or re.fullmatch(r"(?:son|daughter|sister|brother|kid)s?|children", kin)):
        frame = Frame(Aspect.RELATIONSHIP, kin, "a")
        yield Meaning(person.subject, f"{person.label} has {'' if plural else 'a '}{kin}", frame, inferred=True)


def _mentioned(predicate: str, person: Person) -> Iterator[Meaning]:
    for found in _MENTIONED.finditer(predicate):
        yield from _related(person, found["whole"], found["kin"], found["name"])


def _dated(predicate: str, at: Instant) -> when.Dated:
    verb = grammar.verb_of(predicate)
    is_ahead = bool(re.search(r"\b(?:(?:moved|pushed|postponed) (?:back )?to|rescheduled|booked|signed up)", predicate))
    is_ahead = is_ahead and not re.search(r"to (?!\w+day|next|tomorrow|the \d|\d|\w+ \d)", predicate)
    past = grammar.is_past(verb) or bool(re.match(r"has (?:been|\w+ed)\b", predicate))
    return when.resolve(predicate, at, past=past and not is_ahead)


def _sentence(label: str, words: str) -> str:
    return f"{label} " + re.sub(r"^(?:(?:also|actually|just|now|still) )+|(?<=^is )(?:also|actually|now) ", "", words)


def _of_person(clause: Clause, person: Person, at: Instant) -> Iterator[Meaning]:
    if "born" in clause.predicate or re.search(r"\b(?:every|each)\b", clause.predicate):
        dated = when.Dated(clause.predicate, clause.predicate)
    else:
        dated = _dated(clause.predicate, at)
    plain = frames.core(dated.rest)
    today, verb = to_datetime(at).date(), grammar.verb_of(plain)
    passing = bool(dated.days and not dated.since and dated.days.after > today and not grammar.is_past(verb))
    name = (
        None
        if clause.noted or passing or lives.NATIONALITY.fullmatch(plain)
        else re.fullmatch(rf"is ({FULL_NAME})", plain)
    )
    if name and name[1].lower() not in vocabulary.MOODS | vocabulary.DIETS:
        yield Meaning(person.subject, f"{person.label}'s name is {name[1]}", sole("name", name[1]))
        return
    known = [] if passing else frames.known(plain)
    if clause.together:
        known = [frame for frame in known if frame.predicate == "location" or frame.aspect is Aspect.RELATIONSHIP]
    if known and _SWITCHING.match(plain) and frames.kind_of(known[0].object):
        yield _ended(person, endings.ending(endings.SWITCHED, known[0].object))
    for frame in known:
        yield Meaning(person.subject, _sentence(person.label, frame.words or dated.text), frame)
        if (
            frame.stance is Stance.HOLDS
            and frame.predicate == "diet"
            and (follows := _FOLLOWS.get(frame.object.lower()))
        ):
            inferred = Frame(Aspect.ATTRIBUTE, "not eats", follows.partition("eat ")[2], slot=frames.gist(follows))
            yield Meaning(person.subject, f"{person.label} {follows}", inferred, inferred=True)
    # How it came about is worth keeping too, if that says more than how things stand.
    has_ended = any(frame.stance is Stance.ENDS for frame in known)
    says_more = grammar.is_past(verb) and (dated.days or has_ended) and known and known[0].words
    if (known and not says_more) or (clause.together and not known and not _LIFE_TOGETHER.search(plain)):
        return
    if clause.who not in ("", "he") and not known and not lives.is_about_a_life(plain):
        return
    if frame_of_rest := lives.frame(plain, dated, passing):
        expires = dated.over_at if passing else None
        yield Meaning(person.subject, _sentence(person.label, dated.text), frame_of_rest, expires)


def _of_thing(clause: Clause, person: Person, at: Instant) -> Iterator[Meaning]:
    """ "my exam is tomorrow", "my favourite colour is green"."""
    thing = re.sub(r"^(?:new|current|next) ", "", clause.owned)
    label, plain = f"{person.label}'s {thing}", frames.core(clause.predicate)
    stated = re.fullmatch(r"(?:is|are|(?:has )?changed to) (?!not |no longer |too |so |very )(.+)", plain)
    value = stated[1] if stated and not frames.is_unclear(stated[1]) else ""
    copula = "are" if plain.startswith("are") else "is"
    if value and (found := re.fullmatch(r"(?:all-time |absolute )?(?:favou?rite|preferred|go-to) (.+)", thing, re.I)):
        kind = found[1].lower().replace("colour", "color")
        frame = Frame(Aspect.PREFERENCE, f"favorite {kind}", value, slot=f"favorite {kind}")
        yield Meaning(person.subject, f"{label} {copula} {value}", frame)
    elif value and (name := vocabulary.PROPERTIES.get(thing.lower())) and _is_a_value(name, value):
        value = _dated(value, at).text if re.search(r"today|morrow|next|this", value) else value
        name = "location" if name == "location" else name
        yield Meaning(person.subject, f"{label} {copula} {value}", sole(name, re.sub(r"^(?:an?|on) ", "", value)))
    elif value and re.fullmatch(r"(?:\w+ )?(?:hobby|hobbies|passion|interests|goal|goals|dream|plan)", thing):
        aspect = Aspect.PLAN if re.search("goal|dream|plan", thing) else Aspect.PREFERENCE
        if not lives.ABOUT_THE_TASK.search(value):
            yield Meaning(person.subject, f"{label} {copula} {_dated(value, at).text}", Frame(aspect, thing, value))
    elif occasion := lives.OCCASION.findall(thing):
        dated = _dated(clause.predicate, at)
        changed = re.search(r"\b(?:moved|rescheduled|postponed|pushed|cancell?ed|called off|now)\b", clause.predicate)
        if (dated.days and not dated.since) or (changed and changed[0].startswith("c")):
            is_ahead = bool(
                dated.days and (dated.over_at or 0) > at and (changed or not grammar.is_past(plain.split()[0]))
            )
            frame = Frame(Aspect.PLAN if is_ahead else Aspect.EVENT, thing, dated.text, slot=f"date {occasion[-1]}")
            frame = frame._replace(stance=Stance.REPLACES if changed else Stance.HOLDS)
            yield Meaning(person.subject, _sentence(label, dated.text), frame, dated.over_at if is_ahead else None)


def _is_a_value(name: str, value: str) -> bool:
    """ "my car is a Golf" says which it is, and "my car is broken" does not."""
    is_thing = name in ("car", "phone", "laptop", "editor", "office", "team", "school", "bank", "employer", "commute")
    is_thing |= name in ("occupation", "website", "diet", "location", "major")
    is_named = bool(re.match(r"an? (?!bit|mess|nightmare)|in [A-Z]|[A-Z\d]|i[A-Z]|\S+\.\w", value))
    if re.match(r"(?:\w+ )?(?:wrong|incorrect|outdated|invalid|missing|misspel\w+|different|correct|blocked)\b", value):
        return False
    return is_named or not is_thing or (name in ("major", "editor", "diet") and not value.endswith(("ing", "ed", "en")))
