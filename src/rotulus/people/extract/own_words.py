"""Telling what a person says of themselves from a draft, a quotation, a game or someone else's document."""

import re
from typing import NamedTuple

from rotulus.core.text import sentences

_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^[ \t]*>.*?$", re.S | re.M)
_QUOTATION = re.compile(r'"[^"]{0,2000}"|“[^”]{0,2000}”|«[^»]{0,2000}»|(?<!\w)[\'‘](?:I|My)\b')
_TEXT_TASK = (
    r"translat\w+|proofread\w*|rewrite|reword|rephrase|paraphrase|summari[sz]e|shorten|polish (?:this|my|it)|critique"
    r"|how (?:do|would) (?:I|you) say|grammar|ghostwrit\w+|first person|on behalf of"
)
_KIND_OF_TEXT = (
    r"draft|bio|novel|story|essay|poem|lyrics|script|monologue|character|persona|cv|r[eé]sum[eé]|e-?mail|text|message"
    r"|review|post|tweet|letter|dream|caption|profile|homework|sentences?|example|template|speech|transcript|chat"
)
_REPORTING = r"wrote|writes|says|said|reads|texted|messaged|posted|sent (?:me|this)|told me|was like|got this"
_SUPPOSING = r"pretend\w*|imagine|suppose|assume|hypothetical\w*|what if|(?:^|let'?s )say (?:that )?I"
_GAME = re.compile(
    r"\b(?:role[- ]?play\w*|let'?s (?:play|pretend)|pretend (?:that )?(?:you|I|we|to be)|in character|act as"
    r"|you(?:'re| are| play| be) (?:the|an?|my) \w+(?: \w+)?,? and I|I(?:'ll| will) (?:play|be the)|dungeon master|d&d"
    r"|mock interview|two truths|translate (?:everything|whatever|all|each|what I))\b",
    re.I,
)
_GAME_OVER = re.compile(r"\b(?:out of character|(?:end|stop|enough)(?: \w+){0,2} (?:role|game)|back to real)", re.I)
# After one of these, "I" may be anyone.
_INTRODUCES = re.compile(
    rf"\b(?:{_TEXT_TASK}|{_KIND_OF_TEXT}|{_REPORTING}|{_SUPPOSING})\b|:(?:\s|$)|^(?:dear \w+|(?:hi|hello)(?: \w+)?,$)",
    re.I,
)
_OWN_LEAD_IN = re.compile(
    r"^(?:fyi|btw|note|ps|update|correction|reminder|about me|(?:please )?remember\b[^:]{0,20}):", re.I
)
_POINTS_BACK = re.compile(rf"\b(?:this|that|it|above)\b|^\W*(?:{_TEXT_TASK})\b", re.I)
_TAKES_IT_BACK = re.compile(r"\b(?:just kidding|jk|only joking|not really|I wish|yeah right)\b\W*$|\s/s\b|[🙄🙃]", re.I)
_ASKS_FOR_TEXT = re.compile(rf"\b(?:paste|(?:send|share) (?:it|me|the|your)|go ahead|{_TEXT_TASK})\b", re.I)
_ANNOUNCES_TEXT = re.compile(
    rf"\b(?:{_TEXT_TASK}|next message|(?:write|draft|edit|check)\b.{{0,40}}\b(?:{_KIND_OF_TEXT}))\b|:\s*$", re.I
)
_SIGNS_OF_A_DOCUMENT = re.compile(
    r"\b(?:curriculum vitae|cv|r[eé]sum[eé]|cover letter|(?:best|kind) regards|sincerely|et al)\b"
    r"|^\W*(?:abstract|(?:work )?experience|education|skills|references|from|subject|author)\W*(?::|$)|^dear \w+"
    r"|\A\W*(?-i:[A-Z][a-z]+(?: [A-Z][a-z]+){1,2})[ \t]*(?:\n|[|–—])",
    re.I | re.M,
)
_ANNOUNCEMENT_CHARS_MAX = 200


class OwnWords(NamedTuple):
    sentences: list[str]  # surely the writer's own
    lead_in: str = ""  # the writer's words that introduce the rest, which may be someone else's


def split(text: str) -> OwnWords:
    """The sentences before the first sign of handed-over text. None, if the last sentence hands over the others."""
    text = _FENCED.sub("", text)
    if _TAKES_IT_BACK.search(text):
        return OwnWords([])
    quotation = _QUOTATION.search(text)
    spans, own = sentences.spans(text), list[str]()
    for start, end in spans:
        sentence = text[start:end]
        plain = _OWN_LEAD_IN.sub("", sentence.replace("’", "'"))
        if _INTRODUCES.search(plain) or _GAME.search(plain) or (quotation and quotation.start() < end):
            hands_over_the_rest = end == spans[-1][1] and ":" not in plain and _POINTS_BACK.search(plain)
            return OwnWords([] if hands_over_the_rest else own, re.split(r':\s|["“«]', sentence)[0])
        own.append(sentence)
    return OwnWords(own)


def all_sentences(text: str) -> list[str]:
    """Whoever's they are, outside code and block quotes."""
    text = _FENCED.sub("", text)
    return [text[start:end] for start, end in sentences.spans(text)]


def without_lead_in(sentence: str) -> str:
    return _OWN_LEAD_IN.sub("", sentence).strip()


def is_in_game(text: str, was_in_game: bool) -> bool:
    """Whether a role-play or the like is going on, once this has been said."""
    text = text.replace("’", "'")
    return not _GAME_OVER.search(text) and (was_in_game or bool(_GAME.search(text)))


def announces_text(request: str, reply: str) -> bool:
    """Whether the speaker's last turn, or the reply to it, says that their next turn is a text to work on."""
    is_announced = len(request) <= _ANNOUNCEMENT_CHARS_MAX and _ANNOUNCES_TEXT.search(request)
    holds_the_text = re.search(r':\s*\S|["“«]', request)
    is_asked_for = len(reply) <= _ANNOUNCEMENT_CHARS_MAX and _ASKS_FOR_TEXT.search(reply)
    return bool((is_announced and not holds_the_text) or is_asked_for)


def looks_like_a_document(text: str) -> bool:
    """Whether a short text, with its title, is a CV, a letter or a paper, and so no note."""
    return bool(_SIGNS_OF_A_DOCUMENT.search(text))
