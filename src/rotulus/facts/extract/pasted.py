"""Telling the human's own words from the logs, reviews, documents and templates that they paste."""

import re

from rotulus.core.values.steps import Step
from rotulus.facts.extract.prose import Passage, passages

TYPED_CHARS_MAX = 1500  # of a longer turn, only the ends are taken to be typed
_END_CHARS = 3000

_INTRODUCES = re.compile(
    r"\b(?:errors?|logs?|output|warnings?|trace\w*|docs?|documentation|readme|says?|said|suggests?|wrote|writes|reads"
    r"|review\w*|comments?|feedback|findings?|page|article|e-?mail|message|response|prompt|issue|ticket|example|snippet"
    r"|content|text|this|these|following|address|get|got|see|shows?|fix|from|translate|summari[sz]e)\b[^:\n]{0,60}:"
    r"(?=\s|$)",
    re.I,
)
_OWN_LIST = re.compile(
    r"\b(?:rules?|conventions?|remember|from now on|going forward)\b"
    r"|\b(?:guidelines|in mind|preferences|decisions)\b.{0,30}\b(?:project|repo|repository|codebase|team)\b",
    re.I,
)
_FOREIGN_SOURCE = re.compile(r"\b(?:their|says?|said|docs?|readme|article|page|from (?!now)|found|pasted?)\b", re.I)
_MACHINE = re.compile(
    r"^\s*(?:[\[{$➜❯✓✔✖✗⨯×⚠✅❌│┃⏺⎿+]|@@|//|at \S+[:(]|\w*(?:error|warning|warn|info|hint|fatal|debug"
    r"|exception)\b ?[:!\[]"
    r"|traceback|npm (?:err|warn)|\d\d:\d\d|\d{4}-\d\d-\d\d|\S+:\d+:)|[{};]\s*$|\S {3,}\S|\t",
    re.I,
)
_TEMPLATE = re.compile(
    r"\s*(?:#{1,3} |---\n|<[\w-]+>|You are (?:an?|the|working|reviewing|implementing)\b|Your task\b)"
)
_TEXT = (
    r"(?:article|post|blog|thread|forum|tweet|comment|e-?mail|message|paragraph|sentence|passage|quote|text|excerpt"
    r"|essay|newsletter|book|guide|advice|tip|answer)s?"
)
# A sentence which says that the rest of the turn is someone else's text, or a text to work on.
_PRESENTS = re.compile(
    r"\b(?:saw|found|read|came across|copied|pasted?|pasting|got|received|sent(?: me| us)?|shared|posted|wrote)"
    r" (?:this|these|the following)(?=[.:!]|$| (?:in|on|from|at|online|somewhere|today|yesterday)\b)"
    r"|^(?:(?:please|can you|could you) )*(?:translate|proofread|rephrase|paraphrase|summari[sz]e"
    r"|how (?:do|would) \w+ say)"
    r"(?: (?:this|these|that|the following|to|into|for me)\b|\W*$)"
    r"|\b(?:this|these|following) (?:\w+ )?(?:in|into|to) (?-i:[A-Z][a-z]+(?:ish|ese|an|ch|ic|ek|di))\b"
    rf"|^(?:here(?:'s| is)|this is|(?:this is |copied |quoted? )?from|according to) (?:\S+ ){{0,4}}{_TEXT}\b[^,]*$"
    r"|^(?:please )?(?:(?:fix|check|correct) (?:the|my) (?:grammar|spelling|english)\W*$"
    r"|make this (?:sound|more (?:polite|formal|friendly|natural)))"
    r"|^(?:переведи|übersetze|traduis|traduce|traduza|翻译)",
    re.I,
)
# A last line which says that what came before it is someone else's text.
_ASKS_ABOUT_IT = re.compile(
    rf"\b(?:this|that|the above) {_TEXT}\b|^(?:translate|summari[sz]e|proofread|tl;?dr)\b"
    r"(?: (?:this|that|it|the above)|\W*$)"
    r"|^(?:any )?thoughts\b|^what do you (?:think|make)\b|^(?:do you )?agree\?|^is (?:this|that) (?:true|right)",
    re.I,
)
# A weaker sign of either: words that point at something in the turn.
_POINTS_AT_TEXT = re.compile(
    rf"\b(?:this|these|following|an?|their|his|her) (?:\w+ )?{_TEXT}\b|\b(?:below|says|said|writes|wrote|told me)\W*$"
    r"|\b(?<!do )(?<!did )(?<!fix )(?<!doing )(?<!like )(?<!remember )(?:this|the following)(?=\W*$| (?:in|on|from|for"
    r"|into|out)\b)",
    re.I,
)
_TITLE = re.compile(r"[A-Z][^\n]{8,90}(?<![.:!?,;])\n\n(?:[Bb]y |[A-Z][^\n]{150})")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”|«[^»]*»|„[^“”]*[“”]|「[^」]*」')
_HEADING = re.compile(r"^[ \t]*#{1,4} \S", re.M)


