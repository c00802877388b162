"""The names under which an episode is linked to files, symbols, commands and commits.

A tool hook imports this before it knows whether it has anything to say, so it imports almost nothing.
"""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_COMMAND_CHARS_READ = 2000
_HEAD_WORDS_MAX = 4
_TOKEN = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|\d?>&\d?|[^\s;&|"'])+|&&|\|\||[;&|\n]"""
_SEPARATORS = frozenset({"&&", "||", ";", "&", "|", "\n"})
# These programs print a file, which is how some agents read one.
_VIEWERS = frozenset({"cat", "sed", "head", "tail", "nl", "less", "bat", "type", "Get-Content"})
_ONLY_LOOK = _VIEWERS | frozenset(
    """ls grep rg awk find fd wc echo printf pwd which tree diff stat file sort uniq cut tr jq xxd du cd test [ sleep
    mkdir rm mv cp touch kill pkill ps lsof true export source for if while do done then else fi xargs tee date
    curl wget open""".split()  # noqa: SIM905
)
_GIT_ONLY_LOOKS = frozenset(
    "status diff log show blame branch add ls-files ls-tree rev-parse remote grep fetch stash config".split()  # noqa: SIM905
)
# The kinds of work that people have working agreements about: a command's word for it, and the words of a rule.
ACTIVITIES = {
    "commit": ("commit",),
    "push": ("push",),
    "pr": ("PR", "PRs", "pull request"),
    "mr": ("MR", "merge request"),
    "merge": ("merge",),
    "rebase": ("rebase",),
    "tag": ("tag", "release"),
    "publish": ("publish", "release"),
    "release": ("release",),
    "deploy": ("deploy",),
    "migrate": ("migrate", "migration"),
}


def file(path: str) -> str:
    return f"file {path}"


def symbol(name: str) -> str:
    return f"symbol {name}"


def commit(commit_id: str) -> str:
    return f"commit {commit_id[:10]}"


def conversation(name: str) -> str:
    return f"conversation {name[:200]}"


def activity(name: str) -> str:
    return f"activity {name}"


def failed(form: str) -> str:
    return f"failed {form[:200]}"


def worked(form: str) -> str:
    return f"worked {form[:200]}"


def of_episode(detail: "Mapping[str, Any]") -> set[str]:
    """All the links of an episode, from its detail as it is stored."""
    commits = [*detail.get("commits", ()), *(change[0] for change in detail.get("changes", ()))]
    triggers = [trigger for _, _, _, trigger, _ in detail.get("failures", ()) if trigger]
    found = {*map(file, detail.get("files", ())), *map(symbol, detail.get("symbols", ())), *map(commit, commits)}
    found |= {activity(name) for name, _ in detail.get("agreements", ())}
    return found | {*detail.get("links", ()), *triggers, conversation(detail.get("conversation", ""))}


class Command:
    """One program's call in a command line."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        start = 0
        while start < len(words) - 1 and "=" in words[start]:
            start += 1
        self.variables = [word.partition("=")[0] for word in words[:start]]
        self.arguments = words[start + 1 :]
        if words[start] == "git" and self.arguments[:1] == ["-C"]:
            self.arguments = self.arguments[2:]
        self.head = [words[start]]  # the program and its subcommands
        for word in self.arguments[: _HEAD_WORDS_MAX - 1]:
            if word != "-m" and not (word[0].isalpha() and word.replace("-", "").replace(":", "").isalnum()):
                break
            self.head.append(word)
        if self.head[-1] == "-m":
            self.head.pop()

    @property
    def is_utility(self) -> bool:
        """Whether it is one of the shell's everyday programs, whose errors tell nothing about the project."""
        return self.head[0] in _ONLY_LOOK

    @property
    def only_looks(self) -> bool:
        """Whether it is routine looking around, which is neither stored nor answered."""
        if "git" in self.head[:2]:
            return bool(_GIT_ONLY_LOOKS.intersection(self.head[1:3]))
        return self.is_utility or bool({"view", "list", "diff"}.intersection(self.head[1:]))

    @property
    def form(self) -> str:
        """What stays the same from one use to the next: no paths, values or messages."""
        flags = sorted({word.partition("=")[0] for word in self.arguments if word.startswith("-")})
        return " ".join([*(f"{name}=" for name in self.variables), *self.head, *flags, "."])

    @property
    def forms(self) -> list[str]:
        """Its form, and each start of its head."""
        return [self.form, *(" ".join(self.head[:size]) for size in range(1, len(self.head) + 1))]

    @property
    def activities(self) -> list[str]:
        parts = re.split(r"[^a-z]+", " ".join(self.head))
        return [] if self.only_looks else [name for name in ACTIVITIES if name in parts]

    @property
    def viewed(self) -> list[str]:
        """The files that it prints."""
        if self.head[0] not in _VIEWERS:
            return []
        words = (word.strip("\"'") for word in self.arguments)
        return [word for word in words if "." in word[1:] and word[0] != "-" and " " not in word]


def commands(line: str) -> list[Command]:
    """The calls in a command line, without redirections, here-documents and the filters that output is piped into."""
    line = line[:_COMMAND_CHARS_READ].replace("\\\n", " ")
    if "<<" in line:
        line = line.partition("<<")[0].partition('"$(')[0]
    found, words, is_piped, is_redirected = list[Command](), list[str](), False, False
    for token in [*re.findall(_TOKEN, line), ";"]:
        if token in _SEPARATORS:
            is_filter = is_piped and not (found and found[-1].head[0] in ("echo", "printf", "cat"))
            if words and not is_filter and not words[0].startswith("#"):
                found.append(Command(words))
            words, is_piped, is_redirected = [], token == "|", False
        elif token.lstrip("012").startswith((">", "<")):
            is_redirected = True
        elif not is_redirected:
            words.append(token)
    return found
