"""Signs in a person's words that assert nothing, and only decide what is quoted: always, or beside a memory."""

import re
from functools import lru_cache

from rotulus.people.extract import own_words, words

ALLERGY, MANNER, CONDITION = STANDING = ("allergy", "manner", "condition")  # the most important first
SHORT_ANSWER_CHARS_MAX = 100
_SENTENCE_CHARS_MAX, _FRAGMENT_WORDS_MAX = 300, 8
_OF_ONESELF = re.compile(r"\b(?:I|im|ive|me|my|we|our|soy|sou|suis|bin|sono)\b", re.I)

_ALLERGY = re.compile(
    r"\b(?:all?[eé]rg|anaphyla|epi-?pen|intol[eé]ran|c[oe]+l[ií]a[ckq]|zöliak|(?:can'?t|cannot|mustn'?t) eat\b)"
    r"|аллерг|алерг|过敏|過敏|アレルギ|알레르기|حساسية|एलर्जी",
    re.I,
)
_CONDITION = re.compile(
    rf"\b(?:{words.either(words.CONDITIONS)}\b|diab[eé]t|epilep|asthmatic|dyslexic|autistic|pregnant|sober\b|vegan"
    r"|veg[eé]tari|pescatarian|halal|kosher|gluten|lactose|wheelchair|deaf\b|colou?r.?blind|screen reader|diagnosed"
    r"|medication|blood thinner|warfarin|(?:don'?t|do not|never) (?:eat|drink)\b|special diet|dietary)",
    re.I,
)
# What an answer is made of, or how it can be given.
_OF_ANSWERS = re.compile(
    r"\b(?:answers?|repl(?:y|ies)|respon(?:d|ses?)|explain|explanations?|bullets?|paragraphs?|emojis?|markdown|jargon"
    r"|tl;?dr|summary|sources?|citations?|disclaimers?|apolog\w+|spelling|units|metric|imperial|celsius|fahrenheit"
    r"|tone|brief|brevity|concise|blunt|formal|casual|sugar-?coat\w*|lectur\w+|hints?|swear\w*|spoilers?|bring up"
    r"|mention|questions|(?:to|with|tell|give|ask|call|address|remind|correct) me)\b",
    re.I,
)
_IS_AN_ORDER = re.compile(
    r"(?:^|[,;] |\b(?:please|pls|so) )(?:always|never|don'?t|do not|stop|no(?= (?!I\b|it|th|you|s?he\b)\w)|avoid|keep"
    r"|only|skip|be|use)\b|\b(?:I (?:prefer|hate|want you)|always\W*$|only\W*$|only for me)",
    re.I,
)
_FROM_NOW_ON = re.compile(
    r"\b(?:from (?:now|here) on|going forward|in future,|(?:every|all|any) (?:chat|answer|repl|conversation)"
    r"|(?:anything|everything|whenever|every time) you|(?:normally|by default|in general),? I (?:want|prefer|like)"
    r"|unless I (?:say|ask)|my pronouns|(?:she|he|they)/(?:her|him|them)|call me\b|(?:(?<!\w )|(?<=please )"
    r"|(?<=always ))(?:answer|reply|respond|speak|talk)(?: to me)? (?:only )?in \w|a partir de ahora"
    r"|de ahora en adelante|de agora em diante|désormais|dorénavant|ab jetzt|ab sofort|d'ora in poi)"
    r"|今後は|これからは|从现在"
    r"|以后请|以后回答|앞으로는|отныне|впредь",
    re.I,
)
_FOR_ONCE = re.compile(r"\b(?:this once|this time|for now|for this one)\b|`", re.I)