def typed(step: Step) -> list[Passage]:
    """The passages of a human's turn that they wrote themselves."""
    text = step.text
    if _TEMPLATE.match(text) and not (len(text) <= TYPED_CHARS_MAX and lists_rules(text.partition("\n")[0])):
        return []
    own = _own_lines(text)
    if not own:
        return []
    kept = list(" " * own[-1][1])
    for start, end in own:
        kept[start : end + 1] = f"{text[start:end]}\n"
    found = passages("".join(kept), step.folder)
    presenting = next((index for index, passage in enumerate(found) if _PRESENTS.search(passage.text)), len(found))
    return found[: presenting + 1]


def stated(step: Step) -> list[Passage]:
    """The typed passages that are surely the user's own statements. In doubt, a passage is left out."""
    found = [] if _TITLE.match(step.text) else typed(step)
    before, _, last_line = step.text.rstrip().rpartition("\n")
    endings = [last_line[:TYPED_CHARS_MAX]] if before else [passage.text for passage in found[1:][-1:]]
    if any(map(_ASKS_ABOUT_IT.search, endings)):
        return []
    pointing = next((index for index, passage in enumerate(found) if _POINTS_AT_TEXT.search(passage.text)), len(found))
    quotations = [quotation.span() for quotation in _QUOTATION.finditer(step.text[:_END_CHARS])]
    own = found[: pointing + 1]
    return [passage for passage in own if not any(start <= passage.start < end for start, end in quotations)]


def lists_rules(lead_in: str) -> bool:
    return bool(_OWN_LIST.search(lead_in)) and not _FOREIGN_SOURCE.search(lead_in)


def _own_lines(text: str) -> list[tuple[int, int]]:
    """The lines up to the first sign of a paste, and the last line if it returns to the human's voice."""
    own: list[tuple[int, int]] = []
    position, listing = 0, False
    for line in text[:_END_CHARS].split("\n")[: -1 if len(text) > _END_CHARS else None]:
        start, position = position, position + len(line) + 1
        if _MACHINE.search(line[:300]) or line.lstrip().startswith(("```", '"""', ">", "---")):
            break
        if not listing and ((own and _HEADING.match(line)) or start > TYPED_CHARS_MAX or line.startswith("  ")):
            break
        listing |= line.rstrip().endswith(":") and lists_rules(line)
        lead_in = _INTRODUCES.search(line)
        if lead_in and not lists_rules(line[: lead_in.end()]):
            own.append((start, start + lead_in.end()))
            break
        own.append((start, start + len(line)))
    else:
        if len(text) <= _END_CHARS:
            return own
    return own + _last_word(text, position)


def _last_word(text: str, after: int) -> list[tuple[int, int]]:
    """After a paste, the last line is the human's if a closed fence sets it apart, or if they speak for the project."""
    before, _, line = text.rpartition("\n")
    if (
        len(before) + 1 < after
        or not line
        or line[0] in " -*>#|\"'"
        or line[0].isdigit()
        or _MACHINE.search(line[:300])
    ):
        return []
    fenced = before.rstrip().endswith(("```", '"""'))
    set_apart = before.endswith("\n") and not _HEADING.search(before)
    ours = set_apart and re.search(r"\b(?:we|our|let's|from now on|please|this (?:repo|project))\b", line, re.I)
    return [(len(before) + 1, len(text))] if (fenced or ours) and len(line) <= TYPED_CHARS_MAX else []
