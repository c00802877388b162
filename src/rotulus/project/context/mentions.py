"""The paths, scripts and tools that the lines of a context file rely on."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from rotulus.core.text import names, sentences
from rotulus.core.values.claims import Anchor, AnchorKind
from rotulus.facts.code.shell import Invocation, invocations
from rotulus.facts.code.tasks import task_calls
from rotulus.facts.extract.references import references
from rotulus.project.context import wrapping

IGNORE = "<!-- rotulus-ignore -->"
LINE_CHARS_MAX = 4000

_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})\s*([\w-]*)")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "fish", "powershell", "text")
_CODE = re.compile(r"`([^`]+)`")
_LINK = re.compile(r"\]\(<?([^\s)#?>:]+)(?:[#?][^)]*)?>?\)")
_URL = re.compile(r"\b\w+://\S+")
_BRANCH = re.compile(r"(?:[├└]─+|[|`+]--) ?([\w.@/-]+)")
# What a sentence forbids, or says of the past, need not exist.
_PAST = re.compile(
    r"\b(?:no longer|used to|formerly|previously|legacy|deprecated|obsolete|there is no|there are no|old"
    r"|(?:was|were|is|are|been|now) (?:\w+ly )?(?:removed|deleted|replaced|renamed|moved|gone|dropped|retired)"
    r"|replace[sd]|(?:moved|migrated|switched|migration)\b.{0,30}\b(?:from|off))\b|❌"
    r"|^\W*(?:\d+\W+)?(?:convert|rename|migrate|move|delete|remove)d?\b",
    re.I,
)
_PAST_TENSE = re.compile(r"\b(?:was|were|had|did|once|earlier|originally|until|history|historical\w*)\b", re.I)
_DENIAL = re.compile(r"(?:\b(?:never|not|no|avoid|instead of|rather than|without|unlike|over|vs\.?)\b|n['’]t\b)", re.I)
_CLAUSE_END = re.compile(r"[;:—)]|\s-\s|,\s(?=use|run|we\b)|\b(?:but|because|so)\b", re.I)
_INSTANCE = re.compile(
    r"\b(?:e\.g|i\.e|for (?:example|instance)|such as|like|examples?|creat\w+|generat\w+|add|new|if|would|will|outputs?"
    r"|writes?|written|produce\w*|optional\w*|named|copy)\b",
    re.I,
)
_PLACEHOLDER = re.compile(
    r"\b(?:foo|bar|baz|xxx+|my|your|example|path/to|name|new|some\w*)(?![a-z])|\.\.\.|(?-i:NN|YY)", re.I
)
_USING = re.compile(r"\b(?:use[sd]?|using|with|via|runs?|manager|runner|linter|formatter)\b[\s*:`]*(?:is `?)?$", re.I)
# A heading, or a sentence that ends in a colon, which makes what is under it forbidden or past.
_FORBIDS_LIST = re.compile(
    r"(?:\b(?:never|not|avoid|forbidden|anti-?patterns?|bad|wrong)\b|n['’]ts?\b)[^.;:]{0,20}[\s:*]*$", re.I
)
_STARTS_SENTENCE = re.compile(r"[A-Z][a-z]+ ")
_PATTERN = re.compile(r"[*<>{}$\[\]~]")


class Mention(NamedTuple):
    line: int
    anchor: Anchor
    certain: bool  # said to exist today, so not an example, a file to create or an output
    in_use: bool = False  # a tool that is started or said to be used, or a path that is a command's argument
    paragraph: str = ""  # or the list item, or the line of code


def in_lines(lines: Iterable[tuple[int, str]]) -> Iterator[Mention]:
    fence, language, heading, lead_in = "", "", "", ""
    for group in wrapping.unwrapped(_without_ignored(lines)):
        text = " ".join(line for _, line in group)[:LINE_CHARS_MAX]
        opened = _FENCE.match(text)
        if opened and (not fence or (opened[1].startswith(fence) and not opened[2])):
            fence, language = ("", "") if fence else (opened[1], opened[2].lower())
            continue
        if not fence and not _LIST_ITEM.match(text):
            heading, lead_in = text if text.startswith("#") else heading, ""
        if not (_excuses(heading) or _excuses(lead_in)) and (not fence or language in _SHELLS):
            found = _in_code(text, told=bool(language)) if fence else _in_prose(text)
            for anchor, certain, in_use in dict.fromkeys(found):
                numbers = [number for number, line in group if anchor.name.casefold() in line.casefold()]
                yield Mention(next(iter(numbers), group[0][0]), anchor, certain, in_use, text)
        if not fence and not _LIST_ITEM.match(text) and text.rstrip("*").endswith(":"):
            lead_in = text.rpartition(". ")[2]


def _without_ignored(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The lines, with those that a comment excuses made blank."""
    fence, muted = "", False
    for number, line in lines:
        opened = _FENCE.match(line)
        is_fence = bool(opened and (not fence or (opened[1].startswith(fence) and not opened[2])))
        if opened and is_fence:
            fence = "" if fence else opened[1]
        yield number, line if is_fence or not (muted or IGNORE in line) else ""
        if line.strip():
            muted = line.strip() == IGNORE or (muted and bool(fence))  # the next line, or the next code block


