"""What a clause comes to: the memories that it states, and those that can be inferred from it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rotulus.distill.people import frames, grammar, when
from rotulus.distill.people import words as vocabulary
from rotulus.distill.people.clauses import FULL_NAME, RELATIVE, Clause
from rotulus.distill.people.frames import Frame, sole
from rotulus.distill.people.words import either
from rotulus.model.claims import Stance
from rotulus.model.people import Aspect
from rotulus.model.time import Instant, to_datetime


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
_OCCASION = re.compile(rf"\b{either(vocabulary.OCCASIONS)}\b")
_AIM = re.compile(
    r"(?:is (?:planning|hoping|aiming|going|about|intending|looking(?= to (?:buy|move|adopt)))|plans|hopes|intends|aims"
    r"|wants|would (?:like|love)|(?:has )?decided|needs|has) to (?P<verb>\w+)\b(?P<rest>.*)|will (?P<will>\w+)\b.*"
)
_UNDER_WAY = re.compile(r"(?:is|has been) (?P<verb>\w+ing)\b ?(?P<rest>.*)")
_AHEAD = re.compile(
    r"planning|moving|flying|travell?ing|going|heading|getting|leaving|starting|visiting|saving|training"
)
_STOPPED = re.compile(r"(?:has )?(?:quit|stopped|gave up|given up) (?P<what>.+)")
_ABOUT_THE_TASK = re.compile(
    r"`|\b(?:you|your|this|these|here|question|questions|help|error|errors|bug|issue|problem|idea|clue|code|file|files"
    r"|function|script|command|tests|branch|commit|output|following|above|below|answer|example|request|point|doubt"
    r"|feeling|sense|mistake|typo|repo|PR)\b|\b(?:it|that|them|those|one|so|there)(?: (?:up|out|all|too|again))?$"
    r"|^(?:\S+ ){1,3}(?:it|that|them|those)\b"
)
_LIFE_TOGETHER = re.compile(
    r"\b(?:house|home|apartment|flat|baby|wedding|married|vacation|holiday|trip|camping|hiking|beach|visit\w*|family"
    r"|kids|flying|travel\w*|honeymoon|anniversary|went to|(?:moving|going) to [A-Z])"
)
_TRAITS = re.compile(
    r"is (?:not )?(?:an? |fluent |afraid of |scared of |terrified of |(?:good|bad|terrible) (?:at|with) |new to "
    r"|on an? .*diet|in (?:an?|their) |responsible for |originally )"
)
_CONDITIONS = re.compile(
    r"is (?:not )?(?:\w+ (?:months|weeks) )?(?:pregnant|diabetic|retired|unemployed|self-employed|deaf|blind|autistic"
    r"|dyslexic|colou?r[- ]?blind|(?:left|right)-handed|bilingual|c?o?eliac|sober|gluten[- ]free"
    r"|introverted|extroverted"
    r"|gay|lesbian|bisexual|non-?binary|trans|disabled|asthmatic|hard of hearing|\d.*(?:tall|cm|kg|lbs|\"))\b"
)
_NATIONALITY = re.compile(r"is [A-Z]\w+(?:ian|ish|ese|can|ch|man|lim|ic|ek|du|ist|iss|ai|li|ni|pean|ean)")
_FOLLOWS = {"vegetarian": "does not eat meat", "vegan": "does not eat animal products"}


def of(clause: Clause, person: Person, at: Instant) -> tuple[list[Meaning], Person | None]:
    """With the other person that it speaks of, whom "he" or "she" may mean next."""
    if not clause.owned:
        found = list(_of_person(clause, person, at))
        return found + list(_mentioned(clause.predicate, person) if found else ()), None
    if (kin := _RELATIVE.fullmatch(clause.owned)) is None:
        return list(_of_thing(clause, person, at)), None
    named = re.fullmatch(rf"(?:is|are) (?:called |named )?({FULL_NAME}(?: and {FULL_NAME})?)", clause.predicate)
    is_naming = named and kin["owned"] in (None, "name", "names") and not _NATIONALITY.fullmatch(clause.predicate)
    name = named[1] if named and is_naming else kin["name"]
    label = f"{person.label}'s {kin['whole']}"
    other = Person(f"{label} {name}" if name else label, name or f"{person.subject}'s {kin['kin'].lower()}")
    if is_naming:
        return list(_related(person, kin["whole"], kin["kin"], name)), other
    told = clause._replace(owned=kin["owned"] or "", noted=False)
    found = list(_of_thing(told, other, at) if told.owned else _of_person(told, other, at))
    found = [one._replace(frame=one.frame._replace(core=False)) for one in found]
    if is_gone := re.search(r"\b(?:died|passed away|was|had)\b", clause.predicate):
        return found, other if is_gone else None
    return found + list(_related(person, kin["whole"], kin["kin"], name)), other


def _related(person: Person, whole: str, kin: str, name: str | None) -> Iterator[Meaning]:
    kin = kin.lower()
    plural = kin.endswith(("s", "children")) and kin != "boss"
    if name:
        frame = Frame(Aspect.RELATIONSHIP, kin, name, slot=vocabulary.SOLE_KIN.get(kin, ""), core=True)
        yield Meaning(person.subject, f"{person.label}'s {whole} {'are' if plural else 'is'} {name}", frame)
    if kin in ("wife", "husband", "spouse"):
        frame = sole("marital status", "married", aspect=Aspect.RELATIONSHIP)
        yield Meaning(person.subject, f"{person.label} is married", frame, inferred=True)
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
        None if clause.noted or passing or _NATIONALITY.fullmatch(plain) else re.fullmatch(rf"is ({FULL_NAME})", plain)
    )
    if name and name[1].lower() not in vocabulary.MOODS | vocabulary.DIETS:
        yield Meaning(person.subject, f"{person.label}'s name is {name[1]}", sole("name", name[1]))
        return
    known = [] if passing else frames.known(plain)
    if clause.together:
        known = [frame for frame in known if frame.predicate == "location" or frame.aspect is Aspect.RELATIONSHIP]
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
    if clause.who not in ("", "he") and not known and not _is_about_a_life(plain):
        return
    if frame_of_rest := _general(plain, dated, passing):
        expires = dated.over_at if passing else None
        yield Meaning(person.subject, _sentence(person.label, dated.text), frame_of_rest, expires)


def _is_about_a_life(predicate: str) -> bool:
    """A capital alone does not show that the subject is a person."""
    lived = (
        r"speaks|plays|studies|teaches|eats|drinks|graduated|married|visited|was born|grew up|travels|wants to|plans"
    )
    doing = r"is (?:learning|studying|training|planning|flying|visiting|travell?ing|moving to|getting married)"
    denied = frames.affirmed(predicate) or predicate
    return bool(re.match(rf"{lived}|{doing}|has an? .*{_OCCASION.pattern}", denied) or _CONDITIONS.match(denied))


def _general(plain: str, dated: when.Dated, passing: bool) -> Frame | None:
    """A predicate of no known form is kept in its own words, if it tells of a life and stands alone."""
    positive = frames.affirmed(plain) or plain
    verb, _, rest = positive.partition(" ")
    said = frames.core(dated.text)
    is_instruction = re.match(r"wants (?:you to (?:always|never)|(?:\w+ ){0,2}(?:answers|replies|responses))", plain)
    if is_instruction:
        return Frame(Aspect.PREFERENCE, "wants", said, core=True)
    if _ABOUT_THE_TASK.search(plain) or (
        not rest and not dated.days and verb not in ("smokes", "retired", "graduated")
    ):
        return None
    if aim := _AIM.fullmatch(positive):
        doing = aim["verb"] or aim["will"]
        is_idle = aim["will"] or doing in vocabulary.REQUESTS or verb in ("needs", "has")
        is_idle = is_idle and not re.search(r"get (?:an? (?:dog|cat|puppy|degree)|married)|become|be an? ", plain)
        return None if is_idle and not passing else Frame(Aspect.PLAN, "plans", said)
    if passing:
        is_mood = verb == "is" and re.sub(r"^(?:so|very|a bit|feeling) ", "", rest) in vocabulary.MOODS
        occasion = _OCCASION.search(rest) if verb == "has" else None
        is_idle = is_mood or verb in ("feels", "needs", "wants", "hopes", "thinks")
        return None if is_idle else Frame(Aspect.PLAN, "plans", said, slot=f"date {occasion[0]}" if occasion else "")
    if stopped := _STOPPED.fullmatch(plain):
        return Frame(Aspect.EVENT, "stopped", said, slot=frames.gist(stopped["what"]))
    if under_way := _UNDER_WAY.fullmatch(positive):
        doing = under_way["verb"]
        is_idle = doing in vocabulary.AT_HAND and not re.match(
            r"getting married|looking for an? (?:new )?(?:job|flat"
            r"|house|apartment)|trying to (?:lose|quit|learn|eat|save|cut)|having a baby",
            positive.partition(" ")[2],
        )
        aspect = Aspect.PLAN if _AHEAD.fullmatch(doing) else Aspect.EVENT
        frame = Frame(aspect, "is doing", said, slot=frames.gist(f"{doing} {under_way['rest']}"))
        return None if is_idle or not under_way["rest"] else frame
    return _state_or_event(plain, positive, said)


def _state_or_event(plain: str, positive: str, said: str) -> Frame | None:
    verb, _, rest = positive.partition(" ")
    if re.match(r"was (?:born|raised)|grew up|has an? .*(?:degree|PhD)|(?:was|has been) diagnosed", plain):
        return Frame(Aspect.ATTRIBUTE, "background", said)
    perfect = verb == "has" and re.match(r"(?:never )?(\w+ed|been|won|run|written|taken|lost|bought|met|seen)\b", rest)
    if plain.startswith("used to") or grammar.is_past(verb) or perfect:
        doing, after = perfect[1] if perfect else verb, rest.partition(" ")[0]
        is_idle = doing in vocabulary.CHATTER or (doing == "did" and after == "not")
        is_idle |= doing in ("was", "been") and not re.search(
            r"\b(?:in|at|to) [A-Z]|promoted|accepted|hired|laid off", rest
        )
        slot = frames.gist(positive) if plain.startswith("used to") else ""
        return None if is_idle else Frame(Aspect.EVENT, "did", said, slot=slot)
    is_kept: object
    if verb == "is":
        is_kept = _TRAITS.match(positive) or _CONDITIONS.match(positive) or _NATIONALITY.fullmatch(positive)
        is_kept = is_kept and not re.match(r"(?:in )?an? (?:bit|little|hurry|rush|mess|idiot|meeting|tad)\b", rest)
    elif verb in ("can", "cannot"):
        is_kept = re.match(r"(?:eat|drink|speak|swim|drive|play|have|digest|tolerate|cook|ride)\b", rest)
    else:
        is_idle = verb in ("wants", "needs", "hopes", "knows", "understands", "appreciates", "looks", "gets", "misses")
        is_idle = is_idle and not re.match(r"gets up|needs (?:a )?wheelchair|knows [A-Z]", positive)
        is_kept = (
            verb in grammar.PRESENT
            and not is_idle
            and not re.match(r"no |(?:a )?(?:few|couple|lot)|to ", rest * (verb == "has"))
        )
    predicate = verb if positive == plain else f"not {verb}"
    is_core = bool(_CONDITIONS.match(positive)) or verb in ("speaks", "cannot")
    return Frame(Aspect.ATTRIBUTE, predicate, rest, slot=frames.gist(positive), core=is_core) if is_kept else None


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
        if not _ABOUT_THE_TASK.search(value):
            yield Meaning(person.subject, f"{label} {copula} {_dated(value, at).text}", Frame(aspect, thing, value))
    elif occasion := _OCCASION.findall(thing):
        dated = _dated(clause.predicate, at)
        changed = re.search(r"\b(?:moved|rescheduled|postponed|pushed|cancell?ed|called off|now)\b", clause.predicate)
        if dated.days or (changed and changed[0].startswith("c")):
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
    return is_named or not is_thing or (name in ("major", "editor", "diet") and not value.endswith(("ing", "ed", "en")))
