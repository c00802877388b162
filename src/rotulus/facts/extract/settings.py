"""What happened around the things that were said in an exchange: failures, edits, a commit, pushback."""

import re
from typing import NamedTuple

from rotulus.core.text.terms import content_terms
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Action, Voice
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract.cues import Cue, cues
from rotulus.facts.extract.exchanges import Exchange, is_edit
from rotulus.facts.extract.grounding import commit_of

_DIAGNOSING_REPLIES_MAX = 2
_MESSAGE_CHARS_MAX = 1000
_VIEW_ENDINGS = (".tsx", ".jsx", ".vue", ".svelte", ".astro", ".html", ".css", ".scss", ".heex", ".erb", ".xaml")
_PROSE_ENDINGS = (".md", ".mdx", ".rst", ".txt", ".adoc")
_NOTES = re.compile(r"(?:AGENTS|CLAUDE|GEMINI)\.md$|[/\\]memory[/\\].*\.md$")
_FAULT = re.compile(
    r"\b(?:bug|crash|hang|broken|fail|error|wrong|investigate|not (?:work|show|visible)|n't work)", re.I
)
_ASKS = re.compile(r"^\W*(?:what|why|how|where|which|is|are|does|do|should)\b|\?", re.I)
_TIDYING = re.compile(
    r"\b(?:refactor|renam|split|unify|extract|clean ?up|dead code|duplicat|lint|review|comments)", re.I
)
_FAILURE = re.compile("rror|ailed|ailure|arning")


class Setting(NamedTuple):
    worked: bool  # files were changed, in this exchange or the next ones
    edited: bool  # in this exchange
    in_views: bool  # most of the changed files lay out a screen
    in_prose: bool  # only documents were changed
    asked: bool  # the human began the exchange with a question
    committed: bool
    reverted: bool
    repairs: bool  # the task was to fix a fault
    cosmetic: bool  # the task was about how something looks
    tidies: bool  # the task was to rearrange code
    corrected: bool  # the human began the exchange by pushing back
    disputed: bool  # the human answered it by pushing back
    last: str  # the id of the reply that closed it
    diagnoses: set[str]  # the ids of the replies that came between a failure and the next edit
    early: set[str]  # the ids of the replies that came before the work was over, and describe the code as it was
    topic: set[str]  # the terms of the prompt or the plan's title, and of the commit's subject
    message: set[str]  # the terms of the messages with which the agent committed the work
    recorded: bool  # the agent went on to edit a file of instructions or memories


def setting_of(part: Exchange, following: list[Exchange], checkout: Checkout) -> Setting:
    edited = part.edited() or [path for later in following for path in later.edited()]
    commit = commit_of(edited, (part.prompt or part.steps[0]).at, checkout)
    prompt = part.prompt.text if part.prompt and part.prompt.voice == Voice.HUMAN else ""
    task = (prompt or (part.prompt.text.partition("\n")[0] if part.prompt else ""))[:FACT_CHARS_MAX]
    replies = part.replies()
    last_edit = max((index for index, step in enumerate(part.steps) if is_edit(step)), default=len(part.steps))
    return Setting(
        worked=bool(edited),
        edited=bool(part.edited()),
        in_views=2 * sum(path.endswith(_VIEW_ENDINGS) for path in edited) > len(edited),
        in_prose=bool(edited) and all(path.endswith(_PROSE_ENDINGS) for path in edited),
        asked=bool(_ASKS.search(task)),
        committed=commit is not None,
        reverted=commit is not None and commit.reverted,
        repairs=bool(_FAULT.search(task)),
        cosmetic=Cue.LOOKS in cues(task),
        tidies=bool(_TIDYING.search(task)),
        corrected=part.corrects(),
        disputed=bool(following) and following[0].corrects(),
        last=replies[-1].id if replies else "",
        diagnoses=_diagnoses(part, failed=bool(_FAILURE.search(prompt))),
        early={step.id for step in part.steps[:last_edit]} if edited else set(),
        topic=set(content_terms(f"{task} {commit.subject if commit else ''}")),
        message=set(content_terms(_messages([part, *following[:1]]))),
        recorded=any(_NOTES.search(path) for path in part.edited()),
    )


def _messages(parts: list[Exchange]) -> str:
    commands = (step.call.command for part in parts for step in part.steps if step.call)
    return " ".join(command.partition("git commit")[2][:_MESSAGE_CHARS_MAX] for command in commands)


def _diagnoses(part: Exchange, *, failed: bool) -> set[str]:
    found = set()
    left = _DIAGNOSING_REPLIES_MAX if failed else 0
    for step in part.steps:
        if step.call and step.call.action == Action.SHELL and step.call.failed:
            left = _DIAGNOSING_REPLIES_MAX
        elif is_edit(step):
            left = 0
        elif step.voice == Voice.AGENT and left:
            found.add(step.id)
            left -= 1
    return found
