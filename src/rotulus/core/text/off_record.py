"""Recognising a person's request that something they say is not to be kept."""

import re
from enum import Enum, auto

_END_CHARS = 400  # a request stands at the start or the end of a message; in the middle it is pasted text
_BARE_CHARS_MAX = 24  # with no more than this beside it, a request is about another message

_CLAUSE = r"(?:^|[.!?,;:(\[—–]\s*|\s-\s|\b(?:but|and|please|so|just|oh|ok|okay|actually|strictly) )"
_KEEP = r"(?:save|store|record|remember|note|memori[sz]e|log|write|keep)"
_THIS = (
    r"(?:(?:any of |all of )?(?:this|that)(?: one| part| bit| message| conversation| chat)?|what I \w+(?: \w+){0,3})"
)
_WHERE = r"(?: down| anywhere| please| though| (?:to|in) (?:your )?(?:memory|notes)| for later)*"
_ENDS = r"(?=\s*(?:[.!,;:)\]—–\n]|- |$|but\b))"
_REQUEST = re.compile(
    "|".join(
        (
            rf"{_CLAUSE}(?:do not|don['’]?t|never) (?!keep th){_KEEP}(?: or \w+)? {_THIS}{_WHERE}{_ENDS}",
            rf"{_CLAUSE}(?:do not|don['’]?t) (?:remember it|write it down|keep th\w+ in (?:your )?memory){_ENDS}",
            rf"(?:{_CLAUSE}|\b(?:is|was|['’]s|this|that|it|go|going|stays?) )off[ -]the[ -]record\b",
            rf"{_CLAUSE}(?:(?:this|that) (?:is|stays) )?(?:just )?(?:not for the record|between (?:us|you and me)"
            rf"|in (?:strict )?confidence|confidentially){_ENDS}",
            r"\b(?:speicher|merk|notier)e? (?:dir )?das (?:bitte )?nicht\b|\bnicht fürs protokoll|\bim vertrauen[,:]",
            r"\bn(?:e note|['’]enregistre|e retiens|e mémorise)z? pas (?:ça|ceci|cela)|\bentre nous[,:]",
            r"\bno (?:guardes|anotes|recuerdes|registres) esto\b|\bextraoficialmente\b",
            r"\bnão (?:guarde|salve|anote|registre)s? (?:isto|isso)\b|\bnon (?:salvare|memorizzare) questo\b",
            r"\bне (?:сохраняй|записывай|запоминай)(?:те)? это(?:го)?\b|\bне для (?:протокола|записи)\b",
            r"オフレコ|これは(?:記録|保存|記憶)しないで|(?:不要|别)(?:记录|保存|记住)(?:这个|这条|这句)|오프더레코드",
        )
    ),
    re.I | re.M,
)
_LOOKS_AHEAD = re.compile(r"\b(?:go|going|next|following|about to|now)\b|:\s*$", re.I)


class Scope(Enum):
    """What a request covers, beside its own message and the reply to that."""

    ITSELF = auto()
    PREVIOUS = auto()
    NEXT = auto()


def request(message: str) -> Scope | None:
    """None if the message does not ask to stay off the record."""
    ends = message if len(message) <= 2 * _END_CHARS else f"{message[:_END_CHARS]}…{message[-_END_CHARS:]}"
    if not _REQUEST.search(ends):
        return None
    if len(re.sub(r"\W", "", _REQUEST.sub("", ends)).encode()) > _BARE_CHARS_MAX:
        return Scope.ITSELF
    if _LOOKS_AHEAD.search(message):
        return Scope.NEXT
    return Scope.PREVIOUS if re.search(r"\b(?:that|said|told|last|above)\b", message, re.I) else Scope.ITSELF


class Listener:
    """Follows one conversation, and tells which of its messages are off the record."""

    def __init__(self, hidden: int = 0) -> None:
        self.hidden = hidden  # how many exchanges are off the record, counting the one under way
        self.taken_back: list[str] = []  # the ids of earlier messages that a request covers
        self.exchange: list[str] = []  # the ids of the latest exchange that was kept

    def keeps(self, message_id: str, text: str, *, by_person: bool) -> bool:
        if by_person:
            scope = request(text)
            self.taken_back += self.exchange if scope is Scope.PREVIOUS else []
            self.hidden = 2 if scope is Scope.NEXT else 1 if scope else max(self.hidden - 1, 0)
            self.exchange = []
        if not self.hidden:
            self.exchange.append(message_id)
        return not self.hidden
