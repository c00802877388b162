"""Asking the agent to record what the user settles: in the digest, and again when a prompt looks like that."""

import re

from rotulus.core.engine import Engine
from rotulus.core.workspaces import Project
from rotulus.project.delivery.log import Log

HEADING = "Keeping this memory:"
REQUEST = (
    "When the user settles or corrects something for good, in any language, call Rotulus's `remember` tool with one"
    " sentence, their exact words as `quote`, and any `paths` or `commands` that it applies to.",
    "Tell the user in one line what you recorded. Record nothing that is only for the task at hand.",
)
REMINDER = (
    "<rotulus-context>\nIf the user has just settled or corrected something for good, record it with Rotulus's"
    " `remember` tool, quoting them.\n</rotulus-context>"
)
REMINDERS_MAX = 3  # in one conversation
_MOMENT = "reminder"
_TYPED_CHARS_MAX = 600  # a longer prompt is a brief for a task, or has pasted text

_ANNOUNCED = (
    r"\b(?:from now on|going forward|for future reference|as a rule|i (?:already |just )?told you|how many times do i"
    r"|we(?:'ve| have)? (?:decided|agreed) (?:to|on|that|not)|we (?:don't|do not|never) want|the whole point)\b"
)
_OPENS_A_SENTENCE = (
    r"(?:^|[.!;:\n] *)(?:(?:no|nope|please|and|also|but|ok),? )*"
    r"(?:(?:you (?:should|must) |we )?(?:always|never(?! mind)) (?!\w+(?:ed|[^s]s)\b)\w+ \S"
    r"|(?:do not|don't) ever |remember(?: that|:) |stop (?:using|adding|putting|writing) "
    r"|we (?:don't|do not|only|no longer) use |let's (?:always|never|not(?! worry| bother| do)) |better that we )"
    r"|^(?:no|nope|wrong)[,.!] +(?:we |use |don't use |do not use )"
)
_IN_OTHER_LANGUAGES = (
    r"\b(?:désormais|dorénavant|à partir de maintenant|ab jetzt|ab sofort|in zukunft|a partir de (?:ahora|agora)"
    r"|de ahora en adelante|d'ora in poi|voortaan|od teraz|bundan sonra|впредь|отныне|запомни|на будущее|відтепер)\b"
    r"|(?:^|[.!] +)(?:всегда|никогда не|завжди|ніколи не) \w+(?:й|и|йте|ите)\b"
    r"|(?:^|[.!] +)(?:nunca (?:uses?|hagas|faça)|(?:usa|use) s(?:i)?empre|n'\w+ jamais|\w+ toujours l"
    r"|(?:verwende|benutze|nutze) (?:immer|nie))"
    r"|今後は|これからは|必ず.{1,30}(?:こと|ください)|从现在(?:起|开始)|以后[都不]|今后|一律|记住|앞으로는"
)


def is_on(engine: Engine, project: Project) -> bool:
    return engine.settings.get("capture", project.workspace.name) == "on"


def reminder(engine: Engine, project: Project, conversation: str, prompt: str) -> str:
    """Usually nothing. It counts towards the task's bytes."""
    if not (looks_lasting(prompt) and is_on(engine, project)):
        return ""
    log = Log(str(engine.home), conversation)
    if sum(entry.get("moment") == _MOMENT for entry in log.entries) >= REMINDERS_MAX:
        return ""
    try:
        log.add(moment=_MOMENT, bytes=len(REMINDER) + 1)
    except OSError:
        return ""
    return REMINDER


def looks_lasting(prompt: str) -> bool:
    text = prompt.strip().lower().replace("’", "'")
    if len(text) > _TYPED_CHARS_MAX or "```" in text:
        return False
    if re.search(_ANNOUNCED, text):
        return True
    return not text.endswith(("?", "？")) and bool(re.search(f"{_OPENS_A_SENTENCE}|{_IN_OTHER_LANGUAGES}", text))
