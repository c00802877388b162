"""The clauses in which a sentence asserts something of a person. Questions and suppositions have none."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rotulus.core.text import names
from rotulus.people.extract import chat, grammar
from rotulus.people.extract.words import ADVERBS, KIN, NOT_NAMES, PETS, VERBS, either

NAME = r"(?-i:[A-ZÀ-ÞĀ-Ž][^\W\d_]+(?:['-](?!s\b)[^\W\d_]+)*)"
FULL_NAME = rf"(?:(?:Dr|Mrs?|Ms)\.? )?{NAME}(?: {NAME}){{0,2}}"
KIN_OR_PET = either(KIN | PETS)
RELATIVE = (
    r"(?:(?:older|younger|little|big|eldest|oldest|youngest|twin|baby|new|good|close|old|teenage|two|three|golden"
    rf"|\w+[- ]year[- ]old) ){{0,2}}(?P<kin>{KIN_OR_PET})\b(?!-)"
)
_THE_USER = r"(?:(?:the|this) )?(?:user|customer|patient)"
_OPENER = r"(?:I|[Ww]e|[Mm]y|[Oo]ur|[Hh]e|[Ss]he|[Hh]is|[Hh]er|[Tt]he user)\b"

_PERSONAL = frozenset(
    {"i", "im", "ive", "we", "my", "our", "me", "he", "she", "his", "her", "user", "customer", "patient"}
)
_WORD = re.compile(r"\w+")
_IMPERSONAL = NOT_NAMES - {"always", "never", "please", "do", "does", "just", "no", "recently"} | {"thank", "keep"}
_OPENS_WITHOUT_I = frozenset(
    {"can t", "not a", "not an", "work at", "work as", "work for", "really like", "really love"}
)
# The whole of such a sentence is supposed, or is material for a task.
_UNREAL = re.compile(
    r"\b(?:suppose|supposing|imagine|pretend\w*|hypothetical\w*|role-?play\w*|let'?s say|let us say|assum(?:e|ing)"
    r"|what if|(?:in|for) (?:my|a|the) (?:dream|story|novel|game|scenario)|dreamt|dreamed (?:that|I)"
    r"|for (?:example|instance)|in (?:this|my|our) (?:\S+ )?(?:game|campaign|story)"
    r"|just kidding|jk|yeah right|as if|act as|in theory|not true)\b|/s$"
    r"|^\W*(?:please |(?:can|could) you )?(?:say|translate|rewrite|rephrase|proofread|correct|repeat|complete|fix)\b"
    r"|^\W*(?:please )?(?:write|draft|generate|compose)\b[^:]{0,60}:",
    re.I,
)
_CONDITION = re.compile(r"\b(?:if|unless|whether|in case)\b(?! (?:that|it) (?:helps|matters))", re.I)
_HEDGE = re.compile(
    r"\bI (?:\w+ )?(?:almost|nearly)\b(?! always| never)"
    r"|\b(?:might|could|maybe|perhaps|possibly|probably|should|wish(?:es)?|someday)\b|(?-i:\bmay\b)",
    re.I,
)
_QUOTED = re.compile(r'"[^"]*\b(?:I|[Mm]y)\b[^"]*"|“[^”]*\b(?:I|[Mm]y)\b[^”]*”|(?<!\w)\'(?:I|[Mm]y) [^\']*\'(?!\w)')
_ASKING = re.compile(
    r"(?:(?:what|where|when|why|how|who|which)\b(?! I )|(?:do|does|did|am|is|are|can|could|would|should|will|have)"
    r" (?:not )?(?:I|you|we|my|it|there|the)\b|any\b)",
    re.I,
)
_OF_A_THING = re.compile(r"(?:it|that|there|you|they)\b", re.I)  # the commonest clauses, which tell of nobody
_BREAK = re.compile(
    rf"\s*(?:[;—–]|\s-\s|\.\.\.|:(?= {_OPENER})|[()](?={_OPENER})|\)$)\s*"
    r"|(?:,? (?:and|but|so|because|since|as|though|although|plus|yet|while|cause)|,) (?=(?:now |also "
    rf"|then )?{_OPENER})"
    r"|,? (?:so|but|and) (?=(?:please|what|how|can|could|do not|it|that|this|there|you)\b)"
    r"|, (?=(?:so|which|what|how|where|can|could|would|should|any|please|wish me|do you|is there|it is"
    r"|it was|that is)\b)"
    r"|, (?=(?:never|always|do not) (?!on |in |at |with |the |an? ))| \((?=[^()]*,)"
    r"|, (?=(?:is|are|do|does|will) [^,]*\?)"
)
_FILLER = re.compile(
    r"(?:(?:oh|ah|well|so|and|but|also|actually|anyway|btw|by the way|fyi|yes|yeah|yep|no(?! longer)|nope|ok|okay"
    r"|hi|hello|hey"
    r"|ugh|omg|um+|hm+|yo|hiya|lmao|ngl|imo|wait|oops|yup|nah|fwiw|anyways|thanks|honestly|personally|plus|sorry|update|correction|note|now|then|lol|haha|wow|unfortunately|luckily|sadly"
    r"|since|because|although|though|given that|as(?= I )|guess what|(?:good|big|great) news|for (?:context|the record)"
    r"|just so you know|to be honest|tbh|these days|nowadays|lately|recently|currently|usually|finally"
    r"|for now|from now on"
    r"|(?:(?:can|could) you )?(?:please )?(?:remember|note|keep in mind|do not forget|bear in mind)(?: that)?|I "
    r"(?:forgot to|should) mention"
    r"(?: that)?|(?:did I|have I) (?:mention(?:ed)?|tell you|told you)(?: that)?)\b[\s,:!.]*)+",
    re.I,
)
_CALLED = re.compile(
    r"(?:please |you can |just |(?:every(?:one|body)|people|(?:my |most )?friends) )?calls? me "
    r"(?!(?:back|crazy|later|now|at|on|in|when|if|an?|the|old|lazy|stupid|paranoid|naive|today|tomorrow|tonight|asap"
    r"|maybe|after|before|that|names|anytime|again|soon|next|this|every|all)\b)(?P<name>[^\W\d][\w.'-]*(?: \w+)?)"
    r"(?: from now on| instead|,.*)?",
    re.I,
)
_FRONTED = re.compile(
    r"(?P<lead>(?:yesterday|today|tomorrow|tonight|last|next|this|on|in|every|most|at|back in|\w+ \w+ ago"
    r"|a \w+ \w+ ago)"
    rf"\b(?: [\w:]+){{0,3}}?),? (?P<rest>{_OPENER}.*)",
    re.I,
)
_TIMELY = re.compile(
    r"day|night|week|month|year|morrow|morning|evening|summer|winter|spring|\d|work|(?-i: [A-Z])", re.I
)
_COMPANY = re.compile(rf"((?:^|(?<=, ))my {RELATIVE}(?: {NAME})?|^(?!yes|no|thanks|ok){NAME}) and I ", re.I)
# "with my husband and our two kids" has no second clause.
_LAST_OF_A_LIST = re.compile(rf" and (?=(?:my|our) {RELATIVE}(?: {NAME})?(?:[,;]|\W*$))")
_STANDING = re.compile(
    r"(?:I (?:want|would like|need) you to )?(?:please )?(?P<what>(?:always|never|do not|only) "
    r"(?:(?:answer|reply|respond|speak|talk|address|call me)\b.*(?:\b(?:in|with|as|me)\b.*)"
    r"|.*\b(?:to me|with me|emojis?|your (?:answers|replies|responses))\b.*))",
    re.I,
)
# "am Noor, 29", "is a nurse from Leeds", "is a developer who prefers Go"
_LISTED = re.compile(
    r"(?P<first>(?P<is>am|is) (?:an? [\w -]+?|(?-i:[A-Z])\w+|\d\d(?: years old)?|single|married|divorced))"
    r"(?: who (?P<told>(?:\w+s|is) .+)|(?:,? and |, | (?=from (?-i:[A-Z])))"
    r"(?P<more>(?:\d\d\b|an? |from |based in |single|married|divorced|widowed|retired).*))"
)
# After these, "to" opens no second verb.
_TO_SOMETHING = re.compile(r"\b(?:allergic|listens?|moved|go|goes|went|married|close|commutes?|switched|new|used) to\b")
_EMBEDDED = re.compile(r"\s(?:to [a-z]|(?:that|who|which|when|where|how|sure|is|are|it|they)\b)")
_ONLY_VERBS = re.compile(
    r"(?:live|work|have|has|am|is|speak|love|like|enjoy|prefer|hate|own|drive|study|studie|play|use|do|doe)s?"
)
_UNKNOWN_ADVERB = re.compile(r"(?:(?!fly|rely|apply|reply|supply)\w+ly|almost|sort|kind)$")  # it may undo the verb
_AS_A = re.compile(rf"as (?P<role>an? [\w -]{{3,40}}?)(?:, | (?={_OPENER})|$)", re.I)
_AND = re.compile(r"(?:,? (?:and|but)|,) (?=(?P<next>.{1,60}))")
_UNNAMED = re.compile(
    r"(?:(?:just|recently|finally) (?:\w+ed|got|bought|had|ran|went|quit|came)|(?:got|bought|adopted) an? |moved"
    r"|relocated|prefers|likes|loves"
    r"|enjoys|hates|dislikes|lives|works (?:at|as|for|in)|speaks|has (?:an?|two|three)|owns|studies|drives|plays"
    r"|is allergic|does not (?:like|eat|drink)|no longer)\b",
    re.I,
)
_PLAIN_STATE = re.compile(r"(?:allergic to|based in|born in|married to|vegan\b|vegetarian\b|lactose intolerant)", re.I)
_TRAILER = re.compile(
    r"(?: (?:too|as well|by the way|btw|though|lol|haha|actually|fyi|thanks|please|but|and|you know|if (?:that|it) \w+"
    r"|ugh|omg|tbh|lmao|ngl|imo|atm|rn|tho|hahaha|thx|(?<!not )so much|:[DP])"
    r"|:-?\)|[^\w)%+#\"'])+$",
    re.I,
)


class Clause(NamedTuple):
    who: str  # empty for the speaker; otherwise a name, or "he" for the one last spoken of
    owned: str  # what of theirs it is about, such as "sister Ana" or "exam"; empty for the person
    predicate: str  # in the third person
    together: bool = False  # it was said of "we"
    noted: bool = False  # it was said of them and not by them
    unnamed: bool = False  # its subject was left out


def of(sentence: str) -> Iterator[Clause]:
    if not _may_tell(sentence):
        return
    sentence = grammar.spelt_out(sentence)
    found = list(_asserted(sentence))  # most sentences have none, and are spared the search for signs of unreality
    if found and not _UNREAL.search(sentence) and not chat.is_not_meant(sentence):
        yield from found


def _asserted(sentence: str) -> Iterator[Clause]:
    sentence = chat.tidied(_QUOTED.sub("that", sentence))
    sentence = _COMPANY.sub(r"\1 &I ", sentence) if " and I " in sentence else sentence
    sentence = _LAST_OF_A_LIST.sub(" && ", sentence)
    parts = [part.replace(" && ", " and ") for part in _BREAK.split(sentence) if part]
    for place, part in enumerate(parts):
        told = bool(
            re.match(r"(?:did|have) I (?:mention|tell|told)|\w+ you (?:please )?(?:remember|note) that", part, re.I)
        )
        part = part[opening.end() :] if (opening := _FILLER.match(part)) else part
        if chat.REPORTING.match(part) and not told:
            return
        if _CONDITION.search(part) and _CONDITION.search(_TRAILER.sub("", part)):
            if re.match(r"if|unless", part, re.I):
                return  # what follows depends on it
            continue
        asks = place == len(parts) - 1 and part.rstrip("!) ").endswith("?") and not told
        if role := _AS_A.match(part):
            yield Clause("", "", f"is {role['role']}")
            part = part[role.end() :]
        if asks or _OF_A_THING.match(part) or _ASKING.match(part) or _HEDGE.search(part):
            continue
        if place + 1 < len(parts) and re.fullmatch(r"(?:right|correct|no)\W*\?", parts[place + 1]):
            return
        lead = parts[place - 1] if place and len(parts[place - 1].split()) <= 4 else ""
        fronted = _FRONTED.fullmatch(part) or _FRONTED.fullmatch(f"{lead} {part}")
        if fronted and _TIMELY.search(fronted["lead"]):
            part = f"{_TRAILER.sub('', fronted['rest'])} {fronted['lead'][0].lower()}{fronted['lead'][1:]}"
        yield from _parsed(_TRAILER.sub("", part))


def _may_tell(sentence: str) -> bool:
    """Most sentences have no pronoun and open with no name, and this spares them the rest."""
    if not _PERSONAL.isdisjoint(_WORD.findall(sentence.lower())):
        return True
    if sentence.endswith("?") and "," not in sentence:
        return False
    opening = _FILLER.match(sentence)
    words = _WORD.findall(sentence[opening.end() if opening else 0 :].lower())
    return bool(words) and (words[0] not in _IMPERSONAL or " ".join(words[:2]) in _OPENS_WITHOUT_I)


def _parsed(part: str) -> Iterator[Clause]:
    if " &I " in part and (parted := re.search(r" &I ((?:just |have )?(?:broke|split) up|got divorced)(.*)", part)):
        yield Clause("", "", f"{parted[1].replace('have ', 'has ')}{parted[2]}")
    elif found := re.fullmatch(rf"(?:my (?P<a>{RELATIVE}(?: {NAME})?)|(?P<b>{NAME})) &I (?P<rest>.+)", part, re.I):
        company = f"their {found['a']}" if found["a"] else found["b"]
        yield Clause("", "", f"{grammar.retold(grammar.conjugated(found['rest']))} with {company}", together=True)
    elif found := re.fullmatch(
        r"(?!it |th[ai][ts] )([\w ]{3,30}) gives? me (\w+(?:aches?|aines?)|hives|a rash)", part, re.I
    ):
        yield Clause("", "", f"suffers {found[2]} from {found[1].lower()}")
    elif found := _STANDING.fullmatch(part):
        what = re.sub(r"^do not", "not", found["what"][0].lower() + found["what"][1:])
        yield Clause("", "", f"wants the assistant to {grammar.retold(what).replace('your ', 'its ')}")
    elif found := re.fullmatch(r"(I|[Ww]e) (.+)", part):
        if _UNKNOWN_ADVERB.match(grammar.verb_of(found[2])):
            return
        for predicate in _coordinated(found[2], VERBS | {"am"}):
            yield Clause("", "", grammar.retold(grammar.conjugated(predicate)), together=found[1] != "I")
    elif found := _CALLED.fullmatch(part):
        yield Clause("", "", f"goes by {found['name']}")
    elif found := re.fullmatch(rf"(?:my|our|(?P<pronoun>his|her)|(?P<user>{_THE_USER})'s) (?P<rest>.+)", part, re.I):
        yield from _owned("he" if found["pronoun"] else "", found["rest"], noted=bool(found["user"]))
    elif found := re.fullmatch(rf"(?:(?P<pronoun>s?he)|{_THE_USER}) (?P<rest>.+)", part, re.I):
        yield from _said_of("he" if found["pronoun"] else "", found["rest"])
    elif whole := chat.with_subject(part):
        yield from (one._replace(noted=True, unnamed=True) for one in _parsed(whole))
    elif _UNNAMED.match(part) or _PLAIN_STATE.match(part):
        opening = "was " if part.lower().startswith("born") else "is " * bool(_PLAIN_STATE.match(part))
        yield from (one._replace(unnamed=True) for one in _said_of("", opening + part[0].lower() + part[1:]))
    elif found := re.fullmatch(r"(favou?rite [\w ]{2,30}?)(?::| is) (.+)", part, re.I):
        yield Clause("", found[1].lower(), f"is {found[2]}", noted=True)
    elif found := re.fullmatch(r"(?!it |th\w+ is)(.{2,40}) (is|are) my (favou?rite [\w ]{2,30})", part, re.I):
        yield Clause("", found[3], f"{found[2]} {found[1]}")
    elif (found := re.fullmatch(rf"({FULL_NAME})('s)? (.+)", part)) and _is_name(found[1]):
        if kin := re.fullmatch(rf"is (?:my|our|{_THE_USER}'s) (?P<owned>{RELATIVE})", found[3], re.I):
            yield Clause("", kin["owned"], f"is {found[1]}")
        else:
            yield from _owned(found[1], found[3], noted=True) if found[2] else _said_of(found[1], found[3])


def _is_name(words: str) -> bool:
    first = words.split()[0].lower()
    return first not in NOT_NAMES and first not in ADVERBS and not first.endswith("ing") and not names.lookup(words)


def _said_of(who: str, rest: str) -> Iterator[Clause]:
    if grammar.is_finite(grammar.verb_of(rest)):
        for predicate in _coordinated(rest, grammar.PRESENT | {"is"}):
            yield Clause(who, "", grammar.retold(predicate), noted=True)


def _owned(who: str, rest: str, *, noted: bool) -> Iterator[Clause]:
    words = rest.split()
    for place, word in enumerate(words[1:7], 1):
        plural = words[place - 1].endswith(("s", "children")) and word in VERBS
        # "my English lessons start" has its verb after a noun that could be one.
        is_noun = word not in ("is", "was", "has", "are") and "".join(words[place + 1 : place + 2]) in ("is", "are")
        if (grammar.is_finite(word) or plural or word in ADVERBS or word == "no") and not is_noun:
            for predicate in _coordinated(" ".join(words[place:]), grammar.PRESENT | {"is"}):
                yield Clause(who, " ".join(words[:place]).replace(",", ""), grammar.retold(predicate), noted=noted)
            return


def _coordinated(predicate: str, verbs: frozenset[str]) -> Iterator[str]:
    """A predicate such as "live in Porto and work at Acme" says two things of one subject."""
    if (listed := _LISTED.fullmatch(predicate)) and not re.search(r"\b(?:to|of|in|from|at)\b", listed["first"]):
        yield listed["first"]
        yield from _coordinated(listed["told"] or f"{listed['is']} {listed['more']}", verbs | grammar.PRESENT)
        return
    if facts := re.fullmatch(r"((?:am|is) (?:single|married|divorced|widowed)), .*", predicate):
        predicate = facts[1]
    start = 0
    for joint in _AND.finditer(predicate):
        following, so_far = joint["next"].split(), predicate[start : joint.start()]
        first, verb = grammar.verb_of(so_far), grammar.verb_of(joint["next"])
        if " " not in so_far or len(following) < 2 or following[1] in ("and", "or") or verb not in following:
            continue
        # Many verbs are nouns too, so any but the plainest must be in the tense of the first.
        agrees = grammar.is_past(first) if grammar.is_past(verb) else verb in verbs and first in verbs - {"am", "is"}
        is_plain = verb in ("cannot", "will") or (verb in verbs and _ONLY_VERBS.fullmatch(verb))
        if (is_plain or (agrees and (joint[0] != ", " or verb in ("got", "bought")))) and not _EMBEDDED.search(
            _TO_SOMETHING.sub("", so_far)
        ):
            yield _TRAILER.sub("", so_far)
            start = joint.end()
    yield predicate[start:]
