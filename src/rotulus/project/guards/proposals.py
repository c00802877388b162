"""Proposing the patterns of a guard from the words of its rule, in English. A person has the last word."""

import re

from rotulus.project.guards.patterns import COMMAND, DIRECTLY, PATH, READ, Pattern

# "Never ..." up to the end of its clause, or to where the rule names the alternative or the reason.
_FORBIDDEN = re.compile(
    r"\b(?:never|do not|don['’]t|must not|mustn['’]t|should not|avoid|no|not|"
    r"instead of|rather than|ask (?:me )?before)\s+"
    r"((?:`[^`]*`|(?![;:!(—]|[.,]\s+(?!or\b|`)|\s(?:-|because|since|unless|without|instead|but|use)\s).)+)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"`([^`]+)`")
_PATH = re.compile(r"(?<![\w/.-])(?:[\w.*~-]*/[\w./*-]*|[\w*-]*\.[A-Za-z][\w.]*)")
_BRANCH = re.compile(
    r"\b(?:to|on|into|onto)\s+(?:the\s+)?+"
    r"(?:`([\w./*-]+)`|(?!an?\b|any\b|that\b|this\b)(\w+)\s+branch|(main|master|develop|trunk))"
)
_PROGRAM = re.compile(
    r"\b(npm|npx|yarn|pnpm|bun|pip|poetry|conda|sudo|docker|terraform|kubectl)\b"
    r"(?: (install|publish|apply|destroy|delete)\b)?"
)
# "use git add -A here": a program and its words, without quotes, up to the first word of plain English.
_SPELLED_OUT = re.compile(
    r"^(?:use|run|running)\s+((?:git|gh|rm|make|docker|kubectl|terraform|npm|pip)"
    r"(?:\s+(?!(?:in|on|to|for|or|and|with|when|if|here|locally|directly|yourself)\b)[\w./-]*\w)+)"
)
_CHANGING = re.compile(r"\b(?:edit|modif|chang|touch|writ|overwrit|delet|remov|updat|alter)", re.IGNORECASE)
_READING = re.compile(r"\b(?:read|open|print|look|view|access)", re.IGNORECASE)
_GIT_ACTIONS = {"amend": "git commit --amend", "rebase": "git rebase", "stash": "git stash"}


def propose(rule: str) -> list[Pattern]:
    """Nothing if the rule forbids no command or path that can be told from its words."""
    found: dict[tuple[str, str], None] = {}
    for clause in _FORBIDDEN.findall(rule):
        for pattern in _paths(clause) or [Pattern(COMMAND, text) for text in _commands(clause, rule)]:
            found[pattern.kind, pattern.text] = None
    return [Pattern(*fields) for fields in found]


def _paths(clause: str) -> list[Pattern]:
    plain = _QUOTED.sub("", clause)
    verb = " ".join(plain.split()[:3])
    if not (_CHANGING.search(verb) or _READING.search(verb)):
        return []
    named = [span for span in _QUOTED.findall(clause) if " " not in span] or _PATH.findall(plain)
    return [Pattern(READ if _READING.search(verb) else PATH, path.rstrip(".")) for path in named]


def _commands(clause: str, rule: str) -> list[str]:
    quoted, plain = _QUOTED.findall(clause), _QUOTED.sub("", clause).lower()
    branch = _BRANCH.search(clause)
    named = "".join(branch.groups("")) if branch else ""
    branches = [named, *re.findall(r"\bor\s+`?(main|master)\b", clause)] if named else [""]
    options = " ".join(re.findall(r"(?<![\w-])--[a-z][\w-]+", clause))
    if commands := [span for span in quoted if span not in branches and _could_be_command(span, plain)]:
        if "commit" in plain:
            return [f"git add {span}" for span in commands]
        return [_only_directly(f"{command} {named}".strip(), rule) for command in commands]
    if spelled := _SPELLED_OUT.match(clause):
        return [f"{spelled[1]} {named}".strip()]
    if git_commands := _git_commands(plain, options, named, branches):
        return git_commands
    return [" ".join(filter(None, words)) for words in _PROGRAM.findall(plain)]


def _git_commands(plain: str, options: str, named: str, branches: list[str]) -> list[str]:
    """The git commands that a clause describes in words, as "force-push to main" does."""
    if actions := [command for word, command in _GIT_ACTIONS.items() if word in plain]:
        return actions
    if re.search(r"\bpush|-push", plain):
        options = "--force" if "force" in plain else options
        verbs = ["push", "commit"] if "commit" in plain and named else ["push"]
        return [" ".join(f"git {verb} {options} {name}".split()) for verb in verbs for name in branches]
    if re.match(r"commit\w*\s*\.?$", plain) or ("commit" in plain and (named or options)):
        return [" ".join(f"git commit {options} {name}".split()) for name in branches]
    return ["git --no-verify"] if options == "--no-verify" else []


def _could_be_command(span: str, plain: str) -> bool:
    """A single word in "Never use `any` in a signature" is more likely code."""
    if span.startswith("-") or not re.match(r"[\w./~-]+(?: |$)", span):
        return False
    is_alone = not re.sub(r"\b(?:use|or|and|directly|here)\b|\W", "", plain)
    return " " in span or is_alone or bool(re.search(r"\b(?:run|call|commit)", plain) or _PROGRAM.fullmatch(span))


def _only_directly(command: str, rule: str) -> str:
    """In "Never run `pytest`; use `uv run pytest`", the guard must let the second through."""
    is_recommended = any(other.endswith(f" {command}") for other in _QUOTED.findall(rule))
    return DIRECTLY + command if is_recommended else command
