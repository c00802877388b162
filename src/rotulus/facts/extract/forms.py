"""The plain forms of saying what a project uses, or has stopped using."""

import re
from typing import NamedTuple

from rotulus.core.text.names import lookup, usual_name

_WORD = r"`?[\w@](?:[\w@./+#-]{0,60}[\w+#])?`?"
_NAME = rf"{_WORD}(?: (?-i:[A-Z])[\w.+#-]{{0,30}}\w){{0,2}}(?: v?\d[\d.]{{0,8}}(?<!\.))?"
# "Never use" and "Stop using" open with a capital too.
_NAMED = r"(?!(?:always|nobody|noone|who|what|it|that)\b|[\w-]*[^s\W] us(?:e|ing)\b)(?-i:[A-Z])[\w-]+"
_WHO = rf"(?P<who>we|i|(?:the|our|this) [\w-]+(?: [\w-]+)??|{_NAMED})"
_HAVE = r"(?:'ve|'re| have| has| are| is)?(?: (?:now|just|also|recently|finally|already|currently|still|fully))?"
_MOVED = r"(?:moved|switched|migrated|changed|ported|went|transitioned)(?: over| away| back)?"
_PART = r"(?: (?P<part>(?:the |our )?[\w-]+(?: [\w-]+)??))??"
_OLD, _NEW, _REST = rf"(?P<old>{_NAME})", rf"(?P<new>{_NAME})", r"(?P<rest>(?:[\s,;:.!].*)?)"
_FORMS = tuple(
    re.compile(form + _REST, re.I | re.S)
    for form in (
        rf"(?:{_WHO}{_HAVE} )??{_MOVED}{_PART} from {_OLD} (?:over |back )?to {_NEW}",
        rf"(?:{_WHO}{_HAVE} )??{_MOVED}{_PART} to {_NEW} from {_OLD}",
        rf"(?:{_WHO}{_HAVE} )??replaced {_OLD} (?:with|by) {_NEW}",
        rf"(?:{_WHO}{_HAVE} )??(?:swapped(?: out)?|dropped|ditched) {_OLD} (?:with|for|in favou?r of) {_NEW}",
        rf"{_OLD} (?:was|has been|is|got) replaced (?:with|by) {_NEW}",
        rf"{_NEW} (?:has |now )?replace[ds] {_OLD}",
        rf"{_WHO}(?:'re| are| is)? (?:now us(?:es?|ing) {_NEW}|us(?:es?|ing) (?P<now>{_NAME}) now)"
        rf",? (?:instead of|rather than|not) {_OLD}",
        rf"(?P<part>[\w -]{{2,40}}?) (?:(?:is|are) now \w+|now \w+)(?: (?:with|by|on|in|through|via))? {_NEW},?"
        rf" (?:instead of|rather than) {_OLD}",
        rf"{_WHO}{_HAVE} (?:no longer us(?:es?|ing)|stopped using|dropped|ditched|(?:moved|migrated) (?:off|away from))"
        rf" {_OLD}",
        rf"{_WHO} (?:do|does)(?: not|n't) use {_OLD} any ?(?:more|longer)",
        rf"{_OLD} is no longer (?:used|in use)",
        rf"{_WHO}{_HAVE} (?:us(?:es?|ing)|{_MOVED} to|adopted|built (?:with|on)|written in) {_NEW}",
    )
)
_TRIGGER = re.compile(
    r"\bus(?:e|ing)|mov|switch|migrat|chang|port|went|transit|replac|swap|drop|ditch|adopt|built|writ|now"
)
_NOTHING_MORE = re.compile(
    r"(?:[\s,]+(?:now|here|too|as well|instead|(?:in|for) this (?:project|repo\w*)))*[\s.!]*", re.I
)
_PROJECT = re.compile(r"we|i|(?:the|our|this) (?:project|repo|repository|codebase|team|app|application)|", re.I)
# Moving one of these moves the whole project. Moving "sessions" to Redis leaves the old database in use.
_WHOLE = re.compile(
    r"(?:the |our )?(?:project|repo|repository|codebase|app|everything|database|db|ci|tests?|test (?:suite|runner)"
    r"|package manager|linter|linting|formatter|formatting|build|bundler|orm|framework|dependencies)|we|i",
    re.I,
)
_LIMIT = re.compile(
    r" (?:in|for|on) (?!this (?:project|repo)|\d|favou?r |[A-Z][a-z]+\b)(.+?)"
    r"(?=[,;:(]|[.!](?: |$)| (?:because|since|so|as|to|after|when|now|today|yesterday|last)\b|$)"
)
_ORDINARY = re.compile(
    r"[a-z]+(?:(?<!tl)(?<!j)s|ing|ion|ment|ity|ed|ly)|[\d.]+\w{0,3}|.*[/_].*|.*\.\w{1,4}(?<!\.js)|an?|the|it|this|that|them|one"
    r"|both|some"
    r"|any|all|each|our|my|your|no|only|to|two|three|what|which|here|there|main|master|\w*[a-z]-?[cC]ase|(?:\w+day)|UTC"
)


class Usage(NamedTuple):
    """A sentence's word on the stack. One of `new` and `old` may be empty."""

    subject: str
    new: str
    old: str
    says_more: bool  # a reason, a purpose or a limit follows
    part: str  # if only a part moved, the words for it: `old` may still be in use


def usage(sentence: str) -> Usage | None:
    if not _TRIGGER.search(sentence.lower()):
        return None
    for form in _FORMS:
        if not (match := form.fullmatch(sentence)):
            continue
        said = {key: value or "" for key, value in match.groupdict().items()}
        names = said.get("new") or said.get("now", ""), said.get("old", "")
        new, old = map(tool_name, names)
        if bool(new) != bool(names[0]) or bool(old) != bool(names[1]) or new == old:
            continue
        who, part = said.get("who", ""), said.get("part", "")
        if not (lookup(new) or lookup(old)) and not _is_of_software(who, sentence, moved=bool(old)):
            continue
        limit = _LIMIT.match(said["rest"])
        parts = (words for words in (part, limit[1].strip() if limit else "") if not _WHOLE.fullmatch(words))
        return Usage(
            subject="" if _PROJECT.fullmatch(who) else re.sub(r"^(?:The|Our|This|our|this) ", "the ", who),
            new=new,
            old=old,
            says_more=not _NOTHING_MORE.fullmatch(said["rest"]) or bool(re.search(r" v?\d", names[0])),
            part=next(filter(None, parts), ""),
        )
    return None


def is_own_setup(sentence: str) -> bool:
    """Whether one person tells which version of a tool they have, or what they use it for."""
    used = usage(sentence) if re.match(r"I\b", sentence, re.I) else None
    return bool(used and used.says_more and not used.old)


def tool_name(words: str) -> str:
    """The usual name of the tool that these words name; empty if they are ordinary words, a number or a path."""
    name = re.sub(r" v?\d[\d.]*$", "", words).strip("`")
    if lookup(name) or name.startswith("@"):
        return usual_name(name)
    return "" if not name or _ORDINARY.fullmatch(name) else usual_name(name)


def _is_of_software(who: str, sentence: str, *, moved: bool) -> bool:
    """For names that the catalogue lacks: "I moved to Porto" and "Ana uses Gmail" are not about the stack."""
    ours = not who or who.lower().startswith(("we", "the ", "our ", "this "))
    return ours and (moved or not re.search(rf"{_MOVED} to", sentence, re.I))