DEATH = re.compile(r"\b(?:died|passed away|funeral)\b", re.I)
_IS_LASTING = re.compile(r"\b(?:always|never|stop|(?:with|w|to|for) me)\b", re.I)
SUPPOSES = re.compile(r"\W*(?:(?:what )?if|suppose|imagine|pretend)\b", re.I)
# A turn that opens with one of these may undo what the speaker's last turn said.
TAKES_BACK = re.compile(
    r"(?:\W*(?:sorry|oops|wait|no|well)\b)*\W*(?:I meant\b|scratch that|other way|just kidding|jk\b|technically"
    r"|that was a)|\w+,? sorry\b|\*\w[^*]*$|\w+\*$",
    re.I,
)
# A sentence with one of these may undo a memory whose words it has.
CORRECTION = re.compile(
    r"\b(?:no longer|any ?more|(?:was|were) (?:never|wrong|not)|wasn'?t|not (?:actually|really)|actually not|turn(?:s"
    r"|ed) out|(?:I|we) used to|take (?:it |that )?back|mistake|misdiagnos\w+|changed my mind|negative|ruled out"
    r"|outgr[eo]wn?|lied|technically|gave up|quit|stopped|ditched|replaced|swapped|cancell?ed|postponed|rescheduled"
    r"|got moved|sold|got rid|left|former|ex|died|passed away|funeral|asking for|other way round|(?:is"
    r"|are) (?:\w+ )?fine)\b",
    re.I,
)
# These may undo any memory with one of the predicates, whatever its words.
CHANGES = tuple(
    (predicates, re.compile(rf"\b(?:{signs})", re.I))
    for predicates, signs in (
        (
            ("location",),
            r"unpack(?:ed|ing)\b.{0,30}\bbox|moving (?:day|van|house)|(?:my|our|the) new (?:flat|apartment|place|city"
            r"|address)|relocated|since (?:the move|moving)|(?:I|we)(?: have|'ve)? (?:just |finally )?moved (?:to"
            r"|here|house|in|back)\b",
        ),
        (
            ("occupation", "employer", "studies"),
            r"(?:my|a|the) new (?:job|role|employer)|(?:first|last) (?:day|week|shift) (?:at|as)\b|day \d+ at\b"
            r"|my notice|career change|I(?: have|'ve| was| got| am|'m)? (?:just |finally )?(?:resigned|retired"
            r"|graduated|laid off|fired|promoted|joined|made redundant|let go)",
        ),
        (
            tuple(words.PARTNERS),
            r"(?:we|I) (?:\w+ )?(?:broke|split) up|(?:my|our|the) (?:divorce|break-?up)|my ex\b|single again"
            r"|dumped me|moved out|(?:his|her) (?:stuff|things)\b|dating (?:apps?|again)",
        ),
        (
            tuple(words.PETS),
            r"put (?:\w+ ){1,2}(?:down|to sleep)|(?:his|her) ashes|rainbow bridge|rehomed|said goodbye to"
            r"|empty (?:bowl|basket)",
        ),
        (("manager", "boss"), r"new (?:manager|boss)|I (?:now )?report to"),
        (("prefers", "wants"), r"changed my mind"),
        (
            ("diet",),
            r"(?:eat|eating|ate|had)\b.{0,20}\b(?:meat|steak|chicken|bacon)|(?:meat|chicken|fish)\b.{0,20}\bback\b",
        ),
    )
)


@lru_cache(maxsize=1024)
def standing(text: str, question: str = "") -> dict[str, tuple[str, ...]]:
    """By their kind in STANDING, the sentences of a turn that bear on every answer. It replies to `question`."""
    own = own_words.split(text)
    said = [one for one in (*own.sentences, own.lead_in) if one and len(one) <= _SENTENCE_CHARS_MAX]
    asked = question if len(text) <= SHORT_ANSWER_CHARS_MAX else ""
    found: dict[str, tuple[str, ...]] = {}
    for sentence in said:
        of_question = "" if sentence.endswith("?") else _kind_of_question(asked)
        if kind := _kind(sentence.replace("’", "'")) or of_question:
            found[kind] = (*found.get(kind, ()), sentence)
    return found


def _kind(sentence: str) -> str:
    has_statement = re.search(r"[,，]|\b(?:I'?m|I am|I have|my)\b", sentence, re.I)
    is_only_a_question = sentence.endswith("?") and not has_statement
    if _ALLERGY.search(sentence) and not is_only_a_question:
        return ALLERGY
    is_an_instruction = _FROM_NOW_ON.search(sentence) or (
        _IS_AN_ORDER.search(sentence) and _OF_ANSWERS.search(sentence)
    )
    if is_an_instruction and not _FOR_ONCE.search(sentence):
        return MANNER
    is_of_strangers = (
        len(sentence.split()) > _FRAGMENT_WORDS_MAX and sentence.isascii() and not _OF_ONESELF.search(sentence)
    )
    return CONDITION if _CONDITION.search(sentence) and not (is_only_a_question or is_of_strangers) else ""


def is_lasting_instruction(sentence: str) -> bool:
    """Whether it says how to answer, and says too that this holds beyond the next answer."""
    plain = sentence.replace("’", "'")
    is_of_answers = _OF_ANSWERS.search(plain) or re.search(r"\b(?:you|me|I say)\b", plain, re.I)
    is_lasting = _FROM_NOW_ON.search(plain) or _IS_LASTING.search(plain)
    return bool(_kind(plain) == MANNER and is_of_answers and is_lasting and not plain.endswith("?"))


def _kind_of_question(question: str) -> str:
    return ALLERGY if _ALLERGY.search(question) else CONDITION if _CONDITION.search(question) else ""


def last_question(text: str) -> str:
    """The question that a turn ends with, with the one before it if there are two; empty if it asks nothing."""
    found = re.search(r"(?:[^.!?。！？\n]{1,200}[?？؟]\s*){1,2}\W*$", text[-400:])
    return found[0].strip() if found else ""