def tells_of_the_past(paragraph: str) -> bool:
    """Whether any of its sentences may be an account of how things were."""
    words = _CODE.sub("", paragraph)
    return bool(_PAST.search(words) or _PAST_TENSE.search(words))


def _excuses(title: str) -> bool:
    """Whether a heading or lead-in says that what follows is past or forbidden."""
    words = _CODE.sub("", title)
    return bool(_PAST.search(words) or _FORBIDS_LIST.search(words))


def _in_prose(line: str) -> Iterator[tuple[Anchor, bool, bool]]:
    line = re.sub(r"<!--.*?-->", "", _URL.sub("", line))
    for start, end in sentences.spans(line):
        sentence = line[start:end]
        words = _CODE.sub(lambda code: f"`{'_' * len(code[1])}`", sentence)
        words = _LINK.sub(lambda link: "_" * len(link[0]), words)
        words = re.sub(r"\S*[/\\]\S*", lambda path: "_" * len(path[0]), words)
        if _PAST.search(words):
            continue
        certain = not _INSTANCE.search(words)
        for link in _LINK.finditer(sentence):
            yield from _paths(f"`./{link[1].removeprefix('./').lstrip('/')}`", certain)
        for code in _CODE.finditer(sentence):
            if not _is_denied(words, code.start()):
                yield from _in_command(code[1], certain)
        bare = _CODE.sub(lambda code: " " * len(code[0]), sentence)
        bare = re.sub(
            r"\[[^\]]*\]\([^)]*\)|\S*[<{$~]\S*|\S*\w\*\w\S*|\S*/\*\S*", lambda found: " " * len(found[0]), bare
        )
        for found in references(bare):
            if found.anchor.kind is not AnchorKind.SYMBOL and not _is_denied(words, bare.find(found.anchor.name)):
                yield found.anchor, certain and not _PLACEHOLDER.search(found.anchor.name), False
        outside_commands = _CODE.sub(lambda code: " " * len(code[0]) if " " in code[1] else code[0], sentence)
        for mention in names.mentions(outside_commands):
            if not _is_denied(words, mention.start):
                in_use = bool(_USING.search(words[: mention.start]))
                yield Anchor(AnchorKind.DEPENDENCY, mention.entity.name), certain, in_use


def _in_code(line: str, *, told: bool) -> Iterator[tuple[Anchor, bool, bool]]:
    if branch := _BRANCH.search(line):  # a drawing of the folders, in which a name stands without its parents
        yield from _paths(f"`{branch[1]}`", certain=False)
    elif not line.lstrip().startswith(("#", "//")) and not _PAST.search(line.partition(" #")[2]):
        yield from _in_command(line.strip().removeprefix("$ ").partition(" #")[0], certain=told)


def _in_command(code: str, certain: bool) -> Iterator[tuple[Anchor, bool, bool]]:
    code = _URL.sub("", code).strip()
    calls = invocations(code)
    makes = any(call.program in ("cp", "mv", "mkdir", "touch", "git", "cd", "curl", "tee") for call in calls)
    for before, word in pairwise(["", *code.split()]):
        word = word.strip("\"',()").partition("::")[0]
        if not _PATTERN.search(word) and not word.startswith(("/", "-")):
            alone, starts = word == code, any(call.path == word for call in calls)
            if alone or "." in word or word.endswith("/"):
                is_input = not (makes or before.startswith(("-", ">")))
                yield from _paths(f"`{word}`", certain and (alone or starts or is_input), not (alone or starts))
    if not _PATTERN.search(code) and not _STARTS_SENTENCE.match(code) and any(map(task_calls, calls)):
        yield Anchor(AnchorKind.SCRIPT, code), certain and not _PLACEHOLDER.search(code), False
    for call in calls if " " in code else ():
        for entity in filter(None, map(names.lookup, (*call.launchers, call.program))):
            if "package manager" not in entity.roles or call.launchers or _works_on_project(call):
                yield Anchor(AnchorKind.DEPENDENCY, entity.name), certain, True


def _works_on_project(call: Invocation) -> bool:
    """Whether a package manager installs the project or runs its tasks. Users may fetch a package with any other."""
    verb, *packages = call.operands or [""]
    return bool(task_calls(call)) or verb == "run" or (verb in ("install", "i", "ci", "sync", "lock") and not packages)


def _paths(code: str, certain: bool, is_argument: bool = False) -> Iterator[tuple[Anchor, bool, bool]]:
    for found in references(code):
        if found.anchor.kind is AnchorKind.PATH:
            yield found.anchor, certain and not _PLACEHOLDER.search(found.anchor.name), is_argument


def _is_denied(words: str, position: int) -> bool:
    return bool(_DENIAL.search(_CLAUSE_END.split(words[: max(position, 0)])[-1]))
