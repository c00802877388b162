"""The forms in which a person states something that outlasts the task. The first rule that matches decides.

A rule goes by the sentence's form. Any word can be its verb, unless it is one of the few kinds that `_VERB` rules out.
The tests run every example in this table.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from rotulus.core.text.names import lookup
from rotulus.core.values.claims import FactKind
from rotulus.facts.extract import wording
from rotulus.facts.extract.exchanges import REPEATED, SUGGESTED
from rotulus.facts.extract.forms import is_own_setup, tool_name, usage
from rotulus.facts.extract.languages import is_foreign_rule
from rotulus.facts.extract.references import references
from rotulus.facts.extract.signs import is_personal
from rotulus.facts.extract.slots import is_setting
from rotulus.facts.extract.statements import command_in

STANDING, STATED = 0.9, 0.75


class Sentence(NamedTuple):
    text: str  # without the words that lead up to it
    announced: bool = False  # introduced as lasting: "from now on", "remember:", or in a list of the project's rules


class Rule(NamedTuple):
    name: str
    matches: Callable[[Sentence], object]
    weight: float
    examples: tuple[str, ...]
    counterexamples: tuple[str, ...]  # neither this rule nor any other believes these
    kind: FactKind | None = None  # for a sentence whose own words show no kind
    needs_short_turn: bool = False  # among other orders, this form is usually a detail of the task


# A verb in its plain form is a word that is not a function word, an adverb, an inflected form or a verb of thought.
_NOT_A_VERB = (
    r"an?|the|this|that|these|those|it|i|we|you|they|there|my|our|your|all|some|any|no|not|just|also|still|now|then"
    r"|already|maybe|in|on|at|to|of|for|with|and|or|but|so|if|when|what|why|how|is|are|was|were|be|been|have|had|did|can"
    r"|could|will|would|should|shall|may|might|must|do not|\w+'\w+|dont|didnt|cant|wont|get|got|see|saw|seen|said|made"
    r"|ran|went|took|found|built|lost|left|broke|wrote|sent|came|know|knew|think|thought|want|need|like|mind|worry"
    r"|care|bother|understand|forget|forgot|seem|hope|mean|heard|\w+(?<!e)(?<!emb)ed|\w{3,}ing|\w+[^su]s|\w{3,}(?<!p)ly"
)
_VERB = rf"(?!(?:{_NOT_A_VERB})(?![\w-]))[a-z][a-z-]+"
_WORD = r"(?!(?:I|we|you|it|there|that|which|and|but|so|if|because)\b)[\w`./'-]+"
_CONDITION = r"(?:(?:in|for|when|whenever|before|after|on|inside|if) [^,]{2,80}, |(?:in|for) (?:this|the|our) \w+ )?"
_EVERY_TIME = (
    r"(?:(?:before|after) (?:\w+ing|every|each|any|you)\b|whenever|(?:every|each|any) ?time"
    r"|(?:when|if) (?:you \w+ |\w+ing )?(?:an?|any)\b)"
)
# What an agent does in any task. To forbid one of these limits the task, unless the sentence says how far it holds.
_ROUTINE_ACT = re.compile(
    r"(?:not|n't) (?:touch|change|modify|edit|update|add|remove|delete|run|commit|push|merge|write|code|build|test|fix"
    r"|create|make|do|implement|start|stop|open|show|include|switch|read|look|try|go|proceed|continue|reset|revert"
    r"|ask|assume|guess|wait|explain|move)\b",
    re.I,
)
_HOW_FAR = re.compile(
    r"\b(?:directly|by hand|manually|(?:to|on|into) (?:main|master)|without|unless|generated|secrets)\b|\.env"
    r"|\buntil (?-i:[A-Z\d])",
    re.I,
)
_WISH = re.compile(r"I\b(?! want you to)|let'?s|we (?:can|could|may|will|want)", re.I)
# A second clause that tells what the speaker sees makes the first one the background of a problem.
_OBSERVATION = re.compile(r" (?:and|but|yet) (?:there|nothing|I|it (?:fails|says|keeps|\w+n't|\w+ not))\b", re.I)
_HABIT = re.compile(
    rf"(?:(?:in|for) (?:this|the|our) \w+,? |we(?:'re| are) [\w -]{{2,30}}, (?:so )?)?"
    rf"we (?:only |do not |don't |no longer )?{_VERB} \S",
    re.I,
)
_CHOICE = re.compile(
    r"(?:we )?(?:use|prefer) (\S+?),? .{0,40}?\b(?:not|never|instead of|rather than|over) (?:use )?([^\s,;]+)", re.I
)


def _form(*patterns: str) -> Callable[[Sentence], object]:
    """Matches a sentence that opens in one of these ways, perhaps after saying where or when it applies."""
    opening = re.compile(f"{_CONDITION}(?:{'|'.join(patterns)})", re.I)
    return lambda sentence: opening.match(sentence.text)


_forbids = _form(
    rf"(?:(?:you )?(?:do not|don't)|you (?:must|should) ?n[o']t) {_VERB} \S",
    r"you (?:must|should) ?n[o']t be \w+ing \S",
)
_prefers = _form(r"I (?:\w+ )?(?:prefer|hate|dislike) \D", r"(?:keep|be|answer|reply|respond|speak|call me|stop)\b")
_is_located = _form(rf"(?:{_WORD} ){{1,4}}(?:lives?|belongs?|(?:is|are) (?:kept|generated)) (?:in|under|by|from) ")


def _forbids_for_good(sentence: Sentence) -> bool:
    limits_task = _ROUTINE_ACT.search(sentence.text) and not _HOW_FAR.search(sentence.text)
    return bool(_forbids(sentence)) and not limits_task and not re.search(r'"| \d[\d.]*$', sentence.text)


def _chooses_tool(sentence: Sentence) -> bool:
    choice = _CHOICE.match(sentence.text)
    return bool(choice and lookup(choice[1]) and lookup(tool_name(choice[2].rstrip(".!"))))


def _names_stack(sentence: Sentence) -> bool:
    used = usage(sentence.text)
    if used is None or _OBSERVATION.search(sentence.text) or is_own_setup(sentence.text):
        return False
    return bool(re.match(r"(?:we|(?:the|this) project)\b", sentence.text, re.I) or _is_known(used.new))


def _is_known(tool: str) -> bool:
    return bool(tool and lookup(tool))


RULES = (
    Rule(
        "announced as lasting",
        lambda sentence: sentence.announced and not _WISH.match(sentence.text),
        STANDING,
        ("From now on, write commit messages in English.", "Next time, leave the tagging to the release job."),
        ("Remember to push when you're done.", "Remember the bug from yesterday?"),
        FactKind.RULE,
    ),
    Rule(
        "always or never",
        _form(
            rf"(?:(?:you|we) )?(?:(?:should|must|need to|have to) |I want you to |make sure (?:to|you) )?"
            rf"(?:always|never|(?:do not|don't) ever) {_VERB}",
            rf"(?:{_WORD} ){{1,6}}(?:must|should) (?:always|never) \w",
            rf"(?:{_WORD} ){{1,4}}(?:is|are) (?:always|never) (?:\w+ed|kept|written) (?:as|in|with|by) ",
            rf"(?:[^,]{{10,80}}, so|do not [^,]{{3,40}},) (?:always|never) {_VERB} ",
        ),
        STANDING,
        ("Never vendor a dependency.", "Could we always squash fixup commits?", "Ids must never be reused."),
        ("Never mind, leave it.", "The build always takes ages.", "Always do that.", "Always show the blue button."),
        FactKind.RULE,
    ),
    Rule(
        "always or never, in another language",
        lambda sentence: is_foreign_rule(sentence.text),
        STATED,
        ("Niemals direkt auf main pushen.", "Всегда запускай тесты перед коммитом.", "提交前必须运行测试。"),
        ("Der Build schlägt immer fehl.", "Приложение всегда возвращает пустой список."),
        FactKind.RULE,
    ),
    Rule(
        "one tool over another",
        _chooses_tool,
        STATED,
        ("Use pnpm, not npm.", "Use uv instead of pip."),
        ("Use this one instead.",),
    ),
    Rule(
        "what the project uses",
        _names_stack,
        STATED,
        ("We use SQLite.", "We moved from Jenkins to Buildkite.", "We no longer use Celery."),
        ("What if we used Mongo?", "Maybe we should use Mongo.", "I use Redis 7.2.", "I use Vite but nothing loads."),
    ),
    Rule(
        "the command for a job",
        lambda sentence: command_in(sentence.text),
        STATED,
        ("Run the tests with `make check`.",),
        ("Run the tests first.",),
    ),
    Rule(
        "a setting or a place",
        lambda sentence: is_setting(sentence.text) or (_is_located(sentence) and references(sentence.text)),
        STATED,
        ("CI is now Buildkite.", "The request timeout is 30 seconds.", "Migrations live in db/migrations/."),
        ("The problem is now Docker.",),
        needs_short_turn=True,
    ),
    Rule(
        "a decision that was made",
        _form(
            r"(?:we|the team)(?:'ve| have)? (?:(?:decided|agreed|opted) (?:on|to|for|against|that|not)|chose"
            r"|settled on|standardi[sz]ed on|gave up on|ruled out) ",
            r"we tried \S+(?: \S+)? but ",
        ),
        STATED,
        ("We decided on gRPC because the clients need streaming.", "We tried GraphQL but it made caching too hard."),
        ("I tried Chrome and Safari and both are blank.",),
    ),
    Rule(
        "what the team does",
        lambda sentence: _HABIT.match(sentence.text),
        STATED,
        ("We notarize installers.", "We don't support Python 3.9.", "We deploy on Fridays."),
        ("We need to fix the flaky test.", "We have a problem.", "We changed the header."),
        FactKind.RULE,
        needs_short_turn=True,
    ),
    Rule(
        "true of every case",
        _form(
            rf"(?:all|every|each) (?:{_WORD} ){{1,4}}(?:must|needs?|requires?|ha(?:ve|s) to) (?!to )",
            rf"(?!the )(?:{_WORD} ){{0,2}}\w+s (?:must|should follow|(?:need|require) an?) ",
        ),
        STATED,
        ("Every migration needs a rollback.", "Prices must be stored in cents."),
        ("All tests should pass now.",),
        FactKind.RULE,
        needs_short_turn=True,
    ),
    Rule(
        "a step to take every time",
        _form(
            rf"{_EVERY_TIME}[^,]{{0,60}}, (?:also |please )?{_VERB} ",
            r"(?:run|update|regenerate) \S+(?: \S+){0,3} (?:before|after) (?:\w+ing an?|every|each|any) ",
            r"run `?\S+[/.]\w+`? first\b",
        ),
        STATED,
        ("When you add a setting, document it in the README.", "Run `make proto` after changing a .proto file."),
        ("When you add the setting, document it in the README.",),
        FactKind.RULE,
        needs_short_turn=True,
    ),
    Rule(
        "a prohibition",
        _forbids_for_good,
        STATED,
        ("Don't monkeypatch the clock.", "Do not edit generated files."),
        (
            "Don't commit yet.",
            "Don't change anything, just explain.",
            "Don't worry about the docs.",
            "Don't shorten the whole text.",
            "Don't split the file.",
        ),
        FactKind.RULE,
        needs_short_turn=True,
    ),
    Rule(
        "a personal preference",
        lambda sentence: _prefers(sentence) and is_personal(sentence.text),
        STATED,
        ("I prefer short answers.", "Reply in French."),
        ("Keep going.",),
        needs_short_turn=True,
    ),
    Rule(
        "an instruction that may recur",
        lambda sentence: _forbids(sentence) or re.match(r"(?:only )?(?:use|prefer|avoid) \S+ \S", sentence.text, re.I),
        REPEATED,
        ("Do not update the seed data.", "Prefer composition over inheritance in services."),
        ("Don't write any code.", "Use the second option."),
        FactKind.RULE,
    ),
    Rule(
        "a reason or a demand",
        lambda sentence: wording.REASON.search(sentence.text) or wording.DEMAND.search(sentence.text),
        SUGGESTED,
        ("Exports should carry the account ID, since names change.",),
        ("Add a page for the settings.",),
    ),
)


def rule_for(sentence: Sentence) -> Rule | None:
    return next((rule for rule in RULES if rule.matches(sentence)), None)
