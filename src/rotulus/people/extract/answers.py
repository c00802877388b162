"""A short answer to an unmistakable question about the speaker, as the sentence that it stands for."""

import re

_YES = r"(?:yes|yeah|yep|yup)\b"
_NO_ANSWER = re.compile(
    r"\b(?:no|nope|nah|none|not|nothing|nowhere|never|why|guess|idk|dunno|skip|pass|secret|private|whatever|anything"
    r"|depends|sure|ok|okay|thanks|lol|hi|hello|help|earth|home|maybe|sorry|wait|later|hmm+|yes|yeah|yep|yup)\b|\?",
    re.I,
)
# Each question, and the sentence that its answer fills.
_QUESTIONS = tuple(
    (re.compile(question, re.I), sentence)
    for question, sentence in (
        (
            r"where (?:do you live|are you based)|(?:which|what) (?:city|town) (?:are you in|do you live in)",
            "I live in {}",
        ),
        (r"what(?:'s| is) your name|what (?:should|shall|can) I call you", "My name is {}"),
        (r"how old are you", "I am {}"),
        (r"what do you do for (?:a living|work)|what(?:'s| is) your (?:job|occupation|profession)", "I am a {}"),
        (r"(?:^|you have )any (?:\w+ )?allergies\?|are you allergic to anything", "I am allergic to {}"),
    )
)
_YES_OR_NO = re.compile(r"^are you (an? )?(?P<what>\w+)\?$", re.I)
_WORDS_MAX = 4


def as_sentence(answer: str, question: str) -> str | None:
    if (asked := _YES_OR_NO.search(question)) and re.match(_YES, answer, re.I) and not re.search(r"\bbut\b", answer):
        return f"I am {asked['what'].lower()}"
    value = re.sub(rf"^(?:{_YES}\W*)?(?:(?:it'?s|in|an?) )?", "", answer, flags=re.I).strip(".! ")
    is_plain = 0 < len(value.split()) <= _WORDS_MAX and not _NO_ANSWER.search(value)
    for pattern, sentence in _QUESTIONS if is_plain and question.count("?") == 1 else ():
        if pattern.search(question.replace("’", "'")):
            meant = sentence.format(value.title() if "name" in sentence else value)
            return re.sub(r" a (?=[aeiou])", " an ", meant)
    return None
