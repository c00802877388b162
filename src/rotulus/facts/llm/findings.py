"""Checking a model's findings, and turning them into claims. A claim's weight depends on whose words it quotes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rotulus.core.text import gist, links, screen, triggers
from rotulus.core.values.claims import NAMED_KINDS, Anchor, AnchorKind, Claim, Evidence, FactKind, Source
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Voice
from rotulus.facts import details
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.paths import is_source
from rotulus.facts.extract import pasted, statement, wording
from rotulus.facts.extract.exchanges import evidence
from rotulus.facts.extract.forms import is_own_setup
from rotulus.facts.extract.grounding import Grounding, ground
from rotulus.facts.extract.languages import is_foreign_rule
from rotulus.facts.extract.prose import as_sentence, plain
from rotulus.facts.extract.references import references, setting_names
from rotulus.facts.extract.signs import expiry, is_personal
from rotulus.facts.extract.statements import kind_of
from rotulus.facts.llm import quotes
from rotulus.facts.llm.material import Dropped, EpisodeText, Excerpt, Material
from rotulus.facts.llm.prompt import ACTIONS, ADD, KINDS, RETIRE, Finding

_BELIEVED, _PROPOSED, _DOUBTED = 0.65, 0.45, 0.3
# Tool output has one origin, whatever the conversation, so that no number of repeats makes it believed.
_TOOL_WEIGHT, _TOOL_ORIGIN = 0.2, "tool output"
_BORROWED_SHARE_MAX = 1 / 3
_ORDERS = (FactKind.RULE, FactKind.PREFERENCE)
_NARRATION = re.compile(r"(?<![\w/-])(?:I(?=[ '’])|[Ll]et me\b)")
_OPENS_WITH_PRONOUN = re.compile(r"(?:this|that|these|those|it|they)\b(?! (?:project|repo|codebase))", re.I)
_RUNNABLE = re.compile(r"\w+://[^\s`\"]+|[\w./-]+\.(?:sh|ps1|bat|exe)\b|(?<=`)[^`\s]+(?: [^`\s]+)+(?=`)")
_LASTING = wording.any_of(r"always|never|ever|every|whenever|from now on|going forward|in (?:the )?future|remember")
_GO_AHEAD = re.compile(r"(?:yes|yeah|yep|sure|go ahead)\b", re.I)
_ONE_DOCUMENT = re.compile(r"[^*]+\.(?:md|mdx|rst|adoc|txt|pdf)|(?:[^*]+/)?docs?/[^*.]+", re.I)  # or its own folder
_SCREEN_PART = wording.any_of(r"(?:panel|icon|card|view|row|tab|bar|menu|dialog)s?")
_STANDING_DOCUMENT = re.compile(r"(?:^|/)(?:agents|claude|gemini|readme|contributing|change(?:log|s))\.\w+$", re.I)

_RULE_FROM_TOOL = "it makes a rule of tool output or pasted text"


class Checked(NamedTuple):
    finding: Finding
    said: Evidence
    claims: list[Claim]  # the fact, and then what it says about the stack; none if the finding only retires


class _Quoted(NamedTuple):
    episode: EpisodeText
    excerpt: Excerpt
    words: str
    voice: Voice  # whose words the fact rests on


def check(findings: Sequence[Finding], material: Material, checkout: Checkout) -> tuple[list[Checked], list[Dropped]]:
    kept: list[tuple[Finding, _Quoted]] = []
    dropped: list[Dropped] = []
    shown = [*(episode.text for episode in material.episodes), *(record.text for record in material.held.values())]
    known = frozenset[str]().union(*(gist.of(text).words for text in shown)) if findings else frozenset[str]()
    for finding in map(_tidied, findings):
        quoted = _locate(finding, material.episodes)
        fault = _fault(finding, quoted, material, known) if quoted else "its quote is not in the episodes"
        if quoted and not fault:
            kept.append((finding, quoted))
        else:
            text, quote = finding.text[: 2 * FACT_CHARS_MAX], finding.quote[:FACT_CHARS_MAX]
            dropped.append(Dropped(text, quote, fault, is_mendable=fault != _RULE_FROM_TOOL))
    groundings = ground((finding.text for finding, _ in kept), checkout)
    return [_checked(finding, quoted, groundings[finding.text], checkout) for finding, quoted in kept], dropped


def _tidied(finding: Finding) -> Finding:
    text = " ".join(plain(screen.text(finding.text)).split())
    kind, action = finding.kind.strip().lower(), finding.action.strip().lower() or ADD
    return finding._replace(text=as_sentence(text) if text else "", kind=kind, action=action)


def _locate(finding: Finding, episodes: Sequence[EpisodeText]) -> _Quoted | None:
    """Words that several have said belong to whoever said them first: to repeat tool output is not to vouch for it."""
    for episode in sorted(episodes, key=lambda one: one.at):
        for excerpt in episode.excerpts:
            step = excerpt.step
            if quotes.find(finding.quote, excerpt.shown) and (span := quotes.find(finding.quote, step.text)):
                is_pasted = step.voice is Voice.HUMAN and not quotes.is_typed(step, span)
                voice = Voice.TOOL if is_pasted or _borrows(finding.text, episode) else step.voice
                return _Quoted(episode, excerpt, quotes.whole_sentences(step.text, span), voice)
    return None


def _spoken(episode: EpisodeText) -> str:
    """All but tool output and pasted text. The commands are the agent's own."""
    parts = []
    for step, shown, command in episode.excerpts:
        if step.voice is Voice.HUMAN:
            parts += [passage.text for passage in pasted.typed(step)]
        else:
            parts.append(command or shown)
    return "\n".join(parts)


