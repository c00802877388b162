"""What a predicate says of a person: which aspect of them, and which of their other memories it would replace."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rotulus.core.text.terms import content_key_terms
from rotulus.core.values.claims import Stance
from rotulus.core.values.people import Aspect
from rotulus.people.extract import grammar
from rotulus.people.extract.clauses import FULL_NAME, KIN_OR_PET
from rotulus.people.extract.words import ADVERBS, CHOICES, DIETS, JOBS, MAKES, SOLE_KIN, STATUSES, either


class Frame(NamedTuple):
    aspect: Aspect
    predicate: str
    object: str
    words: str = ""  # what follows the subject, if that is not the predicate as it was said
    slot: str = ""  # frames with the same slot cannot both hold
    stance: Stance = Stance.HOLDS
    core: bool = False  # among the first things to know of someone


_A, _P, _R = Aspect.ATTRIBUTE, Aspect.PREFERENCE, Aspect.RELATIONSHIP
_ADVERB = re.compile(rf"\b{either(ADVERBS - {'never', 'all', 'both', 'once', 'much', 'only', 'rarely', 'hardly'})} ")
_NOW = re.compile(r",? (?:right now|now|these days|nowadays|at the moment|currently|instead|again|a lot|very much)$")
_ENDED = re.compile(r"no longer |(?<=not )(.*) (?:any ?more|any longer)$")
_OBJECT = r"(?P<object>.+?)"
_CIRCUMSTANCE = r"(?:,? (?:with|for|since|because|to be|where|after|from|and|in order|as|on|when|until)\b.*|, [a-z].*)?"
_JOB = rf"(?P<job>(?:an?|the) (?:(?!of |for |to )[\w/+#.-]+ ){{0,3}}{either(JOBS)}|(?:the )?(?:head|VP) of \w+)"
_NO_PLACE = re.compile(
    r"(?:an?|the|their|another) (?!(?-i:[A-Z]))(?!countryside|suburbs|coast)|(?:fear|hope|denial|bed|tears|plan"
    r"|step|production|staging|line|page|section|chapter|main|master|constant|pain)\b",
    re.I,
)
_SPOKEN_OF = re.compile(
    r"(?:it|that|this|these|those|them|you|your|him|her|what|how|the (?:idea|way|sound|look))\b"
    r"|(?:the |their )?(?:first|second|third|last|other|latter|former|new|old|previous)"
    r"(?: one| option| version|$| branch)"
    r"|(?:option|version|number) \w\b|when you\b"
    r"|(?:say|ask|bother|admit|break|interrupt|tell|be) (?:it|you|this|that|but)\b"
    r"|(?:ask|bother|main|master)\b(?! \w+ing)|some(?:thing|one)\b"
)
_LONG_AGO = re.compile(r"\b(?:when they were|as a (?:kid|child|teen)|for (?:an?|\w+) (?:year|month|semester|while))")
_FREQUENCY = re.compile(r"\b(?:every|each|twice|once|on \w+days|daily|weekly|because|for|since|when)\b.*")
_NOT_MEANT = frozenset(
    content_key_terms("not no never cannot longer anymore mode theme seats answers responses replies units")
)
_TRIM = frozenset({"a", "an", "the", "their", "new", "old", "pro", "max", "air", "ultra", "plus", "mini"})


def core(predicate: str) -> str:
    """Without the adverbs that change nothing in what is said."""
    return _NOW.sub("", _ADVERB.sub("", predicate))


def gist(words: str) -> str:
    """What two statements share if one is about just what the other is."""
    return " ".join(sorted(set(content_key_terms(_FREQUENCY.sub("", words))) - _NOT_MEANT))


def is_unclear(words: str) -> bool:
    """It points at something in the conversation, and would mean nothing alone."""
    return bool(_SPOKEN_OF.match(words))


def affirmed(predicate: str) -> str | None:
    """What a predicate denies, if it denies something."""
    plain = _ENDED.sub(lambda found: found[1] or "", predicate)
    if found := re.fullmatch(r"(?:does not|used to) (\w+)(.*)", plain):
        return ("is" if found[1] == "be" else grammar.third(found[1])) + found[2]
    plain = re.sub(r"^(is|has) not |^never ", lambda found: f"{found[1]} " if found[1] else "", plain)
    return plain if plain != predicate else None


def known(predicate: str) -> list[Frame]:
    """The frames of a predicate of a known form, which `core` has been through."""
    for pattern, read in _FORMS:
        if (found := pattern.fullmatch(predicate)) and (frames := list(read(found))):
            return frames
    denied = affirmed(predicate)
    return [_denied(frame, predicate) for frame in known(denied)[:1]] if denied else []


def _denied(frame: Frame, predicate: str) -> Frame:
    if frame.slot == frame.predicate:  # to deny one value says nothing of the others
        return frame._replace(stance=Stance.ENDS, words=frame.words or affirmed(predicate) or "")
    opposite = "dislikes" if frame.predicate == "likes" else f"not {frame.predicate}"
    return frame._replace(predicate=opposite, words="")


def sole(predicate: str, value: str, words: str = "", aspect: Aspect = _A) -> Frame:
    return Frame(aspect, predicate, value, words, predicate, core=True)


def _home(found: re.Match[str]) -> Iterator[Frame]:
    place = found["object"]
    if flat := re.fullmatch(r"an? .+? in ((?-i:[A-Z]).*)", place):
        place = flat[1]
    if "moved" in found[0] and _LONG_AGO.search(found[0]):
        return
    if onward := re.search(r" then (?:back )?to (.+?)(?: (?:in|for|with) .*)?$", found[0]):
        place = onward[1]
    is_tool = "moved" in found[0] and (_is_tool(place) or bool(kind_of(place)))
    if not _NO_PLACE.match(place) and not is_unclear(place) and not is_tool and not place.startswith("on "):
        is_based = re.match("is (?:based|located)", found[0])
        yield sole("location", place, f"{'is based' if is_based else 'lives'} in {place}")


def _is_tool(words: str) -> bool:
    from rotulus.core.text import names

    return bool(names.mentions(words))


def _work(found: re.Match[str]) -> Iterator[Frame]:
    parts = found.groupdict()
    if job := re.sub(r"\d\d(?:[- ]year[- ]old| ?y/?o) ", "", parts.get("job") or ""):
        article = "" if re.match(r"(?:an?|the|head|VP) ", job, re.I) else "an " if job[0] in "aeiou" else "a "
        yield sole("occupation", re.sub(r"^(?:an?|the) ", "", job), f"is {article}{job}")
    if age := re.search(r"\b(\d\d)(?:[- ]year[- ]old| ?y/?o\b)", found[0]):
        yield sole("age", age[1], f"is {age[1]} years old")
    if home := re.search(rf"\b(?:based|living) in ({FULL_NAME})", found[0]):
        yield sole("location", home[1], f"lives in {home[1]}")
    place = parts.get("object")
    if (
        place
        and not is_unclear(place)
        and not re.match(r"night|home|\d|hours|least|times|a living|(?:free|fun|money|themselves|now)$", place)
    ):
        studies = bool(job and job.endswith("student"))
        yield sole("school", place, f"studies at {place}") if studies else sole("employer", place, f"works at {place}")


def _left(found: re.Match[str]) -> Iterator[Frame]:
    yield sole("employer", found["object"], f"works at {found['object']}")._replace(stance=Stance.ENDS)


def _taste(predicate: str) -> Callable[[re.Match[str]], Iterator[Frame]]:
    def read(found: re.Match[str]) -> Iterator[Frame]:
        liked = re.sub(r"^to (?=\w)", "", found["object"])
        if not is_unclear(liked) and not re.search(r"\byour?\b", liked):
            yield Frame(_P, predicate, liked, slot=f"taste {gist(liked)}")

    return read


def _prefers(found: re.Match[str]) -> Iterator[Frame]:
    chosen, other = found["object"], found["other"] or ""
    if is_unclear(chosen) and not re.match(r"(?:it when|that|you|your) \w+ \w+", chosen):
        return
    words = set(re.findall(r"\w+", chosen.lower()))
    if choice := next((choice for choice in CHOICES if words & choice), None):
        slot = f"choice {min(choice)} {gist(' '.join(words - choice))}"
    else:
        slot = f"choice {gist(f'{chosen} {other}')}"
    yield Frame(_P, "prefers", chosen, slot=slot, core=True)


def kind_of(thing: str) -> str:
    """ "phone" for "a Pixel 9". Nothing for "Linux at work", which may stand beside another, or "a phone case"."""
    named = [word for word in re.findall(r"[a-z]+", thing.lower().replace("vs code", "vscode")) if word not in _TRIM]
    kinds = [kind for word in named for kind, makes in MAKES.items() if word in makes]
    is_bare = len(named) <= 3 and not {"at", "for", "on", "in", "with", "and"} & set(named)
    is_model = not thing.split()[-1].islower() or bool(named and any(named[-1] in makes for makes in MAKES.values()))
    return kinds[-1] if kinds and is_bare and is_model else ""


def _switched(found: re.Match[str]) -> Iterator[Frame]:
    parts = found.groupdict()
    new, old, kind = found["object"], found["old"] or parts.get("after"), kind_of(found["object"])
    if is_unclear(new) or not (kind or re.match("(?:has )?switched", found[0])):
        return
    if kind == "car":
        yield sole("car", new, f"drives {new}")
        return
    yield Frame(_A, "uses", new, f"uses {new}", gist(f"uses {new}"))
    if old and not kind:
        yield Frame(_A, "uses", old, f"uses {old}", gist(f"uses {old}"), Stance.ENDS)


def _allergy(found: re.Match[str]) -> Iterator[Frame]:
    cause = found["object"]
    if not is_unclear(cause):
        yield Frame(_A, "allergy", cause, slot=f"allergy {gist(cause)}", core=True)


def _has_kin(found: re.Match[str]) -> Iterator[Frame]:
    kin, name = found["kin"].lower(), found["name"]
    acquired = not found[0].startswith("has")
    words = f"has {found['object']}" if acquired else ""
    slot = SOLE_KIN.get(kin, "") if name else gist(f"has {kin}")
    yield Frame(_R, kin, name or found["count"].replace("an", "a"), words, slot, core=True)


def _status(found: re.Match[str]) -> Iterator[Frame]:
    status, partner = found["object"], found.groupdict().get("name")
    yield sole("marital status", status, f"is {status}", _R)
    if partner:
        yield Frame(_R, "partner", partner, f"is {status} to {partner}", "partner", core=True)


def _one(predicate: str, words: str = "") -> Callable[[re.Match[str]], Iterator[Frame]]:
    return lambda found: iter([sole(predicate, found["object"], words.format(found["object"]))])


_FORMS: tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], Iterator[Frame]]], ...] = tuple(
    (re.compile(pattern, re.I), read)
    for pattern, read in (
        (
            r"(?:lives|resides|is (?:living|based|located|settled)|has (?:been living|lived)(?=.* (?:for"
            r"|since) )|settled)"
            rf" in {_OBJECT}{_CIRCUMSTANCE}",
            _home,
        ),
        (
            rf"(?:has )?(?:moved|relocated|emigrated)(?: back| here| over)?(?: from .+?)? to {_OBJECT}{_CIRCUMSTANCE}",
            _home,
        ),
        (
            rf"(?:is|works as|became|(?:was|got|has been) promoted to|has been) {_JOB}(?: (?:at"
            rf"|for(?= (?-i:[A-Z]))) {_OBJECT})?"
            r"(?: (?:in|for|since|by|with|from|who|working|based|on)\b.*)?",
            _work,
        ),
        (
            r"(?:works|is working|has been working|(?:started|got|has) (?:an? |their )?(?:new )?(?:job"
            r"|working|role)) as "
            rf"(?P<job>.+?)(?: (?:at|for) {_OBJECT})?(?: (?:in|since) .*)?",
            _work,
        ),
        (
            r"(?:works|is working|is employed|has (?:been working|worked(?=.* (?:for|since) ))|(?:has )?"
            r"(?:started|got|accepted"
            r"|landed|took|began)(?: working| work| an? (?:new )?(?:job|position|role)| their new job)"
            r"|started(?= at (?-i:[A-Z])))"
            rf" (?:at|for|by|with(?= (?-i:[A-Z]\w+ (?:Inc|Ltd)))) {_OBJECT}(?: as (?P<job>.+?))?"
            rf"(?: in .*)?{_CIRCUMSTANCE}",
            _work,
        ),
        (rf"(?:was|got|has been) promoted to (?P<job>(?:[\w-]+ ){{0,2}}{either(JOBS)})", _work),
        (rf"(?:has )?joined (?P<object>{FULL_NAME})(?: as (?P<job>.+?))?", _work),
        (
            r"(?:has )?(?:left|quit|resigned from|(?:was|got) (?:fired|laid off) (?:from|by))(?: their job at)? "
            rf"(?P<object>{FULL_NAME})",
            _left,
        ),
        (r"(?:is|turned|has turned) (?P<object>\d{1,3})(?: years? old| ?yo)?", _one("age", "is {} years old")),
        (
            rf"(?:is (?:called|named)|goes by|prefers to be called) (?P<object>{FULL_NAME}"
            r"|(?<=goes by )(?!bus|car|train|bike|foot|plane|taxi)[a-z]+)",
            _one("nickname", "goes by {}"),
        ),
        (
            r"(?:is|comes) from (?P<object>(?:the )?(?-i:[A-Z]).*?|(?!an? |the |here|there)\w+"
            rf"(?: \w+)?){_CIRCUMSTANCE}",
            _one("origin", "is from {}"),
        ),
        (
            r"(?:is|went|became|has (?:been|gone|become)|turned) (?:an? )?(?:strict |strictly )?"
            rf"(?P<object>{either(DIETS)})"
            r"(?: (?:for|since) .*)?",
            _one("diet", "is {}"),
        ),
        (
            rf"(?:is|got|has been) (?:happily )?(?P<object>{either(STATUSES)})(?: to (?P<name>{FULL_NAME}))?(?: "
            r"(?:for|with|in(?= \d| (?-i:[A-Z]))) .*)?",
            _status,
        ),
        (r"(?:studies|is studying|is enrolled) at (?P<object>.+)", _one("school")),
        (r"drives (?P<object>an? .+)", _one("car")),
        (
            r"is (?:in|on) (?:the )?(?P<object>(?-i:[A-Z]{2,3}T|UTC\S*)|\w+(?= time))(?: time(?: ?zone)?)?",
            _one("time zone"),
        ),
        (
            r"(?:is (?:\w+ly |very )?(?:allergic|intolerant)|has an? (?:\w+ )?(?:allergy|intolerance)) to "
            r"(?P<object>.+)",
            _allergy,
        ),
        (r"(?:has an?|is) (?:severe |mild |bad )?(?P<object>[\w ]+?)[ -](?:allergy|intolerance|intolerant)", _allergy),
        (
            r"(?:prefers|favou?rs|would rather(?= .* than | have )|would prefer(?= .*(?:answers"
            r"|replies)))(?! not) (?P<object>.+?)"
            r"(?: (?:over|rather than|instead of|than|to(?= \S+(?: \S+)?$)) (?P<other>.+))?",
            _prefers,
        ),
        (
            r"(?:hates|dislikes|detests|loathes|despises|cannot (?:stand|bear)|is not (?:an? (?:\w+ )?fan of"
            r"|into|keen on))"
            r" (?P<object>.+)",
            _taste("dislikes"),
        ),
        (
            r"(?:likes|loves|enjoys|adores|has (?:loved|enjoyed|been into)|is (?:an? (?:\w+ )?fan of|into"
            r"|fond of|keen on"
            r"|(?:passionate|crazy) about|obsessed with|interested in)) (?P<object>.+)",
            _taste("likes"),
        ),
        (r"is an? (?:big |huge |massive )?(?P<object>[\w ]+?) (?:fan|lover|enthusiast)", _taste("likes")),
        (
            r"(?:has )?(?:switched|changed|upgraded|downgraded|moved)(?: over| back| phones| cars| laptops)?"
            r"(?: from (?P<old>.+?))? to (?P<object>.+?)(?: from (?P<after>.+?))?(?: (?:for|because|and) .*)?",
            _switched,
        ),
        (r"(?:has )?(?:replaced|swapped|traded(?: in)?|ditched) (?P<old>.+?) (?:with|for) (?P<object>.+)", _switched),
        (
            r"(?:has(?: adopted)?|owns|adopted|got|rescued) (?P<object>(?P<count>an?|one|two|three|four|five|six|\d+) "
            rf"(?:[\w-]+ ){{0,3}}?(?P<kin>{KIN_OR_PET})(?:,? (?:named |called )?(?P<name>{FULL_NAME}))?(?:(?:,"
            r"| and| who| aged) .*)?)",
            _has_kin,
        ),
    )
)
