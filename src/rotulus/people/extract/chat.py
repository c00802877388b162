"""The habits of typed chat: shorthand, subjects and stops that are left out, and words that are not meant."""

import re

from rotulus.people.extract.words import ADVERBS, DIETS, KIN, MAKES, OCCASIONS, PETS, either

_KIN = either(KIN | PETS)
_SHORTHAND = {
    typed: group.split()[0]
    for group in (
        *("girlfriend gf", "boyfriend bf", "husband hubby", "wife wifey", "birthday bday", "because cuz coz bc"),
        *("really realy rly", "definitely definately definetly defo", "allergic alergic", "please pls plz"),
        *("vegetarian vegitarian vegeterian", "prefer perfer", "tomorrow tmrw tmr tommorow tomorow tommorrow"),
        *("appointment appt", "favorite favorit", "daughter daugther", "years yrs", "year yr"),
    )
    for typed in group.split()[1:]
}
_SHORT = re.compile(rf"(?<![\w./@-])(?:{'|'.join(_SHORTHAND)})(?![\w/@-])")
_WORD = re.compile(r"\w+")
_IS = re.compile(
    rf"\b((?i:my|our) {_KIN}(?: [A-Z]\w+)?)'s (?=(?:an?|not|in|at|on|from|allergic|pregnant|\d+|been"
    r"|(?:gett|go|start|mov|hav|com|turn|study|visit|liv|work|learn|fly|expect|graduat)ing)\b(?! (?:is|was)\b))"
)
_NO_APOSTROPHE = re.compile(rf"\b(my {_KIN})s (?=(?:{either(OCCASIONS)}|birthday|name) (?:is|was)\b)", re.I)
_GIVEN_UP = re.compile(
    r"(?P<habit>\bused to [\w ]+?),? (?:but|and) (?:then )?(?:I )?(?:have )?(?:stopped|quit|gave (?:it |that )?up)"
    r"(?: in (?P<named>\w+(?: \d{4})?)| (?P<counted>last \w+|(?:\w+ ){2,3}ago)|(?= after| when|\W*$)[^,;]*)"
)
_NOW_IN = re.compile(r"(\b(?:moved to|lived in|live in|grew up in) [^,;]{1,60},? but) now I am in ")
_RUN_ON = re.compile(
    r" (?<=\w )(?=(?:can|could) you \w|what'?s |what (?:should|can|do) I |how (?:do|can) I |any (?:tips|ideas|advice))"
)
_RUN_ON_STATEMENT = re.compile(
    r"^(I (?:live in|work at|am(?: from| an?)?|have an?)(?: (?!(?:and|but|so|that|when|if|where|as|sure|because|since"
    rf"|\w+ing|told|afraid)\b)\w+){{1,2}}) (?=(?:I|s?he|my {_KIN}) (?:am|is|are|has|have|live|work|love|like)s?\b)"
)
_ADVERB = rf"(?:{either(ADVERBS - {'always', 'never', 'only', 'all', 'both', 'once'})} )*"
# What would stand before each, had the subject been typed. None of these can be read as an order.
_LEFT_OUT = tuple(
    (re.compile(rf"{_ADVERB}(?:{pattern})", re.I), subject)
    for subject, pattern in (
        (
            "I",
            r"(?:love|hate|adore) (?!the |to |his |her |and |can |a good |all )\w"
            rf"|(?:cannot (?:stand|eat|drink)|do not {_ADVERB}(?:like|enjoy|eat|drink|own)) \w"
            r"|do not .* any ?more$|live in |work (?:at|as|for) "
            r"|used to (?!be |work\b)|grew up |turned \d+\b|gave up \w"
            r"|(?:sold|bought|adopted|traded|quit|retired|graduated|visited|broke up|resigned)\b"
            rf"|(?:switched|changed|upgraded|swapped|replaced|ditched) (?:\S+ ){{0,4}}(?:to|for|with) (?:an? |the )?"
            rf"(?:new )?{either(frozenset().union(*MAKES.values()))}\b"
            r"|started (?:an? (?:new )?job|working (?:at|as|for)|learning)"
            r"|got (?:fired|laid off|married|engaged|divorced|promoted|diagnosed)",
        ),
        ("I have", rf"been (?:an? |living |working (?:at|as|for) |learning |married|sober|{either(DIETS)})"),
        (
            "I am",
            r"(?:living in|working (?:at|as|for)|learning|studying|training for|getting married|originally from) "
            r"|(?:going|flying|moving|heading|travell?ing) to (?:\w+ ){1,2}(?:tomorrow|(?:next|this|on|in) \w+)"
            r"|not an? (?:\w+ )?(?:fan of|person)\b|not an? .* any ?more$",
        ),
        ("I am a", r"(?:big|huge|massive) (?:fan of |\w+ fan$)"),
    )
)
_HAS_A_VERB = re.compile(r" (?:is|are|was|were|has|makes|helps|takes|can be)\b")
# Whoever is quoted says the rest of the sentence.
REPORTING = re.compile(
    r"(?!I |we )(?:\S+ ){1,3}(?:says?|said|asks|asked|claims?|claimed|thinks?|thought|(?:was|is|were) like|told me)\b",
    re.I,
)
_SARCASM = re.compile(
    r"[🙄🙃😒]|\baccording to\b|^\W*(?:(?:oh|ah|just),? )?(?:great|wonderful|fantastic|perfect|brilliant|lovely|yay)"
    r"\W+I (?:just|really|do|so) love\b|\bjust love (?:being|getting|having|waiting|paying|when)\b"
    r"|^\W*(?:sure|yeah|right),? and I am\b",
    re.I,
)


def tidied(sentence: str) -> str:
    """As it would have been written with care. Its contractions have been spelt out."""
    if not _SHORTHAND.keys().isdisjoint(_WORD.findall(sentence)):
        sentence = _SHORT.sub(lambda found: _SHORTHAND[found[0]], sentence)
    if "my " in (lower := sentence.lower()) or "our " in lower:
        sentence = _NO_APOSTROPHE.sub(r"\1's ", _IS.sub(r"\1 is ", sentence).replace(" is been ", " has been "))
    if "now" in lower:
        sentence = _NOW_IN.sub(r"\1 I live in ", sentence)
    if "used to" in lower:
        sentence = _GIVEN_UP.sub(_until, sentence)
    return _RUN_ON_STATEMENT.sub(r"\1; ", _RUN_ON.sub("; ", sentence))


def is_not_meant(sentence: str) -> bool:
    is_cued = not sentence.isascii() or "love" in sentence or "ccording" in sentence or "and I am" in sentence
    return is_cued and bool(_SARCASM.search(sentence))


def _until(found: re.Match[str]) -> str:
    time = found["named"] or found["counted"]
    return f"{found['habit']} until {time}" if time else found["habit"]


def with_subject(part: str) -> str | None:
    """The clause with its "I", if that was left out."""
    if _HAS_A_VERB.search(part):  # "learning the cello is hard"
        return None
    subject = next((subject for pattern, subject in _LEFT_OUT if pattern.match(part)), None)
    return subject and f"{subject} {part[0].lower()}{part[1:]}"