def _borrows(text: str, episode: EpisodeText) -> bool:
    """Whether much of the text, or something that it says to run or fetch, is only in tool output or pasted text."""
    words = gist.of(text).words
    borrowed = (words & gist.of(episode.text).words) - gist.of(_spoken(episode)).words
    return len(borrowed) > _BORROWED_SHARE_MAX * len(words) or _passes_on_a_command(text, episode)


def _passes_on_a_command(text: str, episode: EpisodeText) -> bool:
    spoken = _spoken(episode)
    return any(found in episode.text and found not in spoken for found in _RUNNABLE.findall(text))


def _is_seen_failure(finding: Finding, quoted: _Quoted) -> bool:
    """Whether the fact is about a command that the agent ran, and takes no order from its output."""
    named = " ".join([*re.findall(r"`([^`]+)`", finding.text), *finding.commands]).split()
    ran = (call for excerpt in quoted.episode.excerpts for call in links.commands(excerpt.command))
    is_about_a_run = any(call.head[0] in named for call in ran)
    is_pasted = quoted.excerpt.step.voice is Voice.HUMAN
    return is_about_a_run and not is_pasted and not _passes_on_a_command(finding.text, quoted.episode)


def _fault(finding: Finding, quoted: _Quoted, material: Material, known: frozenset[str]) -> str:
    """`known` has the words of all that the model was shown."""
    if finding.action not in ACTIONS:
        return f"its action is none of {', '.join(ACTIONS)}"
    if finding.action == RETIRE:
        return ""
    text = finding.text
    if not gist.of(text).words or len(text) > FACT_CHARS_MAX:
        return f"it is not one sentence of at most {FACT_CHARS_MAX} characters"
    if _OPENS_WITH_PRONOUN.match(text):
        return "it is not clear alone"
    if quoted.voice is not Voice.HUMAN and _NARRATION.search(re.sub(r"`[^`]*`|\"[^\"]*\"", "", text)):
        return "it is the agent's talk of its own work"
    held = [material.held[name].text for name in finding.ids if name in material.held]
    is_related = gist.of(text).words & gist.of(quoted.excerpt.shown).words
    if (
        not is_related
        or quotes.literals(text) - known
        or not quotes.is_supported(text, " ".join([quoted.episode.text, *held]))
    ):
        return "it says more than its episode"
    if quoted.voice is Voice.TOOL:
        is_worded_as_order = kind_of(text) in _ORDERS and not _is_seen_failure(finding, quoted)
        return _RULE_FROM_TOOL if finding.kind in _ORDERS or is_worded_as_order else ""
    return ""


def _weight(finding: Finding, quoted: _Quoted, grounding: Grounding) -> float:
    if quoted.voice is Voice.TOOL and not (finding.important and _is_seen_failure(finding, quoted)):
        return _TOOL_WEIGHT
    is_open_question = quoted.words.endswith(("?", "？")) and not quoted.episode.has_changes
    if finding.action == RETIRE:
        return _DOUBTED if is_open_question else _BELIEVED
    if is_open_question or quotes.is_reversed(finding.text, quoted.words) or _is_outdated(finding, quoted, grounding):
        return _DOUBTED
    is_agents_order = quoted.voice is Voice.AGENT and finding.kind in _ORDERS
    is_lasting = finding.important and not _is_for_one_task(finding, quoted)
    return _BELIEVED if is_lasting and not is_agents_order else _PROPOSED


