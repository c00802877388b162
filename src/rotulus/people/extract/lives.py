"""Predicates of no known form: whether one tells of a life, and so is kept in its own words."""

import re

from rotulus.core.text import names
from rotulus.core.values.people import Aspect
from rotulus.people.extract import frames, grammar, when
from rotulus.people.extract import words as vocabulary
from rotulus.people.extract.frames import Frame
from rotulus.people.extract.words import either

OCCASION = re.compile(rf"\b{either(vocabulary.OCCASIONS)}\b")
_AIM = re.compile(
    r"(?:is (?:planning|hoping|aiming|going|about|intending|looking(?= to (?:buy|move|adopt)))|plans|hopes|intends|aims"
    r"|wants|would (?:like|love)|(?:has )?decided|needs|has) to (?P<verb>\w+)\b(?P<rest>.*)|will (?P<will>\w+)\b.*"
)
_UNDER_WAY = re.compile(r"(?:is|has been) (?P<verb>\w+ing)\b ?(?P<rest>.*)")
_AHEAD = re.compile(
    r"thinking|considering|planning|moving|flying|travell?ing|going|heading|getting|leaving|starting|visiting"
    r"|saving|training"
)
_STOPPED = re.compile(r"(?:has )?(?:quit|stopped|gave up|given up) (?P<what>.+)")
ABOUT_THE_TASK = re.compile(
    r"`|\b(?:you|your|this|these|here|question|questions|help|error|errors|bug|issue|problem|idea|clue|code|file|files"
    r"|function|script|command|tests|branch|commit|output|following|above|below|answer|example|request|point|doubt"
    r"|exception|timeout|migration|traceback|warning|crash|steps?|list of|array|string|variable|query|endpoint"
    r"|column|config|terminal"
    r"|feeling|sense|mistake|typo|repo|PR)\b|\b(?:it|that|them|those|one|so|there)(?: (?:up|out|all|too|again))?$"
    r"|^(?:\S+ ){1,3}(?:it|that|them|those)\b"
)
_IDLE = re.compile(
    r"\b(?:something|someone|nothing|stuff|a few$|(?:speak|talk) to an? )|^has an? (?:headache|minute|second|moment)"
    r"|^is going (?:crazy|insane|mad|nuts|to try\b)|^sold out"
)
_LIVED = vocabulary.LIFE_THINGS.union(
    vocabulary.KIN, vocabulary.PETS, *(signs.split() for signs in vocabulary.TOPICS.values())
) | (vocabulary.OCCASIONS - {"test", "call", "review", "session", "demo", "date", "match", "move", "subscription"})
_WHOLE_ALONE = frozenset({"smokes", "retired", "graduated", "died", "resigned", "moved", "married", "relocated"})
_MEDICINE = re.compile(
    r"is on (?:\w+(?:formin|arin|statin|pril|sartan|olol|azole|xetine|aline|pram|oxine|cillin)|insulin)\b"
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
NATIONALITY = re.compile(r"is [A-Z]\w+(?:ian|ish|ese|can|ch|man|lim|ic|ek|du|ist|iss|ai|li|ni|pean|ean)")


def is_about_a_life(predicate: str) -> bool:
    """A capital alone does not show that the subject is a person."""
    lived = (
        r"speaks|plays|studies|teaches|eats|drinks|graduated|married|visited|was born|grew up|travels|wants to|plans"
    )
    doing = r"is (?:learning|studying|training|planning|flying|visiting|travell?ing|moving to|getting married)"
    denied = frames.affirmed(predicate) or predicate
    return bool(re.match(rf"{lived}|{doing}|has an? .*{OCCASION.pattern}", denied) or _CONDITIONS.match(denied))


def _shows_a_life(words: str) -> bool:
    """Without such a sign, what someone did or is doing is as likely a step of the task at hand."""
    found = re.findall(r"[\w']+", words)
    if not _LIVED.isdisjoint(found) or not vocabulary.LIFE_VERBS.isdisjoint(found[:3]):
        return True
    return bool(re.search(r" [A-Z][a-z]", words)) and not names.mentions(words)


def frame(plain: str, dated: when.Dated, passing: bool) -> Frame | None:
    """A predicate of no known form is kept in its own words, if it tells of a life and stands alone."""
    positive = frames.affirmed(plain) or plain
    verb, _, rest = positive.partition(" ")
    said = frames.core(dated.text)
    is_instruction = re.match(r"wants (?:the assistant to|(?:\w+ ){0,2}(?:answers|replies|responses))", plain)
    if is_instruction:
        return Frame(Aspect.PREFERENCE, "wants", said, core=True)
    if ABOUT_THE_TASK.search(plain) or (not rest and not passing and verb not in _WHOLE_ALONE):
        return None
    found_words = re.findall(r"\w+", plain)
    is_tooling = not vocabulary.TASK_THINGS.isdisjoint(found_words) and _LIVED.isdisjoint(found_words)
    if (is_tooling and not dated.days) or _IDLE.search(plain):
        return None
    if aim := _AIM.fullmatch(positive):
        doing = aim["verb"] or aim["will"]
        is_idle = aim["will"] or doing in vocabulary.REQUESTS or verb in ("needs", "has")
        is_idle = is_idle and not re.search(r"get (?:an? (?:dog|cat|puppy|degree)|married)|become|be an? ", plain)
        return None if is_idle and not passing else Frame(Aspect.PLAN, "plans", said)
    if passing:
        is_mood = verb == "is" and re.sub(r"^(?:so|very|a bit|feeling) ", "", rest) in vocabulary.MOODS
        occasion = OCCASION.search(rest) if verb == "has" else None
        is_idle = is_mood or verb in ("feels", "needs", "wants", "hopes", "thinks")
        return None if is_idle else Frame(Aspect.PLAN, "plans", said, slot=f"date {occasion[0]}" if occasion else "")
    if stopped := _STOPPED.fullmatch(plain):
        return Frame(Aspect.EVENT, "stopped", said, slot=frames.gist(stopped["what"]))
    if under_way := _UNDER_WAY.fullmatch(positive):
        doing = under_way["verb"]
        is_idle = doing in vocabulary.AT_HAND and not re.match(
            r"getting married|thinking (?:about|of) \w+ing|looking for an? (?:new )?(?:job|flat"
            r"|house|apartment)|trying to (?:lose|quit|learn|eat|save|cut)|having a baby",
            positive.partition(" ")[2],
        )
        aspect = Aspect.PLAN if _AHEAD.fullmatch(doing) else Aspect.EVENT
        is_idle = is_idle or not set(under_way["rest"].split()) - vocabulary.MOODS  # "staying positive"
        under = Frame(aspect, "is doing", said, slot=frames.gist(f"{doing} {under_way['rest']}"))
        is_idle = is_idle or not (dated.days or doing == "thinking" or _shows_a_life(positive))
        return None if is_idle else under
    found = _state_or_event(plain, positive, said)
    is_step = found and found.predicate == "did" and not (dated.days or found.slot or _shows_a_life(plain))
    return None if is_step else found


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
        is_kept = _TRAITS.match(positive) or _CONDITIONS.match(positive) or NATIONALITY.fullmatch(positive)
        is_kept = is_kept or _MEDICINE.match(positive)
        is_kept = is_kept and not re.match(r"(?:in )?an? (?:bit|little|hurry|rush|mess|idiot|meeting|tad)\b", rest)
    elif verb in ("can", "cannot"):
        is_kept = re.match(r"(?:eat|drink|speak|swim|drive|play|have|digest|tolerate|cook|ride)\b", rest)
    else:
        if verb in ("prefers", "likes", "loves", "enjoys", "hates", "dislikes") and frames.is_unclear(rest):
            return None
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
