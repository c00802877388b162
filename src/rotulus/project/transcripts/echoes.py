"""Removing Rotulus's own output from a transcript. Learning from it would make every fact confirm itself."""

import re
from collections.abc import Iterable, Iterator

from rotulus.core.text.delimit import EXTRACTION_TAG
from rotulus.core.values.steps import Call, Step, Voice

_MARKER = re.compile(r"<!--\s*rotulus:(?:begin|(end))\s*-->|<(/)?rotulus[\w-]*(?:\s[^<>]{0,1000})?>")
# What may stand before a marker that opens a line: a line number, a file's name from grep, a diff's or a quote's sign.
_MARGIN = re.compile(r"(?:\S+[:-])?[\s\d+>|:→-]*")
_RUNNERS = r"uvx?|pipx|poetry|pdm|hatch|pixi|python[\d.]*|py|tool|run|exec|env|sudo|time|timeout|nohup|command|do|then"
_COMMAND = re.compile(
    rf"""(?:^|[;&|(`\n]|\s-l?c\s+["'])[ \t]*+(?:(?:{_RUNNERS}|\w+=\S*+|--from[ ]\S++|-\S++|\d+s?)[ \t]++){{0,12}}
    (?:["'][^"'\n]{{0,300}}[/\\]|[^\s;&|(`]{{0,300}}[/\\])?rotulus(?:\.exe|[@=][\w.=]++)?["']?(?=[\s;&|)`]|$)""",
    re.VERBOSE,
)
# Some agents record an MCP tool without its server's name.
_TOOLS = frozenset({"get_context", "query_knowledge", "crystallize", "learn_from_passages"})


def without_echoes(steps: Iterable[Step], from_start: bool) -> Iterator[Step]:
    """The steps less our blocks, our commands and tools, and the conversations that we started."""
    is_ours: dict[str, bool] = {}
    for step in steps:
        if from_start and step.conversation not in is_ours and step.voice is not Voice.TOOL:
            is_ours[step.conversation] = EXTRACTION_TAG in step.text and not _only_mentioned(step.text)
        if is_ours.get(step.conversation) or (step.call and _is_our_call(step.call)):
            continue
        if "rotulus" in step.text:
            step = step._replace(text=_without_blocks(step.text))
        if step.call and "rotulus" in step.call.command:
            step = step._replace(call=step.call._replace(command=_without_blocks(step.call.command)))
        if step.text or step.call:
            yield step


def _only_mentioned(text: str) -> bool:
    return text.count(EXTRACTION_TAG) == text.count(f"`{EXTRACTION_TAG}")


def _is_our_call(call: Call) -> bool:
    if "rotulus" in call.tool.lower() or call.tool in _TOOLS:
        return True
    return "rotulus" in call.command and _COMMAND.search(call.command) is not None


def _without_blocks(text: str) -> str:
    """A block can have lost either marker to a cut. A lone marker within a sentence is only a mention."""
    kept: list[str] = []
    done, depth, opened, opens_line = 0, 0, 0, False
    for marker in _MARKER.finditer(text):
        start = marker.start()
        if text[start - 1 : start] == "`" or marker[0].endswith("/>"):
            continue
        line = text[max(start - 200, 0) : start].rpartition("\n")[2]
        if not (marker[1] or marker[2]):
            if not depth:
                opened, opens_line = start, bool(_MARGIN.fullmatch(line))
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                kept.append(text[done:opened])
                done = marker.end()
            opens_line = True
        elif _MARGIN.fullmatch(line):
            done = marker.end()
    kept.append(text[done:opened] if depth and opens_line else text[done:])
    return "".join(kept).strip()