def _is_for_one_task(finding: Finding, quoted: _Quoted) -> bool:
    """Whether a rule or decision only restates a go-ahead, feedback on one document, or a change to a screen."""
    if quoted.voice is not Voice.HUMAN or finding.kind not in (FactKind.RULE, FactKind.DECISION):
        return False
    if _LASTING.search(quoted.words) or is_foreign_rule(quoted.words):
        return False
    if finding.kind == FactKind.RULE and _GO_AHEAD.match(quoted.words) and not wording.OBLIGATION.search(quoted.words):
        return True
    if finding.everywhere or finding.commands:
        return False
    drafts = [_ONE_DOCUMENT.fullmatch(path) and not _STANDING_DOCUMENT.search(path) for path in finding.paths]
    if finding.kind == FactKind.RULE and drafts and all(drafts):
        return True
    return _describes_a_screen(finding.text) and not wording.REASON.search(f"{finding.text} {quoted.words}")


def _describes_a_screen(text: str) -> bool:
    """One such word is not enough: a "display name" is data."""
    shown = wording.ON_SCREEN.findall(text)
    return bool(shown) and len(shown) + len(_SCREEN_PART.findall(text)) > 1


def _is_outdated(finding: Finding, quoted: _Quoted, grounding: Grounding) -> bool:
    """Whether it describes code that is not there. An error message may name another program's symbols."""
    if finding.kind == FactKind.ABANDONED:
        return False
    if any(anchor.kind is not AnchorKind.SYMBOL for anchor in grounding.lost):
        return True
    return bool(grounding.lost) and not grounding.held and quoted.voice in (Voice.AGENT, Voice.PLAN)


def _was_never_built(finding: Finding, quoted: _Quoted, checkout: Checkout) -> bool:
    """Whether a design by the agent names a source file, or only settings, that the repository does not have."""
    if finding.kind != FactKind.DECISION or quoted.voice is Voice.HUMAN or not checkout.has_code:
        return False
    paths = [one.anchor.name for one in references(finding.text) if one.relied_on and is_source(one.anchor.name)]
    if any(checkout.find(path.rpartition("/")[0]) and not checkout.find(path) for path in paths):
        return True
    settings = setting_names(finding.text)
    return bool(settings) and not details.in_repository(settings, checkout)


def _evidence(quoted: _Quoted, weight: float) -> Evidence:
    said = evidence(quoted.excerpt.step, quoted.words, weight, "a model's reading")._replace(voice=quoted.voice)
    if quoted.episode.commit:
        return said._replace(source=Source.COMMIT)
    return said._replace(origin=_TOOL_ORIGIN) if weight == _TOOL_WEIGHT else said


def _salience(finding: Finding, voice: Voice) -> float:
    """Below 0.5 a fact only fills a short block, and is given when its subject, file or command comes up."""
    if not finding.important:
        return 0.5
    if finding.everywhere:
        return 0.9 if voice is Voice.HUMAN else 0.7
    return 0.55 if voice is Voice.HUMAN else 0.45


def _checked(finding: Finding, quoted: _Quoted, grounding: Grounding, checkout: Checkout) -> Checked:
    weight = _weight(finding, quoted, grounding)
    if weight > _DOUBTED and finding.action != RETIRE and _was_never_built(finding, quoted, checkout):
        weight = _DOUBTED
    said = _evidence(quoted, weight)
    if finding.action == RETIRE:
        return Checked(finding, said, [])
    first, *others = statement(finding.text, said)
    if first.kind not in NAMED_KINDS:
        kind = FactKind(finding.kind) if finding.kind in KINDS else FactKind.NOTE
        first = first._replace(kind=FactKind.PITFALL if kind is FactKind.COMMAND else kind)
    applies_to = triggers.of(map(screen.text, finding.paths), map(screen.text, finding.commands))
    # A file bears a fact out only if the episode was about it.
    files = [path for path in triggers.paths(applies_to) if path in quoted.episode.text and checkout.find(path)]
    relied_on = [anchor for anchor in first.anchors if anchor.kind is not AnchorKind.SYMBOL or anchor in grounding.held]
    if first.kind is FactKind.ABANDONED:
        relied_on = list(grounding.held)
    anchors = (
        tuple(relied_on) if grounding.held else (*relied_on, *(Anchor(AnchorKind.PATH, path) for path in files[:1]))
    )
    # A model's wording may lose the "I prefer" or the "until Friday" of the user's words.
    own_words = quoted.words if quoted.voice is Voice.HUMAN else ""
    personal = first.personal or first.kind is FactKind.PREFERENCE or is_personal(own_words)
    personal = personal or is_own_setup(own_words)
    claims = [
        claim._replace(
            salience=_salience(finding, quoted.voice),
            personal=personal,
            expires=claim.expires or expiry(own_words, said.at),
        )
        for claim in [first._replace(anchors=anchors, applies_to=applies_to), *(others if own_words else ())]
    ]
    return Checked(finding, said, claims)
