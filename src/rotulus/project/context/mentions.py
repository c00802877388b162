"""The paths, scripts and tools that the lines of a context file rely on."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rotulus.core.text import names, sentences
from rotulus.core.values.claims import Anchor, AnchorKind
from rotulus.facts.code.shell import invocations
from rotulus.facts.code.tasks import task_calls
from rotulus.facts.extract.references import references

IGNORE = "<!-- rotulus-ignore -->"
LINE_CHARS_MAX = 4000

_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})\s*([\w-]*)")
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "fish", "powershell", "text")
_CODE = re.compile(r"`([^`]+)`")
_LINK = re.compile(r"\]\(<?([^\s)#?>:]+)(?:[#?][^)]*)?>?\)")
_URL = re.compile(r"\b\w+://\S+")
_BRANCH = re.compile(r"(?:[├└]─+|[|`+]--) ?([\w.@/-]+)")
# What a sentence forbids, or says of the past, need not exist.
_PAST = re.compile(
    r"\b(?:no longer|used to|formerly|previously|legacy|deprecated|obsolete|there is no|there are no|old"
    r"|(?:was|were|is|are|been|now) (?:\w+ly )?(?:removed|deleted|replaced|renamed|moved|gone|dropped|retired)"
    r"|replace[sd]|(?:moved|migrated|switched|migration)\b.{0,30}\b(?:from|off))\b|❌",
    re.I,
)
_DENIAL = re.compile(r"(?:\b(?:never|not|no|avoid|instead of|rather than|without|unlike|over|vs\.?)\b|n['’]t\b)", re.I)
_CLAUSE_END = re.compile(r"[;:—)]|\s-\s|,\s(?=use|run|we\b)|\b(?:but|because|so)\b", re.I)
_INSTANCE = re.compile(
    r"\b(?:e\.g|i\.e|for (?:example|instance)|such as|like|examples?|creat\w+|generat\w+|add|new|if|would|will|outputs?"
    r"|writes?|written|produce\w*|optional\w*|named|copy)\b",
    re.I,
)
_PLACEHOLDER = re.compile(
    r"\b(?:foo|bar|baz|xxx+|my|your|example|path/to|name|new|some\w*)(?![a-z])|\.\.\.|NN|YY", re.I
)
_USING = re.compile(r"\b(?:use[sd]?|using|with|via|runs?|manager|runner|linter|formatter)\b[\s*:`]*(?:is `?)?$", re.I)
_PATTERN = re.compile(r"[*<>{}$\[\]~]")


class Mention(NamedTuple):
    line: int
    anchor: Anchor
    certain: bool  # said to exist today, so not an example, a file to create or an output
    in_use: bool = False  # a tool that a command starts, or that is said to be used, and not only named


def in_lines(lines: Iterable[tuple[int, str]]) -> Iterator[Mention]:
    fence, language, muted = "", "", False
    for number, line in lines:
        line = line[:LINE_CHARS_MAX]
        opened = _FENCE.match(line)
        if opened and (not fence or (opened[1].startswith(fence) and not opened[2])):
            fence, language = ("", "") if fence else (opened[1], opened[2].lower())
            muted = muted and bool(fence)
        elif line.strip() == IGNORE:
            muted = True  # the next line, or the whole of the next code block
        elif line.strip():
            if not muted and IGNORE not in line and (not fence or language in _SHELLS):
                found = _in_code(line, told=bool(language)) if fence else _in_prose(line)
                yield from (Mention(number, *one) for one in dict.fromkeys(found))
            muted = muted and bool(fence)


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
        for mention in names.mentions(sentence):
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
    for word in code.split():
        word = word.strip("\"',()").partition("::")[0]
        if not _PATTERN.search(word) and not word.startswith(("/", "-")):
            alone, starts = word == code, any(call.path == word for call in calls)
            if alone or "." in word or word.endswith("/"):
                yield from _paths(
                    f"`{word}`", certain and (alone or starts or not (makes or " -" in code or ">" in code))
                )
    if not _PATTERN.search(code) and any(map(task_calls, calls)):
        yield Anchor(AnchorKind.SCRIPT, code), certain and not _PLACEHOLDER.search(code), False
    for call in calls if " " in code else ():
        for entity in filter(None, map(names.lookup, (*call.launchers, call.program))):
            yield Anchor(AnchorKind.DEPENDENCY, entity.name), certain, True


def _paths(code: str, certain: bool) -> Iterator[tuple[Anchor, bool, bool]]:
    for found in references(code):
        if found.anchor.kind is AnchorKind.PATH:
            yield found.anchor, certain and not _PLACEHOLDER.search(found.anchor.name), False


def _is_denied(words: str, position: int) -> bool:
    return bool(_DENIAL.search(_CLAUSE_END.split(words[: max(position, 0)])[-1]))
