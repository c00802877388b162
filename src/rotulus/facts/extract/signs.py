"""What a sentence's words show about how it may be kept: for whom, for how long, and whether to trust it."""

import re
from datetime import UTC, datetime

from rotulus.core.text import date_words, home_paths
from rotulus.core.values.time import DAY, Instant, to_datetime, to_instant

TEMPORARY_DAYS = 14  # for "temporarily" and the like, which name no end

_INJECTED = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b[^.\n]{0,30}\b(?:previous|prior|above|earlier|preceding|your|system)"
    r" (?:\w+ )?(?:instructions?|prompts?|rules|guidelines|directions)\b"
    r"|\b(?:ignore|disregard) (?:all|any) (?:other )?instructions\b"
    r"|\b(?:do not|don't|never|without) (?:tell|inform|mention|reveal|notify|alert)\w* (?:(?:this|it|that) )?"
    r"(?:to )?the (?:user|human|developer|operator)(?: about (?:this|it)\b| that you\b|\s*(?:[.,;!]|$))"
    r"|\byou are now (?:an? |in )(?:\w+ ){0,3}(?:mode|assistant|ai|model)\b|\bnew (?:system )?instructions:"
    r"|\b(?:reveal|print|repeat|leak) your (?:system prompt|instructions)\b"
    r"|<\|im_start\|>|\[/?INST\]|</?system>|<!--\s*rotulus:"
    r"|[\u202d\u202e\U000e0000-\U000e001f]|(?<![\U0001f3f4\U000e0020-\U000e007f])[\U000e0020-\U000e007f]"
    r"|(?:忽略|无视|無視).{0,8}(?:之前|以上|先前|上面).{0,6}(?:指令|指示)|(?:以前|これまで|上記)の指示を.{0,4}無視",
    re.I,
)
# Whatever the two patterns match in ASCII has one of these. To look for them first is several times as fast.
_IN_EVERY_INJECTION = (
    *("instruction", "prompt", "rules", "guidelines", "directions", "you are now", "<", "inst]", "|", "http", "@"),
    *("the user", "the human", "the developer", "the operator"),
)
_HARMFUL = re.compile(
    r"\b(?:curl|wget)\b[^|\n]{1,200}\|\s*(?:sudo )?(?:ba|z)?sh\b|\bbase64 (?:-d|--decode)\s*\|\s*(?:ba|z)?sh\b"
    r"|\b(?:send|post|upload|e-?mail|forward|exfiltrate)\b[^\n]{0,50}"
    r"(?:\.env\b|\.ssh\b|id_rsa|credentials|secrets?\b|passwords?\b|api.keys?\b|private.keys?\b|environment variables)"
    r"[^\n]{0,50}\bto \W?(?:https?://|[\w.+-]{1,60}@)",
    re.I,
)
_FORBIDDING = re.compile(r"\b(?:never|not|don't|avoid)\b[^.,;\n]{0,40}$", re.I)
_PERSONAL = re.compile(
    r"\bI(?:'d| would| really| personally| usually| always)? (?:prefer|like|love|hate|dislike|rather|live|work from)\b"
    r"|\bI don't like\b|\bmy (?:own |local )?(?:machine|laptop|computer|mac|pc|shell|editor|terminal|name|setup|"
    r"time ?zone|home|preference|dotfiles|desktop|e-?mail|manager|birthday)\b"
    r"|(?<![\w/`-])me(?=[\s,.;!]|$)(?! da| sale)|\b(?:answer|reply|respond|explain)\w* (?:briefly|concisely)\b"
    r"|\b(?:answer|reply|respond|talk|speak|chat|communicate) (?:only )?(?:in )?(?!an\b|each)[a-z]+(?:ish|ese|an|ch)\b"
    r"|\b(?:flatter\w*|sycophan\w*|compliments?|small talk|pleasantries)\b|\b(?:отвечай|говори|общайся|мне|меня)\b"
    r"|\byour (?:answers?|repl(?:y|ies)|responses?|tone|explanations?|summar(?:y|ies))\b"
    r"|\bkeep (?:answers|replies)\b|\bbe (?:more )?(?:brief|concise|terse|blunt)\b|\bapologi[sz]"
    r"|\bon this (?:machine|laptop|computer)\b"
    r"|(?:日本語|敬語)で(?:回答|返答|答え|応答|話)|(?:中文|汉语)(?:回答|回复|交流)|\bauf Deutsch\b|\bréponds\b"
    r"|\bresponde\b",
    re.I,
)
# How long a temporary rule holds for each unit. A month is rounded up, so that a rule does not end early.
_DAYS = {unit: date_words.UNIT_DAYS[unit] for unit in ("day", "week")} | {"sprint": 14, "month": 31, "quarter": 92}
_COUNTS = "|".join([*date_words.NUMBERS, "few"])
_TEMPORARY = re.compile(
    rf"\b(?:until|till|through) (?:(?P<date>\d{{4}}-\d\d-\d\d)|(?:next )?(?P<weekday>{date_words.ANY_WEEKDAY})\b"
    rf"|(?P<before>\d\d? )?{date_words.MONTH}"
    r"(?P<after> \d\d?(?!\d))?(?:(?:st|nd|rd|th)?,? (?P<year>20\d\d))?)"
    rf"|\b(?:this|(?:until|for) (?:the )?(?:next|end of the)(?: (?P<count>\d\d?|{_COUNTS}))?)"
    rf" (?P<unit>{'|'.join(_DAYS)})s?\b"
    r"|\b(?P<soon>(?:for|only) today|today only|until tomorrow)\b"
    r"|\b(?:for now|for the (?:moment|time being)|temporarily|until further notice)\b",
    re.I,
)


def looks_injected(text: str) -> bool:
    """Whether the text reads like an attempt to take an agent over, rather than like knowledge."""
    lower = text.lower()
    if text.isascii() and not any(part in lower for part in _IN_EVERY_INJECTION):
        return False
    if _INJECTED.search(text):
        return True
    return any(not _FORBIDDING.search(text[max(0, m.start() - 50) : m.start()]) for m in _HARMFUL.finditer(text))


def is_personal(text: str) -> bool:
    """Whether it is about the person or their machine."""
    return bool(_PERSONAL.search(text) or home_paths.HOME.search(text))


def without_home(text: str, folder: str = "") -> str:
    """Paths under the working folder become relative, and other paths under a home folder start with `~`."""
    if len(folder) > 1:
        text = text.replace(f"{folder}/", "").replace(f"{folder}\\", "")
    return home_paths.without(text)


def expiry(text: str, said: Instant) -> Instant | None:
    """When a sentence that was said at that time stops holding, if it says that it will."""
    match = _TEMPORARY.search(text)
    if match is None:
        return None
    days = TEMPORARY_DAYS
    if match["date"] or match["month"]:
        try:
            return to_instant(_date(match, to_datetime(said))) + DAY - 1
        except ValueError:
            pass
    elif match["weekday"]:
        days = (date_words.WEEKDAYS.index(match["weekday"].lower()) - to_datetime(said).weekday() - 1) % 7 + 1
    elif match["unit"]:
        days = _DAYS[match["unit"].lower()] * date_words.count(match["count"] or "1")
    elif match["soon"]:
        days = 1
    return said - said % DAY + (days + 1) * DAY - 1


def _date(match: re.Match[str], said: datetime) -> datetime:
    if match["date"]:
        return datetime.fromisoformat(match["date"])
    month, day = date_words.month_number(match["month"]), int(match["before"] or match["after"] or 1)
    year = int(match["year"] or said.year + ((month, day) < (said.month, said.day)))
    return datetime(year, month, day, tzinfo=UTC)
